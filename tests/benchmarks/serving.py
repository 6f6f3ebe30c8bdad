"""Records sent over HTTP, and what `Client` costs its caller."""

import functools
import itertools
import json
import re
import selectors
import socket
import time
from datetime import timedelta

from prometheus_client import CollectorRegistry, Counter

from monitor import Client
from tests.asking import free_port
from tests.benchmarks.late import close_behind
from tests.benchmarks.processes import PEERS, ROWS, monitor, replay, sample, service

SINGLES, CALLS = 100_000, 500_000


@functools.cache
def requests(path, size, count):
    head = b"POST /api/v1/models/m/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
    with path.open("rb") as lines:
        bodies = [b"".join(itertools.islice(lines, size)) for _ in range(count // size)]
    return [head % len(body) + body for body in bodies]


def send(port, requests, connections):
    """Each connection sends its next request when it has the last one's answer."""
    unsent, open_ = iter(requests), connections
    with selectors.DefaultSelector() as selector:
        start = time.perf_counter()
        for request in itertools.islice(unsent, connections):
            connection = socket.create_connection(("127.0.0.1", port), timeout=60)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.sendall(request)
            selector.register(connection, selectors.EVENT_READ)
        while open_:
            for key, _ in selector.select():
                answer = key.fileobj.recv(4096)
                while not answer.endswith(b"}"):
                    answer += key.fileobj.recv(4096)
                assert answer.startswith(b"HTTP/1.1 200"), answer
                if request := next(unsent, None):
                    key.fileobj.sendall(request)
                else:
                    selector.unregister(key.fileobj).fileobj.close()
                    open_ -= 1
        return timedelta(seconds=time.perf_counter() - start)


def port_in(line):
    return int(re.search(r":(\d+)/", line)[1])


def ours(folder, path, size, count, connections):
    with service(monitor(folder, "10s")) as (line, _):
        return send(port_in(line), requests(path(), size, count), connections)


def counts(folder):
    """Five requests of ten million outcomes each, in 4,000 cells."""
    cells = itertools.product((0, 1), range(100), range(20))
    entries = [
        {"label": y, "score": n / 100, "segments": {"country": land}, "count": 2500}
        for y, n, land in cells
    ]
    head = b"POST /api/v1/models/m/counts HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
    body = json.dumps(entries).encode()
    with service(monitor(folder, "10s")) as (line, _):
        return send(port_in(line), [head % len(body) + body] * 5, 1)


def parser(path):
    port = free_port()
    with service([PEERS, "aiohttp_parser", str(port)]):
        return send(port, requests(path(), 1, SINGLES), 64)


def logging(folder):
    """This process's own processor time, so that the thread that sends is included."""
    with service(monitor(folder, "10s")) as (line, _):
        client = Client(f"http://127.0.0.1:{port_in(line)}", "m", max_buffer=CALLS)
        start = time.process_time()
        for id in range(CALLS):
            client.log_prediction(id, "fraud", 0.93)
        assert client.flush()
        assert client.sent == CALLS
        return timedelta(seconds=time.process_time() - start)


def counting():
    counter = Counter("predictions", "Made.", ["class"], registry=CollectorRegistry())
    start = time.process_time()
    for _ in range(CALLS):
        counter.labels("fraud").inc()
    return timedelta(seconds=time.process_time() - start)


def cases(folder):
    whole = functools.partial(sample, folder, "jsonl")
    apart = functools.partial(close_behind, folder, ROWS // 2, 10_000)
    for kind, path in ("outcomes", whole), ("halves", apart):
        for connections in 1, 8:
            title = f"HTTP, 1,000 {kind} a request, {connections} at once / replay"
            sent = functools.partial(ours, folder, path, 1000, ROWS, connections)
            yield title, ROWS, sent, lambda path=path: replay(path()), 0.5
        title = f"HTTP, single {kind}, 64 at once / aiohttp that only parses"
        sent = functools.partial(ours, folder, path, 1, SINGLES, 64)
        yield title, SINGLES, sent, functools.partial(parser, path), 0.5
    sides = (lambda: counts(folder)), (lambda: 25 * ours(folder, whole, 1000, ROWS, 1))
    yield "HTTP, counts / as many outcomes, 1,000 a request", 25 * ROWS, *sides, 2
    yield "Client.log_prediction / a labelled counter", CALLS, lambda: logging(folder), counting, 1
