"""Calls a program's own functions."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stanchion import _native
from stanchion._jobs import finish
from stanchion.errors import DataError
from stanchion.stan.values import Leaf, MisfitError, Seed, fits_int, leaves, resolve_seed, store

PROMOTIONS = {"int": 0, "real": 1, "complex": 2}
# Taking 3.0 for an int is a last resort.
NARROWING = 1000


def _ranks(kind: _native.Type, outer: int = 0) -> Iterator[int]:
    if kind.scalar != "tuple":
        yield outer + kind.rank
    for member in kind.members:
        yield from _ranks(member, outer + kind.rank)


def _fit(parameter: _native.Declaration, value: Any) -> Iterator[tuple[Leaf, int]]:
    """Each part of an argument, with the cost of its promotion."""
    kind = parameter.type
    for (name, scalar, array), rank in zip(leaves(parameter.name, value, kind), _ranks(kind), strict=True):
        if array.ndim != rank:
            raise MisfitError(f"{name} must have {rank} dimensions, but has {array.ndim}")
        cost = PROMOTIONS[scalar] - {"f": 1, "c": 2}.get(array.dtype.kind, 0)
        if scalar == "int" and not (fits_int(array) and (cost == 0 or np.all(array == np.trunc(array)))):
            raise MisfitError(f"{name} is declared as an int, which is a whole number of 32 bits")
        yield ((name, scalar, array.astype(np.int32)), NARROWING) if cost < 0 else ((name, scalar, array), cost)


def _assemble(kind: _native.Type, arrays: Iterator[NDArray[Any]]) -> Any:
    if kind.scalar == "void":
        return None
    if kind.scalar == "tuple":
        return tuple(_assemble(member, arrays) for member in kind.members)
    array = next(arrays)
    if kind.scalar == "complex":
        array = np.ascontiguousarray(array).view(complex)[..., 0]
    if array.ndim == 0:
        return array.item()
    return array.astype(np.int64) if kind.scalar == "int" else array


class _Definition:
    def __init__(self, native: _native.Function) -> None:
        self.native = native
        self.parameters = native.parameters

    def bind(self, arguments: Sequence[Any], named: dict[str, Any]) -> tuple[list[Leaf], int]:
        """The arguments' parts, and the cost of their promotions. Raises TypeError or DataError."""
        later = [parameter.name for parameter in self.parameters[len(arguments) :]]
        if len(arguments) > len(self.parameters) or set(later) != set(named):
            given = ", ".join([f"{len(arguments)} by position", *named])
            raise TypeError(f"{self} takes {len(self.parameters)} arguments, but was given {given}")
        parts: list[tuple[Leaf, int]] = []
        for parameter, value in zip(self.parameters, [*arguments, *map(named.get, later)], strict=True):
            try:
                parts += _fit(parameter, value)
            except MisfitError as misfit:
                raise DataError(parameter.describe(str(misfit))) from None
        return [leaf for leaf, _ in parts], sum(cost for _, cost in parts)

    def __str__(self) -> str:
        parameters = ", ".join(f"{parameter.type} {parameter.name}" for parameter in self.parameters)
        return f"{self.native.result} {self.native.name}({parameters})"


class Function:
    """A function of a program, with all its overloads. Each is compiled at its first call."""

    def __init__(self, definitions: Sequence[_Definition]) -> None:
        self._definitions = definitions
        self.__name__ = definitions[0].native.name

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """An _rng function also takes `seed`, a number or a NumPy generator, unless an argument has that name."""
        names = {parameter.name for definition in self._definitions for parameter in definition.parameters}
        seed: Seed = 0
        if self.__name__.endswith("_rng"):
            seed = None if "seed" in names else named.pop("seed", None)
        definition, parts = self._choose(arguments, named)
        data = _native.Data()
        for leaf in parts:
            store(data, leaf)
        job = definition.native.call(data, [name for name, _, _ in parts], resolve_seed(seed))
        return _assemble(definition.native.result, iter(finish(job)))

    def overload(self, *types: str) -> "Function":
        """The definition whose arguments have these types, such as "vector" and "array[,] int"."""
        wanted = [kind.replace(" ", "") for kind in types]
        for definition in self._definitions:
            if [str(parameter.type).replace(" ", "") for parameter in definition.parameters] == wanted:
                return Function([definition])
        raise TypeError(f"there is no {self.__name__}({', '.join(types)}), only:{_listing(self._definitions)}")

    def _choose(self, arguments: Sequence[Any], named: dict[str, Any]) -> tuple[_Definition, list[Leaf]]:
        if len(self._definitions) == 1:
            return self._definitions[0], self._definitions[0].bind(arguments, named)[0]
        by_cost: dict[int, list[tuple[_Definition, list[Leaf]]]] = {}
        for definition in self._definitions:
            try:
                parts, cost = definition.bind(arguments, named)
            except (TypeError, DataError):
                continue
            by_cost.setdefault(cost, []).append((definition, parts))
        if not by_cost:
            raise TypeError(f"the arguments fit no definition of {self.__name__}:{_listing(self._definitions)}")
        best = by_cost[min(by_cost)]
        if len(best) > 1:
            rivals = _listing([definition for definition, _ in best])
            raise TypeError(f"the arguments fit several definitions; choose with {self.__name__}.overload():{rivals}")
        return best[0]

    def __repr__(self) -> str:
        return f"<stanchion.Function {'; '.join(map(str, self._definitions))}>"


def _listing(definitions: Sequence[_Definition]) -> str:
    return "".join(f"\n  {definition}" for definition in definitions)


class Functions:
    """A program's functions. It has no methods, as any name may be a function's."""

    def __init__(self, program: _native.Program) -> None:
        grouped: dict[str, list[_Definition]] = {}
        for function in program.functions():
            grouped.setdefault(function.name, []).append(_Definition(function))
        vars(self).update({name: Function(definitions) for name, definitions in grouped.items()})

    def __getattr__(self, name: str) -> Function:
        raise AttributeError(f"the program has no function {name}; it has: {', '.join(self) or 'none'}")

    def __getitem__(self, name: str) -> Function:
        function: Function = vars(self)[name]
        return function

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))
