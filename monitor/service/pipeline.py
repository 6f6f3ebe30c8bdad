"""One model of the running service: its sources, its ledger and its log."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from itertools import islice

from monitor.config.schema import Model
from monitor.core.report import Report
from monitor.core.snapshot import Snapshot
from monitor.core.spans import Span
from monitor.core.status import SourceStatus, Status
from monitor.core.times import format_time
from monitor.ingest.decoder import Decoder
from monitor.ingest.intake import Intake
from monitor.ingest.records import Records
from monitor.ingest.rows import Rejection
from monitor.ingest.sources import Opened
from monitor.ingest.streams import Mark
from monitor.page.subject import Subject, describe_windows, first_window
from monitor.reporting import notices_of, report_of, status_of
from monitor.service.clock import lead_of
from monitor.service.deliveries import Consignment, Delivery, Reception
from monitor.service.history import History
from monitor.service.ledger import Ledger, Settings
from monitor.service.log import ModelLog
from monitor.store import answers
from monitor.store.shelf import Shelf

_LONGEST_CATCH_UP = 300.0
# Senders that could not reach us get this long to try again, before any old key is forgotten.
_KEYS_KEPT_AFTER_START = 3600.0
_ENOUGH_TO_TELL = 100
_REJECTIONS_ON_PAGE = 50


class Pipeline:
    """Make it in a transaction."""

    def __init__(
        self,
        name: str,
        model: Model,
        every: Span,
        link: str | None,
        shelf: Shelf,
        wall: Callable[[], float],
        open_sources: Callable[[str, Model, dict[int, Mark]], Opened],
    ) -> None:
        self._name, self._shelf, self._log = name, shelf, ModelLog(name, wall)
        self._decoder = Decoder(model, wall, lead=lambda: lead_of(wall))
        self._reception = Reception(model, self._decoder, shelf)
        self.ledger = Ledger.open(
            shelf, Settings.of(model, every), self._decoder.vocabulary, wall, link
        )
        self._engine = self.ledger.engine
        self._history = History(model, every, shelf)
        self._rejections: list[Rejection] = []
        self._bookmarks: dict[int, Mark] = shelf.all("bookmark", Mark)
        """As they are in the file."""
        opened = open_sources(name, model, self._bookmarks)
        self._intake = Intake(opened, self._decoder, self._rejections.extend)
        self._moved = True
        """Whether the bookmarks may have moved."""
        self._wall, self._started = wall, wall()
        self._noticed: tuple[object, list[str]] = None, []
        self.ready = False

    def poll(self, now: float) -> bool:
        """Give each source one turn. True if there may be more to do at once."""
        # An old incident in the backlog is no reason to wake anyone.
        self._engine.rules.holding = not self.ready
        # While it cannot be saved, the join takes no more than memory should hold.
        records = None if self._engine.join.full else self._intake.poll(now)
        if records is not None:
            self._enter(records)
        if not self._intake.behind:
            self.ledger.settle()
        expired = self.ledger.expire(min(self._intake.read_to.values(), default=now))
        self.ledger.keep_time()
        caught_up = expired and not self._intake.behind
        self.ready |= caught_up or now - self._started >= _LONGEST_CATCH_UP
        return records is not None or not expired

    def _enter(self, records: Records) -> None:
        self._moved = True
        if len(records) or self._rejections:
            self.ledger.enter(self.ledger.entry(Consignment(records, self._rejections)))
            self._log.rejections(self._rejections)
            self._rejections.clear()

    def wind_up(self) -> None:
        """Make the next save a whole one, as before a stop."""
        self._enter(self._intake.drain(self._wall()))
        self.ledger.checkpoint_due = True

    @property
    def dirty(self) -> bool:
        return self._moved or self.ledger.dirty or self._history.dirty

    def save(self, deliveries: Sequence[Delivery]) -> None:
        """Call it in a transaction. The deliveries' answers hold only if that succeeds."""
        ahead, now, on_commit = None, self._wall(), self._shelf.file.on_commit
        if deliveries:
            arrived = self._reception.consign(deliveries, now)
            if len(arrived.records) or arrived.rejections or arrived.counted:
                ahead = self.ledger.entry(arrived)
                on_commit(lambda: self._log.rejections(arrived.rejections + arrived.examples))
        if self.ledger.checkpoint_due and now - self._started > _KEYS_KEPT_AFTER_START:
            answers.forget_old(self._shelf, now)
        self.ledger.save(ahead)
        self._history.save(now)
        if self._moved:
            self._save_bookmarks()

    def _save_bookmarks(self) -> None:
        old, new = self._bookmarks, self._intake.bookmarks()
        for number, bookmark in old.items():
            if new.get(number) != bookmark:
                self._shelf.drop("bookmark", number)
        for number, bookmark in new.items():
            if old.get(number) != bookmark:
                self._shelf.add("bookmark", number, bookmark)

        def saved() -> None:
            self._bookmarks, self._moved = new, False
            self._intake.saved(new)

        self._shelf.file.on_commit(saved)

    def reset(self, rule: str) -> None:
        self.ledger.settle()
        self._engine.rules.reset(rule, self._wall())
        self.ledger.checkpoint_due = True

    def announce(self) -> None:
        self._log.changes(self.ledger.changes)

    def _source_notices(self) -> list[str]:
        holding = [source.name for source in self._intake.sources if source.troubles()]
        held = [
            f"Nothing expires until {name} can be read, as it may hold labels for what waits."
            for name in holding
            if self._engine.join.progress.waiting
        ]
        return self._intake.notices() + held

    def _fit_notices(self) -> list[str]:
        fit = self._decoder.fit
        doubtful = fit.read >= _ENOUGH_TO_TELL and not self._engine.join.progress.labelling.has_met
        doubled = fit.labels_taken_for_whole(self._engine.join.are_waiting)
        return [*fit.mismatches(), *doubled, *(fit.one_sided() if doubtful else ()), *fit.gaps()]

    def tend(self) -> None:
        """What need not be done at every poll."""
        self._moved |= self._intake.bookmarks() != self._bookmarks
        if self.ready:
            self.ledger.tend()
        progress = self._decoder.fit.read, self._engine.outcomes
        if progress != self._noticed[0]:
            self._noticed = progress, notices_of(self._engine) + self._fit_notices()
        self._log.notices(self._noticed[1] + self._source_notices())
        self._log.keep_time()
        if self._history.is_due(now := self._wall()):
            self.ledger.settle()
            engine, forecast = self._engine, self._engine.forecast
            totals = {"predictions": forecast.tally.outcomes, "labels": engine.labels}
            self._history.add(now, forecast.headlines(engine.tally, engine.now()), totals)

    def snapshot(self) -> Snapshot:
        return self._engine.snapshot()

    def _sources(self) -> dict[str, SourceStatus]:
        sources: dict[str, SourceStatus] = {}
        for source, read_to in self._intake.read_to.items():
            # Sources without a name of their own may have the same file or topic.
            twin = sources.get(source.name, SourceStatus(True, 0, math.inf))
            sources[source.name] = SourceStatus(
                twin.up and not source.troubles(),
                twin.lag + source.lag,
                min(twin.read_to, max(read_to, 0)),
                source.unit,
                twin.lost + source.lost,
            )
        return sources

    def status(self) -> Status:
        last, sources = self.ledger.last_record, self._sources()
        return dataclasses.replace(status_of(self._engine), last_record=last, sources=sources)

    def report(self, notices: list[str], snapshot: Snapshot | None = None) -> Report:
        notices = self._fit_notices() + self._source_notices() + notices
        return report_of(self._engine, notices, snapshot)

    @property
    def fires(self) -> bool:
        return any(not alert.blind for alert in self._engine.rules.board.alerts.values())

    def subject(
        self, window: str | None, span: float, notices: list[str], firing_elsewhere: list[str]
    ) -> Subject:
        whole = self.snapshot()
        window = window if window and window in whole.windows else first_window([*whole.windows])
        snapshot = dataclasses.replace(whole, windows={window: whole.windows[window]})
        return Subject(
            self._name,
            window,
            describe_windows(whole),
            snapshot,
            self.report(notices, snapshot),
            self._history.past(window, span, self._wall()),
            [*islice(reversed(self.ledger.rejections), _REJECTIONS_ON_PAGE)],
            live=True,
            catching_up=not self.ready,
            last_record=self.ledger.last_record,
            sources=self._sources(),
            firing_elsewhere=firing_elsewhere,
        )

    def rejected(self) -> list[Report]:
        """The latest rejections, oldest first."""
        return [
            {
                "time": format_time(time),
                "source": rejection.origin.encode(errors="replace").decode(),
                "position": rejection.line,
                "reason": rejection.reason,
                "message": rejection.message,
            }
            for time, rejection in self.ledger.rejections
        ]

    def close(self) -> None:
        self._log.sum_up()
        self._intake.close()
