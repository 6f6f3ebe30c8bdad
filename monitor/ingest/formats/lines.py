"""Cutting a stream of bytes into numbered lines, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from monitor.core.arrays import Ints
from monitor.ingest.rows import Rejection

LONGEST_LINE = 16 << 20
TOO_LONG = f"the record is longer than {LONGEST_LINE >> 20} MiB"
BLOCK = 1 << 20
"""How much a source reads at a time."""


@dataclass(frozen=True)
class Lines:
    """The text of some records: record `i` runs from `starts[i]` to the byte before the next."""

    text: bytes
    starts: Ints
    numbers: Ints
    """The line on which each starts."""
    too_long: list[int]
    """The numbers of lines past the limit. They are left empty."""

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, row: int) -> bytes:
        return self.text[self.starts[row] : self.starts[row + 1] - 1]

    def __iter__(self) -> Iterator[bytes]:
        bounds = map(slice, self.starts[:-1].tolist(), (self.starts[1:] - 1).tolist())
        return map(self.text.__getitem__, bounds)

    def rejections(self, origin: str) -> list[Rejection]:
        return [Rejection(origin, number, "too_long", TOO_LONG) for number in self.too_long]


def newlines_in(text: bytes) -> Ints:
    return np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))


class Splitter:
    """Takes no more than `LONGEST_LINE` at a time."""

    def __init__(self, number: int = 1) -> None:
        self._number = number
        self._pieces: list[bytes] = []
        self._length = 0

    def feed(self, data: bytes) -> Lines:
        """The lines that this data completes."""
        text, too_long = b"", []
        first, end = data.find(b"\n"), data.rfind(b"\n") + 1
        if end:
            self._hold(data[:first])
            too_long = [self._number] * (self._length > LONGEST_LINE)
            text = b"".join([*self._pieces, memoryview(data)[first:end]])
            self._pieces, self._length = [], 0
        self._hold(data[end:])
        ends = newlines_in(text) + 1
        lines = Lines(text, np.append(0, ends), np.arange(len(ends)) + self._number, too_long)
        self._number += len(lines)
        return lines

    def _hold(self, piece: bytes) -> None:
        self._length += len(piece)
        self._pieces.append(piece)
        if self._length > LONGEST_LINE:
            self._pieces.clear()

    @property
    def next_line(self) -> int | None:
        """The number of the next line, unless some of it has come."""
        return None if self._length else self._number

    def unfinished(self) -> bytes:
        """What has come of the present line."""
        return b"".join(self._pieces)

    def take_unfinished(self) -> Lines:
        """Hand over the present line now. Whatever follows on it keeps its number."""
        lines = self.feed(b"\n")
        self._number -= 1
        return lines
