"""Reading one file as far as it has been written."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from monitor.core.messages import InputError
from monitor.ingest.formats import Reader, format_of
from monitor.ingest.formats.lines import BLOCK
from monitor.ingest.layout import Layout
from monitor.ingest.rows import Rows

_REMEMBERED = 4096


class Tail:
    """One open file. It stays open when it is renamed, as its writer may not have moved on."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path = path
        self._layout = layout
        self._whole = format_of(str(path), layout) == "parquet"
        self._file = path.open("rb", buffering=0)
        status = os.fstat(self._file.fileno())
        self.identity = status.st_dev, status.st_ino
        self._rewind()

    def _rewind(self) -> None:
        self._reader = None if self._whole else Reader(str(self.path), self._layout)
        self._offset = 0
        self._last_read = b""
        self._settled = True
        self._taken = False
        self._ahead: Iterator[Rows] = iter(())
        self.behind = False
        self.trouble: str | None = None
        """What is wrong with the file as a whole."""

    def poll(self) -> Rows | None:
        """The next batch of rows, if there is one."""
        try:
            while (rows := next(self._ahead, None)) is None:
                if (
                    ahead := self._read(self._reader) if self._reader else self._read_whole()
                ) is None:
                    return None
                self._ahead = ahead
        except InputError as error:
            self.trouble = " ".join(str(error).split("\n"))
            return None
        if len(rows.lines):
            self.trouble = None
        return rows

    def _read(self, reader: Reader) -> Iterator[Rows] | None:
        # Size alone would miss a file that was truncated and has grown back past our place.
        self._file.seek(self._offset - len(self._last_read))
        data = self._file.read(len(self._last_read) + BLOCK)
        self.behind = len(data) == len(self._last_read) + BLOCK
        if not data.startswith(self._last_read):
            self._rewind()
            return reader.finish()
        if fresh := data[len(self._last_read) :]:
            self._offset += len(fresh)
            self._last_read, self._settled = data[-_REMEMBERED:], False
            return reader.feed(fresh)
        settled, self._settled = self._settled, True
        return None if settled else reader.settle()

    def _read_whole(self) -> Iterator[Rows] | None:
        """Parquet can be read only once it is complete, so each time it grows is another try."""
        from monitor.ingest.formats.parquet import read_parquet  # pyarrow is slow to load.

        size = os.fstat(self._file.fileno()).st_size
        if self._taken and size != self._offset:
            self.trouble = (
                f"{self.path} has changed since it was read. Give each export a new name."
            )
        if self._taken or size == self._offset:
            return None
        self._offset = size

        def batches() -> Iterator[Rows]:
            for rows, _ in read_parquet(self._file, str(self.path), self._layout):
                self._taken = True
                yield rows

        return batches()

    def deleted(self) -> bool:
        return os.fstat(self._file.fileno()).st_nlink == 0

    def close(self) -> list[Rows]:
        """Let the file go. Returns any last record that had no newline."""
        self._file.close()
        with contextlib.suppress(InputError):
            return list(self._reader.finish()) if self._reader else []
        return []
