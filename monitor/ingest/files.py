"""Finding the files that a source follows, as they appear, are rotated, or go."""

import contextlib
import glob
import os
import stat
import time
from collections.abc import Container, Iterator
from pathlib import Path

from monitor.core.messages import InputError, trouble_with
from monitor.ingest.layout import Layout
from monitor.ingest.tails import Identity, Tail, identity_of

# A file that may still be written is held open, so that it is not lost when it is renamed.
_MOST_HELD = 64
_HELD_FOR = 86_400
_FILES_FOR_EACH_SKIPPED_SEARCH = 50


def is_pattern(path: Path) -> bool:
    return glob.has_magic(str(path)) and not path.exists()


def matches(path: Path) -> list[Path]:
    """The files that a path or pattern stands for, by name."""
    if not is_pattern(path):
        return [path]
    # A folder that exists stands for itself, even with brackets in its name.
    base = next(parent for parent in path.parents if parent.exists())
    names = glob.glob(str(path.relative_to(base)), root_dir=base, recursive=True)  # noqa: PTH207
    return [base / name for name in sorted(names) if (base / name).is_file()]


class FollowedFiles:
    """Follows a file, or all that match a pattern, each from its start.

    Sources that ask the same of a file share `claimed`, so one that both match counts once.
    """

    def __init__(self, path: Path, layout: Layout, claimed: set[Identity]) -> None:
        self._path = path
        self._layout = layout
        self._claimed = claimed
        self._tails: dict[Identity, Tail] = {}
        self._troubles: list[str] = []
        self._skips = 0
        self._search()
        if self._troubles and not is_pattern(path):
            raise InputError(self._troubles[0])

    def streams(self) -> list[Tail]:
        for tail in [tail for tail in self._tails.values() if tail.ended]:
            tail.release()
            del self._tails[tail.identity]
            self._claimed.remove(tail.identity)
        if self._skips:
            self._skips -= 1
        else:
            self._search()
            self._skips = len(self._tails) // _FILES_FOR_EACH_SKIPPED_SEARCH
        return list(self._tails.values())

    def _search(self) -> None:
        paths = matches(self._path)
        self._troubles = [] if paths else [f"No file matches {self._path} yet."]
        found: dict[Identity, tuple[Path, os.stat_result]] = {}
        for path in paths:
            with self._reading(path):
                if not stat.S_ISREG((status := path.stat()).st_mode):
                    raise InputError(f"Cannot read {path}: it is not a file.")
                found[identity_of(status)] = path, status
        # A rotated file sorts after the live one by name, but its records came first.
        for identity, (path, status) in sorted(found.items(), key=lambda f: f[1][1].st_mtime):
            if identity in self._tails:
                self._tails[identity].path, self._tails[identity].status = path, status
            elif identity not in self._claimed:
                with self._reading(path):
                    self._tails[identity] = Tail(path, status, self._layout)
                    self._claimed.add(identity)
        self._hold_the_live(found)

    def _hold_the_live(self, found: Container[Identity]) -> None:
        newest = sorted(self._tails.values(), key=lambda tail: -tail.status.st_mtime)
        for rank, tail in enumerate(newest):
            recent = rank < _MOST_HELD and time.time() - tail.status.st_mtime < _HELD_FOR
            if tail.identity in found and (recent or not rank):
                with self._reading(tail.path):
                    tail.hold()
            elif tail.identity in found or (not recent and tail.caught_up):
                tail.release()
            tail.lost = tail.identity not in found and not tail.held

    @contextlib.contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            self._troubles.append(trouble_with(path, error))

    def notices(self) -> list[str]:
        troubles = [tail.trouble for tail in self._tails.values() if tail.trouble]
        return list(dict.fromkeys(self._troubles + troubles))

    def close(self) -> None:
        for tail in self._tails.values():
            tail.release()
