"""Dirichlet conditions, and the dofs that they are put on."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stanchion import _native
from stanchion._finite_elements import Array, Indices, Marker, mark
from stanchion.errors import DataError
from stanchion.fem.functions import Constant, Function
from stanchion.fem.spaces import FunctionSpace, Part
from stanchion.fem.vectors import Vector, changing, reading
from stanchion.mesh import _numbers

Spaces = FunctionSpace | Sequence[FunctionSpace]


def _locate(V: Spaces, find_nodes: Callable[[FunctionSpace, Part], Indices]) -> Any:
    spaces = [V] if isinstance(V, FunctionSpace) else list(V)
    first = spaces[0]
    if any(space.mesh is not first.mesh or space.ufl_element() != first.ufl_element() for space in spaces):
        raise DataError("the two spaces must have the same mesh and element")
    nodes = [find_nodes(first, part) for part in first._parts]
    if isinstance(V, FunctionSpace):
        return nodes[0].copy() if V._counts_nodes else V._dofs(nodes)
    return [space._dofs(nodes) for space in spaces]


def locate_dofs_topological(V: Spaces, entity_dim: int, entities: ArrayLike, remote: bool = True) -> Any:
    """The dofs on these entities and their borders: blocks for a whole vector space, and two lists for two spaces."""
    return _locate(V, lambda space, part: space._native.nodes_on(part.field, entity_dim, _numbers(entities)))


def locate_dofs_geometrical(V: Spaces, marker: Marker) -> Any:
    """Likewise, the dofs at marked points."""
    return _locate(V, lambda space, part: _numbers(np.flatnonzero(mark(marker, space._node_points(part)))))


class DirichletBC:
    """Made by dirichletbc. It follows later changes of `g`."""

    def __init__(self, g: Function | Constant, space: FunctionSpace, dofs: Indices, sources: Indices) -> None:
        self.g = g
        self.function_space = space
        self._dofs, first = np.unique(dofs, return_index=True)
        self._native = _native.Condition(self._dofs, _numbers(sources[first]))
        self._vector = g.x if isinstance(g, Function) else Vector(space.mesh, g.value.size)

    def dof_indices(self) -> tuple[Indices, int]:
        return self._dofs.copy(), len(self._dofs)

    def set(self, x: Vector | Array, x0: Vector | Array | None = None, alpha: float = 1) -> None:
        """At its dofs, x = alpha (g - x0)."""
        where = self.function_space.mesh, self.function_space._size
        with changing(x, *where) as target:
            self._constraints.set(target, [self._values()], alpha, None if x0 is None else reading(x0, *where))

    @cached_property
    def _constraints(self) -> _native.Constraints:
        return constraints_on(self.function_space._whole, [self])

    def _values(self) -> _native.SparseVector:
        if isinstance(self.g, Constant):
            self._vector._native.write(self.g.value.ravel())
        return self._vector._current()


def constraints_on(space: FunctionSpace, bcs: Sequence[DirichletBC]) -> _native.Constraints:
    return _native.Constraints(space.mesh._on_device, space._size, [bc._native for bc in bcs])


def _components(space: FunctionSpace, dofs: Indices) -> Indices:
    """Which of the space's components each dof of the whole space belongs to."""
    components = np.full(len(dofs), -1, dtype=np.int32)
    first = 0
    for part in space._parts:
        node, component = np.divmod(dofs - space._native.first_dof(part.field), space._fields[part.field].components)
        own = (node >= 0) & (node < space._native.node_count(part.field))
        own &= (component >= part.first) & (component < part.first + part.components)
        components[own] = first + component[own] - part.first
        first += part.components
    if (components < 0).any():
        raise DataError(f"the dof {dofs[np.argmin(components)]} of a boundary condition is not in its space")
    return components


def dirichletbc(value: Function | Constant | ArrayLike, dofs: Any, V: FunctionSpace | None = None) -> DirichletBC:
    """`dofs` come from locate_dofs_topological or locate_dofs_geometrical: for two spaces, if `value` is a function in
    the collapsed form of the subspace V."""
    space = V or getattr(value, "function_space", None)
    if space is None:
        raise DataError("a boundary condition with a constant value needs its function space")
    g = value if isinstance(value, Function | Constant) else Constant(space.mesh, value)
    if g.ufl_shape != space.value_shape:
        raise DataError(f"the boundary value has the shape {g.ufl_shape}, but its space has {space.value_shape}")
    if isinstance(g, Function) and g.function_space.mesh is not space.mesh:
        raise DataError("the boundary value is on another mesh: interpolate it first")
    paired = np.ndim(dofs) == 2
    own = _numbers(dofs[0] if paired else dofs, "dofs")
    if space._counts_nodes and not paired:
        own = space._dofs([own])
    components = _components(space, own)
    if isinstance(g, Constant):
        return DirichletBC(g, space, own, components)
    if not paired and (g.function_space._whole, g.function_space._parts) != (space._whole, space._parts):
        raise DataError("a boundary value from another space needs the dofs of both: locate them with (V, its space)")
    sources = _numbers(dofs[1], "dofs") if paired else own
    _components(g.function_space, sources)
    return DirichletBC(g, space, own, sources)
