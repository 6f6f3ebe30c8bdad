import math
import pickle

import pytest
from river import datasets, evaluate, linear_model, metrics, naive_bayes, preprocessing, utils
from sklearn import metrics as sk

import monitor.river as ours
from monitor import HalfLife, Last


def model():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


@pytest.mark.parametrize(
    ("mine", "theirs", "options"),
    [
        (ours.Precision, metrics.Precision, {}),
        (ours.Recall, metrics.Recall, {}),
        (ours.F1, metrics.F1, {}),
        (ours.FBeta, metrics.FBeta, {"beta": 2}),
        (ours.Accuracy, metrics.Accuracy, {}),
        (ours.BalancedAccuracy, metrics.BalancedAccuracy, {}),
        (ours.MCC, metrics.MCC, {}),
        (ours.CohenKappa, metrics.CohenKappa, {}),
    ],
)
def test_a_sliding_metric_agrees_with_rivers_in_progressive_validation(mine, theirs, options):
    got = evaluate.progressive_val_score(
        datasets.Phishing(), model(), mine(window=Last(200), **options)
    )
    rolling = utils.Rolling(theirs, window_size=200, **options)
    assert got.get() == pytest.approx(
        evaluate.progressive_val_score(datasets.Phishing(), model(), rolling).get()
    )


def test_decayed_and_scored_metrics_combine_with_rivers_own():
    learner, labels, scores = model(), [], []
    for x, y in datasets.Phishing():
        labels.append(y)
        scores.append(learner.predict_proba_one(x)[True])
        learner.learn_one(x, y)
    weights = [0.5 ** (age / 100) for age in reversed(range(len(labels)))]
    combined = (
        ours.Recall(HalfLife(100))
        + ours.ROCAUC(HalfLife(100))
        + ours.AveragePrecision()
        + metrics.Accuracy()
    )
    recall, auc, precision, _ = evaluate.progressive_val_score(
        datasets.Phishing(), model(), combined
    ).get()
    assert recall == pytest.approx(
        sk.recall_score(labels, [s > 0.5 for s in scores], sample_weight=weights)
    )
    assert auc == pytest.approx(sk.roc_auc_score(labels, scores, sample_weight=weights), abs=0.002)
    assert precision == pytest.approx(sk.average_precision_score(labels, scores), abs=0.002)


def test_many_classes_and_a_model_that_starts_without_a_prediction():
    def score(metric):
        return evaluate.progressive_val_score(
            datasets.ImageSegments().take(300), naive_bayes.GaussianNB(), metric
        ).get()

    assert score(ours.Precision(average="macro")) == pytest.approx(score(metrics.MacroPrecision()))


def test_it_clones_pickles_and_compares_as_river_metrics_do():
    metric = ours.FalsePositiveRate(Last("1m"), positive="spam")
    metric.update("ham", "spam", t=0)
    metric.update("ham", "ham", w=3, t=1)
    assert pickle.loads(pickle.dumps(metric)).get() == 0.25
    fresh = metric.clone()
    assert math.isnan(fresh.get())
    assert metric.is_better_than(fresh)
    fresh.update("ham", "ham")
    assert fresh.is_better_than(metric)
