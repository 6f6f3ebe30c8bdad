"""Running finished files through the engine, on the clock of their own records."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from monitor.config.schema import Model, Source
from monitor.core.clocks import RecordClock
from monitor.core.messages import InputError, counted
from monitor.core.report import Report
from monitor.core.spans import Span
from monitor.core.times import refuse_doubtful_epoch
from monitor.engine import Engine
from monitor.ingest.decoder import Decoder
from monitor.ingest.files import matches
from monitor.ingest.formats import format_of
from monitor.ingest.formats.lines import BLOCK
from monitor.ingest.history import Tape, first_times, merge, origin_of, read_ahead, read_file
from monitor.ingest.layout import Layout
from monitor.ingest.rows import Rejection


def expand(sources: Sequence[Source]) -> list[Source]:
    """A source for each file. Records that are asked for twice are read once."""
    files: dict[tuple[Path, str], Source] = {}
    for source in sources:
        if not (paths := matches(source.file)):
            raise InputError(f"No file matches {source.file}.")
        for path in paths:
            files.setdefault((path.resolve(), str(source.where)), replace(source, file=path))
    return list(files.values())


def replay(
    model: Model,
    every: Span,
    on_rejection: Callable[[Rejection], None],
    progress: Callable[[float], None] = lambda size: None,
    wall: Callable[[], float] = time.time,
) -> Report:
    """The model's report after all of its sources."""

    def reject(rejection: Rejection) -> None:
        if rejection.ambiguous:
            raise InputError(f"{rejection}.")
        on_rejection(rejection)

    decoder = Decoder(model, reject)
    sources = expand(model.sources)
    tapes = [_open(model, source, len(sources), decoder, progress, wall()) for source in sources]
    if not any(len(tape.ahead) for tape in tapes):
        raise InputError("\n".join(decoder.mismatches()) or "No record passes `where`.")
    times = first_times(tapes)
    clock = RecordClock(wall, times) if len(times) else None
    engine = Engine(model, every, decoder, clock, history=True)
    ignored = 0
    for outcomes in merge(tapes):
        engine.count(outcomes)
        ignored += 0 if clock else int(np.isfinite(outcomes.times).sum())
    engine.finish()
    if faults := decoder.mismatches() + engine.mismatches():
        raise InputError("\n".join(faults))
    report = engine.report()
    if ignored:
        report["notices"].append(
            f"The first records have no times, so the times of {counted(ignored, 'later record')} "
            "were ignored. Leave out the records that have none."
        )
    return report


def _open(
    model: Model,
    source: Source,
    files: int,
    decoder: Decoder,
    progress: Callable[[float], None],
    wall: float,
) -> Tape:
    layout, read_before = Layout.of(model, source), decoder.read
    # Each file holds its first block until its turn comes, which with many files adds up.
    rows = read_file(source.file, layout, progress, BLOCK if files <= 16 else BLOCK // 16)
    origin = origin_of(source.file)
    format = format_of(origin, layout)
    if files == 1 and source.file.is_file() and format not in ("json", "jsonl"):
        rows = read_ahead(rows)
    tape = Tape(rows, decoder, wall)
    if len(tape.ahead) and not layout.reading.time_format:
        refuse_doubtful_epoch(origin, tape.ahead.times[0])
    if len(tape.ahead) or (source.where and decoder.read == read_before):
        return tape
    hint = " It was read as JSON Lines: if it is not, give its --format." * (
        format == "jsonl" and decoder.rejected["malformed"] > 0
    )
    raise InputError(f"{origin} has no usable record.{hint}")
