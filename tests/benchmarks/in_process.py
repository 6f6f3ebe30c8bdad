"""The Python API. Our side always keeps four windows: all, last 1,000, last hour, half-life 15m."""

from datetime import datetime, timedelta
from functools import partial

import numpy as np
from river import metrics, utils
from sklearn.metrics import confusion_matrix

from monitor import Monitor

EVENTS = 300_000


def outcomes(count, classes):
    rng = np.random.default_rng(classes)
    labels = rng.integers(0, classes, count)
    return labels, np.where(rng.random(count) < 0.8, labels, rng.integers(0, classes, count))


def river_windows():
    """River has no decayed window, so it keeps one window fewer than we do."""
    return (
        metrics.ConfusionMatrix(),
        utils.Rolling(metrics.ConfusionMatrix, window_size=1000),
        utils.TimeRolling(metrics.ConfusionMatrix, period=timedelta(hours=1)),
    )


def our_loop(pairs, read=None):
    m = Monitor()
    for label, prediction in pairs:
        m.update(label, prediction)
        if read:
            m[read].recall()
    return m["all"].recall()


def river_loop(pairs, read=None, metric=metrics.Recall):
    """Both sides read the clock for each event."""
    everything, last, hour = river_windows()
    recall, now = metric(cm=(last if read == "1k" else hour).obj), datetime.now
    for label, prediction in pairs:
        everything.update(label, prediction)
        last.update(label, prediction)
        hour.update(label, prediction, t=now())
        if read:
            recall.get()


def river_recall(pairs):
    recall = metrics.Recall()
    for label, prediction in pairs:
        recall.update(label, prediction)


def our_batch(labels, predictions):
    m = Monitor()
    m.update_many(labels, predictions)
    return m["all"].recall()


def cases():
    two, five = (list(zip(*(c.tolist() for c in outcomes(EVENTS, n)), strict=True)) for n in (2, 5))
    yield "update / River loop", EVENTS, partial(our_loop, two), partial(river_loop, two), 10
    yield (
        "update / River's bare Recall.update",
        EVENTS,
        partial(our_loop, two),
        partial(river_recall, two),
        1,
    )
    for title, pairs, window, metric, target in (
        ("recall of the last 1,000", two, "1k", metrics.Recall, 4),
        ("recall of the last hour", two, "1h", metrics.Recall, 4),
        ("macro recall, 5 classes", five, "1k", metrics.MacroRecall, 2),
    ):
        sides = partial(our_loop, pairs, window), partial(river_loop, pairs, window, metric)
        yield f"update and {title} / River loop", EVENTS, *sides, target
    for count, classes in (2_000_000, 2), (2_000_000, 1000), (1000, 2):
        arrays = outcomes(count, classes)
        sides = partial(our_batch, *arrays), partial(confusion_matrix, *arrays)
        title = f"update_many, {count:,} of {classes:,} classes / confusion_matrix"
        yield title, count, *sides, 4 if count > 1000 else 2
