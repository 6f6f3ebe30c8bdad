"""One model's counts: every window, over every table."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass

import numpy as np

from monitor.core.classes import Classes
from monitor.core.counts import Counts, table_size
from monitor.core.figures import parse_beta
from monitor.core.messages import InputError, quote
from monitor.core.outcomes import NO_OUTCOMES, Outcomes
from monitor.core.tables import Batch
from monitor.core.ticks import Ticks
from monitor.core.windows import All, HalfLife, Last, WindowSpec

# Work is cut into pieces that stay in the processor's cache.
_OUTCOMES_AT_ONCE = 1 << 15
_CELLS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Snapshot:
    """Every window at one moment. Later outcomes do not change it."""

    classes: Classes
    betas: tuple[float, ...]
    specs: Mapping[str, WindowSpec]
    windows: Mapping[str, Counts]


class Tally:
    """Counts batches of outcomes. The caller keeps the time, and any lock."""

    def __init__(
        self, classes: Classes, windows: Mapping[str, Last | HalfLife], betas: Iterable[float]
    ) -> None:
        if not isinstance(windows, Mapping):
            raise InputError('give the windows by name, such as {"1k": Last(1000)}')
        for name, spec in windows.items():
            if name == "all":
                raise InputError('the window "all" is always there. Give yours another name')
            if not isinstance(name, str) or not name or not isinstance(spec, Last | HalfLife):
                raise InputError(
                    f"windows maps names to Last(...) or HalfLife(...), "
                    f"not {quote(name)} to {quote(spec)}"
                )
        self.classes = classes
        self.betas = tuple(dict.fromkeys(map(parse_beta, betas)))
        self.specs: dict[str, WindowSpec] = {"all": All(), **windows}
        self.outcomes = 0
        self.now = -np.inf
        """The latest time that the windows have been moved to. They never move back."""
        self.windows = {name: spec.open() for name, spec in self.specs.items()}

    def _batch(self, outcomes: Outcomes) -> Batch:
        return Batch(outcomes.class_entries, outcomes.times, table_size(len(self.classes.names)))

    def add(self, outcomes: Outcomes, now: float) -> None:
        self.now = max(self.now, now, float(outcomes.times.max(initial=now)))
        at_once = max(_OUTCOMES_AT_ONCE, 4 * table_size(len(self.classes.names)))
        for start in range(0, len(outcomes) or 1, at_once):
            piece = outcomes if len(outcomes) <= at_once else outcomes[start : start + at_once]
            batch = self._batch(piece)
            for window in self.windows.values():
                window.add(batch, self.now)
        self.outcomes += len(outcomes)

    def preview(
        self, name: str, outcomes: Outcomes, ticks: Ticks
    ) -> Iterator[tuple[Ticks, Counts]]:
        """A window's counts at each tick, were these outcomes added: a run of ticks at a time."""
        batch = self._batch(outcomes)
        at_once = max(1, _CELLS_AT_ONCE // batch.size)
        for start in range(0, len(ticks), at_once):
            run = ticks[start : start + at_once]
            yield run, Counts(self.windows[name].preview(batch, run))

    def counts(self, name: str, now: float) -> Counts:
        tick = Ticks.one(0, max(now, self.now))
        return Counts(self.windows[name].preview(self._batch(NO_OUTCOMES), tick)[..., 0])

    def snapshot(self, now: float) -> Snapshot:
        windows = {name: self.counts(name, now) for name in self.specs}
        return Snapshot(copy(self.classes), self.betas, self.specs, windows)
