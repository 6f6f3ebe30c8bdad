"""The two clocks: the wall's, and the latest time seen in the records."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from monitor.core.arrays import Floats

# Machines' clocks differ a little. A time further ahead of ours than this is a mistake.
SKEW = 60.0


class Clock(Protocol):
    """Says what time it is, and at what time each outcome counts."""

    future: int
    """How many times lay beyond the wall clock."""

    @property
    def now(self) -> Callable[[], float]: ...

    def place(self, time: float) -> float:
        """When an outcome with this time, or with NaN for none, counts."""

    def place_many(self, times: Floats) -> tuple[Floats, Floats]:
        """When each outcome counts, and what the clock reads once it has arrived."""


class WallClock:
    """The time of day. A late outcome counts at its own time, and any other now."""

    def __init__(self, wall: Callable[[], float]) -> None:
        self.now = wall
        self.future = 0

    def place(self, time: float) -> float:
        now = self.now()
        self.future += time > now + SKEW
        return time if time < now else now

    def place_many(self, times: Floats) -> tuple[Floats, Floats]:
        now = self.now()
        self.future += int(np.count_nonzero(times > now + SKEW))
        return np.fmin(times, now), np.broadcast_to(now, times.shape)


class RecordClock:
    """The latest time seen. A time beyond the wall clock does not move it."""

    def __init__(self, wall: Callable[[], float], first_times: Floats) -> None:
        self._wall = wall
        self.future = 0
        usable = first_times[first_times <= wall() + SKEW]
        self._latest = float(usable[0]) if len(usable) else wall()

    def now(self) -> float:
        return self._latest

    def place(self, time: float) -> float:
        if time <= self._latest:
            return time
        if time <= self._wall() + SKEW:
            self._latest = max(time, self._latest)
            return time
        self.future += time == time
        return self._latest

    def place_many(self, times: Floats) -> tuple[Floats, Floats]:
        future = times > self._wall() + SKEW
        self.future += int(np.count_nonzero(future))
        readings = np.maximum.accumulate(np.fmax(np.where(future, np.nan, times), self._latest))
        self._latest = float(readings.max(initial=self._latest))
        return np.fmin(times, readings), readings
