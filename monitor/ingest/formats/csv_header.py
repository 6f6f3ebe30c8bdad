"""Finding a CSV file's header, under any title, and with it the delimiter."""

import contextlib
import csv
from dataclasses import dataclass

from monitor.core.messages import InputError
from monitor.ingest.formats.bytes import NOT_UTF8
from monitor.ingest.formats.names import find_columns, place_columns
from monitor.ingest.layout import Layout, Wanted

MOST_LINES_ABOVE = 50
_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]
    places: dict[Wanted, int]


def split_fields(line: bytes, delimiter: str) -> list[str]:
    with contextlib.suppress(csv.Error, StopIteration):
        text = line.decode("utf-8-sig", "replace")
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    return []


def find_header(origin: str, layout: Layout, lines: list[bytes]) -> Header:
    """The first line that names every column needed.

    Failing that, the error is about the line that comes nearest.
    """
    if lines and b"\0" in lines[0]:
        raise InputError(f"{origin} {NOT_UTF8}.")
    candidates = []
    for number, line in enumerate(lines[: MOST_LINES_ABOVE + 1], 1):
        for delimiter in _DELIMITERS:
            names = split_fields(line, delimiter)
            found = find_columns(layout, names)
            filled = sum(bool(name.strip()) for name in names)
            complete = bool(found) and not layout.lacking(found)
            merit = (-number, filled) if complete else (len(found), filled)
            candidates.append(((complete, merit, -number), delimiter, names))
        if any(complete for (complete, *_), _, _ in candidates[-len(_DELIMITERS) :]):
            break
    if not any(any(names) for _, _, names in candidates):
        raise InputError(f"{origin} has no usable record.")
    (*_, number), delimiter, names = max(candidates, key=lambda candidate: candidate[0])
    try:
        return Header(-number, delimiter, names, place_columns(origin, layout, names))
    except InputError as error:
        if any("\ufffd" in name for name in names):
            raise InputError(f"{error}\nIts header {NOT_UTF8}.") from None
        raise
