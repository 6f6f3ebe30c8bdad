"""Finding the wanted fields among the names that a file gives its own."""

from collections.abc import Iterable, Sequence

from monitor.core.messages import InputError, listing, nearest, quote
from monitor.ingest.layout import Layout, Wanted


def _plain(name: str) -> str:
    return "_".join(name.casefold().split())


def close_names(wanted: str, names: Iterable[str]) -> list[str]:
    """The name itself, or else those that differ from it only in case and spaces."""
    plain = _plain(wanted)
    close = [name for name in names if _plain(name) == plain]
    return [name for name in close if name == wanted] or close


def find_columns(layout: Layout, header: Sequence[str]) -> dict[Wanted, list[str]]:
    return {w: names for w in layout.wanted if (names := close_names(w.field, header))}


def place_columns(origin: str, layout: Layout, header: Sequence[str]) -> dict[Wanted, int]:
    """Where in a table's header each wanted column is, or an error that says what is wrong."""
    found = find_columns(layout, header)
    faults = [
        f"{origin} has {len(names)} columns that could be {quote(wanted.field)}: {listing(names)}. "
        "Rename all but one."
        for wanted, names in found.items()
        if len(names) > 1
    ]
    for wanted in layout.lacking(found):
        match = nearest(wanted.field, header)
        fault = f"{origin} has no column {quote(wanted.field)}{_purpose(wanted)}."
        faults.append(fault if match is None else f"{fault} Did you mean {quote(match)}?")
    if faults:
        raise InputError("\n".join([*faults, f"Its columns are {listing(header, 40)}."]))
    return {wanted: header.index(names[0]) for wanted, names in found.items()}


def _purpose(wanted: Wanted) -> str:
    if wanted.role in ("segment", "where"):
        return f" for the {wanted.role.replace('where', '`where` filter')}"
    option = "--prediction or --score" if wanted.role == "prediction" else f"--{wanted.role}"
    return f" for the {wanted.role}. Name the right one with {option}, or in `fields`"
