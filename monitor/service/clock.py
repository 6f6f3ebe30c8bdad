"""The service's clock, which outlasts steps of the wall clock."""

import time
from collections.abc import Callable

from monitor.core.clocks import SKEW
from monitor.service.log import logger

_LEAP, _PROBATION = 86_400.0, 900.0


class SteadyClock:
    """The wall clock, except after a step.

    After a step back it runs a little slow until the two meet. Standing still would stop the ticks,
    and with them every alert. A leap ahead must last before it is followed, as it would expire
    whatever waits for a label, and that cannot be undone.
    """

    def __init__(
        self, wall: Callable[[], float] = time.time, monotonic: Callable[[], float] = time.monotonic
    ) -> None:
        self._wall, self._monotonic = wall, monotonic
        self._time, self._read_at = wall(), monotonic()
        self._doubted_for = 0.0
        self.lead = 0.0
        """How far it was ahead of the wall clock when last read, unless that was only a little."""

    def not_before(self, time: float) -> None:
        """The wall clock may have been set back while the service was stopped."""
        self._time = max(self._time, time)

    def __call__(self) -> float:
        before, self._read_at = self._read_at, self._monotonic()
        wall, elapsed = self._wall(), self._read_at - before
        leapt = wall - self._time - elapsed > _LEAP
        self._doubted_for = self._doubted_for + elapsed if leapt else 0.0
        if leapt and self._doubted_for < _PROBATION:
            self._time += elapsed
        else:
            self._time = max(wall, self._time + 0.9 * elapsed)
        lead = self._time - wall if abs(self._time - wall) > SKEW else 0.0
        if lead and not self.lead:
            logger.warning("the wall clock stepped by %+.0f seconds, which is not followed", -lead)
        self.lead = lead
        return self._time


def lead_of(clock: Callable[[], float]) -> float:
    """Times that come from others, or go to them, are off from the clock's by this much."""
    return clock.lead if isinstance(clock, SteadyClock) else 0.0
