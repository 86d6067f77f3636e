#!/usr/bin/env python3
"""Compares the default warm-up with `--adaptation stan`, in effective draws for a gradient and for a CPU second."""

import argparse
import csv
import math
import os
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

LEAPFROGS, DIVERGENT, DRAWS = 4, 5, 1000


@dataclass
class Result:
    ess: float  # The least bulk or tail ESS of any column, or of lp__.
    rhat: float
    gradients: float  # Warm-up included.
    seconds: float
    divergences: int


def measure(binary: str, program: Path, seed: int, options: list[str]) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        command = [binary, "sample", str(program), "--data", str(program.with_suffix(".json")), "--seed", str(seed)]
        command += ["--device", "cpu", "--threads", "1", "--format", "npy", "--save-warmup", "--output", folder]
        start = os.times()
        subprocess.run(command + options, capture_output=True, check=True)
        end = os.times()
        table = subprocess.run([binary, "summary", folder, "--csv"], capture_output=True, text=True, check=True).stdout
        chains = [np.load(path, mmap_mode="r") for path in Path(folder).glob("*.npy")]
        rows = [row for row in csv.DictReader(table.splitlines()) if math.isfinite(float(row["rhat"]))]
        return Result(
            ess=float(np.nanmin([float(row[key]) for row in rows for key in ("ess_bulk", "ess_tail")])),
            rhat=max(float(row["rhat"]) for row in rows),
            gradients=sum(chain[:, LEAPFROGS].sum() for chain in chains),
            seconds=end.children_user + end.children_system - start.children_user - start.children_system,
            divergences=int(sum(chain[-DRAWS:, DIVERGENT].sum() for chain in chains)),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, nargs="+", help="NAME.stan, with its data in NAME.json")
    parser.add_argument("--binary", default="build/release/stanchion")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(
        "| Posterior | ESS | R-hat | Divergences | Gain for a gradient | Gain for a second |\n|---|---|---|---|---|---|"
    )
    gains = []
    for program in options.programs:
        with tempfile.TemporaryDirectory() as folder:  # Fills the code cache, so that neither run pays for it.
            short = ["--warmup", "0", "--draws", "0", "--device", "cpu", "--output", folder]
            data = ["--data", str(program.with_suffix(".json"))]
            subprocess.run([options.binary, "sample", str(program), *data, *short], capture_output=True, check=True)
        ours, stans = (measure(options.binary, program, options.seed, ["--adaptation", a]) for a in ("fisher", "stan"))
        ratio = ours.ess / stans.ess
        gains.append((ratio * stans.gradients / ours.gradients, ratio * stans.seconds / ours.seconds))
        print(
            f"| `{program.stem}` | {ours.ess:.0f} / {stans.ess:.0f} | {ours.rhat:.2f} / {stans.rhat:.2f} "
            f"| {ours.divergences} / {stans.divergences} | {gains[-1][0]:.2f} | {gains[-1][1]:.2f} |",
            flush=True,
        )
    for_gradient, for_second = (statistics.median(column) for column in zip(*gains, strict=True))
    print(f"| Median | | | | {for_gradient:.2f} | {for_second:.2f} |")


if __name__ == "__main__":
    main()
