"""Evaluating one model's rules at every tick that a batch of outcomes spans."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np

from monitor.alerts.schedule import Stretch, tick_number, ticks_by_count
from monitor.alerts.states import Change, Readings, Watcher
from monitor.core.arrays import Floats
from monitor.core.counts import PRESENT
from monitor.core.metrics import Source
from monitor.core.outcomes import NO_OUTCOMES, Outcomes
from monitor.core.spans import Span
from monitor.core.tally import Tally
from monitor.core.ticks import Ticks
from monitor.core.windows import HalfLife
from monitor.core.windows.last_steps import LastSteps

_Group: TypeAlias = tuple[str, Source]
"""A window, and which of its tables."""


class Evaluator:
    def __init__(self, watchers: Iterable[Watcher], tally: Tally, every: Span) -> None:
        self._tally = tally
        self.every = every
        self._groups: dict[_Group, list[Watcher]] = defaultdict(list)
        for watcher in watchers:
            self._groups[watcher.rule.window, watcher.figure.metric.source].append(watcher)

    def is_due(self, now: float) -> bool:
        """Whether time alone has brought a tick."""
        size = self.every.size
        return self.every.timed and tick_number(now, size) > tick_number(self._tally.now, size)

    def through(self, outcomes: Outcomes, arrivals: Floats, now: float) -> list[Change]:
        """Evaluate at each tick up to `now`. Call it before the outcomes are added to the tally."""
        tally, size = self._tally, self.every.size
        if self.every.timed:
            stretch = Stretch(size, tally.now, now, arrivals)
            ticks = {group: self._ticks(group, outcomes, stretch) for group in self._groups}
        else:
            ticks = dict.fromkeys(self._groups, ticks_by_count(int(size), tally.outcomes, arrivals))
        return self._evaluate(outcomes, ticks)

    def once_more(self) -> list[Change]:
        """Evaluate now, whether or not a tick is due."""
        return self._evaluate(
            NO_OUTCOMES, dict.fromkeys(self._groups, Ticks.one(0, self._tally.now))
        )

    def _evaluate(self, outcomes: Outcomes, ticks: dict[_Group, Ticks]) -> list[Change]:
        changes: list[Change] = []
        classes = self._tally.classes
        for group, watchers in self._groups.items():
            for run, counts in self._tally.preview(*group, outcomes, ticks[group]):
                counted = run.cuts + self._tally.outcomes
                for watcher in watchers:
                    figure = watcher.figure
                    reading = figure.value(counts, classes), figure.trials(counts, classes)
                    changes += watcher.evaluate(Readings(run.times, counted, *reading))
        return sorted(changes, key=lambda change: (change.time, change.outcome, change.rule.name))

    def _ticks(self, group: _Group, outcomes: Outcomes, stretch: Stretch) -> Ticks:
        """The ticks at which the window may have changed, or a wait may have run out."""
        numbers = stretch.busy
        if not len(numbers) or len(numbers) > numbers[-1] - numbers[0]:  # None has been skipped.
            return stretch.ticks(numbers)
        window, spec = self._tally.windows[group[0]], self._tally.specs[group[0]]
        if isinstance(window, LastSteps):
            numbers = stretch.including(numbers, stretch.around(window.expiries(outcomes.times)))
        elif isinstance(spec, HalfLife) and spec.timed:
            fades = self._fades(group, spec.span.size, outcomes, stretch.ticks(numbers))
            numbers = stretch.including(numbers, *map(stretch.around, fades))
        if waiting := [watcher for watcher in self._groups[group] if watcher.rule.for_.timed]:
            waits = {tick_number(watcher.rule.for_.size, stretch.every) for watcher in waiting}
            deadlines = np.array([w.deadline for w in waiting if w.deadline is not None])
            numbers = stretch.including(
                numbers, stretch.around(deadlines), *(numbers + wait for wait in waits)
            )
        return stretch.ticks(numbers)

    def _fades(
        self, group: _Group, half_life: float, outcomes: Outcomes, ticks: Ticks
    ) -> Iterator[Floats]:
        """When, between the ticks, decay takes a class out or a rule under its `min_support`.

        Decay changes no ratio, so nothing else can happen there.
        """
        supports = {
            (w.figure, w.rule.min_support) for w in self._groups[group] if w.rule.min_support
        }
        following = np.append(ticks.times[1:], -np.inf)
        for run, counts in self._tally.preview(*group, outcomes, ticks):
            trials = (
                figure.trials(counts, self._tally.classes) / least for figure, least in supports
            )
            margins = np.vstack([counts.involved / PRESENT, *trials])
            times = run.times + half_life * np.log2(np.maximum(margins, 1))
            yield times[(margins > 0.999) & (times < following[: len(run)])]
            following = following[len(run) :]
