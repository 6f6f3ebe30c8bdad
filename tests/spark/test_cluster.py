"""A standalone cluster of two workers, against one process on the same records."""

import os
import random
import time
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
import yaml

from tests.asking import ask, free_address
from tests.service.test_restarts import plain
from tests.spark.standalone import Standalone, kill
from tests.waiting import eventually

FILES, EACH = 8, 700
SMALL_BATCHES = (
    (".parquet(", '.option("maxFilesPerTrigger", 1).parquet('),
    ('"checkpoint",', '"checkpoint", every="1 second", shards=4,'),
)


@pytest.fixture(scope="module")
def spark(program, tmp_path_factory):
    program("java")
    with Standalone(tmp_path_factory.mktemp("spark")) as cluster:
        cluster.start()
        yield cluster


def write_streams(start):
    """A minute between predictions. Labels are late, too late, repeated, changed, bad or absent."""
    rng, predictions, labels = random.Random(0), [], []
    for n in range(FILES * EACH):
        at, fraud = start + 60 * n, rng.random() < 0.3
        score = min(1.0, max(0.0, rng.gauss(0.7 if fraud else 0.3, 0.2))) if n % 500 else 7.0
        record = {"id": str(n), "score": score, "country": rng.choice(["DE", "FR", " NO", None])}
        predictions += [record | {"time": at + 7 * again} for again in range(1 + (n % 9 == 0))]
        for _ in range(rng.choice([0, 1, 1, 1, 2])):
            name = rng.choice(["chargeback", "FRAUD"]) if fraud != (rng.random() < 0.1) else "legit"
            delay = rng.uniform(-30, 3500) if rng.random() < 0.95 else rng.uniform(3700, 9000)
            labels.append({"id": f"{n}.0", "time": round(at + delay, 3), "label": name})
    for name, records in ("predictions", predictions), ("labels", labels):
        Path(name).mkdir()
        table = pl.DataFrame(sorted(records, key=lambda record: record["time"]))
        table = table.with_columns(
            time=pl.Series([datetime.fromtimestamp(t, UTC) for t in table["time"]])
        )
        for number, part in enumerate(table.iter_slices(-(-len(table) // FILES))):
            part.write_parquet(f"{name}/{number}.parquet")
            # Spark takes files in order of their modification times.
            os.utime(f"{name}/{number}.parquet", (start + number, start + number))
    return len(predictions) + len(labels)


@pytest.mark.parametrize("missing", [{}, {"missing": "legit"}], ids=["labels", "missing"])
def test_kills_of_a_worker_the_driver_and_the_monitor_change_no_count(
    spark, write, start, serve, clock, missing
):
    clock.time = time.time()
    total = write_streams(int(clock.time) - 10 * 86_400)
    model = {"positive": "fraud", "classes": {"fraud": ["chargeback"], "legit": []}}
    model |= {"segments": ["country"], "labels": {"wait": "1h", **missing}}
    sources = [{"file": f"{name}/*.parquet"} for name in ("predictions", "labels")]
    want = serve(**model, sources=sources).wait(10)
    assert min(want["records"][fate] for fate in ("rejected", "duplicate", "expired")) > 0

    host = free_address()
    write("fraud.yaml", yaml.safe_dump({"listen": host, "models": {"fraud": model}}))

    def monitor():
        process = start("run", "fraud.yaml")
        process.deadline.cancel()
        process.address()
        return process

    def report():
        assert driver.poll() is None, "the driver has ended: see its log"
        return ask(host, "/api/v1/report").json()["models"]["fraud"]

    def past(share):
        read = eventually(lambda: (n := report()["records"]["read"]) > share * total and n, 300)
        assert read < total

    service, driver = monitor(), spark.driver(host, *SMALL_BATCHES)
    try:
        past(0)
        kill(spark.workers.pop(0))
        spark.workers.append(spark.worker())
        past(0.3)
        kill(driver)
        # As if it had died between sending a batch and noting that it had.
        commits = [path for path in Path("checkpoint/commits").iterdir() if path.name.isdigit()]
        offsets = [path for path in Path("checkpoint/offsets").iterdir() if path.name.isdigit()]
        if len(commits) == len(offsets):
            last = max(commits, key=lambda path: int(path.name))
            last.unlink()
            last.with_name(f".{last.name}.crc").unlink(missing_ok=True)
        driver = spark.driver(host, *SMALL_BATCHES)
        past(0.6)
        service.kill()
        service.wait()
        log = spark.log("driver")
        eventually(lambda: "cannot send to the monitor" in spark.log("driver")[len(log) :], 120)
        monitor()
        eventually(lambda: (r := report()["records"])["read"] >= total and not r["waiting"], 300)
        got = report()
    finally:
        kill(driver)
    assert plain(got["windows"]["all"]) == plain(want["windows"]["all"])
    assert got["records"] == want["records"]
    assert "outside the range of scores" in ask(host, "/api/v1/models/fraud/rejected").text
