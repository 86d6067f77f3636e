"""Times gradients and whole fits beside stanli in its fast mode, for a folder of NAME.stan and NAME.json.

A fit is 4 x (1000 + 1000) from source, on one core, at each side's defaults. The whole of posteriordb takes hours,
so fits are added to a record, and can be timed in parts. Needs stanli and a C compiler.
"""

import argparse
import ctypes
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import stanli
from harness import BINARY, fixed_points, measure_cold, timed_gradient

SIDES = ["stanchion", "stanli"]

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


def time_fit(side: str, model: Path, folder: Path, limit: int) -> dict[str, Any]:
    """stanli is stopped after `limit` seconds of processor time, which on one core its wall time cannot be below."""
    if side == "stanchion":
        inputs = [model, "--data", model.with_suffix(".json"), "--seed", 1, "--device", "cpu"]
        return {"seconds": measure_cold([BINARY, "sample", *inputs, "--output", folder, "--overwrite"]).seconds}
    command = ["prlimit", f"--cpu={limit}", sys.executable, __file__, "fit-one", str(model)]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode == -signal.SIGKILL:
        return {"seconds": limit, "stopped": True}
    return {"seconds": float(done.stdout.splitlines()[-1])} if done.returncode == 0 else {"failed": True}


def record_fits(sides: list[str], models: list[Path], folder: Path, limit: int, record: Path) -> None:
    for model in models:
        for side in sides:
            line = json.dumps({"side": side, "name": model.stem, **time_fit(side, model, folder, limit)})
            print(line, flush=True)
            with record.open("a") as file:
                print(line, file=file)


def print_totals(record: Path) -> None:
    """Over the posteriors that both sides ran. A later line replaces an earlier one."""
    fits = {(fit["side"], fit["name"]): fit for fit in map(json.loads, record.read_text().splitlines())}
    names = [name for side, name in fits if side == "stanchion" and "seconds" in fits.get(("stanli", name), {})]
    if not names:
        return
    ours, theirs = (np.array([fits[side, name]["seconds"] for name in names]) for side in SIDES)
    stopped = sum("stopped" in fits["stanli", name] for name in names)
    print(f"{len(names)} fits: {ours.sum():.0f} s against {theirs.sum():.0f} s, with {stopped} of stanli's stopped")
    print(f"median {np.median(theirs / ours):.2f}x; stanli was quicker on {(theirs < ours).sum()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["gradients", "fits", "fit-one"])
    parser.add_argument("inputs", type=Path)
    parser.add_argument("--only", default="*", help="pattern on NAME")
    parser.add_argument("--side", choices=SIDES, help="fit with this one alone")
    parser.add_argument("--limit", type=int, default=3600, help="seconds for one of stanli's fits")
    parser.add_argument("--record", type=Path, default=Path("fits.jsonl"), help="the file that fits are added to")
    options = parser.parse_args()
    if options.what == "fit-one":
        start = time.process_time()
        load(options.inputs).sample(seed=1, refresh=0)
        print(time.process_time() - start)
        return
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    models = sorted(options.inputs.glob(f"{options.only}.stan"))
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "gradients":
            compare_gradients(models, Path(folder))
        else:
            record_fits([options.side] if options.side else SIDES, models, Path(folder), options.limit, options.record)
            print_totals(options.record)


if __name__ == "__main__":
    main()
