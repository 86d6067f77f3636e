"""Prints the processor time of a gradient: whole, and for the slowest shard as a share of that.

PYTHONPATH=tests python3 tests/e2e/shard_work.py [NAME ...]
"""

import sys
import tempfile
from pathlib import Path

from conftest import Stanchion
from shard_programs import SPLIT, make_data, make_points

ROWS, GROUPS = 24_000, 240
SHARDS = (2, 4, 8)


def seconds(stanchion, name, data, shard, shards):
    options = ["--time", "--threads", 1, "--only-shard", f"{shard}/{shards}"]
    return stanchion.log_prob(SPLIT[name], data, make_points(GROUPS)[:1], *options)["gradient_seconds"]


def main():
    with tempfile.TemporaryDirectory() as folder:
        stanchion = Stanchion(Path(folder), Path(folder) / "cache")
        data = stanchion.write("data.json", make_data(ROWS, GROUPS))
        for name in sys.argv[1:] or ["loop", "vectorised", "glm", "reduce_sum", "running_position", "map_rect"]:
            whole = seconds(stanchion, name, data, 1, 1)
            # The first has what is not split, and one in the middle has the most neighbours.
            slowest = [max(seconds(stanchion, name, data, shard, n) for shard in (1, n // 2 + 1)) for n in SHARDS]
            print(f"| {name} | {1e6 * whole:.0f} |", *(f"{100 * part / whole:.0f}% |" for part in slowest), flush=True)


if __name__ == "__main__":
    main()
