"""A batch of outcomes, ready to be counted."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monitor.core.arrays import Floats, Ints, Mask
from monitor.core.counts import cells_of
from monitor.core.tables import Entries


@dataclass(frozen=True)
class Outcomes:
    """Columns of equal length, in order of arrival. Classes are given by their codes."""

    labels: Ints
    predictions: Ints
    times: Floats
    """One for each outcome, or one for them all."""
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice | Ints | Mask) -> "Outcomes":
        return Outcomes(
            self.labels[rows],
            self.predictions[rows],
            self.times[rows] if len(self.times) == len(self) else self.times,
            None if self.weights is None else self.weights[rows],
        )

    def at(self, times: Floats) -> "Outcomes":
        return replace(self, times=times)

    @cached_property
    def amounts(self) -> Floats | None:
        if self.weights is None or (self.weights == 1).all():
            return None
        return np.stack([np.ones(len(self)), self.weights])

    @cached_property
    def class_entries(self) -> Entries:
        return Entries(cells_of(self.labels, self.predictions), self.amounts)


NO_OUTCOMES = Outcomes(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))


def concatenate(parts: list[Outcomes]) -> Outcomes:
    """Batches that have a time for each outcome, end to end."""
    weights = [np.ones(len(part)) if part.weights is None else part.weights for part in parts]
    return Outcomes(
        np.concatenate([part.labels for part in parts]),
        np.concatenate([part.predictions for part in parts]),
        np.concatenate([part.times for part in parts]),
        np.concatenate(weights),
    )
