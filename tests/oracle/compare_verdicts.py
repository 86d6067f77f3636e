#!/usr/bin/env python3
"""Lists the Stan programs under a folder that only one of stanc and `stanchion check` accepts."""

import argparse
import subprocess
import sys
from collections import Counter
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stanc", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--stanchion", type=Path, default=Path(__file__).parents[2] / "build/release/stanchion")
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    for program in sorted(path for folder in options.folders for path in folder.rglob("*.stan")):
        theirs = subprocess.run(
            [options.stanc, "--info", f"--include-paths={program.parent}", program], capture_output=True, check=False
        )
        ours = subprocess.run([options.stanchion, "check", program], capture_output=True, check=False)
        if (theirs.returncode == 0) == (ours.returncode == 0):
            counts["accepted by both" if ours.returncode == 0 else "refused by both"] += 1
        elif ours.returncode == 0 and b": note: " in ours.stderr:
            counts["accepted with a note on a removed spelling"] += 1
        else:
            verdict = "accepted only by Stanchion" if ours.returncode == 0 else "accepted only by stanc"
            counts[verdict] += 1
            print(f"{program}: {verdict}")
    for verdict, count in counts.most_common():
        print(f"{count:6} {verdict}")
    return 1 if any("only" in verdict for verdict in counts) else 0


if __name__ == "__main__":
    sys.exit(main())
