"""One model's pipeline: count, evaluate, report. `run` and `replay` differ only in their clock."""

from collections import deque
from collections.abc import Callable

import numpy as np

from monitor.alerts.evaluator import Evaluator
from monitor.alerts.states import Change
from monitor.alerts.threshold import describe
from monitor.config.schema import Model
from monitor.core.clocks import Clock
from monitor.core.messages import InputError, quote
from monitor.core.notices import class_notices, time_notices
from monitor.core.outcomes import NO_OUTCOMES, Outcomes
from monitor.core.report import Records, Report, model_report
from monitor.core.spans import Span, parse_span
from monitor.core.tally import Snapshot, Tally
from monitor.core.times import format_time
from monitor.ingest.decoder import Decoder
from monitor.prometheus import Status

_EVERY_WITHOUT_TIMES = parse_span(100)


class Engine:
    """Without a clock, duration windows are left out and rules that need time are refused."""

    def __init__(
        self,
        model: Model,
        every: Span,
        decoder: Decoder,
        clock: Clock | None,
        on_change: Callable[[Change], None] = lambda change: None,
        timeline: int | None = None,
    ) -> None:
        windows = model.window_specs()
        if clock is None:
            windows = {name: spec for name, spec in windows.items() if not spec.timed}
            every = _EVERY_WITHOUT_TIMES if every.timed else every
            _refuse_timed_rules(model)
        self.decoder = decoder
        self._clock = clock
        self._tally = Tally(decoder.classes, windows, model.betas)
        self._tally.add(NO_OUTCOMES, self._now())
        self._evaluator = Evaluator(model.alerts, self._tally, every)
        self._on_change = on_change
        self._timeline: deque[Change] = deque(maxlen=timeline)

    def _now(self) -> float:
        return max(self._clock.now(), self._tally.now) if self._clock else 0.0

    def count(self, outcomes: Outcomes) -> None:
        """Take in outcomes, evaluating the rules at every tick on the way."""
        times = arrivals = np.zeros(len(outcomes))
        if self._clock:
            times, arrivals = self._clock.place_many(outcomes.times)
            arrivals = np.maximum(arrivals, self._tally.now)
        outcomes, now = outcomes.at(times), float(arrivals[-1]) if len(outcomes) else self._now()
        changes = self._evaluator.through(outcomes, arrivals, now)
        self._tally.add(outcomes, now)
        self._announce(changes)

    def keep_time(self) -> None:
        """Evaluate the rules if a tick has come while no outcome did."""
        if self._evaluator.is_due(self._now()):
            self.count(NO_OUTCOMES)

    def finish(self) -> None:
        """The stream has ended, perhaps between ticks."""
        self._announce(self._evaluator.once_more())

    def _announce(self, changes: list[Change]) -> None:
        for change in changes:
            if change.state in ("firing", "resolved"):
                self._timeline.append(change)
            self._on_change(change)

    def snapshot(self) -> Snapshot:
        return self._tally.snapshot(self._now())

    def _records(self) -> Records:
        rejected = sum(self.decoder.rejected.values())
        return Records(self.decoder.read, rejected, future=self._clock.future if self._clock else 0)

    def notices(self) -> list[str]:
        future = self._records().future
        return [*class_notices(self.snapshot()), *time_notices(future), *self.decoder.notices()]

    def status(self) -> Status:
        states = {alert.rule.name: alert.state for alert in self._evaluator.alerts}
        return Status(self.decoder.read, self.decoder.rejected, self._records().waiting, states)

    def report(self) -> Report:
        report = model_report(self.snapshot(), self._records())
        report["notices"] += self.decoder.notices()
        report["alerts"] = [
            {
                "name": alert.rule.name,
                "labels": alert.rule.labels,
                "annotations": alert.rule.annotations,
                "condition": describe(alert.rule, self._tally.classes),
                "state": alert.state,
                "value": alert.value,
                "trials": alert.trials,
            }
            for alert in self._evaluator.alerts
        ]
        report["timeline"] = [
            {
                "name": change.rule.name,
                "labels": change.rule.labels,
                "state": change.state,
                "time": format_time(change.time) if self._clock else None,
                "outcome": change.outcome,
                "value": change.value,
                "trials": change.trials,
            }
            for change in self._timeline
        ]
        return report


def _refuse_timed_rules(model: Model) -> None:
    timed = {name for name, spec in model.window_specs().items() if spec.timed}
    needs = [
        f"alert {rule.name} "
        + (f"reads window {quote(rule.window)}" if rule.window in timed else f"waits {rule.for_}")
        for rule in model.alerts
        if rule.window in timed or (rule.for_.timed and rule.for_.size)
    ]
    if needs:
        raise InputError(
            f"The records have no times, but {' and '.join(needs)}. Name the field that holds "
            "the time, with --time or `fields`, or give the spans in outcomes."
        )
