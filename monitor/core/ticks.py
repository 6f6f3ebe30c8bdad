"""Ticks: the moments within a batch at which windows are read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Ticks:
    """At tick `i` the first `cuts[i]` outcomes have arrived, and the clock reads `times[i]`.

    Neither ever goes back.
    """

    cuts: Ints
    times: Floats

    @staticmethod
    def one(cut: int, time: float) -> "Ticks":
        return Ticks(np.array([cut]), np.array([time]))

    def __len__(self) -> int:
        return len(self.cuts)

    def __getitem__(self, rows: slice) -> "Ticks":
        return Ticks(self.cuts[rows], self.times[rows])

    @cached_property
    def arrivals(self) -> Ints:
        """For each outcome that has arrived by the last tick, the first tick that sees it."""
        if len(self) == 1:
            return np.zeros(self.cuts[0], np.intp)
        return np.repeat(np.arange(len(self)), np.diff(self.cuts, prepend=0))
