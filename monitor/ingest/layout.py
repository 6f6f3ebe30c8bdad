"""What to take from the records of one source, and how."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from datetime import UTC
from typing import Literal, TypeAlias

from monitor.config.schema import Model, Reading, Source
from monitor.core.segments import name_of
from monitor.core.times import TimeParser

Kind: TypeAlias = Literal["name", "number", "time"]

_KINDS: dict[str, Kind] = {"score": "number", "weight": "number", "time": "time"}


@dataclass(frozen=True)
class Wanted:
    """One column to take."""

    role: str
    """A role of `fields`, or else "segment" or "where"."""
    field: str
    named: bool = True
    """False for a default, which the records need not have."""

    @property
    def kind(self) -> Kind:
        return _KINDS.get(self.role, "name")


@dataclass(frozen=True)
class Layout:
    reading: Reading
    wanted: tuple[Wanted, ...]
    where: dict[str, frozenset[str]]
    constants: dict[str, str]
    """By role or segment: the value that every record is given."""
    scores_to_100: bool

    @staticmethod
    def of(model: Model, source: Source) -> "Layout":
        reading = model.under(source)
        named = reading.fields.named()
        wanted = [
            Wanted(role, field, role in named)
            for role, field in reading.fields.by_role().items()
            if role not in source.set and role != "id"
        ]
        wanted += [Wanted("segment", name) for name in model.segments if name not in source.set]
        wanted += [Wanted("where", name) for name in source.where]
        where = {name: frozenset(map(name_of, values)) for name, values in source.where.items()}
        return Layout(
            reading,
            tuple(dict.fromkeys(wanted)),
            where,
            source.set,
            (model.score_range or [0, 1])[-1] == 100,
        )

    def role(self, role: str) -> Wanted | None:
        return next((wanted for wanted in self.wanted if wanted.role == role), None)

    def times(self, day_first: bool | None = None) -> TimeParser:
        format = None if self.reading.time_format == "epoch" else self.reading.time_format
        return TimeParser(self.reading.timezone or UTC, format, day_first)

    def percent(self, wanted: Wanted) -> float:
        """What 1% is worth in this column."""
        return 1 if wanted.role == "score" and self.scores_to_100 else 0.01

    def question(self) -> Hashable:
        """Sources that ask the same of a file would count its records twice."""
        judged = [w for w in self.wanted if w.role in ("label", "prediction", "score")]
        return frozenset(
            [*self.where.items(), *self.constants.items(), *((w.role, w.field) for w in judged)]
        )

    def lacking(self, found: Iterable[Wanted]) -> list[Wanted]:
        """Which columns a table that has only these cannot do without."""
        found = set(found)
        roles = {*(wanted.role for wanted in found), *self.constants}
        needed = {"label"} if roles & {"prediction", "score"} else {"label", "prediction"}
        return [w for w in self.wanted if w not in found and (w.named or w.role in needed)]
