"""PyStan 2's fit."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from stanchion import _native
from stanchion.pystan.common import Posterior, dims_of
from stanchion.stan.fits import Chains
from stanchion.stan.values import Reals

if TYPE_CHECKING:
    import pandas

    from stanchion.pystan.legacy_model import StanModel

Names = Iterable[str] | str | None
LEVELS = (0.025, 0.25, 0.5, 0.75, 0.975)


@dataclass
class Holder:
    """One chain, as `fit.sim["samples"]` has it."""

    chains: dict[str, Reals]
    sampler_param_names: list[str]
    sampler_params: list[Reals]
    adaptation_info: str
    args: dict[str, Any]
    inits: list[float]

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)


def _inverse(metric: Mapping[str, Reals]) -> Reals:
    if "low_rank_axes" not in metric:
        return metric["inv_metric"]
    axes = metric["low_rank_axes"] * np.sqrt(metric["inv_metric"])
    return np.diag(metric["inv_metric"]) + (axes.T * (metric["low_rank_variances"] - 1)) @ axes


class StanFit4Model:
    mode = 0

    def __init__(self, model: "StanModel", posterior: Posterior, chains: Chains, settings: dict[str, Any]) -> None:
        self.chains = chains  # The same draws, with Stanchion's own interface.
        self.stanmodel = model
        self.model_name = model.model_name
        self.data = posterior.data
        self.model_pars = [variable.name for variable in posterior.model.variables]
        self.par_dims = [dims_of(variable) for variable in posterior.model.variables]
        self.flatnames = [_native.stan_name(column) for column in chains.columns[len(chains.statistics) :]]
        self._posterior = posterior
        self._settings = settings
        self.stan_args = [settings | {"seed": chains.seed, "chain_id": int(chain) - 1} for chain in chains.ids]
        self._warmup_rows = chains.warmup.table.shape[1]
        shuffler = np.random.default_rng(chains.seed)
        self._permutations = np.array([shuffler.permutation(chains.table.shape[1]) for _ in chains.table])

    @cached_property
    def sim(self) -> dict[str, Any]:
        """PyStan's inner record, which ArviZ reads."""
        count, table = len(self.chains.table), self._table(True)
        names, statistics = [*self.flatnames, "lp__"], list(self.chains.statistics[1:])
        inits = self._posterior.model._constrain(self.chains.initial_points, "parameters", 0).tolist()
        samples = [
            Holder(
                dict(zip(names, rows.T[self._columns(None)], strict=True)),
                statistics,
                list(rows.T[1 : len(statistics) + 1]),
                info,
                self.stan_args[chain] | {"init": "random"},
                inits[chain],
            )
            for chain, (rows, info) in enumerate(zip(table, self.get_adaptation_info(), strict=True))
        ]
        return self._settings | {
            "samples": samples,
            "chains": count,
            "n_save": [table.shape[1]] * count,
            "warmup2": [self._warmup_rows] * count,
            "permutation": list(self._permutations),
            "pars_oi": self._names(None),
            "dims_oi": [*map(dims_of, self.chains.variables), []],
            "fnames_oi": names,
            "n_flatnames": len(names),
        }

    def extract(
        self,
        pars: Names = None,
        permuted: bool = True,
        inc_warmup: bool = False,
        dtypes: Mapping[str, Any] | None = None,
    ) -> Any:
        """Merged and shuffled draws by name; or, unpermuted, (draws, chains, ...) by name or as one array."""
        table = self._table(inc_warmup and not permuted)
        if pars is None and not permuted:
            return table[..., self._columns(None)].swapaxes(0, 1)
        extracted = {}
        for name in self._names(pars):
            values = table[..., self._columns(name)]
            if name in self.chains.places:
                variable = self.chains.places[name][0]
                values = variable.read(values)
                values = np.stack([values.real, values.imag], -1) if variable.scalar == "complex" else values
            else:
                values = values[..., 0]
            if permuted:
                values = np.concatenate([rows[order] for rows, order in zip(values, self._permutations, strict=True)])
            else:
                values = values.swapaxes(0, 1)
            extracted[name] = values.astype((dtypes or {}).get(name, float))
        return extracted

    def __getitem__(self, name: str) -> Any:
        return self.extract(name)[name]

    def summary(self, pars: Names = None, probs: Sequence[float] | None = None) -> dict[str, Any]:
        """n_eff is the bulk effective sample size, and Rhat is rank-normalised."""
        levels = LEVELS if probs is None else probs
        columns = self._columns(pars)
        draws = self.chains.table[..., columns]
        names = [_native.stan_name(self.chains.columns[column]) for column in columns]
        summary = self.chains._summarize([*range(len(self.chains.statistics)), *(k for k in columns if k)])
        rows = dict(zip(summary.names, summary.table, strict=True))
        mean, sd, error, *_, size, _, rhat = np.array([rows.get(name, [np.nan] * 9) for name in names]).T
        quantiles = [f"{100 * level:g}%" for level in levels]
        each = [draws.mean(axis=1), draws.std(axis=1, ddof=1), *np.quantile(draws, levels, axis=1)]
        return {
            "summary": np.column_stack([mean, error, sd, *np.quantile(draws, levels, axis=(0, 1)), size, rhat]),
            "c_summary": np.array(each).transpose(2, 0, 1),
            "summary_rownames": np.array(names),
            "summary_colnames": ("mean", "se_mean", "sd", *quantiles, "n_eff", "Rhat"),
            "c_summary_rownames": np.array(names),
            "c_summary_colnames": ("mean", "sd", *quantiles),
        }

    def stansummary(self, pars: Names = None, probs: Sequence[float] = LEVELS, digits_summary: int = 2) -> str:
        summary = self.summary(pars, probs)
        cells = [["", *summary["summary_colnames"]]]
        for name, (*values, size, rhat) in zip(summary["summary_rownames"], summary["summary"], strict=True):
            numbers = [f"{x:.1e}" if 0 < abs(x) < 10**-digits_summary else f"{x:.{digits_summary}f}" for x in values]
            cells.append([name, *numbers, f"{size:.0f}", f"{rhat:.2f}"])
        first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        lines = [" ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in cells]
        count, draws, _ = self.chains.table.shape
        settings = "iter={iter}; warmup={warmup}; thin={thin}".format(**self._settings)
        return "\n".join(
            [
                f"Inference for Stan model: {self.model_name}.",
                f"{count} chains, each with {settings};",
                f"post-warmup draws per chain={draws}, total post-warmup draws={count * draws}.\n",
                *lines,
            ]
        )

    def __repr__(self) -> str:
        return self.stansummary()

    def to_dataframe(
        self,
        pars: Names = None,
        permuted: bool = False,
        dtypes: Mapping[str, Any] | None = None,
        inc_warmup: bool = False,
        diagnostics: bool = True,
        header: bool = True,
    ) -> "pandas.DataFrame":
        import pandas

        table = self._table(inc_warmup)
        skipped = self._warmup_rows if inc_warmup else 0
        chain_grid, row_grid = np.meshgrid(np.arange(len(table)), np.arange(table.shape[1]), indexing="ij")
        if permuted:
            row_grid[:, skipped:] = skipped + self._permutations
        chain, row = chain_grid.ravel(), row_grid.ravel()
        frame = {"chain": chain, "draw": row - skipped, "warmup": (row < skipped).astype(int)} if header else {}
        types = dict.fromkeys(("treedepth__", "n_leapfrog__", "divergent__"), int) | dict(dtypes or {})
        for column in [*self._columns(pars), *range(1, len(self.chains.statistics) if diagnostics else 0)]:
            name = _native.stan_name(self.chains.columns[column])
            frame[name] = table[chain, row, column].astype(types.get(name, types.get(name.split("[")[0], float)))
        return pandas.DataFrame(frame)

    def plot(self, pars: Names = None, dtypes: Any = None) -> Any:
        """A figure of densities and traces, which ArviZ draws."""
        import arviz

        names = [name for name in self._names(pars) if name != "lp__"]
        return arviz.plot_trace(self.chains.to_arviz(log_likelihood=()), var_names=names)

    traceplot = plot

    def log_prob(self, upar: ArrayLike, adjust_transform: bool = True, gradient: bool = False) -> float:
        return float(self._posterior.model.log_density(np.atleast_1d(upar), jacobian=adjust_transform))

    def grad_log_prob(self, upar: ArrayLike, adjust_transform: bool = True) -> Reals:
        return self._posterior.model.log_density_gradient(np.atleast_1d(upar), jacobian=adjust_transform)[1]

    def constrain_pars(self, upar: ArrayLike) -> Reals:
        return self._posterior.model._constrain(upar, "generated quantities", None)

    def unconstrain_pars(self, par: Mapping[str, Any]) -> Reals:
        return self._posterior.model.unconstrain(par)

    def constrained_param_names(self) -> list[str]:
        return self._posterior.model.columns

    def unconstrained_param_names(self) -> list[str]:
        return self._posterior.model.unconstrained_names

    def get_sampler_params(self, inc_warmup: bool = True) -> list[dict[str, Reals]]:
        names = self.chains.statistics[1:]
        return [dict(zip(names, rows.T[1:], strict=False)) for rows in self._table(inc_warmup)]

    def get_logposterior(self, inc_warmup: bool = True) -> list[Reals]:
        return list(self._table(inc_warmup)[..., 0])

    def get_posterior_mean(self) -> Reals:
        """A row for each number, and a column for each chain."""
        means: Reals = self.chains.table[..., self._columns(None)].mean(axis=1).T
        return means

    def get_stepsize(self) -> list[float]:
        return [float(step) for step in self.chains.step_sizes if not np.isnan(step)]

    def get_inv_metric(self, as_dict: bool = False) -> list[Reals] | dict[int, Reals]:
        """A low-rank metric comes as a dense one, which is what its step size suits."""
        metrics = [_inverse(metric) for metric in self.chains.metrics if metric]
        return dict(enumerate(metrics)) if as_dict else metrics

    def get_adaptation_info(self) -> list[str]:
        texts = []
        for step, metric in zip(self.chains.step_sizes, self.chains.metrics, strict=True):
            rows = np.atleast_2d(metric.get("inv_metric", ()))
            heading = "Elements" if np.ndim(metric.get("inv_metric", ())) == 2 else "Diagonal elements"
            lines = ["Adaptation terminated", f"Step size = {step}", f"{heading} of inverse mass matrix:"]
            lines += [", ".join(map(str, row)) for row in rows]
            texts.append("".join(f"# {line}\n" for line in lines) if metric else "")
        return texts

    def get_last_position(self, warmup: bool = False) -> list[dict[str, Any]]:
        draws = self.chains.warmup if warmup and self._warmup_rows else self.chains
        values = {name: draws[name][:, -1] for name in draws}
        return [{name: values[name][chain] for name in values} for chain in range(len(draws.table))]

    def get_inits(self) -> list[dict[str, Any]]:
        return [self._posterior.model.constrain(point) for point in self.chains.initial_points]

    def get_seed(self) -> int:
        return self.chains.seed

    def get_stancode(self) -> str:
        return self.stanmodel.model_code

    def get_stanmodel(self) -> "StanModel":
        return self.stanmodel

    def _table(self, with_warmup: bool) -> Reals:
        return np.concatenate([self.chains.warmup.table, self.chains.table], 1) if with_warmup else self.chains.table

    def _names(self, pars: Names) -> list[str]:
        return [*self.chains, "lp__"] if pars is None else [pars] if isinstance(pars, str) else list(pars)

    def _columns(self, pars: Names) -> list[int]:
        columns: list[int] = []
        for name in self._names(pars):
            if name == "lp__":
                columns.append(0)
            elif name in self.chains.places:
                columns += range(len(self.chains.columns))[self.chains.places[name][1]]
            elif name in self.flatnames:
                columns.append(len(self.chains.statistics) + self.flatnames.index(name))
            else:
                raise ValueError(f"No parameter {name}")
        return columns


def stansummary(
    fit: StanFit4Model, pars: Names = None, probs: Sequence[float] = LEVELS, digits_summary: int = 2
) -> str:
    return fit.stansummary(pars, probs, digits_summary)


def check_hmc_diagnostics(
    fit: StanFit4Model, pars: Names = None, verbose: bool = True, per_chain: bool = False, checks: Names = None
) -> dict[str, bool]:
    """Whether each check passes, by PyStan's thresholds."""
    chains = fit.chains
    *_, sizes, rhats = fit.summary(pars)["summary"].T
    energy = chains["energy__"]
    passes = {
        "n_eff": not np.any(sizes < 0.001 * energy.size),
        "Rhat": not np.any(np.abs(rhats - 1) > 0.1),
        "divergence": not np.any(chains["divergent__"]),
        "treedepth": not np.any(chains["treedepth__"] >= chains.max_depth),
        "energy": not np.any(np.mean(np.diff(energy) ** 2, axis=1) < 0.2 * energy.var(axis=1)),
    }
    wanted = {name.lower() for name in ([checks] if isinstance(checks, str) else checks or passes)}
    passes = {name: passed for name, passed in passes.items() if name.lower() in wanted}
    for name, passed in passes.items():
        if verbose and not passed:
            logging.getLogger("pystan").warning("The check of %s failed", name)
    return passes
