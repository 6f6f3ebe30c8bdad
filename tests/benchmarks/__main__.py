"""`make bench`: each path that users call, against its peer doing the same work in the same run.

Give words as arguments to run only the comparisons whose titles hold one of them.
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks import in_process, processes

ROUNDS = 3


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(words):
    print(f"{'':62} {'ours':>7} {'peer':>7} {'ratio':>6} {'target':>6}")
    print(f"{'':62} {'millions a second':>15}")
    with tempfile.TemporaryDirectory() as folder:
        for title, count, ours, peer, target in (
            *in_process.cases(),
            *processes.cases(Path(folder)),
        ):
            if not words or any(word in title for word in words):
                # In turns, so that a slow spell of the machine falls on both.
                rounds = [(seconds(ours), seconds(peer)) for _ in range(ROUNDS)]
                our, their = (count / min(times) / 1e6 for times in zip(*rounds, strict=True))
                verdict = "" if our / their >= target else "  missed"
                figures = f"{our:7.2f} {their:7.2f} {our / their:5.1f}x {target:5}x"
                print(f"{title:62} {figures}{verdict}", flush=True)


main(sys.argv[1:])
