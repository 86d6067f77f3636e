#!/usr/bin/env python3
"""The stand-in for CmdStan, in processor seconds: against the native command, and under brms against CmdStan."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import BINARY, measure, measure_cold

ROOT = Path(__file__).parents[1]

# Prints the processor seconds of each brm() call, with those of the compiler and the chains. The call before them fits
# nothing, and only loads most of R's packages.
BRMS = """
suppressPackageStartupMessages(library(brms))
cmdstanr::set_cmdstan_path(commandArgs(TRUE)[1])
invisible(brm(count ~ Trt, epilepsy, poisson(), backend = "cmdstanr", empty = TRUE))
for (formula in c(count ~ zAge + zBase * Trt, count ~ zAge + zBase * Trt + (1 | patient))) {
  used <- system.time(brm(formula, epilepsy, poisson(), backend = "cmdstanr", seed = 1, refresh = 0))
  cat("seconds", used[["user.self"]] + used[["sys.self"]], used[["user.child"]] + used[["sys.child"]], "\\n")
}
"""


def compare_with_native(name: str, source: Path, data: Path, directory: Path, repeats: int) -> None:
    """Four chains on one thread, each way with an empty code cache; the stand-in's time includes its make."""
    model = directory.parent / source.stem
    model.with_suffix(".stan").write_text(source.read_text())
    native: list[Any] = [BINARY, "sample", source, "--data", data, "--device", "cpu", "--threads", 1, "--seed", 1]
    native += ["--output", directory.parent / "native", "--overwrite"]
    run: list[Any] = [model, "data", f"file={data}", "random", "seed=1", "output", f"file={model}.csv", "sample"]
    make: list[Any] = ["make", "-C", directory, model, "STANCHION_DEVICE=cpu"]

    def one_process_each() -> float:
        with tempfile.TemporaryDirectory() as cache:
            commands = [make, *([*run, f"id={chain}"] for chain in range(1, 5))]
            return sum(measure(command, {"STANCHION_CACHE_DIR": cache}).processor_seconds for command in commands)

    ways = {
        "native": lambda: measure_cold(native).processor_seconds,
        "native --metric diag": lambda: measure_cold([*native, "--metric", "diag"]).processor_seconds,
        "one process": lambda: measure(make).processor_seconds + measure_cold([*run, "num_chains=4"]).processor_seconds,
        "four processes": one_process_each,
    }
    for way, seconds in ways.items():
        print(f"{name}, {way}: {statistics.median(seconds() for _ in range(repeats)):.3f} s", flush=True)


def logistic_data(path: Path, rows: int, columns: int) -> Path:
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, columns)).round(4)
    y = random.random(rows) < 1 / (1 + np.exp(-x @ random.normal(0, 0.3, columns)))
    path.write_text(json.dumps({"N": rows, "K": columns, "X": x.tolist(), "y": y.astype(int).tolist()}))
    return path


def time_brms(name: str, rscript: str, directory: Path) -> None:
    with tempfile.NamedTemporaryFile("w", suffix=".R") as script:
        script.write(BRMS)
        script.flush()
        lines = measure_cold([rscript, script.name, directory]).stdout.splitlines()
    times = [map(float, line.split()[1:]) for line in lines if line.startswith("seconds")]
    for model, (in_r, outside) in zip(["Poisson regression", "with patient effects"], times, strict=True):
        print(f"{model}, {name}: {in_r + outside:.2f} s, of which {in_r:.2f} in R", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brms", metavar="CMDSTAN", type=Path, help="time brm() instead, also with this CmdStan")
    parser.add_argument("--rscript", default="Rscript", help="one that has brms and cmdstanr")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        directory = Path(folder) / "cmdstan"
        measure([BINARY, "cmdstan", directory])
        if options.brms:
            time_brms("Stanchion", options.rscript, directory)
            time_brms("CmdStan", options.rscript, options.brms)
            return
        examples = ROOT / "examples"
        compare_with_native("seedlings", examples / "seedlings.stan", examples / "seedlings.json", directory, 9)
        data = logistic_data(Path(folder) / "data.json", 10_000, 20)
        compare_with_native("logistic 10,000 x 20", ROOT / "bench/models/logistic_glm.stan", data, directory, 1)


if __name__ == "__main__":
    main()
