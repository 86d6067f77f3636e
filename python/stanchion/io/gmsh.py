"""Meshes with their physical groups, from Gmsh's files or from its Python module."""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from stanchion import _native
from stanchion._finite_elements import Array
from stanchion._jobs import warn
from stanchion.errors import DataError, raising
from stanchion.mesh import Mesh, MeshTags, create_mesh, meshtags_from_entities

__all__ = ["MeshData", "PhysicalGroup", "model_to_mesh", "read_from_msh"]

_CELL_DIMENSIONS = {"interval": 1, "triangle": 2, "quadrilateral": 2, "tetrahedron": 3, "hexahedron": 3}
_UNTAGGED = "Once there is a physical group, Gmsh saves only the elements that are in one: add a group for the cells"


class PhysicalGroup(NamedTuple):
    dim: int
    tag: int


class MeshData(NamedTuple):
    """Tags are None if the file has none of that dimension."""

    mesh: Mesh
    cell_tags: MeshTags | None
    facet_tags: MeshTags | None
    ridge_tags: MeshTags | None
    peak_tags: MeshTags | None
    physical_groups: dict[str, PhysicalGroup]


def _coordinates(points: Array, cell: str, gdim: int, name: str) -> Array:
    if not _CELL_DIMENSIONS[cell] <= gdim <= 3:
        raise DataError(f"{name} has {cell} cells, so gdim must be from {_CELL_DIMENSIONS[cell]} to 3, not {gdim}")
    # CAD kernels leave rounding errors across a plane.
    extents = np.ptp(points, axis=0)
    if (extents[gdim:] > 1e-6 * extents.max()).any():
        raise DataError(f"gdim is {gdim}, but the points of {name} differ in {'xyz'[gdim + np.argmax(extents[gdim:])]}")
    return points[:, :gdim]


def _read(path: str | os.PathLike[str], name: str, comm: Any, gdim: int, **options: Any) -> MeshData:
    with raising(DataError):
        cell, points, cells, tagged, groups, hollow = _native.read_gmsh(os.fsencode(path))
    if hollow:
        warn(f"{name} has only {cell} cells, though its geometry has a higher dimension. {_UNTAGGED}")
    with raising(DataError):
        mesh = create_mesh(comm, cells, cell, _coordinates(points, cell, gdim, name), **options)
    tags: list[MeshTags | None] = [None] * 4
    for codimension, kind in enumerate(("Cell", "Facet", "Ridge", "Peak")[: mesh.topology.dim + 1]):
        dim = mesh.topology.dim - codimension
        entities, values = tagged[dim]
        if values.size:
            try:
                tags[codimension] = found = meshtags_from_entities(mesh, dim, entities, values)
            except DataError as error:
                raise DataError(f"a physical group of {name} is not part of its cells: {error}") from None
            found.name = f"{kind.lower()}_tags"
    return MeshData(mesh, *tags, {text.decode(errors="replace"): PhysicalGroup(dim, tag) for text, dim, tag in groups})  # type: ignore[call-arg, arg-type]


def read_from_msh(
    filename: str | os.PathLike[str],
    comm: Any = None,
    rank: int = 0,
    gdim: int = 3,
    partitioner: Any = None,
    **options: Any,
) -> MeshData:
    """Reads format 2.2, 4.1 or 4.2, without Gmsh. The options are create_mesh's: `dtype`, `device` and `threads`."""
    return _read(filename, os.fspath(filename), comm, gdim, **options)


def model_to_mesh(
    model: Any,
    comm: Any = None,
    rank: int = 0,
    gdim: int = 3,
    partitioner: Any = None,
    dtype: DTypeLike = np.float64,
    **options: Any,
) -> MeshData:
    """Takes `gmsh.model`, once its mesh has been generated."""
    gmsh = sys.modules[model.__module__]
    wanted = {"Mesh.MshFileVersion": 4.1, "Mesh.Binary": 1, "Mesh.ScalingFactor": 1, "Mesh.PartitionSplitMeshFiles": 0}
    before = {name: gmsh.option.getNumber(name) for name in wanted}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.msh")
        try:
            for name, value in wanted.items():
                gmsh.option.setNumber(name, value)
            gmsh.write(str(path))
        finally:
            for name, value in before.items():
                gmsh.option.setNumber(name, value)
        return _read(path, "the Gmsh model", comm, gdim, dtype=dtype, **options)
