"""Live sources: what they have in common, and which kind a config asks for."""

from typing import Any, Protocol

from monitor.config.schema import STANDARD_INPUT, Model
from monitor.ingest.files import FollowedFiles, Identity
from monitor.ingest.layout import Layout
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
    claimed: dict[Any, set[Identity]] = {}
    for source in model.sources:
        layout = Layout.of(model, source)
        if source.file == STANDARD_INPUT:
            sources.append(Pipe("<stdin>", layout, lambda: 0))
        elif source.file.is_fifo():
            sources.append(Pipe.named(source.file, layout))
        else:
            files = claimed.setdefault(layout.question(), set())
            sources.append(FollowedFiles(source.file, layout, files))
    return sources
