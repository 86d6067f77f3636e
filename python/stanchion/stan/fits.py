"""The results of the methods. They hold only arrays and plain values, so they can be pickled."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from stanchion import _native
from stanchion._jobs import finish
from stanchion.stan import summary
from stanchion.stan.arviz_data import to_arviz
from stanchion.stan.summary import Summary
from stanchion.stan.values import Reals
from stanchion.stan.variables import Variable, places

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Draws(Mapping[str, Any]):
    """Maps each variable to an array of (chains, draws, its own shape). "lp__" and the like are there too."""

    table: Reals  # (chains, draws, columns)
    columns: tuple[str, ...]  # As in CmdStan's CSV.
    statistics: tuple[str, ...]  # The first columns, which are the method's own.
    variables: tuple[Variable, ...]
    method: str
    device: str
    precision: str
    seed: int
    max_depth: int = 10

    __eq__ = object.__eq__  # Mapping's would compare arrays.
    __hash__ = object.__hash__

    @cached_property
    def places(self) -> dict[str, tuple[Variable, slice]]:
        """Each variable, with its columns."""
        return {variable.name: (variable, place) for variable, place in places(self.variables, len(self.statistics))}

    def __getitem__(self, name: str) -> Any:
        if name in self.statistics:
            return self.table[..., self.statistics.index(name)]
        variable, place = self.places[name]
        return variable.read(self.table[..., place])

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.variables)

    def __repr__(self) -> str:
        chains, draws, _ = self.table.shape
        return f"<stanchion.{type(self).__name__}: {chains} x {draws} draws of {', '.join(self)}>"

    def summary(self, variables: Iterable[str] | str | None = None) -> Summary:
        """Means, quantiles, effective sample sizes and R-hat, of all variables or of some."""
        if variables is None:
            return self._summarize(range(len(self.columns)))
        every = range(len(self.columns))
        names = [variables] if isinstance(variables, str) else variables
        chosen = [column for name in names if name != "lp__" for column in every[self.places[name][1]]]
        return self._summarize([*every[: len(self.statistics)], *chosen])

    def diagnose(self) -> str:
        """What `stanchion diagnose` says."""
        return summary.as_keywords(finish(self._tables(range(len(self.columns))).diagnose()))

    def report(self, variables: Iterable[str] = (), title: str = "Fit") -> str:
        """The HTML page of `stanchion report`."""
        page: str = finish(self._tables(range(len(self.columns))).report(title, list(variables)))
        return page

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each chain and draw, and a column for each number, named as in Stan: "a[1,2]"."""
        import pandas

        chains, draws, width = self.table.shape
        index = pandas.MultiIndex.from_product([range(chains), range(draws)], names=["chain", "draw"])
        names = [_native.stan_name(column) for column in self.columns]
        return pandas.DataFrame(self.table.reshape(chains * draws, width), index=index, columns=names)

    def to_arviz(
        self,
        *,
        log_likelihood: Iterable[str] | str | None = None,
        posterior_predictive: Iterable[str] | str = (),
        observed_data: Mapping[str, Any] | None = None,
        constant_data: Mapping[str, Any] | None = None,
        coords: Mapping[str, Any] | None = None,
        dims: Mapping[str, list[str]] | None = None,
    ) -> Any:
        """ArviZ's data. `log_likelihood` is the variable log_lik by default, if there is one."""
        if log_likelihood is None:
            log_likelihood = self.keys() & {"log_lik"}
        moved = {"log_likelihood": log_likelihood, "posterior_predictive": posterior_predictive}
        given = {"observed_data": observed_data, "constant_data": constant_data}
        return to_arviz(self, self._warmup, moved, given, coords, dims)

    @property
    def _warmup(self) -> "Draws | None":
        return None

    def _tables(self, columns: Iterable[int]) -> _native.Tables:
        chosen = list(columns)
        names = [self.columns[column] for column in chosen]
        return _native.Tables(self.table, chosen, names, self.method, self.max_depth)

    def _summarize(self, columns: Iterable[int]) -> Summary:
        return summary.from_native(finish(self._tables(columns).summarize()))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Chains(Draws):
    """The draws after warm-up. Each of the other fields has an entry for each chain."""

    warmup: Draws  # Without draws, unless they were saved.
    ids: NDArray[np.int64]
    initial_points: Reals  # Unconstrained.
    step_sizes: Reals
    metrics: tuple[dict[str, Reals], ...]  # As `initial_metric` takes them.
    seconds: Reals
    warmup_seconds: Reals

    @property
    def _warmup(self) -> Draws | None:
        return self.warmup if self.warmup.table.size else None

    def _part(self, chains: list[int], warmup_rows: int, rows: int) -> Self:
        # A slice is a view, which does not touch the memory of rows that were never drawn.
        picked = slice(chains[0], chains[-1] + 1) if chains[-1] - chains[0] + 1 == len(chains) else chains
        return replace(
            self,
            table=self.table[picked, :rows],
            warmup=replace(self.warmup, table=self.warmup.table[picked, :warmup_rows]),
            ids=self.ids[chains],
            initial_points=self.initial_points[chains],
            step_sizes=self.step_sizes[chains],
            metrics=tuple(self.metrics[chain] for chain in chains),
            seconds=self.seconds[chains],
            warmup_seconds=self.warmup_seconds[chains],
        )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Approximation(Draws):
    """Draws from Laplace, Pathfinder or ADVI, as one chain."""

    pareto_k: float | None  # Above 0.7 the approximation is poor. None if it cannot be judged.
    # These are ADVI's.
    mean: dict[str, Any] | None = None
    converged: bool = True
    elbo: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Optimum(Mapping[str, Any]):
    """Maps each variable to its value at the optimum."""

    variables: dict[str, Any]
    log_density: float
    converged: bool
    iterations: int
    message: str
    path: Draws  # Every point on the way with `save_iterations`, and otherwise the last.

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __getitem__(self, name: str) -> Any:
        return self.variables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)


@dataclass(frozen=True, eq=False)
class GradientTest:
    point: Reals
    log_density: float
    gradient: Reals
    finite_differences: Reals
    agrees: NDArray[np.bool_]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped `sample`.

    `chains` has a fit for each chain that has a row, with all its rows. `fit` has as many of the draws as make a
    rectangle, or is None if no chain had finished warm-up.
    """

    def __init__(self, fit: Chains | None = None, chains: tuple[Chains, ...] = ()) -> None:
        super().__init__("the draws so far are in this exception's `fit`, and in the model's `interrupted.fit`")
        self.fit = fit
        self.chains = chains


def salvage(whole: Chains, filled: list[int]) -> Interrupted:
    """`whole` has room for all the rows of the run, of which each chain has filled only the first."""
    warmup = whole.warmup.table.shape[1]
    draws = [max(rows - warmup, 0) for rows in filled]
    each = tuple(whole._part([chain], rows, draws[chain]) for chain, rows in enumerate(filled) if rows)
    length = max(draws, key=lambda least: least * sum(count >= least for count in draws))
    longest = [chain for chain, count in enumerate(draws) if count >= length]
    return Interrupted(whole._part(longest, warmup, length) if length else None, each)
