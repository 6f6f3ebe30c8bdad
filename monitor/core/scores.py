"""The score table, and the curves and thresholds that are read from it.

A bin gets a slot when a score first falls in it. Slot `s` has two cells, from `2s + 1`: the actual
negatives and the actual positives.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.core import metrics
from monitor.core.arrays import Floats, Ints
from monitor.core.classes import Classes
from monitor.core.counts import PRESENT, SPARE
from monitor.core.metrics import Confusion, Count
from monitor.core.outcomes import Outcomes
from monitor.core.saved import SavedScores, Windows
from monitor.core.scale import Bins, Scale
from monitor.core.tables import Entries

_NEGATIVES, _POSITIVES = 1, 2
_SLACK = 1e-12


class ScoreTable:
    def __init__(self, bins: Bins, classes: Classes) -> None:
        self._scale, self._bins_of = bins.scale, bins.of
        self._classes = classes
        self._bins: Ints = np.zeros(0, np.intp)
        """The bin of each slot."""
        self._cells: Ints = np.zeros(0, np.intp)
        """The first cell of each bin, or SPARE while it has no slot."""
        self._order: Ints = self._bins
        """The slots, from the highest bin down."""

    @property
    def size(self) -> int:
        return 2 * len(self._bins) + 1

    def entries(self, outcomes: Outcomes) -> Entries:
        if outcomes.scores is None or self._classes.headline is None:
            return Entries(np.full((1, len(outcomes)), SPARE), outcomes.amounts)
        bins, gaps = self._bins_of(outcomes.scores)
        cells = self._cells_of(bins)
        cells += outcomes.labels == self._classes.codes.get(self._classes.headline, -1)
        cells[gaps] = SPARE
        return Entries(cells[None], outcomes.amounts)

    def _cells_of(self, bins: Ints) -> Ints:
        if not len(self._cells):
            self._cells = np.full(len(self._scale.edges), SPARE)
        if len(new := np.unique(bins[self._cells.take(bins) == SPARE])):
            self._cells[new] = self.size + 2 * np.arange(len(new))
            self._bins = np.append(self._bins, new)
            self._order = self._cells[self._cells != SPARE][::-1] // 2
        return self._cells.take(bins)

    def save(self, windows: Windows) -> SavedScores:
        return SavedScores(self._scale.edges[self._bins], windows)

    def restore(self, saved: SavedScores) -> Ints:
        """The cell here of each saved cell."""
        negatives = self._cells_of(self._scale.bins(saved.lows))
        return np.append(SPARE, negatives[:, None] + np.arange(2))

    def read(self, table: Floats) -> "Scores":
        counted = table[0, _NEGATIVES::2] + table[0, _POSITIVES::2]
        used = counted if counted.ndim == 1 else counted.sum(1)
        slots = self._order[used[self._order] > 0]
        sides = (table[-1, side::2][slots] for side in (_NEGATIVES, _POSITIVES))
        return Scores(self._scale, self._bins[slots], counted.sum(0), *sides)


@dataclass(frozen=True)
class OperatingPoint:
    """The figures if every score from `threshold` up were predicted positive."""

    threshold: float
    precision: float
    recall: float
    fbeta: float
    false_positive_rate: float
    tp: float
    fp: float
    fn: float
    tn: float


_NO_POINT = OperatingPoint(*[math.nan] * 9)


@dataclass(frozen=True)
class Curves:
    """The precision-recall and ROC curves: a point for each threshold, from the highest down."""

    thresholds: Floats
    precision: Floats
    recall: Floats
    false_positive_rate: Floats

    def thinned(self, most: int) -> "Curves":
        """At most this many of the points, evenly spread along the curves."""
        axes = np.stack([self.precision, self.recall, self.false_positive_rate])
        if len(self.thresholds) <= most:
            return self
        travelled = np.nansum(abs(np.diff(axes, prepend=axes[:, :1])), axis=0).cumsum()
        marks = travelled.searchsorted(np.linspace(0, travelled[-1], most - 1))
        kept = np.unique([*marks, len(travelled) - 1])
        return Curves(self.thresholds[kept], *axes[:, kept])


class Scores:
    """A window's scored outcomes. Arrays run over thresholds, then ticks if there are many."""

    def __init__(
        self, scale: Scale, bins: Ints, outcomes: Count, negatives: Floats, positives: Floats
    ) -> None:
        occupied = outcomes >= PRESENT
        self.outcomes: Count = outcomes * occupied
        self.involved: Floats = np.array([outcomes])
        self.scale, self._bins = scale, bins
        self._negatives, self._positives = negatives * occupied, positives * occupied

    @cached_property
    def flagged(self) -> Confusion:
        """TP and FP with no bin predicted positive, then the highest bin, the highest two..."""
        return Confusion(_before(self._positives), _before(self._negatives), math.nan, math.nan)

    @cached_property
    def weighted(self) -> Confusion:
        """With FN and TN too, which the areas do without."""
        fn, tn = (_before(side[::-1])[::-1] for side in (self._positives, self._negatives))
        return Confusion(self.flagged.tp, self.flagged.fp, fn, tn)

    def curves(self) -> Curves:
        c = self.weighted.map(lambda counts: counts[1:])
        rates = (
            formula(c)
            for formula in (metrics.precision, metrics.recall, metrics.false_positive_rate)
        )
        return Curves(self.scale.edges[self._bins], *map(np.asarray, rates))

    def at(self, threshold: float, beta: float = 1.0) -> OperatingPoint:
        """The figures at the edge nearest to the threshold."""
        edges, taken = self.cuts(np.array([threshold]))
        return self._point(int(taken[0]), float(edges[0]), beta)

    def cuts(self, thresholds: Floats) -> tuple[Floats, Ints]:
        """The edge nearest to each threshold, and the place of its counts in `weighted`."""
        edges = self.scale.edges
        above = edges.searchsorted(thresholds).clip(1, len(edges) - 1)
        nearest = above - (thresholds - edges[above - 1] <= edges[above] - thresholds)
        return edges[nearest], len(self._bins) - self._bins[::-1].searchsorted(nearest)

    def best_fbeta(self, beta: float) -> OperatingPoint:
        return self.best(np.asarray(metrics.fbeta(self.weighted, beta)), beta)

    def best_precision(self, min_recall: float, beta: float = 1.0) -> OperatingPoint:
        enough = metrics.recall(self.weighted) >= min_recall - _SLACK
        return self.best(np.where(enough, metrics.precision(self.weighted), np.nan), beta)

    def best(self, merits: Floats, beta: float = 1.0) -> OperatingPoint:
        """The point of most merit. Of equals, the lowest threshold, which misses least."""
        if not (merits > 0).any():
            return _NO_POINT
        taken = int(np.flatnonzero(merits >= np.nanmax(merits) - _SLACK)[-1])
        # Any edge in the gap under the last bin taken gives the same counts. Suggest the roundest.
        below = self._bins[taken] if taken < len(self._bins) else -1
        gap = self.scale.edges[below + 1 : self._bins[taken - 1] + 1].tolist()
        return self._point(taken, min(reversed(gap), key=lambda edge: len(repr(edge))), beta)

    def _point(self, taken: int, threshold: float, beta: float) -> OperatingPoint:
        c = self.weighted.map(lambda counts: float(counts[taken]))
        rates = metrics.precision(c), metrics.recall(c), metrics.fbeta(c, beta)
        return OperatingPoint(
            threshold, *rates, metrics.false_positive_rate(c), c.tp, c.fp, c.fn, c.tn
        )


def _before(amounts: Floats) -> Floats:
    """For each cut, the sum before it."""
    sums = np.zeros((len(amounts) + 1, *amounts.shape[1:]))
    amounts.cumsum(0, out=sums[1:])
    return sums
