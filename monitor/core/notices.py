"""Signs that the figures do not mean what the user thinks they do."""

from collections import defaultdict
from itertools import compress

from monitor.core.classes import natural_order
from monitor.core.messages import counted, listing, quote
from monitor.core.tally import Snapshot


def _seen(snapshot: Snapshot) -> tuple[list[str], list[str]]:
    """The classes seen as labels, and those seen as predictions."""
    c = snapshot.windows["all"].unweighted
    labels, predictions = (
        sorted(compress(snapshot.classes.names, c.tp + wrong), key=natural_order)
        for wrong in (c.fn, c.fp)
    )
    return labels, predictions


def mismatches(snapshot: Snapshot) -> list[str]:
    """Faults that make the figures meaningless."""
    labels, predictions = _seen(snapshot)
    if len(labels) > 1 and len(predictions) > 1 and set(labels).isdisjoint(predictions):
        return [
            f"Labels and predictions share no class: the labels are {listing(labels)} and the "
            f"predictions {listing(predictions)}. Say which are the same with aliases in `classes`."
        ]
    seen = sorted({*labels, *predictions}, key=natural_order)
    classes = snapshot.classes
    if classes.positive and not classes.closed and len(seen) > 1 and classes.positive not in seen:
        return [
            f"The positive class {quote(classes.positive)} has not been seen, only "
            f"{listing(seen)}. Set `positive` to one of those, or give it an alias in `classes`."
        ]
    return []


def class_notices(snapshot: Snapshot) -> list[str]:
    """The mismatches, and oddities that may be meant."""
    notices = mismatches(snapshot)
    spellings = defaultdict(list)
    for name in [] if snapshot.classes.closed else snapshot.classes.in_order():
        spellings[name.casefold()].append(name)
    if twins := [name for names in spellings.values() if len(names) > 1 for name in names]:
        notices.append(
            f"The classes {listing(twins)} differ only in letter case, and are counted apart. "
            "To count them together, declare them in `classes`."
        )
    return notices


def time_notices(future: int) -> list[str]:
    if not future:
        return []
    return [
        f"{counted(future, 'record')} had a time in the future, and counted at the present "
        "time instead. Check the sender's clock and time zone."
    ]
