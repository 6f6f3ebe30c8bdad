"""The engine skips ticks and computes many at once. A naive model visits every one."""

import itertools
import math
import random

import numpy as np
import pytest

from monitor.alerts.rules import Listener
from monitor.config.schema import Model, Rule, Window
from monitor.core.clocks import RecordClock
from monitor.core.spans import parse_span
from monitor.engine import Engine
from monitor.ingest.records import Records
from monitor.reporting import report_of
from monitor.store.file import StateFile
from monitor.store.shelf import Shelf
from tests.oracle import START, WINDOWS, Event, held, in_batches, present, stream


def naive_reading(rule, window):
    def sums(name, test):
        chosen = [
            (e.weight * share, share) for e, share in window if str(e.label) == name and test(e)
        ]
        return sum(weight for weight, _ in chosen), sum(share for _, share in chosen)

    def recall(name):
        actual = sums(name, lambda e: True)[0]
        return sums(name, lambda e: e.label == e.prediction)[0] / actual if actual else math.nan

    if not (classes := present(window)) or not any(e.weight for e, _ in window):
        return math.nan, 0
    if rule.average:
        return np.nansum([recall(c) for c in classes]) / len(classes), sum(s for _, s in window)
    return recall("1"), sums("1", lambda e: True)[1]


def naive_changes(rule, events, ticks):
    state, since = None, None
    for time, count in ticks:
        value, trials = naive_reading(rule, held(WINDOWS.get(rule.window), events[:count], time))
        value, progress = round(value, 11), time if rule.for_.timed else count
        seeing = not math.isnan(value) and round(trials, 8) >= rule.min_support
        if state == "firing":
            new = "resolved" if seeing and value >= rule.resolve_at else "firing"
        elif seeing and value < rule.below:
            since = since if state == "pending" else progress
            new = "firing" if progress - since >= rule.for_.size else "pending"
        else:
            new = "ok" if seeing else "no_data"
        if new != state:
            yield rule.name, new, time, count
        state = "ok" if new == "resolved" else new


def every_tick(events, every):
    clock = list(itertools.accumulate((event.time for event in events), max))
    if every.timed:
        numbers = range(math.ceil(clock[0] / every.size), math.ceil(clock[-1] / every.size))
        ticks = [(n * every.size, sum(time <= n * every.size for time in clock)) for n in numbers]
    else:
        ticks = [(clock[n - 1], n) for n in range(every.size, len(events) + 1, every.size)]
    return [*ticks, (clock[-1], len(events))]


def engine_after(rules, every, batches, clock, changes):
    windows = {
        name: Window(**{"last" if name in ("last", "minute") else "half_life": spec})
        for name, spec in WINDOWS.items()
    }
    model = Model(positive="1", classes=["0", "1", "2"], windows=windows, alerts=rules)
    shelf = Shelf(StateFile(None), "m")
    engine = Engine(
        model, every, model.new_vocabulary(), shelf, clock, Listener(changes.append), not rules
    )
    for batch in batches:
        engine.take(Records(*map(np.array, zip(*batch, strict=True))))
    engine.finish()
    return engine


def run(rules, every, batches, clock):
    engine_after(rules, every, batches, clock, changes := [])
    return sorted((c.rule.name, c.state, c.time, c.position) for c in changes)


@pytest.mark.parametrize("every", ["2s", "7s", "3"])
@pytest.mark.parametrize("seed", range(8))
def test_alerts_are_those_of_evaluating_at_every_tick(seed, every):
    rng, every = random.Random(seed), parse_span(every)
    events = stream(seed, 90, (0, 1, 1, 2), weighted=seed % 2)
    rules = [
        Rule(
            name=f"{window} {average}",
            metric="recall",
            window=window,
            average=average,
            below=0.7,
            resolve_at=rng.choice([0.7, 0.75]),
            for_=parse_span(rng.choice([0, 4, "5s", "31s", "2m"])),
            min_support=rng.choice([0, 1, 2, 3]),
        )
        for window in ("all", *WINDOWS)
        for average in (None, "macro")
    ]
    ticks = every_tick(events, every)
    want = sorted(change for rule in rules for change in naive_changes(rule, events, ticks))
    assert any(state == "firing" for _, state, *_ in want)
    for batches in ([events], [[event] for event in events], in_batches(events, seed)):
        clock = RecordClock(lambda: 2 * START, np.array([events[0].time]))
        assert run(rules, every, batches, clock) == want


def test_fifty_silent_years_of_millisecond_ticks_are_skipped():
    events = [Event(1, 0, 0.0), Event(1, 1, START)]
    rule = Rule(
        name="A", metric="recall", window="fading", below=0.4, min_support=0, for_=parse_span("3s")
    )
    changes = run([rule], parse_span("1ms"), [events], RecordClock(lambda: START, np.zeros(1)))
    assert changes == [("A", "firing", 3, 1), ("A", "pending", 0, 1), ("A", "resolved", START, 2)]


@pytest.mark.parametrize("every", ["5s", "4"])
def test_the_history_is_that_of_every_tick_with_30_trials(every):
    events, every = stream(3, 700, (1, 1, 1, 0)), parse_span(every)
    events = [event._replace(time=START + (event.time - START) / 8) for event in events]
    clock = RecordClock(lambda: 2 * START, np.array([events[0].time]))
    report = report_of(engine_after([], every, in_batches(events, 0), clock, []), [])
    for window in ("all", "minute", "fading"):
        rule = Rule(name="", metric="recall", window=window)
        windows = (
            held(WINDOWS.get(window), events[:n], t)
            for t, n in dict.fromkeys(every_tick(events, every))
        )
        values = [
            value for value, trials in (naive_reading(rule, w) for w in windows) if trials >= 30
        ]
        want = np.quantile(values, [0, 0.01, 0.5], method="inverted_cdf")
        assert list(report["windows"][window]["history"]["recall"].values()) == pytest.approx(
            want, abs=1e-4
        )
