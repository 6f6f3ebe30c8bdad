"""Following files as they grow, are rotated, or appear."""

import contextlib
import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from monitor.config.schema import Fields
from monitor.core.messages import InputError
from monitor.ingest.jsonl import JsonLines
from monitor.ingest.lines import BLOCK
from monitor.ingest.rows import Rows

Identity: TypeAlias = tuple[int, int]
"""A file's device and inode, which renaming does not change."""

_REMEMBERED = 4096


def is_pattern(path: Path) -> bool:
    return glob.has_magic(str(path)) and not path.exists()


def matches(path: Path) -> list[Path]:
    """The files that a path or pattern stands for, by name."""
    if not is_pattern(path):
        return [path]
    # A folder that exists stands for itself, even with brackets in its name.
    base = next(parent for parent in path.parents if parent.exists())
    names = glob.glob(str(path.relative_to(base)), root_dir=base, recursive=True)  # noqa: PTH207
    return [base / name for name in sorted(names) if not (base / name).is_dir()]


class _Tail:
    """One open file. It stays open when it is renamed, as its writer may not have moved on."""

    def __init__(self, path: Path, fields: Fields) -> None:
        self.path = path
        self._file = path.open("rb", buffering=0)
        self._fields = fields
        status = os.fstat(self._file.fileno())
        self.identity = status.st_dev, status.st_ino
        self._rewind()

    def _rewind(self) -> None:
        self._format = JsonLines(str(self.path), self._fields)
        self._offset = 0
        self._last_read = b""
        self._settled = True
        self.behind = False

    def poll(self) -> list[Rows]:
        # Size alone would miss a file that was truncated and has grown back past our place.
        self._file.seek(self._offset - len(self._last_read))
        data = self._file.read(len(self._last_read) + BLOCK)
        self.behind = len(data) == len(self._last_read) + BLOCK
        if not data.startswith(self._last_read):
            rest = self._format.finish()
            self._rewind()
            return [rest]
        if fresh := data[len(self._last_read) :]:
            self._offset += len(fresh)
            self._last_read, self._settled = data[-_REMEMBERED:], False
            return [self._format.feed(fresh)]
        rows = None if self._settled else self._format.settle()
        self._settled = True
        return [rows] if rows else []

    def deleted(self) -> bool:
        return os.fstat(self._file.fileno()).st_nlink == 0

    def close(self) -> Rows:
        self._file.close()
        return self._format.finish()


class FollowedFiles:
    """Follows a file, or all that match a pattern, each from its start.

    `claimed` is shared by a model's sources, so that a file two of them match counts once.
    """

    def __init__(self, path: Path, fields: Fields, claimed: set[Identity]) -> None:
        self._path = path
        self._fields = fields
        self._claimed = claimed
        self._tails: list[_Tail] = []
        self._troubles: list[str] = []
        self._discover()
        if self._troubles and not is_pattern(path):
            raise InputError(self._troubles[0])

    def _discover(self) -> None:
        paths = matches(self._path)
        self._troubles = [] if paths else [f"No file matches {self._path} yet."]
        found = []
        for path in paths:
            with self._reading(path):
                status = path.stat()
                if (status.st_dev, status.st_ino) not in self._claimed:
                    found.append((status.st_mtime, path))
        # A rotated file sorts after the live one by name, but its records came first.
        for _, path in sorted(found):
            with self._reading(path):
                tail = _Tail(path, self._fields)
                if tail.identity in self._claimed:  # Two names for one file.
                    tail.close()
                else:
                    self._claimed.add(tail.identity)
                    self._tails.append(tail)

    @contextlib.contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._troubles.append(f"Cannot read {path}: {error.strerror}.")

    def poll(self) -> list[Rows]:
        """What is new in each file, oldest file first, as far as one that has a backlog."""
        self._discover()
        batches = []
        for tail in list(self._tails):
            with self._reading(tail.path):
                deleted = tail.deleted()
                batches += (rows := tail.poll())
                if tail.behind:
                    break
                if deleted and not rows:
                    self._tails.remove(tail)
                    self._claimed.remove(tail.identity)
                    batches.append(tail.close())
        return batches

    def notices(self) -> list[str]:
        return self._troubles

    def close(self) -> None:
        for tail in self._tails:
            tail.close()
