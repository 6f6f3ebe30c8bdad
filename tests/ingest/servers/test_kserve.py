"""The events are built as KServe's logger and model servers build them. KServe is not run."""

import base64
import json
from pathlib import Path

import pytest

from monitor.ingest.servers.kserve import envelope_of
from tests.asking import ask

CONFIG = Path(__file__).parents[3] / "configs/kserve.yaml"
RESPONSE = "org.kubeflow.serving.inference.response"
TEXT = {"positive": "b", "classes": ["a", "b"]}


def tensor(name, datatype, shape, *data):
    return {"name": name, "datatype": datatype, "shape": shape, "data": data}


def log(service, response, **headers):
    return service.deliver(response, None, "kserve", envelope_of({"Ce-Id": "r", **headers}, False))


@pytest.mark.parametrize(
    ("model", "response", "scores"),
    [
        ({}, {"predictions": [1, 0]}, None),
        ({}, {"predictions": [0.9, 0.2]}, [0.9, 0.2]),
        ({}, {"predictions": [1.0, 0.2]}, [1, 0.2]),
        ({}, {"predictions": [[0.9], [0.2]]}, [0.9, 0.2]),
        ({}, {"predictions": [[0.1, 0.9], [0.8, 0.2]]}, [0.9, 0.2]),
        (TEXT, {"predictions": ["b", "a"]}, None),
        (TEXT, {"predictions": [1.0, 0.0]}, [1, 0]),
        ({"positive": "b"}, {"predictions": [1.0, 0.2]}, [1, 0.2]),
        (TEXT, {"predictions": [{"a": 0.1, "b": 0.9}, {"a": 0.8, "b": 0.2}]}, [0.9, 0.2]),
        (
            TEXT,
            {"predictions": [{"label": "b", "score": 0.9}, {"label": "a", "score": 0.8}]},
            [0.9, 0.2],
        ),
        (
            TEXT | {"fields": {"score": "p.b"}},
            {"predictions": [{"p": {"b": 0.9}}, {"p": {"b": 0.2}}]},
            [0.9, 0.2],
        ),
        ({}, {"outputs": [tensor("predict", "INT64", [2, 1], 1, 0)]}, None),
        ({}, {"outputs": [tensor("output-0", "FP32", [2], 1, 0.2)]}, [1, 0.2]),
        (TEXT, {"outputs": [tensor("p", "FP64", [2, 2], 0.1, 0.9, 0.8, 0.2)]}, [0.9, 0.2]),
        (TEXT, {"outputs": [tensor("p", "FP64", [2, 2], [0.1, 0.9], [0.8, 0.2])]}, [0.9, 0.2]),
        (
            TEXT,
            {
                "outputs": [
                    tensor("label", "BYTES", [2], "b", "a"),
                    tensor("p", "FP32", [2], 0.4, 0.3),
                ]
            },
            [0.4, 0.3],
        ),
        (
            {"fields": {"score": "q"}},
            {"outputs": [tensor("p", "FP32", [2], 0.1, 0.7), tensor("q", "FP32", [2], 0.9, 0.2)]},
            [0.9, 0.2],
        ),
    ],
)
def test_each_instance_meets_its_label(serve, model, response, scores):
    service = serve(**model)
    assert log(service, response) == (200, {"accepted": 2, "rejected": []})
    labels = "ba" if "positive" in model else (1, 0)
    service.post(*({"id": f"r/{n}", "label": label} for n, label in enumerate(labels)))
    window = service.wait()["windows"]["all"]
    assert (window["outcomes"], window["accuracy"]) == (2, 1)
    assert window.get("curves", {}).get("thresholds") == scores


def test_classes_that_come_as_floats_are_classes(serve):
    log(service := serve(), {"predictions": [0.0, 1.0, 2.0]})
    service.post(*({"id": f"r/{n}", "label": n} for n in range(3)))
    assert service.wait()["windows"]["all"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (b"\x93NUMPY", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        ({"instances": [[1, 2]]}, "neither `predictions` nor `outputs`"),
        ({"outputs": [{"name": "p", "shape": [1]}]}, "not binary tensors"),
        ({"outputs": [tensor("p", "FP32", [3], 0.5)]}, "has 1 values, but the shape [3]"),
        ({"outputs": [7]}, "needs a `name`"),
        ({"outputs": [tensor("p", "FP32", [1], 1), tensor("q", "FP32", [2], 1, 1)]}, "differ in"),
        ({"predictions": [{"klass": "a"}]}, '"klass"'),
    ],
)
def test_an_unreadable_response_is_rejected_and_named(serve, response, message):
    status, answer = log(service := serve(), response)
    assert (status, service.wait()["records"]["rejected"]) == (400, 1)
    assert message in answer["rejected"][0]["message"]


def test_the_recipe_over_http(write, start, monkeypatch):
    monkeypatch.setenv("MONITOR_TOKEN", "s3")
    host = start("run", CONFIG, "--listen", "127.0.0.1:0").address()
    password = {"Authorization": b"Basic " + base64.b64encode(b"kserve:s3")}

    def send(route, body, **headers):
        path = f"/api/v1/models/fraud/{route}"
        return ask(host, path, "POST", json.dumps(body), **password, **headers).json()["accepted"]

    event = {"Ce_Id": "81", "Ce_Type": RESPONSE, "Ce_Time": "2026-03-01T10:00:00.123456789Z"}
    event["Ce_Metadata"] = '{"X-Country": ["DE"]}'
    v2 = {"id": "82", "outputs": [tensor("output-0", "FP64", [1, 2], 0.8, 0.2)]}
    request = event | {"Ce_Type": RESPONSE.replace("response", "request")}
    assert send("kserve", {"instances": [[1.5]]}, **request) == 0
    for _ in range(2):
        assert send("kserve", {"predictions": [[0.1, 0.9]]}, **event) == 1
    assert send("kserve?id=response", v2, **event) == 1
    send("events", [{"id": id, "label": "fraud", "time": "2026-03-01T10:01Z"} for id in (81, 82)])
    found = ask(host, "/api/v1/report", **password).json()["models"]["fraud"]
    assert found["windows"]["all"]["segments"]["x-country"]["DE"]["recall"] == 0.5
    assert (found["records"]["duplicate"], round(found["labels"]["mean_delay"])) == (1, 60)
