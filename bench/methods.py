#!/usr/bin/env python3
"""Runs the optimisers and approximations with Stanchion and with CmdStan, and compares the results.

Without programs, it runs some of bench/models on simulated data. Needs SciPy, and a CmdStan that can build models.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from posteriors import FALSE_ALARMS, MODELS, ROOT, SIMULATED, Draws, read_draws, run, sample_with_cmdstan
from scipy import stats

LARGEST_MODE_DISTANCE = 0.02  # In posterior standard deviations.
# Our words, then CmdStan's.
APPROXIMATIONS = {
    "laplace": "laplace mode=mode.csv",
    "pathfinder": "pathfinder",
    "variational --algorithm meanfield": "variational algorithm=meanfield",
    "variational --algorithm fullrank": "variational algorithm=fullrank",
}


def read_table(path: Path) -> Draws:
    names, *rows = (line.split(",") for line in path.read_text().splitlines() if line and not line.startswith("#"))
    return dict(zip(names, np.array(rows, dtype=float).T, strict=True))


@dataclass
class Case:
    program: Path
    data: Path
    built: Path  # CmdStan's folder, with its program and its draws.
    options: argparse.Namespace

    def ours(self, words: str, seed: int) -> Draws:
        folder = self.options.work / "methods"
        settings = ["--seed", seed, "--device", self.options.device, "--output", folder, "--overwrite"]
        run(self.options.binary, *words.split(), self.program, "--data", self.data, *settings)
        return read_table(folder / f"{words.split()[0]}.csv")

    def theirs(self, words: str, seed: int, name: str = "result.csv") -> Draws:
        settings = ["data", f"file={self.data}", "random", f"seed={seed}", "output", f"file={name}", "sig_figs=17"]
        run(self.built / "model", *words.split(), *settings, cwd=self.options.work)
        return read_table(self.options.work / name)


def compare_modes(case: Case, algorithm: str, jacobian: bool) -> tuple[bool, str]:
    """Judges a tight tolerance, since at the default one both programs' L-BFGS stops visibly short on a ridge."""
    our_words = f"optimize --algorithm {algorithm}" + " --jacobian" * jacobian
    mode = case.theirs(f"optimize algorithm=newton jacobian={int(jacobian)}", 1)
    scales = {name: x.std() for name, x in read_draws(case.built).items() if not name.endswith("__") and x.std() > 0}
    results = [
        case.ours(f"{our_words} --tol-rel-grad 1e3", 1),
        case.ours(our_words, 1),
        case.theirs(f"optimize algorithm={algorithm} jacobian={int(jacobian)}", 1),
    ]
    if list(results[0]) != list(mode):
        return False, "the columns differ"
    tight, ours, theirs = (max(abs(x[name][0] - mode[name][0]) / sd for name, sd in scales.items()) for x in results)
    report = f"distance {tight:.1e}; by default {ours:.1e}, and CmdStan's {theirs:.1e}"
    return tight < LARGEST_MODE_DISTANCE and abs(results[0]["lp__"][0] - mode["lp__"][0]) < 1e-4, report


def statistics(table: Draws) -> NDArray[np.float64]:
    """The mean and the log of the standard deviation of each column, densities included, without ADVI's first row."""
    columns = np.array([x[1:] for name, x in table.items() if name != "path__" and np.ptp(x) > 0])
    return np.concatenate([columns.mean(axis=1), np.log(columns.std(axis=1))])


def compare_approximations(case: Case, our_words: str, their_words: str) -> tuple[bool, str]:
    """By Welch's test, with the spread between seeds as the noise."""
    seeds = range(1, case.options.seeds + 1)
    ours = [case.ours(our_words, seed) for seed in seeds]
    theirs = [case.theirs(their_words, seed) for seed in seeds]
    if list(ours[0]) != list(theirs[0]):
        return False, "the columns differ"
    t, p = stats.ttest_ind([statistics(x) for x in ours], [statistics(x) for x in theirs], equal_var=False)
    report = f"{len(t):4} statistics  rms {np.sqrt(np.mean(t**2)):.2f}  largest {np.abs(t).max():.2f}"
    return bool(p.min() > FALSE_ALARMS / len(p)), report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=Path, help="NAME.stan, with its data in NAME.json")
    parser.add_argument("--cmdstan", type=Path, required=True, help="the folder with CmdStan's makefile")
    parser.add_argument("--binary", type=Path, default=ROOT / "build/release/stanchion")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seeds", type=int, default=10, help="for each approximation; 0 compares only the modes")
    parser.add_argument("--work", type=lambda text: Path(text).resolve(), default=ROOT / "build/posteriors")
    parser.set_defaults(draws=1000)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)

    inputs = [(program, program.with_suffix(".json").resolve()) for program in options.programs]
    for name in [] if inputs else ["logistic_glm", "gp", "multilevel"]:
        data = options.work / f"{name}.json"
        data.write_text(run(sys.executable, MODELS / "make_data.py", *SIMULATED[name].split()))
        inputs.append((MODELS / f"{name}.stan", data))

    failures = 0
    for program, data in inputs:
        case = Case(program, data, sample_with_cmdstan(program, data, options), options)
        case.theirs("optimize jacobian=1", 1, "mode.csv")
        results = {
            algorithm + " --jacobian" * jacobian: compare_modes(case, algorithm, jacobian)
            for algorithm in ("lbfgs", "bfgs", "newton")
            for jacobian in (False, True)
        }
        if options.seeds > 1:
            results |= {ours: compare_approximations(case, ours, theirs) for ours, theirs in APPROXIMATIONS.items()}
        for method, (agrees, report) in results.items():
            failures += not agrees
            print(f"{'ok  ' if agrees else 'FAIL'}  {program.stem:16} {method:34} {report}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
