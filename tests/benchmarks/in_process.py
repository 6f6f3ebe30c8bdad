"""The Python API. Our side always keeps four windows: all, last 1,000, last hour, half-life 15m."""

from datetime import datetime, timedelta
from functools import partial

import numpy as np
from river import metrics, utils
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score

import monitor.river
from monitor import Last, Monitor

EVENTS = 300_000
TIMES = [datetime(2026, 3, 1) + timedelta(seconds=n / 20) for n in range(EVENTS)]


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
    """Our side reads the clock for each event. River is spared that: its times are made already."""
    everything, last, hour = river_windows()
    recall = metric(cm=(last if read == "1k" else hour).obj)
    for (label, prediction), time in zip(pairs, TIMES, strict=True):
        everything.update(label, prediction)
        last.update(label, prediction)
        hour.update(label, prediction, t=time)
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


def often(work, *arguments):
    """One call is too short to time."""
    for _ in range(100):
        work(*arguments)


def feed(make, pairs, every):
    """Update a River metric, and read it now and then."""
    metric = make()
    for count, (label, prediction) in enumerate(pairs):
        metric.update(label, prediction)
        if count % every == 0:
            metric.get()


def our_areas(labels, scores):
    m = Monitor()
    m.update_many(labels, scores=scores)
    return m["all"].average_precision(), m["all"].roc_auc()


def their_areas(labels, scores):
    return average_precision_score(labels, scores), roc_auc_score(labels, scores)


def river_metric_cases(pairs):
    scores = np.random.default_rng(0).random(len(pairs)).tolist()
    scored = [(label, score) for (label, _), score in zip(pairs, scores, strict=True)]
    recalls = (
        partial(monitor.river.Recall, Last(1000)),
        partial(utils.Rolling, metrics.Recall, 1000),
    )
    areas = partial(monitor.river.ROCAUC, Last(1000)), partial(utils.Rolling, metrics.ROCAUC, 1000)
    for title, makers, events, every in (
        ("Recall, read each time / Rolling", recalls, pairs, 1),
        ("ROCAUC, read every 1,000 / Rolling", areas, scored, 1000),
        ("ROCAUC, read each time / Rolling", areas, scored[:5000], 1),
    ):
        sides = (partial(feed, make, events, every) for make in makers)
        yield f"monitor.river {title}", len(events), *sides, 2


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
        ("recall of the last hour", two, "1h", metrics.Recall, 2),
        ("macro recall, 5 classes", five, "1k", metrics.MacroRecall, 2),
    ):
        sides = partial(our_loop, pairs, window), partial(river_loop, pairs, window, metric)
        yield f"update and {title} / River loop", EVENTS, *sides, target
    for classes in 2, 20, 200, 1000:
        arrays = outcomes(2_000_000, classes)
        sides = partial(our_batch, *arrays), partial(confusion_matrix, *arrays)
        title = f"update_many, 2,000,000 of {classes:,} classes / confusion_matrix"
        yield title, 2_000_000, *sides, 4
    sides = (partial(often, work, *outcomes(1000, 2)) for work in (our_batch, confusion_matrix))
    yield "update_many, 1,000 of 2 classes / confusion_matrix", 1000 * 100, *sides, 2
    arrays = outcomes(2_000_000, 2)[0], np.random.default_rng(0).random(2_000_000)
    sides = partial(our_areas, *arrays), partial(their_areas, *arrays)
    yield "update_many and both areas / scikit-learn", 2_000_000, *sides, 2
    yield from river_metric_cases(two)
