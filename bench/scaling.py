"""Shows how compile time, gradient time and memory grow with the rows of bench/models/multilevel.stan."""

import json
import tempfile
from pathlib import Path

import numpy as np
from harness import BINARY, fixed_points, log_prob, measure, write_json
from models.make_data import multilevel

MODEL = Path(__file__).with_name("models") / "multilevel.stan"
COLUMNS, GROUPS = 4, (500, 20)


def compile_seconds(data: Path, folder: Path) -> float:
    """The time in LLVM, as the program reports it."""
    (folder / "none.json").write_text("[]")
    with tempfile.TemporaryDirectory() as cache:
        command = [BINARY, "log-prob", MODEL, "--data", data, "--at", folder / "none.json", "--device", "cpu"]
        report = measure(command, {"STANCHION_CACHE_DIR": cache, "STANCHION_DUMP": "time"}).stderr
    return sum(float(line.split()[-2]) for line in report.splitlines() if "ready for the CPU" in line) / 1000


def main() -> None:
    points = fixed_points(4 + COLUMNS + sum(GROUPS))[:1]
    print(
        "| Rows | Data, MB | Compiling, s | All to the first gradient, s | Peak, MB | Gradient, ms | On 2 threads, ms |"
    )
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rows in (10_000, 100_000, 1_000_000, 10_000_000):
            write_json(folder / "data.json", multilevel(np.random.default_rng(1), rows, COLUMNS, *GROUPS))
            size = rows * (8 * COLUMNS + 3 * 4)
            first = log_prob(MODEL, folder / "data.json", points)
            runs = [log_prob(MODEL, folder / "data.json", points, "--time", threads=threads) for threads in (1, 2)]
            times = " | ".join(f"{1000 * json.loads(run.stdout)['gradient_seconds']:.3g}" for run in runs)
            compiling = compile_seconds(folder / "data.json", folder)
            start = f"{compiling:.2f} | {first.seconds:.2f} | {first.peak_bytes / 1e6:.0f}"
            print(f"| {rows:,} | {size / 1e6:.1f} | {start} | {times} |", flush=True)


if __name__ == "__main__":
    main()
