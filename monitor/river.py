"""Windowed and decayed metrics as `river.metrics` objects.

>>> from monitor import Last
>>> recall = Recall(Last(2))
>>> for y_true, y_pred in [(True, False), (True, True), (True, True)]:
...     recall.update(y_true, y_pred)
>>> recall
Recall: 100.00%

An undefined figure is NaN, where River's own metrics give 0.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

from river.metrics.base import ClassificationMetric

from monitor.core.classes import spell
from monitor.core.figures import Average, parse_beta
from monitor.core.monitor import Monitor
from monitor.core.windows import HalfLife, Last

Window = Last | HalfLife | None


class _Windowed(ClassificationMetric):
    """`window` is None for every outcome. `positive` is as for a `Monitor`."""

    _metric: ClassVar[str]

    def __init__(self, window: Window = None, positive: Any = None) -> None:
        self.window = window
        self.positive = positive
        self._name = "all" if window is None else "window"
        self._monitor = Monitor(positive, {} if window is None else {self._name: window})

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0, t: Any = None) -> None:
        """Count an outcome, at the time `t` if it has one."""
        # A River model that has learnt nothing yet predicts None.
        if y_pred is not None:
            self._monitor.update(y_true, y_pred, None if w == 1 else w, t)

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        raise NotImplementedError(
            "this metric has its own window: give it one in place of utils.Rolling"
        )

    def get(self) -> float:
        return self._monitor[self._name].value(self._metric)

    def is_better_than(self, other: Any) -> bool:
        """Any figure is better than an undefined one, or a first undefined one would never lose."""
        return super().is_better_than(other) or (
            math.isnan(other.get()) and not math.isnan(self.get())
        )


class _PerClass(_Windowed):
    def __init__(
        self, window: Window = None, positive: Any = None, average: Average | None = None
    ) -> None:
        super().__init__(window, positive)
        self.average = average
        self.get()  # A wrong argument should fail now, not after the first thousand outcomes.

    @cached_property
    def _read(self) -> Callable[[None, Average | None], float]:
        return getattr(self._monitor[self._name], self._metric)  # type: ignore[no-any-return]

    def get(self) -> float:
        return self._read(None, self.average)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_read"}


class Precision(_PerClass):
    _metric = "precision"


class Recall(_PerClass):
    _metric = "recall"


class F1(_PerClass):
    def get(self) -> float:
        return self._monitor[self._name].fbeta(1, average=self.average)


class FBeta(_PerClass):
    def __init__(
        self,
        beta: float,
        window: Window = None,
        positive: Any = None,
        average: Average | None = None,
    ) -> None:
        self.beta = parse_beta(beta)
        super().__init__(window, positive, average)

    def get(self) -> float:
        return self._monitor[self._name].fbeta(self.beta, average=self.average)


class Specificity(_PerClass):
    _metric = "specificity"


class FalsePositiveRate(_PerClass):
    _metric = "false_positive_rate"

    @property
    def bigger_is_better(self) -> bool:
        return False


class NPV(_PerClass):
    _metric = "npv"


class Accuracy(_Windowed):
    _metric = "accuracy"


class BalancedAccuracy(_Windowed):
    _metric = "balanced_accuracy"


class MCC(_Windowed):
    _metric = "mcc"


class CohenKappa(_Windowed):
    _metric = "kappa"


class _Scored(_Windowed):
    """Takes the positive class's probability, or a map of each class to its probability."""

    @property
    def requires_labels(self) -> bool:
        return False

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0, t: Any = None) -> None:
        if isinstance(y_pred, dict):
            y_pred = self._probability(y_pred) if y_pred else None
        if y_pred is not None:
            self._monitor.update(y_true, None, None if w == 1 else w, t, y_pred)

    def _probability(self, probabilities: dict[Any, float]) -> float:
        positive = True if self.positive is None else self.positive
        if positive in probabilities:
            return probabilities[positive]
        # The model spells the class in another way, or has not met it yet.
        wanted = spell(positive).casefold()
        return sum(p for name, p in probabilities.items() if spell(name).casefold() == wanted)


class ROCAUC(_Scored):
    _metric = "roc_auc"


class AveragePrecision(_Scored):
    _metric = "average_precision"
