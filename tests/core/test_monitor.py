import copy
import math
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from monitor import HalfLife, InputError, Last, Monitor
from monitor.core.metrics import Confusion
from tests.oracle import START

CONTAINERS = {
    "tuple": tuple,
    "iterator": iter,
    "numpy": np.array,
    "numpy column": lambda values: np.array(values)[:, None],
    "pandas": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "pandas category": lambda values: pd.Series(values, dtype="category"),
    "pandas nullable": lambda values: pd.Series(values).convert_dtypes(),
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow chunks": lambda values: pa.chunked_array([values[:1], values[1:]]),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    "names", [(1, 0), (True, False), (1.0, 0.0), ("x", "y"), (-7, 10**9), (5, 9)]
)
def test_columns_of_any_library(container, names):
    make, (yes, no) = CONTAINERS[container], names
    times = [datetime.fromtimestamp(START + 3000 * n, UTC) for n in range(4)]
    monitor = Monitor(yes)
    monitor.update_many(
        make([yes, yes, no, no]),
        make([yes, no, yes, no]),
        weights=make([1, 2, 3, 4]),
        times=make(times),
    )
    assert monitor["all"].confusion() == Confusion(tp=1, fn=2, fp=3, tn=4)
    assert monitor["1h"].confusion() == Confusion(tp=0, fn=0, fp=3, tn=4)
    assert len(monitor.report()["windows"]["all"]["classes"]) == 2


def test_the_callers_arrays_are_not_kept():
    labels, weights = np.array([1, 1, 0]), np.array([2.0, 2.0, 2.0])
    monitor = Monitor(1, {"w": Last(3)})
    monitor.update_many(labels, labels, weights=weights)
    labels[:], weights[:] = 0, 9
    monitor.update(1, 0)
    assert monitor["w"].confusion() == Confusion(tp=2, fn=1, fp=0, tn=2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.update("new", 0.73), "y_pred: 0.73 looks like a score"),
        (lambda m: m.update(None, 1), "y_true: None is no class"),
        (lambda m: m.update({}, 1), "y_true: {} is neither"),
        (lambda m: m.update("new", 1, weight=-1), "weight: -1.0 is not between"),
        (lambda m: m.update(1, 1, weight=math.nan), "weight: nan"),
        (lambda m: m.update(1, 1, weight=math.inf), "weight: inf"),
        (lambda m: m.update("new", 1, time="soon"), 'time: "soon"'),
        (lambda m: m.update_many(["new", 1], [1]), "y_true has 2, y_pred has 1"),
        (lambda m: m.update_many(["new", 1], np.array([1, np.nan])), r"y_pred\[1\]"),
        (lambda m: m.update_many(["new", 1], [1, 1], weights=[1, -2]), r"weights\[1\]"),
        (lambda m: m.update_many(["new", 1], [1, 1], times=[0, "x"]), r"times\[1\]"),
        (lambda m: m.update_many(np.eye(2), [1, 1]), "one dimension"),
        (lambda m: m.update_many("10", "10"), "not str"),
        (lambda m: m.update_many(None, None), "not NoneType"),
        (lambda m: m.update_many([2, 3, 4], [1, 1, 1]), '"4" would pass the limit of 4 classes'),
    ],
)
def test_bad_input_raises_and_counts_nothing(clock, call, message):
    monitor = Monitor(max_classes=4, clock=clock)
    monitor.update(1, 0)
    monitor.update(1, 1, weight=2.0)
    before = repr(monitor.report())
    with pytest.raises(InputError, match=message):
        call(monitor)
    assert repr(monitor.report()) == before


def test_a_first_update_with_a_time_chooses_the_records_clock(clock):
    monitor = Monitor(clock=clock)
    with pytest.raises(InputError):
        monitor.update(None, 1)
    monitor.update(1, 1, time=1000)
    monitor.update(1, 0)
    assert monitor["1h"].recall() == 0.5
    monitor.update(1, 0, time=1000 + 3600)
    assert monitor["1h"].outcomes() == 1


def test_on_the_wall_clock_a_late_outcome_counts_at_its_own_time(clock):
    monitor = Monitor(clock=clock)
    monitor.update(1, 1)
    monitor.update(1, 0, time=START - 900)
    monitor.update(1, 0, time=START - 7200)
    assert monitor["1h"].recall() == 0.5
    assert monitor["recent"].confusion().fn == pytest.approx(1 / 2 + 1 / 256)


@pytest.mark.parametrize("many", [False, True])
def test_a_time_in_the_future_counts_as_now_and_the_window_still_slides(clock, many):
    monitor = Monitor(clock=clock)
    times = [START - 9000, "2099-01-01", START - 8000]
    if many:
        monitor.update_many([1] * 3, [1] * 3, times=times)
    for time in () if many else times:
        monitor.update(1, 1, time=time)
    assert monitor["1h"].outcomes() == 3
    monitor.update(1, 1, time=START)
    assert monitor["1h"].outcomes() == 1
    assert "1 record had a time in the future" in monitor.report()["notices"][0]


@pytest.mark.parametrize("clone", [lambda m: pickle.loads(pickle.dumps(m)), copy.deepcopy])
def test_a_copy_goes_on_as_the_original_does(clone):
    monitor = Monitor("a", {"n": Last(3), "t": Last("1m"), "h": HalfLife(2)})
    for second, (label, prediction) in enumerate(["aa", "ab", "bb", "ba", "aa"]):
        monitor.update(label, prediction, weight=second, time=START + 20 * second)
    other = clone(monitor)
    for each in (monitor, other):
        each.update("a", "c")
        each.update("a", "a", time=START + 110)
    assert repr(other.report()) == repr(monitor.report())


@pytest.mark.parametrize("weight", [None, 0.5])
def test_threads_lose_no_update_and_read_no_torn_one(weight):
    monitor = Monitor(1, {"w": Last(500), "h": HalfLife(50), "t": Last("1h")})

    def work(thread):
        for step in range(12_000):
            monitor.update(1, 1, weight)
            monitor.update(0, 1 if step % 2 else 0, weight)
            if thread == 0 and step % 500 == 0:
                monitor.update_many([1], [1], weights=[weight])
            elif thread and step % thread == 0:
                assert monitor["w"].recall() == monitor["h"].recall() == monitor["t"].recall() == 1
            if thread == 3 and step > 500 and step % 20 == 0:
                assert monitor["w"].outcomes() == 500

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    want = Confusion(tp=48_024, fp=24_000, fn=0, tn=24_000).map(lambda n: n * (weight or 1))
    assert monitor["all"].confusion() == monitor["t"].confusion() == want


def test_an_unknown_window_names_the_nearest():
    with pytest.raises(KeyError, match='Did you mean "1h"'):
        Monitor()["1hr"]


@pytest.mark.parametrize("windows", [{"all": Last(5)}, {"w": 1000}, [Last(5)]])
def test_bad_windows_are_refused(windows):
    with pytest.raises(InputError):
        Monitor(windows=windows)


def test_printing_escapes_what_would_drive_a_terminal():
    monitor = Monitor()
    monitor.update("a\nb", "\x1b[2J")
    assert "a\\nb " in str(monitor)
    assert "\x1b" not in str(monitor)


def test_a_printed_figure_is_never_rounded_to_perfect():
    monitor = Monitor()
    monitor.update_many([1] * 10_000, [0] + [1] * 9_999)
    assert "1 (positive)          1.000   0.999" in str(monitor)


@pytest.mark.parametrize(
    "column",
    [
        pa.chunked_array([pa.array(["a", None, "b"]).dictionary_encode()]),
        np.ma.array([1, 0, 1], mask=[0, 1, 0]),
        pd.Series(["a", None, "b"], dtype="string"),
        pd.Series([True, None, False], dtype="boolean"),
        pl.Series(["a", None, "b"], dtype=pl.Categorical),
    ],
)
def test_each_librarys_null_is_a_missing_value(column):
    monitor = Monitor()
    with pytest.raises(InputError, match=r"y_true\[1\]: .* missing"):
        monitor.update_many(column, [1, 1, 1])
    monitor.update_many([1, 1, 1], [1, 0, 1], segments={"s": column})
    assert monitor["all"].segment("s", None).recall() == 0


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_segments_from_each_librarys_table(table):
    monitor = Monitor()
    monitor.update(1, 1, score=pd.NA, segments=pd.Series({"s": pd.Interval(0, 1)}))
    monitor.update_many([1], [1], segments=table({"s": [date(2026, 3, 1)]}))
    assert list(monitor.report()["windows"]["all"]["segments"]["s"]) == ["(0, 1]", "2026-03-01"]
