"""`monitor["1h"]`: the figures of one window."""

from collections.abc import Callable
from functools import partial
from typing import Any

from monitor.core.counts import Counts
from monitor.core.figures import Average, choose_figure, parse_beta
from monitor.core.follower import Follower
from monitor.core.messages import InputError
from monitor.core.metrics import Confusion, fbeta, precision, recall
from monitor.core.pending import FOLLOWER_ENDED, Pending

# With more classes than this, NumPy averages them sooner than Python does.
_FEW_CLASSES = 64


class WindowView:
    """Each call reads the window as it stands. An undefined figure is NaN.

    A metric of one class gives the headline, unless it is asked for a `class_` or an `average`
    (`"macro"`, `"micro"` or `"weighted"`).

    >>> from monitor import Monitor
    >>> m = Monitor()
    >>> m.update_many(["cat", "cat", "dog"], ["cat", "dog", "dog"])
    >>> m["all"].recall(), m["all"].recall("cat"), m["all"].precision(average="macro")
    (0.75, 0.5, 0.75)
    """

    def __init__(self, name: str, pending: Pending) -> None:
        self._name = name
        self._pending = pending
        self._followers = pending.followers[name]
        self._classes = pending.tally.classes

    def precision(self, class_: Any = None, average: Average | None = None) -> float:
        """TP / (TP + FP)."""
        if class_ is None and average is None and (c := self._headline()) is not None:
            return precision(c)
        return self._main(precision, None, class_, average)

    def recall(self, class_: Any = None, average: Average | None = None) -> float:
        """TP / (TP + FN)."""
        if class_ is None and average is None and (c := self._headline()) is not None:
            return recall(c)
        return self._main(recall, None, class_, average)

    def fbeta(self, beta: float = 1, class_: Any = None, average: Average | None = None) -> float:
        """The harmonic mean of precision and recall, with recall `beta` times as important."""
        beta = parse_beta(beta)
        if class_ is None and average is None and (c := self._headline()) is not None:
            return fbeta(c, beta)
        return self._main(fbeta, beta, class_, average)

    def specificity(self, class_: Any = None, average: Average | None = None) -> float:
        """TN / (TN + FP)."""
        return self.value("specificity", class_=class_, average=average)

    def false_positive_rate(self, class_: Any = None, average: Average | None = None) -> float:
        """FP / (TN + FP)."""
        return self.value("false_positive_rate", class_=class_, average=average)

    def npv(self, class_: Any = None, average: Average | None = None) -> float:
        """TN / (TN + FN)."""
        return self.value("npv", class_=class_, average=average)

    def accuracy(self) -> float:
        return self.value("accuracy")

    def balanced_accuracy(self) -> float:
        return self.value("balanced_accuracy")

    def mcc(self) -> float:
        return self.value("mcc")

    def kappa(self) -> float:
        return self.value("kappa")

    def value(
        self,
        metric: str,
        *,
        beta: float | None = None,
        class_: Any = None,
        average: Average | None = None,
    ) -> float:
        """Any metric, by its name."""
        with self._pending.lock:
            figure = choose_figure(metric, self._classes, beta, class_, average)
            return float(figure.value(self._counts(), self._classes))

    def confusion(self, class_: Any = None) -> Confusion:
        """TP, FP, FN and TN of a class, by default the positive one."""
        with self._pending.lock:
            name = self._classes.headline if class_ is None else self._classes.require(class_)
            if name is None:
                raise InputError("name a class: this monitor has no positive one")
            return self._counts().of(self._classes.codes.get(name)).map(float)

    def outcomes(self) -> float:
        """How many outcomes the window holds, decayed but not weighted."""
        with self._pending.lock:
            return float(self._counts().outcomes)

    def _counts(self) -> Counts:
        counts = self._pending.follow(self._name, "table", Follower.table)
        return counts or self._pending.tally.counts(self._name, self._pending.clock.now())

    def _headline(self) -> Confusion | None:
        """The positive class's counts, if a follower has them. This path takes no lock."""
        if (follower := self._followers.headline) is None:
            return None
        try:
            confusion = next(follower)
        except FOLLOWER_ENDED:
            return None
        # Another thread may have cut a batch from the log in the meantime.
        return confusion if self._followers.headline is follower else None

    def _main(
        self,
        formula: Callable[..., float],
        beta: float | None,
        class_: Any,
        average: Average | None,
    ) -> float:
        """Precision, recall or F-beta, from a follower where one can give it."""
        apply = formula if beta is None else partial(formula, beta=beta)
        classes, follow = self._classes, self._pending.follow
        with self._pending.lock:
            if class_ is None and average is None and classes.headline is not None:
                if (code := classes.codes.get(classes.headline)) is not None and (
                    c := follow(self._name, "headline", lambda f: f.one_class(code))
                ):
                    return apply(c)
            elif (
                class_ is None and average in (None, "macro") and len(classes.names) <= _FEW_CLASSES
            ):
                each = follow(self._name, "each_class", Follower.each_class)
                if each and (total := sum([value for value in map(apply, each) if value > 0])):
                    return total / len(each)
            return self.value(formula.__name__, beta=beta, class_=class_, average=average)
