"""How well a model's settings have fitted its records so far."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from monitor.core.arrays import Mask
from monitor.core.messages import counted, listing, quote
from monitor.ingest.layout import Wanted

_VALUES_KEPT = 20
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
    def __init__(self) -> None:
        self._filled: Counter[Wanted] = Counter()
        self._empty: Counter[Wanted] = Counter()
        self._matched: set[Wanted] = set()
        self._passed_over: dict[Wanted, set[str]] = {}

    def note_gaps(self, wanted: Wanted | None, gaps: Mask) -> None:
        """Which outcomes had nothing in a field. That matters only if the user named it."""
        if wanted and wanted.named:
            self._empty[wanted] += (count := int(np.count_nonzero(gaps)))
            self._filled[wanted] += len(gaps) - count

    def note_filter(self, wanted: Wanted, values: Iterable[object], matches: Mask) -> None:
        if matches.any():
            self._matched.add(wanted)
        elif len(others := self._passed_over.setdefault(wanted, set())) < _VALUES_KEPT:
            others.update(map(str, values))

    def mismatches(self) -> Iterator[str]:
        """Settings that no record has fitted."""
        for wanted in +self._empty:
            if not self._filled[wanted]:
                yield f"No record has a {wanted.role} in the field {quote(wanted.field)}."
        for wanted, others in self._passed_over.items():
            if others and wanted not in self._matched:
                found = f"{quote(wanted.field)} has only been {listing(sorted(others))}"
                yield f"No record passes `where`: {found}."

    def gaps(self) -> Iterator[str]:
        for wanted, count in (+self._empty).items():
            if self._filled[wanted] and wanted.role in _WITHOUT:
                records = counted(count, "record")
                yield f"{records} had no {quote(wanted.field)}, and {_WITHOUT[wanted.role]}."


def mostly_rejected(read: int, rejected: Mapping[str, int], declared: bool) -> Iterator[str]:
    """The few records that fit a wrong setting by chance would make a very wrong report."""
    for reason, advice in _ADVICE.items():
        if rejected[reason] > max(10, read / 2) and not (declared and reason == "class"):
            yield f"Most records were rejected for their {reason}. {advice}"
