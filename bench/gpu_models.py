"""The GPU benchmark's models in NumPyro, and a quick writer for their data."""

import json
import multiprocessing
from pathlib import Path
from typing import Any

import numpy as np
from models.make_data import Data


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
    from jax.scipy.special import gammaln
    from numpyro import factor, sample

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
    for k in (1, 2):
        effects = sample(f"z{k}", dist.Normal().expand([data[f"J{k}"]]))
        eta += sample(f"tau{k}", dist.HalfNormal()) * effects[data[f"g{k}"] - 1]
    # Written out, which is faster than NumPyro's NegativeBinomial2.
    phi, y = sample("phi", dist.Gamma(2.0, 0.1)), data["y"]
    terms = gammaln(y + phi) - gammaln(phi) - gammaln(y + 1.0) + phi * jnp.log(phi) + y * eta
    factor("y", jnp.sum(terms - (y + phi) * jnp.logaddexp(eta, jnp.log(phi))))
