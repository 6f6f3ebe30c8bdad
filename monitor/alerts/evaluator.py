"""Evaluating one model's rules at every tick that a batch of outcomes spans."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from monitor.alerts.schedule import Stretch, tick_number, ticks_by_count
from monitor.alerts.states import Change, Readings
from monitor.alerts.threshold import Threshold
from monitor.config.schema import Rule
from monitor.core.arrays import Floats
from monitor.core.counts import PRESENT, Counts
from monitor.core.outcomes import NO_OUTCOMES, Outcomes
from monitor.core.spans import Span
from monitor.core.tally import Tally
from monitor.core.ticks import Ticks
from monitor.core.windows import HalfLife
from monitor.core.windows.last_steps import LastSteps


class Evaluator:
    def __init__(self, rules: list[Rule], tally: Tally, every: Span) -> None:
        self.alerts = [Threshold(rule, tally.classes) for rule in rules]
        self._tally = tally
        self._every = every
        self._by_window: dict[str, list[Threshold]] = defaultdict(list)
        for alert in self.alerts:
            self._by_window[alert.rule.window].append(alert)

    def is_due(self, now: float) -> bool:
        """Whether time alone has brought a tick."""
        size = self._every.size
        return self._every.timed and tick_number(now, size) > tick_number(self._tally.now, size)

    def through(self, outcomes: Outcomes, arrivals: Floats, now: float) -> list[Change]:
        """Evaluate at each tick up to `now`. Call it before the outcomes are added to the tally."""
        tally, size = self._tally, self._every.size
        if self._every.timed:
            stretch = Stretch(size, tally.now, now, arrivals)
            ticks = {name: self._ticks(name, outcomes, stretch) for name in self._by_window}
        else:
            shared = ticks_by_count(int(size), tally.outcomes, arrivals)
            ticks = dict.fromkeys(self._by_window, shared)
        return self._evaluate(outcomes, ticks)

    def once_more(self) -> list[Change]:
        """Evaluate now, whether or not a tick is due."""
        return self._evaluate(
            NO_OUTCOMES, dict.fromkeys(self._by_window, Ticks.one(0, self._tally.now))
        )

    def _evaluate(self, outcomes: Outcomes, ticks: dict[str, Ticks]) -> list[Change]:
        changes: list[Change] = []
        for window, alerts in self._by_window.items():
            for run, counts in self._tally.preview(window, outcomes, ticks[window]):
                counted = run.cuts + self._tally.outcomes
                for alert in alerts:
                    values = alert.figure.value(counts, self._tally.classes)
                    readings = Readings(run.times, counted, values, self._trials(alert, counts))
                    changes += alert.evaluate(readings)
        return sorted(changes, key=lambda change: (change.time, change.outcome, change.rule.name))

    def _trials(self, alert: Threshold, counts: Counts) -> Floats:
        trials: Floats = alert.figure.trials(counts, self._tally.classes)
        return trials

    def _ticks(self, name: str, outcomes: Outcomes, stretch: Stretch) -> Ticks:
        """The ticks at which the window may have changed, or a wait may have run out."""
        window, spec = self._tally.windows[name], self._tally.specs[name]
        numbers = stretch.busy
        if len(numbers) and len(numbers) <= numbers[-1] - numbers[0]:
            if isinstance(window, LastSteps):
                numbers = stretch.including(
                    numbers, stretch.around(window.expiries(outcomes.times))
                )
            elif isinstance(spec, HalfLife) and spec.timed:
                fades = self._fades(name, spec.span.size, outcomes, stretch.ticks(numbers))
                numbers = stretch.including(numbers, *map(stretch.around, fades))
            waiting = [alert for alert in self._by_window[name] if alert.rule.for_.timed]
            waits = {tick_number(alert.rule.for_.size, stretch.every) for alert in waiting}
            deadlines = np.array([a.deadline for a in waiting if a.deadline is not None])
            numbers = stretch.including(
                numbers, stretch.around(deadlines), *(numbers + wait for wait in waits)
            )
        return stretch.ticks(numbers)

    def _fades(
        self, name: str, half_life: float, outcomes: Outcomes, ticks: Ticks
    ) -> Iterator[Floats]:
        """When, between the ticks, decay takes a class out or a rule under its `min_support`.

        Decay changes no ratio, so nothing else can happen there.
        """
        alerts = [alert for alert in self._by_window[name] if alert.rule.min_support]
        following = np.append(ticks.times[1:], -np.inf)
        for run, counts in self._tally.preview(name, outcomes, ticks):
            supports = (self._trials(alert, counts) / alert.rule.min_support for alert in alerts)
            margins = np.vstack([counts.involved / PRESENT, *supports])
            times = run.times + half_life * np.log2(np.maximum(margins, 1))
            yield times[(margins > 0.999) & (times < following[: len(run)])]
            following = following[len(run) :]
