"""Quick reads of a window, for programs that read after every update.

NumPy costs microseconds a call however little it is given, so windows take outcomes in batches.
Between two batches a follower keeps up with the log in plain Python. It is thrown away at the next
batch, so its rounding never builds up, and it ends when it cannot be exact.
"""

from collections.abc import Iterator
from math import nan

import numpy as np

from monitor.core.counts import FN, FP, PRESENT, TP, Counts
from monitor.core.metrics import Confusion
from monitor.core.tables import widen
from monitor.core.windows.protocol import EVENT, WEIGHT, Trail, Window
from monitor.core.windows.sliding import Sliding

# A sum this much smaller than all that was added may be mostly residue from subtraction.
_CANCELLED = 1e-6


class Follower:
    """One window's class table, as lists. Use one of the public generators, once."""

    def __init__(self, window: Window, trail: Trail, size: int, weighted: bool) -> None:
        totals = widen(window.totals, size)
        self._counts: list[float] = totals[0].tolist()
        self._weights: list[float] = totals[-1].tolist() if weighted else self._counts
        self._window, self._trail, self._weighted = window, trail, weighted

    def _steps(self, cells: range) -> Iterator[float]:
        """Bring the lists up to date, at least in these cells, and yield their scale."""
        counts = self._window.follow(self._trail, self._counts, False)
        return self._weigh(counts, cells) if self._weighted else counts

    def _weigh(self, count_steps: Iterator[float], cells: range) -> Iterator[float]:
        counts, weights, log = self._counts, self._weights, self._trail.log
        weight_steps = self._window.follow(self._trail, weights, True)
        subtracts = isinstance(self._window, Sliding)
        added, cursor, end = sum(weights), 0, len(log)
        for scale, _ in zip(count_steps, weight_steps, strict=False):
            if len(log) != end:  # Another thread has added an event that only one plane may have.
                return
            if subtracts:
                added += sum(log[cursor + WEIGHT : end : EVENT])
                for cell in cells:
                    if not counts[cell]:
                        weights[cell] = 0.0
                    elif weights[cell] < added * _CANCELLED:
                        return
            yield scale
            cursor, end = end, len(log)

    def one_class(self, code: int) -> Iterator[Confusion | None]:
        """A class's counts on some scale, without true negatives. None while it is absent."""
        counts, weights = self._counts, self._weights
        tp, fn, fp = 3 * code + TP, 3 * code + FN, 3 * code + FP
        for scale in self._steps(range(tp, fp + 1)):
            if (
                counts[tp] * scale >= 1.0
                or (counts[tp] + counts[fn] + counts[fp]) * scale >= PRESENT
            ):
                yield Confusion(weights[tp], weights[fp], weights[fn], nan)
            else:
                yield None

    def each_class(self) -> Iterator[list[Confusion]]:
        """The same, for every class that is present."""
        counts, weights = self._counts, self._weights
        cells = [(tp, tp - TP + FN, tp - TP + FP) for tp in range(TP, len(counts), 3)]
        for scale in self._steps(range(TP, len(counts))):
            yield [
                Confusion(weights[tp], weights[fp], weights[fn], nan)
                for tp, fn, fp in cells
                if (counts[tp] + counts[fn] + counts[fp]) * scale >= PRESENT
            ]

    def table(self) -> Iterator[Counts]:
        planes = [self._counts, self._weights] if self._weighted else [self._counts]
        for scale in self._steps(range(TP, len(self._counts))):
            yield Counts(np.array(planes) * scale)
