"""Signs that the figures do not mean what the user thinks they do."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import compress

from monitor.core.classes import BINARY, Classes, natural_order
from monitor.core.counts import Counts
from monitor.core.messages import counted, listing, quote
from monitor.core.pairs import MAX_PAIRS
from monitor.core.segments import OTHER, Segment

# How R, spreadsheets, pandas and databases write a missing value. Any of them could be a class.
_GAP_MARKS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "\\N"}
# These are likelier to be classes, except beside 0 and 1.
_WEAK_GAP_MARKS = {"None", "none", "na", "?", "-"}
_TWO_NEGATIVES = {("0", "1"), ("-1", "1")}


def _seen(classes: Classes, everything: Counts) -> tuple[list[str], list[str]]:
    """The classes seen as labels, and those seen as predictions."""
    c = everything.unweighted
    labels, predictions = (
        sorted(compress(classes.names, c.tp + wrong), key=natural_order) for wrong in (c.fn, c.fp)
    )
    return labels, predictions


def _spelt_apart(labels: list[str], predictions: list[str]) -> bool:
    """Whether they share no class, and not merely because there are few of them so far."""
    fewer, more = sorted((len(labels), len(predictions)))
    digits_against_words = BINARY.issuperset(labels) != BINARY.issuperset(predictions)
    return set(labels).isdisjoint(predictions) and (
        fewer > 1 or (more > 1 and digits_against_words)
    )


def mismatches(classes: Classes, everything: Counts) -> list[str]:
    """Faults that make the figures meaningless."""
    labels, predictions = _seen(classes, everything)
    if _spelt_apart(labels, predictions) and not classes.decided:
        return [
            f"Labels and predictions share no class: the labels are {listing(labels)} and the "
            f"predictions {listing(predictions)}. Say which are the same, with aliases in "
            "`classes` or with --class NAME=ALIAS."
        ]
    # A prediction made from a score says nothing of how the records spell their classes.
    seen = labels if classes.decided else sorted({*labels, *predictions}, key=natural_order)
    if not classes.closed and classes.positive and len(seen) > 1 and classes.positive not in seen:
        return [
            f"The positive class {quote(classes.positive)} has not been seen, only "
            f"{listing(seen)}. Set `positive` to one of those, or give it an alias in `classes`."
        ]
    marks = set() if classes.closed else set(seen) - {classes.positive}
    if BINARY.issuperset(set(seen) - _GAP_MARKS - _WEAK_GAP_MARKS):
        marks &= _GAP_MARKS | _WEAK_GAP_MARKS
    else:
        marks &= _GAP_MARKS - (set(labels) & set(predictions))
    if marks:
        return [
            f"{listing(sorted(marks))} could be a class or a missing value, among {listing(seen)}. "
            "List the real classes, in `classes` or with --class, and any other is left out."
        ]
    if (
        classes.decided
        and len(rest := [name for name in labels if name != classes.positive]) > 1
        and classes.positive
    ):
        return [
            f"A score tells only {quote(classes.positive)} from the rest, so no other figure holds "
            f"for {listing(rest)}. Make those one class, with aliases in `classes` or with "
            "--class rest=A,B."
        ]
    return []


def class_notices(classes: Classes, everything: Counts) -> list[str]:
    """The mismatches, and oddities that may be meant."""
    notices = mismatches(classes, everything)
    if (
        not (notices or classes.closed)
        and {*map(tuple, _seen(classes, everything))} == _TWO_NEGATIVES
    ):
        notices.append(
            "One of labels and predictions is 0 or 1, and the other -1 or 1. If 0 and -1 are one "
            "class, say so with an alias in `classes`."
        )
    odd = [code for code, name in enumerate(classes.names) if name not in BINARY]
    if (
        not (notices or classes.positive)
        and 0 < everything.involved[odd].sum() < everything.outcomes / 100
    ):
        notices.append(
            f"The headline is the macro average only because a few outcomes have the class "
            f"{listing(classes.names[code] for code in odd)}. Set `positive`, or declare `classes`."
        )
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
        "time instead. Check the sender's clock, and the timezone and time_format."
    ]
