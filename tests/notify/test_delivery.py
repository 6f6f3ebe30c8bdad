"""The real process, a real Alertmanager, and a server that stands in for Slack and a webhook."""

import contextlib
import json
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.asking import ask, free_address, post, report
from tests.waiting import eventually

CONFIG = """
listen: 127.0.0.1:0
evaluate_every: 100ms
external_url: https://monitor.example
notify: %s
models:
  m:
    positive: 1
    segments: [geo.land]
    alerts: [{name: Low, metric: recall, window: 1k, below: 0.8, each: geo.land, labels: {to: me}}]
"""
MANAGER = """
route: {receiver: webhook, group_by: [alertname, model], group_wait: 0s, group_interval: 1s}
receivers: [{name: webhook, webhook_configs: [{url: "%s/theirs"}]}]
"""


def outcomes(prediction, count):
    return [{"label": 1, "prediction": prediction, "geo.land": 'a"b\\c\né'}] * count


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.statuses.pop(0) if server.statuses else 200
            server.bodies.setdefault(self.path, []).extend([body] * (status == 200))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(f"no such path as {self.path}".encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.statuses, server.url = (
            {},
            [],
            f"http://127.0.0.1:{server.server_port}",
        )
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def alertmanager(program, write, receiver):
    host = free_address()
    command = [
        program("prometheus-alertmanager"),
        f"--web.listen-address={host}",
        "--cluster.listen-address=",
    ]
    command += [f"--config.file={write('am.yml', MANAGER % receiver.url)}", "--storage.path=am"]
    with subprocess.Popen(command) as process, contextlib.ExitStack() as stack:
        stack.callback(process.kill)
        eventually(lambda: ask(host, "/-/ready").status == 200)
        yield host


def shape(value):
    if isinstance(value, dict):
        return {key: shape(inner) for key, inner in value.items()}
    return list(map(shape, value)) if isinstance(value, list) else type(value)


def test_a_real_alertmanager_hears_both_changes_and_its_webhook_is_like_ours(
    write, start, receiver, alertmanager
):
    notify = [{"alertmanager": f"http://{alertmanager}"}, {"webhook": f"{receiver.url}/ours"}]
    host = start("run", write("m.yaml", CONFIG % notify)).address()

    def body(path, number):
        return eventually(lambda: receiver.bodies.get(path, [])[number:])[0]

    for heard, (prediction, count, status) in enumerate([(0, 50, "firing"), (1, 500, "resolved")]):
        post(host, outcomes(prediction, count))
        ours, theirs = body("/ours", heard), body("/theirs", heard)
        assert (shape(ours), ours["status"]) == (shape(theirs), status)
        for key in (
            "version",
            "groupKey",
            "status",
            "receiver",
            "groupLabels",
            "commonLabels",
            "commonAnnotations",
        ):
            assert ours[key] == theirs[key]
        for key in "fingerprint", "generatorURL", "status":
            assert ours["alerts"][0][key] == theirs["alerts"][0][key]
    assert ours["commonLabels"] == {
        "alertname": "Low",
        "model": "m",
        "to": "me",
        "geo_land": 'a"b\\c\né',
    }


def test_a_notifier_that_fails_or_hangs_stalls_nothing_and_leaks_nothing(
    write, start, receiver, monkeypatch
):
    monkeypatch.setenv("SLACK", f"{receiver.url}/services/s3cret")
    receiver.statuses = [500]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hanging = f"http://me:s3cret@127.0.0.1:{silent.getsockname()[1]}/s3cret"
        process = start(
            "run", write("m.yaml", CONFIG % [{"webhook": hanging}, {"slack": "${SLACK}"}])
        )
        post(host := process.address(), outcomes(0, 50))
        process.wait_for("notifier slack failed: status 500")
        shown = ask(host, "/metrics").text + str(report(host))
        process.wait_for("notifier slack works again")
        assert ask(host, "/api/v1/models/m/alerts/Low/reset", "POST").status == 200
        assert ask(host, "/api/v1/models/m/alerts/Lo/reset", "POST").status == 404
        texts = eventually(lambda: (bodies := receiver.bodies["/services/s3cret"])[1:] and bodies)
    assert texts[1]["text"] == "[RESOLVED] Low, model m\n\nit was reset"
    process.terminate()
    assert "s3cret" not in shown + process.log + process.stderr.read() + Path("m.db").read_text(
        "latin-1"
    )


def test_check_sends_each_notifier_a_test_alert(write, cli, receiver, alertmanager):
    notify = [
        {"slack": f"{receiver.url}/s3cret?sig=a%2Fb"},
        {"alertmanager": f"http://{alertmanager}/api/v2/alerts"},
    ]
    result = cli("check", write("m.yaml", CONFIG % notify), "--notify")
    assert (result.exit_code, result.stdout.count("took a test alert")) == (0, 2)
    assert "This is a test" in receiver.bodies["/s3cret?sig=a%2Fb"][0]["text"]
    assert (
        ask(alertmanager, "/api/v2/alerts").json()[0]["labels"]["alertname"]
        == "ClassifierMonitorTest"
    )


def test_check_names_a_notifier_that_fails_but_not_its_url(write, cli, receiver):
    receiver.statuses = [404]
    result = cli(
        "check", write("m.yaml", CONFIG % [{"webhook": f"{receiver.url}/s3cret"}]), "--notify"
    )
    assert (result.exit_code, result.stderr) == (2, "notifier webhook failed: status 404\n")


@pytest.mark.parametrize(
    ("notify", "status", "message"),
    [
        ([{"slack": "${NOT_SET}"}], 0, ""),
        (
            [{"slack": "${NOT_SET}", "match": {"to": "you"}}],
            0,
            "No notifier matches alert Low of model m",
        ),
        ([{"slack": "hooks.example/s3cret"}], 2, "slack: it is not a URL"),
        ([{"webhook": "http://a\\b:s3cret@127.0.0.1/"}], 2, "it is not a URL"),
        ([{"slack http://hooks.example/s3cret": None}], 2, 'unknown key "slack"'),
        (["https://hooks.example/s3cret"], 2, "expected keys with values"),
        ([{"match": {"to": "me"}}], 2, "give one of"),
        ([{"alertmanager": "http://a", "repeat_every": "1h"}], 2, "repeat_interval"),
    ],
)
def test_check_needs_no_secret_and_shows_none(write, cli, notify, status, message):
    result = cli("check", write("m.yaml", CONFIG % notify))
    assert (result.exit_code, message in result.stderr, "s3cret" in result.output) == (
        status,
        True,
        False,
    )
