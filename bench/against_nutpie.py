#!/usr/bin/env python3
"""Compares Stanchion's sampler with nutpie's low-rank mode, both on Stanchion's gradients and at their defaults.

Needs the packages bridgestan and nutpie, 0.16.11 or later.
"""

import argparse
import csv
import json
import math
import os
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import nutpie
import pyarrow
from harness import BINARY, measure
from numpy.typing import NDArray

CHAINS, DRAWS, LEAPFROGS = 4, 1000, 4


@dataclass
class Result:
    ess: float  # The least bulk or tail ESS of any of the program's columns.
    rhat: float
    gradients: float  # Warm-up included.
    seconds: float


def judge(folder: Path, gradients: float, seconds: float) -> Result:
    table = csv.DictReader(measure([BINARY, "summary", folder, "--csv"]).stdout.splitlines())
    rows = [row for row in table if row["variable"] != "lp__" and math.isfinite(float(row["rhat"]))]
    ess = float(np.nanmin([float(row[key]) for row in rows for key in ("ess_bulk", "ess_tail")]))
    return Result(ess, max(float(row["rhat"]) for row in rows), gradients, seconds)


def sample_with_stanchion(program: Path, seed: int, folder: Path) -> Result:
    """Times the whole command."""
    command = [BINARY, "sample", program, "--data", program.with_suffix(".json"), "--seed", seed, "--device", "cpu"]
    run = measure([*command, "--threads", 1, "--format", "npy", "--save-warmup", "--output", folder, "--overwrite"])
    gradients = sum(np.load(path)[:, LEAPFROGS].sum() for path in folder.glob("*.npy"))
    return judge(folder, gradients, run.processor_seconds)


def write_chain(path: Path, columns: list[NDArray[np.float64]]) -> None:
    values = np.hstack(columns)
    header = ",".join(f"x.{k + 1}" for k in range(values.shape[1]))
    np.savetxt(path, values, fmt="%.12g", delimiter=",", header=header, comments="")


def sample_with_nutpie(program: Path, seed: int, folder: Path, limit: float) -> Result:
    """Times the sampler alone, without loading or converting. Raises TimeoutError past the limit."""
    model = nutpie.compile_stan_model(filename=str(program), extra_compile_args=["STANCHION_DEVICE=cpu"])
    model = model.with_data(seed=seed, **json.loads(program.with_suffix(".json").read_text()))
    start = time.process_time()
    sampler = nutpie.sample(
        model,
        adaptation="low_rank",
        chains=CHAINS,
        draws=DRAWS,
        cores=1,
        seed=seed,
        progress_bar=False,
        return_raw_trace=True,
        blocking=False,
    )
    while True:
        try:
            trace = sampler.wait(timeout=1)
            break
        except TimeoutError:
            if time.process_time() - start > limit:
                sampler.cancel()
                raise
    seconds = time.process_time() - start
    draws, statistics_of_chains = trace.get_arrow_trace()
    folder.mkdir()
    for chain, batch in enumerate(map(pyarrow.record_batch, draws)):
        flat = (column.flatten() if hasattr(column, "flatten") else column for column in batch.columns)
        columns = [np.asarray(column, dtype=float).reshape(len(batch), -1)[-DRAWS:] for column in flat]
        write_chain(folder / f"chain_{chain + 1}.csv", columns)
    gradients = sum(np.sum(pyarrow.record_batch(batch)["n_steps"].to_numpy()) for batch in statistics_of_chains)
    return judge(folder, float(gradients), seconds)


def compare(program: Path, seeds: int, limit: float) -> list[tuple[Result, Result]]:
    """Takes no further seed once the posterior has cost `limit` seconds."""
    pairs = []
    spent = 0.0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inputs = [program, "--data", program.with_suffix(".json"), "--device", "cpu", "--output", folder / "ours"]
        measure([BINARY, "sample", *inputs, "--warmup", 0, "--draws", 1])  # Fills the code cache for both.
        for seed in range(1, seeds + 1):
            try:
                theirs = sample_with_nutpie(program, seed, folder / f"theirs{seed}", limit)
            except KeyboardInterrupt:
                raise
            except TimeoutError:
                break
            except BaseException as failure:  # A panic in nutpie is no Exception.
                print(f"nutpie failed on {program.stem} with seed {seed}: {failure}", file=sys.stderr)
                continue
            ours = sample_with_stanchion(program, seed, folder / "ours")
            pairs.append((ours, theirs))
            spent += ours.seconds + theirs.seconds
            if spent > limit:
                break
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, nargs="+", help="NAME.stan, with its data in NAME.json")
    parser.add_argument("--seeds", type=int, default=3, help="each figure is the median over so many runs")
    parser.add_argument("--limit", type=float, default=20, help="processor seconds for one posterior")
    options = parser.parse_args()
    print("| Posterior | Runs | ESS for 1000 gradients | Gain | ESS for a millisecond | Gain | Worst R-hat |")
    print("|---|---|---|---|---|---|---|")
    gains = []
    with tempfile.TemporaryDirectory() as directory:
        measure([BINARY, "bridgestan", directory])
        os.environ["BRIDGESTAN"] = directory
        for program in options.programs:
            pairs = compare(program, options.seeds, options.limit)
            if not pairs:
                print(f"| `{program.stem}` | 0 | | | | | |", flush=True)
                continue
            sides = list(zip(*pairs, strict=True))
            by_gradient = [statistics.median(1000 * run.ess / run.gradients for run in side) for side in sides]
            by_time = [statistics.median(run.ess / run.seconds / 1000 for run in side) for side in sides]
            rhats = [max(run.rhat for run in side) for side in sides]
            gains.append((by_gradient[0] / by_gradient[1], by_time[0] / by_time[1]))
            print(
                f"| `{program.stem}` | {len(pairs)} | {by_gradient[0]:.3g} / {by_gradient[1]:.3g} | {gains[-1][0]:.2f} "
                f"| {by_time[0]:.3g} / {by_time[1]:.3g} | {gains[-1][1]:.2f} | {rhats[0]:.2f} / {rhats[1]:.2f} |",
                flush=True,
            )
    for_gradient, for_time = (statistics.median(column) for column in zip(*gains, strict=True))
    print(f"| Median | | | {for_gradient:.2f} | | {for_time:.2f} | |")


if __name__ == "__main__":
    main()
