"""Draws under ArviZ's names for groups and statistics."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from stanchion import _native

if TYPE_CHECKING:
    from stanchion.stan.fits import Draws

STATISTICS: dict[str, tuple[str, type]] = {
    "accept_stat__": ("acceptance_rate", float),
    "stepsize__": ("step_size", float),
    "treedepth__": ("tree_depth", int),
    "n_leapfrog__": ("n_steps", int),
    "divergent__": ("diverging", bool),
}


def _arrays(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """ArviZ has no tuples, so each member is a variable."""
    if isinstance(value, tuple):
        for k, member in enumerate(value):
            yield from _arrays(f"{name}.{k + 1}", member)
    elif value.size:
        yield name, value


def _groups(draws: "Draws", moved: Mapping[str, list[str]]) -> dict[str, dict[str, Any]]:
    elsewhere = {name for names in moved.values() for name in names}
    groups = {
        group: dict(array for name in names for array in _arrays(name, draws[name]))
        for group, names in {"posterior": [name for name in draws if name not in elsewhere], **moved}.items()
    }
    groups["sample_stats"] = {}
    for column in draws.statistics:
        name, dtype = STATISTICS.get(column, (column.removesuffix("__"), float))
        groups["sample_stats"][name] = draws[column].astype(dtype)
    return groups


def to_arviz(
    draws: "Draws",
    warmup: "Draws | None",
    moved: Mapping[str, Iterable[str] | str],
    given: Mapping[str, Mapping[str, Any] | None],
    coords: Mapping[str, Any] | None,
    dims: Mapping[str, list[str]] | None,
) -> Any:
    import arviz

    listed = {group: [names] if isinstance(names, str) else list(names) for group, names in moved.items()}
    groups = _groups(draws, listed)
    if warmup is not None:
        groups |= {f"warmup_{group}": arrays for group, arrays in _groups(warmup, listed).items()}
    for group, values in given.items():
        groups[group] = {name: np.atleast_1d(value) for name, value in (values or {}).items()}
    groups = {group: arrays for group, arrays in groups.items() if arrays}
    options = {"coords": coords, "dims": dims, "save_warmup": warmup is not None}
    from_dict: Any = arviz.from_dict  # From ArviZ 1 on, it takes the groups as one dictionary.
    data = from_dict(**groups, **options) if arviz.__version__.startswith("0.") else from_dict(groups, **options)
    data.attrs.update(inference_library="stanchion", inference_library_version=_native.version())
    return data
