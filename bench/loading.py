"""Times the reading of a 1 GB JSON file beside Stan. STAN is a command that takes a program and its data."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from harness import log_prob, measure, write_json
from models.make_data import logistic

PROGRAM = "data { int N; int K; matrix[N, K] X; array[N] int y; } parameters { real a; } model { a ~ std_normal(); }"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stan", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.stan"
        model.write_text(PROGRAM)
        data = write_json(Path(folder) / "data.json", logistic(np.random.default_rng(1), 1_000_000, 100))
        print(f"{data.stat().st_size / 1e9:.2f} GB")
        for _ in range(3):
            stan, ours = measure([options.stan, model, data]), log_prob(model, data, [])
            print(f"Stan {stan.seconds:.2f} s, {stan.peak_bytes / 1e6:.0f} MB; ", end="")
            print(f"Stanchion {ours.seconds:.2f} s, {ours.peak_bytes / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
