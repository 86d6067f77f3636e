"""Times source to first gradient with an empty cache, beside CmdStan's build, for a folder of NAME.stan and NAME.json.

BUILDS has a line "NAME SECONDS" for each program: the processor time of its CmdStan build.
"""

import argparse
import statistics
from pathlib import Path

from harness import log_prob, points_for


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path)
    parser.add_argument("builds", type=Path)
    options = parser.parse_args()
    times, ratios = [], []
    for name, build in map(str.split, options.builds.read_text().splitlines()):
        model, data = (options.inputs / (name + suffix) for suffix in (".stan", ".json"))
        times.append(log_prob(model, data, points_for(model, data)[:1]).seconds)
        ratios.append(float(build) / times[-1])
        print(f"{name:60} {times[-1]:6.3f} s {ratios[-1]:6.0f}x", flush=True)
    print(f"median {statistics.median(times):.3f} s, longest {max(times):.3f} s")
    print(f"against CmdStan's build: median {statistics.median(ratios):.0f}x, worst {min(ratios):.0f}x")


if __name__ == "__main__":
    main()
