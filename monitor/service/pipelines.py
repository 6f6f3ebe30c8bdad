"""Every model of a config, with its sources. Nothing here waits: the caller drives it."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry

from monitor.config.schema import Config, Model
from monitor.core.clocks import WallClock
from monitor.core.report import Report
from monitor.core.spans import Span
from monitor.engine import Engine
from monitor.ingest.decoder import Decoder
from monitor.ingest.intake import Intake
from monitor.ingest.sources import Source, open_sources
from monitor.prometheus import Collector
from monitor.service.log import ModelLog

_TIMELINE = 1000
_NOTICES_EVERY = 1.0
_LONGEST_CATCH_UP = 300.0


class _Pipeline:
    def __init__(
        self, name: str, model: Model, every: Span, wall: Callable[[], float], sources: list[Source]
    ) -> None:
        self._log = ModelLog(name, wall)
        decoder = Decoder(model, self._log.rejection)
        self.engine = Engine(model, every, decoder, WallClock(wall), self._log.change, _TIMELINE)
        self.intake = Intake(sources, decoder)
        self._started = wall()
        self._noticed: tuple[int, list[str]] = -1, []
        self.ready = False

    def poll(self, now: float) -> bool:
        outcomes = self.intake.poll(now)
        # An old incident in the backlog is no reason to wake anyone.
        self.engine.holding = not self.ready
        if outcomes is not None and len(outcomes):
            self.engine.count(outcomes)
        self.engine.keep_time()
        self.ready |= not self.intake.behind or now - self._started >= _LONGEST_CATCH_UP
        return outcomes is not None

    def log_notices(self) -> None:
        if (read := self.engine.decoder.read) != self._noticed[0] or self.intake.behind:
            self._noticed = read, self.engine.notices()
        self._log.notices(self._noticed[1] + self.intake.notices())
        self._log.keep_time()

    def close(self) -> None:
        self._log.sum_up()
        self.intake.close()


class Pipelines:
    def __init__(
        self,
        config: Config,
        wall: Callable[[], float],
        sources: Callable[[Model], list[Source]] = open_sources,
    ) -> None:
        self._wall = wall
        self._noticed_at = wall()
        self._pipelines = {
            name: _Pipeline(name, model, config.evaluate_every, wall, sources(model))
            for name, model in config.models.items()
        }
        engines = {name: pipeline.engine for name, pipeline in self._pipelines.items()}
        self.registry = CollectorRegistry()
        self.registry.register(Collector(engines, lambda name: engines[name].status()))

    def poll(self) -> bool:
        """Give each source one turn. True if any had something, and so may have more."""
        busy = [pipeline.poll(self._wall()) for pipeline in self._pipelines.values()]
        if self._wall() - self._noticed_at >= _NOTICES_EVERY:
            self._noticed_at = self._wall()
            for pipeline in self._pipelines.values():
                pipeline.log_notices()
        return any(busy)

    @property
    def ready(self) -> bool:
        """Whether every model has caught up with what its sources held at the start."""
        return all(pipeline.ready for pipeline in self._pipelines.values())

    def report(self) -> Report:
        models = {}
        for name, pipeline in self._pipelines.items():
            models[name] = pipeline.engine.report()
            models[name]["notices"] += pipeline.intake.notices()
        return {"models": models}

    def close(self) -> None:
        for pipeline in self._pipelines.values():
            pipeline.close()
