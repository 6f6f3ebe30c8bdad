"""What an engine has to tell: its report, its notices, and its status for the series."""

import numpy as np

from monitor.alerts import blindness, listing
from monitor.core.arrays import Floats
from monitor.core.notices import time_notices
from monitor.core.report import Report, model_report
from monitor.core.snapshot import Snapshot
from monitor.core.status import Status
from monitor.engine import Engine
from monitor.ingest.join.labelling import DELAY_BOUNDS


def _predicted(engine: Engine) -> Floats:
    """The outcomes so far, by predicted class."""
    counts = engine.tally.counts("all", engine.time).unweighted
    return np.asarray(counts.tp + counts.fp)


def _by_class(engine: Engine) -> dict[str, tuple[int, int]]:
    """How many predictions of each class have come, and how many of them have a label."""
    classes = engine.tally.classes
    predicted, labelled = engine.join.progress.labelling.by_class(_predicted(engine))
    codes = ((name, classes.codes[name]) for name in classes.in_order())
    return {name: (int(predicted[code]), int(labelled[code])) for name, code in codes}


def notices_of(engine: Engine) -> list[str]:
    return [
        *engine.tally.notices(),
        *time_notices(engine.fates().future),
        *engine.join.notices(_predicted(engine), engine.labels),
        *engine.told,
        *blindness.notices(engine.rules, engine.forecast),
        *(blindness.past_notices(engine.rules) if engine.hindsight else ()),
    ]


def status_of(engine: Engine) -> Status:
    labelling, now = engine.join.progress.labelling, engine.now()
    return Status(
        engine.fates(),
        engine.rejected,
        {rule.name: rule.labels for rule in engine.model.alerts},
        list(listing.statuses(engine.rules, now)),
        _by_class(engine),
        engine.labels,
        dict(zip((*DELAY_BOUNDS, np.inf), labelling.delays.tolist(), strict=True)),
        labelling.total_delay,
        engine.tally.fills(now),
    )


def report_of(engine: Engine, notices: list[str], snapshot: Snapshot | None = None) -> Report:
    """With these notices after its own. A snapshot may leave out windows."""
    snapshot = snapshot or engine.snapshot()
    report = model_report(snapshot, engine.fates(), notices_of(engine) + notices)
    if engine.hindsight:
        engine.hindsight.add_to(report)
    report["labels"] = {
        "mean_delay": engine.join.progress.labelling.mean_delay,
        "classes": {
            name: {"predictions": count, "labelled": labelled, "share": labelled / count}
            for name, (count, labelled) in _by_class(engine).items()
            if count
        },
    }
    report["alerts"] = list(listing.entries(engine.rules, engine.now()))
    report["timeline"] = list(engine.rules.board.timeline)
    return report
