"""One model's pipeline: join, evaluate, count. `run` and `replay` differ in their clock."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from monitor.alerts import blindness
from monitor.alerts.flow import Flow, Heard, Leg
from monitor.alerts.hindsight import Hindsight
from monitor.alerts.rules import Listener, Rules, SavedRules
from monitor.config.needs import refuse_what_needs_time
from monitor.config.schema import HTTP, Model, Rule
from monitor.core.clocks import Clock
from monitor.core.forecast import Forecast, as_predictions
from monitor.core.inheritance import Recoding, inherit, inherit_forecast
from monitor.core.metrics import METRICS
from monitor.core.outcomes import Outcomes, concatenate
from monitor.core.report import Fates
from monitor.core.saved import SavedForecast, SavedTally
from monitor.core.sightings import Sightings
from monitor.core.snapshot import Snapshot
from monitor.core.spans import Span, parse_span
from monitor.core.tally import Tally
from monitor.core.vocabulary import Vocabulary
from monitor.ingest.accounts import Counted
from monitor.ingest.join import Join, Progress
from monitor.ingest.join.pairing import weighed
from monitor.ingest.records import Records
from monitor.ingest.rows import REASONS
from monitor.store.shelf import Shelf

_EVERY_WITHOUT_TIMES = parse_span(100)
_NO_ONE = Listener()


@dataclass(frozen=True)
class SavedEngine:
    """The names of the fields are part of the state file's format."""

    tally: SavedTally
    forecast: SavedForecast
    places: dict[str, Sightings]
    join: Progress
    rules: SavedRules
    taken: int
    labels: int
    rejected: dict[str, int]
    future: int


class Engine:
    """Without a clock, duration windows are left out and rules that need time are refused.

    A `history` is read to its end before anything expires. Its report says how windows ranged,
    and if it is `drawn`, its hindsight has their lines.
    """

    def __init__(
        self,
        model: Model,
        every: Span,
        vocabulary: Vocabulary,
        shelf: Shelf,
        clock: Clock | None,
        listener: Listener = _NO_ONE,
        history: bool = False,
        drawn: bool = False,
    ) -> None:
        windows = model.window_specs()
        if clock is None:
            windows = {name: spec for name, spec in windows.items() if not spec.timed}
            every = _EVERY_WITHOUT_TIMES if every.timed else every
            refuse_what_needs_time(model)
        self.join = Join(model.labels, vocabulary, shelf)
        self.rejected: Counter[str] = Counter(dict.fromkeys(REASONS, 0))
        self._taken = self.labels = 0
        self.told: list[str] = []
        """The notices of whoever last sent counts."""
        self.model, self._clock = model, clock
        self.tally = Tally(vocabulary, windows, model.betas, model.min_recalls)
        early = any(rule.metric == "predicted_rate" for rule in model.alerts)
        self.forecast = Forecast(self.tally, model.segments if early else ())
        for counts in self.tally, self.forecast:
            counts.add(Leg().outcomes, self.now())
        self.rules = Rules(model, every, self.tally, self.forecast, clock is not None, listener)
        self.hindsight = None
        if history:
            self.hindsight = Hindsight(self.tally, every, clock is not None, drawn)
            self.rules.watch(self.hindsight.watchers)

    def now(self) -> float:
        return max(self._clock.now(), self.tally.now) if self._clock else 0.0

    @property
    def time(self) -> float:
        """How far the windows have been moved."""
        return self.tally.now

    @property
    def outcomes(self) -> int:
        return self.tally.outcomes

    def take(self, records: Records) -> None:
        """Join and count some records, evaluating the rules at every tick on the way."""
        times = arrivals = np.zeros(len(records))
        if self._clock:
            times, arrivals = self._clock.place_many(records.times)
            arrivals = np.maximum(arrivals, self.time)
        self._taken += len(records)
        has_label = records.labels >= 0
        self.labels += int(np.count_nonzero(has_label))
        now, order = float(arrivals[-1]), np.arange(len(records))
        met = self.join.add(records, times, now)
        outcomes = Leg(met.outcomes, arrivals[met.completed_by], order[met.completed_by])
        predictions = Leg(
            as_predictions(met.predictions), arrivals[met.predicted_by], order[met.predicted_by]
        )
        if self.hindsight and self.hindsight.counts_arrivals:
            self.hindsight.count(predictions.arrivals, arrivals[has_label])
        if self.hindsight and self.join.delays_all:
            if not self.rules.need_no_labels:
                self.forecast.add(predictions.outcomes, now)
                return
            # Such rules must see outcomes when they came, at the price of needing sorted files.
            outcomes = self._assumed(concatenate([*self.join.expire(now - self.join.wait)]))
            predictions = replace(predictions, order=predictions.arrivals)
        heard = Heard(arrivals, records.predictions >= 0, has_label, records.sources)
        self.rules.take(Flow(now, outcomes, predictions, heard))

    def take_counted(self, counted: Counted) -> None:
        """Count each entry so many times, as if its records had come one by one."""
        records, account, now = counted.records, counted.account, self.now()
        labelled = self.join.credit(counted)
        self.told = account.notices
        self._taken += account.read - sum(each.count for each in account.rejected)
        self.labels += account.labels
        times = self._clock.place_many(records.times)[0] if self._clock else records.times
        placed = weighed(records.at(times))
        for rows in counted.order(self.outcomes):
            order, arrivals = np.arange(len(rows)), np.full(len(rows), now)
            known, new = records.labels[rows] >= 0, ~counted.predicted_before[rows]
            outcomes = Leg(placed[rows[known]], arrivals[known], order[known])
            predictions = Leg(as_predictions(placed[rows[new]]), arrivals[new], order[new])
            self.rules.take(Flow(now, outcomes, predictions))
        predicted = counted.counts @ ~counted.predicted_before
        predicts, labels = np.array([[predicted], [account.labels + labelled]]) > 0
        watched = self.model.watched_sources()
        source = np.array([watched[HTTP]]) if HTTP in watched else None
        self.rules.take(Flow(now, heard=Heard(np.array([now]), predicts, labels, source)))

    def _assumed(self, outcomes: Outcomes) -> Leg:
        """Outcomes that became known as their wait ended."""
        times = np.minimum(outcomes.times, self.now())
        arrivals = np.maximum.accumulate(np.maximum(times, self.time))
        return Leg(outcomes.at(times), arrivals, arrivals)

    def expire(self, horizon: float) -> None:
        """Stop waiting for the other half of anything from before the horizon."""
        for leg in map(self._assumed, filter(len, self.join.expire(horizon))):
            self.rules.take(Flow(float(leg.arrivals[-1]), leg))

    def is_due(self) -> bool:
        """Whether time alone has given the rules something to do."""
        return self.rules.is_due(self.now())

    def keep_time(self) -> None:
        self.rules.take(Flow(self.now()))

    def look_for_blindness(self) -> bool:
        usual = self.model.no_data_after
        return blindness.look_for_blindness(self.rules, self.forecast, usual, self.now())

    def finish(self) -> None:
        """A history has ended, perhaps between ticks. Only now can no other half be to come."""
        if self._clock:
            goal = self.join.last_horizon(self.now())
            while self.join.progress.horizon < goal:
                self.expire(self.join.stride(goal))
            self.keep_time()
        self.rules.once_more()

    def save(self) -> SavedEngine:
        """Call it in a transaction: the join writes its own part to the shelf."""
        return SavedEngine(
            self.tally.save(),
            self.forecast.save(),
            {name: segment.sightings for name, segment in self.tally.vocabulary.segments.items()},
            self.join.save(),
            self.rules.save(self.now()),
            self._taken,
            self.labels,
            dict(self.rejected),
            self.fates().future,
        )

    def restore(self, saved: SavedEngine) -> None:
        """Take up where an engine with the same model left off. The vocabulary comes first."""
        self.tally.restore(saved.tally)
        self.forecast.restore(saved.forecast)
        for name, segment in self.tally.vocabulary.segments.items():
            segment.sightings = saved.places.get(name, segment.sightings)
        self.join.progress, self._taken, self.labels = saved.join, saved.taken, saved.labels
        self.rules.restore(saved.rules)
        self.rejected.update(saved.rejected)
        if self._clock:
            self._clock.future = saved.future

    def succeed(self, old: "Engine", saved: SavedEngine) -> None:
        """Take over what an engine with other settings has just saved, as far as it still holds."""
        used = old.tally.counts("all", old.time).present | old.join.classes_used()
        recoding = Recoding.between(old.tally.vocabulary, self.tally.vocabulary, used)
        specs = old.tally.specs
        same = {name for name, spec in self.tally.specs.items() if specs.get(name) == spec}
        meanings = [self._meaning(rule) for rule in self.model.alerts]
        kept = {
            r.name: saved.rules.rules[r.name]
            for r in old.model.alerts
            if old._meaning(r) in meanings
        }
        self.restore(
            replace(
                saved,
                tally=inherit(saved.tally, recoding, same),
                forecast=inherit_forecast(saved.forecast, recoding, same),
                rules=replace(saved.rules, rules=kept, recent=[]),
            )
        )
        self.join.inherit(recoding)
        for rule in old.model.alerts:
            runs = rule.name in kept
            why = "its class was merged into another" if runs else "the rule was changed or removed"
            self.rules.withdraw(rule, self.now(), why, runs)

    def _meaning(self, rule: Rule) -> object:
        """Rules that differ in this are different rules."""
        metric = METRICS.get(rule.metric)
        of_a_class = metric and (metric.per_class or metric.needs_scores) and rule.each != "class"
        whose = of_a_class and (rule.class_ or rule.average or self.tally.classes.positive)
        essence = structs.replace(rule, annotations={}, no_data_after=None, retire_after=None)
        return essence, whose, self.tally.specs.get(rule.window)

    def snapshot(self) -> Snapshot:
        return self.forecast.added_to(self.tally.snapshot(now := self.now()), now)

    def fates(self) -> Fates:
        rejected, join = self.rejected.total(), self.join.progress
        halves = join.duplicate, join.conflicting, join.expired, join.waiting
        future = self._clock.future if self._clock else 0
        return Fates(self._taken + rejected, rejected, *halves, future)
