"""Prometheus series, derived from the counts at each scrape."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from prometheus_client import registry
from prometheus_client.metrics_core import Metric
from prometheus_client.samples import Sample

from monitor.core.figures import AVERAGES, Figure, format_beta
from monitor.core.metrics import MAIN_METRICS, METRICS, Confusion
from monitor.core.report import figures
from monitor.core.tally import Snapshot

ALERT_STATES = ("ok", "pending", "firing", "no_data")


class Counted(Protocol):
    """A `Monitor`, or anything else that has windows to show."""

    def snapshot(self) -> Snapshot: ...


@dataclass(frozen=True)
class Status:
    """What a service knows of a model, beyond its counts."""

    read: int
    rejected: Mapping[str, int]
    waiting: int
    alerts: Mapping[str, str]
    """The state of each rule."""


class _Families:
    """Metric families, each made when it is first used."""

    def __init__(self) -> None:
        self.by_name: dict[str, Metric] = {}

    def add(self, name: str, help: str, rows: Iterable[tuple[dict[str, str], float]]) -> None:
        name = f"monitor_{name}"
        if name not in self.by_name:
            kind = "counter" if name.endswith("_total") else "gauge"
            self.by_name[name] = Metric(name.removesuffix("_total"), f"{help}.", kind)
        self.by_name[name].samples += [Sample(name, *row) for row in rows]


class Collector(registry.Collector):
    """Exports monitors, each under its name as the `model` label.

    >>> from prometheus_client import CollectorRegistry
    >>> from monitor import Monitor
    >>> m = Monitor(positive="fraud")
    >>> registry = CollectorRegistry()
    >>> registry.register(Collector({"payments": m}))
    >>> m.update_many(["fraud", "fraud"], ["fraud", "legit"])
    >>> registry.get_sample_value("monitor_recall", {"model": "payments", "window": "1h"})
    0.5
    """

    def __init__(
        self, monitors: Mapping[str, Counted], status: Callable[[str], Status] | None = None
    ) -> None:
        self._monitors = monitors
        self._status = status

    def collect(self) -> Iterable[Metric]:
        families = _Families()
        for model, monitor in list(self._monitors.items()):
            snapshot = monitor.snapshot()
            for window in snapshot.windows:
                _add_window(families, snapshot, {"model": model, "window": window})
            _add_counters(families, snapshot, {"model": model})
            if self._status:
                _add_status(families, self._status(model), {"model": model})
        return families.by_name.values()


def _class_names(snapshot: Snapshot) -> list[str]:
    """The classes by code, then the positive one if it is yet to be seen."""
    classes = snapshot.classes
    unseen = classes.headline is not None and classes.headline not in classes.codes
    return [*classes.names, str(classes.headline)] if unseen else classes.names


def _cells(
    names: Sequence[str], known: Confusion, unseen: Confusion, labels: dict[str, str]
) -> Iterator[tuple[dict[str, str], float]]:
    for outcome in ("tp", "fp", "fn", "tn"):
        values = [*getattr(known, outcome).tolist(), float(getattr(unseen, outcome))]
        for name, value in zip(names, values, strict=False):
            yield {**labels, "class": name, "outcome": outcome}, value


def _with_beta(labels: dict[str, str], figure: Figure) -> dict[str, str]:
    return labels if figure.beta is None else {**labels, "beta": format_beta(figure.beta)}


def _add_window(families: _Families, snapshot: Snapshot, labels: dict[str, str]) -> None:
    counts, classes = snapshot.windows[labels["window"]], snapshot.classes
    for figure in figures(METRICS, snapshot.betas):
        help = figure.metric.help
        help += ", of the positive class or else the macro average" * figure.metric.per_class
        row = _with_beta(labels, figure), float(figure.value(counts, classes))
        families.add(figure.metric.name, help, [row])
    for average in AVERAGES:
        for figure in figures(MAIN_METRICS, snapshot.betas, average):
            help = f"{figure.metric.help}, as the {average} average over classes"
            row = _with_beta(labels, figure), float(figure.value(counts, classes))
            families.add(f"{average}_{figure.metric.name}", help, [row])
    for figure in figures(MAIN_METRICS, snapshot.betas):
        shared, values = _with_beta(labels, figure), figure.formula(counts.weighted).tolist()
        rows = (({**shared, "class": c}, v) for c, v in zip(classes.names, values, strict=True))
        families.add(f"class_{figure.metric.name}", f"{figure.metric.help}, of one class", rows)
    families.add(
        "window_outcomes",
        "Confusion counts of one class in the window, weighted and decayed",
        _cells(_class_names(snapshot), counts.weighted, counts.of(None), labels),
    )


def _add_counters(families: _Families, snapshot: Snapshot, labels: dict[str, str]) -> None:
    # Unweighted: rounding could make a sum of weights dip, which Prometheus takes for a restart.
    counts, names = snapshot.windows["all"], _class_names(snapshot)
    families.add(
        "outcomes_total",
        "Confusion counts of one class since the start, unweighted",
        _cells(names, counts.unweighted, counts.of(None, weighted=False), labels),
    )
    predicted = [*(counts.unweighted.tp + counts.unweighted.fp).tolist(), 0.0]
    families.add(
        "predictions_total",
        "Predictions of one class",
        (({**labels, "class": c}, n) for c, n in zip(names, predicted, strict=False)),
    )


def _add_status(families: _Families, status: Status, labels: dict[str, str]) -> None:
    families.add("records_total", "Records read, rejected ones included", [(labels, status.read)])
    families.add(
        "records_rejected_total",
        "Records that could not be used",
        (({**labels, "reason": reason}, count) for reason, count in status.rejected.items()),
    )
    families.add(
        "records_waiting", "Records waiting for their other half", [(labels, status.waiting)]
    )
    families.add(
        "alert_state",
        "1 for the state that the alert rule is in, and 0 for the others",
        (
            ({**labels, "alert": alert, "state": state}, float(state == present))
            for alert, present in status.alerts.items()
            for state in ALERT_STATES
        ),
    )
