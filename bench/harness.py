"""What the CPU benchmarks share: running Stanchion and its peers, and measuring them."""

import json
import math
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

BINARY = Path(os.environ.get("STANCHION_BINARY", Path(__file__).parents[1] / "build/release/stanchion"))


@dataclass
class Run:
    stdout: str
    stderr: str
    seconds: float
    processor_seconds: float
    peak_bytes: int


def measure(command: list[Any], environment: dict[str, str] | None = None) -> Run:
    """Runs a command, which must succeed."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=out, stderr=err, env={**os.environ, **(environment or {})}
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        if status:
            raise RuntimeError(f"{command[0]} failed: {err.read()[-400:]}")
        return Run(out.read(), err.read(), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def measure_cold(command: list[Any]) -> Run:
    """With an empty code cache."""
    with tempfile.TemporaryDirectory() as cache:
        return measure(command, {"STANCHION_CACHE_DIR": cache})


def fixed_points(size: int) -> list[list[float]]:
    return [[r * math.sin(1.0 + k + 0.7 * i * (k + 1)) for i in range(size)] for k, r in enumerate((0.1, 0.5, 1.5))]


def log_prob(model: Path, data: Path, points: list[list[float]], *options: str, threads: int = 1) -> Run:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as at:
        json.dump(points, at)
        at.flush()
        inputs = [model, "--data", data, "--at", at.name]
        return measure_cold([BINARY, "log-prob", *inputs, "--device", "cpu", "--threads", threads, *options])


def points_for(model: Path, data: Path) -> list[list[float]]:
    return fixed_points(json.loads(log_prob(model, data, []).stdout)["unconstrained"])


def timed_gradient(model: Path, data: Path, threads: int = 1) -> dict[str, Any]:
    """What `log-prob --time` prints at the fixed points."""
    answer: dict[str, Any] = json.loads(
        log_prob(model, data, points_for(model, data), "--time", threads=threads).stdout
    )
    return answer


def difference(got: dict[str, Any], want: dict[str, Any]) -> float:
    """The worst error of two answers' gradients, relative to the largest entry."""
    worst = 0.0
    for ours, theirs in zip(got["points"], want["points"], strict=True):
        if ("lp" in ours) != ("lp" in theirs):
            return math.inf
        if "lp" in theirs:
            errors = [abs(a - b) for a, b in zip(ours["gradient"], theirs["gradient"], strict=True)]
            worst = max(worst, max(errors) / max(map(abs, theirs["gradient"])))
    return worst


def write_json(path: Path, data: dict[str, Any]) -> Path:
    """Writes long arrays in pieces, so as not to hold their text."""
    with path.open("w") as file:
        for position, (name, value) in enumerate(data.items()):
            file.write(f'{"," if position else "{"}"{name}":')
            array = np.asarray(value)
            if array.ndim == 0:
                file.write(str(value))
                continue
            for start in range(0, len(array), 10_000):
                file.write(("," if start else "[") + json.dumps(array[start : start + 10_000].tolist())[1:-1])
            file.write("]")
        file.write("}")
    return path
