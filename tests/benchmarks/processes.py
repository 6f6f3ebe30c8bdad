"""Whole processes on files, start-up included."""

import contextlib
import functools
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

ROWS = 2_000_000
PEERS = Path(__file__).with_name("peers.py")
CONFIG = """
listen: 127.0.0.1:0
evaluate_every: {rows}
models:
  m:
    positive: 1
    segments: [country]
    sources: {sources}
    alerts: [{{name: Done, metric: recall, window: 1k, above: 0}}]
"""
TEN_RULES = """
  {name: A, metric: recall, window: 1h, below: 0.8, for: 5m},
  {name: B, metric: precision, window: 1k, below: 0.65},
  {name: C, metric: fbeta, beta: 2, window: recent, below: 0.7},
  {name: D, metric: recall, window: 1h, each: country, below: 0.7},
  {name: E, metric: precision, window: 1h, where: {country: C3}, below: 0.6},
  {name: F, metric: predicted_rate, window: 1h, below: 0.05},
  {name: G, metric: recall, drops_by: 0.1, each: country},
  {name: H, metric: recall, drops_by: 0.1, each: class},
  {name: I, metric: accuracy, window: 1k, below: 0.8},
  {name: J, silent: labels, for: 1h}
"""


def frame(rows, classes, gap, iso, start=0):
    """Predictions `gap` seconds apart, with an id, a score and a segment of 20 values."""
    rng = np.random.default_rng(start)
    ids = np.arange(start, start + rows)
    labels = (
        (rng.random(rows) < 0.3).astype(int) if classes == 2 else rng.integers(0, classes, rows)
    )
    scores = 1 / (1 + np.exp(-rng.normal(np.where(labels == 1, 1.5, -1.5), 1.2)))
    guesses = np.where(rng.random(rows) < 0.85, labels, rng.integers(0, classes, rows))
    times = pl.Series(np.round(1.6e9 + ids * gap, 3))
    if iso:
        times = (times * 1000).cast(pl.Int64).cast(pl.Datetime("ms")).dt.strftime("%FT%T%.3fZ")
    return pl.DataFrame(
        {
            "id": ids,
            "time": times,
            "country": pl.Series([f"C{n}" for n in range(20)]).gather(rng.integers(0, 20, rows)),
            "score": scores.round(6),
            "prediction": (scores >= 0.5).astype(int) if classes == 2 else guesses,
            "label": labels,
        }
    )


@functools.cache
def sample(folder, extension, rows=ROWS, classes=2, gap=0.1, iso=False):
    path = folder / f"{rows}-{classes}-{gap}-{iso}.{extension}"
    if extension == "parquet":
        frame(rows, classes, gap, iso).write_parquet(path)
        return path
    with path.open("wb") as file:
        for start in range(0, rows, ROWS):
            part = frame(min(rows, ROWS), classes, gap, iso, start)
            if extension == "csv":
                part.write_csv(file, include_header=not start)
            else:
                part.write_ndjson(file)
    return path


def python(*args):
    """Run Python, and give its peak memory in MB."""
    # A child starts with its parent's peak, so a small process stands between us and it.
    launcher = (
        "import resource, sys; from subprocess import DEVNULL, run;"
        "run(sys.argv[1:], stdout=DEVNULL, stderr=DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-S", "-c", launcher, sys.executable, *map(str, args)]
    return int(subprocess.check_output(command)) / (1e6 if sys.platform == "darwin" else 1e3)


def replay(path, options=()):
    return python("-m", "monitor", "replay", path, "--segment", "country", *options)


def with_rules(path, rules=TEN_RULES):
    config = path.with_name("rules.yaml")
    config.write_text(f"models: {{m: {{positive: 1, segments: [country], alerts: [{rules}]}}}}")
    return replay(path, ("--config", config))


@contextlib.contextmanager
def service(command, until="serving"):
    """A server, from when it has logged this. Gives the line, and its process."""
    with subprocess.Popen([sys.executable, *command], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(line for line in process.stderr if until in line), process
        finally:
            process.terminate()


def monitor(folder, outcomes, sources=()):
    """The command for a service with a new state file, whose rule fires after so many outcomes."""
    config, state = folder / "bench.yaml", folder / "bench.db"
    config.write_text(CONFIG.format(rows=outcomes, sources=list(sources)))
    state.unlink(missing_ok=True)
    return "-m", "monitor", "run", config, "--state", state


def run(path, outcomes=ROWS):
    """Follow the file until its last outcome is in the state file. Gives the peak memory in MB."""
    with service(monitor(path.parent, outcomes, [{"file": str(path)}]), "Done firing") as (
        _,
        process,
    ):
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1e3


def cases(folder):
    def case(title, ours, peer, target, extension, **shape):
        path = functools.partial(sample, folder, extension, **shape)
        sides = (lambda: ours(path())), (lambda: python(PEERS, peer, path()))
        return title, shape.get("rows", ROWS), *sides, target

    river, pandas = "river_pipeline", "pandas_report"
    yield case("replay JSON Lines, epoch times / River pipeline", replay, river, 10, "jsonl")
    yield case(
        "replay JSON Lines, ISO times / River pipeline", replay, river, 10, "jsonl", iso=True
    )
    yield case(
        "replay JSON Lines, a record every 30s / River pipeline", replay, river, 2, "jsonl", gap=30
    )
    yield case("replay JSON Lines, 1 row / River pipeline", replay, river, 2, "jsonl", rows=1)
    yield case("run, following JSON Lines / River pipeline", run, river, 10, "jsonl")
    path = functools.partial(sample, folder, "jsonl")
    sides = (lambda: with_rules(path())), (lambda: with_rules(path(), ""))
    yield "replay JSON Lines, ten rules / no rules", ROWS, *sides, 0.8
    page = functools.partial(replay, options=("--html", folder / "page.html"))
    yield case("replay JSON Lines, with --html / River pipeline", page, river, 2, "jsonl")
    yield case("replay CSV / pandas report", replay, pandas, 2, "csv", iso=True)
    yield case("replay Parquet / pandas report", replay, pandas, 2, "parquet")
    yield case("replay CSV, 1,000 rows / pandas report", replay, pandas, 2, "csv", rows=1000)
    yield case(
        "replay CSV, 20,000,000 rows / pandas report", replay, pandas, 2, "csv", rows=10 * ROWS
    )
    yield case("replay CSV, 20 classes / pandas report", replay, pandas, 2, "csv", classes=20)
    yield case("replay CSV, 1,000 classes / pandas report", replay, pandas, 2, "csv", classes=1000)


def memory_cases(folder):
    def peak(*shape, **more):
        return lambda: replay(sample(folder, *shape, **more))

    for extension in ("jsonl", "csv", "parquet"):
        for rows in (ROWS, 10 * ROWS):
            yield f"memory, {extension}, {rows:,} rows", peak(extension, rows=rows)
    yield "memory, csv, 1,000 classes", peak("csv", classes=1000)
