"""Reading finished files to their end, merged in order of time."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from monitor.config.schema import STANDARD_INPUT, Fields
from monitor.core.arrays import Floats
from monitor.core.clocks import SKEW
from monitor.core.messages import InputError
from monitor.core.outcomes import NO_OUTCOMES, Outcomes, concatenate
from monitor.ingest.decoder import Decoder
from monitor.ingest.jsonl import JsonLines
from monitor.ingest.lines import BLOCK
from monitor.ingest.rows import Rows


def read_file(path: Path, fields: Fields, progress: Callable[[int], None]) -> Iterator[Rows]:
    """Every row of a file. `progress` is told each number of bytes read."""
    piped = path == STANDARD_INPUT
    format = JsonLines("<stdin>" if piped else str(path), fields)
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if piped else path.open("rb") as file:
            while block := file.read(BLOCK):
                progress(len(block))
                yield format.feed(block)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    yield format.finish()


class Tape:
    """One file's outcomes, with the next batch of them always in view."""

    def __init__(self, rows: Iterator[Rows], decoder: Decoder, wall: float) -> None:
        self._batches = self._decode(rows, decoder)
        self._newest = wall + SKEW
        self.ahead = NO_OUTCOMES
        self.reached: Floats = np.array([-np.inf])
        """For each outcome ahead, the latest sound time in the file up to it."""
        self.advance(0)

    @staticmethod
    def _decode(batches: Iterator[Rows], decoder: Decoder) -> Iterator[Outcomes]:
        usable = False
        for rows in batches:
            if len(outcomes := decoder.decode(rows)):
                usable = True
                yield outcomes
        if not usable:
            raise InputError(f"{rows.origin} has no usable record.")

    def advance(self, count: int) -> Outcomes:
        """Take the next so many outcomes."""
        taken = self.ahead[:count]
        if count < len(self.ahead):
            self.ahead, self.reached = self.ahead[count:], self.reached[count:]
        else:
            self.ahead = next(self._batches, NO_OUTCOMES)
            times = np.where(self.ahead.times <= self._newest, self.ahead.times, -np.inf)
            self.reached = np.maximum.accumulate(np.maximum(times, self.reached[-1]))
        return taken


def first_times(tapes: list[Tape]) -> Floats:
    """The times in view, the one to start the clock at first. Empty if there are none."""
    starts = [tape.reached[np.isfinite(tape.reached)][:1] for tape in tapes]
    times: Floats = np.concatenate(
        [np.sort(np.concatenate(starts)), *(t.ahead.times for t in tapes)]
    )
    return times[~np.isnan(times)]


def merge(tapes: list[Tape]) -> Iterator[Outcomes]:
    """Each file keeps its order. Between files the earlier time goes first, then the first file."""
    while tapes := [tape for tape in tapes if len(tape.ahead)]:
        # Nothing still unread can come before the end of the batch that ends soonest.
        bound, soonest = min((tape.reached[-1], place) for place, tape in enumerate(tapes))
        times, parts = [], []
        for place, tape in enumerate(tapes):
            if count := int(
                tape.reached.searchsorted(bound, "right" if place <= soonest else "left")
            ):
                times.append(tape.reached[:count])
                parts.append(tape.advance(count))
        if len(parts) == 1:
            yield parts[0]
        else:
            yield concatenate(parts)[np.concatenate(times).argsort(kind="stable")]
