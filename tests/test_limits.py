"""Each limit that the manual states, from both sides, in a process of capped memory and time."""

import itertools
import json
import resource

import pytest

from tests.asking import ask

GOOD = '{"label": 1, "prediction": 1}'
CAPS = {resource.RLIMIT_DATA: 1 << 30, resource.RLIMIT_CPU: 50}


@pytest.fixture
def capped(start):
    def capped(*args):
        process = start(*args)
        for kind, most in CAPS.items():
            resource.prlimit(process.pid, kind, (most, most))
        return process

    return capped


def rows(header, values):
    return {"p.csv": "\n".join([header, *values, ""])}


def model(keys):
    return {"m.yaml": f"models: {{m: {{{keys}}}}}\n"}


def pairs(count):
    every = itertools.permutations(range(501), 2)
    return rows("label,prediction", (f"c{a},c{b}" for a, b in itertools.islice(every, count)))


def each_class(count):
    rule = "{name: A, metric: specificity, each: class, drops_by: 0.1}"
    return model(f"classes: {[*range(count)]}, alerts: [{rule}]")


def segments(count):
    names = [f"s{n}" for n in range(count)]
    table = rows(",".join(["label,prediction", *names]), [",".join("1" * (count + 2))])
    return table | model(f"segments: {names}")


# The limit, the files that reach any number, and what is said only past the limit.
IN_FILES = {
    "config": (4 << 20, lambda n: {"m.yaml": "models: {m: {}}\n".ljust(n, "#")}, "than 4 MiB"),
    "line": (16 << 20, lambda n: {"p.jsonl": f"{GOOD.ljust(n)}\n{GOOD}\n"}, "longer than 16 MiB"),
    "title": (50, lambda n: rows("Title\n" * n + "label,prediction", ["1,1"]), "has no column"),
    "quote": (
        1000,
        lambda n: rows("label,prediction,note", ['1,1,"' + "so\n" * n + '"', "1,1,x"]),
        "does not close",
    ),
    "name": (
        1000,
        lambda n: rows("label,prediction", ["a,a", f"{'x' * n},a"]),
        "longer than 1,000",
    ),
    "classes": (
        10_000,
        lambda n: rows("label,prediction", (f"c{k},c{k}" for k in range(n))),
        "limit of 10,000 classes",
    ),
    "pairs": (250_000, pairs, "More than 250,000 different pairs"),
    "weight": (
        100,
        lambda n: (
            rows("label,prediction,w", ["0,0,1", f"1,1,1e{n}"]) | model("fields: {weight: w}")
        ),
        "is not between 0 and",
    ),
    "last": (10**8, lambda n: model(f"windows: {{w: {{last: {n}}}}}"), "at most 100,000,000"),
    "values": (
        200,
        lambda n: (
            rows("label,prediction,s", (f"1,1,{k}" for k in range(n))) | model("segments: [s]")
        ),
        "more than 200 values",
    ),
    "segments": (32, segments, "at most 32 segments"),
    "each class": (20, each_class, "up to 20"),
}


@pytest.mark.parametrize("beyond", [0, 1])
@pytest.mark.parametrize("limit", IN_FILES)
def test_a_file_can_reach_a_limit_and_is_told_when_it_passes_it(write, capped, limit, beyond):
    most, make, message = IN_FILES[limit]
    files = make(most + beyond)
    data = next((name for name in files if name != "m.yaml"), "p.jsonl")
    for name, text in ({data: GOOD} | model("") | files).items():
        write(name, text)
    process = capped("replay", data, "--config", "m.yaml")
    _, said = process.communicate()
    if beyond:
        assert (message in said, process.returncode in (0, 2)) == (True, True), said
    else:
        assert (message in said, process.returncode) == (False, 0), said


def entries(count, each):
    return json.dumps([{"label": 1, "prediction": 1, "count": each}] * count)


# The limit, the route, the body and the key that reach any number, and the status past the limit.
IN_REQUESTS = {
    "body": (64 << 20, "events", lambda n: (f"{GOOD}\n" * (n // 30)).ljust(n), lambda n: "", 413),
    "key": (255, "events", lambda n: GOOD, lambda n: "k" * n, 400),
    "rejected": (10_000, "events", lambda n: "{}\n" * n + GOOD, lambda n: "", 400),
    "count": (10**7, "counts", lambda n: entries(1, n), lambda n: "", 413),
    "entries": (250_000, "counts", lambda n: entries(n, 1), lambda n: "", 413),
}


@pytest.mark.parametrize("limit", IN_REQUESTS)
def test_a_request_can_reach_a_limit_and_counts_nothing_past_it(write, capped, limit):
    most, route, body, key, refusal = IN_REQUESTS[limit]
    host = capped("run", write("m.yaml", "models: {m: {}}"), "--listen", "127.0.0.1:0").address()
    path = f"/api/v1/models/m/{route}"
    over, at = (ask(host, path, "POST", body(n), Idempotency_Key=key(n)) for n in (most + 1, most))
    assert (over.status, at.status) == (refusal, 200)
    (report,) = ask(host, "/api/v1/report").json()["models"].values()
    assert report["windows"]["all"]["outcomes"] == at.json()["accepted"] > 0
