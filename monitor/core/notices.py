"""Signs that the figures do not mean what the user thinks they do."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import compress

from monitor.core.classes import Classes, natural_order
from monitor.core.counts import Counts
from monitor.core.messages import counted, listing, quote
from monitor.core.pairs import MAX_PAIRS
from monitor.core.segments import OTHER, Segment

# How R, spreadsheets, pandas and databases write a missing value. Any of them could be a class.
_GAP_MARKS = {"NA", "N/A", "#N/A", "<NA>", "\\N"}


def mismatches(classes: Classes, everything: Counts) -> list[str]:
    """Faults that make the figures meaningless."""
    c = everything.unweighted
    labels, predictions = (
        sorted(compress(classes.names, c.tp + wrong), key=natural_order) for wrong in (c.fn, c.fp)
    )
    if len(labels) > 1 and len(predictions) > 1 and set(labels).isdisjoint(predictions):
        return [
            f"Labels and predictions share no class: the labels are {listing(labels)} and the "
            f"predictions {listing(predictions)}. Say which are the same, with aliases in "
            "`classes` or with --class NAME=ALIAS."
        ]
    if classes.closed:
        return []
    # A prediction made from a score says nothing of how the records spell their classes.
    seen = labels if classes.decided else sorted({*labels, *predictions}, key=natural_order)
    if classes.positive and len(seen) > 1 and classes.positive not in seen:
        return [
            f"The positive class {quote(classes.positive)} has not been seen, only "
            f"{listing(seen)}. Set `positive` to one of those, or give it an alias in `classes`."
        ]
    marks = _GAP_MARKS.intersection(seen) - {classes.positive}
    if marks and (set(seen) - marks <= {"0", "1"} or not marks <= set(labels) & set(predictions)):
        return [
            f"{listing(sorted(marks))} could be a class or a missing value, among {listing(seen)}. "
            "List the real classes, in `classes` or with --class, and any other is left out."
        ]
    return []


def class_notices(classes: Classes, everything: Counts) -> list[str]:
    """The mismatches, and oddities that may be meant."""
    notices = mismatches(classes, everything)
    spellings = defaultdict(list)
    for name in [] if classes.closed else classes.in_order():
        spellings[name.casefold()].append(name)
    if twins := [name for names in spellings.values() if len(names) > 1 for name in names]:
        notices.append(
            f"The classes {listing(twins)} differ only in letter case, and are counted apart. "
            "To count them together, declare them in `classes`."
        )
    return notices


def limit_notices(segments: Mapping[str, Segment], pairs_full: bool) -> list[str]:
    notices = [
        f"The segment {quote(name)} has more than {segment.limit:,} values. The rest count under "
        f"{OTHER}. Raise max_segment_values to tell them apart."
        for name, segment in segments.items()
        if segment.overflowed
    ]
    if pairs_full:
        notices.append(
            f"More than {MAX_PAIRS:,} different pairs of classes have been confused. Further pairs "
            "count in every figure, but are not listed among the most confused."
        )
    return notices


def time_notices(future: int) -> list[str]:
    if not future:
        return []
    return [
        f"{counted(future, 'record')} had a time in the future, and counted at the present "
        "time instead. Check the sender's clock and time zone."
    ]
