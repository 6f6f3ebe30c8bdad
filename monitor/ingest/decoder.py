"""From rows to outcomes: each value is checked, and a bad row is rejected on its own."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from monitor.config.schema import Model
from monitor.core.arrays import Floats, Mask
from monitor.core.columns import Column, Problems, Values
from monitor.core.messages import counted, listing, quote
from monitor.core.outcomes import Outcomes
from monitor.core.segments import name_of
from monitor.core.time_columns import parse_times
from monitor.core.times import TimeParser
from monitor.core.weights import parse_weights
from monitor.ingest.faults import Faults
from monitor.ingest.layout import Wanted
from monitor.ingest.rows import REASONS, Reason, Rejection, Rows

_WITHOUT = {
    "weight": "counted with a weight of 1",
    "time": "counted at the present time",
    "score": "counted only in the figures that need none",
}


class Decoder:
    """Decodes all of one model's sources, and keeps count of what it has read."""

    def __init__(self, model: Model, on_rejection: Callable[[Rejection], None]) -> None:
        self.vocabulary = model.new_vocabulary()
        self.read = 0
        self.rejected: dict[str, int] = dict.fromkeys(REASONS, 0)
        self._on_rejection = on_rejection
        # For each field that the user named, how many outcomes had a value in it and how many not.
        self._filled: Counter[Wanted] = Counter()
        self._empty: Counter[Wanted] = Counter()
        self._matched: set[Wanted] = set()
        self._passed_over: dict[Wanted, set[str]] = {}

    def decode(self, rows: Rows, day_first: bool | None = None) -> Outcomes:
        """The usable rows. One without a time has NaN."""
        vocabulary, faults = self.vocabulary, Faults(rows, self._chosen(rows))
        labels, predictions = self._classes("label", faults), self._classes("prediction", faults)
        scores = self._numbers("score", vocabulary.scale.parse_many, faults)
        parser = TimeParser() if rows.in_utc else rows.layout.times(day_first)
        times = self._numbers("time", lambda values: parse_times(values, parser), faults)
        weights = self._numbers("weight", lambda values: parse_weights(values, np.nan), faults)
        unpredicted = predictions.where(lambda name: name is None)
        faults.add_missing("label", labels.where(lambda name: name is None))
        faults.add_missing("prediction", unpredicted & (scores is None or np.isnan(scores)))
        faults.add("incomplete", vocabulary.undecidable(labels, unpredicted & faults.sound))
        overflow = vocabulary.classes.overflow(
            labels.take(faults.sound), predictions.take(faults.sound)
        )
        places = np.flatnonzero(faults.sound)
        faults.add("class", {int(places[row]): error for row, error in overflow.items()})
        self._tally(faults)

        sound = faults.sound
        scores, times, weights = (
            self._note_gaps(rows.layout.role(role), column, sound)
            for role, column in (("score", scores), ("time", times), ("weight", weights))
        )
        segments = {
            name: segment.encode(_names(rows, Wanted("segment", name), name).take(sound))
            for name, segment in vocabulary.segments.items()
        }
        for name, codes in segments.items():
            self._filled[Wanted("segment", name)] += int(np.count_nonzero(codes))
            self._empty[Wanted("segment", name)] += int(np.count_nonzero(codes == 0))
        return Outcomes(
            *vocabulary.encode(labels.take(sound), predictions.take(sound), scores),
            np.full(sound.sum(), np.nan) if times is None else times,
            None if weights is None else np.nan_to_num(weights, nan=1.0),
            scores,
            segments,
        )

    def _chosen(self, rows: Rows) -> Mask:
        """The rows that pass `where`. The others are not this model's business."""
        chosen = np.ones(len(rows.lines), bool)
        for field, values in rows.layout.where.items():
            wanted = Wanted("where", field)
            column, _ = rows.names[wanted].parse(name_of)
            chosen &= (matches := column.where(values.__contains__))
            if matches.any():
                self._matched.add(wanted)
            elif len(others := self._passed_over.setdefault(wanted, set())) < 20:
                others.update(map(str, column.values[:20]))
        return chosen

    def _classes(self, role: str, faults: Faults) -> Column[str | None]:
        column = _names(faults.rows, faults.rows.layout.role(role), role)
        names, problems = column.parse(self.vocabulary.classes.name)
        faults.add("class", problems, role)
        return names

    def _numbers(
        self, role: Reason, parse: Callable[[Values], tuple[Floats, Problems]], faults: Faults
    ) -> Floats | None:
        rows = faults.rows
        values = next((v for wanted, v in rows.values.items() if wanted.role == role), None)
        if role in rows.layout.constants:
            values = [rows.layout.constants[role]] * len(rows.lines)
        if values is None:
            return None
        numbers, problems = parse(values)
        faults.add(role, problems, role)
        return numbers

    def _note_gaps(
        self, wanted: Wanted | None, column: Floats | None, sound: Mask
    ) -> Floats | None:
        """The sound rows of a column."""
        if column is not None:
            column = column[sound]
            if wanted and wanted.named:
                gaps = int(np.isnan(column).sum())
                self._filled[wanted] += len(column) - gaps
                self._empty[wanted] += gaps
        return column

    def _tally(self, faults: Faults) -> None:
        rejections = faults.rejections()
        self.read += int(faults.sound.sum()) + len(rejections)
        for rejection in rejections:
            self.rejected[rejection.reason] += 1
            self._on_rejection(rejection)

    def mismatches(self) -> list[str]:
        """Settings that no record so far has fitted."""
        unused = [wanted for wanted in +self._empty if not self._filled[wanted]]
        return (
            self._mostly_rejected()
            + [f"No record has a {w.role} in the field {quote(w.field)}." for w in unused]
            + [
                f"No record passes `where`: {quote(wanted.field)} has only been "
                f"{listing(sorted(others))}."
                for wanted, others in self._passed_over.items()
                if others and wanted not in self._matched
            ]
        )

    def _mostly_rejected(self) -> list[str]:
        """The few records that fit a wrong setting by chance would make a very wrong report."""
        advice = {
            "score": "Give the range of the scores in score_range, "
            'or leave them out with --score "".'
        }
        if not self.vocabulary.classes.closed:
            advice["class"] = "If the field holds scores, name it with --score or in `fields`."
        return [
            f"Most records were rejected for their {reason}. {text}"
            for reason, text in advice.items()
            if self.rejected[reason] > max(10, self.read / 2)
        ]

    def notices(self) -> list[str]:
        return self.mismatches() + [
            f"{counted(count, 'record')} had no {quote(wanted.field)}, and {_WITHOUT[wanted.role]}."
            for wanted, count in (+self._empty).items()
            if self._filled[wanted] and wanted.role in _WITHOUT
        ]


def _names(rows: Rows, wanted: Wanted | None, settable_as: str) -> Column[Any]:
    """A column of the rows, or else what `set` gives them, or else nothing."""
    if wanted in rows.names:
        return rows.names[wanted]
    return Column.constant(rows.layout.constants.get(settable_as), len(rows.lines))
