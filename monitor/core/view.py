"""`monitor["1h"]`: the figures of one window."""

from collections.abc import Callable
from functools import partial
from typing import Any

from monitor.core.counts import Counts
from monitor.core.figures import Average, parse_beta, parse_share
from monitor.core.follower import Follower
from monitor.core.messages import InputError, quote, suggest
from monitor.core.metrics import Confusion, fbeta, precision, recall
from monitor.core.pending import FOLLOWER_ENDED, Pending
from monitor.core.readers import Reader, SegmentView
from monitor.core.scores import Curves, OperatingPoint, Scores

# With more classes than this, NumPy averages them sooner than Python does.
_FEW_CLASSES = 64


class WindowView(Reader):
    """Each call reads the window as it stands.

    >>> from monitor import Monitor
    >>> m = Monitor()
    >>> m.update_many(["cat", "cat", "dog"], ["cat", "dog", "dog"])
    >>> m["all"].recall(), m["all"].recall("cat"), m["all"].precision(average="macro")
    (0.75, 0.5, 0.75)
    """

    def __init__(self, name: str, pending: Pending) -> None:
        super().__init__(pending)
        self._name = name
        self._followers = pending.followers[name]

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

    def segment(self, name: str, value: Any) -> SegmentView:
        """The same metrics, for the outcomes with one value of a segment."""
        if name not in (known := self._pending.tally.vocabulary.segments):
            hint = suggest(str(name), known) if known else "No update has named any."
            raise InputError(f"there is no segment {quote(name)}. {hint}")
        return SegmentView(self._pending, self._name, name, value)

    def average_precision(self) -> float:
        return self.value("average_precision")

    def roc_auc(self) -> float:
        return self.value("roc_auc")

    def curves(self) -> Curves:
        """The precision-recall and ROC curves."""
        return self._scores().curves()

    def at_threshold(self, threshold: float, beta: float = 1) -> OperatingPoint:
        """The figures if scores from this threshold up were predicted positive.

        It is rounded to the nearest edge of a bin. Every thousandth of the range is one.
        """
        scale = self._pending.tally.vocabulary.scale
        return self._scores().at(scale.require(threshold), parse_beta(beta))

    def best_threshold(self, beta: float = 1) -> OperatingPoint:
        """The threshold with the best F-beta, and its figures."""
        return self._scores().best_fbeta(parse_beta(beta))

    def best_precision(self, min_recall: float, beta: float = 1) -> OperatingPoint:
        """The threshold with the best precision that keeps this recall, and its figures."""
        return self._scores().best_precision(parse_share(min_recall), parse_beta(beta))

    def _scores(self) -> Scores:
        with self._pending.lock:
            if self._classes.headline is None:
                raise InputError("scores need a positive class: give the monitor one")
            self._pending.flush()
            return self._pending.tally.scores(self._name, self._pending.clock.now())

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
