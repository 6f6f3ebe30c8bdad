"""What a format makes of its input: the wanted columns, and the lines it had to reject."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

from monitor.core.arrays import Ints
from monitor.core.columns import Column, Problems, Values
from monitor.core.messages import printable
from monitor.ingest.layout import Layout, Wanted

Reason: TypeAlias = Literal[
    "malformed", "too_long", "incomplete", "class", "score", "weight", "time"
]
REASONS: tuple[Reason, ...] = get_args(Reason)


@dataclass(frozen=True)
class Rejection:
    origin: str
    line: int
    reason: Reason
    message: str
    ambiguous: bool = False
    """A setting is missing, so the records that are left would be a biased sample."""

    def __str__(self) -> str:
        verdict = "" if self.ambiguous else "rejected: "
        return f"{printable(self.origin)}:{self.line}: {verdict}{self.message}"


@dataclass(frozen=True)
class Rows:
    origin: str
    """The file that the rows come from."""
    layout: Layout
    lines: Ints
    """The line of each row, from 1."""
    names: dict[Wanted, Column[Any]]
    """The wanted columns of that kind, as far as the input has them."""
    values: dict[Wanted, Values]
    """Those of the other kinds."""
    rejected: list[Rejection] = field(default_factory=list)
    problems: Problems = field(default_factory=dict)
    """Rows that are among the columns, but have a value that could not be read."""
    in_utc: bool = False
    """Whether the times are instants already, to which no zone or format applies."""
    fields_in: Callable[[int], list[str]] | None = None
    """Where rows differ in their fields, those that one has."""
