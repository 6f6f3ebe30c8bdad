"""Counts that another engine sends."""

import json
from collections import Counter

import numpy as np
import pytest

from monitor.core.spreading import Spreading
from tests.oracle import START
from tests.service.test_restarts import plain

DROP = {"name": "Drop", "metric": "recall", "drops_by": 0.1, "baseline": 0.9}


def send(service, body, key=None):
    data = body if isinstance(body, bytes) else json.dumps(body, indent=1).encode()
    return service.deliver(data, key, "counts")


def recalled(caught, missed):
    return [{"label": 1, "prediction": p, "count": n} for p, n in ((1, caught), (0, missed))]


@pytest.mark.parametrize("seed", range(5))
def test_spreading_loses_nothing_and_every_stretch_is_fair(seed):
    rng = np.random.default_rng(seed)
    counts = rng.choice([0, 1, 2, 7, 300, 5000], 40)
    order = np.concatenate([*Spreading(counts, 0 * counts, seed).order(1000)])
    periods = np.sort(rng.integers(0, 9, 40))
    timed = np.concatenate([*Spreading(counts, periods, seed).order(777)])
    assert (np.bincount(timed, minlength=40) == counts).all()
    assert (np.diff(periods[timed]) >= 0).all()
    assert (np.bincount(order, minlength=40) == counts).all()
    for start in rng.integers(0, len(order) - 2000, 20):
        found = np.bincount(order[start : start + 2000], minlength=40)
        assert abs(found - counts * 2000 / len(order)).max() < 3


@pytest.mark.parametrize("how", ["stop", "crash"])
def test_counts_give_the_figures_of_their_records(serve, write, monkeypatch, how):
    rng = np.random.default_rng(0)
    columns = rng.integers(0, [2, 11, 3, 3, 2], (5000, 5)).tolist()
    cells = Counter(map(tuple, columns))
    windows = {"1h": {"last": "1h"}, "fade": {"half_life": "1h"}}
    model = {"segments": ["land"], "windows": windows, "fields": {"weight": "weight"}}

    def record(y, score, land, age, weight):
        shared = {"label": y, "score": score / 10, "time": START - 3000 * age, "weight": weight + 1}
        return shared | {"segments": {"land": land}}

    (single := serve(**model)).post(*(record(*row) | {"land": row[2]} for row in columns))
    want = single.wait()
    single.stop()
    monkeypatch.chdir(write("other/x", "").parent)
    service = serve(**model)
    entries = [record(*cell) | {"count": count} for cell, count in cells.items()]
    for _ in range(2):
        assert send(service, entries, "k") == (200, {"accepted": 5000, "rejected": []})
        service.change(how)
    assert plain(service.wait()) == plain(want)


def test_a_prediction_counts_once_and_the_senders_account_is_taken(serve):
    service = serve(alerts=[{"name": "Quiet", "silent": "labels", "source": "http", "for": "1m"}])
    send(service, [{"prediction": 1, "count": "30"}, {"prediction": 0, "count": 70.0}])
    assert service.wait(60)["alerts"][0]["state"] == "firing"
    account = {"read": 25, "labels": 22, "duplicate": 2, "waiting": 80, "delays": [0, 20]}
    account |= {"total_delay": 100, "rejected": [{"reason": "id", "count": 3, "message": "why"}]}
    outcomes = [{"prediction": 1, "label": 1, "count": 20, "predicted_before": True}]
    assert send(service, {"counts": outcomes, "records": account})[0] == 200
    found = service.wait(1)
    window, records = found["windows"]["all"], found["records"]
    assert (window["predictions"], window["predicted_rate"], window["outcomes"]) == (100, 0.3, 20)
    assert [records[key] for key in ("read", "rejected", "duplicate", "waiting")] == [125, 3, 2, 80]
    assert found["labels"]["classes"]["1"] == {"predictions": 30, "labelled": 20, "share": 2 / 3}
    assert (found["labels"]["mean_delay"], found["alerts"][0]["state"]) == (5, "ok")
    assert service.pipelines.models["m"].rejected()[0]["message"] == "why"


def test_labelled_counts_are_heard_and_labels_that_never_meet_are_noticed(serve):
    service = serve(alerts=[{"name": "Quiet", "silent": "labels", "for": "1m"}])
    send(
        service,
        {"counts": [{"prediction": 1, "count": 50}], "records": {"labels": 50, "notices": ["Hi."]}},
    )
    assert [notice[:16] for notice in service.wait(50)["notices"]] == ["No label has met", "Hi."]
    send(service, {"counts": recalled(1, 0), "records": {}})
    assert service.wait(50)["alerts"][0]["state"] == "ok"


def test_a_numbered_request_is_known_long_after_its_key(serve):
    service = serve()
    for sender, number in ("a", 5), ("a", 5), ("a", 4), ("b", 0), ("a", 6):
        body = {"counts": recalled(1, 0), "sender": sender, "number": number}
        assert send(service, body, f"{sender}{number}")[0] == 200
        service.wait(9 * 86_400)
        service.change("stop")
    assert service.wait()["windows"]["all"]["outcomes"] == 3


def test_sorted_counts_fire_no_drop_rule_but_a_real_drop_does(serve):
    service, rng = serve(positive=1, alerts=[DROP]), np.random.default_rng(0)
    for size in 30, 500, 20_000, 2_000_000:
        for _ in range(min(100, 2_000_000 // size)):
            send(service, recalled(caught := int(rng.binomial(size, 0.9)), size - caught))
    found = service.wait(10)
    assert (found["timeline"], found["windows"]["1k"]["recall"]) == (
        [],
        pytest.approx(0.9, abs=0.002),
    )
    send(service, recalled(800, 200))
    assert service.wait(10)["alerts"][0]["state"] == "firing"


@pytest.mark.parametrize("jitter", [0, 900], ids=["one time an hour", "a time for each cell"])
@pytest.mark.parametrize(
    ("bad", "state"), [(range(22, 24), "firing"), (range(8), "ok"), ((), "ok")]
)
def test_the_hours_of_one_request_keep_their_order(serve, bad, state, jitter):
    low = {"name": "Low", "metric": "recall", "window": "1k", "below": 0.8}
    service, entries = serve(positive=1, alerts=[DROP, low]), []
    for hour in range(24):
        for n, entry in enumerate(recalled(400, 600) if hour in bad else recalled(950, 50)):
            entries.insert(0, entry | {"time": START - 3600 * (24 - hour) + n * jitter})
    send(service, entries)
    found = service.wait(10)
    assert [alert["state"] for alert in found["alerts"]] == [state] * 2
    assert bool(found["timeline"]) == bool(bad)


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ([{"prediction": 1, "count": 10**30}], 413, "come to over 10,000,000"),
        (recalled(10_000_000, 1), 413, "come to over 10,000,000"),
        (b"[" + b"{}," * 250_000 + b"{}]", 413, "over 250,000 entries"),
        ({"prediction": 1, "count": 1}, 400, "must be an array of counts"),
        (b"[" * 100_000, 400, "must be an array of counts"),
        ({"counts": [], "records": {"read": -1}}, 400, "$.records.read"),
        ([{"prediction": 1}], 400, "count None is not a whole number"),
        ([{"prediction": 1, "count": 1.5}], 400, "count 1.5 is not a whole number"),
        ([{"prediction": 1, "count": [1]}], 400, "is not a whole number"),
        ([{"prediction": 1, "count": -1}], 400, "is not a whole number"),
        ([{"label": 1, "count": 1}], 400, "no prediction"),
        ([7], 400, "Expected `object`"),
        ([{"prediction": 1, "lable": 1, "count": 1}], 400, "unknown field `lable`"),
        ({"counts": [], "sender": "s"}, 400, "needs a `number`"),
        ({"counts": [], "records": {"total_delay": 1e308}}, 400, "total_delay"),
    ],
    ids=range(15),
)
def test_a_bad_body_is_named_and_counts_nothing(serve, body, status, message):
    answer = send(service := serve(), body)
    assert (answer[0], message in str(answer[1])) == (status, True), answer
    assert service.wait()["windows"]["all"]["predictions"] == 0


def test_a_rejected_entry_is_tallied_as_all_its_records(serve):
    status, answer = send(service := serve(), [*recalled(5, 0), {"prediction": 0.5, "count": 40}])
    assert (status, answer["accepted"], answer["rejected"][0]["index"]) == (200, 5, 2)
    assert [service.wait()["records"][key] for key in ("read", "rejected")] == [45, 40]
