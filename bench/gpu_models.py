"""The GPU benchmark's models in NumPyro, and their simulated data."""

import json
import multiprocessing
from pathlib import Path
from typing import Any

import numpy as np

Data = dict[str, Any]


def logistic_data(rows: int, columns: int) -> Data:
    rng = np.random.default_rng(1)
    x = rng.standard_normal((rows, columns)).round(6)
    odds = np.exp(0.3 + x @ rng.standard_normal(columns) / np.sqrt(columns))
    return {"N": rows, "K": columns, "X": x, "y": rng.binomial(1, odds / (1 + odds))}


def multilevel_data(rows: int, columns: int, first: int, second: int) -> Data:
    rng = np.random.default_rng(1)
    data: Data = {"N": rows, "K": columns, "X": rng.standard_normal((rows, columns)).round(6)}
    log_mean = 1 + data["X"] @ rng.normal(0, 0.2, columns)
    for factor, levels, scale in ((1, first, 0.5), (2, second, 0.3)):
        level = rng.integers(levels, size=rows)
        log_mean += rng.normal(0, scale, levels)[level]
        data |= {f"J{factor}": levels, f"g{factor}": level + 1}
    return data | {"y": rng.negative_binomial(5, 5 / (5 + np.exp(log_mean)))}


def gp_data(rows: int) -> Data:
    rng = np.random.default_rng(1)
    x = np.sort(rng.uniform(-10, 10, rows))
    return {"N": rows, "x": x, "y": rng.normal(np.sin(x) + np.cos(2.3 * x) / 2, 0.3)}


def elements_as_json(array: Any) -> str:
    return json.dumps(array.tolist())[1:-1]


def write_json(data: Data, path: Path) -> None:
    """Formats the arrays on all cores, as a matrix may have 100 million numbers."""
    with multiprocessing.get_context("spawn").Pool() as pool, path.open("w") as out:
        for position, (name, value) in enumerate(data.items()):
            out.write(f'{"," if position else "{"}"{name}": ')
            if isinstance(value, int):
                out.write(str(value))
            else:
                pieces = np.array_split(value, min(len(value), 256))
                out.write("[" + ",".join(pool.map(elements_as_json, pieces)) + "]")
        out.write("}")


def numpyro_model(kind: str, data: Data) -> None:
    import jax.numpy as jnp
    import numpyro.distributions as dist
    from numpyro import sample

    if kind == "gp":
        rho = sample("rho", dist.InverseGamma(5.0, 5.0))
        alpha = sample("alpha", dist.HalfNormal())
        sigma = sample("sigma", dist.HalfNormal())
        x = data["x"]
        covariance = alpha**2 * jnp.exp(-0.5 * ((x[:, None] - x) / rho) ** 2) + sigma**2 * jnp.eye(len(x))
        sample("y", dist.MultivariateNormal(0.0, scale_tril=jnp.linalg.cholesky(covariance)), obs=data["y"])
        return
    intercept = sample("alpha", dist.Normal(0.0, 2.0))
    eta = intercept + data["X"] @ sample("beta", dist.Normal().expand([data["K"]]))
    if kind == "logistic":
        sample("y", dist.Bernoulli(logits=eta), obs=data["y"])
        return
    for factor in (1, 2):
        effects = sample(f"z{factor}", dist.Normal().expand([data[f"J{factor}"]]))
        eta += sample(f"tau{factor}", dist.HalfNormal()) * effects[data[f"g{factor}"] - 1]
    sample("y", dist.NegativeBinomial2(jnp.exp(eta), sample("phi", dist.Gamma(2.0, 0.1))), obs=data["y"])
