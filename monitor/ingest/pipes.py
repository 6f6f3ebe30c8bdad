"""Reading standard input, or a named pipe."""

import os
import queue
import threading
from collections.abc import Callable
from pathlib import Path

from monitor.config.schema import Fields
from monitor.ingest.jsonl import JsonLines
from monitor.ingest.lines import BLOCK
from monitor.ingest.rows import Rows


class Pipe:
    """A thread does the waiting. Its queue is short, so a fast writer is held back."""

    def __init__(self, origin: str, fields: Fields, descriptor: Callable[[], int]) -> None:
        self._origin = origin
        self._format = JsonLines(origin, fields)
        self._chunks: queue.Queue[bytes] = queue.Queue(256)
        self._ending = f"{origin} has ended, so no more records will come from it."
        self._ended = self._settled = False
        threading.Thread(target=self._read, args=(descriptor,), daemon=True).start()

    @staticmethod
    def named(path: Path, fields: Fields) -> "Pipe":
        # Open for writing too, so that the pipe does not end when one writer closes it.
        return Pipe(str(path), fields, lambda: os.open(path, os.O_RDWR))

    def _read(self, descriptor: Callable[[], int]) -> None:
        try:
            number = descriptor()
            while chunk := os.read(number, 1 << 16):
                self._chunks.put(chunk)
        except OSError as error:
            self._ending = f"Cannot read {self._origin}: {error.strerror}."
        self._chunks.put(b"")

    def poll(self) -> list[Rows]:
        data, last = bytearray(), None
        while len(data) < BLOCK and not self._chunks.empty():
            data += (last := self._chunks.get())
        if last is None:
            rows = None if self._settled else self._format.settle()
            self._settled = True
            return [rows] if rows else []
        self._ended, self._settled = not last, False
        return [self._format.feed(bytes(data)), *([self._format.finish()] if self._ended else [])]

    def notices(self) -> list[str]:
        return [self._ending] if self._ended else []

    def close(self) -> None:
        """A read cannot be interrupted, so the thread ends with the process."""
