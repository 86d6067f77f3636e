"""From a row of numbers to the variables in it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from stanchion import _native
from stanchion.stan.values import Reals


@dataclass(frozen=True)
class Variable:
    """A parameter, transformed parameter or generated quantity, or a member of one that is a tuple."""

    name: str
    block: str
    scalar: str  # "int", "real", "complex" or "tuple"
    shape: tuple[int, ...]
    members: tuple["Variable", ...] = ()

    @property
    def size(self) -> int:
        """The columns that it takes in a draw."""
        return math.prod(self.shape) * self._element_size

    @property
    def _element_size(self) -> int:
        return sum(member.size for member in self.members) if self.members else 1 + (self.scalar == "complex")

    def read(self, columns: Reals) -> Any:
        """The value in these columns, which are the last axis. It keeps the axes before that."""
        leading, rank = columns.ndim - 1, len(self.shape)
        backwards = columns.reshape(*columns.shape[:-1], *self.shape[::-1], self._element_size)
        elements = backwards.transpose(*range(leading), *reversed(range(leading, leading + rank)), -1)
        if self.members:
            return tuple(member.read(elements[..., place]) for member, place in places(self.members))
        if self.scalar == "complex":
            return np.ascontiguousarray(elements).view(complex)[..., 0][()]
        values = elements[..., 0]
        # The ints of a draw that the program rejected are NaN.
        return values.astype(np.int64)[()] if self.scalar == "int" and not np.isnan(values).any() else values[()]


def places(variables: Iterable[Variable], first: int = 0) -> Iterator[tuple[Variable, slice]]:
    for variable in variables:
        yield variable, slice(first, first + variable.size)
        first += variable.size


def read_all(variables: Iterable[Variable], columns: Reals) -> dict[str, Any]:
    return {variable.name: variable.read(columns[..., place]) for variable, place in places(variables)}


def from_native(variable: _native.Variable) -> Variable:
    members = tuple(from_native(member) for member in variable.members)
    return Variable(variable.name, variable.block, variable.scalar, tuple(variable.shape), members)
