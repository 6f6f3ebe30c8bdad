"""Reading times, which are kept as seconds since the epoch."""

import contextlib
import math
import operator
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import repeat
from typing import Any

import numpy as np

from monitor.core.arrays import Floats
from monitor.core.columns import Problems, Values, as_floats, is_blank, parse_numbers
from monitor.core.dates import as_iso
from monitor.core.messages import AmbiguousError, InputError, quote

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# As seconds this is the year 5138, and as milliseconds 1973. So size tells the units apart.
_NEXT_UNIT = 1e11
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,9})?(?P<zone>Z|[+-]\d\d:\d\d|)", re.ASCII
)
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"000000000")
_EARLIEST = datetime(1, 1, 2, tzinfo=UTC).timestamp()


@dataclass(frozen=True)
class TimeParser:
    """Reads ISO 8601, and epoch seconds, milli-, micro- or nanoseconds. No time is NaN.

    >>> TimeParser().parse("2026-03-01T10:00:00+02:00") == TimeParser().parse(1772352000000)
    True
    """

    zone: tzinfo = UTC
    """The zone of times that name none."""
    format: str | None = None
    """For `strptime`, or "excel" for a spreadsheet's day numbers."""
    day_first: bool | None = None

    def parse(self, value: Any) -> float:
        if type(value) is float and 0.0 <= value < _NEXT_UNIT and self.format != "excel":
            return value
        if isinstance(value, date):
            return self._from_date(value)
        if isinstance(value, np.datetime64):
            return float(self._from_naive(_from_numpy(np.array([value])))[0])
        if is_blank(value) or (isinstance(value, float) and math.isnan(value)):
            return math.nan
        try:
            if self.format == "excel":
                return float(
                    self._from_naive(np.array([round((float(value) - 25_569) * 86_400, 3)]))[0]
                )
            if self.format and not isinstance(value, float):
                return self._from_format(str(value).strip(), self.format)
            if not isinstance(value, bool):
                return self._from_text(value) if isinstance(value, str) else _from_epoch(value)
        except AmbiguousError:
            raise
        except (TypeError, ValueError, OverflowError):
            pass
        if self.format:
            raise InputError(f"{quote(value)} does not follow the time_format {quote(self.format)}")
        raise InputError(
            f"{quote(value)} is neither ISO 8601 nor an epoch time. "
            "If it is a time, give its time_format"
        )

    def parse_many(self, values: Values) -> tuple[Floats, Problems]:
        """`parse` for a column, much faster when it is all in one form."""
        if isinstance(values, np.ndarray) and values.dtype.kind == "M":
            return self._from_naive(_from_numpy(values)), {}
        if isinstance(values, list) and all(map(operator.is_, values, repeat(None))):
            return np.full(len(values), np.nan), {}
        with contextlib.suppress(TypeError, ValueError, LookupError, OverflowError):
            first = values[0]
            if isinstance(first, datetime) or (
                not self.format and isinstance(first, str) and first[4] == "-"
            ):
                return self._from_dates(values), {}
            if not self.format or (
                self.format != "excel"
                and isinstance(values, np.ndarray)
                and values.dtype.kind == "f"
            ):
                return self._from_epochs(values), {}
        return parse_numbers(values, self.parse, lambda numbers: np.zeros(len(numbers), bool))

    def _from_date(self, value: date) -> float:
        if value != value:  # pandas' NaT.
            return math.nan
        moment = value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
        return (moment if moment.tzinfo else moment.replace(tzinfo=self.zone)).timestamp()

    def _from_format(self, text: str, format: str) -> float:
        try:
            return self._from_date(datetime.strptime(text, format))
        except ValueError:
            if text[4:5] != "-" or format.startswith("%Y-%d"):
                raise
            return self._from_date(datetime.fromisoformat(text))

    def _from_text(self, text: str) -> float:
        try:
            number = float(text)
        except ValueError:
            try:
                return self._from_date(datetime.fromisoformat(text.strip()))
            except ValueError:
                return self._from_date(datetime.fromisoformat(as_iso(text, self.day_first)))
        return _from_epoch(number)

    def _from_dates(self, values: Values) -> Floats:
        moments = values
        if isinstance(values[0], str):
            if (seconds := self._from_alike(values)) is not None:
                return seconds
            # Digits alone are an epoch time, though `fromisoformat` would accept some of them.
            if set(map(operator.itemgetter(4), values)) != {"-"}:
                raise ValueError("not all in one form")
            moments = list(map(datetime.fromisoformat, values))
        naive = moments[0].tzinfo is None
        # Subtraction refuses a mix of times with and without a zone.
        since = map(operator.sub, moments, repeat(_EPOCH.replace(tzinfo=None) if naive else _EPOCH))
        seconds = np.fromiter(map(timedelta.total_seconds, since), np.float64, len(values))
        return self._from_naive(seconds) if naive else seconds

    def _from_alike(self, texts: Values) -> Floats | None:
        """ISO times that all have one shape and one zone, which NumPy reads much sooner."""
        if not (first := _ISO.fullmatch(texts[0])):
            return None
        joined, width, zone = ("\n".join(texts) + "\n").encode(), first.end() + 1, first["zone"]
        if joined.translate(_DIGITS_AS_ZERO) != joined[:width].translate(_DIGITS_AS_ZERO) * len(
            texts
        ):
            return None
        if len(zone) > 1 and joined.count(f"{zone}\n".encode()) < len(texts):
            return None
        local = np.ndarray(len(texts), f"S{first.start('zone')}", joined, strides=width)
        seconds = _from_numpy(local.astype("datetime64[us]"))
        if (offset := datetime.fromisoformat(texts[0]).utcoffset()) is None:
            return self._from_naive(seconds)
        return seconds - offset.total_seconds()

    def _from_naive(self, seconds: Floats) -> Floats:
        """Times that were read as if in UTC. A zone's offset changes only on a whole minute."""
        if self.zone is UTC:
            return seconds
        minutes, index = np.unique(
            np.nan_to_num(seconds).clip(_EARLIEST, _NEXT_UNIT) // 60, return_inverse=True
        )
        moments = (
            _EPOCH.replace(tzinfo=self.zone) + timedelta(minutes=n) for n in minutes.tolist()
        )
        offsets = np.array(
            [(moment.utcoffset() or timedelta()).total_seconds() for moment in moments]
        )
        local: Floats = seconds - offsets[index]
        return local

    def _from_epochs(self, values: Values) -> Floats:
        numbers = as_floats(values)
        if numbers.min() > 1 and numbers.max() < _NEXT_UNIT:
            return numbers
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


def refuse_doubtful_epoch(origin: str, first: float) -> None:
    """As epoch seconds, a spreadsheet's day number and the date 20260301 both fall in 1970."""
    for low, high, format in (36_526, 55_000, "excel"), (19_900_101, 21_001_231, "%Y%m%d"):
        if low <= first <= high:
            raise AmbiguousError(
                f"{origin}: the first time, {first:.0f}, could be epoch seconds "
                f"({format_time(first)}) or a date. Say which with time_format (--time-format): "
                f'"epoch" or "{format}".'
            )


def format_time(seconds: float) -> str:
    """RFC 3339, in UTC.

    >>> format_time(1772352000)
    '2026-03-01T08:00:00Z'
    """
    moment = _EPOCH + timedelta(seconds=max(seconds, _EARLIEST))
    precision = "milliseconds" if moment.microsecond else "seconds"
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")
