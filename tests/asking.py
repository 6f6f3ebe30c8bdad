"""Asking a service that a test has started."""

import http.client
import json
import socket
from typing import NamedTuple


class Answer(NamedTuple):
    status: int
    text: str
    headers: http.client.HTTPMessage

    def json(self):
        return json.loads(self.text)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def free_address():
    return f"127.0.0.1:{free_port()}"


def ask(host, path, method="GET", body=None, **headers):
    connection = http.client.HTTPConnection(host, timeout=30)
    try:
        connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
        answer = connection.getresponse()
        return Answer(answer.status, answer.read().decode(), answer.headers)
    finally:
        connection.close()


def post(host, body, **headers):
    body = json.dumps(body) if isinstance(body, dict | list) else body
    return ask(host, "/api/v1/models/m/events", "POST", body, **headers)


def report(host, **headers):
    return ask(host, "/api/v1/report", **headers).json()["models"]["m"]
