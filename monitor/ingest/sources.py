"""Live sources: what they have in common, and which kind a config asks for."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Protocol

from monitor.config.schema import STANDARD_INPUT, Model
from monitor.core.messages import InputError
from monitor.ingest.files import FollowedFiles
from monitor.ingest.layout import Layout
from monitor.ingest.pipes import Pipe
from monitor.ingest.rows import Rows
from monitor.ingest.tails import Identity

NO_SOURCES = "The model has no sources, so `run` has nothing to count."


class Stream(Protocol):
    """Records that have an order of their own, such as those of one file."""

    @property
    def behind(self) -> bool:
        """Whether the last poll left more to read."""

    def poll(self) -> Rows | None:
        """Some of what has arrived, without waiting. None means that it has caught up."""


class Source(Protocol):
    def streams(self) -> Sequence[Stream]:
        """Its streams as they are now, oldest first."""

    def notices(self) -> list[str]:
        """What keeps it from reading."""

    def close(self) -> None: ...


def open_sources(model: Model) -> list[Source]:
    sources: list[Source] = []
    claimed: dict[Hashable, set[Identity]] = {}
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


def troubles_of(model: Model) -> Iterator[str]:
    """What would keep the model's files from being followed, as they are now."""
    if not model.sources:
        yield NO_SOURCES
    for source in model.sources:
        if source.file != STANDARD_INPUT and not source.file.is_fifo():
            try:
                files = FollowedFiles(source.file, Layout.of(model, source), set())
            except InputError as error:
                yield str(error)
            else:
                files.close()
                yield from files.notices()
