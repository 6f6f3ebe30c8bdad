"""JSON objects: one on each line, or all in one array."""

import codecs
import contextlib
import json
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from monitor.core.arrays import Ints
from monitor.core.columns import factorize
from monitor.core.messages import InputError, quote
from monitor.ingest.formats.bytes import NOT_UTF8
from monitor.ingest.formats.json_array import ArraySplitter
from monitor.ingest.formats.lines import BLOCK, Lines, Splitter
from monitor.ingest.formats.memo import Memo
from monitor.ingest.formats.paths import Picker, paths_in, spellings
from monitor.ingest.layout import Layout
from monitor.ingest.rows import Rejection, Rows

_MOST_NAMES = 10_000


def parse_object(line: bytes) -> dict[str, Any] | None:
    """A line's object, or None if the line is blank.

    This is the slow way. It takes the `NaN` that Python writes, which msgspec refuses.
    """
    try:
        text = line.decode("utf-8-sig")
        if not text.strip():
            return None
        record = json.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"the line {NOT_UTF8}") from None
    except json.JSONDecodeError as error:
        what = error.msg.removesuffix(" at").lower()
        raise InputError(f"not JSON ({what} at column {error.colno}): {quote(text)}") from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is nested too deeply, or has an overlong number") from None
    if not isinstance(record, dict):
        raise InputError(f"expected a JSON object, not {quote(text)}")
    return record


class Json:
    """Reads one file or stream. Its first object shows how it spells the fields' names."""

    def __init__(self, origin: str, layout: Layout, may_be_array: bool, memo: Memo) -> None:
        self._origin = origin
        self._layout = layout
        self._splitter: Splitter | ArraySplitter = Splitter(memo.line or 1)
        self._opening = b"" if may_be_array and not memo.line else None
        self._learn(memo.names if memo.line else [])

    @staticmethod
    def spelt_exactly(origin: str, layout: Layout) -> "Json":
        """For many senders, of which no one's first record may decide how fields are spelt."""
        return Json(origin, layout, False, Memo(1, [wanted.field for wanted in layout.wanted]))

    def _learn(self, names: list[str]) -> None:
        self._names = names
        self._paths = {wanted: spellings(wanted.field, names) for wanted in self._layout.wanted}
        self._picker = Picker(path for paths in self._paths.values() for path in paths)
        self._decoder = msgspec.json.Decoder(self._picker.type)

    def memo(self) -> Memo | None:
        if self._opening is None and isinstance(self._splitter, Splitter):
            return Memo(line, self._names) if (line := self._splitter.next_line) else None
        return None

    def feed(self, data: bytes) -> Rows | None:
        if self._opening is not None:
            data = self._opening = self._opening + data
            if not (start := data.lstrip(codecs.BOM_UTF8 + b" \t\r\n")) and len(data) < BLOCK:
                return None
            self._opening = None
            if start.startswith(b"["):
                self._splitter = ArraySplitter(self._origin)
        return self.rows(self._splitter.feed(data))

    def finish(self) -> Rows:
        return self.rows(self._splitter.take_unfinished())

    def settle(self) -> Rows | None:
        with contextlib.suppress(InputError):
            if (
                isinstance(self._splitter, Splitter)
                and parse_object(self._splitter.unfinished()) is not None
            ):
                return self.finish()
        return None

    def rows(self, lines: Lines) -> Rows:
        for text in () if self._names else lines:
            with contextlib.suppress(InputError):
                if example := parse_object(text):
                    self._learn(list(islice(paths_in(example), _MOST_NAMES)))
                    break
        records, skipped, rejected = self._records(lines)
        places = np.delete(np.arange(len(lines)), skipped)

        def fields_in(row: int) -> list[str]:
            with contextlib.suppress(InputError):
                return list(paths_in(parse_object(lines[places[row]]) or {}))
            return []

        return self._rows(records, lines.numbers[places], rejected, fields_in)

    def _rows(
        self,
        records: list[Any],
        numbers: Ints,
        rejected: list[Rejection],
        fields_in: Callable[[int], list[str]],
    ) -> Rows:
        columns = {w: partial(self._picker.column, records, p) for w, p in self._paths.items()}
        return Rows(
            self._origin,
            self._layout,
            numbers,
            {w: factorize(column()) for w, column in columns.items() if w.kind == "name"},
            {w: column() for w, column in columns.items() if w.kind in ("number", "time")},
            rejected,
            ids=next((column for w, column in columns.items() if w.kind == "id"), None),
            fields_in=fields_in,
        )

    def _records(self, lines: Lines) -> tuple[list[Any], list[int], list[Rejection]]:
        """The records, the places of the lines that hold none, and what is wrong with those."""
        rejected = lines.rejections(self._origin)
        records: list[Any] = []
        if _each_in_braces(lines):
            with contextlib.suppress(msgspec.DecodeError, ValueError, RecursionError):
                records = self._decoder.decode_lines(lines.text)
            if len(records) == len(lines):
                return records, [], rejected
            records = []
        skipped: list[int] = []
        remaining = iter(lines)
        while len(records) + len(skipped) < len(lines):
            try:
                # When a line fails, `extend` keeps what came before it.
                records.extend(map(self._decoder.decode, remaining))
            except (msgspec.DecodeError, ValueError, RecursionError):
                place = len(records) + len(skipped)
                try:
                    record = parse_object(lines[place])
                except InputError as error:
                    record, number = None, int(lines.numbers[place])
                    rejected.append(Rejection(self._origin, number, "malformed", str(error)))
                if record is None:
                    skipped.append(place)
                else:
                    records.append(self._picker.pick(record))
        return records, skipped, rejected


def _each_in_braces(lines: Lines) -> bool:
    """If so, no object can run on into the next line, which `decode_lines` would allow."""
    text, ends = np.frombuffer(lines.text, np.uint8), lines.starts[1:] - 1
    last = ends - 1 - (text[ends - 1] == ord("\r"))
    return bool(
        np.all(
            (text[lines.starts[:-1]] == ord("{"))
            & (text[last] == ord("}"))
            & (text[ends] == ord("\n"))
        )
    )
