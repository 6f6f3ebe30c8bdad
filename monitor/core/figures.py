"""A figure is one number to read from a window: a metric, of a class or averaged over classes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from monitor.core.classes import Classes
from monitor.core.counts import Counts
from monitor.core.estimates import Estimates
from monitor.core.messages import InputError, format_number, printable, quote, suggest
from monitor.core.metrics import METRICS, Confusion, Count, Metric, divide
from monitor.core.scores import Scores

Average: TypeAlias = Literal["macro", "micro", "weighted"]
Readable: TypeAlias = Counts | Scores | Estimates
AVERAGES: tuple[Average, ...] = get_args(Average)


@dataclass(frozen=True)
class Figure:
    """With neither `class_` nor `average`, a metric of one class gives the model's headline."""

    metric: Metric
    beta: float | None = None
    class_: str | None = None
    average: Average | None = None

    @property
    def title(self) -> str:
        """The metric's name, or for F-beta one such as F2."""
        name = self.metric.name
        return name if self.beta is None else name.replace("fbeta", f"F{format_number(self.beta)}")

    def __str__(self) -> str:
        if self.class_ is not None:
            return f'{self.title} of "{printable(self.class_)}"'
        return f"{self.average} {self.title}" if self.average else self.title

    @property
    def is_proportion(self) -> bool:
        return self.metric.is_proportion and self.average is None

    def formula(self, confusion: Confusion) -> Any:
        if self.beta is None:
            return self.metric.formula(confusion)
        return self.metric.formula(confusion, self.beta)

    def _class(self, classes: Classes) -> str | None:
        return None if self.average else self.class_ or classes.headline

    def value(self, counts: Readable, classes: Classes, weighted: bool = True) -> Any:
        if not isinstance(counts, Counts):
            return self.formula(counts.flagged if isinstance(counts, Scores) else counts.weighted)
        weighted &= self.metric.needs_labels
        if self.metric.per_class and (name := self._class(classes)) is not None:
            return self.formula(counts.of(classes.codes.get(name), weighted))
        every = counts.weighted if weighted else counts.unweighted
        if not self.metric.per_class:
            return self.formula(every)
        if self.average == "micro":
            return self.formula(every.map(lambda count: (count * counts.members).sum(0)))
        shares = counts.members * (every.tp + every.fn if self.average == "weighted" else 1.0)
        # As in scikit-learn, a class whose own figure is undefined counts as 0.
        return divide(np.nansum(self.formula(every) * shares, 0), shares.sum(0))

    def trials(self, counts: Readable, classes: Classes) -> Count:
        """The outcomes that the figure rests on, unweighted."""
        name = self._class(classes)
        if not isinstance(counts, Counts) or self.metric.trials is None or name is None:
            return counts.outcomes
        return self.metric.trials(counts.of(classes.codes.get(name), weighted=False))


def figures_of(
    names: Iterable[str], betas: Sequence[float], average: Average | None = None
) -> Iterator[Figure]:
    """The named metrics, with F-beta once for each beta."""
    for name in names:
        for beta in betas if METRICS[name].takes_beta else [None]:
            yield Figure(METRICS[name], beta, average=average)


def choose_figure(
    name: str,
    classes: Classes,
    beta: float | None = None,
    class_: Any = None,
    average: Average | None = None,
) -> Figure:
    """The figure that a user asks for, if there is such a thing."""
    if name not in METRICS:
        hint = (
            'Use "fbeta", with a beta.' if name.lower() in ("f1", "f2") else suggest(name, METRICS)
        )
        raise InputError(f"there is no metric {quote(name)}. {hint}")
    if average is not None and average not in AVERAGES:
        raise InputError(f"there is no average {quote(average)}. {suggest(str(average), AVERAGES)}")
    if isinstance(class_, str) and class_ in AVERAGES and class_ not in classes.codes:
        raise InputError(
            f"there is no class {quote(class_)}. Did you mean average={quote(class_)}?"
        )
    if class_ is not None and average is not None:
        raise InputError("give a class or an average, not both")
    if not METRICS[name].per_class and (class_ is not None or average is not None):
        raise InputError(f"{name} is a figure of the whole model, so it takes no class or average")
    if not METRICS[name].needs_labels and average is not None:
        raise InputError(f"{name} is a figure of one class, so it takes no average")
    if METRICS[name].takes_beta:
        beta = parse_beta(1 if beta is None else beta)
    elif beta is not None:
        raise InputError(f"only fbeta takes a beta, and {name} does not")
    return Figure(METRICS[name], beta, None if class_ is None else classes.require(class_), average)


def parse_beta(beta: Any) -> float:
    try:
        if 0 < beta <= 1e6:
            return float(beta)
    except TypeError:
        pass
    raise InputError(f"beta must be a number above 0 and at most 1,000,000, not {quote(beta)}")


def parse_share(share: Any) -> float:
    if isinstance(share, Real) and 0 < float(share) <= 1:
        return float(share)
    raise InputError(f"a recall must be a number above 0 and at most 1, not {quote(share)}")
