"""Running rules over arrays, as a replay would."""

import json
from pathlib import Path

import numpy as np

from monitor.config import parse
from monitor.core.clocks import RecordClock
from monitor.core.columns import factorize
from monitor.engine import Engine
from monitor.ingest.records import Records
from monitor.reporting import report_of
from monitor.store.file import StateFile
from monitor.store.shelf import Shelf


def history(
    model, labels, predictions, times=None, scores=None, at_once=65_536, every="100", **segments
):
    """The report. A label of None has not come."""
    config = parse(json.dumps({"evaluate_every": every, "models": {"m": model}}), Path("m.yaml"))
    model, count = config.models["m"], len(labels)
    vocabulary = model.new_vocabulary()
    names = (
        factorize(np.asarray(c)).parse(vocabulary.classes.name)[0] for c in (labels, predictions)
    )
    columns = *vocabulary.encode(*names, None), np.full(count, np.nan) if times is None else times
    values = {
        n: vocabulary.segments[n].encode(factorize(np.asarray(c))) for n, c in segments.items()
    }
    keys = np.arange(count, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    records = Records(*columns, None, scores, values, keys if (columns[0] < 0).any() else None)
    clock = None if times is None else RecordClock(lambda: 4e9, times)
    engine = Engine(model, config.evaluate_every, vocabulary, Shelf(StateFile(None), "m"), clock)
    for start in range(0, count, at_once):
        engine.take(records[start : start + at_once])
    engine.finish()
    return report_of(engine, [])


def changes(report, *keys):
    return [
        tuple(change[key] for key in keys or ("state", "outcome")) for change in report["timeline"]
    ]


def firings(report):
    return [change for change in report["timeline"] if change["state"] == "firing"]
