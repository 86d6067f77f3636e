"""Times the ten programs of bench/varied beside Stan, on simulated data.

STAN is a command that takes a program and its data, and prints Stan's answers at the fixed points as `log-prob --time`
does.
"""

import argparse
import json
import re
import statistics
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import difference, measure, timed_gradient, write_json


def simulate() -> dict[str, dict[str, Any]]:
    rng = np.random.default_rng(1)
    rows = {"N": 2000, "K": 6, "X": rng.normal(size=(2000, 6)), "event": rng.binomial(1, 0.7, 2000)}
    place = rng.uniform(size=(500, 2))
    nearest = [np.resize(np.argsort(np.linalg.norm(place[: max(n, 1)] - place[n], axis=1)), 10) + 1 for n in range(500)]
    options = rng.integers(2, 7, 1500)
    return {
        "weibull_frailty": {**rows, "J": 40, "site": rng.integers(1, 41, 2000), "t": rng.weibull(1.5, 2000)},
        "cox": rows,
        "nearest_neighbours": {"N": 500, "M": 10, "place": place, "neighbour": nearest, "y": rng.normal(size=500)},
        "cormack_jolly_seber": {"N": 800, "T": 12, "y": rng.binomial(1, 0.3, (800, 12)), "mass": rng.normal(size=800)},
        "graded_response": {"I": 20, "J": 400, "C": 5, "y": rng.integers(1, 6, (400, 20))},
        "two_compartments": {
            "J": 24,
            "T": 12,
            "gap": rng.uniform(0.5, 3, 12),
            "dose": np.resize([10, 0, 0, 0], 12),
            "y": rng.lognormal(size=(24, 12)),
        },
        "kalman": {"T": 300, "y": np.cumsum(rng.normal(size=300))},
        "hawkes": {"N": 300, "t": np.cumsum(rng.exponential(size=300))},
        "mixed_logit": {
            "R": options.sum(),
            "S": 1500,
            "J": 150,
            "K": 5,
            "X": rng.normal(size=(options.sum(), 5)),
            "start": np.cumsum(options) - options + 1,
            "options": options,
            "person": np.repeat(np.arange(1, 151), 10),
            "choice": rng.integers(1, options + 1),
        },
        "latent_factors": {
            "N": 10000,
            "U": 300,
            "V": 200,
            "D": 12,
            "user": rng.integers(1, 301, 10000),
            "item": rng.integers(1, 201, 10000),
            "y": rng.poisson(2, 10000),
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stan", type=Path)
    parser.add_argument("--only", default="", help="regular expression on the program's name")
    options = parser.parse_args()
    ratios = []
    print("| Program | Stan, µs | Stanchion, µs | Ratio | Difference |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, values in simulate().items():
            if not re.search(options.only, name):
                continue
            model = Path(__file__).with_name("varied") / f"{name}.stan"
            data = write_json(Path(folder) / "data.json", values)
            stan = json.loads(measure([options.stan, model, data]).stdout)
            ours = timed_gradient(model, data)
            ratios.append(stan["gradient_seconds"] / ours["gradient_seconds"])
            times = " | ".join(f"{1e6 * answer['gradient_seconds']:.1f}" for answer in (stan, ours))
            print(f"| `{name}` | {times} | {ratios[-1]:.1f} | {difference(ours, stan):.0e} |", flush=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.1f}")


if __name__ == "__main__":
    main()
