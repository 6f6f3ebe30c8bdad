import math
import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from monitor import InputError
from monitor.core.spans import parse_span
from monitor.core.time_columns import parse_times
from monitor.core.times import TimeParser
from tests.oracle import START

SAME_INSTANT = [
    "2026-03-01T10:00:00+02:00",
    "2026-03-01 08:00:00",
    "2026-03-01T08:00:00.000000000Z",
    "2026-03-01t08:00:00z",
    "2026-03-01 08:00:00 UTC",
    "2026-03-01 10:00:00 +0200",
    " 2026-03-01T08:00 ",
    "20260301T080000Z",
    "2026-03-01T03:00:00-05:00",
    "2026/03/01 08:00",
    "2026-3-1 8:00:00",
    "01.03.2026 08:00",
    "1 Mar 2026 8:00 AM",
    "March 1st, 2026, 8:00",
    "01-Mar-2026 08:00:00",
    "Sun, 01 Mar 2026 08:00:00 GMT",
    "01/Mar/2026:10:00:00 +0200",
    *(int(START) * 1000**n for n in range(4)),
    START,
    "1772352000",
    "1772352000000",
    datetime(2026, 3, 1, 8),
    datetime(2026, 3, 1, 9, tzinfo=ZoneInfo("Europe/Berlin")),
    pd.Timestamp("2026-03-01T08:00:00Z"),
    np.datetime64("2026-03-01T08:00:00"),
]
NOT_THERE = [None, "", math.nan, pd.NaT, np.datetime64("NaT")]
NOT_TIMES = ["yesterday", "2026-13-01", True, math.inf, 1e30, [1], {}]


@pytest.mark.parametrize("value", SAME_INSTANT, ids=str)
def test_spellings_of_one_instant(value):
    assert TimeParser().parse(value) == START
    times, problems = parse_times([value] * 3, TimeParser())
    assert (times.tolist(), problems) == ([START] * 3, {})


@pytest.mark.parametrize("zone", [UTC, ZoneInfo("America/New_York")])
def test_a_column_reads_as_its_values_do_whatever_their_neighbours(zone):
    parser, rng = TimeParser(zone), random.Random(0)
    pool = [*SAME_INSTANT, *NOT_THERE, *NOT_TIMES, "1701011212345", 0, date(2026, 3, 1)]
    for _ in range(1500):
        values = rng.choices(rng.sample(pool, 2), k=4)
        times, problems = parse_times(values, parser)
        for row, value in enumerate(values):
            if any(value is bad for bad in NOT_TIMES):
                assert "neither ISO 8601 nor an epoch time" in str(problems[row])
            else:
                assert row not in problems
                assert times[row] == pytest.approx(parser.parse(value), abs=1e-6, nan_ok=True), (
                    values
                )


def test_a_time_without_a_zone_is_in_the_configured_one_summer_and_winter():
    parser = TimeParser(ZoneInfo("Europe/Berlin"))
    times, _ = parse_times(["2026-03-01 09:00:00", "2026-07-01 10:00:00"], parser)
    assert times.tolist() == [START, datetime(2026, 7, 1, 8, tzinfo=UTC).timestamp()]


@pytest.mark.parametrize("text", ["3/4/2026", "25/3/2026 10:00", "3-4-2026", "3/4/26"])
def test_a_date_whose_order_is_not_known_asks_for_a_format(text):
    with pytest.raises(InputError, match="time_format"):
        TimeParser().parse(text)


def test_a_format_reads_text_and_whole_numbers():
    assert TimeParser(format="%d/%m/%Y %H:%M").parse("1/3/2026 08:00") == START
    times, problems = parse_times(
        [2026030108, None, "2026-03-01T08:00", "x"], TimeParser(format="%Y%m%d%H")
    )
    assert times[[0, 2]].tolist() == [START, START]
    assert list(problems) == [3]


def test_naive_arrays_follow_the_zone_through_a_change_of_clocks():
    local = pd.date_range("2026-03-28", "2026-03-30", freq="17min")
    local = local[local.hour != 2]
    times, _ = parse_times(local.to_numpy(), TimeParser(ZoneInfo("Europe/Berlin")))
    assert times.tolist() == [t.timestamp() for t in local.tz_localize("Europe/Berlin")]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("1h30m", 5400), ("250ms", 0.25), ("1w1d", 691_200), (timedelta(hours=1), 3600)],
)
def test_durations(text, seconds):
    assert (parse_span(text).size, parse_span(text).timed) == (seconds, True)


@pytest.mark.parametrize("text", ["", "1hr", "1.5h", "30m1h", "-5", 2.5, True, "1k", "1 h"])
def test_what_is_no_span(text):
    with pytest.raises(InputError, match="is not a span"):
        parse_span(text)
