"""Which of Basix's elements are supported, and their tables."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from stanchion._finite_elements import Array, basix
from stanchion.errors import DataError


class Field(NamedTuple):
    """Copies of a scalar element."""

    scalar: Any
    components: int

    def layout(self) -> list[int]:
        return [*(counts[0] for counts in self.scalar.num_entity_dofs), 0, 0][:4]


@cache
def lagrange(
    cell: basix.CellType,
    degree: int = 1,
    variant: basix.LagrangeVariant = basix.LagrangeVariant.unset,
    discontinuous: bool = False,
) -> Any:
    return basix.create_element(basix.ElementFamily.P, cell, degree, variant, discontinuous=discontinuous)


def fields_of(element: Any) -> list[Field]:
    if element.is_mixed:
        return [field for part in element.sub_elements for field in fields_of(part)]
    scalar = element.sub_elements[0] if element.sub_elements else element

    def refuse(what: str, instead: str = "Lagrange or DG") -> DataError:
        return DataError(f"{what} is not supported: use {instead}")

    if scalar.element_family != basix.ElementFamily.P:
        raise refuse(f"the element {scalar.family_name}")
    if element.is_symmetric:
        raise refuse("a symmetric tensor element", "a full tensor")
    given = scalar.basix_element
    if not given.interpolation_is_identity or len(given.dof_ordering):
        raise refuse(f"the Lagrange variant {given.lagrange_variant.name}, or an order of dofs,", "the default")
    field = Field(
        lagrange(given.cell_type, given.degree, given.lagrange_variant, given.discontinuous), element.block_size
    )
    if given.points.shape[1] == 3 and field.layout()[2] > 1:
        highest = 3 if given.cell_type == basix.CellType.tetrahedron else 2
        raise refuse(f"Lagrange of degree {given.degree} on a {given.cell_type.name}", f"degree {highest} or less")
    return [field]


def tabulate(scalar: Any, points: Array, axes: Sequence[int] = ()) -> Array:
    """The functions' derivatives along these reference axes, in place of the points' coordinates."""
    dim = points.shape[-1]
    counts = [axes.count(axis) for axis in range(dim)]
    table = scalar.tabulate(len(axes), np.ascontiguousarray(points.reshape(-1, dim)))[basix.index(*counts)]
    return np.ascontiguousarray(table.reshape(*points.shape[:-1], scalar.dim))
