#!/usr/bin/env python3
"""Times one batch of gradients on a GPU beside NumPyro, and checks each device's answers against the CPU's.

Exits with status 1 if a device differs from the CPU by more than 1e-8. docs/gpu.md has the method and the figures.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gpu_models import numpyro_model, write_json
from models.make_data import Data, simulate

HERE = Path(__file__).resolve().parent
TOLERANCE = 1e-8
GRADIENTS_PER_LOOP = 20


@dataclass
class Case:
    kind: str
    programs: list[str]
    rows: int
    other_sizes: list[int]
    parameters: int


CASES = [
    Case("logistic", ["logistic_glm", "logistic_loop"], 1_000_000, [100], 101),
    Case("multilevel", ["multilevel"], 1_000_000, [10, 5000, 200], 5214),
    Case("gp", ["gp"], 2048, [], 3),
    Case("ordinal", ["ordinal"], 1_000_000, [10, 5, 5000], 10017),
    Case("item_response", ["item_response"], 1_000_000, [200, 20000], 20400),
    Case("mixture", ["mixture"], 1_000_000, [5], 14),
    Case("categorical", ["categorical"], 1_000_000, [20, 5], 100),
    Case("network", ["network"], 1_000_000, [20, 16], 353),
]


def numpyro_seconds(kind: str, data: Data, chains: int) -> float:
    """The chains are vectorised, and dependent gradients run in one compiled loop, with the data on the card."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax
    from jax.flatten_util import ravel_pytree
    from numpyro import enable_validation
    from numpyro.infer.util import initialize_model, potential_energy

    jax.config.update("jax_enable_x64", True)
    enable_validation(False)
    sizes = {name: value for name, value in data.items() if isinstance(value, int)}
    arrays = {name: jax.device_put(value) for name, value in data.items() if name not in sizes}
    start = initialize_model(jax.random.key(0), numpyro_model, model_args=(kind, sizes | arrays)).param_info.z
    flat, unflatten = ravel_pytree(start)

    def run(points: Any, arrays: Any) -> Any:
        def energy(point: Any) -> Any:
            return potential_energy(numpyro_model, (kind, sizes | arrays), {}, unflatten(point))

        def step(_: Any, state: Any) -> Any:
            values, gradients = jax.vmap(jax.value_and_grad(energy))(state[0])
            return state[0] - 1e-12 * gradients, state[1] + values

        return jax.lax.fori_loop(0, GRADIENTS_PER_LOOP, step, (points, jax.numpy.zeros(chains)))

    points = jax.device_put(np.random.default_rng(2).uniform(-0.1, 0.1, (chains, len(flat))))
    compiled = jax.jit(run)
    times = []
    for _ in range(8):
        begin = time.perf_counter()
        jax.block_until_ready(compiled(points, arrays))
        times.append(time.perf_counter() - begin)
    return statistics.median(times[1:]) / GRADIENTS_PER_LOOP


def difference(ours: Data, reference: Data) -> float:
    """The largest over the points of the log density's relative error, and the gradient's in its largest element."""
    errors = []
    for a, b in zip(ours["points"], reference["points"], strict=True):
        for key in ("lp", "gradient"):
            errors.append(np.max(np.abs(np.subtract(a[key], b[key]))) / max(1.0, np.max(np.abs(b[key]))))
    return float(np.max(errors))


def stanchion(options: argparse.Namespace, command: str, program: str, *arguments: str | Path) -> str:
    line = [options.stanchion, command, HERE / "models" / f"{program}.stan", *arguments]
    return subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True).stdout


def run_case(case: Case, options: argparse.Namespace, folder: Path) -> bool:
    data = simulate(case.kind, options.rows or case.rows, *case.other_sizes)
    data_file, points_file = folder / f"{case.kind}.json", folder / "points.json"
    write_json(data, data_file)
    points = np.random.default_rng(2).uniform(-0.1, 0.1, (4, case.parameters)) * np.array([[1], [3], [5], [10]])
    points_file.write_text(json.dumps(points.tolist()))

    def report(program: str, device: str, seconds: float, note: str = "") -> None:
        print(f"{program:14} {data['N']:>8} rows  {device:8} {1000 * seconds:8.3f} ms  {note}", flush=True)

    agrees = True
    for program in case.programs:
        inputs = ("--data", data_file, "--at", points_file)
        reference = json.loads(stanchion(options, "log-prob", program, *inputs, "--device", "cpu"))
        for device in options.devices:
            timing = ("--device", device, "--require-device", "--time", "--chains", str(options.chains))
            answer = json.loads(stanchion(options, "log-prob", program, *inputs, *timing))
            error = difference(answer, reference)
            agrees &= error <= TOLERANCE
            report(program, device, answer["gradient_seconds"], f"differs from the CPU by {error:.1e}")
    if options.numpyro:
        report(case.kind, "NumPyro", numpyro_seconds(case.kind, data, options.chains))
    if case.kind in options.sample:
        begin = time.perf_counter()
        output = tempfile.mkdtemp(dir=folder)
        summary = stanchion(options, "sample", case.programs[0], "--data", data_file, "--seed", "1", "--output", output)
        print(f"{summary}{case.programs[0]}: a default run took {time.perf_counter() - begin:.1f} s", flush=True)
    return agrees


def main() -> int:
    kinds = [case.kind for case in CASES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stanchion", default=HERE.parent / "build/release/stanchion")
    parser.add_argument("--only", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--devices", nargs="*", default=["cuda", "opencl"])
    parser.add_argument("--chains", type=int, default=4)
    parser.add_argument("--rows", type=int, help="instead of each model's own number")
    parser.add_argument("--numpyro", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--sample", nargs="+", choices=kinds, default=[], help="also time a whole default run of these")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = [run_case(case, options, Path(folder)) for case in CASES if case.kind in options.only]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
