"""Running finished files through the engine, on the clock of their own records."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from monitor.config.schema import Model, Source
from monitor.core.clocks import RecordClock
from monitor.core.messages import InputError, counted, quote
from monitor.core.notices import mismatches
from monitor.core.report import Report
from monitor.core.spans import Span
from monitor.engine import Engine
from monitor.ingest.decoder import Decoder
from monitor.ingest.files import matches
from monitor.ingest.history import Tape, first_times, merge, read_file
from monitor.ingest.rows import Rejection


def expand(sources: Sequence[Source]) -> list[Source]:
    """A source for each file. A file that is named twice is read once."""
    files: dict[Path, Source] = {}
    for source in sources:
        if not (paths := matches(source.file)):
            raise InputError(f"No file matches {source.file}.")
        for path in paths:
            files.setdefault(path.resolve(), replace(source, file=path))
    return list(files.values())


def replay(
    model: Model,
    every: Span,
    on_rejection: Callable[[Rejection], None],
    progress: Callable[[int], None] = lambda size: None,
    wall: Callable[[], float] = time.time,
) -> Report:
    """The model's report after all of its sources."""
    decoder = Decoder(model, on_rejection)
    tapes = [
        Tape(read_file(source.file, model.fields.under(source.fields), progress), decoder, wall())
        for source in expand(model.sources)
    ]
    times = first_times(tapes)
    engine = Engine(model, every, decoder, RecordClock(wall, times) if len(times) else None)
    ignored = 0
    for outcomes in merge(tapes):
        engine.count(outcomes)
        ignored += 0 if len(times) else int(np.isfinite(outcomes.times).sum())
    engine.finish()
    report = engine.report()
    for (role, name), lacking in decoder.lacking.items():
        if lacking == report["windows"]["all"]["outcomes"]:
            raise InputError(f"No record has a {role} in the field {quote(name)}.")
    if faults := mismatches(engine.snapshot()):
        raise InputError("\n".join(faults))
    if ignored:
        report["notices"].append(
            f"The first records have no times, so the times of {counted(ignored, 'later record')} "
            "were ignored. Leave out the records that have none."
        )
    return report
