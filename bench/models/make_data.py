#!/usr/bin/env python3
"""make_data.py KIND SIZES...: prints simulated data as Stan JSON. Each kind is a function here, with its sizes."""

import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

Data = dict[str, Any]


def gp(rng: np.random.Generator, N: int) -> Data:
    x = np.sort(rng.uniform(-10, 10, N))
    return {"N": N, "x": x, "y": np.sin(x) + 0.5 * np.cos(2.3 * x) + rng.normal(0, 0.3, N)}


def logistic(rng: np.random.Generator, N: int, K: int) -> Data:
    X = rng.normal(size=(N, K)).round(6)
    eta = 0.3 + X @ rng.normal(0, K**-0.5, K)
    return {"N": N, "K": K, "X": X, "y": rng.binomial(1, 1 / (1 + np.exp(-eta)))}


def multilevel(rng: np.random.Generator, N: int, K: int, J1: int, J2: int) -> Data:
    X = rng.normal(size=(N, K)).round(6)
    g1, g2 = rng.integers(J1, size=N), rng.integers(J2, size=N)
    eta = 1 + X @ rng.normal(0, 0.2, K) + rng.normal(0, 0.5, J1)[g1] + rng.normal(0, 0.3, J2)[g2]
    y = rng.negative_binomial(5, 5 / (5 + np.exp(eta)))
    return {"N": N, "K": K, "J1": J1, "J2": J2, "X": X, "g1": g1 + 1, "g2": g2 + 1, "y": y}


def ordinal(rng: np.random.Generator, N: int, K: int, C: int, J: int) -> Data:
    X, w, g = rng.normal(size=(N, K)).round(6), rng.normal(size=N).round(6), rng.integers(J, size=N)
    latent = X @ rng.normal(0, 0.2, K) + rng.normal(0, 0.5, J)[g] + rng.normal(0, 0.3, J)[g] * w + rng.logistic(size=N)
    y = 1 + np.searchsorted(np.linspace(-2, 2, C - 1), latent)
    return {"N": N, "K": K, "C": C, "J": J, "X": X, "ones": np.ones(N), "w": w, "g": g + 1, "y": y}


def item_response(rng: np.random.Generator, N: int, items: int, J: int) -> Data:
    item, person = rng.integers(items, size=N), rng.integers(J, size=N)
    eta = rng.lognormal(0, 0.3, items)[item] * (rng.normal(size=J)[person] - rng.normal(size=items)[item])
    y = rng.binomial(1, 1 / (1 + np.exp(-eta)))
    return {"N": N, "I": items, "J": J, "item": item + 1, "person": person + 1, "y": y}


def mixture(rng: np.random.Generator, N: int, C: int) -> Data:
    return {"N": N, "C": C, "y": rng.normal(3 * rng.integers(C, size=N) - C, 1)}


def categorical(rng: np.random.Generator, N: int, K: int, C: int) -> Data:
    X = rng.normal(size=(N, K)).round(6)
    y = 1 + np.argmax(X @ rng.normal(0, K**-0.5, (K, C)) + rng.gumbel(size=(N, C)), axis=1)
    return {"N": N, "K": K, "C": C, "X": X, "y": y}


def network(rng: np.random.Generator, N: int, K: int, H: int) -> Data:
    X = rng.normal(size=(N, K)).round(6)
    y = rng.normal(np.tanh(X @ rng.normal(0, K**-0.5, (K, H))) @ rng.normal(size=H), 0.5)
    return {"N": N, "K": K, "H": H, "X": X, "y": y}


def simulate(kind: str, *sizes: int) -> Data:
    kinds: list[Callable[..., Data]] = [gp, logistic, multilevel, ordinal, item_response, mixture, categorical, network]
    return {function.__name__: function for function in kinds}[kind](np.random.default_rng(1), *sizes)


if __name__ == "__main__":
    print(json.dumps(simulate(sys.argv[1], *map(int, sys.argv[2:])), default=np.ndarray.tolist))
