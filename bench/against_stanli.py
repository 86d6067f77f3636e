"""Times gradients and whole fits beside stanli in its fast mode, for a folder of NAME.stan and NAME.json.

A fit is 4 x (1000 + 1000) from source, at each side's defaults. Needs stanli and a C compiler.
"""

import argparse
import ctypes
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import stanli
from harness import BINARY, fixed_points, measure_cold, timed_gradient

# Calling from C keeps Python's overhead out of stanli's time.
REPEAT = """void repeat(int (*f)(void*, void*, void*, void*), void* m, void* q, void* lp, void* g, long n) {
  while (n--) f(m, q, lp, g);
}"""


def load(model: Path) -> "stanli.Model":
    return stanli.Model(stan_file=model, data=str(model.with_suffix(".json")), fast_math=True)


def stanli_gradient_seconds(model: Path, driver: ctypes.CDLL, which: int) -> float:
    loaded = load(model)
    point = np.array(fixed_points(loaded.n_unconstrained)[which])
    lp, gradient = np.array([loaded.log_prob_grad(point)[0]]), np.empty_like(point)

    def each(calls: int) -> float:
        start = time.thread_time()
        arrays = [ctypes.c_void_p(array.ctypes.data) for array in (point, lp, gradient)]
        driver.repeat(stanli._lib.stanli_grad, ctypes.c_void_p(loaded._m), *arrays, ctypes.c_long(calls))
        return (time.thread_time() - start) / calls

    calls = max(1, int(0.03 / each(10)))
    return statistics.median(each(calls) for _ in range(5))


def compare_gradients(models: list[Path], folder: Path) -> None:
    subprocess.run(
        ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", folder / "repeat.so"], input=REPEAT.encode(), check=True
    )
    driver = ctypes.CDLL(str(folder / "repeat.so"))
    ratios = []
    for model in models:
        ours = timed_gradient(model, model.with_suffix(".json"))
        try:
            which = [np.isfinite(point.get("lp", np.nan)) for point in ours["points"]].index(True)
            ratios.append(stanli_gradient_seconds(model, driver, which) / ours["gradient_seconds"])
            print(f"{model.stem:60} {ratios[-1]:8.2f}x", flush=True)
        except (RuntimeError, ValueError) as error:
            print(f"{model.stem:60} left out: {str(error)[:80]}", flush=True)
    mean, median = statistics.geometric_mean(ratios), statistics.median(ratios)
    print(f"{len(ratios)} gradients: geometric mean {mean:.2f}x, median {median:.2f}x, worst {min(ratios):.2f}x")


def compare_fits(models: list[Path], folder: Path, limit: float, patience: float) -> None:
    """stanli is stopped at `patience` times our time, so its total is a lower bound."""
    totals, stopped = np.zeros(2), 0
    for model in models:
        inputs = [model, "--data", model.with_suffix(".json"), "--seed", 1, "--device", "cpu"]
        try:
            ours = measure_cold(
                ["timeout", "-s", "KILL", limit, BINARY, "sample", *inputs, "--output", folder, "--overwrite"]
            ).seconds
        except RuntimeError:
            print(f"{model.stem:60} left out: no fit within {limit} s", flush=True)
            continue
        allowed = patience * ours
        try:
            done = subprocess.run(
                [sys.executable, __file__, "fit-one", model], capture_output=True, timeout=allowed + 1, check=True
            )
            theirs, mark = json.loads(done.stdout.splitlines()[-1]), ""
        except subprocess.TimeoutExpired:
            theirs, mark, stopped = allowed, ">", stopped + 1
        except subprocess.CalledProcessError:
            print(f"{model.stem:60} left out: stanli failed", flush=True)
            continue
        totals += ours, theirs
        print(f"{model.stem:60} {ours:7.2f} s, stanli {mark}{theirs:.2f} s", flush=True)
    print(f"{totals[0]:.1f} s against {totals[1]:.1f} s, with {stopped} of stanli's fits stopped early")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["gradients", "fits", "fit-one"])
    parser.add_argument("inputs", type=Path)
    parser.add_argument("--only", default="*", help="pattern on NAME")
    parser.add_argument("--limit", type=float, default=3600, help="seconds for one of our fits")
    parser.add_argument("--patience", type=float, default=10, help="stop stanli at this many times our time")
    options = parser.parse_args()
    if options.what == "fit-one":
        start = time.perf_counter()
        load(options.inputs).sample(seed=1, refresh=0)
        print(time.perf_counter() - start)
        return
    models = sorted(options.inputs.glob(f"{options.only}.stan"))
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "gradients":
            compare_gradients(models, Path(folder))
        else:
            compare_fits(models, Path(folder), options.limit, options.patience)


if __name__ == "__main__":
    main()
