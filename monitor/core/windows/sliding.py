"""What the two sliding windows share: entries have positions, and leave in order of position.

Subtracting weights would leave rounding residue, which turns an undefined ratio into a number and
lets one huge weight spoil a cell for good. So only whole counts are ever subtracted.
"""

from abc import ABC, abstractmethod

import numpy as np

from monitor.core.arrays import Floats, Ints
from monitor.core.tables import Batch, Entries, widen
from monitor.core.ticks import Ticks

# Along an axis this short, a product with a triangle of ones is quicker than `cumsum`.
_FEW_TICKS = 64


class Sliding(ABC):
    """Holds the entries of the last `length` positions. The horizon is the position before them."""

    def __init__(self, length: int) -> None:
        self.totals: Floats = np.zeros((1, 0))
        self._length = length

    @abstractmethod
    def _positions(self, counts: Ints, times: Floats) -> Floats:
        """The position after each count of further outcomes, at the matching time."""

    @abstractmethod
    def _until(self, horizon: float) -> tuple[Entries, Floats]:
        """The held entries at positions up to the horizon, oldest first, and those positions."""

    @abstractmethod
    def _after(self, horizon: float) -> Entries:
        """The other held entries."""

    def _staying(self, horizon: float, size: int) -> Floats:
        """The total of the held entries that lie past the horizon."""
        leaving, _ = self._until(horizon)
        if not len(leaving):
            return widen(self.totals, size)
        if len(self.totals) > 1:
            return self._after(horizon).total(size)
        return widen(self.totals, size) - leaving.total(size)[:1]

    def preview(self, batch: Batch, ticks: Ticks) -> Floats:
        horizons = self._positions(ticks.cuts, ticks.times) - self._length
        tables = self._staying(horizons[-1], batch.size)[..., None].repeat(len(ticks), axis=-1)
        leaving, positions = self._until(horizons[-1])
        if len(leaving) and len(ticks) > 1:
            first, end = np.zeros(len(leaving), np.intp), horizons.searchsorted(positions)
            tables = tables + _total_while(leaving, first, end, len(ticks), batch.size)
        if len(batch := batch[: ticks.cuts[-1]]):
            end = horizons.searchsorted(self._positions(np.arange(len(batch)) + 1, batch.times))
            tables = tables + _total_while(
                batch.entries, ticks.arrivals, end, len(ticks), batch.size
            )
        return tables


def _total_while(entries: Entries, first: Ints, end: Ints, ticks: int, size: int) -> Floats:
    """For each tick, the total of the entries with `first <= tick < end`."""
    if entries.planes == 1:
        changes = entries.total_by(first, ticks + 1, size)
        changes -= entries.total_by(np.maximum(first, end), ticks + 1, size)
        if ticks <= _FEW_TICKS:
            return changes @ np.tri(ticks, ticks + 1).T
        return changes[..., :ticks].cumsum(axis=-1)
    # Without subtraction: add the odd tick at either end of each run, then deal with the rest
    # as runs of pairs of ticks, as a segment tree does.
    held = first < end
    entries, first, end = entries[held], first[held], end[held]
    head, tail = first % 2 == 1, end % 2 == 1
    tables = entries[head].total_by(first[head], ticks, size)
    tables += entries[tail].total_by(end[tail] - 1, ticks, size)
    if ticks > 1 and len(entries):
        pairs = _total_while(entries, (first + 1) // 2, end // 2, ticks // 2, size)
        tables[..., : ticks // 2 * 2] += pairs.repeat(2, axis=-1)
    return tables
