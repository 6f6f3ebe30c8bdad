"""What each notifier has yet to hear. The caller does the sending, and says how it went."""

import itertools
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from monitor.alerts.board import Alert
from monitor.core.messages import counted
from monitor.core.status import NotifierStatus
from monitor.notify import bodies
from monitor.notify.sending import Failure
from monitor.notify.targets import Target
from monitor.store.shelf import Shelf

logger = logging.getLogger("monitor")

Group: TypeAlias = tuple[str, str, bool]
"""A model, one of its rules, and whether the alerts say that it is blind."""

MOST_LETTERS = 1000
_FIRST_RETRY, _LONGEST_RETRY = 1.0, 60.0
_SLACK_PAUSE = 1.0
# For how long Alertmanager is told of an end, and after how long a refused alert is sent again.
_FIVE_MINUTES = 300.0


# The names of the fields of these four are part of the state file's format.
@dataclass(frozen=True)
class Letter:
    """To Slack or a webhook. Alertmanager's is written afresh each time."""

    target: str
    group: Group
    news: list[Alert]
    others: list[Alert]
    """The group's other alerts that fire."""
    reminds: bool = False


@dataclass
class _Ended:
    model: str
    alert: Alert
    until: float = math.inf


@dataclass
class _Told:
    starts: dict[str | None, float] = field(default_factory=dict)
    """By member, the start of the alert that it takes to be firing."""
    at: float | None = None
    """When it was last written to. None if it is to be told again."""

    def knows(self, alert: Alert) -> bool:
        return self.starts.get(alert.member) == alert.starts


@dataclass
class _Memory:
    """Of one notifier."""

    told: dict[Group, _Told] = field(default_factory=dict)
    ended: list[_Ended] = field(default_factory=list)

    def doubt(self) -> None:
        for told in self.told.values():
            told.at = None


@dataclass
class _Line:
    """How sending to one notifier is going."""

    target: Target
    memory: _Memory = field(default_factory=_Memory)
    letters: dict[int, Letter] = field(default_factory=dict)
    refused: dict[Group, float] = field(default_factory=dict)
    not_before: float = 0.0
    resend_at: float = 0.0
    in_post: tuple[int, list[_Ended]] | None = None
    """The letter that is being sent, and the ended alerts in it."""
    failures_in_a_row: int = 0
    trouble: str | None = None
    sent: int = 0
    failed: int = 0
    dropped: int = 0


class Outbox:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._firing: dict[Group, dict[str | None, Alert]] = defaultdict(dict)
        self._stored = shelf.all("letter", Letter)
        self._lines: dict[str, _Line] = {}
        self._orphans = {
            key: (memory, {n: each for n, each in self._stored.items() if each.target == key})
            for key, memory in shelf.all("memories", dict[str, _Memory]).get(0, {}).items()
        }
        """What is filed under keys that no line has."""
        # What was sent while the file could not be written may contradict what it has.
        for memory, _ in self._orphans.values() if shelf.file.was_failing else ():
            memory.doubt()
        self._numbers = itertools.count(max(self._stored, default=0) + 1)
        self.dirty = False

    def configure(self, targets: list[Target], firing: Mapping[str, Iterable[Alert]]) -> None:
        old, keys = self._lines, [target.key for target in targets]
        orphans = self._orphans | {
            key: (line.memory, line.letters) for key, line in old.items() if key not in keys
        }
        self.dirty |= bool(orphans or old)
        self._lines, self._orphans = {}, {}
        for target in targets:
            line = self._lines[target.key] = old.get(target.key) or _Line(target)
            line.target, line.resend_at = target, 0
            # A notifier whose URL has changed takes over from the old one, and hears what fires.
            gone = (key for key in orphans if key not in keys and key.split()[0] == target.kind)
            if target.key not in old and (
                key := target.key if target.key in orphans else next(gone, None)
            ):
                line.memory, letters = orphans.pop(key)
                line.letters = letters
                if key != target.key:
                    line.letters = {
                        next(self._numbers): replace(e, target=target.key) for e in letters.values()
                    }
                    line.memory.doubt()
        if lost := sum(len(letters) for _, letters in orphans.values()):
            logger.warning(
                "%s dropped, as its notifier has left the config", counted(lost, "message")
            )
        self._firing.clear()
        for model, alerts in firing.items():
            for alert in alerts:
                self._firing[model, alert.name, alert.blind][alert.member] = alert

    def take(self, model: str, alerts: list[Alert], now: float) -> None:
        """Alerts that have started or ended, in order. Those of one rule make one message."""
        rounds: dict[Group, dict[str | None, Alert]] = defaultdict(dict)
        for alert in alerts:
            group = model, alert.name, alert.blind
            if alert.member in rounds[group]:
                self._spread(group, list(rounds.pop(group).values()), now)
            rounds[group][alert.member] = alert
        for group, news in rounds.items():
            self._spread(group, list(news.values()), now)

    def _spread(self, group: Group, news: list[Alert], now: float) -> None:
        for alert in news:
            self._firing[group].pop(alert.member, None)
        others = list(self._firing[group].values())
        self._firing[group] |= {alert.member: alert for alert in news if alert.ends is None}
        for line in self._lines.values():
            if line.target.kind != "alertmanager":
                # It hears of the end of just those alerts whose start it has heard.
                told = line.memory.told.get(group, _Told())
                wanted = _wanted(line, group, (alert for alert in news if alert.ends is None))
                if wanted := wanted + [a for a in news if a.ends is not None and told.knows(a)]:
                    self._write(
                        line,
                        Letter(line.target.key, group, wanted, _wanted(line, group, others)),
                        now,
                    )
            elif wanted := _wanted(line, group, news):
                # An end that is sent after a new start would end that too.
                keys = {(group[0], alert.key) for alert in wanted}
                ended = [e for e in line.memory.ended if (e.model, e.alert.key) not in keys]
                ended += [_Ended(group[0], alert) for alert in wanted if alert.ends is not None]
                line.memory.ended, line.resend_at, self.dirty = ended[-MOST_LETTERS:], 0, True

    def _write(self, line: _Line, letter: Letter, now: float) -> None:
        told = line.memory.told.setdefault(letter.group, _Told())
        told.at, self.dirty = now, True
        for alert in letter.news:
            told.starts.pop(alert.member, None)
        told.starts |= {alert.member: alert.starts for alert in letter.news if alert.ends is None}
        if not told.starts:
            del line.memory.told[letter.group]
        # Values that break one after another must not hold up other rules, a message each.
        last = max((n for n, each in line.letters.items() if each.group == letter.group), default=0)
        if (earlier := line.letters.get(last)) and last != (line.in_post or [0])[0]:
            members = {alert.member for alert in earlier.news}
            if not earlier.reminds and members.isdisjoint(alert.member for alert in letter.news):
                others = [alert for alert in letter.others if alert.member not in members]
                letter = replace(
                    letter, news=line.letters.pop(last).news + letter.news, others=others
                )
        line.letters[next(self._numbers)] = letter
        if len(line.letters) > MOST_LETTERS:
            del line.letters[min(line.letters)]
            line.dropped += 1

    def remind(self, now: float) -> None:
        """Write to any notifier that is due a repeat, or has not heard of something that fires."""
        for line in (line for line in self._lines.values() if line.target.kind != "alertmanager"):
            waiting = {letter.group for letter in line.letters.values()}
            for group, alerts in self._firing.items():
                if group in waiting or now < line.refused.get(group, 0):
                    continue
                told, wanted = (
                    line.memory.told.get(group, _Told()),
                    _wanted(line, group, alerts.values()),
                )
                repeats = told.at is None or now >= told.at + line.target.repeat_every
                if news := [alert for alert in wanted if repeats or not told.knows(alert)]:
                    others = [] if repeats else list(filter(told.knows, wanted))
                    self._write(
                        line, Letter(line.target.key, group, news, others, reminds=True), now
                    )

    def due(self, now: float, lead: float = 0) -> Iterator[tuple[Target, bytes]]:
        """What to send now, which is `lead` past the time of day. Answer each with `done`."""
        for line in self._lines.values():
            if line.in_post or now < line.not_before:
                continue
            if line.letters:
                line.in_post = (number := min(line.letters)), []
                letter = line.letters[number]
                yield (
                    line.target,
                    bodies.for_group(
                        line.target, letter.group[0], letter.news, letter.others, letter.reminds
                    ),
                )
            elif line.target.kind == "alertmanager" and now >= line.resend_at:
                line.resend_at = now + bodies.RESEND_EVERY
                ended = line.memory.ended = [each for each in line.memory.ended if each.until > now]
                alerts = [
                    (g[0], a)
                    for g, own in self._firing.items()
                    for a in _wanted(line, g, own.values())
                ]
                if alerts := alerts + [(each.model, each.alert) for each in ended]:
                    line.in_post = 0, list(ended)
                    yield line.target, bodies.for_alertmanager(line.target, alerts, now, lead)

    def done(self, target: Target, failure: Failure | None, now: float) -> None:
        if not (line := self._lines.get(target.key)) or not line.in_post:
            return
        (number, ended), line.in_post = line.in_post, None
        if failure and failure.cause != line.trouble:
            logger.error("notifier %s failed: %s", target.name, failure.cause)
        elif line.trouble and not failure:
            logger.info("notifier %s works again", target.name)
        line.trouble = failure.cause if failure else None
        line.sent, line.failed = line.sent + (not failure), line.failed + bool(failure)
        # Alertmanager must be told again in any case.
        if failure and (failure.passing or target.kind == "alertmanager"):
            wait = min(_FIRST_RETRY * 2 ** min(line.failures_in_a_row, 10), _LONGEST_RETRY)
            line.not_before, line.resend_at = now + max(wait, failure.retry_after), 0
            line.failures_in_a_row += 1
            return
        line.failures_in_a_row, line.not_before = 0, now + _SLACK_PAUSE * (target.kind == "slack")
        for each in ended:
            self.dirty |= math.isinf(each.until)
            each.until = min(each.until, now + _FIVE_MINUTES)
        if letter := line.letters.pop(number, None):
            self.dirty = True
            if failure:
                line.refused[letter.group], line.dropped = now + _FIVE_MINUTES, line.dropped + 1
                if told := line.memory.told.get(letter.group):
                    told.at = None

    def save(self) -> None:
        """Call it in a transaction."""
        letters = {n: letter for line in self._lines.values() for n, letter in line.letters.items()}
        for number in self._stored.keys() - letters.keys():
            self._shelf.drop("letter", number)
        for number in letters.keys() - self._stored.keys():
            self._shelf.add("letter", number, letters[number])
        self._shelf.put("memories", {key: line.memory for key, line in self._lines.items()})

        def saved() -> None:
            self._stored, self.dirty = letters, False

        self._shelf.file.on_commit(saved)

    def notices(self) -> list[str]:
        troubled = (line for line in self._lines.values() if line.trouble)
        return [f"The notifier {line.target.name} is failing: {line.trouble}." for line in troubled]

    def status(self) -> dict[str, NotifierStatus]:
        return {
            line.target.name: NotifierStatus(
                line.sent, line.failed, line.dropped, len(line.letters)
            )
            for line in self._lines.values()
        }


def _wanted(line: _Line, group: Group, alerts: Iterable[Alert]) -> list[Alert]:
    return [alert for alert in alerts if line.target.wants(bodies.labels_of(group[0], alert))]
