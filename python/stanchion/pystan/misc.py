"""PyStan 2's module of that name, with R's dump format."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from stanchion import _native
from stanchion._jobs import finish
from stanchion.errors import DataError
from stanchion.pystan.legacy_fit import stansummary
from stanchion.stan.values import MisfitError, as_numbers

__all__ = ["read_rdump", "stan_rdump", "stansummary"]


def read_rdump(filename: str | os.PathLike[str]) -> dict[str, NDArray[Any]]:
    arrays = finish(_native.read_rdump(os.fsencode(filename))).arrays()
    return {name: array if array.dtype.kind == "f" else array.astype(int) for name, array in arrays.items()}


def _literal(array: NDArray[Any]) -> str:
    plain = array.astype(float if array.dtype.kind == "f" else int, casting="same_kind").ravel("F").tolist()
    numbers = ", ".join(map(repr, plain)).replace("nan", "NaN").replace("inf", "Inf")
    if array.ndim == 0:
        return numbers
    vector = f"c({numbers})" if plain else "integer(0)"
    return vector if array.ndim == 1 else f"structure({vector}, .Dim = c({', '.join(map(str, array.shape))}))"


def stan_rdump(data: Mapping[str, Any], filename: str | os.PathLike[str]) -> None:
    lines = []
    for name, value in data.items():
        if not (name.isascii() and name.isidentifier()):
            raise DataError(f"{name!r} cannot be the name of a Stan variable")
        try:
            lines.append(f"{name} <- {_literal(as_numbers(name, value))}\n")
        except MisfitError as misfit:
            raise DataError(str(misfit)) from None
    Path(filename).write_text("".join(lines))
