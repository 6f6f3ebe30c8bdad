"""Every model of a config, over one state file. Nothing here waits: the caller drives it."""

import contextlib
import gc
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from importlib import metadata

from msgspec.structs import replace

from monitor.config.schema import Config, Model
from monitor.core.messages import InputError, quote, suggest
from monitor.core.report import Report
from monitor.core.spans import Span
from monitor.core.status import ServiceStatus
from monitor.ingest.pipes import Pipes
from monitor.ingest.sources import Opened, open_sources
from monitor.ingest.streams import Mark
from monitor.notify.bodies import link_to
from monitor.notify.outbox import Outbox
from monitor.notify.targets import targets_of, unheard
from monitor.page.subject import Subject
from monitor.prometheus.counts import add_counts
from monitor.prometheus.families import Families
from monitor.prometheus.service import add_service, add_status
from monitor.service.deliveries import Delivery
from monitor.service.ledger import Ledger, Settings, stored_settings
from monitor.service.log import ModelLog, logger
from monitor.service.pipeline import Pipeline
from monitor.store.file import StateFile, WriteError
from monitor.store.shelf import NO_MODEL, Shelf, models_in

_TEND_EVERY = 1.0
RETRY_EVERY = 3


@cache
def _version() -> str:
    return metadata.version("classifier-monitor")


def _bearing(config: Config, name: str) -> tuple[Model, Span, str | None]:
    """All of a config that bears on one model."""
    return config.models[name], config.evaluate_every, link_to(config.external_url, name)


class Pipelines:
    """`sources` stands in for those that the config names."""

    def __init__(
        self,
        config: Config,
        file: StateFile,
        wall: Callable[[], float],
        sources: Callable[[str, Model, dict[int, Mark]], Opened] | None = None,
    ) -> None:
        self.config = config
        self.failure: str | None = None
        """Why the last write failed, until one succeeds."""
        self.reloaded, self._reloaded_at = True, wall()
        self._file, self.wall, self._pipes = file, wall, Pipes()
        self._open_sources = sources or self._sources_of
        self._tended_at = self._failed_at = wall()
        self.models: dict[str, Pipeline] = {}
        with file.transaction():
            self.outbox = Outbox(Shelf(file, NO_MODEL))
        self._apply(config)

    def _sources_of(self, name: str, model: Model, marks: dict[int, Mark]) -> Opened:
        return open_sources(model, marks, self._pipes, self._file.paths, name)

    def _apply(self, config: Config) -> None:
        """Open each model that is new or changed. If any cannot be, nothing has changed."""
        targets, opened = targets_of(config), {}
        with contextlib.ExitStack() as undo:
            with self._file.transaction():
                for name in config.models:
                    if name not in self.models or _bearing(self.config, name) != _bearing(
                        config, name
                    ):
                        opened[name] = self._open(name, *_bearing(config, name))
                        undo.callback(opened[name].close)
                left = [name for name in models_in(self._file) if name not in config.models]
                withdrawn = {name: self._withdraw_rules(name) for name in left}
            undo.pop_all()
        running, self.config = self.models.copy(), config
        self.models.clear()
        self.models.update({name: opened.get(name) or running.pop(name) for name in config.models})
        for name, pipeline in running.items():
            pipeline.close()
            if name in opened:
                opened[name].ready = pipeline.ready
        boards = {name: each.ledger.engine.rules.board for name, each in self.models.items()}
        self.outbox.configure(
            targets, {name: board.alerts.values() for name, board in boards.items()}
        )
        for note in unheard(config):
            logger.warning("%s", note)
        for name, ledger in withdrawn.items():
            logger.info("%s: not in the config, so its state is kept as it is", name)
            if ledger:
                self._post(name, ledger)
                ModelLog(name, self.wall).changes(ledger.changes)
        self._post_all()
        self._commit()

    def _open(self, name: str, model: Model, every: Span, link: str | None) -> Pipeline:
        return Pipeline(
            name, model, every, link, Shelf(self._file, name), self.wall, self._open_sources
        )

    def _post(self, name: str, ledger: Ledger) -> None:
        if ledger.alerts:
            ModelLog(name, self.wall).blindness(ledger.alerts)
            self.outbox.take(name, ledger.alerts, self.wall())
            ledger.alerts.clear()

    def _post_all(self) -> None:
        for name, pipeline in self.models.items():
            self._post(name, pipeline.ledger)

    def _withdraw_rules(self, name: str) -> Ledger | None:
        """A model that has left the config keeps all its state but that of its alerts."""
        shelf = Shelf(self._file, name)
        if not (stored := stored_settings(shelf)) or not stored.model.alerts:
            return None
        settings = Settings(replace(stored.model, alerts=[]), stored.every)
        return Ledger.open(shelf, settings, stored.model.new_vocabulary(), self.wall)

    def reload(self, config: Config) -> None:
        """Go on under another config, or raise and go on as before."""
        self._wind_up()
        if self.failure:
            raise InputError(self.failure)
        try:
            self._apply(config)
        finally:
            gc.collect()  # A retired model is a few objects in cycles, which hold large arrays.
        self._reloaded_at = self.wall()

    def poll(self) -> bool:
        """Give each source one turn. True if any had something, and so may have more."""
        busy = [pipeline.poll(self.wall()) for pipeline in self.models.values()]
        if tending := self.wall() - self._tended_at >= _TEND_EVERY:
            for pipeline in self.models.values():
                pipeline.tend()
        urgent = (p.ledger.changes or p.ledger.engine.join.full for p in self.models.values())
        if tending or any(urgent) or self.outbox.dirty:
            self._commit()
        if tending:
            self.outbox.remind(self.wall())
            self._commit()
            self._tended_at = self.wall()
        return any(busy)

    def deliver(self, deliveries: Sequence[Delivery]) -> None:
        """Give each its answer. They share one commit."""
        by_model: dict[str, list[Delivery]] = defaultdict(list)
        for delivery in deliveries:
            if delivery.model in self.models:
                by_model[delivery.model].append(delivery)
            else:
                delivery.refuse(404, self.no_model(delivery.model))
        self._commit(by_model)
        for delivery in deliveries if self.failure else ():
            delivery.refuse(503, f"{self.failure} Nothing of this request was counted.")

    def reset(self, model: str, rule: str) -> None:
        """It holds at once, even if it cannot be saved yet."""
        self.models[model].reset(rule)
        self._commit(insist=True)

    def describe_state(self) -> str:
        """A start in the wrong folder, or on an empty volume, should not go unnoticed."""
        if not self._file.path:
            return "keeping no state"
        doing = "starting a new" if self._file.is_new else "going on from the"
        return f"{doing} state file {self._file.path.absolute()}"

    def no_model(self, name: str) -> str:
        return f"There is no model {quote(name)}. {suggest(name, self.models)}"

    def _commit(
        self, deliveries: dict[str, list[Delivery]] | None = None, insist: bool = False
    ) -> None:
        """Save whatever is new. After a failure, that is tried only now and then."""
        deliveries = deliveries or {}
        dirty = {name: p for name, p in self.models.items() if p.dirty or name in deliveries}
        due = (
            insist or self.wall() - self._failed_at >= RETRY_EVERY
            if self.failure
            else dirty or self.outbox.dirty
        )
        try:
            if due:
                # Counting must not be cut short by a failed write.
                for pipeline in dirty.values():
                    if pipeline.ledger.checkpoint_due:
                        pipeline.ledger.settle()
                if self.failure:
                    self._file.make_room()
                with self._file.transaction():
                    for name, pipeline in dirty.items():
                        pipeline.save(deliveries.get(name, ()))
                    self._post_all()
                    if self.outbox.dirty:
                        self.outbox.save()
                if self.failure:
                    logger.info("the state file can be written again")
                if self.failure or self._file.was_failing:
                    self._file.flag_failure(False)
                    self._file.was_failing = False
                self.failure = None
        except WriteError as error:
            if not self.failure:
                self._file.flag_failure(True)
                logger.error("%s Requests are refused until it can be.", error)
            self.failure, self._failed_at = str(error), self.wall()
        # A change that could not be saved may be told again after a restart. Silence is worse.
        if self.failure:
            self._post_all()
        for pipeline in self.models.values():
            if self.failure or not pipeline.ledger.checkpoint_due:
                pipeline.announce()

    def _publish(self) -> None:
        """What is shown must be in the file, or a counter could go back after a crash."""
        for pipeline in self.models.values():
            pipeline.ledger.settle()
        self._commit()

    @property
    def unready(self) -> str | None:
        """Why the service is not ready, if it is not."""
        reading = not all(pipeline.ready for pipeline in self.models.values())
        return self.failure or ("It is reading its backlog." if reading else None)

    @property
    def time(self) -> float:
        """How far any model's windows have been moved."""
        return max(pipeline.ledger.engine.time for pipeline in self.models.values())

    def report(self) -> Report:
        self._publish()
        notices = self._notices()
        return {"models": {name: each.report(notices) for name, each in self.models.items()}}

    def subject(self, model: str, window: str | None, span: float) -> Subject:
        """What the page shows, with a past of so many seconds."""
        self._publish()
        firing = [name for name, each in self.models.items() if each.fires and name != model]
        return self.models[model].subject(window, span, self._notices(), firing)

    def _notices(self) -> list[str]:
        refused = None if self.reloaded else "The new config was refused, so the old one runs."
        return [*filter(None, [self.failure, refused]), *self.outbox.notices()]

    def series(self) -> Families:
        self._publish()
        families = Families()
        for name, pipeline in self.models.items():
            status, labels = pipeline.status(), {"model": name}
            add_counts(families, pipeline.snapshot(), status, labels)
            add_status(families, status, labels)
        add_service(families, self._status())
        return families

    def _status(self) -> ServiceStatus:
        reload = self.reloaded, self._reloaded_at
        return ServiceStatus(
            _version(), *reload, not self.failure, self._file.size, self.outbox.status()
        )

    def _wind_up(self) -> None:
        for pipeline in self.models.values():
            pipeline.wind_up()
        self._commit(insist=True)

    def close(self, save: bool = True) -> None:
        if save:
            self._wind_up()
            if self.failure:
                logger.error("the last save failed, so the next start goes on from an earlier one")
        for pipeline in self.models.values():
            pipeline.close()
        self._file.close()
