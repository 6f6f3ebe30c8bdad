"""From rows to outcomes: each value is checked, and a bad row is rejected on its own."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from monitor.config.schema import Model
from monitor.core.arrays import Floats, Ints, Mask
from monitor.core.columns import Column, Problems, Values
from monitor.core.outcomes import Outcomes
from monitor.core.segments import NONE, name_of
from monitor.core.time_columns import parse_times
from monitor.core.times import TimeParser
from monitor.core.weights import parse_weights
from monitor.ingest.faults import Faults
from monitor.ingest.fit import Fit, mostly_rejected
from monitor.ingest.layout import Wanted
from monitor.ingest.rows import REASONS, Reason, Rejection, Rows

Names: TypeAlias = Column[str | None]


class Decoder:
    """Decodes all of one model's sources, and keeps count of what it has read."""

    def __init__(self, model: Model, on_rejection: Callable[[Rejection], None]) -> None:
        self.vocabulary = model.new_vocabulary()
        self.read = 0
        self.rejected: dict[str, int] = dict.fromkeys(REASONS, 0)
        self._on_rejection = on_rejection
        self._fit = Fit()

    def decode(self, rows: Rows, day_first: bool | None = None) -> Outcomes:
        """The usable rows. One without a time has NaN."""
        faults = Faults(rows, self._chosen(rows))
        parser = TimeParser() if rows.in_utc else rows.layout.times(day_first)
        labels, predictions = self._classes("label", faults), self._classes("prediction", faults)
        scores = self._numbers("score", self.vocabulary.scale.parse_many, faults)
        times = self._numbers("time", lambda values: parse_times(values, parser), faults)
        weights = self._numbers("weight", lambda values: parse_weights(values, np.nan), faults)
        self._check_pairs(labels, predictions, scores, faults)
        self._tally(faults)

        scores = self._sound("score", scores, faults)
        times = self._sound("time", times, faults)
        weights = self._sound("weight", weights, faults)
        sound = faults.sound
        return Outcomes(
            *self.vocabulary.encode(labels.take(sound), predictions.take(sound), scores),
            np.full(sound.sum(), np.nan) if times is None else times,
            None if weights is None else np.nan_to_num(weights, nan=1.0),
            scores,
            {name: self._segment(name, faults) for name in self.vocabulary.segments},
        )

    def _chosen(self, rows: Rows) -> Mask:
        """The rows that pass `where`. The others are not this model's business."""
        chosen = np.ones(len(rows.lines), bool)
        for field, values in rows.layout.where.items():
            wanted = Wanted("where", field)
            column, _ = rows.names[wanted].parse(name_of)
            chosen &= (matches := column.where(values.__contains__))
            self._fit.note_filter(wanted, column.values, matches)
        return chosen

    def _classes(self, role: str, faults: Faults) -> Names:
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

    def _check_pairs(
        self, labels: Names, predictions: Names, scores: Floats | None, faults: Faults
    ) -> None:
        """A row needs a label and something to judge against it, and room for its classes."""
        unpredicted = predictions.where(lambda name: name is None)
        faults.add_missing("label", labels.where(lambda name: name is None))
        faults.add_missing("prediction", unpredicted & (scores is None or np.isnan(scores)))
        faults.add("incomplete", self.vocabulary.undecidable(labels, unpredicted & faults.sound))
        sound, places = faults.sound, np.flatnonzero(faults.sound)
        overflow = self.vocabulary.classes.overflow(labels.take(sound), predictions.take(sound))
        faults.add("class", {int(places[row]): error for row, error in overflow.items()})

    def _sound(self, role: str, column: Floats | None, faults: Faults) -> Floats | None:
        if column is not None:
            column = column[faults.sound]
            self._fit.note_gaps(faults.rows.layout.role(role), np.isnan(column))
        return column

    def _segment(self, name: str, faults: Faults) -> Ints:
        wanted, segment = Wanted("segment", name), self.vocabulary.segments[name]
        codes = segment.encode(_names(faults.rows, wanted, name).take(faults.sound))
        self._fit.note_gaps(wanted, codes == segment.codes[NONE])
        return codes

    def _tally(self, faults: Faults) -> None:
        rejections = faults.rejections()
        self.read += int(faults.sound.sum()) + len(rejections)
        for rejection in rejections:
            self.rejected[rejection.reason] += 1
            self._on_rejection(rejection)

    def mismatches(self) -> list[str]:
        """Signs of a wrong setting, under which the figures would be meaningless."""
        declared = self.vocabulary.classes.closed
        return [*mostly_rejected(self.read, self.rejected, declared), *self._fit.mismatches()]

    def notices(self) -> list[str]:
        return [*self.mismatches(), *self._fit.gaps()]


def _names(rows: Rows, wanted: Wanted | None, settable_as: str) -> Column[Any]:
    """A column of the rows, or else what `set` gives them, or else nothing."""
    if wanted in rows.names:
        return rows.names[wanted]
    return Column.constant(rows.layout.constants.get(settable_as), len(rows.lines))
