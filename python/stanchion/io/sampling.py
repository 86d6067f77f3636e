"""Functions as values at the nodes of a grid."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from stanchion import _native
from stanchion._finite_elements import Array, basix
from stanchion.fem import Function, FunctionSpace
from stanchion.fem.elements import tabulate
from stanchion.mesh import Mesh, MeshTags, entities_to_geometry

HIGHEST_DEGREE = 3


class Field(NamedTuple):
    """A copy of a function that has one element, with a row for each node."""

    name: str
    space: FunctionSpace
    values: Array

    @property
    def element(self) -> Any:
        return self.space.element.basix_element

    def sample(self, grid: _native.LagrangeGrid, cells: Any = slice(None)) -> Array:
        basis = tabulate(self.element, grid.reference()[:, : self.space.mesh.topology.dim])
        basis[np.abs(basis) < 1e-14] = 0
        return grid.sample(self.values, self.space.dofmap.list[cells].ravel(), basis.ravel())


def fields_of(function: Function) -> Iterator[Field]:
    if not isinstance(function, Function):
        raise TypeError(f"a {type(function).__name__} is not a fem.Function: interpolate it into one")
    space = function.function_space
    if space.ufl_element().is_mixed:
        for part in function.split():
            yield from fields_of(part)
    elif space is not space._whole:
        yield from fields_of(function.collapse())
    else:
        yield Field(function.name, space, function.x.array.astype(float).reshape(-1, space.value_size))


def grid_of(mesh: Mesh, degree: int, continuous: bool, cells: Any = slice(None)) -> _native.LagrangeGrid:
    vertices = mesh.geometry.dofmap[cells].ravel()
    degree = min(max(degree, 1), HIGHEST_DEGREE)
    return _native.LagrangeGrid(mesh.topology.cell_name(), mesh.geometry.x.ravel(), vertices, degree, continuous)


def grid_of_tags(mesh: Mesh, tags: MeshTags) -> _native.LagrangeGrid:
    shape = basix.cell.subentity_types(mesh.basix_cell())[tags.dim][0]
    vertices = entities_to_geometry(mesh, tags.dim, tags.indices).ravel()
    return _native.LagrangeGrid(shape.name, mesh.geometry.x.ravel(), vertices, 1, True)
