"""What rules read, and what they say."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from monitor.config.schema import Rule
from monitor.core.arrays import Floats, Ints

State: TypeAlias = Literal["ok", "pending", "firing", "no_data"]


@dataclass(frozen=True)
class Readings:
    """A rule's figure at a run of ticks."""

    times: Floats
    outcomes: Ints
    """How many outcomes had been counted."""
    values: Floats
    trials: Floats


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
