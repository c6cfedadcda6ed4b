"""Run a command and print its cost as rows of results.tsv. Its own output goes to stderr.

CPU time is the sum over the command's processes. Peak memory is that of the largest one, and counts
the pages of mapped files that it touched. Of several runs, each figure is the median.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import time


def cost_of(command: list[str]) -> dict[str, float]:
    began = time.perf_counter()
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - began
    if status:
        sys.exit(f"failed: {shlex.join(command)}")
    maxrss_unit = 1 if sys.platform == "darwin" else 1024
    return {
        "wall_seconds": wall,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_mb": usage.ru_maxrss * maxrss_unit / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system")
    parser.add_argument("set")
    parser.add_argument("runs", type=int)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    print(shlex.join(options.command), file=sys.stderr)
    costs = [cost_of(options.command) for _ in range(options.runs)]
    for metric in costs[0]:
        value = statistics.median(cost[metric] for cost in costs)
        print(options.system, options.set, metric, round(value, 3), sep="\t")


if __name__ == "__main__":
    main()
