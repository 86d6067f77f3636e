"""PyStan 3's fit."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from stanchion.pystan.common import dims_of
from stanchion.stan.fits import Chains
from stanchion.stan.values import Reals

if TYPE_CHECKING:
    import pandas


class Fit(Mapping[str, Reals]):
    """fit["x"] has x's own axes first, or one of length 1, and then all the draws with the chains taking turns."""

    # ArviZ tells a fit of PyStan 3 by this name, and reads _draws and _parameter_indexes.
    __module__ = "stan.fit"

    def __init__(self, chains: Chains, num_warmup: int, num_samples: int, num_thin: int, save_warmup: bool) -> None:
        self.chains = chains  # The same draws, with Stanchion's own interface.
        self.num_chains = len(chains.table)
        self.num_warmup, self.num_samples, self.num_thin, self.save_warmup = (
            num_warmup,
            num_samples,
            num_thin,
            save_warmup,
        )
        self.param_names = tuple(chains)
        self.dims = tuple(map(dims_of, chains.variables))
        self.sample_and_sampler_param_names = chains.statistics
        self.constrained_param_names = chains.columns[len(chains.statistics) :]
        self._draws = (np.concatenate([chains.warmup.table, chains.table], axis=1) if save_warmup else chains.table).T
        self._draws.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = (self.chains, self.num_warmup, self.num_samples, self.num_thin, self.save_warmup)
        added = vars(self).keys() - vars(Fit(*arguments)).keys()  # By plug-ins.
        return _restore, arguments, {name: vars(self)[name] for name in added}

    def _parameter_indexes(self, name: str) -> tuple[int, ...]:
        if name in self.sample_and_sampler_param_names:
            return (self.sample_and_sampler_param_names.index(name),)
        variable, place = self.chains.places[name]
        columns = range(place.start, place.stop)
        return (*columns[::2], *columns[1::2]) if variable.scalar == "complex" else tuple(columns)

    def __getitem__(self, name: str) -> Reals:
        rows = self._draws[list(self._parameter_indexes(name))]
        dims = self.dims[self.param_names.index(name)] if name in self else []
        count = rows.shape[1] * rows.shape[2]
        return rows.reshape(len(rows), count).reshape(*(dims or [1]), count, order="F")

    def __contains__(self, name: object) -> bool:
        return name in self.param_names

    def __iter__(self) -> Iterator[str]:
        return iter(self.param_names)

    def __len__(self) -> int:
        return len(self.param_names)

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        rows = self._draws.transpose(1, 2, 0).reshape(-1, len(self._draws))
        frame = pandas.DataFrame(rows, columns=list(self.chains.columns), copy=True)
        return frame.rename_axis(index="draws", columns="parameters")

    def __repr__(self) -> str:
        shapes = "".join(f"\n    {name}: {tuple(dims)}" for name, dims in zip(self, self.dims, strict=True))
        heading = "\nParameters:" if shapes else ""
        return f"<stan.Fit>{heading}{shapes}\nDraws: {self._draws[0].size}"


def _restore(*arguments: Any) -> Fit:
    """Pickle cannot find the class under the name that it has for ArviZ."""
    return Fit(*arguments)
