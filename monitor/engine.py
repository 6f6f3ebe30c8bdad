"""One model's pipeline: count, evaluate, report. `run` and `replay` differ only in their clock."""

from collections import deque
from collections.abc import Callable

import numpy as np

from monitor.alerts.evaluator import Evaluator
from monitor.alerts.spread import spreads_of
from monitor.alerts.states import Change, Watcher
from monitor.alerts.threshold import Threshold, describe, why_blind
from monitor.config.schema import Model
from monitor.core.clocks import Clock
from monitor.core.messages import InputError, quote
from monitor.core.notices import mismatches, time_notices
from monitor.core.outcomes import NO_OUTCOMES, Outcomes
from monitor.core.report import Records, Report, model_report
from monitor.core.snapshot import Snapshot
from monitor.core.spans import Span, parse_span
from monitor.core.tally import Tally
from monitor.core.times import format_time
from monitor.ingest.decoder import Decoder
from monitor.prometheus import Status

_EVERY_WITHOUT_TIMES = parse_span(100)


class Engine:
    """Without a clock, duration windows are left out and rules that need time are refused.

    `timeline` is how many changes to keep. With `history`, the report says how each window ranged.
    """

    def __init__(
        self,
        model: Model,
        every: Span,
        decoder: Decoder,
        clock: Clock | None,
        on_change: Callable[[Change], None] = lambda change: None,
        timeline: int | None = None,
        history: bool = False,
    ) -> None:
        windows = model.window_specs()
        if clock is None:
            windows = {name: spec for name, spec in windows.items() if not spec.timed}
            every = _EVERY_WITHOUT_TIMES if every.timed else every
            _refuse_timed_rules(model)
        self.decoder = decoder
        self._clock = clock
        self._tally = Tally(decoder.vocabulary, windows, model.betas, model.min_recalls)
        self._tally.add(NO_OUTCOMES, self._now())
        self._alerts = [Threshold(rule, self._tally.classes) for rule in model.alerts]
        self._spreads, stride = spreads_of(self._tally, every) if history else ([], every)
        # Watchers with the same ticks share the work of reading a window.
        watchers: dict[Span, list[Watcher]] = {every: [*self._alerts]}
        watchers.setdefault(stride, []).extend(self._spreads)
        self._evaluators = [Evaluator(group, self._tally, span) for span, group in watchers.items()]
        self.holding = False
        """While this is set, ticks of time pass without an evaluation."""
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
        evaluators = [each for each in self._evaluators if not (self.holding and each.every.timed)]
        changes = [c for each in evaluators for c in each.through(outcomes, arrivals, now)]
        self._tally.add(outcomes, now)
        self._announce(changes)

    def keep_time(self) -> None:
        """Evaluate the rules if a tick has come while no outcome did."""
        if any(each.is_due(self._now()) for each in self._evaluators):
            self.count(NO_OUTCOMES)

    def finish(self) -> None:
        """The stream has ended, perhaps between ticks."""
        self._announce([change for each in self._evaluators for change in each.once_more()])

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
        causes = ((alert.rule.name, why_blind(alert.figure, self._tally)) for alert in self._alerts)
        return [
            *self._tally.notices(),
            *time_notices(self._records().future),
            *self.decoder.notices(),
            *(f"The alert {name} cannot fire: {cause}" for name, cause in causes if cause),
        ]

    def mismatches(self) -> list[str]:
        return mismatches(self._tally.classes, self._tally.counts("all", self._now()))

    def status(self) -> Status:
        states = {alert.rule.name: (alert.state, alert.rule.labels) for alert in self._alerts}
        return Status(self.decoder.read, self.decoder.rejected, self._records().waiting, states)

    def report(self) -> Report:
        report = model_report(self.snapshot(), self._records(), self.notices())
        for spread in self._spreads:
            if spread.figure.class_ == report["positive"]:
                history = report["windows"][spread.rule.window].setdefault("history", {})
                history[spread.rule.metric] = spread.summary()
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
            for alert in self._alerts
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
