"""Cutting one long JSON array into its elements, without holding it all."""

import numpy as np

from monitor.core.messages import InputError
from monitor.ingest.formats.lines import LONGEST_LINE, TOO_LONG, Lines

_QUOTE, _COMMA, _OPEN, _CLOSE, _NEWLINE = 1, 2, 3, 4, 5
_KIND_OF = dict(
    zip(b'",[{]}\n', (_QUOTE, _COMMA, _OPEN, _OPEN, _CLOSE, _CLOSE, _NEWLINE), strict=True)
)
_KINDS = bytes(_KIND_OF.get(byte, 0) for byte in range(256))


class ArraySplitter:
    """An element ends at a comma or bracket of the array's own, outside any string."""

    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._rest = b""
        self._line = 1
        self._depth = 0

    def feed(self, data: bytes) -> Lines:
        text = self._rest + data
        unescaped = text.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in text else text
        every = np.frombuffer(unescaped.translate(_KINDS), np.uint8)
        places = np.flatnonzero(every != 0)
        kinds = every[places]
        newlines = places[kinds == _NEWLINE]
        outside = (kinds != _QUOTE) & ~np.logical_xor.accumulate(kinds == _QUOTE)
        places, kinds = places[outside], kinds[outside]
        opens, closes = kinds == _OPEN, kinds == _CLOSE
        depths = self._depth + np.subtract(opens, closes, dtype=np.intp).cumsum()
        marks = (((kinds == _COMMA) | opens) & (depths == 1)) | (closes & (depths <= 0))
        ends = places[marks]
        starts = np.append(0, ends + 1)
        # An element's line is that of its opening brace, which is the first after its start.
        braces = np.append(places[opens & (depths == 2)], len(text))
        firsts = np.minimum(braces[braces.searchsorted(starts[:-1])], ends)
        lines = Lines(text, starts, self._line + newlines.searchsorted(firsts), [])
        if len(ends):
            self._depth = int(depths[marks][-1])
        self._rest = text[starts[-1] :]
        self._line += int(newlines.searchsorted(starts[-1]))
        if len(self._rest) > LONGEST_LINE:
            self._rest = b""
            raise InputError(
                f"{self._origin}:{self._line}: {TOO_LONG}, or has a quote or bracket too few."
            )
        return lines

    def take_unfinished(self) -> Lines:
        if self._depth or self._rest.strip():
            raise InputError(
                f"{self._origin}:{self._line}: the JSON array does not end properly. "
                "The file is cut short, or has a quote or bracket too few."
            )
        return self.feed(b"")
