#!/usr/bin/env python3
"""make_data.py gp N | logistic N K | multilevel N K J1 J2: prints simulated data as Stan JSON."""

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


def simulate(kind: str, *sizes: int) -> Data:
    kinds: dict[str, Callable[..., Data]] = {"gp": gp, "logistic": logistic, "multilevel": multilevel}
    return kinds[kind](np.random.default_rng(1), *sizes)


if __name__ == "__main__":
    print(json.dumps(simulate(sys.argv[1], *map(int, sys.argv[2:])), default=np.ndarray.tolist))
