"""What a format makes of its input: a column for each role, and the lines it had to reject."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, get_args

from monitor.config.schema import Fields
from monitor.core.arrays import Ints
from monitor.core.columns import Values
from monitor.core.messages import printable

Reason: TypeAlias = Literal["malformed", "too_long", "incomplete", "class", "weight", "time"]
REASONS: tuple[Reason, ...] = get_args(Reason)


@dataclass(frozen=True)
class Rejection:
    origin: str
    line: int
    reason: Reason
    message: str

    def __str__(self) -> str:
        return f"{printable(self.origin)}:{self.line}: rejected: {self.message}"


@dataclass(frozen=True)
class Rows:
    origin: str
    """The file that the rows come from."""
    fields: Fields
    columns: dict[str, Values]
    """By role."""
    lines: Ints
    """The line of each row, from 1."""
    names_in: Callable[[int], list[str]]
    """The fields that a row does have, for when it lacks one that it needs."""
    rejected: list[Rejection] = field(default_factory=list)


def match_name(wanted: str, names: Iterable[str]) -> str | None:
    """The name itself, or else the one name that differs from it only in case or outer spaces."""
    close = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    return wanted if wanted in close else close[0] if len(close) == 1 else None
