"""Meshes for stanchion.fem, with the names and arguments of dolfinx.mesh.

Each function that makes a mesh also takes `device` and `threads`, which hold for all that is computed on that mesh.
"""

import enum
import operator
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from stanchion import _native
from stanchion._finite_elements import Array, HostCopy, Indices, Marker, as_points, basix, mark, ufl
from stanchion.errors import DataError
from stanchion.sparse import _open_device, _reals

__all__ = [
    "AdjacencyList",
    "CellType",
    "DiagonalType",
    "Geometry",
    "GhostMode",
    "Mesh",
    "MeshTags",
    "Topology",
    "compute_incident_entities",
    "compute_midpoints",
    "create_box",
    "create_interval",
    "create_mesh",
    "create_rectangle",
    "create_unit_cube",
    "create_unit_interval",
    "create_unit_square",
    "entities_to_geometry",
    "exterior_facet_indices",
    "locate_entities",
    "locate_entities_boundary",
    "meshtags",
    "meshtags_from_entities",
]

CellType = basix.CellType


class DiagonalType(enum.IntEnum):
    right = 0
    left = 1
    crossed = 2
    left_right = 3
    right_left = 4


class GhostMode(enum.Enum):
    """Has no effect on one rank."""

    none = 0
    shared_facet = 1


class _OneRank:
    """Stands in for a communicator when none is given."""

    rank = 0
    size = 1

    def allreduce(self, value: Any, op: Any = None, root: int = 0) -> Any:
        return value

    reduce = bcast = allreduce

    def gather(self, value: Any, root: int = 0) -> list[Any]:
        return [value]

    def barrier(self) -> None:
        """There is nobody to wait for."""


class IndexMap(NamedTuple):
    size_local: int
    size_global: int
    num_ghosts: int = 0


class AdjacencyList(NamedTuple):
    array: Indices
    offsets: Indices

    @property
    def num_nodes(self) -> int:
        return len(self.offsets) - 1

    def links(self, node: int) -> Indices:
        return self.array[self.offsets[node] : self.offsets[node + 1]]


def _numbers(values: ArrayLike, what: str = "entities") -> Indices:
    array = np.asarray(values)
    if array.size and (array.dtype.kind not in "iu" or np.abs(array).max() >= 2**31):
        raise DataError(f"{what} must be given as whole numbers below 2^31, not as {array.dtype}")
    return np.ascontiguousarray(array, dtype=np.int32).ravel()


def _origins(origins: Array, count: int) -> Array:
    return origins.astype(np.int64) if origins.size else np.arange(count)


class Topology:
    """Entities and their connections, which are found when they are first needed."""

    def __init__(self, native: _native.Mesh, cell_type: CellType) -> None:
        self._native = native
        self._connections: dict[tuple[int, int], AdjacencyList] = {}
        self.cell_type = cell_type
        self.dim = len(basix.topology(cell_type)) - 1

    def cell_name(self) -> str:
        return self.cell_type.name

    @property
    def original_cell_index(self) -> Array:
        return _origins(self._native.cell_origins(), self._native.count(self.dim))

    def index_map(self, dim: int) -> IndexMap:
        return IndexMap(self._native.count(dim), self._native.count(dim))

    def create_entities(self, dim: int) -> None:
        """Is never needed."""

    def create_connectivity(self, d0: int, d1: int) -> None:
        """Is never needed."""

    def connectivity(self, d0: int, d1: int) -> AdjacencyList:
        if (d0, d1) not in self._connections:
            if d0 >= d1:
                parts = self._parts(d0, self._all(d0), d1)
                links, counts = parts.ravel(), np.full(len(parts), parts.shape[1])
            else:
                parts = self._parts(d1, self._all(d1), d0)
                links = (np.argsort(parts.ravel(), kind="stable") // parts.shape[1]).astype(np.int32)
                counts = np.bincount(parts.ravel())
            self._connections[d0, d1] = AdjacencyList(links, np.append(0, np.cumsum(counts)).astype(np.int32))
        return self._connections[d0, d1]

    def _all(self, dim: int) -> Indices:
        return np.arange(self._native.count(dim), dtype=np.int32)

    def _vertices(self, dim: int, entities: ArrayLike) -> Indices:
        corners = len(self._native.vertices_of(dim, _numbers([0])))
        return self._native.vertices_of(dim, _numbers(entities)).reshape(-1, corners)

    def _parts(self, dim: int, entities: Indices, part_dim: int) -> Indices:
        """A row for each entity, with its entities of a dimension that is not higher."""
        if part_dim == dim:
            return entities[:, None]
        vertices = self._vertices(dim, entities)
        if part_dim == 0:
            return vertices
        corners = basix.topology(basix.cell.subentity_types(self.cell_type)[dim][0])[part_dim]
        return self._native.find_entities(part_dim, _numbers(vertices[:, corners])).reshape(-1, len(corners))


class Geometry:
    def __init__(self, native: _native.Mesh, dim: int, corners: int) -> None:
        self._native = native
        self._points = HostCopy(native.points, native.move)
        self._corners = corners
        self.dim = dim

    @property
    def x(self) -> Array:
        """Three coordinates for each vertex, in float64. Changing them moves the mesh."""
        return self._points.get()

    @property
    def dofmap(self) -> Indices:
        return self._native.cells().reshape(-1, self._corners)

    @property
    def input_global_indices(self) -> Array:
        return _origins(self._native.vertex_origins(), self._native.count(0))


class _Domain(ufl.Mesh):
    """What UFL knows of a mesh, with the way back to it."""

    mesh: "Mesh"


class Mesh:
    def __init__(
        self,
        comm: Any,
        native: _native.Mesh,
        cell_type: CellType,
        gdim: int,
        dtype: DTypeLike,
        device: str | None = None,
        threads: int = 0,
    ) -> None:
        self.comm = _OneRank() if comm is None else comm
        if self.comm.size != 1:
            raise DataError(f"a mesh lives on one rank, but the communicator has {self.comm.size}: use MPI.COMM_SELF")
        self.dtype = np.dtype(dtype)
        if self.dtype not in (np.float32, np.float64):
            raise DataError(f"the type {self.dtype} is not supported: use float64 or float32")
        self.name = "mesh"
        self.threads = threads
        self.topology = Topology(native, cell_type)
        self.geometry = Geometry(native, gdim, len(basix.geometry(cell_type)))
        self._native = native
        self._domain = _Domain(basix.ufl.element("Lagrange", cell_type, 1, shape=(gdim,)))
        self._domain.mesh = self
        chosen = _native.choose_sparse_device(
            device or os.environ.get("STANCHION_DEVICE") or "auto", native.cells().size
        )
        self._device = _open_device(chosen, threads, "mixed" if self.dtype == np.float64 else "float32")
        self._on_device = _native.DeviceMesh(self._device, native)

    @property
    def device(self) -> str:
        return self._device.name()

    def ufl_domain(self) -> ufl.Mesh:
        return self._domain

    def ufl_cell(self) -> Any:
        return self._domain.ufl_cell()

    def basix_cell(self) -> CellType:
        return self.topology.cell_type

    def h(self, dim: int, entities: ArrayLike) -> Array:
        """The longest distance between two vertices of each entity."""
        points = self.geometry.x[self.topology._vertices(dim, entities)]
        return np.asarray(np.linalg.norm(points[:, :, None] - points[:, None], axis=-1).max(axis=(1, 2)))

    def _moved(self) -> _native.Mesh:
        """The native mesh, after any change to geometry.x."""
        self.geometry._points.save()
        return self._native


class MeshTags:
    """A value for each of some entities of one dimension."""

    def __init__(self, topology: Topology, dim: int, indices: Indices, values: Array) -> None:
        self.topology = topology
        self.dim = dim
        self.indices = indices
        self.values = values
        self.name = "mesh_tags"

    def ufl_id(self) -> int:
        return id(self)

    def find(self, value: float) -> Indices:
        return np.asarray(self.indices[self.values == value])


def _cell_type(cell: Any, allowed: Sequence[str] = ()) -> CellType:
    name = cell if isinstance(cell, str) else cell.name
    if allowed and name not in allowed:
        raise DataError(f"the cell {name} is not supported here: use {' or '.join(allowed)}")
    _native.facet_symmetries(name)  # Refuses other cells.
    return CellType.__members__[name]


def create_mesh(
    comm: Any,
    cells: ArrayLike,
    e: Any,
    x: ArrayLike,
    partitioner: Any = None,
    *,
    dtype: DTypeLike | None = None,
    **placement: Any,
) -> Mesh:
    """A mesh from a row of vertex numbers for each cell, in Basix's order, and a row of coordinates for each point.

    `e` is the cell's name or type, or a coordinate element of degree 1, or a ufl.Mesh with one. Cells and points are
    reordered: see topology.original_cell_index and geometry.input_global_indices.
    """
    element = e.ufl_coordinate_element() if isinstance(e, ufl.Mesh) else e
    named = isinstance(element, str | CellType)
    if not named and element.degree != 1:
        raise DataError(f"curved cells, with a coordinate element of degree {element.degree}, are not supported")
    cell_type = _cell_type(element if named else element.cell_type)
    points = _reals(x, "the points")
    points = points[:, None] if points.ndim == 1 else points
    corners = len(basix.geometry(cell_type))
    if points.ndim != 2 or np.shape(cells)[1:] != (corners,):
        raise DataError(
            f"a {cell_type.name} mesh needs a row of {corners} vertices for each cell and a row for each point, "
            f"but the shapes are {np.shape(cells)} and {points.shape}"
        )
    native = _native.make_mesh(cell_type.name, points.shape[1], points.ravel(), _numbers(cells, "vertices"))
    dtype = dtype or (np.float32 if np.asarray(x).dtype == np.float32 else np.float64)
    return Mesh(comm, native, cell_type, points.shape[1], dtype, **placement)


def _create_grid(
    comm: Any,
    points: ArrayLike,
    n: Sequence[int],
    cell_type: CellType,
    dtype: DTypeLike,
    gdim: int,
    placement: dict[str, Any],
    diagonal: DiagonalType = DiagonalType.right,
) -> Mesh:
    tdim = len(basix.topology(cell_type)) - 1
    if len(n) != tdim or np.ndim(points) != 2 or np.shape(points)[0] != 2:
        raise DataError(f"a {cell_type.name} grid needs two corners, and {tdim} numbers of cells")
    low, high = as_points(points).tolist()
    counts = _numbers([operator.index(count) for count in (*n, 1, 1)[:3]], "the numbers of cells").tolist()
    native = _native.make_grid(cell_type.name, gdim, low, high, counts, DiagonalType[diagonal.name])
    return Mesh(comm, native, cell_type, gdim, dtype, **placement)


def create_interval(
    comm: Any,
    nx: int,
    points: ArrayLike,
    dtype: DTypeLike = np.float64,
    ghost_mode: Any = None,
    partitioner: Any = None,
    gdim: int = 1,
    **placement: Any,
) -> Mesh:
    return _create_grid(comm, np.reshape(points, (-1, 1)), [nx], CellType.interval, dtype, gdim, placement)


def create_rectangle(
    comm: Any,
    points: ArrayLike,
    n: Sequence[int],
    cell_type: Any = CellType.triangle,
    dtype: DTypeLike = np.float64,
    ghost_mode: Any = None,
    partitioner: Any = None,
    diagonal: DiagonalType = DiagonalType.right,
    gdim: int = 2,
    **placement: Any,
) -> Mesh:
    cell = _cell_type(cell_type, ("triangle", "quadrilateral"))
    return _create_grid(comm, points, n, cell, dtype, gdim, placement, diagonal)


def create_box(
    comm: Any,
    points: ArrayLike,
    n: Sequence[int],
    cell_type: Any = CellType.tetrahedron,
    dtype: DTypeLike = np.float64,
    ghost_mode: Any = None,
    partitioner: Any = None,
    **placement: Any,
) -> Mesh:
    return _create_grid(comm, points, n, _cell_type(cell_type, ("tetrahedron", "hexahedron")), dtype, 3, placement)


def create_unit_interval(comm: Any, nx: int, *more: Any, **options: Any) -> Mesh:
    """Takes the further arguments of create_interval."""
    return create_interval(comm, nx, [0, 1], *more, **options)


def create_unit_square(comm: Any, nx: int, ny: int, *more: Any, **options: Any) -> Mesh:
    """Takes the further arguments of create_rectangle."""
    return create_rectangle(comm, [[0, 0], [1, 1]], [nx, ny], *more, **options)


def create_unit_cube(comm: Any, nx: int, ny: int, nz: int, *more: Any, **options: Any) -> Mesh:
    """Takes the further arguments of create_box."""
    return create_box(comm, [[0, 0, 0], [1, 1, 1]], [nx, ny, nz], *more, **options)


def exterior_facet_indices(topology: Topology) -> Indices:
    return topology._native.boundary_facets().copy()


def entities_to_geometry(msh: Mesh, dim: int, entities: ArrayLike) -> Indices:
    return msh.topology._vertices(dim, entities)


def compute_midpoints(msh: Mesh, dim: int, entities: ArrayLike) -> Array:
    return np.asarray(msh.geometry.x[msh.topology._vertices(dim, entities)].mean(axis=1))


def compute_incident_entities(topology: Topology, entities: ArrayLike, d0: int, d1: int) -> Indices:
    if d0 >= d1:
        return np.unique(topology._parts(d0, _numbers(entities), d1))
    return _numbers(np.flatnonzero(np.isin(topology._parts(d1, topology._all(d1), d0), entities).any(axis=1)))


def _marked_entities(msh: Mesh, dim: int, entities: Indices, marker: Marker) -> Indices:
    vertices = msh.topology._vertices(dim, entities)
    marked = np.zeros(msh._native.count(0), dtype=bool)
    marked[vertices] = True
    marked[marked] = mark(marker, msh.geometry.x[marked])
    return np.asarray(entities[marked[vertices].all(axis=1)])


def locate_entities(msh: Mesh, dim: int, marker: Marker) -> Indices:
    """The entities all of whose vertices are marked."""
    return _marked_entities(msh, dim, msh.topology._all(dim), marker)


def locate_entities_boundary(msh: Mesh, dim: int, marker: Marker) -> Indices:
    """Likewise, among those on the boundary."""
    topology = msh.topology
    if not 0 <= dim < topology.dim:
        raise DataError(f"the boundary of a {topology.cell_name()} mesh has no entities of dimension {dim}")
    outer = compute_incident_entities(topology, exterior_facet_indices(topology), topology.dim - 1, dim)
    return _marked_entities(msh, dim, outer, marker)


def meshtags(msh: Mesh, dim: int, entities: ArrayLike, values: ArrayLike) -> MeshTags:
    """The entities may be in any order. `values` has one for each, or is one for all."""
    indices = _numbers(entities)
    msh.topology._vertices(dim, indices)  # Refuses numbers that are no entities.
    if np.shape(values) not in ((), indices.shape):
        raise DataError(f"there are {len(indices)} entities, but the values have the shape {np.shape(values)}")
    tags = np.broadcast_to(values, indices.shape)
    # An entity may have several values, but each only once.
    _, first = np.unique(np.column_stack([indices, tags]), axis=0, return_index=True)
    return MeshTags(msh.topology, dim, indices[first], tags[first])


def meshtags_from_entities(msh: Mesh, dim: int, entities: ArrayLike, values: ArrayLike) -> MeshTags:
    """Each entity is a row of the numbers that its points had in create_mesh."""
    corners = msh.topology._vertices(dim, []).shape[1]
    if np.size(entities) and np.shape(entities)[1:] != (corners,):
        raise DataError(
            f"each entity of dimension {dim} needs {corners} vertices, but the shape is {np.shape(entities)}"
        )
    given = _numbers(entities, "vertices")
    origins = msh.geometry.input_global_indices
    numbers = np.full(origins.max() + 2, -1, dtype=np.int32)
    numbers[origins] = np.arange(len(origins))
    found = msh._native.find_entities(dim, numbers[np.clip(given, -1, len(numbers) - 1)])
    if (found < 0).any():
        missing = given.reshape(-1, corners)[np.argmin(found)].tolist()
        raise DataError(f"the mesh has no entity of dimension {dim} with the points {missing} (counting from 0)")
    return meshtags(msh, dim, found, values)
