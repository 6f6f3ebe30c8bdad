"""The real process, over real sockets."""

import asyncio
import base64
import gzip
import resource
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from openapi_schema_validator import OAS31Validator
from openapi_spec_validator import validate

from monitor.service.http import make_app
from monitor.service.inbox import Inbox
from tests.asking import ask, post, report
from tests.waiting import eventually

GOOD = {"label": 1, "prediction": 1}
CONFIG = """listen: 127.0.0.1:0
%s
models: {m: {positive: 1, alerts: [{name: A, silent: labels, for: 1d}]}}
"""


@pytest.fixture
def run(write, start):
    def run(top="", *args):
        process = start("run", write("m.yaml", CONFIG % top), *args)
        return process, process.address()

    return run


async def routes():
    app = make_app(None, Inbox(None), None)
    served = ((route.method.lower(), route.resource.canonical) for route in app.router.routes())
    return {(method, path) for method, path in served if method != "head"}


def test_what_is_acknowledged_is_visible_at_once_and_survives_a_kill(run):
    process, host = run()

    def send(n):
        return post(
            host, gzip.compress(b'{"id": %d, "prediction": 1}' % n), Content_Encoding="gzip"
        )

    with ThreadPoolExecutor(16) as senders:
        assert {answer.text for answer in senders.map(send, range(200))} == {
            '{"accepted":1,"rejected":[]}'
        }
    assert report(host)["records"]["waiting"] == 200
    assert post(host, iter([b'{"id": 7, ', b'"label": 1}']), Idempotency_Key="é").status == 200
    process.kill()
    process.wait()
    _, host = run()
    assert post(host, b'{"id": 7, "label": 1}', Idempotency_Key="é").json()["accepted"] == 1
    records = report(host)["records"]
    assert (records["read"], records["waiting"], Path("m.db").exists()) == (201, 199, True)


def test_every_answer_is_as_the_openapi_document_says(run):
    _, host = run("max_body_mib: 1")
    validate(spec := yaml.safe_load(ask(host, "/api/v1/openapi.yaml").text))
    listed = {(m, path) for path, item in spec["paths"].items() for m in item if m != "parameters"}
    assert asyncio.run(routes()) == listed

    def check(status, path, method="get", model="m", **request):
        name = "page.css" if path.startswith("/page") else "A"
        answer = ask(host, path.format(model=model, name=name), method.upper(), **request)
        assert answer.status == status
        response = spec["paths"][path][method]["responses"][str(status)]
        response = spec["components"]["responses"].get(
            response.get("$ref", "").split("/")[-1], response
        )
        content = response["content"][answer.headers.get_content_type()]
        if "json" in answer.headers.get_content_type():
            OAS31Validator(content["schema"] | {"components": spec["components"]}).validate(
                answer.json()
            )

    events, packed = ("/api/v1/models/{model}/events", "post"), {"Content_Encoding": "gzip"}
    check(200, *events, body='[{"label": 1, "score": 0.5}, 7]', Idempotency_Key="k")
    check(422, *events, body="{}", Idempotency_Key="k")
    check(400, *events, body="{}")
    check(400, *events, body="{}", **packed)
    check(400, *events, body=gzip.compress(b"{}")[:-4], **packed)
    check(403, *events, body="{}", Origin="https://other.example")
    check(404, *events, body="{}", model="n")
    check(413, *events, body=b" " * (1 << 20) + b"{}")
    check(413, *events, body=gzip.compress(bytes(1 << 26)) * 15, **packed)
    check(415, *events, body="{}", Content_Encoding="br")
    check(404, "/api/v1/models/{model}/rejected", model="n")
    kserve = "/api/v1/models/{model}/kserve", "post"
    check(200, *kserve, body='{"predictions": [1]}', Ce_Id="7")
    check(400, *kserve, body="{}")
    check(404, *kserve, body="{}", model="n")
    counts = "/api/v1/models/{model}/counts", "post"
    check(200, *counts, body='[{"prediction": 1, "count": 2}, {}]')
    check(400, *counts, body="{}")
    check(413, *counts, body='[{"prediction": 1, "count": 1e9}]')
    for method, path in listed - {events[::-1], kserve[::-1], counts[::-1]}:
        check(200, path, method)


def test_too_much_at_once_gets_429_until_there_is_room(run):
    _, host = run("max_body_mib: 1")
    head = b"POST /api/v1/models/m/events HTTP/1.1\r\nHost: localhost\r\n"
    head += b"Content-Length: 1000001\r\n\r\n"

    def crowded():
        """If the third overtakes a slow one, it is that which is refused."""
        with (
            socket.create_connection(host.split(":")) as one,
            socket.create_connection(host.split(":")) as two,
        ):
            for slow in one, two:
                slow.sendall(head + b" " * 1_000_000)
            answers = [post(host, b" " * 200_000) for _ in range(5)]
        return next((answer for answer in answers if answer.status == 429), None)

    assert eventually(crowded).headers["Retry-After"] == "1"
    eventually(lambda: post(host, [GOOD] * 20_000).status == 200)


def test_a_token_guards_every_route_but_the_probes(run, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3crét")
    process, host = run("token: ${TOKEN}")
    bearer, basic = "Bearer s3crét".encode(), b"Basic " + base64.b64encode("me:s3crét".encode())
    for method, route in asyncio.run(routes()):
        path = route.format(model="m", name="A")
        for wrong in {}, {"Authorization": "Bearer s3cr"}, {"Authorization": "Basic é"}:
            probe = path in ("/-/healthy", "/-/ready")
            assert ask(host, path, method.upper(), **wrong).status == (200 if probe else 401)
    assert "Basic" in ask(host, "/").headers["WWW-Authenticate"]
    assert post(host, GOOD, Authorization=bearer, Host="monitor.example").status == 200
    assert post(host, GOOD, Authorization=basic, Origin=f"http://{host}").status == 200
    assert post(host, GOOD, Authorization=basic, Origin="https://other.example").status == 403
    with socket.create_connection(host.split(":")) as raw:
        raw.sendall(b"GET / HTTP/1.1\r\nHost: x\r\nAuthorization: " + bearer + b"\0\r\n\r\n")
        assert b" 400 " in raw.recv(99)
    process.terminate()
    assert "s3cr" not in process.stderr.read() + Path("m.db").read_text("latin-1")


def test_a_reload_applies_a_good_config_and_a_bad_one_changes_nothing(run, write):
    process, host = run()
    post(host, GOOD)
    write("m.yaml", CONFIG % "tokn: x")
    answer = ask(host, "/-/reload", "POST")
    assert (answer.status, 'm.yaml:2: top level: unknown key "tokn"' in answer.text) == (500, True)
    assert "\nmonitor_config_last_reload_successful 0.0" in ask(host, "/metrics").text
    assert post(host, GOOD).status == 200
    write("m.yaml", (CONFIG % "token: x").replace("positive:", "betas: 2, positive:"))
    process.send_signal(signal.SIGHUP)
    process.wait_for("reloaded the config")
    metrics = ask(host, "/metrics", Authorization="Bearer x").text
    assert ("successful 1.0" in metrics, 'beta="2"' in metrics, post(host, GOOD).status) == (
        True,
        True,
        401,
    )
    assert 'monitor_records_total{model="m"} 2.0' in metrics


def test_a_second_process_on_the_same_state_is_refused(run, start):
    run("state: data.db")
    second = start("run", "m.yaml", "--state", "./data.db")
    assert second.wait() == 2
    assert second.stderr.read().startswith("The state file data.db is in use by another process.")


def test_when_the_file_cannot_grow_nothing_is_acknowledged_and_forgotten(run):
    process, host = run()
    limit = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (600_000, limit[1]))
    statuses = [post(host, [GOOD] * 1000).status for _ in range(40)]
    acknowledged = 1000 * statuses.count(200)
    assert (set(statuses), ask(host, "/-/ready").status) == ({200, 503}, 503)
    assert "\nmonitor_state_writable 0.0" in ask(host, "/metrics").text
    assert report(host)["records"]["read"] == acknowledged
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limit)
    eventually(lambda: ask(host, "/-/ready").status == 200)
    assert post(host, GOOD).status == 200
    process.kill()
    process.wait()
    assert report(run()[1])["records"]["read"] == acknowledged + 1
