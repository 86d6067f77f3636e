#!/usr/bin/env python3
"""Checks that Stanchion accepts every signature that a stanc lists, and gives it the same result type."""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

CONDITIONAL = ("_lpdf", "_lpmf", "_cdf", "_lcdf", "_lccdf")
OPERATORS = {"mdivide_right": "/", "pow": ".^"}  # The others call the function of the same name.
FAILURES_SHOWN = 4  # For each name.


@dataclass
class Signature:
    name: str
    arguments: list[str]
    result: str
    operator: str = ""

    def __str__(self) -> str:
        return f"{self.operator or self.name}({', '.join(self.arguments)}) => {self.result}"


def split_types(text: str) -> list[str]:
    types, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            types.append("")
        else:
            types[-1] += character
    return [name.strip() for name in types if name]


def read_signatures(stanc: Path) -> dict[str, list[Signature]]:
    dump = subprocess.run([stanc, "--dump-stan-math-signatures"], capture_output=True, text=True, check=True).stdout
    signatures = defaultdict(list)
    for name, arguments, result in re.findall(r"^(\w+)\((.*)\) => (.*)$", dump, re.MULTILINE):
        signatures[name].append(Signature(name, split_types(arguments), result))
        if name in OPERATORS:
            signatures[name].append(Signature(name, split_types(arguments), result, OPERATORS[name]))
    return signatures


def narrower(result: str) -> str:
    """The type that promotes to `result` in one step, or `result` itself."""
    return (
        result.replace("complex_", "").replace("complex", "real")
        if "complex" in result
        else result.replace("real", "int")
    )


def probe(signature: Signature, number: int) -> str:
    """One line of functions that type-checks only if the signature exists with exactly its result."""
    functions, parameters, values = [], [], []
    for i, argument in enumerate(signature.arguments):
        if callback := re.fullmatch(r"\((.*)\) => (.*)", argument):
            declared = ", ".join(f"{name} x{j}" for j, name in enumerate(split_types(callback[1])))
            functions.append(f'{callback[2]} callback{number}({declared}) {{ reject(""); }}')
            values.append(f"callback{number}")
        else:
            parameters.append(f"data {argument} x{i}")
            values.append(f"x{i}")
    call = f"{signature.name}({', '.join(values)})"
    if signature.operator:
        call = f" {signature.operator} ".join(values)
    elif signature.name.endswith(CONDITIONAL):
        call = call.replace(",", " |", 1)
    functions.append(f"int exact{number}({signature.result} x) {{ return 1; }}")
    if narrower(signature.result) != signature.result:
        functions.append(f"real exact{number}({narrower(signature.result)} x) {{ return 1; }}")
    suffix = next((ending for ending in ("_rng", "_jacobian") if signature.name.endswith(ending)), "")
    functions.append(f"int probe{number}{suffix}({', '.join(parameters)}) {{ return exact{number}({call}); }}")
    return " ".join(functions)


def failures(stanchion: Path, signatures: list[Signature], program: Path) -> list[str]:
    found: list[str] = []
    while signatures and len(found) < FAILURES_SHOWN:
        program.write_text("functions { " + "\n".join(map(probe, signatures, range(len(signatures)))) + " }")
        done = subprocess.run([stanchion, "check", program], capture_output=True, text=True, check=False)
        if done.returncode == 0:
            break
        error = re.search(r":(\d+):\d+: error: (.*)", done.stderr)
        if not error or error[2].startswith("there is no function"):
            return [f"{signatures[0].name}: {error[2] if error else done.stderr}"]
        line = int(error[1])
        wrong_result = error[2].startswith(("'exact", "'probe"))
        found.append(f"{signatures[line - 1]}: {'another result type' if wrong_result else 'refused'}")
        signatures = signatures[line:]
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stanc", type=Path)
    parser.add_argument("--stanchion", type=Path, default=Path(__file__).parents[2] / "build/release/stanchion")
    options = parser.parse_args()
    signatures = read_signatures(options.stanc)
    failing = 0
    with tempfile.TemporaryDirectory() as folder:
        for overloads in signatures.values():
            found = failures(options.stanchion, overloads, Path(folder) / "probe.stan")
            failing += bool(found)
            for line in found:
                print(line)
    total = sum(not signature.operator for overloads in signatures.values() for signature in overloads)
    print(f"{len(signatures) - failing} of {len(signatures)} functions have all their signatures ({total} in all)")
    return 1 if failing else 0


if __name__ == "__main__":
    sys.exit(main())
