"""`make bench`: each path that users call, against its peer doing the same work in the same run.

Give words as arguments to run only the lines whose titles hold one of them.
"""

import compileall
import itertools
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import monitor
from tests.benchmarks import attached, in_process, late, processes, scraping, serving, shapes

ROUNDS = 3
MOST_MEMORY = 300


def seconds(work):
    """Work that has a start-up to leave out times itself."""
    start = time.perf_counter()
    own = work()
    return own.total_seconds() if isinstance(own, timedelta) else time.perf_counter() - start


def main(words, folder):
    def chosen(title):
        return not words or any(word in title for word in words)

    print(f"{'Thousands a second, best of three':62} {'ours':>7} {'peer':>7}  ratio target")
    cases = (
        in_process.cases(),
        *(
            module.cases(folder)
            for module in (processes, shapes, late, serving, attached, scraping)
        ),
    )
    for title, count, ours, peer, target in itertools.chain(*cases):
        if chosen(title):
            # In turns, so that a slow spell of the machine falls on both.
            rounds = [(seconds(ours), seconds(peer)) for _ in range(ROUNDS)]
            our, their = (count / min(times) / 1e3 for times in zip(*rounds, strict=True))
            rates = (f"{rate:7,.0f}" if rate >= 10 else f"{rate:7.2g}" for rate in (our, their))
            figures = f"{' '.join(rates)} {our / their:5.2f}x {target:5}x"
            print(f"{title:62} {figures}{'  missed' * (our / their < target)}", flush=True)
    for title, measure in (*processes.memory_cases(folder), *late.memory_cases(folder)):
        if chosen(title):
            peak = measure()
            print(f"{title:62} {peak:4.0f} MB{'  missed' * (peak > MOST_MEMORY)}", flush=True)
    for title, measure in shapes.idle_cases(folder):
        if chosen(title):
            print(f"{title:62} {measure():4.1f}% of a core", flush=True)


# As pip has done for the peers. Under PYTHONDONTWRITEBYTECODE, every start would compile afresh.
compileall.compile_dir(monitor.__path__[0], quiet=1)
with tempfile.TemporaryDirectory() as scratch:
    main(sys.argv[1:], Path(scratch))
