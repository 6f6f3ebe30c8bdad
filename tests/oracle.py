"""What the figures should be: naive windows over a list of events, scored by scikit-learn."""

import math
import random
import warnings
from typing import NamedTuple

import numpy as np
from sklearn import metrics

from monitor import HalfLife, Last

START = 1_772_352_000.0
WINDOWS = {
    "last": Last(7),
    "minute": Last("1m"),
    "halving": HalfLife(4),
    "fading": HalfLife("20s"),
}


class Event(NamedTuple):
    label: object
    prediction: object
    time: float = START
    weight: float = 1.0


def stream(seed, length, classes=(0, 1), weighted=False):
    """Bursts, pauses, long silences and late events."""
    rng, now, events = random.Random(seed), START, []
    for _ in range(length):
        now += rng.choice([0, 0, 0.25, 1, 3, 3, 9, 25]) if rng.random() < 0.97 else 500
        late = rng.choice([5, 40, 90]) if events and rng.random() < 0.15 else 0
        label = rng.choice(classes)
        prediction = label if rng.random() < 0.6 else rng.choice(classes)
        weight = rng.choice([0.0, 0.1, 0.2, 0.3, 1.0, 7.5, 1e4]) if weighted else 1.0
        events.append(Event(label, prediction, now - late, weight))
    return events


def in_batches(items, seed):
    rng, start = random.Random(seed), 0
    while start < len(items):
        size = rng.choice([1, 1, 2, 3, 8, 20, 70])
        yield items[start : start + size]
        start += size


def held(spec, events, now):
    """Each event in the window, with the share of it that is left. No spec is `all`."""
    if spec is None:
        return [(event, 1.0) for event in events]
    size = spec.span.size
    if isinstance(spec, HalfLife):
        ages = [now - e.time for e in events] if spec.timed else range(len(events) - 1, -1, -1)
        return [(event, 2 ** (-age / size)) for event, age in zip(events, ages, strict=True)]
    if not spec.timed:
        return [(event, 1.0) for event in events[-size:]]
    step = size / 60
    return [(e, 1.0) for e in events if math.floor(now / step) - math.floor(e.time / step) < 60]


def present(window):
    shares = {}
    for event, share in window:
        for name in {str(event.label), str(event.prediction)}:
            shares[name] = shares.get(name, 0) + share
    return sorted(name for name, share in shares.items() if share >= 0.5 - 1e-9)


def expected(window, positive, beta):
    """A window's figures by scikit-learn, keyed by their path in the report."""
    classes = present(window)
    y = [str(event.label) for event, _ in window]
    p = [str(event.prediction) for event, _ in window]
    w = np.array([event.weight * share for event, share in window])
    paths = ("precision",), ("recall",), ("fbeta", f"{beta:g}")
    figures = {("outcomes",): sum(share for _, share in window) if classes else 0}
    if not classes or not w.any():
        return figures | dict.fromkeys([*paths, ("accuracy",), ("mcc",), ("kappa",)], math.nan)

    def main(labels, average, undefined):
        scores = metrics.precision_recall_fscore_support(
            y,
            p,
            beta=beta,
            labels=labels,
            average=average,
            sample_weight=w,
            zero_division=undefined,
        )
        return zip(paths, scores, strict=False)

    everyone = [*classes, *[positive] * (positive is not None and positive not in classes)]
    for path, values in main(everyone, None, np.nan):
        figures |= {("classes", c, *path): v for c, v in zip(classes, values, strict=False)}
        if positive is not None:
            figures[path] = values[everyone.index(positive)]
    for average in ("macro", "micro", "weighted"):
        figures |= {
            ("averages", average, *path): value for path, value in main(classes, average, 0)
        }
    if positive is None:
        figures |= {path: figures["averages", "macro", *path] for path in paths}
    return figures | _whole_model(y, p, w) | _cells(y, p, w, classes, positive)


def _whole_model(y, p, w):
    labels, predictions = ({c for c, n in zip(side, w, strict=True) if n} for side in (y, p))
    figures = {("accuracy",): metrics.accuracy_score(y, p, sample_weight=w)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        figures["balanced_accuracy",] = metrics.balanced_accuracy_score(y, p, sample_weight=w)
        # scikit-learn's MCC and kappa subtract large squares, and lose the light outcomes.
        if w[w > 0].min() > w.sum() * 1e-7:
            varied = len(labels) > 1 and len(predictions) > 1
            figures["mcc",] = (
                metrics.matthews_corrcoef(y, p, sample_weight=w) if varied else math.nan
            )
            figures["kappa",] = metrics.cohen_kappa_score(y, p, sample_weight=w)
    return figures


def _cells(y, p, w, classes, positive):
    def cells(name):
        actual, predicted = np.array(y) == name, np.array(p) == name
        masks = actual & predicted, ~actual & predicted, actual & ~predicted, ~actual & ~predicted
        return {
            cell: w[mask].sum() for cell, mask in zip(("tp", "fp", "fn", "tn"), masks, strict=True)
        }

    figures = {("classes", c, cell): n for c in classes for cell, n in cells(c).items()}
    if positive is not None:
        _, fp, fn, tn = cells(positive).values()
        figures["specificity",] = tn / (tn + fp) if tn + fp else math.nan
        figures["false_positive_rate",] = fp / (tn + fp) if tn + fp else math.nan
        figures["npv",] = tn / (tn + fn) if tn + fn else math.nan
    return figures


def lookup(report, path):
    for key in path:
        report = report[key]
    return report
