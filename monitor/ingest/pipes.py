"""Reading standard input, or a named pipe."""

import os
import queue
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from monitor.core.messages import InputError, trouble_with
from monitor.ingest.formats import Reader
from monitor.ingest.formats.lines import BLOCK
from monitor.ingest.layout import Layout
from monitor.ingest.rows import Rows


class Pipe:
    """A thread does the waiting. Its queue is short, so a fast writer is held back."""

    def __init__(self, origin: str, layout: Layout, descriptor: Callable[[], int]) -> None:
        self._origin = origin
        self._reader = Reader(origin, layout)
        self._trouble: list[str] = []
        self._chunks: queue.Queue[bytes] = queue.Queue(256)
        self._ending = f"{origin} has ended, so no more records will come from it."
        self._ahead: Iterator[Rows] = iter(())
        self.behind = self._ended = self._settled = False
        threading.Thread(target=self._read, args=(descriptor,), daemon=True).start()

    @staticmethod
    def named(path: Path, layout: Layout) -> "Pipe":
        # Open for writing too, so that the pipe does not end when one writer closes it.
        return Pipe(str(path), layout, lambda: os.open(path, os.O_RDWR))

    def _read(self, descriptor: Callable[[], int]) -> None:
        try:
            number = descriptor()
            while chunk := os.read(number, 1 << 16):
                self._chunks.put(chunk)
        except OSError as error:
            self._ending = trouble_with(self._origin, error)
        self._chunks.put(b"")

    def streams(self) -> list["Pipe"]:
        return [self]

    def poll(self) -> Rows | None:
        try:
            if (rows := next(self._ahead, None)) is None:
                self._ahead = self._take()
                rows = next(self._ahead, None)
        except InputError as error:
            self._trouble = [trouble_with(self._origin, error)]
            return None
        if rows and len(rows.lines):
            self._trouble = []
        return rows

    def _take(self) -> Iterator[Rows]:
        data, last = bytearray(), None
        while len(data) < BLOCK and not self._chunks.empty():
            data += (last := self._chunks.get())
        self.behind = len(data) >= BLOCK
        if last is not None:
            self._ended, self._settled = not last, False
            yield from self._reader.feed(bytes(data))
            yield from self._reader.finish() if self._ended else ()
        elif not self._settled:
            self._settled = True
            yield from self._reader.settle()

    def notices(self) -> list[str]:
        return self._trouble + [self._ending] * self._ended

    def close(self) -> None:
        """A read cannot be interrupted, so the thread ends with the process."""
