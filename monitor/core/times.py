"""Reading times, which are kept as seconds since the epoch."""

import contextlib
import math
import operator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import repeat
from typing import Any

import numpy as np

from monitor.core.arrays import Floats
from monitor.core.columns import Problems, Values, is_blank, parse_numbers
from monitor.core.messages import InputError, quote

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# As seconds this is the year 5138, and as milliseconds 1973. So size tells the units apart.
_NEXT_UNIT = 1e11
_EARLIEST = datetime(1, 1, 2, tzinfo=UTC).timestamp()


@dataclass(frozen=True)
class TimeParser:
    """Reads ISO 8601, and epoch seconds, milli-, micro- or nanoseconds. No time is NaN.

    >>> TimeParser().parse("2026-03-01T10:00:00+02:00") == TimeParser().parse(1772352000000)
    True
    """

    zone: tzinfo = UTC
    """The zone of times that name none."""

    def parse(self, value: Any) -> float:
        if type(value) is float and 0.0 <= value < _NEXT_UNIT:
            return value
        if isinstance(value, date):
            return self._from_date(value)
        if isinstance(value, np.datetime64):
            return float(_from_numpy(value))
        if is_blank(value):
            return math.nan
        if not isinstance(value, bool):
            with contextlib.suppress(TypeError, ValueError, OverflowError):
                return self._from_text(value) if isinstance(value, str) else _from_epoch(value)
        raise InputError(f"{quote(value)} is neither ISO 8601 nor an epoch time")

    def parse_many(self, values: Values) -> tuple[Floats, Problems]:
        """`parse` for a column, much faster when it is all in one form."""
        if isinstance(values, np.ndarray) and values.dtype.kind == "M":
            return _from_numpy(values), {}
        if isinstance(values, list) and all(map(operator.is_, values, repeat(None))):
            return np.full(len(values), np.nan), {}
        with contextlib.suppress(TypeError, ValueError, LookupError, OverflowError):
            first = values[0]
            if isinstance(first, datetime) or (isinstance(first, str) and first[4] == "-"):
                return self._from_dates(values), {}
            return self._from_epochs(values), {}
        return parse_numbers(values, self.parse, lambda numbers: np.zeros(len(numbers), bool))

    def _from_date(self, value: date) -> float:
        if value != value:  # pandas' NaT.
            return math.nan
        moment = value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
        return (moment if moment.tzinfo else moment.replace(tzinfo=self.zone)).timestamp()

    def _from_text(self, text: str) -> float:
        try:
            number = float(text)
        except ValueError:
            text = text.strip().upper().removesuffix("UTC") + "Z" * text.strip().endswith("UTC")
            return self._from_date(datetime.fromisoformat(text))
        return _from_epoch(number)

    def _from_dates(self, values: Values) -> Floats:
        moments = values
        if isinstance(values[0], str):
            # Digits alone are an epoch time, though `fromisoformat` would accept some of them.
            if set(map(operator.itemgetter(4), values)) != {"-"}:
                raise ValueError("not all in one form")
            moments = list(map(datetime.fromisoformat, values))
        if moments[0].tzinfo is None and self.zone is not UTC:
            return np.fromiter(map(self.parse, moments), np.float64, len(values))
        # Subtraction refuses a mix of times with and without a zone.
        since = map(operator.sub, moments, repeat(_EPOCH.replace(tzinfo=moments[0].tzinfo and UTC)))
        return np.fromiter(map(timedelta.total_seconds, since), np.float64, len(values))

    def _from_epochs(self, values: Values) -> Floats:
        numbers = np.array(values, np.float64).reshape(len(values))
        if isinstance(values, list) and np.datetime64 in set(map(type, values)):
            raise TypeError("the cast has dropped their unit")
        for _ in range(3):
            np.divide(numbers, 1000, out=numbers, where=numbers >= _NEXT_UNIT)
        for row in np.flatnonzero((numbers <= 1) | (numbers >= _NEXT_UNIT)).tolist():
            numbers[row] = self.parse(values[row])
        return numbers


def _from_epoch(value: Any) -> float:
    number = float(value)
    for _ in range(3):
        if number >= _NEXT_UNIT:
            number /= 1000
    if number >= _NEXT_UNIT or number < _EARLIEST:
        raise ValueError("out of range")
    return number


def _from_numpy(moments: Any) -> Floats:
    seconds: Floats = (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return seconds


def format_time(seconds: float) -> str:
    """RFC 3339, in UTC.

    >>> format_time(1772352000)
    '2026-03-01T08:00:00Z'
    """
    moment = _EPOCH + timedelta(seconds=max(seconds, _EARLIEST))
    precision = "milliseconds" if moment.microsecond else "seconds"
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")
