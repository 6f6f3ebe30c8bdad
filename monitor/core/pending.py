"""The log in which a `Monitor`'s single updates wait until there are enough for a batch."""

import struct
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from monitor.core.arrays import Floats, Ints
from monitor.core.clocks import Clock
from monitor.core.columns import as_floats, factorize
from monitor.core.counts import Counts, classes_of, table_size
from monitor.core.follower import Follower
from monitor.core.metrics import Confusion
from monitor.core.outcomes import Outcomes
from monitor.core.tally import Tally
from monitor.core.weights import MAX_WEIGHT
from monitor.core.windows.protocol import EVENT, EXTRAS, TIME, WEIGHT, Trail

T = TypeVar("T")
Extras: TypeAlias = float | dict[str | None, Any] | None
"""A score, or segments with the score under None. A pair would keep the garbage collector busy."""

LOG_SIZE = 8192 * EVENT
# With more than this waiting at a read, reads are too rare for a follower to pay its way.
_WORTH_FOLLOWING = 256 * EVENT

FOLLOWER_ENDED = (StopIteration, IndexError, ValueError)
"""It gave up, its log was cut short, or another thread is stepping it."""


@dataclass(slots=True)
class Followers:
    """One window's followers. Each is sound for as long as it stands here."""

    headline: Iterator[Confusion | None] | None = None
    each_class: Iterator[list[Confusion]] | None = None
    table: Iterator[Counts] | None = None


class Pending:
    """Anyone may extend `log`, or step a headline follower. Everything else needs the `lock`."""

    def __init__(self, tally: Tally, clock: Clock) -> None:
        self.tally = tally
        self.clock = clock
        self.lock = threading.RLock()
        self.log: list[Any] = []
        self.followers = {name: Followers() for name in tally.specs}
        self.has_extras = False
        """Set it before logging a score or segments."""
        self.heaviest = MAX_WEIGHT if len(tally.windows["all"].totals) > 1 else -1.0
        """The greatest weight that may be logged without a call to `expect_weight`."""

    def expect_weight(self, weight: float) -> float:
        if self.heaviest < 0 and weight != 1:
            with self.lock:
                self.forget_followers()
                self.heaviest = MAX_WEIGHT
        return weight

    def forget_followers(self) -> None:
        for followers in self.followers.values():
            followers.headline = followers.each_class = followers.table = None

    def flush(self) -> None:
        """Count what is in the log."""
        self.forget_followers()
        if not (end := len(self.log)):
            return

        def column(place: int, kind: str) -> NDArray[Any]:
            # `struct` makes a list into an array at twice the speed of NumPy.
            packed = struct.Struct(f"{end // EVENT}{kind}").pack(*self.log[place:end:EVENT])
            return np.frombuffer(packed, kind)

        labels, predictions = classes_of(column(0, "q"), column(1, "q"))
        weights = column(WEIGHT, "d") if self.heaviest > 0 else None
        times, extras = column(TIME, "d"), self._extras(end)
        del self.log[:end]
        self.tally.add(Outcomes(labels, predictions, times, weights, *extras), self.clock.now())

    def _extras(self, end: int) -> tuple[Floats | None, dict[str, Ints]]:
        """The scores and segments."""
        if not self.has_extras:
            return None, {}
        extras, segments = self.log[EXTRAS:end:EVENT], self.tally.vocabulary.segments
        if dict not in set(map(type, extras)):
            return as_floats(extras), {}
        rows: list[Any] = [row if type(row) is dict else {None: row} for row in extras]
        return as_floats([row[None] for row in rows]), {
            name: segment.encode(factorize([row.get(name) for row in rows]))
            for name, segment in segments.items()
        }

    def add(self, outcomes: Outcomes) -> None:
        """Count a batch. Flush first, so that it comes after what is in the log."""
        if outcomes.weights is not None:
            self.heaviest = MAX_WEIGHT
        self.tally.add(outcomes, self.clock.now())

    def follow(self, window: str, slot: str, start: Callable[[Follower], Iterator[T]]) -> T | None:
        """The next reading of one of a window's followers, which is started if need be.

        Without a follower that can go on, this counts the log and returns None.
        """
        follower: Iterator[T] | None = getattr(self.followers[window], slot)
        if follower is None:
            if not self.log:
                return None
            if len(self.log) <= _WORTH_FOLLOWING:
                trail = Trail(self.log, self.clock.now, LOG_SIZE // EVENT)
                size, weighted = table_size(len(self.tally.classes.names)), self.heaviest > 0
                follower = start(Follower(self.tally.windows[window], trail, size, weighted))
        if follower is not None:
            try:
                reading = next(follower)
            except FOLLOWER_ENDED:
                pass
            else:
                setattr(self.followers[window], slot, follower)
                return reading
        self.flush()
        return None
