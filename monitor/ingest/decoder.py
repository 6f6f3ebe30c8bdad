"""From rows to outcomes: each value is checked, and a bad row is rejected on its own."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from monitor.config.schema import Model
from monitor.core.arrays import Floats, Mask
from monitor.core.columns import Column, Problems, factorize
from monitor.core.messages import counted, listing, quote
from monitor.core.outcomes import Outcomes
from monitor.core.times import TimeParser
from monitor.core.weights import parse_weights
from monitor.ingest.rows import REASONS, Reason, Rejection, Rows

_STAND_INS = {"weight": "a weight of 1", "time": "the present time"}


class Decoder:
    """Decodes all of one model's sources, and keeps count of what it has read."""

    def __init__(self, model: Model, on_rejection: Callable[[Rejection], None]) -> None:
        self.classes = model.new_classes()
        self.read = 0
        self.rejected: dict[str, int] = dict.fromkeys(REASONS, 0)
        self.lacking: Counter[tuple[str, str]] = Counter()
        """For a role and the field that the user named for it, how many outcomes had no value."""
        self._times = TimeParser(model.timezone)
        self._on_rejection = on_rejection

    def decode(self, rows: Rows) -> Outcomes:
        """The usable rows. One without a time has NaN."""
        faults = _Faults(rows)
        labels, predictions = self._classes("label", faults), self._classes("prediction", faults)
        times, weights = np.full(len(rows.lines), np.nan), None
        if "time" in rows.columns:
            times, problems = self._times.parse_many(rows.columns["time"])
            faults.add("time", "time", problems)
        if "weight" in rows.columns:
            weights, problems = parse_weights(rows.columns["weight"], blank=np.nan)
            faults.add("weight", "weight", problems)
        sound = faults.sound()
        overflow = self.classes.overflow(labels.take(sound), predictions.take(sound))
        places = np.flatnonzero(sound)
        faults.add("class", "", {int(places[row]): why for row, why in overflow.items()})
        sound = faults.sound()
        self._tally(rows, faults)
        return Outcomes(
            self.classes.encode(labels.take(sound)),
            self.classes.encode(predictions.take(sound)),
            self._note_gaps("time", rows, times[sound]),
            None
            if weights is None
            else np.nan_to_num(self._note_gaps("weight", rows, weights[sound]), nan=1.0),
        )

    def _classes(self, role: str, faults: "_Faults") -> Column[str | None]:
        column, problems = factorize(faults.rows.columns[role]).parse(self.classes.name)
        faults.add("class", role, problems)
        faults.add_missing(role, np.flatnonzero(column.where(lambda name: name is None)).tolist())
        return column

    def _note_gaps(self, role: str, rows: Rows, values: Floats) -> Floats:
        if name := rows.fields.named().get(role):
            self.lacking[role, name] += int(np.isnan(values).sum())
        return values

    def _tally(self, rows: Rows, faults: "_Faults") -> None:
        self.read += len(rows.lines) + len(rows.rejected)
        for rejection in sorted([*rows.rejected, *faults.by_row.values()], key=lambda r: r.line):
            self.rejected[rejection.reason] += 1
            self._on_rejection(rejection)

    def notices(self) -> list[str]:
        return [
            f"{counted(count, 'record')} had no {quote(name)}, and counted with {_STAND_INS[role]}."
            for (role, name), count in self.lacking.items()
            if count
        ]


class _Faults:
    """The first thing found wrong with each row."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.by_row: dict[int, Rejection] = {}

    def add(self, reason: Reason, role: str, problems: Problems) -> None:
        for row, problem in problems.items():
            if row not in self.by_row:
                line, message = int(self.rows.lines[row]), f"{role} {problem}".lstrip()
                self.by_row[row] = Rejection(self.rows.origin, line, reason, message)

    def add_missing(self, role: str, rows: list[int]) -> None:
        lack = f"no {role} in the field {quote(self.rows.fields.by_role()[role])}"
        problems = dict.fromkeys(rows, lack)
        # Listing a row's fields is slow, and only the first few messages are read.
        for row in rows[:20]:
            problems[row] += f". The record has {listing(self.rows.names_in(row)) or 'no fields'}"
        self.add("incomplete", "", problems)

    def sound(self) -> Mask:
        sound = np.ones(len(self.rows.lines), bool)
        sound[list(self.by_row)] = False
        return sound
