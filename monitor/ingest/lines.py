"""Cutting a stream of bytes into numbered lines, in bounded memory."""

from dataclasses import dataclass

LONGEST_LINE = 16 << 20
BLOCK = 1 << 20
"""How much a source reads at a time."""


@dataclass(frozen=True)
class Lines:
    first: int
    """The number of the first line."""
    texts: list[bytes]
    too_long: list[int]
    """The numbers of lines past the limit. They are left empty in `texts`."""


class Splitter:
    def __init__(self) -> None:
        self._number = 1
        self._pieces: list[bytes] = []
        self._length = 0

    def feed(self, data: bytes) -> Lines:
        """The lines that this data completes."""
        *texts, rest = data.split(b"\n")
        lines = Lines(self._number, texts, [])
        if texts:
            self._hold(texts[0])
            texts[0] = self.unfinished()
            if self._length > LONGEST_LINE:
                lines.too_long.append(self._number)
            self._number += len(texts)
            self._pieces, self._length = [], 0
        self._hold(rest)
        return lines

    def _hold(self, piece: bytes) -> None:
        self._length += len(piece)
        self._pieces.append(piece)
        if self._length > LONGEST_LINE:
            self._pieces.clear()

    def unfinished(self) -> bytes:
        """What has come of the present line."""
        return b"".join(self._pieces)

    def take_unfinished(self) -> Lines:
        """Hand over the present line now. Whatever follows on it keeps its number."""
        lines = self.feed(b"\n")
        self._number -= 1
        return lines
