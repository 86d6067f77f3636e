"""A picture of a function, by Matplotlib."""

import os
from typing import Any

import numpy as np

from stanchion._finite_elements import Array, basix
from stanchion.errors import DataError
from stanchion.fem import Function
from stanchion.io.sampling import fields_of, grid_of
from stanchion.mesh import Mesh


def _outer_sides(mesh: Mesh) -> tuple[Array, Array]:
    """The cell of each facet on the boundary, and its number in that cell."""
    facets = mesh.topology.connectivity(3, 2).array
    places = np.flatnonzero(np.bincount(facets)[facets] == 1)
    cells, sides = np.divmod(places, len(basix.topology(mesh.basix_cell())[2]))
    return cells, sides


def _triangles(reference: Array, corners: Array) -> Array:
    """Triangles between those reference nodes that are in the plane of a side with these corners."""
    from matplotlib.tri import Triangulation

    axes, offsets = (corners[1:3] - corners[0]).T, (reference - corners[0]).T
    within = np.linalg.lstsq(axes, offsets)[0]
    nodes = np.flatnonzero(np.isclose(axes @ within, offsets).all(axis=0))
    # Thirds become whole numbers, so that the nodes of an edge are exactly in line.
    return np.asarray(nodes[Triangulation(*np.round(6 * within[:, nodes])).triangles])


def _pieces(mesh: Mesh, reference: Array, sides: Array | None) -> Array:
    """For each cell, the segments or triangles between its nodes."""
    cell = mesh.basix_cell()
    if mesh.topology.dim == 1:
        order = np.argsort(reference[:, 0])
        return np.column_stack([order[:-1], order[1:]])[None]
    corners = np.array(basix.geometry(cell))
    each = np.array([_triangles(reference[:, : corners.shape[1]], corners[side]) for side in basix.topology(cell)[2]])
    return each if sides is None else each[sides]


def _draw(ax: Any, points: Array, values: Array, style: dict[str, Any]) -> Any:
    """Takes the corners of each piece, and the values there. Returns what a colour bar is for, if anything."""
    from matplotlib.collections import LineCollection
    from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

    corners, gdim = points.shape[1:]
    if gdim == 1:
        ax.add_collection(LineCollection(list(np.dstack([points, values])), **style))
        ax.autoscale()
        return None
    if (corners, gdim) == (3, 2):
        triangles = np.arange(values.size).reshape(-1, 3)
        drawn = ax.tripcolor(*points.reshape(-1, 2).T, values.ravel(), triangles=triangles, shading="gouraud", **style)
        ax.margins(0)
    else:
        limits = style.pop("vmin", values.min()), style.pop("vmax", values.max())
        kind = LineCollection if gdim == 2 else Line3DCollection if corners == 2 else Poly3DCollection
        drawn = kind(list(points), array=values.mean(axis=1), clim=limits, antialiased=corners == 2, **style)
        (ax.add_collection if gdim == 2 else ax.add_collection3d)(drawn)
        ax.autoscale()
    ax.set_aspect("equal")
    return drawn


def plot(u: Function, file: str | os.PathLike[str] | None = None, *, ax: Any = None, **style: Any) -> Any:
    """Draws a function in 1D or 2D, or on the boundary in 3D, and returns the axes. A vector gives its length.

    With `file` the picture is saved, and no window is needed. `style` goes to Matplotlib: cmap, vmin, vmax, ...
    """
    try:
        from matplotlib import figure, pyplot
    except ImportError as error:
        raise ImportError("plots need Matplotlib: pip install matplotlib") from error
    field, *others = fields_of(u)
    if others:
        raise DataError(f"{u.name} is a mixed function: plot a part of it, such as {u.name}.sub(0)")
    mesh = field.space.mesh
    gdim = mesh.geometry.dim
    cells, sides = _outer_sides(mesh) if mesh.topology.dim == 3 else (slice(None), None)
    grid = grid_of(mesh, field.element.degree * (1 if gdim == 2 and len(field.values) > 2000 else 3), False, cells)
    reference, samples = grid.reference(), field.sample(grid, cells)
    is_scalar = samples.shape[1] == 1
    values = samples[:, 0] if is_scalar else np.linalg.norm(samples, axis=1)
    pieces = _pieces(mesh, reference, sides)
    nodes = (np.arange(0, len(values), len(reference))[:, None, None] + pieces).reshape(-1, pieces.shape[-1])

    if ax is None:
        canvas = (pyplot.figure if file is None else figure.Figure)(layout="constrained")
        ax = canvas.add_subplot(projection="3d" if gdim == 3 else None)
    if drawn := _draw(ax, grid.points()[nodes, :gdim], values[nodes], style):
        ax.figure.colorbar(drawn, ax=ax)
    ax.set_title(u.name if is_scalar else f"|{u.name}|", parse_math=False)
    if file is not None:
        ax.figure.savefig(file)
    return ax
