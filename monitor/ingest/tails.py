"""Reading one file as far as it has been written."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

from monitor.core.messages import InputError, trouble_with
from monitor.ingest.formats import Reader, format_of
from monitor.ingest.formats.lines import BLOCK
from monitor.ingest.layout import Layout
from monitor.ingest.rows import Rows

Identity: TypeAlias = tuple[int, int]
"""A file's device and inode, which renaming does not change."""

_REMEMBERED = 4096
# A file that has never been seen to grow, and is this many seconds old, is a finished export.
_FINISHED_AFTER = 60


def identity_of(status: os.stat_result) -> Identity:
    return status.st_dev, status.st_ino


class Tail:
    """One file. While it is `held` open, it is followed under any name it is given."""

    def __init__(self, path: Path, status: os.stat_result, layout: Layout) -> None:
        self.path, self.status = path, status
        """As they were last seen. For a file that is not held, its finder keeps them fresh."""
        self.identity = identity_of(status)
        self.behind = self.ended = False
        self.lost = False
        """Whether no name that is followed leads to it, and it is not held either."""
        self.trouble: str | None = None
        """What is wrong with the file as a whole."""
        self._layout = layout
        whole = format_of(str(path), layout) == "parquet"
        self._reader = None if whole else Reader(str(path), layout)
        self._file: BinaryIO | None = None
        self._ahead: Iterator[Rows] | None = None
        self._read_as_of: tuple[int, int] | None = None
        self._offset = 0
        self._last_read = b""
        self._grown = self._finished = self._truncated = False
        self._settled = True

    @property
    def held(self) -> bool:
        return self._file is not None

    def hold(self) -> None:
        self._file = self._file or self._open()

    def release(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    @property
    def _version(self) -> tuple[int, int]:
        return self.status.st_size, self.status.st_mtime_ns

    @property
    def caught_up(self) -> bool:
        return self._read_as_of == self._version

    def _open(self) -> BinaryIO:
        file = self.path.open("rb", buffering=0)
        if identity_of(os.fstat(file.fileno())) != self.identity:
            file.close()
            raise FileNotFoundError(0, "it was replaced")
        return file

    def poll(self) -> Rows | None:
        try:
            while (rows := next(self._ahead or iter(()), None)) is None:
                if (ahead := self._next_step()) is None:
                    self._ahead, self.behind = None, False
                    return None
                self._ahead = ahead
        except (InputError, OSError) as error:
            self.trouble, self.behind = trouble_with(self.path, error), False
            return None
        if len(rows.lines):
            self.trouble = None
        return rows

    def _next_step(self) -> Iterator[Rows] | None:
        if self._file:
            self.status = os.fstat(self._file.fileno())
        # An open file is always looked into: it can change twice within one tick of its mtime.
        if not self.lost and (not self.caught_up or (self._file and self._reader)):
            if (
                step := self._read(self._reader) if self._reader else self._read_whole()
            ) is not None:
                return step
            self._read_as_of = self._version
        if self._reader and not self._settled:
            self._settled = True
            return self._reader.settle()
        gone = self.lost or self.status.st_nlink == 0
        old = not self._grown and time.time() - self.status.st_mtime > _FINISHED_AFTER
        if self._reader and not self._finished and (gone or (old and self._offset)):
            self._finished = True
            return self._reader.finish()
        self.ended = gone
        return None

    def _read(self, reader: Reader) -> Iterator[Rows] | None:
        # Each file holds its first block until its turn comes, which with many files adds up.
        known, size = len(self._last_read), BLOCK if self._offset else BLOCK // 16
        file = self._file or self._open()
        try:
            data = os.pread(file.fileno(), known + size, self._offset - known)
        finally:
            if not self._file:
                file.close()
        # Size alone would miss a file that was truncated and has grown back past our place.
        if not data.startswith(self._last_read):
            self._offset, self._last_read, self._truncated = 0, b"", True
            self._reader = reader.restarted()
            return reader.finish()
        if not (fresh := data[known:]):
            return None
        self._grown |= self._read_as_of is not None
        self._offset += len(fresh)
        self._last_read, self._settled, self._finished = data[-_REMEMBERED:], False, False
        self.behind = len(fresh) == size or reader.compressed
        if self._truncated:  # A writer that keeps its place leaves a hole of zeros before it.
            fresh = fresh.lstrip(b"\0")
            self._truncated = not fresh
        return reader.feed(fresh)

    def _read_whole(self) -> Iterator[Rows] | None:
        """Parquet can be read only once it is complete, so each change is another try."""
        self._read_as_of = self._version
        if self._finished:
            raise InputError(
                f"{self.path} has changed since it was read. Give each export a new name."
            )
        return self._parquet()

    def _parquet(self) -> Iterator[Rows]:
        from monitor.ingest.formats.parquet import read_parquet  # pyarrow is slow to load.

        with self._open() as file:
            for rows, _ in read_parquet(file, str(self.path), self._layout):
                self._finished = self.behind = True
                yield rows
