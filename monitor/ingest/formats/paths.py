"""Picking fields out of JSON objects by dotted path, without building the rest of the object."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from types import GenericAlias
from typing import Any

import msgspec

from monitor.ingest.formats.names import close_names


def _splits(path: str) -> Iterator[tuple[str, str]]:
    """Each way to read a path as a key and a path inside it, the longest key first."""
    for dot in reversed([place for place, char in enumerate(path) if char == "."]):
        yield path[:dot], path[dot + 1 :]


def paths_in(record: dict[str, Any], depth: int = 4) -> Iterator[str]:
    """The path of every value in an object."""
    for key, value in record.items():
        if isinstance(value, dict) and value and depth:
            yield from (f"{key}.{inner}" for inner in paths_in(value, depth - 1))
        else:
            yield key


def spellings(path: str, names: list[str]) -> list[str]:
    """The path, and how it is spelt among the names if that is different."""
    found = close_names(path, names)
    return [path, *found] if len(found) == 1 and found != [path] else [path]


@cache
def _getter(slot: str) -> Callable[[list[Any]], list[Any]]:
    """Twice as quick as `attrgetter`. The slot is a name of our own, never the user's."""
    getter: Callable[[list[Any]], list[Any]] = eval(f"lambda records: [r.{slot} for r in records]")
    return getter


class Picker:
    """`type` is a struct for msgspec to decode objects into, and `column` reads paths from them."""

    def __init__(self, paths: Iterable[str]) -> None:
        paths = list(paths)
        inner: dict[str, list[str]] = {}
        for key, rest in itertools.chain.from_iterable(map(_splits, paths)):
            if key not in paths:
                inner.setdefault(key, []).append(rest)
        self._inner = {key: Picker(rests) for key, rests in inner.items()}
        self._slots = {key: f"f{n}" for n, key in enumerate(dict.fromkeys([*paths, *inner]))}
        self.type = msgspec.defstruct(
            "Record",
            [(slot, self._type_of(key), None) for key, slot in self._slots.items()],
            rename={slot: key for key, slot in self._slots.items()},
            gc=False,
        )

    def _type_of(self, key: str) -> Any:
        return self._inner[key].type | None if key in self._inner else Any

    def pick(self, record: dict[str, Any]) -> Any:
        """The struct for an object that is already decoded."""
        values = {slot: record.get(key) for key, slot in self._slots.items()}
        for key, picker in self._inner.items():
            if isinstance(record.get(key), dict):
                values[self._slots[key]] = picker.pick(record[key])
        return self.type(**values)

    def pick_all(self, records: list[dict[str, Any]]) -> list[Any]:
        try:
            return msgspec.convert(records, GenericAlias(list, self.type))  # type: ignore[no-any-return]
        except (msgspec.ValidationError, UnicodeError):
            return [*map(self.pick, records)]

    def column(self, records: list[Any], paths: list[str]) -> list[Any]:
        """For each record, the value at the first of these paths that has one."""
        columns = (column for path in paths for column in self._candidates(records, path))
        values = next(columns)
        while (len(paths) > 1 or "." in paths[0]) and (absent := values.count(None)):
            if (other := next(columns, None)) is None:
                break
            if absent == len(values):
                values = other
            else:
                values = [b if a is None else a for a, b in zip(values, other, strict=True)]
        return values

    def _candidates(self, records: list[Any], path: str) -> Iterator[list[Any]]:
        yield _getter(self._slots[path])(records)
        for key, rest in _splits(path):
            if picker := self._inner.get(key):
                empty, kind = picker.type(), picker.type
                values = _getter(self._slots[key])(records)
                yield from picker._candidates(
                    [v if type(v) is kind else empty for v in values], rest
                )
