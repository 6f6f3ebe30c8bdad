"""One model's report, as plain data. An undefined figure is NaN, which JSON writes as null."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

from monitor.core.counts import Counts
from monitor.core.figures import AVERAGES, Average, Figure, format_beta
from monitor.core.metrics import MAIN_METRICS, METRICS
from monitor.core.notices import class_notices, time_notices
from monitor.core.tally import Snapshot

Report: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Records:
    """What became of the records that were read."""

    read: int
    rejected: int = 0
    duplicate: int = 0
    conflicting: int = 0
    expired: int = 0
    waiting: int = 0
    future: int = 0


def figures(
    names: Iterable[str], betas: Iterable[float], average: Average | None = None
) -> Iterator[Figure]:
    """The named metrics, with F-beta once for each beta."""
    for name in names:
        for beta in betas if name == "fbeta" else [None]:
            yield Figure(METRICS[name], beta, average=average)


def _nest(chosen: Iterable[Figure], read: Callable[[Figure], Any]) -> Report:
    nested: Report = {}
    for figure in chosen:
        if figure.beta is None:
            nested[figure.metric.name] = read(figure)
        else:
            nested.setdefault(figure.metric.name, {})[format_beta(figure.beta)] = read(figure)
    return nested


def _count(value: float) -> float:
    """A count, without a fraction where it has none."""
    return int(value) if value < 2**53 and value == int(value) else float(value)


def _classes(snapshot: Snapshot, counts: Counts) -> Report:
    c = counts.weighted
    cells = {"tp": c.tp.tolist(), "fp": c.fp.tolist(), "fn": c.fn.tolist(), "tn": c.tn.tolist()}
    main = list(figures(MAIN_METRICS, snapshot.betas))
    values = {id(figure): figure.formula(c).tolist() for figure in main}

    def row(code: int) -> Report:
        own = {cell: _count(column[code]) for cell, column in cells.items()}
        return own | _nest(main, lambda figure: values[id(figure)][code])

    codes = {name: snapshot.classes.codes[name] for name in snapshot.classes.in_order()}
    return {name: row(code) for name, code in codes.items() if counts.present[code]}


def _window(snapshot: Snapshot, name: str) -> Report:
    counts = snapshot.windows[name]

    def read(figure: Figure) -> float:
        return float(figure.value(counts, snapshot.classes))

    return {
        "holds": str(snapshot.specs[name]),
        "outcomes": _count(counts.outcomes),
        "weight": _count(counts.weight),
        "average": "macro" if snapshot.classes.headline is None else "binary",
        **_nest(figures(METRICS, snapshot.betas), read),
        "averages": {
            average: _nest(figures(MAIN_METRICS, snapshot.betas, average), read)
            for average in AVERAGES
        },
        "classes": _classes(snapshot, counts),
    }


def model_report(snapshot: Snapshot, records: Records) -> Report:
    return {
        "positive": snapshot.classes.headline,
        "records": asdict(records),
        "windows": {name: _window(snapshot, name) for name in snapshot.windows},
        "notices": class_notices(snapshot) + time_notices(records.future),
        "alerts": [],
        "timeline": [],
    }
