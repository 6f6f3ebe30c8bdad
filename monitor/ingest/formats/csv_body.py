"""The rows under a CSV header. pyarrow splits the fields, and every value is taken as text."""

import re
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from monitor.core.arrays import Ints, Mask
from monitor.core.columns import Column, Problems
from monitor.core.messages import quote
from monitor.ingest.formats.arrow import from_mask, to_column
from monitor.ingest.formats.csv_header import Header, split_fields
from monitor.ingest.formats.csv_records import RecordSplitter
from monitor.ingest.formats.csv_values import Numbers, read_ids, read_name, read_times
from monitor.ingest.formats.lines import Lines
from monitor.ingest.formats.memo import Memo
from monitor.ingest.layout import Layout
from monitor.ingest.rows import Rejection, Rows

_ROW_NAME = re.compile(rb'"[0-9]+"')
_TOTALS = ("total", "totals", "grand total", "sum")
_UNCLOSED = "a quote opens a field and does not close it"


class CsvBody:
    def __init__(self, origin: str, layout: Layout, header: Header, memo: Memo) -> None:
        self._origin = origin
        self._layout = layout
        self._header = header
        self._splitter = RecordSplitter(
            header.delimiter.encode(), len(header.names), header.line + 1
        )
        self._width = memo.width or len(header.names)
        self._numbers = {
            wanted: Numbers(layout.reading.decimal, header.delimiter, layout.percent(wanted))
            for wanted in header.places
        }
        for wanted, numbers in self._numbers.items():
            numbers.decimal = numbers.decimal or memo.decimals.get(header.places[wanted])

    def memo(self) -> Memo | None:
        if (line := self._splitter.next_line) is None:
            return None
        header = self._header
        marks = {header.places[w]: n.decimal for w, n in self._numbers.items() if n.decimal}
        return Memo(line, header.names, header.delimiter, self._width, marks)

    def feed(self, data: bytes, final: bool) -> Rows:
        return self._rows(*self._splitter.feed(data, final))

    def settle(self) -> Rows | None:
        return self._rows(*self._splitter.give_up_waiting()) if self._splitter.is_stuck() else None

    def _rows(self, records: Lines, unclosed: list[int]) -> Rows:
        table, kept, ragged = self._parse(records)
        if ragged and self._fit_width(records):
            table, kept, ragged = self._parse(records)
        rejected = records.rejections(self._origin)
        malformed = dict.fromkeys(unclosed, _UNCLOSED)
        for row, count in ragged.items():
            if not self._is_filler(records[row]):
                text = quote(records[row].decode(errors="replace"))
                problem = f"the header has {len(self._header.names)} fields, and this row {count}"
                malformed[int(records.numbers[row])] = f"{problem}: {text}"
        names = self._names(table)
        filler = self._fillers(names, records, kept)
        for row in np.flatnonzero(~filler)[-1:].tolist():
            if self._is_total(records, kept[row]):
                filler[row], malformed[int(records.numbers[kept[row]])] = True, "a row of totals"
        if filler.any():
            table, kept = table.filter(from_mask(~filler)), kept[~filler]
            names = {place: column.take(~filler) for place, column in names.items()}
        rejected += [Rejection(self._origin, n, "malformed", why) for n, why in malformed.items()]
        ids = (str(place) for wanted, place in self._header.places.items() if wanted.kind == "id")
        rows = Rows(
            self._origin,
            self._layout,
            records.numbers[kept],
            {},
            {},
            rejected,
            ids=next((partial(read_ids, table[place]) for place in ids), None),
            fields_in=lambda row: self._header.names,
        )
        self._fill(rows, table, names)
        return rows

    def _fill(self, rows: Rows, table: Any, names: dict[int, Column[str | None]]) -> None:
        for wanted, place in self._header.places.items():
            problems: Problems = {}
            if wanted.kind == "name":
                rows.names[wanted], problems = names[place].parse(read_name)
            elif wanted.kind == "number":
                rows.values[wanted], problems = self._numbers[wanted].read(table[str(place)])
            elif wanted.kind == "time":
                has_format = self._layout.times().format is not None
                rows.values[wanted] = read_times(table[str(place)], has_format)
            rows.problems.update(problems)

    def _fit_width(self, records: Lines) -> bool:
        """Adapt to rows that all differ from the header in one known way, and say if they do.

        Some programs end each row, or the header, with one more delimiter. R may number the rows.
        """
        names, before = self._header.names, self._width
        sample = list(islice((record for record in records if not self._is_filler(record)), 20))
        # The csv module will not split a row with a very long field. Such a row says nothing.
        rows = [row for record in sample if (row := split_fields(record, self._header.delimiter))]
        if len(widths := set(map(len, rows))) != 1:
            return False
        extra = (width := widths.pop()) - len(names)
        trailing = {-1: [names[-1].strip()], 0: [], 1: [row[-1] for row in rows]}
        if extra in trailing and not any(trailing[extra]):
            self._width = width
        elif extra == 1 and names[0] and all(map(_ROW_NAME.match, sample)):
            places = {wanted: place + 1 for wanted, place in self._header.places.items()}
            self._header = replace(self._header, names=["", *names], places=places)
            self._width = width
        return self._width != before

    def _parse(self, records: Lines) -> tuple[Any, Ints, dict[int, int]]:
        """The wanted columns, the record behind each row, and the number of fields in any other."""
        delimiter, count = self._header.delimiter, self._width
        wanted = dict.fromkeys(map(str, self._header.places.values()), pa.string())
        ragged = {}

        def note(row: Any) -> str:
            ragged[row.number - 2] = row.actual_columns
            return "skip"

        # The extra first line keeps pyarrow from refusing empty text, and is then dropped.
        text = delimiter.encode() * (count - 1) + b"\n" + records.text
        if not text.isascii():
            text = text.decode(errors="replace").encode()
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(
                column_names=list(map(str, range(count))),
                use_threads=False,
                block_size=len(text) + 1,
            ),
            csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=note,
            ),
            csv.ConvertOptions(
                column_types=wanted,
                include_columns=list(wanted),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        kept = np.delete(np.arange(len(records.numbers)), list(ragged))
        return table.combine_chunks().to_batches()[0].slice(1), kept, ragged

    def _names(self, table: Any) -> dict[int, Column[str | None]]:
        """The columns of names, by place. If none is wanted, the others stand in for them."""
        places = self._header.places
        chosen = [place for wanted, place in places.items() if wanted.kind == "name"]
        return {place: to_column(table[str(place)]) for place in chosen or places.values()}

    def _fillers(self, names: dict[int, Column[str | None]], records: Lines, kept: Ints) -> Mask:
        """The rows that are blank, or are the header again, as in files joined end to end."""
        suspects = np.ones(len(kept), bool)
        for place, column in names.items():
            bare, _ = column.parse(lambda text: (text or "").strip('\ufeff" \t'))
            suspects &= bare.where({"", self._header.names[place].strip()}.__contains__)
        for row in np.flatnonzero(suspects).tolist():
            suspects[row] = self._is_filler(records[kept[row]])
        return suspects

    def _is_total(self, records: Lines, row: int) -> bool:
        """Its sums of 0s and 1s would pass for classes. A word that starts other rows is data."""
        first = "".join(split_fields(records[row], self._header.delimiter)[:1])
        if first.strip(" :").lower() not in _TOTALS:
            return False
        start = records[row].split(self._header.delimiter.encode())[0]
        return len(records) > 1 and (b"\n" + records.text).count(b"\n" + start) == 1

    def _is_filler(self, record: bytes) -> bool:
        if not record.strip(b'," \t;|\x1a'):
            return True
        return split_fields(record, self._header.delimiter) == self._header.names
