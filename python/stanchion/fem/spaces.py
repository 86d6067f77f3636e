"""Function spaces and their dofs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stanchion import _native
from stanchion._finite_elements import Array, Indices, as_points, basix, ufl
from stanchion.errors import DataError
from stanchion.fem.elements import Field, fields_of, tabulate
from stanchion.geometry import find_cells
from stanchion.mesh import IndexMap, Mesh, _numbers


class Part(NamedTuple):
    """Some components of one field of a whole space."""

    field: int
    first: int
    components: int


class DofMap:
    def __init__(self, space: "FunctionSpace") -> None:
        self._space = space
        self.bs = space._block_size
        self.index_map_bs = space._whole._block_size
        self.index_map = IndexMap(*(space._size // self.index_map_bs,) * 2)

    @property
    def list(self) -> Indices:
        """A row for each cell, with its blocks of `bs` dofs."""
        space = self._space
        rows = [space._cell_nodes(part) for part in space._parts]
        return (
            rows[0]
            if space._counts_nodes
            else np.hstack(
                [
                    space._dofs_at(part, nodes).reshape(len(nodes), -1)
                    for part, nodes in zip(space._parts, rows, strict=True)
                ]
            )
        )

    def cell_dofs(self, cell_index: int) -> Indices:
        space = self._space
        nodes = [space._cell_nodes(part)[cell_index] for part in space._parts]
        return nodes[0] if space._counts_nodes else space._dofs(nodes)


class FiniteElement:
    def __init__(self, element: Any) -> None:
        self._element = element
        self.value_shape = element.reference_value_shape
        self.space_dimension = element.dim
        self.num_sub_elements = element.num_sub_elements

    @property
    def basix_element(self) -> Any:
        if self._element.is_mixed:
            raise DataError("a mixed element has no single set of points: take a subspace")
        return fields_of(self._element)[0].scalar

    @property
    def interpolation_points(self) -> Array:
        return np.array(self.basix_element.points)


class FunctionSpace(ufl.FunctionSpace):
    """Made by functionspace. A subspace has the dofs of the whole space."""

    def __init__(
        self, mesh: Mesh, element: Any, whole: "FunctionSpace | None" = None, first_component: int = 0
    ) -> None:
        if element.cell_type != mesh.basix_cell():
            raise DataError(f"the element is for a {element.cell_type.name}, not a {mesh.topology.cell_name()}")
        own = fields_of(element)
        super().__init__(mesh.ufl_domain(), element)
        self.mesh = mesh
        self.element = FiniteElement(element)
        self._parent = whole
        self._first_component = first_component
        self._fields: list[Field] = whole._fields if whole else own
        self._native: _native.Space = (
            whole._native
            if whole
            else _native.Space(
                mesh._native, [(f.layout(), f.components, as_points(f.scalar.points).tolist()) for f in own]
            )
        )
        self._size = self._native.size()
        # Whether users name its dofs by their nodes, as DOLFINx's blocked spaces do.
        self._counts_nodes = whole is None and not element.is_mixed
        self._block_size = own[0].components if self._counts_nodes else 1
        self._parts = []
        for field in own:
            self._parts.append(Part(*self._find_component(first_component), field.components))
            first_component += field.components

    def __bool__(self) -> bool:
        return True

    @property
    def _whole(self) -> "FunctionSpace":
        return self._parent or self

    @property
    def dofmap(self) -> DofMap:
        return DofMap(self)

    @property
    def num_sub_spaces(self) -> int:
        return int(self.ufl_element().num_sub_elements)

    def sub(self, i: int) -> "FunctionSpace":
        elements = self.ufl_element().sub_elements
        if not 0 <= i < len(elements):
            raise DataError(f"the space has {len(elements)} subspaces, and none has the number {i}")
        first = self._first_component + sum(element.reference_value_size for element in elements[:i])
        return FunctionSpace(self.mesh, elements[i], self._whole, first)

    def clone(self) -> "FunctionSpace":
        return FunctionSpace(self.mesh, self.ufl_element())

    def collapse(self) -> tuple["FunctionSpace", list[Indices]]:
        """A space of its own, and for each of its dofs the one in the whole space. The list has one array."""
        return self.clone(), [self._dofs([self._all_nodes(part) for part in self._parts])]

    def contains(self, V: "FunctionSpace") -> bool:
        spare = self.value_size - V.value_size
        return V._whole is self._whole and 0 <= V._first_component - self._first_component <= spare

    def tabulate_dof_coordinates(self) -> Array:
        if not self._counts_nodes:
            raise DataError("a mixed space or a subspace has no coordinates of its own: collapse a subspace")
        return self._node_points(self._parts[0]).astype(self.mesh.dtype, copy=False)

    def evaluation_rows(self, x: ArrayLike, cells: ArrayLike | None = None) -> tuple[Indices, Array]:
        """Dofs and weights by point, component and basis function: a value is the weighted sum of those dofs."""
        points = as_points(x)
        found = find_cells(self.mesh, x) if cells is None else _numbers(cells, "cells")
        if len(found) != len(points):
            raise DataError(f"there are {len(points)} points, but {len(found)} cells")
        reference = self.mesh._moved().pull_back(points, found)[:, : self.mesh.topology.dim]
        shape = (len(points), self.value_size, max(self._fields[part.field].scalar.dim for part in self._parts))
        dofs, weights = np.zeros(shape, dtype=np.int32), np.zeros(shape)
        first = 0
        for part in self._parts:
            table = tabulate(self._fields[part.field].scalar, reference)
            place = np.s_[:, first : first + part.components, : table.shape[1]]
            dofs[place] = self._dofs_at(part, self._cell_nodes(part)[found]).transpose(0, 2, 1)
            weights[place] = table[:, None]
            first += part.components
        return dofs, weights

    def _find_component(self, component: int) -> tuple[int, int]:
        """The field of one of the whole space's components, and its number there."""
        field = 0
        while component >= self._fields[field].components:
            component -= self._fields[field].components
            field += 1
        return field, component

    def _all_nodes(self, part: Part) -> Indices:
        return np.arange(self._native.node_count(part.field), dtype=np.int32)

    def _cell_nodes(self, part: Part) -> Indices:
        return self._native.cell_nodes(part.field).reshape(-1, self._fields[part.field].scalar.dim)

    def _node_points(self, part: Part) -> Array:
        self.mesh._moved()
        return self._native.node_points(part.field)

    def _dofs_at(self, part: Part, nodes: Indices) -> Indices:
        """Has one more axis, for the components."""
        first = self._native.first_dof(part.field) + part.first
        own = np.arange(first, first + part.components, dtype=np.int32)
        return np.asarray(nodes[..., None] * self._fields[part.field].components + own)

    def _dofs(self, nodes: Sequence[Indices]) -> Indices:
        """Takes nodes for each part."""
        return np.concatenate([self._dofs_at(*pair).ravel() for pair in zip(self._parts, nodes, strict=True)])


def functionspace(mesh: Mesh, element: Any) -> FunctionSpace:
    """`element` is one of basix.ufl's, or (family, degree) or (family, degree, shape)."""
    if isinstance(element, tuple):
        family, degree, *more = element
        shape, symmetry = (*more, None, None)[:2]
        try:
            element = basix.ufl.element(family, mesh.basix_cell(), degree, shape=shape, symmetry=symmetry)
        except (ValueError, RuntimeError) as error:
            raise DataError(f"the element {family} of degree {degree} is not supported: {error}") from None
    return FunctionSpace(mesh, element)
