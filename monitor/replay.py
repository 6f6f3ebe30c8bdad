"""Running finished files through the engine, on the clock of their own records."""

import time
from collections.abc import Callable, Hashable
from pathlib import Path

from msgspec.structs import replace

from monitor.config.schema import Model, Source
from monitor.core.clocks import RecordClock
from monitor.core.messages import InputError
from monitor.core.report import Report
from monitor.core.spans import Span
from monitor.core.times import refuse_doubtful_epoch
from monitor.engine import Engine
from monitor.ingest.decoder import Decoder
from monitor.ingest.files import matches
from monitor.ingest.formats import format_of
from monitor.ingest.formats.lines import BLOCK
from monitor.ingest.history import (
    Tape,
    TimeOrder,
    first_times,
    merge,
    origin_of,
    read_ahead,
    read_file,
)
from monitor.ingest.layout import Layout
from monitor.ingest.rows import Rejection

_HINTS = {
    "jsonl": "It was read as JSON Lines: if it is not, give its --format.",
    "json": 'JSON needs one object for each record, as pandas writes with orient="records".',
}


def expand(model: Model) -> list[Source]:
    """A source for each file. Records that are asked for twice are read once."""
    files: dict[tuple[Path, Hashable], Source] = {}
    for source in model.sources:
        question = Layout.of(model, source).question()
        if not (paths := matches(source.file)):
            raise InputError(f"No file matches {source.file}.")
        for path in paths:
            files.setdefault((path.resolve(), question), replace(source, file=path))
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
    sources = expand(model)
    tapes = [_open(model, source, len(sources), decoder, progress, wall()) for source in sources]
    if not any(len(tape.ahead) for tape in tapes):
        raise InputError("\n".join(decoder.mismatches()) or "No record passes `where`.")
    times = first_times(tapes)
    clock = RecordClock(wall, times) if len(times) else None
    engine = Engine(model, every, decoder, clock, history=True)
    order = TimeOrder(wall())
    for outcomes in merge(tapes):
        order.watch(outcomes.times)
        engine.count(outcomes)
    engine.finish()
    if faults := decoder.mismatches() + engine.mismatches():
        raise InputError("\n".join(faults))
    report = engine.report()
    report["notices"] += order.notices(used=clock is not None)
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
    hint = _HINTS.get(format, "") if decoder.rejected["malformed"] or format == "json" else ""
    raise InputError(
        " ".join([f"{origin} has no usable record.", *decoder.mismatches(), hint]).rstrip()
    )
