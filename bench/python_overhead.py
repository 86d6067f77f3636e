"""The processor time of whole fits through Python, beside the command's. Needs build/release/python on PYTHONPATH.

Each fit is a new process with an empty code cache. Python's time runs from after its imports, with the data in NumPy
arrays, to the draws in arrays. The command reads JSON, and writes binary draws, which is its quicker form.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import BINARY, measure_cold
from models.make_data import logistic

ROOT = Path(__file__).parents[1]
FIT = """
import sys, time, numpy, stanchion
data = dict(numpy.load(sys.argv[2]))
start = time.process_time()
fit = stanchion.Model(sys.argv[1], data).sample(seed=1, device="cpu", threads=1)
arrays = dict(fit)
print(time.process_time() - start, start)
"""


def compare(name: str, program: Path, data: dict[str, object], rounds: int) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "data.json").write_text(json.dumps(data, default=np.ndarray.tolist))
        np.savez(folder / "data.npz", allow_pickle=False, **{name: np.asarray(value) for name, value in data.items()})
        command = [BINARY, "sample", program, "--data", folder / "data.json", "--output", folder / "fit", "--overwrite"]
        command += ["--seed=1", "--device=cpu", "--threads=1", "--format=npy"]
        times = [
            (
                measure_cold(command).processor_seconds,
                *map(float, measure_cold([sys.executable, "-c", FIT, program, folder / "data.npz"]).stdout.split()),
            )
            for _ in range(rounds)
        ]
    native, python, start = map(statistics.median, zip(*times, strict=True))
    print(f"{name:28} command {native:7.3f} s, Python {python:7.3f} s, {python / native:.2f}x; start-up {start:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    options = parser.parse_args()
    seedlings = json.loads((ROOT / "examples/seedlings.json").read_text())
    compare("seedlings", ROOT / "examples/seedlings.stan", seedlings, 9)
    large = logistic(np.random.default_rng(1), options.rows, 20)
    compare(f"logistic_glm, {options.rows} x 20", ROOT / "bench/models/logistic_glm.stan", large, 3)


if __name__ == "__main__":
    main()
