#!/usr/bin/env python3
"""Samples programs with Stanchion and with CmdStan, and compares the posteriors in units of Monte Carlo error.

Without programs, it runs bench/models on small simulated data. Needs NumPy, and a CmdStan that can build models.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[1]
MODELS = ROOT / "bench/models"
SIMULATED = {
    "gp": "gp 40",
    "gp_2019": "gp 40",
    "logistic_glm": "logistic 1000 10",
    "logistic_loop": "logistic 1000 10",
    "multilevel": "multilevel 1000 3 12 8",
}
STAND_INS = {"gp_2019": "gp"}  # CmdStan refuses the old spelling.
CHAINS = 4
BATCHES = 20  # In each chain.
FALSE_ALARMS = 0.001  # For each program.

Draws = dict[str, NDArray[np.float64]]


def run(*command: object, cwd: Path | None = None) -> str:
    done = subprocess.run([str(word) for word in command], cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def read_draws(folder: Path) -> Draws:
    """Each variable as one row for each chain."""
    tables = []
    for chain in range(1, CHAINS + 1):
        lines = (folder / f"chain_{chain}.csv").read_text().splitlines()
        names, *rows = (line.split(",") for line in lines if not line.startswith("#"))
        tables.append(np.array(rows, dtype=float))
    return dict(zip(names, np.moveaxis(np.array(tables), 2, 0), strict=True))


def sample_with_cmdstan(program: Path, data: Path, options: argparse.Namespace) -> Path:
    """Keeps the draws in the work folder, since the build is slow."""
    program = program.with_stem(STAND_INS.get(program.stem, program.stem))
    folder: Path = options.work / f"{program.stem}-cmdstan-{options.draws}"
    if not (folder / "done").exists():
        folder.mkdir(exist_ok=True)
        shutil.copy(program, folder / "model.stan")
        run("make", folder / "model", cwd=options.cmdstan)
        method = ["sample", f"num_samples={options.draws}", f"num_chains={CHAINS}"]
        run(
            folder / "model",
            *method,
            "data",
            f"file={data}",
            "random",
            "seed=1",
            "output",
            "file=chain.csv",
            cwd=folder,
        )
        (folder / "done").touch()
    return folder


def distance(ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> float:
    """Between two means, in standard errors. These come from batch means, so they owe nothing to either program."""
    batches = [x.reshape(CHAINS * BATCHES, -1).mean(axis=1) for x in (ours, theirs)]
    error = sum(means.var(ddof=1) / means.size for means in batches) ** 0.5
    return float(abs(ours.mean() - theirs.mean()) / error)


def compare(ours: Draws, theirs: Draws) -> tuple[bool, str]:
    """Holds each variable's mean, and its share of draws below the pooled 5%, 50% and 95% quantiles."""
    if list(ours) != list(theirs):
        return False, "the columns differ"
    distances = []
    for name, draws in ours.items():
        pooled = np.concatenate([draws, theirs[name]])
        if (name.endswith("__") and name != "lp__") or np.ptp(pooled) == 0:
            continue
        distances.append(distance(draws, theirs[name]))
        for quantile in np.quantile(pooled, [0.05, 0.5, 0.95]):
            if quantile < pooled.max():
                distances.append(distance(1.0 * (draws <= quantile), 1.0 * (theirs[name] <= quantile)))
    limit = NormalDist().inv_cdf(1 - FALSE_ALARMS / 2 / len(distances))
    typical = float(np.sqrt(np.mean(np.square(distances))))
    report = f"{len(distances):5} statistics  rms {typical:.2f}  largest {max(distances):.2f}  limit {limit:.2f}"
    return max(distances) < limit, report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=Path, help="NAME.stan, with its data in NAME.json")
    parser.add_argument("--cmdstan", type=Path, required=True, help="the folder with CmdStan's makefile")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/release/stanchion")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--draws", type=int, default=1000, help=f"in each chain; a multiple of {BATCHES}")
    parser.add_argument("--work", type=lambda text: Path(text).resolve(), default=ROOT / "build/posteriors")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)

    inputs = [(program, program.with_suffix(".json").resolve()) for program in options.programs]
    if not inputs:
        for name, sizes in SIMULATED.items():
            data = options.work / f"{name}.json"
            data.write_text(run(sys.executable, MODELS / "make_data.py", *sizes.split()))
            inputs.append((MODELS / f"{name}.stan", data))

    failures = 0
    for program, data in inputs:
        theirs = read_draws(sample_with_cmdstan(program, data, options))
        folder = options.work / f"{program.stem}-{options.device}"
        settings = ["--seed", 1, "--draws", options.draws, "--device", options.device, "--overwrite"]
        run(options.binary, "sample", program, "--data", data, "--output", folder, *settings)
        agrees, report = compare(read_draws(folder), theirs)
        failures += not agrees
        print(f"{'ok  ' if agrees else 'FAIL'}  {program.stem:52} {report}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
