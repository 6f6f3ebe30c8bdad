"""How well a model's settings have fitted its records so far."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from monitor.core.arrays import Keys, Mask
from monitor.core.messages import counted, listing, nearest, quote
from monitor.core.times import doubt_about
from monitor.ingest.formats.names import close_names
from monitor.ingest.ids import keys_of
from monitor.ingest.layout import Layout, Wanted
from monitor.ingest.rows import Rejection, Rows

_VALUES_KEPT = _FILES_SAMPLED = 20
_WITHOUT = {
    "weight": "counted with a weight of 1",
    "time": "counted at the present time",
    "score": "counted only in the figures that need none",
}
_ADVICE = {
    "class": "If the field holds scores, name it with --score or in `fields`.",
    "score": 'Give the range of the scores in score_range, or leave them out with --score "".',
}


class Fit:
    """With `declared` classes, records of any other are meant to be rejected."""

    def __init__(self, declared: bool) -> None:
        self.read = 0
        self.rejected: Counter[str] = Counter()
        self.whole_keys: dict[str, Keys] = {}
        self._declared = declared
        self._sides = {"label": 0, "prediction": 0}
        self._unread: dict[str, str] = {}
        """For a side that some record lacked, a message on the fields that it had instead."""
        self._filled: Counter[Wanted] = Counter()
        self._empty: Counter[Wanted] = Counter()
        self._made_up: Counter[Wanted] = Counter()
        """A label's record can bring the weight that its prediction lacks."""
        self._matched: set[Wanted] = set()
        self._passed_over: dict[Wanted, set[str]] = {}
        self._doubt: str | None = None

    def note_rows(
        self, rows: Rows, labelled: Mask, predicted: Mask, rejections: list[Rejection]
    ) -> None:
        sound = labelled | predicted
        self.read += int(np.count_nonzero(sound)) + len(rejections)
        self.rejected.update(rejection.reason for rejection in rejections)
        for side, has in ("label", labelled), ("prediction", predicted):
            self._sides[side] += int(np.count_nonzero(has))
            if not self._sides[side] and side not in self._unread and sound.any():
                fields = rows.fields_in(int(sound.argmax()))
                self._unread[side] = _unread(side, rows.layout, fields)

    def note_whole(self, rows: Rows, whole: Mask) -> None:
        """Keep a few ids of each file's whole records, to tell if they are really labels."""
        if (
            rows.origin not in self.whole_keys
            and len(self.whole_keys) < _FILES_SAMPLED
            and whole.any()
        ):
            ids, chosen = rows.ids() if rows.ids else [], np.flatnonzero(whole)[:_VALUES_KEPT]
            self.whole_keys[rows.origin] = keys_of([ids[row] for row in chosen] if ids else [])[0]

    def labels_taken_for_whole(self, are_waiting: Callable[[Keys], Mask]) -> list[str]:
        return [
            f"The records of {origin} have a label and also a prediction or a score, so they count "
            "by themselves, while predictions with their ids wait. If they are only labels, "
            'say so in that source: fields: {prediction: "", score: ""}.'
            for origin, keys in self.whole_keys.items()
            if len(keys) and are_waiting(keys).mean() > 0.5
        ][:1]

    def note_gaps(self, wanted: Wanted, gaps: Mask, expected: Mask | bool) -> None:
        """Which records had nothing in a field that the user named, and which should have."""
        self._empty[wanted] += int(np.count_nonzero(gaps & expected))
        self._filled[wanted] += int(np.count_nonzero(~gaps))
        self._made_up[wanted] += int(np.count_nonzero(~(gaps | expected)))

    def note_time(self, origin: str, first: float) -> None:
        self._doubt = self._doubt or doubt_about(origin, first)

    def note_filter(self, wanted: Wanted, values: Iterable[object], matches: Mask) -> None:
        if matches.any():
            self._matched.add(wanted)
        elif len(others := self._passed_over.setdefault(wanted, set())) < _VALUES_KEPT:
            others.update(map(str, values))

    def mismatches(self) -> Iterator[str]:
        """Settings that no record has fitted, under which the figures would be meaningless."""
        for reason, advice in _ADVICE.items():
            # The few records that fit a wrong setting by chance would make a very wrong report.
            most = self.rejected[reason] > max(10, self.read / 2)
            if most and not (self._declared and reason == "class"):
                yield f"Most records were rejected for their {reason}. {advice}"
        if self._doubt:
            yield self._doubt
        for wanted in +self._empty:
            if not self._filled[wanted]:
                yield f"No record has a {wanted.role} in the field {quote(wanted.field)}."
        for wanted, others in self._passed_over.items():
            if others and wanted not in self._matched:
                found = f"{quote(wanted.field)} has only been {listing(sorted(others))}"
                yield f"No record passes `where`: {found}."

    def one_sided(self) -> list[str]:
        """A side that no record has had, though it may be in a field that is not read."""
        return [text for side, text in self._unread.items() if text and not self._sides[side]]

    def gaps(self) -> Iterator[str]:
        for wanted, count in (self._empty - self._made_up).items():
            if self._filled[wanted] and wanted.role in _WITHOUT:
                records = counted(count, "record")
                yield f"{records} had no {quote(wanted.field)}, and {_WITHOUT[wanted.role]}."


def _unread(side: str, layout: Layout, fields: list[str]) -> str:
    read = {name for wanted in layout.wanted for name in close_names(wanted.field, fields)}
    if (
        not (wanted := layout.field_for(side))
        or read.issuperset(fields)
        or layout.enveloped
        or layout.joined
    ):
        return ""
    others = [name for name in fields if name not in read]
    hint = f" Did you mean {quote(match)}?" if (match := nearest(wanted.field, others)) else ""
    return (
        f"No record has a {wanted.role} in the field {quote(wanted.field)}.{hint} Name the right "
        f"one with --{wanted.role}, or in `fields`. The records have {listing(fields, 40)}."
    )
