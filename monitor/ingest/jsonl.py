"""The JSON Lines format: one object on each line."""

import contextlib
import json
from typing import Any

import msgspec
import numpy as np

from monitor.config.schema import Fields
from monitor.core.messages import InputError, quote
from monitor.ingest.lines import LONGEST_LINE, Lines, Splitter
from monitor.ingest.paths import Picker, paths_in, spellings
from monitor.ingest.rows import Rejection, Rows


def parse_object(line: bytes) -> dict[str, Any] | None:
    """A line's object, or None if the line is blank.

    This is the slow way. It takes the `NaN` that Python writes, which msgspec refuses.
    """
    try:
        text = line.decode("utf-8-sig")
        if not text.strip():
            return None
        record = json.loads(text)
    except UnicodeDecodeError:
        raise InputError("the line is not UTF-8 text") from None
    except json.JSONDecodeError as error:
        what = error.msg.removesuffix(" at").lower()
        raise InputError(f"not JSON ({what} at column {error.colno}): {quote(text)}") from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is nested too deeply, or has an overlong number") from None
    if not isinstance(record, dict):
        raise InputError(f"expected a JSON object, not {quote(text)}")
    return record


class JsonLines:
    """Reads one file or stream. Its first object shows how it spells the fields' names."""

    def __init__(self, origin: str, fields: Fields) -> None:
        self._origin = origin
        self._fields = fields
        self._splitter = Splitter()
        self._learn({})

    def _learn(self, example: dict[str, Any]) -> None:
        self._learned = bool(example)
        roles = {role: name for role, name in self._fields.by_role().items() if role != "id"}
        self._paths = {role: spellings(name, example) for role, name in roles.items()}
        self._picker = Picker(path for paths in self._paths.values() for path in paths)
        self._decode = msgspec.json.Decoder(self._picker.type).decode

    def feed(self, data: bytes) -> Rows:
        return self._rows(self._splitter.feed(data))

    def finish(self) -> Rows:
        """The input has ended, perhaps without a last newline."""
        return self._rows(self._splitter.take_unfinished())

    def settle(self) -> Rows | None:
        """The input has paused. A whole object need not wait for its newline."""
        with contextlib.suppress(InputError):
            if parse_object(self._splitter.unfinished()) is not None:
                return self.finish()
        return None

    def _rows(self, lines: Lines) -> Rows:
        for text in () if self._learned else lines.texts:
            with contextlib.suppress(InputError):
                if example := parse_object(text):
                    self._learn(example)
                    break
        too_long = f"the line is longer than {LONGEST_LINE >> 20} MiB"
        rejected = [Rejection(self._origin, n, "too_long", too_long) for n in lines.too_long]
        records: list[Any] = []
        skipped: list[int] = []
        remaining = iter(lines.texts)
        while len(records) + len(skipped) < len(lines.texts):
            try:
                # When a line fails, `extend` keeps what came before it.
                records.extend(map(self._decode, remaining))
            except (msgspec.DecodeError, ValueError, RecursionError):
                place = len(records) + len(skipped)
                try:
                    record = parse_object(lines.texts[place])
                except InputError as error:
                    record, number = None, lines.first + place
                    rejected.append(Rejection(self._origin, number, "malformed", str(error)))
                if record is None:
                    skipped.append(place)
                else:
                    records.append(self._picker.pick(record))
        places = np.delete(np.arange(len(lines.texts)), skipped)

        def names_in(row: int) -> list[str]:
            with contextlib.suppress(InputError):
                return list(paths_in(parse_object(lines.texts[places[row]]) or {}))
            return []

        columns = {role: self._picker.column(records, paths) for role, paths in self._paths.items()}
        return Rows(
            self._origin, self._fields, {**columns}, places + lines.first, names_in, rejected
        )
