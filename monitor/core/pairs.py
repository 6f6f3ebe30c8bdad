"""The pair table: which class was mistaken for which. Only pairs that occur get a cell."""

from dataclasses import dataclass

import numpy as np

from monitor.core.arrays import Floats, Ints, Mask
from monitor.core.counts import FN, PRESENT, SPARE, table_size
from monitor.core.outcomes import Outcomes
from monitor.core.tables import Entries

MAX_PAIRS = 250_000
_SHIFT = 32


@dataclass(frozen=True)
class Mistakes:
    """The pairs of different classes in a window, by their codes."""

    labels: Ints
    predictions: Ints
    weights: Floats
    present: Mask
    """False for a pair of which decay has left less than half an outcome."""


class PairTable:
    """With two classes the only pairs are their false negatives, which the class table has.

    So this table starts as a copy of that one when a third class comes, and keeps those two cells.
    """

    def __init__(self) -> None:
        self._keys: Ints = np.array([0 << _SHIFT | 1, 1 << _SHIFT | 0])
        self._cells: Ints = np.array([FN, 3 + FN])
        self.size = table_size(2)
        self.full = False
        """Whether any pair has gone unlisted."""

    def entries(self, outcomes: Outcomes) -> Entries:
        cells = np.full((2, len(outcomes)), SPARE)
        wrong = np.flatnonzero(outcomes.labels != outcomes.predictions)
        keys = outcomes.labels[wrong] << _SHIFT | outcomes.predictions[wrong]
        distinct, index = np.unique(keys, return_inverse=True)
        if (found := self._find(distinct)).size and not found.all():
            self._admit(distinct[found == SPARE], keys[found[index] == SPARE])
            found = self._find(distinct)
        cells[0, wrong] = found[index]
        return Entries(cells, outcomes.amounts)

    def _find(self, keys: Ints) -> Ints:
        places = self._keys.searchsorted(keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[places] == keys, self._cells[places], SPARE)

    def _admit(self, new: Ints, arrivals: Ints) -> None:
        if len(new) > (room := MAX_PAIRS - len(self._keys)):
            self.full = True
            if not room:
                return
            new = np.sort(new[np.unique(arrivals, return_index=True)[1].argsort()[:room]])
        places = self._keys.searchsorted(new)
        self._keys = np.insert(self._keys, places, new)
        self._cells = np.insert(self._cells, places, np.arange(len(new)) + self.size)
        self.size += len(new)

    def read(self, table: Floats) -> Mistakes:
        held = table[0, self._cells] > 0
        keys, cells = self._keys[held], self._cells[held]
        labels, predictions = keys >> _SHIFT, keys & ((1 << _SHIFT) - 1)
        return Mistakes(labels, predictions, table[-1, cells], table[0, cells] >= PRESENT)
