"""CSV and TSV, as people save them."""

from dataclasses import replace

from monitor.core.messages import InputError
from monitor.ingest.formats.csv_body import CsvBody
from monitor.ingest.formats.csv_header import MOST_LINES_ABOVE, Header, find_header, split_fields
from monitor.ingest.formats.lines import BLOCK
from monitor.ingest.layout import Layout
from monitor.ingest.rows import Rows


class Csv:
    """Holds the text back until it has found the header."""

    def __init__(self, origin: str, layout: Layout, old_header: Header | None = None) -> None:
        self._origin = origin
        self._layout = layout
        self._header = old_header
        self._top = b""
        self._after_return = False
        self._body: CsvBody | None = None

    def restarted(self) -> "Csv":
        return Csv(self._origin, self._layout, self._header)

    def feed(self, data: bytes) -> Rows | None:
        return self._feed(data, final=False)

    def settle(self) -> Rows | None:
        """A line without its newline may be half of a number, so it waits."""
        if self._body:
            return self._body.settle()
        if b"\n" in self._top.lstrip():
            self._find_header(self._top.split(b"\n")[:-1])
        return None

    def finish(self) -> Rows | None:
        return self._feed(b"", final=True) if self._body or self._top or not self._header else None

    def _find_header(self, lines: list[bytes]) -> Header:
        try:
            return find_header(self._origin, self._layout, lines)
        except InputError:
            # A writer that does not know that its file was emptied goes on without a header.
            old = self._header
            if old and lines and len(split_fields(lines[0], old.delimiter)) == len(old.names):
                return replace(old, line=0)
            raise

    def _feed(self, data: bytes, final: bool) -> Rows | None:
        if data:
            halved = self._after_return and data.startswith(b"\n")
            self._after_return, data = data.endswith(b"\r"), data[halved:]
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not self._body:
            data = self._top = self._top + data
            lines = (data + b"\n" * final).split(b"\n", MOST_LINES_ABOVE + 1)[:-1]
            try:
                header = self._header = self._find_header(lines)
            except InputError:
                if not final and len(lines) <= MOST_LINES_ABOVE and len(data) < BLOCK:
                    return None
                self._top = data[:BLOCK]
                raise
            self._body, self._top = CsvBody(self._origin, self._layout, header), b""
            data = data[sum(len(line) + 1 for line in lines[: header.line]) :]
        return self._body.feed(data, final)
