"""Finds the cells that hold points, with the names and arguments of dolfinx.geometry."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from stanchion import _native
from stanchion._finite_elements import Indices, as_points
from stanchion.errors import DataError
from stanchion.mesh import AdjacencyList, Mesh

__all__ = ["BoundingBoxTree", "bb_tree", "compute_colliding_cells", "compute_collisions_points", "find_cells"]

_locators: WeakKeyDictionary[Mesh, tuple[int, _native.Locator]] = WeakKeyDictionary()


class BoundingBoxTree:
    """Stands for the mesh's own tree, which follows it when it moves."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh


def bb_tree(mesh: Mesh, dim: int, *, padding: float = 0.0) -> BoundingBoxTree:
    """`padding` has no effect: the tolerance follows the size of each cell."""
    if dim != mesh.topology.dim:
        raise DataError(f"a tree of entities of dimension {dim} is not supported: use that of the cells")
    return BoundingBoxTree(mesh)


def compute_collisions_points(tree: BoundingBoxTree, x: ArrayLike) -> AdjacencyList:
    """The cells that hold each point, the best first."""
    mesh = tree.mesh
    version = mesh._moved().version()
    if mesh not in _locators or _locators[mesh][0] != version:
        _locators[mesh] = version, _native.Locator(mesh._native)
    tolerance = 1e-6 if mesh.dtype == np.float64 else 1e-4
    return AdjacencyList(*_locators[mesh][1].cells_at(as_points(x), tolerance))


def compute_colliding_cells(msh: Mesh, candidates: AdjacencyList, x: ArrayLike) -> AdjacencyList:
    """The candidates of compute_collisions_points are already exact."""
    return candidates


def find_cells(mesh: Mesh, x: ArrayLike) -> Indices:
    """A cell for each point. Raises DataError if one is outside the mesh."""
    cells, offsets = compute_collisions_points(BoundingBoxTree(mesh), x)
    if (outside := np.flatnonzero(np.diff(offsets) == 0)).size:
        place = ", ".join(f"{value:g}" for value in np.atleast_2d(x)[outside[0]])
        raise DataError(f"point {outside[0]} (counting from 0), at ({place}), is outside the mesh")
    return np.asarray(cells[offsets[:-1]])
