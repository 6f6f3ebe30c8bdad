"""`make soak-long`: every kind of source at once, through scrapes, reloads and kills.

Kills come in the first half only, so that the second shows whether one process's memory grows.
"""

import http.client
import json
import os
import random
import re
import signal
import threading
import time
from collections import Counter
from pathlib import Path

import yaml

from tests.asking import ask, free_address
from tests.ingest.servers.test_kserve import RESPONSE
from tests.ingest.servers.test_sagemaker import capture, truth
from tests.service.test_kills import CONFIG, Traffic, label, prediction
from tests.waiting import eventually

HALF = 30 * float(os.environ.get("MINUTES", "20"))


class Everything(Traffic):
    """Adds Kafka, SageMaker's files and KServe's logger, each with a model of its own."""

    pause = 0.15

    def __init__(self, host, cluster, topic):
        self.cluster, self.topic, self.sent = cluster, topic, Counter()
        super().__init__(host, self.attach, self.look)

    def attach(self, *_):
        for round, ids in self.rounds(20):
            guesses = [prediction(id)["prediction"] for id in ids]
            pairs = [(f"{round}/{n}", guesses[n], label(id)) for n, id in enumerate(ids)]
            halves = [{"id": id, "prediction": guess} for id, guess, _ in pairs]
            labels = [{"id": id, "label": actual} for id, _, actual in pairs]
            self.cluster.send(self.topic, *halves, *labels)
            with Path(f"capture-{round // 500}.jsonl").open("a") as file:
                for id, guess, actual in pairs:
                    response = capture(str(guess), eventId=id, inferenceTime=None)
                    print(json.dumps(response), json.dumps(truth(actual, id)), sep="\n", file=file)
            self.insist("kserve", {"predictions": guesses}, Ce_Id=str(round), Ce_Type=RESPONSE)
            self.insist("events", labels)
            self.sent.update((actual, guess) for _, guess, actual in pairs)

    def insist(self, route, body, **headers):
        path = f"/api/v1/models/kserve/{route}"
        eventually(lambda: answered(self.host, path, "POST", json.dumps(body), **headers))

    def look(self, *_):
        while not self.stopping.wait(1):
            for path in "/metrics", "/api/v1/report", "/":
                eventually(lambda path=path: answered(self.host, path))


def answered(*request, **headers):
    try:
        return ask(*request, **headers).status == 200
    except http.client.HTTPException:
        return False


def resident(process):
    """In MB."""
    return (
        int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1e3
    )


def test_counts_are_exact_and_memory_is_flat(write, start, replay, cluster):
    host = free_address()
    write("predictions.jsonl", "")
    write("labels.csv", "id,label\n")
    topic, rng, log = cluster.topic(), random.Random(0), []
    models = yaml.safe_load(CONFIG)["models"] | {
        "kafka": {"sources": [cluster.source(topic)]},
        "sagemaker": {"sources": [{"file": "capture-*.jsonl", "format": "sagemaker"}]},
        "kserve": {},
    }

    def configure():
        """With another window and rule each time, so that a reload has every model to convert."""
        window = {"w": {"last": rng.randrange(100, 1000)}}
        rule = {"name": "Low", "metric": "recall", "window": "w", "below": 0.5}
        more = {"positive": 1, "windows": window, "alerts": [rule]}
        write("m.yaml", json.dumps({"models": {name: m | more for name, m in models.items()}}))

    def run():
        (process := start("run", "m.yaml", "--listen", host)).address()
        process.deadline.cancel()
        threading.Thread(target=log.extend, args=[process.stderr], daemon=True).start()
        return process

    def reload_after(seconds):
        time.sleep(seconds)
        assert process.poll() is None, "".join(log[-50:])
        configure()
        process.send_signal(signal.SIGHUP)

    configure()
    process, began, kills, sizes = run(), time.monotonic(), 0, []
    traffic = Everything(host, cluster, topic)
    try:
        while time.monotonic() - began < HALF:
            reload_after(rng.uniform(1, 10))
            time.sleep(rng.uniform(0.1, 3))
            process.kill()
            process.wait()
            process, kills = run(), kills + 1
        for _ in range(30):
            reload_after(HALF / 30)
            sizes.append(resident(process))
    finally:
        traffic.stop()

    def reports():
        return ask(host, "/api/v1/report").json()["models"]

    want = replay(write("everything", traffic.records), "--segment", "land")
    del want["windows"]["all"]["history"]
    eventually(lambda: reports()["m"]["records"]["read"] >= len(traffic.records))
    halves = 2 * traffic.sent.total()
    eventually(lambda: min(r["records"]["read"] for r in reports().values()) >= halves)
    got = reports()
    print(f"\n{kills} kills, {sum(r['records']['read'] for r in got.values()):,} records")
    print("MB:", *map(round, sizes))
    own = got.pop("m")
    assert (own["records"], own["windows"]["all"]) == (want["records"], want["windows"]["all"])
    matrix = [[traffic.sent[actual, guess] for guess in (0, 1)] for actual in (0, 1)]
    assert [r["windows"]["all"]["confusion"]["matrix"] for r in got.values()] == [matrix] * 3
    assert "Traceback" not in "".join(log)
    assert max(sizes[20:]) < 1.2 * max(sizes[:10]) < 500
