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
    from jax.nn import log_sigmoid
    from jax.scipy.special import gammaln, logsumexp
    from numpyro import factor, sample

    def normal(name: str, *shape: int, scale: float = 1.0) -> Any:
        return sample(name, dist.Normal(0.0, scale).expand(shape))

    def ordered(name: str, size: int, scale: float) -> Any:
        value = sample(name, dist.ImproperUniform(dist.constraints.ordered_vector, (), (size,)))
        factor(f"{name}_prior", dist.Normal(0.0, scale).log_prob(value).sum())
        return value

    y = data["y"]
    if kind == "gp":
        rho = sample("rho", dist.InverseGamma(5.0, 5.0))
        alpha = sample("alpha", dist.HalfNormal())
        sigma = sample("sigma", dist.HalfNormal())
        x = data["x"]
        covariance = alpha**2 * jnp.exp(-0.5 * ((x[:, None] - x) / rho) ** 2) + sigma**2 * jnp.eye(len(x))
        sample("y", dist.MultivariateNormal(0.0, scale_tril=jnp.linalg.cholesky(covariance)), obs=y)
    elif kind == "logistic":
        sample("y", dist.Bernoulli(logits=normal("alpha", scale=2) + data["X"] @ normal("beta", data["K"])), obs=y)
    elif kind == "multilevel":
        eta = normal("alpha", scale=2) + data["X"] @ normal("beta", data["K"])
        for k in (1, 2):
            eta += sample(f"tau{k}", dist.HalfNormal()) * normal(f"z{k}", data[f"J{k}"])[data[f"g{k}"] - 1]
        # Written out, which is faster than NumPyro's NegativeBinomial2.
        phi = sample("phi", dist.Gamma(2.0, 0.1))
        terms = gammaln(y + phi) - gammaln(phi) - gammaln(y + 1.0) + phi * jnp.log(phi) + y * eta
        factor("y", jnp.sum(terms - (y + phi) * jnp.logaddexp(eta, jnp.log(phi))))
    elif kind == "ordinal":
        scale = sample("tau", dist.HalfNormal().expand([2]))[:, None] * sample("L", dist.LKJCholesky(2))
        effects, g = scale @ normal("z", 2, data["J"]), data["g"] - 1
        mu = data["X"] @ normal("beta", data["K"]) + effects[0, g] * data["ones"] + effects[1, g] * data["w"]
        # Written out with masks, as the gradient of a gather from so few cuts would queue for atomic additions.
        cuts = ordered("cuts", data["C"] - 1, 2.0)
        upper = sum(jnp.where(y == k + 1, cuts[k], 0.0) for k in range(len(cuts))) + 1e3 * (y == data["C"])
        lower = sum(jnp.where(y == k + 2, cuts[k], 0.0) for k in range(len(cuts))) - 1e3 * (y == 1)
        factor("y", jnp.sum(log_sigmoid(upper - mu) + log_sigmoid(mu - lower) + jnp.log(-jnp.expm1(lower - upper))))
    elif kind == "item_response":
        a, item = sample("a", dist.LogNormal().expand([data["I"]])), data["item"] - 1
        distance = normal("theta", data["J"])[data["person"] - 1] - normal("b", data["I"], scale=2)[item]
        sample("y", dist.Bernoulli(logits=a[item] * distance), obs=y)
    elif kind == "mixture":
        weights = sample("weights", dist.Dirichlet(jnp.ones(data["C"])))
        components = dist.Normal(ordered("mu", data["C"], 5.0), sample("sigma", dist.LogNormal().expand([data["C"]])))
        factor("y", logsumexp(jnp.log(weights) + components.log_prob(y[:, None]), axis=1).sum())
    elif kind == "categorical":
        sample("y", dist.Categorical(logits=data["X"] @ normal("B", data["K"], data["C"], scale=2)), obs=y - 1)
    else:
        hidden = jnp.tanh(data["X"] @ normal("W", data["K"], data["H"]) + normal("b", data["H"]))
        sample("y", dist.Normal(hidden @ normal("v", data["H"]), sample("sigma", dist.HalfNormal())), obs=y)
