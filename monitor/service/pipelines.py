"""Every model of a config, with its sources. Nothing here waits: the caller drives it."""

from collections.abc import Callable
from dataclasses import dataclass

from prometheus_client import CollectorRegistry

from monitor.config.schema import Config, Model
from monitor.core.clocks import WallClock
from monitor.core.report import Report
from monitor.engine import Engine
from monitor.ingest.decoder import Decoder
from monitor.ingest.sources import Source, open_sources
from monitor.prometheus import Collector
from monitor.service.log import ModelLog

_TIMELINE = 1000
_NOTICES_EVERY = 1.0


@dataclass
class _Pipeline:
    engine: Engine
    sources: list[Source]
    log: ModelLog
    noticed: int = -1
    """How many records had been read when the engine's notices were last worked out."""
    engine_notices: list[str] | None = None

    def poll(self) -> bool:
        batches = [rows for source in self.sources for rows in source.poll()]
        for rows in batches:
            self.engine.count(self.engine.decoder.decode(rows))
        self.engine.keep_time()
        return bool(batches)

    def source_notices(self) -> list[str]:
        return [notice for source in self.sources for notice in source.notices()]

    def log_notices(self) -> None:
        if self.noticed != self.engine.decoder.read:
            self.noticed, self.engine_notices = self.engine.decoder.read, self.engine.notices()
        self.log.notices([*(self.engine_notices or []), *self.source_notices()])
        self.log.keep_time()


class Pipelines:
    def __init__(
        self,
        config: Config,
        wall: Callable[[], float],
        sources: Callable[[Model], list[Source]] = open_sources,
    ) -> None:
        self._wall = wall
        self._noticed_at = wall()
        self._pipelines: dict[str, _Pipeline] = {}
        for name, model in config.models.items():
            log = ModelLog(name, wall)
            decoder, clock = Decoder(model, log.rejection), WallClock(wall)
            engine = Engine(model, config.evaluate_every, decoder, clock, log.change, _TIMELINE)
            self._pipelines[name] = _Pipeline(engine, sources(model), log)
        engines = {name: pipeline.engine for name, pipeline in self._pipelines.items()}
        self.registry = CollectorRegistry()
        self.registry.register(Collector(engines, lambda name: engines[name].status()))

    def poll(self) -> bool:
        """Give each source one turn. True if any had something, and so may have more."""
        busy = [pipeline.poll() for pipeline in self._pipelines.values()]
        if self._wall() - self._noticed_at >= _NOTICES_EVERY:
            self._noticed_at = self._wall()
            for pipeline in self._pipelines.values():
                pipeline.log_notices()
        return any(busy)

    def report(self) -> Report:
        models = {}
        for name, pipeline in self._pipelines.items():
            models[name] = pipeline.engine.report()
            models[name]["notices"] += pipeline.source_notices()
        return {"models": models}

    def close(self) -> None:
        for pipeline in self._pipelines.values():
            pipeline.log.sum_up()
            for source in pipeline.sources:
                source.close()
