"""Holds random programs against their Python twins, and shrinks any that disagrees.

PYTHONPATH=tests python3 tests/e2e/random_hunt.py FIRST_SEED LAST_SEED [--modes cpu unoptimized opencl] [--output DIR]
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
from conftest import Stanchion
from random_program import Program
from random_reference import UnstableError, evaluate

MODES = {
    "cpu": ("cpu", {}),
    "unoptimized": ("cpu", {"STANCHION_OPTIMIZE": "0"}),
    "opencl": ("opencl", {}),
    "cuda": ("cuda", {}),
}
# As "cpu/3": the sum of so many shards.
MODES |= {f"{name}/{shards}": mode for name, mode in MODES.items() for shards in (2, 3, 7)}
TOLERANCE = 1e-8
OUT_OF_RANGE = "out of range"


def agree(first, second, tolerance):
    if first is None or second is None:
        return first is second
    # Large entries of a gradient leave their rounding in the small ones.
    return bool(np.all(np.abs(first - second) <= tolerance * (1 + np.abs(second) + 1e-3 * np.abs(second[1:]).max())))


def references(program):
    """(point, answer) for each point at which the answer is well conditioned; or one that must end the run."""
    found = []
    for point in program.points:
        try:
            answer, nearby = (evaluate(program.python(), program.data, np.multiply(point, k)) for k in (1, 1 + 1e-13))
        except (UnstableError, OverflowError):
            continue
        except IndexError:
            return [(point, OUT_OF_RANGE)]
        if agree(nearby, answer, TOLERANCE / 10):
            found.append((point, answer))
    return found


def disagreement(stanchion, program, cases, mode):
    """How Stanchion differs from the references, if it does."""
    device, variables = MODES[mode]
    runner = Stanchion(stanchion.folder, stanchion.environment["STANCHION_CACHE_DIR"])
    runner.environment |= variables
    shards = int(mode.partition("/")[2] or 1)
    try:
        results = runner.sum_of_shards(program.stan(), program.data, [point for point, _ in cases], shards, device)
    except (AssertionError, subprocess.TimeoutExpired) as error:
        expected = cases[0][1] is OUT_OF_RANGE and OUT_OF_RANGE in str(error) and "internal error" not in str(error)
        return None if expected else f"failed: {error}"
    if cases[0][1] is OUT_OF_RANGE:
        return "missed an index out of range"
    for result, (_, expected) in zip(results, cases, strict=True):
        actual = None if "rejected" in result else np.array([result["lp"], *result["gradient"]], dtype=float)
        if not agree(actual, expected, TOLERANCE):
            return f"differs: {actual}\ninstead of {expected}"
    return None


def shrink(statements, still_fails, keep=0):
    """Deletes what it can, from the end, and says whether there was anything."""
    changed = False
    for position in reversed(range(keep, len(statements))):
        statement = statements[position]
        for replacement in [[], *filter(None, [statement.body, statement.otherwise])]:
            statements[position : position + 1] = replacement
            if still_fails():
                changed = True
                break
            statements[position : position + len(replacement)] = [statement]
        else:
            keep = statement.head.stan.startswith("while")  # Its first statement is what ends it.
            changed |= shrink(statement.body or [], still_fails, keep) | shrink(statement.otherwise, still_fails)
    return changed


def minimize(stanchion, program, mode, problem):
    def still_fails():
        try:
            cases = references(program)
        except (NameError, SyntaxError, TypeError, AttributeError):
            return False  # What was deleted is still used.
        found = cases and disagreement(stanchion, program, cases, mode)
        return bool(found) and found[:7] == problem[:7] and ("model.stan:" in found) == ("model.stan:" in problem)

    code = [block.body for block in reversed(program.blocks) if block.head.stan not in ("data", "parameters")]
    while sum(shrink(body, still_fails) for body in code):
        pass


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs=2)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=["cpu"])
    parser.add_argument("--output", type=Path, default=Path("build/random"))
    parser.add_argument("--no-shrink", action="store_true")
    options = parser.parse_args()
    output = options.output.resolve()
    output.mkdir(parents=True, exist_ok=True)
    stanchion = Stanchion(output, output / "cache")
    compared = failed = 0
    for seed in range(options.seeds[0], options.seeds[1] + 1):
        program = Program(seed)
        cases = references(program)
        compared += bool(cases)
        for mode in options.modes if cases else []:
            if problem := disagreement(stanchion, program, cases, mode):
                failed += 1
                if not options.no_shrink:
                    minimize(stanchion, program, mode, problem)
                    cases = references(program)
                    problem = disagreement(stanchion, program, cases, mode)
                stanchion.write(f"{seed}.stan", program.stan())
                stanchion.write(f"{seed}.json", program.data)
                stanchion.write(f"{seed}.points.json", json.dumps([point for point, _ in cases]))
                print(f"{output / str(seed)}.stan on {mode} {problem}"[:600], flush=True)
                break
    print(f"{compared} programs compared, {failed} failed")
    return failed > 0


if __name__ == "__main__":
    raise SystemExit(main())
