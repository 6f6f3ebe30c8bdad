"""`Monitor`: the counts of one model, inside your own program."""

import copy
import math
import time as _time
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from typing import Any, TypeVar

import numpy as np

from monitor.core.arrays import Floats
from monitor.core.classes import MAX_CLASSES, Classes, Declared
from monitor.core.clocks import Clock, RecordClock, WallClock
from monitor.core.columns import Column, Problems, as_values, factorize
from monitor.core.counts import FN, FP, SPARE, TP
from monitor.core.messages import InputError, quote, suggest
from monitor.core.outcomes import Outcomes
from monitor.core.pending import LOG_SIZE, Pending
from monitor.core.report import Records, Report, model_report
from monitor.core.tally import Snapshot, Tally
from monitor.core.text import render
from monitor.core.times import TimeParser
from monitor.core.view import WindowView
from monitor.core.weights import parse_weight, parse_weights
from monitor.core.windows import DEFAULT_WINDOWS, HalfLife, Last

T = TypeVar("T")

_TIMES = TimeParser()


class Monitor:
    """Precision, recall and F-beta of a stream of outcomes, in several windows at once.

    >>> m = Monitor(positive="fraud", windows={"last2": Last(2)})
    >>> m.update("fraud", "legit")
    >>> m.update_many(["fraud", "legit"], ["fraud", "legit"])
    >>> m["all"].recall(), m["last2"].recall()
    (0.5, 1.0)

    A monitor can be updated and read from several threads, and pickled. Bad input raises
    `InputError` and counts nothing. It follows the wall clock, unless its first update carries a
    time: then it follows the latest time seen.

    Args:
        positive: The class behind the headline figures. Without it, that is class 1 while every
            class seen is 0, 1 or -1, and otherwise the headline is the macro average.
        windows: Windows by name. `"all"` is always there.
        classes: Every class, or a map from each to its aliases. Any other is then refused.
        betas: The F-betas that the report and the gauges give.
        max_classes: The most classes to accept.
        clock: The wall clock, in seconds since the epoch.
    """

    def __init__(
        self,
        positive: Any = None,
        windows: Mapping[str, Last | HalfLife] = DEFAULT_WINDOWS,
        *,
        classes: Declared | None = None,
        betas: Iterable[float] = (1,),
        max_classes: int = MAX_CLASSES,
        clock: Callable[[], float] = _time.time,
    ) -> None:
        self._attach(
            Tally(Classes(positive, classes, max_classes), windows, betas), WallClock(clock)
        )

    def _attach(self, tally: Tally, clock: Clock) -> None:
        self._pending = Pending(tally, clock)
        self._classes = tally.classes
        self._log = self._pending.log
        self._started = tally.outcomes > 0
        self._cells: dict[Any, int] = {}
        """For each value met, the cell of its class's true positives."""
        self._now, self._place = clock.now, clock.place
        self._views = {name: WindowView(name, self._pending) for name in tally.specs}

    def update(
        self, y_true: Any, y_pred: Any, weight: float | None = None, time: Any = None
    ) -> None:
        """Count one outcome. `time` is a datetime, ISO 8601 text or an epoch time."""
        try:
            first = self._cells[y_true]
            second = self._cells[y_pred]
        except (KeyError, TypeError):
            first, second = self._meet(y_true, y_pred, weight, time)
        if first == second:
            second = SPARE
        else:
            first += FN - TP
            second += FP - TP
        if weight is None:
            weight = 1.0
        elif type(weight) is not float or not 0.0 <= weight <= self._pending.heaviest:
            weight = self._pending.expect_weight(_named("weight", parse_weight, weight))
        time = self._now() if time is None else self._place(_named("time", _TIMES.parse, time))
        # One `extend` is atomic, so the usual update takes no lock.
        self._log.extend((first, second, time, weight))
        if len(self._log) >= LOG_SIZE:
            with self._pending.lock:
                self._pending.flush()

    def _meet(self, y_true: Any, y_pred: Any, weight: Any, time: Any) -> tuple[int, int]:
        """Learn the cells of values not met before, provided that the whole update is sound."""
        _named("weight", parse_weight, weight)
        times = np.array([_named("time", _TIMES.parse, time)])
        with self._pending.lock:
            label = _named("y_true", self._classes.require, y_true)
            prediction = _named("y_pred", self._classes.require, y_pred)
            first_row = np.zeros(1, np.intp)
            columns = Column([label], first_row), Column([prediction], first_row)
            if problems := self._classes.overflow(*columns):
                raise InputError(problems[0])
            self._start(times)
            cells = 3 * self._classes.admit(label) + TP, 3 * self._classes.admit(prediction) + TP
            self._pending.forget_followers()
            for value, cell in zip((y_true, y_pred), cells, strict=True):
                # Tensors and the like hash by identity, and would fill the map.
                if isinstance(value, str | int | float | np.generic | Enum):
                    self._cells[value] = cell
        return cells

    def _start(self, times: Floats) -> None:
        """The first update chooses the clock."""
        if not self._started and not np.isnan(times).all():
            clock = self._pending.clock = RecordClock(self._now, times)
            self._now, self._place = clock.now, clock.place
        self._started = True

    def update_many(
        self,
        y_true: Iterable[Any],
        y_pred: Iterable[Any],
        *,
        weights: Iterable[float] | None = None,
        times: Iterable[Any] | None = None,
    ) -> None:
        """Count outcomes given as lists, or as NumPy, pandas, Polars or Arrow columns."""
        extras = {"weights": weights, "times": times}
        given = {"y_true": y_true, "y_pred": y_pred} | {
            k: v for k, v in extras.items() if v is not None
        }
        columns = {name: as_values(values, name) for name, values in given.items()}
        if len({len(values) for values in columns.values()}) > 1:
            lengths = ", ".join(f"{name} has {len(v):,}" for name, v in columns.items())
            raise InputError(f"the columns differ in length: {lengths}")
        if not len(columns["y_true"]):
            return
        labels, predictions = (
            _sound(name, *factorize(columns[name]).parse(self._classes.require))
            for name in ("y_true", "y_pred")
        )
        amounts = None if weights is None else _sound("weights", *parse_weights(columns["weights"]))
        moments = np.array([math.nan])
        if times is not None:
            moments = _sound("times", *_TIMES.parse_many(columns["times"]))
        with self._pending.lock:
            _sound("outcome", None, self._classes.overflow(labels, predictions))
            self._start(moments)
            moments, _ = self._pending.clock.place_many(moments)
            codes = self._classes.encode(labels), self._classes.encode(predictions)
            self._pending.add(Outcomes(*codes, moments, amounts))

    def __getitem__(self, window: str) -> WindowView:
        try:
            return self._views[window]
        except KeyError:
            hint = suggest(str(window), self._views)
            raise KeyError(f"there is no window {quote(window)}. {hint}") from None

    def __iter__(self) -> Iterator[str]:
        """The names of the windows."""
        return iter(self._views)

    def snapshot(self) -> Snapshot:
        """Every window's counts at this moment."""
        with self._pending.lock:
            self._pending.flush()
            return self._pending.tally.snapshot(self._now())

    def report(self) -> Report:
        """Every figure of every window, as plain data."""
        snapshot = self.snapshot()
        read = int(snapshot.windows["all"].outcomes)
        return model_report(snapshot, Records(read, future=self._pending.clock.future))

    def __str__(self) -> str:
        return render(self.report())

    def __getstate__(self) -> tuple[Tally, Clock]:
        with self._pending.lock:
            self._pending.flush()
            return copy.deepcopy(self._pending.tally), copy.copy(self._pending.clock)

    def __setstate__(self, state: tuple[Tally, Clock]) -> None:
        self._attach(*state)


def _named(name: str, parse: Callable[[Any], T], value: Any) -> T:
    try:
        return parse(value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _sound(name: str, column: T, problems: Problems) -> T:
    if problems:
        row = min(problems)
        raise InputError(f"{name}[{row}]: {problems[row]}")
    return column
