"""Live sources: what they have in common, and which kind a config asks for."""

import sys
from typing import Protocol

from monitor.config.schema import STANDARD_INPUT, Model
from monitor.ingest.files import FollowedFiles, Identity
from monitor.ingest.pipes import Pipe
from monitor.ingest.rows import Rows


class Source(Protocol):
    def poll(self) -> list[Rows]:
        """Some of what has arrived, without waiting. Nothing means that it has caught up."""

    def notices(self) -> list[str]:
        """What keeps it from reading."""

    def close(self) -> None: ...


def open_sources(model: Model) -> list[Source]:
    sources: list[Source] = []
    claimed: set[Identity] = set()
    for source in model.sources:
        fields = model.fields.under(source.fields)
        if source.file == STANDARD_INPUT:
            sources.append(Pipe("<stdin>", fields, lambda: sys.stdin.fileno()))
        elif source.file.is_fifo():
            sources.append(Pipe.named(source.file, fields))
        else:
            sources.append(FollowedFiles(source.file, fields, claimed))
    return sources
