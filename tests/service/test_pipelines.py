import logging
import weakref

import pytest

from monitor.config import load
from monitor.service.pipelines import Pipelines
from monitor.store.file import StateFile
from tests.oracle import START
from tests.serving import scraped

CONFIG = """
models:
  m:
    positive: 1
    sources: [{file: p.jsonl}]
    alerts:
      - name: RecallLow
        metric: recall
        window: 1h
        below: 0.8
        for: 5m
        labels: {severity: page}
        annotations: {runbook: see the wiki}
"""
CAUGHT, MISSED = {"label": 1, "prediction": 1}, {"label": 1, "prediction": 0}


@pytest.fixture
def service(write, clock, caplog):
    caplog.set_level(logging.INFO)
    write("p.jsonl", "")
    pipelines = Pipelines(load(write("m.yaml", CONFIG)), StateFile(None), clock)

    def step(seconds, records=()):
        """Deliver the records, let time pass, and give the report."""
        write("p.jsonl", records if isinstance(records, str) else list(records), "a")
        while pipelines.poll():
            pass
        clock.time += seconds
        pipelines.poll()
        return pipelines.report()["models"]["m"]

    step.pipelines = pipelines
    yield step
    pipelines.close()


def state(report):
    return report["alerts"][0]["state"]


def test_an_alert_goes_through_every_state_and_logs_each_change(service, caplog):
    assert state(service(15, [CAUGHT] * 29)) == "no_data"
    assert state(service(10, [CAUGHT])) == "ok"
    assert state(service(300, [MISSED] * 30)) == "pending"
    assert state(service(10)) == "firing"
    labels = {"model": "m", "alert": "RecallLow"}
    for name, value in {"ok": 0, "pending": 0, "firing": 1, "no_data": 0}.items():
        assert scraped(service.pipelines, "alert_state", **labels, state=name) == value
    report = service(10, [CAUGHT] * 100)
    assert [(c["state"], c["time"], c["outcome"], c["labels"]) for c in report["timeline"]] == [
        ("firing", "2026-03-01T08:05:30Z", 60, {"severity": "page"}),
        ("resolved", "2026-03-01T08:05:40Z", 160, {"severity": "page"}),
    ]
    assert len(caplog.messages) == 5
    assert caplog.messages[3] == (
        "m: alert RecallLow firing: recall in window 1h is 0.500 over 60 trials (limit 0.8)"
        ' severity="page" runbook="see the wiki"'
    )


def test_firing_alert_survives_a_gap_in_labels(service):
    service(400, [MISSED] * 30)
    report = service(86_400)
    assert report["windows"]["1h"]["outcomes"] == 0
    assert state(report) == "firing"


def test_a_healthy_rule_goes_blind_when_the_stream_stops(service):
    assert state(service(20, [CAUGHT] * 30)) == "ok"
    assert state(service(7200)) == "no_data"


def test_a_backlog_counts_at_its_own_times(service):
    report = service(0, [{**MISSED, "time": START - 7200}, {**CAUGHT, "time": START - 60}])
    assert (report["windows"]["all"]["recall"], report["windows"]["1h"]["recall"]) == (0.5, 1)


def test_a_flood_of_bad_lines_is_tallied_in_full_and_logged_in_part(service, caplog):
    assert service(60, "oops\n" * 500)["records"]["rejected"] == 500
    labels = {"model": "m", "reason": "malformed"}
    assert scraped(service.pipelines, "records_rejected_total", **labels) == 500
    assert caplog.messages[0].startswith("m: p.jsonl:1: rejected: not JSON")
    assert [m for m in caplog.messages[20:] if "rejected" in m] == ["m: 480 more records rejected"]


def test_a_notice_is_logged_once(service, caplog):
    for _ in range(3):
        report = service(2, [{"label": "yes", "prediction": "no", "time": "2099-01-01"}])
    logged = [message for message in caplog.messages if "alert" not in message]
    assert len(report["notices"]) == len(logged) == 2
    assert '"1" has not been seen, only "no", "yes"' in logged[0]


def test_a_followed_csv_gives_segments_scores_and_alerts_on_them(write, clock):
    config = """
    models:
      m:
        positive: 1
        segments: [land]
        sources: [{file: p.csv}]
        alerts: [{name: Ranking, metric: roc_auc, window: 1h, below: 0.6}]
    """
    write("p.csv", "label;score;land\n" + "1;0,25;DE\n0;0,75;FR\n" * 20)
    pipelines = Pipelines(load(write("m.yaml", config)), StateFile(None), clock)
    pipelines.poll()
    clock.time += 10
    pipelines.poll()
    report = pipelines.report()["models"]["m"]
    pipelines.close()
    assert report["windows"]["recent"]["segments"]["land"]["DE"]["recall"] == 0
    assert (state(report), report["alerts"][0]["value"]) == ("firing", 0)


def test_rules_wait_for_the_backlog_so_an_old_incident_wakes_no_one(write, clock):
    write("p.jsonl", [MISSED] * 3000 + [CAUGHT] * 40_000)
    pipelines = Pipelines(load(write("m.yaml", CONFIG.replace("5m", "0"))), StateFile(None), clock)
    pipelines.poll()
    assert pipelines.unready
    for _ in range(6):
        clock.time += 10
        pipelines.poll()
    report = pipelines.report()["models"]["m"]
    pipelines.close()
    assert (pipelines.unready, state(report), report["timeline"]) == (None, "ok", [])


def test_a_rule_that_is_blind_by_mistake_says_why(write, replay):
    rule = "{name: A, metric: recall, class: secruity, window: all, below: 0.8}"
    path = write("p.jsonl", [{"label": "security", "prediction": "billing"}] * 30)
    report = replay(path, "--config", write("m.yaml", f"models: {{m: {{alerts: [{rule}]}}}}"))
    assert report["notices"] == [
        'The alert A cannot fire: the class "secruity" has not been seen. Did you mean "security"?'
    ]


@pytest.mark.parametrize(("time", "format"), [(20260301, "%Y%m%d"), (46000.5, "excel")])
def test_a_date_that_would_pass_for_an_epoch_time_is_named(serve, write, time, format):
    write("p.csv", f"label,prediction,time\n1,1,{time}\n")
    service = serve(sources=[{"file": "p.csv"}])
    assert f'"epoch" or "{format}"' in service.wait()["notices"][0]
    service.change("reload", time_format=format)
    write("p.csv", f"1,1,{time}\n", "a")
    assert service.wait()["notices"] == []


def test_a_reload_frees_the_model_that_it_replaces(serve):
    service = serve()
    old = weakref.ref(service.pipelines.models["m"].ledger.engine.tally)
    service.change("reload", betas=[2])
    assert old() is None
