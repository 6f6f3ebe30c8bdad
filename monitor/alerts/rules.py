"""All of one model's rules: taking them through each flow, and counting it as they go."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from monitor.alerts.board import Alert, Board
from monitor.alerts.drop import Drop
from monitor.alerts.evaluator import Evaluator
from monitor.alerts.explain import Evidence, explain
from monitor.alerts.flow import Flow
from monitor.alerts.members import SavedRule
from monitor.alerts.recent import Recent
from monitor.alerts.retirement import retirements_in
from monitor.alerts.silence import Silence
from monitor.alerts.states import Change, Retirement, Watcher
from monitor.alerts.threshold import Threshold
from monitor.config.schema import Model, Rule
from monitor.core.forecast import Forecast
from monitor.core.outcomes import Outcomes
from monitor.core.report import Report
from monitor.core.sightings import Sightings
from monitor.core.spans import Span
from monitor.core.tally import Tally
from monitor.core.ticks import Ticks
from monitor.core.vocabulary import Vocabulary
from monitor.core.windowed import Notes

Check: TypeAlias = Threshold | Drop | Silence


@dataclass(frozen=True)
class Listener:
    """Who hears of the rules. Without `change`, only firings and resolutions are worked out."""

    change: Callable[[Change], None] | None = None
    alert: Callable[[Alert], None] = lambda alert: None
    link: str | None = None
    """Where to look, for the end of each explanation."""
    timeline: int | None = None
    """How many changes to keep."""


@dataclass(frozen=True)
class SavedRules:
    """The names of the fields are part of the state file's format."""

    time: float
    rules: dict[str, SavedRule]
    sightings: dict[str, Sightings]
    """By segment."""
    retirements: dict[str, list[Retirement]]
    recent: list[Outcomes]
    alerts: list[Alert]
    timeline: list[Report]


def check_of(
    rule: Rule, model: Model, vocabulary: Vocabulary, now: float | None, verbose: bool = False
) -> Check:
    """`now` is None without a clock."""
    if rule.kind == "silence":
        source = model.watched_sources()[rule.source] if rule.source else None
        return Silence(rule, source, now or 0.0)
    if rule.kind == "drop":
        return Drop(rule, vocabulary, model, now is not None)
    return Threshold(rule, vocabulary, verbose)


def _reads_predictions(check: Check) -> bool:
    return not isinstance(check, Silence) and not check.probe.figure.metric.needs_labels


class Rules:
    def __init__(
        self,
        model: Model,
        every: Span,
        tally: Tally,
        forecast: Forecast,
        has_clock: bool,
        listener: Listener,
    ) -> None:
        now, verbose = tally.now if has_clock else None, listener.change is not None
        self.checks = {
            r.name: check_of(r, model, tally.vocabulary, now, verbose) for r in model.alerts
        }
        self.board = Board(has_clock, listener.timeline, listener.alert)
        self.holding = False
        """While this is set, time passes without an alert firing."""
        self._model, self._every, self._listener = model, every, listener
        self._tally, self._forecast = tally, forecast
        self._drops = [check for check in self.checks.values() if isinstance(check, Drop)]
        self._silences = [check for check in self.checks.values() if isinstance(check, Silence)]
        self._recent = Recent(), Recent()
        """Of outcomes, and of predictions."""
        self._narrowed: dict[tuple[str, float], list[Threshold | Drop]] = defaultdict(list)
        """By segment, and the time after which its values retire."""
        for check in self.checks.values():
            if has_clock and check.rule.segment and not isinstance(check, Silence):
                after = check.rule.retire_after or model.retire_after
                self._narrowed[check.rule.segment, after.size].append(check)
        self._sightings = {key: Sightings() for key in self._narrowed}
        self._saved_at = -math.inf
        self.watch({})

    def watch(self, others: Mapping[Span, list[Watcher]]) -> None:
        """Have these read too, every so often. Watchers with the same ticks share that work."""
        thresholds = [check for check in self.checks.values() if isinstance(check, Threshold)]
        watchers: dict[Span, list[Watcher]] = {
            self._every: [each for each in thresholds if not _reads_predictions(each)]
        }
        for stride, group in others.items():
            watchers.setdefault(stride, []).extend(group)
        self._evaluators = [Evaluator(group, self._tally, span) for span, group in watchers.items()]
        early = filter(_reads_predictions, thresholds)
        self._evaluators.append(Evaluator(early, self._forecast, self._every))

    @property
    def need_no_labels(self) -> bool:
        """Whether any rule can fire before a label has come."""
        return bool(self._silences) or any(map(_reads_predictions, self.checks.values()))

    def is_due(self, now: float) -> bool:
        """Whether there is something to do even if no record comes."""
        if any(each.is_due(now) for each in self._evaluators):
            return True
        news = (drop.has_news for drop in self._drops)
        return not self.holding and (any(news) or any(s.is_due(now) for s in self._silences))

    def _tally_of(self, check: Check) -> Tally:
        return self._forecast.tally if _reads_predictions(check) else self._tally

    def take(self, flow: Flow) -> None:
        """Evaluate the rules at each moment of the flow, and count it."""
        retired_at = np.array([each.time for each in self._retirements(flow)])
        held = self.holding and self._every.timed
        changes = [
            c for each in self._evaluators if not held for c in each.through(flow, retired_at)
        ]
        for drop in self._drops:
            leg, tally = (
                flow.predictions if _reads_predictions(drop) else flow.outcomes,
                self._tally_of(drop),
            )
            changes += [] if self.holding else drop.catch_up(tally.now, tally.outcomes)
            changes += drop.through(leg, tally.outcomes, held)
        for silence in self._silences:
            changes += silence.through(flow, self._tally.outcomes, self.holding)
        self._count(flow, changes)

    def once_more(self) -> None:
        """Evaluate now, whether or not a tick is due."""
        changes = [change for each in self._evaluators for change in each.once_more()]
        self._count(Flow(self._tally.now), changes)

    def _retirements(self, flow: Flow) -> Iterator[Retirement]:
        for (segment, after), seen in self._sightings.items():
            for retirement in retirements_in(flow, segment, seen, after):
                for check in self._narrowed[segment, after]:
                    check.retirements.append(retirement)
                yield retirement

    def _count(self, flow: Flow, changes: list[Change]) -> None:
        """Counting stops at each alert that fires, so that its explanation is as of then."""
        starts = self._tally.outcomes, self._forecast.tally.outcomes
        placed = []
        for change in changes:
            early, outcome = _reads_predictions(self.checks[change.rule.name]), change.position
            if early:
                tick = Ticks.one(change.position - starts[1], change.time)
                timed = self._every.timed and change.rule.kind == "threshold"
                outcome = starts[0] + int(flow.outcomes_by(tick, timed)[0])
            placed.append((change.time, outcome, change.position, change.rule.name, early, change))
        for _, outcome, _, _, early, change in sorted(placed, key=lambda row: row[:4]):
            if change.state == "firing" and change.rule.kind != "silence":
                self._count_to(flow, early, starts[early], change.position, change.time)
            self.announce(change, outcome, change.position if early else None)
        # Where every record is whole and nothing has fired, the two legs have the same times.
        alike = flow.outcomes.outcomes.times is flow.predictions.outcomes.times and not placed
        notes: Notes | None = defaultdict(dict) if alike else None
        for early, leg in (False, flow.outcomes), (True, flow.predictions):
            self._count_to(
                flow, early, starts[early], starts[early] + len(leg.outcomes), flow.now, notes
            )
        self._forecast.calibrate(flow.outcomes.outcomes)

    def _count_to(
        self,
        flow: Flow,
        early: bool,
        start: int,
        position: int,
        now: float,
        notes: Notes | None = None,
    ) -> None:
        tally = self._forecast.tally if early else self._tally
        outcomes = (flow.predictions if early else flow.outcomes).outcomes
        if position - tally.outcomes < len(outcomes):
            outcomes = outcomes[tally.outcomes - start : position - start]
        (self._forecast if early else self._tally).add(outcomes, now, notes)
        if any(self._tally_of(drop) is tally for drop in self._drops):
            self._recent[early].add(outcomes)

    def announce(self, change: Change, outcome: int, predictions: int | None = None) -> None:
        if change.is_major:
            change = replace(change, explanation="\n".join(filter(None, self._explanation(change))))
            self.board.post(change, outcome, predictions)
        if self._listener.change:
            self._listener.change(change)

    def _explanation(self, change: Change) -> Iterator[str | None]:
        yield f"{change.summary}."
        yield change.explanation
        if change.state == "firing":
            if not isinstance(check := self.checks[change.rule.name], Silence):
                tally = self._tally_of(check)
                evidence = Evidence(tally, check.rule.window)
                if isinstance(check, Drop):
                    evidence = self._recent[_reads_predictions(check)].evidence(
                        change, check.probe, tally
                    )
                yield from explain(change, check.probe, evidence, tally)
            yield self._listener.link

    def withdraw(self, rule: Rule, now: float, why: str, still_runs: bool) -> None:
        """End the alerts that a rule no longer stands behind, so that others hear of that too."""
        standings = self.checks[rule.name].standings(now) if still_runs else []
        firing = {standing.member for standing in standings if standing.state == "firing"}
        for alert in [alert for alert in self.board.alerts.values() if alert.name == rule.name]:
            if alert.blind and not still_runs:
                self.board.end(alert.key, now, why)
            elif not alert.blind and alert.member not in firing:
                at = self._tally.outcomes
                self.announce(Change(rule, alert.member, "resolved", now, at, math.nan, 0, why), at)

    def reset(self, name: str, now: float) -> None:
        """Accept the present as normal: for the members that fire, or if none does, for all."""
        check = self.checks[name]
        if isinstance(check, Silence):
            check.reset(now)
        else:
            firing = {s.member for s in check.standings(now) if s.state == "firing"}
            listed = firing or {standing.member for standing in check.standings(now)}
            check.reset(np.array([member in listed for member in check.probe.members()], bool), now)
        self.withdraw(check.rule, now, "it was reset", still_runs=True)

    def resume(self, now: float) -> None:
        """The time for which the service was stopped is no silence, and makes no rule blind."""
        downtime = max(0.0, now - max(self._saved_at, self._tally.now))
        for check in self.checks.values():
            if not isinstance(check, Silence) and "blind_since" in check.members.whole:
                check.members.whole["blind_since"] += downtime
            if not isinstance(check, Threshold):
                check.resume(downtime)

    def save(self, now: float) -> SavedRules:
        checks = self.checks.items()
        return SavedRules(
            now,
            {n: c.save() if isinstance(c, Silence) else c.members.save() for n, c in checks},
            {segment: seen for (segment, _), seen in self._sightings.items()},
            {n: c.retirements for n, c in checks if isinstance(c, Threshold)},
            [recent.all() for recent in self._recent],
            list(self.board.alerts.values()),
            list(self.board.timeline),
        )

    def restore(self, saved: SavedRules) -> None:
        for name, rule in saved.rules.items():
            if isinstance(check := self.checks[name], Silence):
                check.restore(rule)
                continue
            check.members.restore(rule)
            check.retirements = list(saved.retirements.get(name, ()))
        for key in self._sightings:
            self._sightings[key] = deepcopy(saved.sightings.get(key[0], self._sightings[key]))
        for recent, outcomes in zip(self._recent, saved.recent, strict=False):
            recent.add(outcomes)
        self._saved_at = saved.time
        self.board.restore(saved.alerts, saved.timeline, self._model.alerts)
