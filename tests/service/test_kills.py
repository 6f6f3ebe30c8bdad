"""Exactly once, through SIGKILL at random moments. `make soak` sets KILLS to 100."""

import gzip
import http.client
import itertools
import json
import os
import random
import shutil
import threading
import time
from pathlib import Path

from tests.asking import ask, free_address, post, report
from tests.waiting import eventually

KILLS = int(os.environ.get("KILLS", "4"))
CONFIG = """
models:
  m:
    segments: [land]
    sources: [{file: "predictions.jsonl*"}, {file: labels.csv}]
"""


def prediction(id):
    score = hash((id, 1)) % 1000 / 1000
    return {"id": id, "prediction": int(score > 0.5), "score": score, "land": id % 7}


def label(id):
    return hash((id, 2)) % 5 % 2


class Traffic:
    """Predictions and labels by file and by HTTP. Whole outcomes too, which no id protects."""

    pause = 0.02

    def __init__(self, host, *more_jobs):
        self.host, self.stopping, self.records = host, threading.Event(), []
        jobs = [self.write_predictions, self.write_labels, *[self.send] * 3, *more_jobs]
        self.threads = [
            threading.Thread(target=job, args=(random.Random(n), n), daemon=True)
            for n, job in enumerate(jobs)
        ]
        for thread in self.threads:
            thread.start()

    def rounds(self, size):
        for start in itertools.count(0, size):
            if self.stopping.wait(self.pause):
                return
            yield start // size, range(start, start + size)

    def append(self, name, text, rng):
        cut = rng.randrange(len(text))
        for piece in text[:cut], text[cut:]:
            with Path(name).open("a") as file:
                file.write(piece)

    def write_predictions(self, rng, _):
        for round, ids in self.rounds(200):
            records = [prediction(id) | ({"label": label(id)} if id % 4 == 0 else {}) for id in ids]
            self.append("predictions.jsonl", "".join(json.dumps(r) + "\n" for r in records), rng)
            self.records += records
            if round % 17 == 16:
                name = Path("predictions.jsonl").rename(f"predictions.jsonl.{round}")
                Path("predictions.jsonl").touch()
                if round % 2:
                    Path(f"{name}.gz").write_bytes(gzip.compress(name.read_bytes(), 1))
                    name.unlink()

    def write_labels(self, rng, _):
        for round, ids in self.rounds(200):
            ids = [id for id in ids if id % 4 == 1]
            self.append("labels.csv", "".join(f"{id},{label(id)}\n" for id in ids), rng)
            self.records += [{"id": id, "label": label(id)} for id in ids]
            if round % 23 == 22:
                shutil.copy("labels.csv", f"labels.csv.{round}")
                Path("labels.csv").write_text("id,label\n")

    def send(self, rng, sender):
        for round, ids in self.rounds(400):
            records = [
                {"id": id, "label": label(id)} for id in ids if id % 4 == 2 and rng.random() < 0.5
            ]
            records += [prediction(id) | {"label": label(id)} for id in ids[:20]] + [{}]
            while not self.delivered(records, f"{sender}/{round}"):
                time.sleep(0.02)
            self.records += records

    def delivered(self, records, key):
        try:
            return post(self.host, records, Idempotency_Key=key).status == 200
        except (OSError, http.client.HTTPException):
            return False

    def stop(self):
        self.stopping.set()
        for thread in self.threads:
            thread.join(60)


def test_kills_change_no_count(write, start, replay):
    host = free_address()
    write("predictions.jsonl", "")
    write("labels.csv", "id,label\n")
    command, rng = ("run", write("m.yaml", CONFIG), "--listen", host), random.Random(KILLS)
    (process := start(*command)).address()
    report(host)
    traffic = Traffic(host)
    try:
        for _ in range(KILLS):
            time.sleep(rng.uniform(0.3, 2))  # From start-up to steady work.
            assert process.poll() is None, process.stderr.read()
            process.kill()
            process.wait()
            process = start(*command)
        process.address()
    finally:
        traffic.stop()
    want = replay(write("everything", traffic.records), "--segment", "land")
    eventually(lambda: ask(host, "/-/ready").status == 200)
    eventually(lambda: report(host)["records"]["read"] >= len(traffic.records))
    got = report(host)
    del want["windows"]["all"]["history"]
    assert got["records"] == want["records"]
    assert got["windows"]["all"] == want["windows"]["all"]
    assert min(want["records"][fate] for fate in ("duplicate", "rejected", "waiting")) > 0
