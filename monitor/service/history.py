"""One model's recent figures, sampled for the page and kept in the state file.

Each sample is a row under its time. As rows age they are merged into fewer, and at last dropped.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from monitor.config.schema import Model
from monitor.core.lines import Line, Past, step_for
from monitor.core.spans import Span
from monitor.store.shelf import Shelf

Row: TypeAlias = dict[str, dict[str, list[tuple[float, float]]]]
"""Points, by the window and the name of their line. It is part of the state file's format."""

_KIND, _TOTALS = "history", ""
_KEPT_FOR = 30 * 86_400
# Rows older than the first number of seconds are merged into one for each of the second.
_STEPS = (2 * 86_400, 3600), (7200, 300), (600, 10)
_TIDY_EVERY = 300
_MOST_UNSAVED = 1000


def _key(time: float) -> int:
    return math.floor(time * 1000)


def _lines(rows: Iterable[Row], group: str) -> dict[str, Line]:
    points: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for row in rows:
        for name, own in row.get(group, {}).items():
            points[name] += own
    return {name: Line.through(own) for name, own in points.items()}


def _merged(rows: list[Row], step: float) -> Row:
    return {
        group: {name: line.thinned(step).points() for name, line in _lines(rows, group).items()}
        for group in dict.fromkeys(itertools.chain(*rows))
    }


def _bucket(key: int, now: float) -> tuple[int, int]:
    """Rows with the same bucket belong together. Its first number is its step in seconds."""
    for age, step in _STEPS:
        if ((number := key // (1000 * step)) + 1) * step <= now - age:
            return step, number
    return 0, key


class History:
    def __init__(self, model: Model, every: Span, shelf: Shelf) -> None:
        self._every = min(max(every.size, 1), 10) if every.timed else 10
        # Under another span or another positive class, a window's past is not its own.
        holds = {"all": "", **model.window_specs()}
        self._groups = {name: f"{name}\n{spec}\n{model.positive}" for name, spec in holds.items()}
        self._shelf = shelf
        self._unsaved: dict[int, Row] = {}
        self._sampled_at = max(shelf.keys(_KIND), default=0) / 1000
        self._tidied_at = -math.inf

    def is_due(self, now: float) -> bool:
        return now // self._every > self._sampled_at // self._every

    def add(
        self, now: float, windows: dict[str, dict[str, float]], totals: Mapping[str, float]
    ) -> None:
        groups = {self._groups[name]: own for name, own in windows.items()} | {_TOTALS: totals}
        if self._sampled_at and now - self._sampled_at > 2 * self._every + 2:
            stopped = {group: dict.fromkeys(own, math.nan) for group, own in groups.items()}
            self._keep(self._sampled_at + 0.01, stopped)
        self._keep(now, groups)
        self._sampled_at = now

    def _keep(self, time: float, groups: Mapping[str, Mapping[str, float]]) -> None:
        if len(self._unsaved) < _MOST_UNSAVED:
            self._unsaved[_key(time)] = {
                group: {name: [(time, float(value))] for name, value in own.items()}
                for group, own in groups.items()
            }

    @property
    def dirty(self) -> bool:
        return bool(self._unsaved)

    def save(self, now: float) -> None:
        """Call it in a transaction."""
        for key, row in self._unsaved.items():
            self._shelf.drop(_KIND, key)
            self._shelf.add(_KIND, key, row)
        if self._unsaved and now - self._tidied_at >= _TIDY_EVERY:
            self._tidy(now)
        self._shelf.file.on_commit(self._unsaved.clear)

    def _tidy(self, now: float) -> None:
        shelf, self._tidied_at = self._shelf, now
        shelf.drop(_KIND, range(_key(now - _KEPT_FOR)))
        for (step, _), group in itertools.groupby(shelf.keys(_KIND), lambda key: _bucket(key, now)):
            if len(keys := list(group)) > 1:
                span = range(keys[0], keys[-1] + 1)
                row = _merged([*shelf.all(_KIND, Row, span).values()], step)
                shelf.drop(_KIND, span)
                shelf.add(_KIND, keys[-1], row)

    def past(self, window: str, span: float, now: float) -> Past:
        saved = self._shelf.all(_KIND, Row, range(_key(now - span), _key(now) + 1))
        rows = [*(saved | self._unsaved).values()]
        totals = _lines(rows, _TOTALS)
        start = max(now - span, min((line.at[0] for line in totals.values()), default=now))
        figures = _lines(rows, self._groups[window])
        thinned = {name: line.thinned(step_for(now - start)) for name, line in figures.items()}
        return Past(float(start), now, True, thinned, totals)
