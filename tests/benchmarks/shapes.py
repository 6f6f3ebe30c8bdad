"""Input of other shapes than the usual, and a service with little to do."""

import functools
import itertools
import json
import time
from pathlib import Path

import polars as pl

from tests.asking import post
from tests.benchmarks.processes import PEERS, frame, python, replay, sample, service, with_rules
from tests.benchmarks.serving import port_in

ROWS = 500_000
FEATURES = {f"f{n}": pl.col("score") * n for n in range(30)}
SHAPES = {
    "text classes": lambda t: t.with_columns(pl.col("label", "prediction").cast(str) + "-kind"),
    "wide, nested records": lambda t: t.with_columns(features=pl.struct(**FEATURES)),
    "weights": lambda t: t.with_columns(w=pl.col("score") * 50),
    "three segments": lambda t: t.with_columns(os=pl.col("id") % 5, v=pl.col("id") // 9000),
    "5,000 classes": lambda t: frame(ROWS, 5000, 0.1, iso=False),
    "one bad line in 100": lambda t: t,
}
OPTIONS = {"weights": ("--weight", "w"), "three segments": ("--segment", "os", "--segment", "v")}
AREA = "{name: A, metric: roc_auc, window: 1h, below: 0.7}"


@functools.cache
def shaped(folder, shape):
    lines = SHAPES[shape](frame(ROWS, 2, 0.1, iso=False)).write_ndjson().splitlines()
    for row in range(0, ROWS, 100) if "bad" in shape else ():
        lines[row] = lines[row][:40]
    (path := folder / f"shape-{[*SHAPES].index(shape)}.jsonl").write_text("\n".join([*lines, ""]))
    return path


def fifty_models(folder):
    """Each follows a file, and tells when it has counted it."""
    done = {"name": "Done", "metric": "recall", "window": "1k", "above": 0}
    source = {"file": str(sample(folder, "jsonl", ROWS // 50))}
    model = {"positive": 1, "segments": ["country"], "sources": [source], "alerts": [done]}
    with serve(folder, 50, model, evaluate_every=ROWS // 50) as (_, process):
        list(itertools.islice((line for line in process.stderr if "Done firing" in line), 50))


def serve(folder, count, model, **top):
    models = {"m" + "x" * n: model for n in range(count)}
    (config := folder / "many.yaml").write_text(json.dumps({"models": models} | top))
    (state := folder / "many.db").unlink(missing_ok=True)
    return service(["-m", "monitor", "run", config, "--state", state, "--listen", "127.0.0.1:0"])


def cases(folder):
    for shape in SHAPES:
        path, options = functools.partial(shaped, folder, shape), OPTIONS.get(shape, ())
        peer = "river_forgiving" if "bad" in shape else "river_pipeline"
        yield (
            f"replay 500,000 of {shape} / River pipeline",
            ROWS,
            lambda path=path, options=options: replay(path(), options),
            lambda path=path, peer=peer: python(PEERS, peer, path()),
            2,
        )
    path = functools.partial(shaped, folder, "weights")
    sides = (lambda: with_rules(path(), AREA)), (lambda: python(PEERS, "river_pipeline", path()))
    yield "replay 500,000 with a rule on roc_auc / River pipeline", ROWS, *sides, 2
    sides = (lambda: fifty_models(folder)), (lambda: python(PEERS, "river_pipeline", path()))
    yield "run, 50 models of 10,000 each / River pipeline", ROWS, *sides, 2


def busy_share(folder, models, per_second):
    """The percentage of a core that a service uses over 20 seconds. Each model follows a file."""
    rules = [{"name": "A", "metric": "recall", "window": "1h", "below": 0.5}]
    (log := folder / "quiet.jsonl").write_text('{"label": 1, "score": 0.7}\n' * 100)
    model = {"positive": 1, "sources": [{"file": str(log)}], "alerts": rules}
    with serve(folder, models, model) as (line, process):

        def used():
            return int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9

        time.sleep(2)
        before = used()
        for _ in range(20 * max(per_second, 1)):
            time.sleep(1 / max(per_second, 1))
            if per_second:
                post(f"127.0.0.1:{port_in(line)}", {"label": 1, "score": 0.7})
        return (used() - before) / 20 * 100


def idle_cases(folder):
    for title, shape in {
        "idle, 1 model": (1, 0),
        "idle, 50 models": (50, 0),
        "idle but for 10 requests a second": (1, 10),
    }.items():
        yield title, functools.partial(busy_share, folder, *shape)
