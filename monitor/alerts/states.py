"""What rules read, and what they say."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

import numpy as np

from monitor.config.schema import Rule
from monitor.core.arrays import Floats, Ints, Mask
from monitor.core.figures import Figure

State: TypeAlias = Literal["ok", "pending", "firing", "no_data"]


@dataclass(frozen=True)
class Readings:
    """A rule's figure at a run of ticks."""

    times: Floats
    outcomes: Ints
    """How many outcomes had been counted."""
    values: Floats
    trials: Floats

    def blind(self, min_support: int) -> Mask:
        # Rounding must not take 30 decayed trials under 30.
        return np.isnan(self.values) | (self.trials + 1e-9 < min_support)


@dataclass(frozen=True)
class Change:
    """A rule's move to another state. From `firing` to `ok` is called `resolved`."""

    rule: Rule
    state: State | Literal["resolved"]
    time: float
    outcome: int
    value: float
    trials: float
    summary: str


class Watcher(Protocol):
    """Something that reads one figure of one window at every tick."""

    rule: Rule
    figure: Figure

    @property
    def deadline(self) -> float | None:
        """A time at which it must be evaluated, even if nothing has changed."""

    def evaluate(self, readings: Readings) -> Iterator[Change]: ...
