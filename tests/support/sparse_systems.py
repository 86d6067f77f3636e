"""Finite-element systems with linear elements on the unit square or cube, assembled with NumPy."""

import itertools
import math

import numpy as np
import scipy.sparse as sp
from scipy.spatial import Delaunay


def mesh(n, dimension, jitter=0.0):
    """Points and cells. Without jitter, each box is cut around its long diagonal."""
    shape = (n + 1,) * dimension
    points = np.indices(shape).reshape(dimension, -1).T / n
    if jitter:
        inside = (points > 0) & (points < 1)
        points = points + inside * np.random.RandomState(1).uniform(-jitter, jitter, points.shape) / n
        cells = Delaunay(points).simplices
        return points, cells[np.abs(np.linalg.det(points[cells[:, 1:]] - points[cells[:, :1]])) > 1e-12]
    corners = np.ravel_multi_index(np.indices((n,) * dimension).reshape(dimension, -1), shape)
    steps = (n + 1) ** np.arange(dimension)
    return points, np.vstack([corners[:, None] + np.cumsum((0, *order)) for order in itertools.permutations(steps)])


def geometry(points, cells):
    corners = np.concatenate([np.ones((*cells.shape, 1)), points[cells]], axis=2)
    gradients = np.linalg.inv(corners)[:, 1:].transpose(0, 2, 1)
    return gradients, np.abs(np.linalg.det(corners)) / math.factorial(points.shape[1])


def assemble(unknowns, blocks):
    rows, columns = np.broadcast_arrays(unknowns[:, :, None], unknowns[:, None, :])
    return sp.coo_matrix((blocks.ravel(), (rows.ravel(), columns.ravel()))).tocsr()


def stiffness(points, cells, conductivity=lambda centres: 1.0, axes=1.0):
    gradients, volumes = geometry(points, cells)
    weights = volumes * conductivity(points[cells].mean(axis=1))
    return assemble(cells, np.einsum("c,cid,cjd->cij", weights, gradients * axes, gradients))


def mass(points, cells):
    size = cells.shape[1]
    return assemble(cells, geometry(points, cells)[1][:, None, None] * (1 + np.eye(size)) / (size * (size + 1)))


def convection(points, cells, velocity):
    gradients, volumes = geometry(points, cells)
    size = cells.shape[1]
    return assemble(cells, np.einsum("c,i,cj->cij", volumes / size, np.ones(size), gradients @ velocity))


def elasticity(points, cells):
    g, volumes = geometry(points, cells)
    d = points.shape[1]
    blocks = 1.5 * np.einsum("cia,cjb->ciajb", g, g) + np.einsum("cib,cja->ciajb", g, g)
    blocks += np.einsum("cik,cjk,ab->ciajb", g, g, np.eye(d))
    unknowns = (d * cells[:, :, None] + np.arange(d)).reshape(len(cells), -1)
    return assemble(unknowns, volumes[:, None, None, None, None] * blocks)


def boundary(points):
    return ((points == 0) | (points == 1)).any(axis=1)


def constrain(matrix, fixed, diagonal=1.0):
    """Keeps the fixed unknowns, as DOLFINx does."""
    free = sp.diags(1.0 - fixed)
    return (free @ matrix @ free + sp.diags(diagonal * fixed)).tocsr()


def poisson(n, dimension=2, jitter=0.0, **coefficients):
    points, cells = mesh(n, dimension, jitter)
    return constrain(stiffness(points, cells, **coefficients), boundary(points))


def load(matrix):
    return np.random.RandomState(2).uniform(size=matrix.shape[0])


def residual(matrix, x, b):
    return np.linalg.norm(b - matrix @ x) / np.linalg.norm(b)
