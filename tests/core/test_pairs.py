import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from monitor import Monitor
from monitor.core import pairs
from tests.core.test_windows import SPECS, feed
from tests.oracle import WINDOWS, held, in_batches, present, stream


@pytest.mark.parametrize("seed", range(6))
def test_each_windows_matrix_is_scikit_learns_before_and_after_a_third_class(seed):
    events = stream(seed, 120, ("a", "b", "c", "d"), weighted=seed % 2)
    events[:40] = [
        e._replace(label="ab"[n % 2], prediction="aab"[n % 3]) for n, e in enumerate(events[:40])
    ]
    monitor, done = Monitor(windows=WINDOWS), 0
    for batch in in_batches(events, seed):
        feed(monitor, batch)
        done += len(batch)
        for name, spec in SPECS.items():
            window = held(spec, events[:done], max(event.time for event in events[:done]))
            got, weights = (
                monitor.report()["windows"][name]["confusion"],
                [e.weight * s for e, s in window],
            )
            assert got["classes"] == present(window)
            if len(got["classes"]) > 1 and any(weights):
                sides = [e.label for e, _ in window], [e.prediction for e, _ in window]
                want = confusion_matrix(*sides, labels=got["classes"], sample_weight=weights)
                assert np.array(got["matrix"]) == pytest.approx(want)


def test_with_many_classes_the_most_confused_pairs_stand_in_for_the_matrix():
    monitor = Monitor()
    monitor.update_many(range(600), [*range(1, 600), 0])
    monitor.update_many([7, 7, 7, 50], [3, 3, 3, 51])
    window = monitor.report()["windows"]["all"]
    assert window["confusion"] is None
    assert window["most_confused"][:3] == [
        {"label": "7", "prediction": "3", "count": 3, "share_of_label": 0.75},
        {"label": "50", "prediction": "51", "count": 2, "share_of_label": 1},
        {"label": "0", "prediction": "1", "count": 1, "share_of_label": 1},
    ]


def test_past_the_limit_of_pairs_the_figures_stay_right(monkeypatch):
    monkeypatch.setattr(pairs, "MAX_PAIRS", 4)
    monitor = Monitor(classes=range(60))
    monitor.update_many([9, 5, 7, 9, 1], [8, 4, 6, 8, 1])
    report = monitor.report()
    assert [pair["label"] for pair in report["windows"]["all"]["most_confused"]] == ["9", "5"]
    assert report["windows"]["all"]["accuracy"] == 0.2
    assert "not listed among the most confused" in report["notices"][0]
