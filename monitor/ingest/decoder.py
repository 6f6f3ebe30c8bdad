"""From rows to records: each value is checked, and a bad row is rejected on its own."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from monitor.config.schema import Model
from monitor.core.arrays import Floats, Ints, Keys, Mask
from monitor.core.clocks import SKEW
from monitor.core.columns import Column, Problems, Values
from monitor.core.probabilities import split_outputs
from monitor.core.segments import NONE, name_of
from monitor.core.time_columns import parse_times
from monitor.core.times import TimeParser
from monitor.core.vocabulary import Vocabulary
from monitor.core.weights import parse_weights
from monitor.ingest.faults import Faults
from monitor.ingest.fit import Fit
from monitor.ingest.ids import NO_KEY, keys_of
from monitor.ingest.layout import Wanted
from monitor.ingest.records import Records
from monitor.ingest.rows import Reason, Rejection, Rows

Names: TypeAlias = Column[str | None]


class Decoded(NamedTuple):
    records: Records
    sound: Mask
    """Which of the rows they are."""
    rejections: list[Rejection]


class Decoder:
    """Decodes all of one model's sources, and notices when its settings do not fit them."""

    def __init__(
        self,
        model: Model,
        wall: Callable[[], float] = time.time,
        live: bool = True,
        vocabulary: Vocabulary | None = None,
        lead: Callable[[], float] = lambda: 0.0,
    ) -> None:
        """`lead` says how far `wall` is ahead of the time of day, since that was set back."""
        self._wall, self._live, self._lead = wall, live, lead
        self._watched = model.watched_sources()
        self.vocabulary = vocabulary or model.new_vocabulary()
        self.fit = Fit(declared=self.vocabulary.classes.closed)
        self._joins_all = model.labels.missing is not None

    def decode(self, rows: Rows, source: str = "", day_first: bool | None = None) -> Decoded:
        faults = Faults(rows, self._chosen(rows))
        parser = TimeParser() if rows.in_utc else rows.layout.times(day_first)
        labels = self._classes("label", _names(rows, rows.layout.role("label"), "label"), faults)
        predictions, scores, expects_scores = self._outputs(faults)
        times = self._numbers("time", lambda values: parse_times(values, parser), faults)
        if rows.stamps is not None:
            times = rows.stamps if times is None else np.where(np.isnan(times), rows.stamps, times)
        labelled = ~labels.where(lambda name: name is None)
        unpredicted = predictions.where(lambda name: name is None)
        predicted = ~unpredicted if scores is None else ~(unpredicted & np.isnan(scores))
        # A label's weight is only a stand-in for its prediction's, so a bad one costs nothing.
        weights = self._numbers("weight", partial(parse_weights, blank=np.nan), faults, predicted)
        keys = self._keys(labelled, predicted, faults)
        self._check_classes(labels, predictions, unpredicted & predicted, faults)

        sound, rejections = faults.sound, faults.rejections()
        self.fit.note_rows(rows, sound & labelled, sound & predicted, rejections)
        if not self._joins_all:
            self.fit.note_whole(rows, sound & labelled & predicted)
        # What a label's record lacks of a prediction's fields is no gap.
        predicts = predicted[sound]
        # Probabilities give no score unless there is a positive class, and that is no gap.
        scores = self._sound("score", scores, faults, predicts & expects_scores)
        times = self._times(self._sound("time", times, faults), rows, len(predicts))
        watched = self._watched.get(source)
        records = Records(
            *self.vocabulary.encode(labels.take(sound), predictions.take(sound), scores),
            times,
            self._sound("weight", weights, faults, predicts),
            scores,
            {
                name: self._segment(name, faults, predicts, times)
                for name in self.vocabulary.segments
            },
            None if keys is None else keys[sound],
            None if watched is None else np.full(len(predicts), watched),
        )
        return Decoded(records, sound, rejections)

    def _chosen(self, rows: Rows) -> Mask:
        """The rows that pass `where`. The others are not this model's business."""
        chosen = np.ones(len(rows.lines), bool)
        for field, values in rows.layout.where.items():
            wanted = Wanted("where", field)
            column, _ = rows.names[wanted].parse(name_of)
            chosen &= (matches := column.where(values.__contains__))
            self.fit.note_filter(wanted, column.values, matches)
        return chosen

    def _classes(self, role: str, column: Column[Any], faults: Faults) -> Names:
        names, problems = column.parse(self.vocabulary.classes.name)
        faults.add("class", problems, role)
        return names

    def _outputs(self, faults: Faults) -> tuple[Names, Floats | None, bool]:
        """The predictions and the scores, and whether those came plain."""
        rows, scores = faults.rows, None
        given = _names(rows, rows.layout.role("prediction"), "prediction"), _values(rows, "score")
        column, values, refused = split_outputs(*given, self.vocabulary)
        for role, problems in refused.items():
            faults.add("score", problems, role)
        predictions = self._classes("prediction", column, faults)
        if values is not None:
            scores, problems = self.vocabulary.scale.parse_many(values)
            faults.add("score", problems, "score")
        return predictions, scores, not refused

    def _numbers(
        self,
        role: Reason,
        parse: Callable[[Values], tuple[Floats, Problems]],
        faults: Faults,
        matters: Mask | None = None,
    ) -> Floats | None:
        if (values := _values(faults.rows, role)) is None:
            return None
        numbers, problems = parse(values)
        faults.add(role, {r: e for r, e in problems.items() if matters is None or matters[r]}, role)
        return numbers

    def _keys(self, labelled: Mask, predicted: Mask, faults: Faults) -> Keys | None:
        """The keys of the rows, unless none goes through the join."""
        if faults.rows.layout.joined:
            faults.add_missing(~predicted, "prediction")
            return None
        if not (joins := faults.sound & (~(labelled & predicted) | self._joins_all)).any():
            return None
        sides = ["prediction"] if faults.rows.layout.enveloped else ["label", "prediction"]
        faults.add_missing(~labelled & ~predicted, *sides)
        keys = np.full(len(joins), NO_KEY)
        if faults.rows.ids:
            keys, problems = keys_of(faults.rows.ids())
            faults.add("id", {row: error for row, error in problems.items() if joins[row]}, "id")
        if (lost := joins & (keys == NO_KEY)).any():
            faults.add_missing(lost & ~labelled, "label", "id")
            faults.add_missing(lost & ~predicted, "prediction", "id")
            faults.add_missing(lost, "id")
        return keys if (joins & faults.sound).any() else None

    def _check_classes(
        self, labels: Names, predictions: Names, only_scored: Mask, faults: Faults
    ) -> None:
        """A score needs a class to stand for, and a row needs room for its classes."""
        faults.add("incomplete", self.vocabulary.undecidable(labels, only_scored & faults.sound))
        sound, places = faults.sound, np.flatnonzero(faults.sound)
        overflow = self.vocabulary.classes.overflow(labels.take(sound), predictions.take(sound))
        faults.add("class", {int(places[row]): error for row, error in overflow.items()})

    def _sound(
        self, role: str, column: Floats | None, faults: Faults, expected: Mask | bool = True
    ) -> Floats | None:
        wanted = faults.rows.layout.role(role)
        column = None if column is None else column[faults.sound]
        if wanted and wanted.named:
            gaps = np.ones(faults.sound.sum(), bool) if column is None else np.isnan(column)
            self.fit.note_gaps(wanted, gaps, expected)
        return column

    def _times(self, times: Floats | None, rows: Rows, count: int) -> Floats:
        if times is None:
            return np.full(count, np.nan)
        if count and self._live and not rows.layout.reading.time_format:
            self.fit.note_time(rows.origin, float(times[0]))
        if (lead := self._lead()) > 0:
            # A time that this would put in the future is from a clock that was not set back.
            return np.where(times + lead <= self._wall() + SKEW, times + lead, times)
        return times

    def _segment(self, name: str, faults: Faults, expected: Mask, times: Floats) -> Ints:
        wanted, segment = faults.rows.layout.segment(name), self.vocabulary.segments[name]
        column = _names(faults.rows, wanted, name).take(faults.sound)
        # A record without a usable time gets the clock's, which in a history is the latest so far.
        times = np.where(times <= (now := self._wall()), times, now if self._live else np.nan)
        if expected.all():
            codes = segment.encode(column, times)
        else:  # A label's value is not used, so it must not take one of the segment's places.
            codes = np.zeros(len(column), np.intp)
            codes[expected] = segment.encode(column.take(expected), times[expected])
        self.fit.note_gaps(wanted, codes == segment.codes[NONE], expected)
        return codes


def _values(rows: Rows, role: str) -> Values | None:
    if role in rows.layout.constants:
        return [rows.layout.constants[role]] * len(rows.lines)
    return next((values for wanted, values in rows.values.items() if wanted.role == role), None)


def _names(rows: Rows, wanted: Wanted | None, settable_as: str) -> Column[Any]:
    """A column of the rows, or else what `set` gives them, or else nothing."""
    if wanted in rows.names:
        return rows.names[wanted]
    return Column.constant(rows.layout.constants.get(settable_as), len(rows.lines))
