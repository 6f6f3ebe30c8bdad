"""Following files as they grow, are rotated, or appear."""

import contextlib
import glob
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from monitor.core.messages import InputError
from monitor.ingest.layout import Layout
from monitor.ingest.rows import Rows
from monitor.ingest.tails import Tail

Identity: TypeAlias = tuple[int, int]
"""A file's device and inode, which renaming does not change."""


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


class FollowedFiles:
    """Follows a file, or all that match a pattern, each from its start.

    Sources that ask the same of a file share `claimed`, so one that both match counts once.
    """

    def __init__(self, path: Path, layout: Layout, claimed: set[Identity]) -> None:
        self._path = path
        self._layout = layout
        self._claimed = claimed
        self._tails: list[Tail] = []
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
                tail = Tail(path, self._layout)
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
        except InputError as error:
            self._troubles.append(str(error))

    def poll(self) -> list[Rows]:
        """What is new in each file, oldest file first, as far as one that has a backlog."""
        self._discover()
        batches = []
        for tail in list(self._tails):
            with self._reading(tail.path):
                deleted = tail.deleted()
                if rows := tail.poll():
                    batches.append(rows)
                if rows and tail.behind:
                    break
                if deleted and not rows:
                    self._tails.remove(tail)
                    self._claimed.remove(tail.identity)
                    batches += tail.close()
        return batches

    def notices(self) -> list[str]:
        return self._troubles + [tail.trouble for tail in self._tails if tail.trouble]

    def close(self) -> None:
        for tail in self._tails:
            tail.close()
