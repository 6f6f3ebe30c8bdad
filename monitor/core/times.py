"""Reading and writing one time. Times are kept as seconds since the epoch."""

import contextlib
import math
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

import numpy as np

from monitor.core.arrays import Floats
from monitor.core.columns import is_blank
from monitor.core.dates import as_iso
from monitor.core.messages import AmbiguousError, InputError, quote

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# As seconds this is the year 5138, and as milliseconds 1973. So size tells the units apart.
NEXT_UNIT = 1e11
_EARLIEST = datetime(1, 1, 2, tzinfo=UTC).timestamp()
_EXCEL_EPOCH = datetime(1899, 12, 30)
# The epoch seconds that dates of about this century come to. The last two pass for milliseconds.
_LOOKALIKES = {
    "excel": (36_526, 55_000),
    "%Y%m%d": (19_900_101, 21_001_231),
    "%Y%m%d%H%M": (199_001_010, 210_012_313),
    "%Y%m%d%H%M%S": (19_900_101_000, 21_001_231_236),
}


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
        if type(value) is float and 0.0 <= value < NEXT_UNIT and not self.format:
            return value
        if isinstance(value, date):
            return self._from_date(value)
        if isinstance(value, np.datetime64):
            return float(self.from_numpy(np.array([value]))[0])
        if is_blank(value) or (isinstance(value, float) and math.isnan(value)):
            return math.nan
        try:
            if self.format:
                return self._from_format(str(value).strip().removesuffix(".0"), self.format)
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

    def _from_date(self, value: date) -> float:
        if value != value:  # pandas' NaT.
            return math.nan
        moment = value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
        return (moment if moment.tzinfo else moment.replace(tzinfo=self.zone)).timestamp()

    def _from_format(self, text: str, format: str) -> float:
        """A model's format is for those of its files that need one. Others may use ISO 8601."""
        try:
            if format == "excel":
                milliseconds = round(float(text) * 86_400_000)
                return self._from_date(_EXCEL_EPOCH + timedelta(milliseconds=milliseconds))
            return self._from_date(datetime.strptime(text, format))
        except ValueError:
            if text[4:5] != "-" or format.startswith("%Y-%d"):
                raise
            return self._from_date(datetime.fromisoformat(text))

    def _from_text(self, text: str) -> float:
        try:
            number = float(text)
        except ValueError:
            with contextlib.suppress(ValueError):
                return self._from_date(datetime.fromisoformat(text.strip()))
            return self._from_date(datetime.fromisoformat(as_iso(text, self.day_first)))
        return _from_epoch(number)

    def from_numpy(self, moments: Any) -> Floats:
        return self.localize(seconds_of(moments))

    def localize(self, seconds: Floats) -> Floats:
        """Correct times that were read as if in UTC. An offset changes only on a whole minute."""
        if self.zone is UTC:
            return seconds
        sound = np.nan_to_num(seconds).clip(_EARLIEST, NEXT_UNIT)
        minutes, index = np.unique(sound // 60, return_inverse=True)
        start = EPOCH.replace(tzinfo=self.zone)
        offsets = [(start + timedelta(minutes=n)).utcoffset() for n in minutes.tolist()]
        local: Floats = seconds - np.array(offsets, "timedelta64[s]").astype(np.float64)[index]
        return local


def _from_epoch(value: Any) -> float:
    number = float(value)
    for _ in range(3):
        if number >= NEXT_UNIT:
            number /= 1000
    if number >= NEXT_UNIT or number < _EARLIEST:
        raise ValueError("out of range")
    return number


def seconds_of(moments: Any) -> Floats:
    """NumPy's times, taken as UTC."""
    seconds: Floats = (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return seconds


def doubt_about(origin: str, first: float) -> str | None:
    """As epoch times, a spreadsheet's day number and a date such as 20260301 would pass unseen."""
    for format, (low, high) in _LOOKALIKES.items():
        if low <= first <= high:
            return (
                f"{origin}: the first time could be an epoch time, {format_time(first)}, "
                f'or a date. Say which with time_format (--time-format): "epoch" or "{format}".'
            )
    return None


def format_time(seconds: float) -> str:
    """RFC 3339, in UTC.

    >>> format_time(1772352000)
    '2026-03-01T08:00:00Z'
    """
    moment = EPOCH + timedelta(seconds=max(seconds, _EARLIEST))
    precision = "milliseconds" if moment.microsecond else "seconds"
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")
