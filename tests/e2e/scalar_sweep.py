"""Evaluates many scalar Stan expressions at many points in one run, and holds them to mpmath."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp

# Below this, results are subnormal or close to it, and have no relative accuracy.
TINY = 1e-300
DIGITS = 90


@dataclass
class Sweep:
    """`call` is Stan text in which {} stands for each argument. An argument that is a Python int is a Stan int."""

    call: str
    exact: Callable
    points: list
    tolerance: float = 1e-9
    gradient_tolerance: float = 1e-9
    gradient_floor: float = TINY

    @property
    def name(self):
        return re.search(r"\w+", self.call)[0]


def evaluate(stanchion, sweeps, device="cpu"):
    """For each sweep and point, the value and the derivatives in the real arguments.

    Each result is multiplied by a parameter equal to 1, so the gradient in that parameter is the result.
    """
    ints, reals, loops, slots = [], [], [], []
    for sweep in sweeps:
        arguments, starts = [], []
        for column in zip(*[(1.0, *point) for point in sweep.points], strict=True):
            if isinstance(column[0], int):
                arguments.append(f"n[{len(ints)} + i]")
                ints += column
            else:
                arguments.append(f"x[{len(reals)} + i]")
                starts.append(len(reals))
                reals += map(float, column)
        loops.append(
            f"for (i in 1:{len(sweep.points)}) target += {arguments[0]} * {sweep.call.format(*arguments[1:])};"
        )
        slots.append(starts)
    body = "\n".join(loops)
    program = f"data {{ array[{len(ints)}] int n; }} parameters {{ vector[{len(reals)}] x; }} model {{\n{body}\n}}"
    options = ["--require-device"] if device != "cpu" else []
    [result] = stanchion.log_prob(program, {"n": ints}, [reals], *options, device=device)["points"]
    assert "gradient" in result, "a point was rejected"
    return [
        [[result["gradient"][start + i] for start in starts] for i in range(len(sweep.points))]
        for sweep, starts in zip(sweeps, slots, strict=True)
    ]


def exact_derivative(function, arguments, k):
    """By a difference over a tiny step, with as many digits as it takes."""
    step = mp.mpf("1e-40") * (abs(arguments[k]) or 1)
    for digits in (DIGITS, 2 * DIGITS, 5 * DIGITS, 9 * DIGITS):
        with mp.workdps(digits):
            value = function(*arguments)
            change = function(*arguments[:k], arguments[k] + step, *arguments[k + 1 :]) - value
        noise = abs(value) * mp.mpf(10) ** (20 - digits)
        if abs(change) > noise or noise < TINY * step:
            break
    return float(change / step)


def exact_results(sweep, point):
    """The value and the derivatives, with None for those that do not exist."""
    arguments = [x if isinstance(x, int) else mp.mpf(x) for x in point]
    with mp.workdps(DIGITS):
        results = [float(sweep.exact(*arguments))]
    for k, x in enumerate(point):
        if not isinstance(x, int):
            if sweep.gradient_tolerance is None or not math.isfinite(results[0]):
                results.append(None)
            else:
                results.append(0.0 if math.isinf(x) else exact_derivative(sweep.exact, arguments, k))
    return results


def is_close(actual, expected, tolerance, floor=TINY):
    if not math.isfinite(expected):
        return actual == expected or (math.isnan(actual) and math.isnan(expected))
    return abs(actual - expected) <= tolerance * abs(expected) + floor


def assert_sweeps(stanchion, sweeps, device="cpu"):
    failures = []
    for sweep, rows in zip(sweeps, evaluate(stanchion, sweeps, device), strict=True):
        for point, row in zip(sweep.points, rows, strict=True):
            for k, (actual, expected) in enumerate(zip(row, exact_results(sweep, point), strict=True)):
                bounds = (sweep.gradient_tolerance, sweep.gradient_floor) if k else (sweep.tolerance,)
                if expected is not None and not is_close(actual, expected, *bounds):
                    what = f"derivative {k}" if k else "value"
                    failures.append(f"{sweep.call.format(*point)}: {what} is {actual!r}, not {expected!r}")
    assert not failures, "\n".join(failures)
