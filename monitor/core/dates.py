"""Dates as people and spreadsheets write them, where that is not ISO 8601."""

import re
from collections.abc import Iterable
from typing import Any

from monitor.core.messages import AmbiguousError, quote

_WRITTEN = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?"
    r"(?P<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ] ?(?P<c>\d{1,4})"
    r"(?:[t,: ] ?(?P<hour>\d{1,2}):(?P<rest>\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?)?"
    r" ?(?:(?P<utc>z|utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)?)"
)
_MONTHS = "january february march april may june july august september october november december"


def _match(text: str) -> re.Match[str] | None:
    return _WRITTEN.fullmatch(" ".join(text[:80].lower().split()))


def _month(word: str) -> int:
    if word.isdigit():
        return int(word)
    return [month.startswith(word) for month in _MONTHS.split()].index(True) + 1


def as_iso(text: str, day_first: bool | None) -> str:
    """The same time in ISO 8601. Raises ValueError if it is no date.

    >>> as_iso("Mar 1, 2026 8:05 PM", None), as_iso("01.03.2026", None)
    ('2026-03-01T20:05', '2026-03-01T00:00')
    """
    if not (match := _match(text)):
        raise ValueError(text)
    first, second, third = match["a"], match["b"], match["c"]
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif len(third) != 4:
        raise AmbiguousError(
            f'{quote(text)} has no full year. Give a time_format, such as "%d/%m/%y %H:%M"'
        )
    elif first.isalpha() or second.isalpha():
        year, (day, month) = third, sorted([first, second])
    elif day_first is None and match["mark"] != ".":
        clock = f" %{'I' if match['half'] else 'H'}:%M" if match["hour"] else ""
        clock += ":%S" * (":" in (match["rest"] or "")) + " %p" * bool(match["half"])
        options = (
            match["mark"].join([*order, "%Y"]) + clock for order in (("%d", "%m"), ("%m", "%d"))
        )
        raise AmbiguousError(
            f"{quote(text)} could be in a file with days first or months first. "
            f"Say which with time_format (--time-format): {' or '.join(map(quote, options))}"
        )
    else:
        year, (month, day) = third, (first, second) if day_first is False else (second, first)
    hour = int(match["hour"] or 0)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    zone = match["offset"] or ("Z" if match["utc"] else "")
    return f"{year}-{_month(month):02}-{int(day):02}T{hour:02}:{match['rest'] or '00'}{zone}"


def days_come_first(values: Iterable[Any]) -> bool | None:
    """Whether dates such as 3/4/2026 have the day first, if others beside them prove it."""
    proofs = set()
    for value in values:
        match = _match(value) if isinstance(value, str) else None
        if match and len(match["c"]) == 4 and (match["a"] + match["b"]).isdigit():
            if (int(match["a"]) > 12) != (int(match["b"]) > 12):
                proofs.add(int(match["a"]) > 12)
        elif value is not None:
            break
    return proofs.pop() if len(proofs) == 1 else None
