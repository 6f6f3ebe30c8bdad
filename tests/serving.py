"""The service without its sockets, on a clock that the test turns."""

import json
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

from monitor.config import load
from monitor.service.deliveries import Delivery
from monitor.service.pipelines import Pipelines
from monitor.store.file import StateFile


def scraped(pipelines, name, **labels):
    families = text_string_to_metric_families(pipelines.series().text().decode())
    samples = (sample for family in families for sample in family.samples)
    return next((s.value for s in samples if s[:2] == (f"monitor_{name}", labels)), None)


class Service:
    """Its model is `m`."""

    def __init__(self, clock, model, **top):
        self.clock, self.top = clock, top
        self.configure(model)
        self.start()

    def configure(self, model, name="m"):
        self.model = model
        Path("m.yaml").write_text(yaml.safe_dump({**self.top, "models": {name: model}}))

    def start(self):
        self.file = StateFile(Path("m.db"))
        try:
            self.pipelines = Pipelines(load(Path("m.yaml")), self.file, self.clock)
        except BaseException:
            self.file.close()
            raise

    def stop(self):
        self.pipelines.close()

    def crash(self):
        self.pipelines.close(save=False)

    def change(self, how, **keys):
        """Change some keys of the model, by a reload, or while it is down after a stop or crash."""
        if how != "reload":
            getattr(self, how)()
        self.configure({key: v for key, v in (self.model | keys).items() if v is not None})
        self.pipelines.reload(load(Path("m.yaml"))) if how == "reload" else self.start()

    def deliver(self, body, *how):
        """As bytes, or as JSON. `how` is the key, the dialect and the envelope."""
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.pipelines.deliver([delivery := Delivery("m", data, *how)])
        return delivery.status, json.loads(delivery.answer)

    def post(self, *records, key=None):
        return self.deliver(records[0] if isinstance(records[0], bytes) else records, key)

    def wait(self, seconds=0):
        """Read what there is, let time pass, and give the report."""
        for step in 0, seconds:
            self.clock.time += step
            while self.pipelines.poll():
                pass
        return self.report()

    def report(self):
        (report,) = self.pipelines.report()["models"].values()
        return report

    def gauge(self, name, **labels):
        return scraped(self.pipelines, name, model="m", **labels)
