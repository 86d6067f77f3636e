"""From what the library's runs leave behind to fits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stanchion import _native
from stanchion.errors import DataError
from stanchion.stan.fits import Approximation, Chains, Draws, Optimum
from stanchion.stan.values import Reals
from stanchion.stan.variables import Variable, read_all

# The check after sampling covers as many columns as the command line's.
CHECKED_COLUMNS = 2000
CHECKED_NUMBERS = 8_000_000

Options = dict[str, Any]


def fields(run: _native.Run, variables: Sequence[Variable], options: Options, method: str) -> dict[str, Any]:
    columns = tuple(run.columns)
    return {
        "table": run.table()[:, : max(run.rows)],
        "columns": columns,
        "statistics": columns[: run.statistics],
        "variables": tuple(variables),
        "method": method,
        "device": run.device,
        "precision": run.precision,
        "seed": options["seed"],
    }


def chains(run: _native.Run, variables: Sequence[Variable], options: Options) -> Chains:
    common = fields(run, variables, options, "sample") | {"max_depth": options["max_depth"]}
    table = common.pop("table")
    return Chains(
        **common,
        table=table[:, run.warmup_rows :],
        warmup=Draws(**common, table=table[:, : run.warmup_rows]),
        ids=options["first_id"] + np.arange(len(table)),
        initial_points=np.array(run.initial_points),
        step_sizes=np.array(run.step_sizes),
        metrics=tuple(run.metrics()),
        seconds=np.array(run.seconds),
        warmup_seconds=np.array(run.warmup_seconds),
    )


def doubts(fit: Chains) -> Sequence[str]:
    rows = fit.table.shape[0] * fit.table.shape[1]
    if rows == 0 or "divergent__" not in fit.statistics:
        return ()
    width = max(min(CHECKED_COLUMNS, CHECKED_NUMBERS // rows), len(fit.statistics))
    return fit._summarize(range(min(width, len(fit.columns)))).warnings


def optimum(run: _native.Run, variables: Sequence[Variable], options: Options) -> Optimum:
    path = Draws(**fields(run, variables, options, "optimize"))
    return Optimum(
        variables=read_all(variables, path.table[0, -1, run.statistics :]),
        log_density=float(path["lp__"][0, -1]),
        converged=run.converged,
        iterations=run.iterations,
        message=run.note,
        path=path,
    )


def approximation(run: _native.Run, variables: Sequence[Variable], options: Options, method: str) -> Approximation:
    return Approximation(**fields(run, variables, options, method), pareto_k=run.pareto_k)


def variational(run: _native.Run, variables: Sequence[Variable], options: Options) -> Approximation:
    common = fields(run, variables, options, "variational")
    table = common.pop("table")
    mean = read_all(variables, table[0, 0, run.statistics :])
    return Approximation(
        **common, table=table[:, 1:], pareto_k=run.pareto_k, mean=mean, converged=run.converged, elbo=run.elbo
    )


def parameter_columns(fit: Draws, parameters: Sequence[Variable]) -> Reals:
    """The columns of a fit that hold another model's parameters, in that model's order."""
    if not isinstance(fit, Draws):
        raise TypeError(f"expected the draws of a fit, but got {type(fit).__name__}")
    parts = [fit.table[..., :0]]
    for parameter in parameters:
        if parameter.name not in fit.places:
            raise DataError(f"the fit has no draws of the parameter {parameter.name}")
        variable, place = fit.places[parameter.name]
        if (variable.shape, variable.size) != (parameter.shape, parameter.size):
            raise DataError(f"{parameter.name} has the shape {variable.shape} in the fit, and {parameter.shape} here")
        parts.append(fit.table[..., place])
    return np.ascontiguousarray(np.concatenate(parts, axis=-1))
