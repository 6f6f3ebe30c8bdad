"""Segments: the values of one field, and a class table for each of them."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from datetime import date
from enum import Enum
from numbers import Number
from typing import Any

import numpy as np

from monitor.core.arrays import Floats, Ints, Mask
from monitor.core.classes import ABSENT, Classes, spell
from monitor.core.columns import Column, is_null
from monitor.core.counts import Counts, cells_of, moved_slots, table_size
from monitor.core.messages import InputError
from monitor.core.outcomes import Outcomes
from monitor.core.saved import SavedSegment, Windows
from monitor.core.sightings import Sightings
from monitor.core.tables import Entries

MAX_VALUES = 200
MAX_SEGMENTS = 32
NONE, OTHER = "(none)", "(other)"
_CODES_A_PLACE = 10
_CELLS_AT_ONCE = 1 << 18


def name_of(value: Any) -> str:
    """A segment value, spelt as a class would be. An odd value must not cost its outcome."""
    if type(value) is str and 5 < len(value) < 100 and value.isalnum():
        return value  # The quick way for a field of ids, in which every value is new.
    if isinstance(value, date) and not is_null(value):
        value = value.isoformat().removesuffix("T00:00:00")
    elif isinstance(value, bytes):
        value = value.decode(errors="replace")
    elif not (is_null(value) or isinstance(value, Sized | Number | Enum) or hasattr(value, "ndim")):
        value = str(value)  # Such as an interval, a period or a UUID.
    try:
        name = spell(value)
    except InputError:
        return OTHER
    return NONE if name.lower() in ABSENT else name


class Segment:
    """The first `limit` values get places of their own. Code 0 is no value, and 1 any other.

    A value that retires gives up its place. It keeps its code, which counts and waiting halves use.
    """

    def __init__(self, limit: int = MAX_VALUES, retire_after: float = math.inf) -> None:
        self.limit, self.retire_after = limit, retire_after
        self.codes = {NONE: 0, OTHER: 1}
        self.sightings = Sightings()
        self.overflowed = False

    def encode(self, column: Column[Any], times: Floats | None = None) -> Ints:
        """Without times, no value retires."""
        spelt = [v if type(v) is str and v in self.codes else name_of(v) for v in column.values]
        names = Column(spelt, column.index)
        if times is None or not len(names):
            return self._place(names, np.ones(len(self.codes), bool))
        clock, parts = self.sightings.advance(times, self.retire_after), []
        for rows in self.sightings.stages(clock, self.retire_after):
            placed = self.sightings.current(clock[rows.start], self.retire_after, len(self.codes))
            parts.append(self._place(names.take(rows), placed))
            self.sightings.see(parts[-1], clock[rows])
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def _place(self, names: Column[str], placed: Mask) -> Ints:
        placed[:2] = True
        codes = dict(itertools.compress(self.codes.items(), placed.tolist()))
        room = max(0, self.limit + 2 - len(codes))
        if new := [place for place, name in enumerate(names.values) if name not in codes]:
            if 0 < room < len(new):
                first_rows = np.unique(names.index, return_index=True)[1]
                new.sort(key=first_rows.__getitem__)
            for name in dict.fromkeys(map(names.values.__getitem__, new)):
                spent = (
                    name not in self.codes and len(self.codes) >= _CODES_A_PLACE * self.limit + 2
                )
                if not room or spent:
                    self.overflowed = True
                    break
                codes[name], room = self.codes.setdefault(name, len(self.codes)), room - 1
        return np.array([codes.get(name, 1) for name in names.values], np.intp).take(names.index)

    def displaced(self) -> set[str]:
        """The retired values, once there have been more values than places."""
        if len(self.codes) <= self.limit + 2:
            return set()
        placed = self.sightings.current(self.sightings.clock, self.retire_after, len(self.codes))
        return set(itertools.compress(self.codes, (~placed).tolist())) - {NONE, OTHER}

    def restore(self, values: Iterable[str], overflowed: bool) -> None:
        self.codes = {value: code for code, value in enumerate(values)}
        self.overflowed = overflowed and len(self.codes) >= self.limit + 2


@dataclass(frozen=True)
class SegmentCounts:
    """One segment in one window."""

    values: list[str]
    displaced: set[str]
    _table: Floats
    _slots: Ints

    def of(self, codes: slice | int) -> Counts:
        """The counts of one value, or of several along an axis that comes before any of ticks."""
        slots, ticks = self._slots[codes].T, self._table.shape[2:]
        dense = np.zeros((len(self._table), table_size(len(slots)), *slots.shape[1:], *ticks))
        for cell in (1, 2, 3):
            dense[:, cell::3] = self._table[:, np.maximum(3 * slots + cell, 0)]
            dense[:, cell::3][:, slots < 0] = 0
        return Counts(dense)

    def groups(self) -> Iterator[tuple[list[str], Counts]]:
        """Every value's counts, a few values at a time if there are many classes."""
        at_once = max(1, _CELLS_AT_ONCE // table_size(self._slots.shape[1]))
        for start in range(0, len(self.values), at_once):
            yield self.values[start : start + at_once], self.of(slice(start, start + at_once))


class SegmentTable:
    """Laid out as the class table is, with a slot in place of each class: a value and a class.

    The first slots are those of no value. So a segment that turns up late can start as a copy of
    the class table.
    """

    def __init__(self, name: str, segment: Segment, classes: Classes) -> None:
        self._name = name
        self._segment = segment
        self._classes = classes
        self._used = len(classes.names)
        self._slots: Ints = np.arange(self._used)[None]
        """By value and class. -1 for a slot that has not been needed."""

    @property
    def size(self) -> int:
        return table_size(self._used)

    def _fit(self) -> None:
        values, classes = len(self._segment.codes), len(self._classes.names)
        if self._slots.shape != (values, classes):
            slots, self._slots = self._slots, np.full((values, classes), -1)
            self._slots[: len(slots), : slots.shape[1]] = slots

    def entries(self, outcomes: Outcomes) -> Entries:
        classes = np.stack([outcomes.labels, outcomes.predictions])
        slots = self._slots_of(outcomes.segments.get(self._name, 0), classes)
        return Entries(cells_of(slots[0], slots[1]), outcomes.amounts)

    def _slots_of(self, values: Ints | int, classes: Ints) -> Ints:
        self._fit()
        places = classes + values * self._slots.shape[1]
        slots: Ints = self._slots.take(places)
        if len(new := np.unique(places[slots < 0])):
            self._slots.put(new, np.arange(len(new)) + self._used)
            self._used += len(new)
            slots = self._slots.take(places)
        return slots

    def save(self, windows: Windows) -> SavedSegment:
        values, classes = np.nonzero(self._slots >= 0)
        order = self._slots[values, classes].argsort()
        return SavedSegment(values[order], classes[order], windows)

    def restore(self, saved: SavedSegment) -> Ints:
        """The cell here of each saved cell."""
        slots, kept = np.full(len(saved.classes), -1), saved.classes >= 0
        slots[kept] = self._slots_of(saved.values[kept], saved.classes[kept])
        return moved_slots(slots)

    def read(self, table: Floats) -> SegmentCounts:
        self._fit()
        return SegmentCounts(
            list(self._segment.codes),
            self._segment.displaced(),
            table,
            self._slots.astype(np.int32),
        )
