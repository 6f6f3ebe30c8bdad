"""Running finished files through the engine, on the clock of their own records."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from monitor.config.schema import Model, Source, origin_of
from monitor.core.clocks import RecordClock
from monitor.core.lines import Past
from monitor.core.messages import InputError
from monitor.core.notices import mismatches
from monitor.core.report import Report
from monitor.core.snapshot import Snapshot
from monitor.core.spans import Span
from monitor.core.times import doubt_about
from monitor.engine import Engine
from monitor.ingest.decoder import Decoder
from monitor.ingest.following.names import matches
from monitor.ingest.formats import format_of
from monitor.ingest.formats.lines import BLOCK
from monitor.ingest.history import (
    Tape,
    TimeOrder,
    first_times,
    merge,
    read_ahead,
    read_file,
)
from monitor.ingest.layout import Layout
from monitor.ingest.rows import Reject, Rejection
from monitor.reporting import report_of
from monitor.store.file import StateFile
from monitor.store.shelf import NO_MODEL, Shelf

_HINTS = {
    "jsonl": "It was read as JSON Lines: if it is not, give its --format.",
    "json": 'JSON needs one object for each record, as pandas writes with orient="records".',
}


class Replayed(NamedTuple):
    report: Report
    snapshot: Snapshot
    pasts: dict[str, Past]
    """By window."""


def expand(model: Model) -> list[tuple[Path, Source]]:
    """Each file, and how to read it. Records that are asked for twice are read once."""
    files: dict[tuple[Path, str], tuple[Path, Source]] = {}
    for source in model.sources:
        question = Layout.of(model, source).question()
        if source.file and not matches(source.file):
            raise InputError(f"No file matches {source.file}.")
        for path in matches(source.file) if source.file else ():
            files.setdefault((path.resolve(), question), (path, replace(source, file=path)))
    return list(files.values())


def replay(
    model: Model,
    every: Span,
    on_rejection: Callable[[Rejection], None],
    progress: Callable[[float], None] = lambda size: None,
    wall: Callable[[], float] = time.time,
    drawn: bool = False,
) -> Replayed:
    """The model after all of its sources. Only if it is to be `drawn` is its past kept."""

    def reject(rejections: list[Rejection]) -> None:
        for rejection in rejections:
            if rejection.ambiguous:
                raise InputError(f"{rejection}.")
            on_rejection(rejection)

    decoder = Decoder(model, wall, live=False)
    sources, fit = expand(model), decoder.fit
    tapes = [
        _open(model, *each, len(sources), decoder, reject, progress, wall()) for each in sources
    ]
    if not any(len(tape.ahead) for tape in tapes):
        raise InputError("\n".join(fit.mismatches()) or "No record passes `where`.")
    times = first_times(tapes)
    clock = RecordClock(wall, times) if len(times) else None
    order = TimeOrder(wall())
    with contextlib.closing(StateFile(None)) as scratch:
        shelf = Shelf(scratch, NO_MODEL)
        engine = Engine(model, every, decoder.vocabulary, shelf, clock, history=True, drawn=drawn)
        for records in merge(tapes):
            order.watch(records.times)
            engine.take(records)
            if engine.join.full:
                with scratch.transaction():
                    engine.join.save()
        doubled = fit.labels_taken_for_whole(engine.join.are_waiting)
        engine.finish()
    engine.rejected.update(fit.rejected)
    unread = fit.one_sided() if not (model.labels.missing or engine.rules.need_no_labels) else []
    misspelt = mismatches(engine.tally.classes, engine.tally.counts("all", engine.now()))
    if faults := [*fit.mismatches(), *unread, *doubled, *misspelt]:
        raise InputError("\n".join(faults))
    snapshot, hindsight = engine.snapshot(), engine.hindsight
    topics = [
        f"Topic {s.origin} is left out: replay reads only files." for s in model.sources if s.kafka
    ]
    notices = [*topics, *fit.gaps(), *order.notices(used=clock is not None)]
    report = report_of(engine, notices, snapshot)
    pasts = {name: hindsight.past(name) for name in snapshot.windows if drawn and hindsight}
    return Replayed(report, snapshot, pasts)


def _open(
    model: Model,
    path: Path,
    source: Source,
    files: int,
    decoder: Decoder,
    reject: Reject,
    progress: Callable[[float], None],
    wall: float,
) -> Tape:
    layout, read_before = Layout.of(model, source), decoder.fit.read
    # Each file holds its first block until its turn comes, which with many files adds up.
    rows = read_file(path, layout, progress, BLOCK if files <= 16 else BLOCK // 16)
    origin = origin_of(path)
    format = format_of(origin, layout)
    if files == 1 and path.is_file() and format in ("csv", "tsv", "parquet"):
        rows = read_ahead(rows)
    tape = Tape(rows, decoder, reject, wall, source.title)
    guessed = len(tape.ahead) and not layout.reading.time_format
    if guessed and (doubt := doubt_about(origin, tape.ahead.times[0])):
        raise InputError(doubt)
    # Where only some labels are ever reported, an export of them may well be empty.
    may_be_empty = source.where or (model.labels.missing is not None and files > 1)
    if len(tape.ahead) or (may_be_empty and decoder.fit.read == read_before):
        return tape
    hint = _HINTS.get(format, "") if decoder.fit.rejected["malformed"] or format == "json" else ""
    raise InputError(
        " ".join([f"{origin} has no usable record.", *decoder.fit.mismatches(), hint]).rstrip()
    )
