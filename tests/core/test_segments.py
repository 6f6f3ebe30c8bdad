import math
import random

import numpy as np
import pandas as pd
import pytest

from monitor import InputError, Last, Monitor
from tests.core.test_windows import KINDS, SPECS, close
from tests.oracle import WINDOWS, expected, held, in_batches, lookup, stream


@pytest.mark.parametrize("seed", range(6))
def test_a_value_has_the_figures_of_the_windows_own_outcomes_with_that_value(seed):
    classes, positive, headline = list(KINDS.values())[seed % 3]
    rng, events = random.Random(seed), stream(seed, 90, classes, weighted=seed % 2)
    values = [None] * 12 + rng.choices(["DE", "FR", None], k=78)
    value_of = {id(event): value or "(none)" for event, value in zip(events, values, strict=True)}
    monitor, done = Monitor(positive, WINDOWS), 0
    for batch in in_batches(list(zip(events, values, strict=True)), seed):
        if len(batch) < 8:
            for e, value in batch:
                monitor.update(
                    e.label, e.prediction, e.weight, e.time, segments=value and {"land": value}
                )
        else:
            labels, predictions, times, weights = map(
                list, zip(*(e for e, _ in batch), strict=True)
            )
            land = {"land": [value for _, value in batch]}
            monitor.update_many(labels, predictions, weights=weights, times=times, segments=land)
        done += len(batch)
        for name, spec in SPECS.items() if any(values[:done]) else ():
            rows = monitor.report()["windows"][name]["segments"]["land"]
            window = held(spec, events[:done], max(event.time for event in events[:done]))
            for value in ("DE", "FR", "(none)"):
                want = expected(
                    [pair for pair in window if value_of[id(pair[0])] == value], headline, 1
                )
                assert monitor[name].segment("land", value).recall() == close(want["recall",])
                assert (value in rows) == bool(want["outcomes",])
                for path in [("outcomes",), ("precision",), ("fbeta", "1"), ("accuracy",)] * (
                    value in rows
                ):
                    assert lookup(rows[value], path) == close(want[path])


@pytest.mark.parametrize("at_once", [1, 77, 1000])
def test_a_user_id_gives_200_values_and_other(at_once):
    monitor, users = Monitor(), np.arange(1000)[::-1] % 500
    for start in range(0, 1000, at_once):
        part = users[start : start + at_once]
        monitor.update_many(part % 2, part % 2, segments=pd.DataFrame({"user": part}))
    report = monitor.report()
    rows = report["windows"]["all"]["segments"]["user"]
    assert list(rows) == [*map(str, range(300, 500)), "(other)"]
    assert sum(row["outcomes"] for row in rows.values()) == 1000
    assert 'segment "user" has more than 200 values' in report["notices"][0]


def test_spellings_of_one_value_and_values_that_are_none():
    monitor = Monitor()
    for value in (2015, 2015.0, " 2015", None, "", math.nan, "NA", [1], 0.5):
        monitor.update(1, 1, segments={"s": value})
    rows = monitor.report()["windows"]["all"]["segments"]["s"]
    assert {value: row["outcomes"] for value, row in rows.items()} == {
        "0.5": 1,
        "2015": 3,
        "NA": 1,
        "(none)": 3,
        "(other)": 1,
    }


def test_the_callers_map_may_be_reused():
    monitor, segments = Monitor(), {}
    for value in "aab":
        segments["s"] = value
        monitor.update(1, 1, segments=segments)
    assert monitor["all"].segment("s", "a").outcomes() == 2
    assert math.isnan(monitor["all"].segment("s", "never seen").recall())


@pytest.mark.parametrize("segments", ["DE", ["DE"], {1: "DE"}, {str(n): 1 for n in range(33)}])
def test_bad_segments_count_nothing(segments):
    monitor = Monitor()
    monitor.update(1, 1)
    with pytest.raises(InputError, match="segments"):
        monitor.update(1, 1, segments=segments)
    assert (monitor["all"].outcomes(), monitor.report()["windows"]["all"]["segments"]) == (1, {})


def test_thousands_of_classes_are_read_a_few_values_at_a_time():
    labels = np.arange(30_000) % 3000
    monitor = Monitor(windows={"w": Last(10)})
    monitor.update_many(labels, labels, segments={"s": np.arange(30_000) % 199})
    rows = monitor.report()["windows"]["all"]["segments"]["s"]
    assert (len(rows), {row["recall"] for row in rows.values()}) == (199, {1})
