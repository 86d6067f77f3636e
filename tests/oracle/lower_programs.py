"""Lowers every program under a folder to verified IR, on data that stanc makes up.

Needs `ninja -C build/release lower_program`. STANCHION_OPTIMIZE=0 leaves out all passes but differentiation.
"""

import argparse
import hashlib
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def made_up_data(stanc, program, folder):
    path = folder / f"{hashlib.sha256(program.read_bytes()).hexdigest()}.json"
    if not path.exists():
        done = subprocess.run([stanc, "--debug-generate-data", f"--o={path}", program], capture_output=True)
        if done.returncode:
            path.write_text("{}")
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stanc")
    parser.add_argument("programs", type=Path)
    parser.add_argument("--binary", default="build/release/lower_program")
    parser.add_argument("--only", default="", help="regular expression on the path")
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir()) / "made-up-data")
    options = parser.parse_args()
    options.data.mkdir(exist_ok=True)
    programs = [p for p in sorted(options.programs.rglob("*.stan")) if re.search(options.only, str(p))]
    lowered = 0
    for program in programs:
        command = [options.binary, program, made_up_data(options.stanc, program, options.data)]
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)
            fault = done.returncode and f"exit {done.returncode}: {' '.join(done.stderr.split())[:400]}"
        except subprocess.TimeoutExpired:
            fault = "timed out"
        lowered += not fault
        if fault:
            print(f"FAIL {program.relative_to(options.programs)}: {fault}", flush=True)
    print(f"{lowered} of {len(programs)} lowered")
    return int(lowered < len(programs))


if __name__ == "__main__":
    sys.exit(main())
