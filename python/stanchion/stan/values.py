"""From Python's values to the library's arrays, as a declaration's type directs."""

import numbers
import operator
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stanchion import _native
from stanchion._jobs import finish
from stanchion.errors import DataError, raising


class Named(Protocol):
    """A dict, a data frame, or the like."""

    def __contains__(self, name: Any, /) -> bool: ...
    def __getitem__(self, name: str, /) -> Any: ...


Path: TypeAlias = str | os.PathLike[str]
Values: TypeAlias = Named | Path
Seed: TypeAlias = int | np.integer[Any] | np.random.Generator | None
Reals: TypeAlias = NDArray[np.float64]
# One container or scalar of a value: its name, whether it is int, real or complex, and its numbers.
Leaf: TypeAlias = tuple[str, str, NDArray[Any]]

INT32 = np.iinfo(np.int32)
# A block of so many elements stays in the cache while its order is changed.
BLOCK = 1 << 15


class MisfitError(Exception):
    """A value cannot be of a type. The declaration's place is added further up."""


def resolve_seed(seed: Seed) -> int:
    if seed is None:
        return secrets.randbits(31)
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(2**63))
    if not 0 <= operator.index(seed) < 2**64:
        raise ValueError(f"seed must be from 0 to 2**64 - 1, but is {seed}")
    return int(seed)


def as_numbers(name: str, value: Any) -> NDArray[Any]:
    if hasattr(value, "_mask") and np.ma.is_masked(value):
        raise MisfitError(f"{name} has masked values")
    try:
        array = np.asarray(value)
    except ValueError:
        raise MisfitError(f"{name} is not rectangular") from None
    if array.dtype.kind in "biufc":
        return array
    for item in array.flat:
        if array.dtype.kind != "O" or not isinstance(item, numbers.Number | np.bool_):
            raise MisfitError(f"{name} holds {item!r:.60}, which is not a number")
    try:
        return array.astype(complex if any(np.iscomplexobj(item) for item in array.flat) else float)
    except OverflowError:
        raise MisfitError(f"{name} holds a number that is too large") from None


def fits_int(array: NDArray[Any]) -> bool:
    return array.size == 0 or bool(INT32.min <= array.min().item() and array.max().item() <= INT32.max)


def _members(name: str, value: Any, count: int, outer: int) -> list[Any]:
    """The members of a tuple, each inside the `outer` arrays that are around the tuple."""
    if isinstance(value, Mapping):
        members = [value[key] for k in range(1, count + 1) for key in (k, str(k)) if key in value]
    elif isinstance(value, np.ndarray | np.void) and value.dtype.names:
        members = [value[field] for field in value.dtype.names]
    elif not np.iterable(value) or isinstance(value, str):
        raise MisfitError(f"{name} holds {value!r:.60} in place of a tuple")
    elif outer == 0 or isinstance(value, tuple):
        members = list(value)
    else:
        elements = [_members(name, element, count, outer - 1) for element in value]
        return [[element[k] for element in elements] for k in range(count)]
    if len(members) != count:
        raise MisfitError(f"{name} must have {count} members, but has {len(members)}")
    return members


def leaves(name: str, value: Any, kind: _native.Type, outer: int = 0) -> Iterator[Leaf]:
    rank = outer + kind.rank
    if kind.scalar == "tuple":
        members = kind.members
        for k, member in enumerate(_members(name, value, len(members), rank)):
            yield from leaves(f"{name}.{k + 1}", member, members[k], rank)
        return
    array = as_numbers(name, value)
    if array.dtype.kind == "c" and kind.scalar != "complex":
        raise MisfitError(f"{name} is complex, but is declared as {kind}")
    if array.size == 0 and array.ndim < rank:
        array = array.reshape(array.shape + (0,) * (rank - array.ndim))
    if kind.scalar == "complex" and array.dtype.kind != "c" and array.shape[rank:] == (2,):
        array = array.astype(float, order="C").view(complex)[..., 0]  # Pairs, as in Stan's JSON.
    yield name, kind.scalar, array


def _copy(target: NDArray[Any], source: NDArray[Any]) -> None:
    if source.size <= BLOCK or source.flags.f_contiguous:
        target[...] = source
        return
    rows = max(BLOCK * len(source) // source.size, 64)
    for first in range(0, len(source), rows):
        target[first : first + rows] = source[first : first + rows]


def store(data: _native.Data, leaf: Leaf) -> None:
    name, scalar, array = leaf
    if scalar == "complex":
        parts = data.add_reals(name, (*array.shape, 2))
        _copy(parts[..., 0], array.real)
        _copy(parts[..., 1], array.imag)
    elif scalar == "int" and array.dtype.kind != "f" and fits_int(array):
        _copy(data.add_ints(name, array.shape), array)
    else:  # The library says which element is no int.
        _copy(data.add_reals(name, array.shape), array)


def to_data(values: Values, declarations: Sequence[_native.Declaration]) -> _native.Data:
    """Reads a file, or converts those entries that are declared."""
    if isinstance(values, str | os.PathLike):
        with raising(DataError):
            read: _native.Data = finish(_native.read_data(os.fsencode(values)))
        return read
    if not hasattr(values, "keys"):
        raise TypeError(f"expected a mapping from names to values, or a file's path, but got {type(values).__name__}")
    data = _native.Data()
    for declaration in declarations:
        if declaration.name not in values:
            continue
        try:
            for leaf in leaves(declaration.name, values[declaration.name], declaration.type):
                store(data, leaf)
        except MisfitError as misfit:
            raise DataError(declaration.describe(str(misfit))) from None
    return data


def to_metric(values: Values) -> _native.Data:
    """A metric file, or its entries."""
    if not isinstance(values, Mapping):
        return to_data(values, ())
    data = _native.Data()
    for name in values.keys() - {"metric_type"}:
        try:
            store(data, (name, "real", as_numbers(name, values[name]).astype(float, casting="same_kind")))
        except MisfitError as misfit:
            raise DataError(f"the initial metric's {misfit}") from None
    return data
