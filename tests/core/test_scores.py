import math

import numpy as np
import pytest
from sklearn import datasets, metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from monitor import InputError, Monitor
from monitor.core.scale import Scale
from tests.oracle import WINDOWS, held, in_batches, stream

# The share of positives, then the centre of the log-odds, their spread and what a positive adds.
SHAPES = {
    "ordinary": (0.3, -1, 1.2, 2),
    "rare class, tiny scores": (0.01, -13, 1, 2.3),
    "vanishing scores": (0.1, -200, 30, 50),
    "overconfident": (0.5, -12, 14, 24),
    "timid": (0.4, 0, 0.01, 0.01),
    "close to 1": (0.9, 9, 1, 1.5),
}


def sample(shape, count, seed=0):
    share, centre, spread, lift = SHAPES[shape]
    rng = np.random.default_rng(seed)
    labels = (rng.random(count) < share).astype(int)
    labels[:2] = 0, 1
    return labels, 1 / (1 + np.exp(-rng.normal(centre + lift * labels, spread)))


def window(labels, scores, weights=None, **options):
    monitor = Monitor(**options)
    monitor.update_many(labels, scores=scores, weights=weights)
    return monitor["all"]


def predictions_of(data, method):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    return cross_val_predict(model, data.data, data.target, method=method)


@pytest.mark.parametrize(("count", "tolerance"), [(300, 0.01), (1000, 0.002), (100_000, 0.002)])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_areas_are_close_to_scikit_learns(shape, count, tolerance):
    for seed in range(3):
        labels, scores = sample(shape, count, seed)
        weights = np.random.default_rng(seed).random(count) + 0.5 if seed == 2 else None
        w = window(labels, scores, weights)
        exact = (
            f(labels, scores, sample_weight=weights)
            for f in (metrics.average_precision_score, metrics.roc_auc_score)
        )
        assert (w.average_precision(), w.roc_auc()) == pytest.approx(tuple(exact), abs=tolerance)


@pytest.mark.parametrize("beta", [0.5, 1, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_best_threshold_gives_exactly_the_figure_reported(shape, beta):
    labels, scores = sample(shape, 5000)
    best = window(labels, scores).best_threshold(beta)
    assert best.fbeta == pytest.approx(
        metrics.fbeta_score(labels, scores >= best.threshold, beta=beta), abs=1e-14
    )
    assert window(labels, scores, threshold=best.threshold).fbeta(beta) == best.fbeta
    p, r, _ = metrics.precision_recall_curve(labels, scores)
    assert best.fbeta >= ((1 + beta**2) * p * r / (beta**2 * p + r + 1e-300)).max() - 0.005


@pytest.mark.parametrize("min_recall", [0.5, 0.9, 1])
def test_the_best_precision_keeps_the_recall(min_recall):
    labels, scores = sample("ordinary", 3000)
    scores = scores.round(3)
    best = window(labels, scores).best_precision(min_recall)
    p, r, _ = metrics.precision_recall_curve(labels, scores)
    assert best.precision == pytest.approx(p[r >= min_recall].max())
    assert best.recall == metrics.recall_score(labels, scores >= best.threshold) >= min_recall


def test_the_curves_are_scikit_learns():
    labels, scores = sample("ordinary", 500)
    curves = window(labels, scores := scores.round(2)).curves()
    fpr, tpr, thresholds = metrics.roc_curve(labels, scores, drop_intermediate=False)
    assert curves.thresholds.tolist() == thresholds[1:].tolist()
    assert (*curves.false_positive_rate, *curves.recall) == pytest.approx((*fpr[1:], *tpr[1:]))
    assert curves.precision == pytest.approx(
        metrics.precision_recall_curve(labels, scores)[0][-2::-1]
    )
    thin = curves.thinned(10)
    assert len(thin.thresholds) <= 10
    assert thin.thresholds[[0, -1]].tolist() == curves.thresholds[[0, -1]].tolist()


@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.7, 0.9])
def test_breast_cancer_at_each_threshold(threshold):
    data = datasets.load_breast_cancer()
    scores = predictions_of(data, "predict_proba")[:, 1]
    want = metrics.precision_recall_fscore_support(
        data.target, scores >= threshold, average="binary"
    )[:2]
    point = window(data.target, scores).at_threshold(threshold)
    decided = window(data.target, scores, threshold=threshold)
    assert (point.precision, point.recall) == (decided.precision(), decided.recall()) == want


def test_iris_gives_scikit_learns_whole_classification_report():
    data = datasets.load_iris()
    labels, predictions = (
        data.target_names[data.target],
        data.target_names[predictions_of(data, "predict")],
    )
    monitor = Monitor()
    monitor.update_many(labels, predictions)
    ours, theirs = (
        monitor.report()["windows"]["all"],
        metrics.classification_report(labels, predictions, output_dict=True),
    )
    assert ours["accuracy"] == theirs.pop("accuracy")
    for name, want in theirs.items():
        row = ours["classes"].get(name) or ours["averages"][name.removesuffix(" avg")]
        support = row["tp"] + row["fn"] if "tp" in row else ours["outcomes"]
        assert [row["precision"], row["recall"], row["fbeta"]["1"], support] == pytest.approx(
            list(want.values())
        )
    assert ours["confusion"]["matrix"] == metrics.confusion_matrix(labels, predictions).tolist()


@pytest.mark.parametrize("seed", range(4))
def test_every_window_has_the_areas_of_its_own_scored_outcomes(seed):
    events, rng = stream(seed, 120, ("a", "b", "c"), weighted=seed % 2), np.random.default_rng(seed)
    scores = [None if n < 10 or n % 7 == 0 else round(rng.random(), 1) for n in range(120)]
    monitor, done, compared = Monitor("a", WINDOWS), 0, 0
    for batch in in_batches(list(zip(events, scores, strict=True)), seed):
        for e, score in batch:
            monitor.update(e.label, e.prediction, weight=e.weight, time=e.time, score=score)
        done += len(batch)
        numbered = [event._replace(prediction=n) for n, event in enumerate(events[:done])]
        for name, spec in WINDOWS.items():
            kept = [
                (e, s)
                for e, s in held(spec, numbered, max(e.time for e in numbered))
                if scores[e.prediction] is not None
            ]
            y, s, w = (
                [e.label == "a" for e, _ in kept],
                [scores[e.prediction] for e, _ in kept],
                [e.weight * s for e, s in kept],
            )
            if (
                len({label for label, weight in zip(y, w, strict=True) if weight}) == 2
                and sum(s for _, s in kept) > 1
            ):
                compared += 1
                assert monitor[name].roc_auc() == pytest.approx(
                    metrics.roc_auc_score(y, s, sample_weight=w)
                )
                assert monitor[name].average_precision() == pytest.approx(
                    metrics.average_precision_score(y, s, sample_weight=w)
                )
    assert compared > 5


@pytest.mark.parametrize(
    "scale", [Scale.of(), Scale.of((-10, 10), 0.123456789), Scale.of((300, 850))]
)
def test_a_score_falls_in_the_bin_that_a_search_finds(scale):
    edges = scale.edges
    near = [
        edges,
        np.nextafter(edges[1:], -np.inf),
        np.random.default_rng(0).uniform(scale.low, scale.high, 50_000),
    ]
    scores = np.concatenate(near)
    assert (scale.bins(scores) == edges.searchsorted(scores, "right") - 1).all()
    assert scale.threshold in edges


def test_another_range_of_scores_has_its_threshold_in_the_middle():
    w = window([1, 1, 0], [720, 500, 450], score_range=(300, 850))
    assert (w.recall(), w.roc_auc(), w.best_threshold().fbeta) == (0.5, 1, 1)
    with pytest.raises(InputError, match="720 is outside the range of scores, 0 to 1"):
        window([1], [720])


def test_a_32_bit_score_reaches_the_threshold_it_was_written_as():
    scores = np.array([0.7], np.float32)
    monitor = Monitor(threshold=0.7)
    monitor.update_many([1], scores=scores)
    monitor.update(0, score=0.1)
    monitor.update(1, score=scores[0])
    assert monitor["all"].recall() == monitor["all"].at_threshold(0.7).recall == 1


def test_with_one_kind_of_label_the_areas_are_undefined():
    w = window([0, 0], [0.2, 0.9])
    assert all(map(math.isnan, (w.average_precision(), w.roc_auc(), w.best_threshold().threshold)))
    assert math.isnan(window([1, 1], [0.2, 0.9]).roc_auc())


@pytest.mark.parametrize(
    ("positive", "yes", "no"), [("fraud", "fraud", "legit"), (None, 1, -1), (None, 1, 0), (0, 0, 1)]
)
def test_a_low_score_predicts_the_other_class_even_before_it_is_seen(positive, yes, no):
    monitor = Monitor(positive)
    for label, score in [(yes, 0.2), (yes, 0.5), (no, 0.1), (no, 0.9), (yes, 0.49), (no, 0)]:
        monitor.update(label, score=score)
        monitor["all"].recall()
    classes = monitor.report()["windows"]["all"]["classes"]
    assert {name: (c["tp"], c["fn"]) for name, c in classes.items()} == {
        str(yes): (1, 2),
        str(no): (2, 1),
    }


def test_a_prediction_stands_whatever_its_score():
    monitor = Monitor()
    monitor.update_many([1, 1], [0, None], scores=[0.9, 0.9])
    assert monitor["all"].recall() == 0.5


def test_a_misspelt_positive_class_is_noticed_though_scores_predict_it():
    monitor = Monitor("spma")
    monitor.update_many(["spam", "ham"], scores=[0.9, 0.1])
    assert '"spma" has not been seen' in monitor.report()["notices"][0]


def test_scores_alone_cannot_tell_further_classes_apart():
    monitor = Monitor("a")
    monitor.update_many(list("abca"), scores=[0.9, 0.1, 0.1, 0.1])
    assert monitor["all"].recall() == 0.5
    assert 'no other figure holds for "b", "c"' in monitor.report()["notices"][0]
