"""The test plays the postman, so no socket is opened."""

import json

import pytest

from monitor.alerts.board import Alert
from monitor.notify.sending import Failure
from tests.serving import scraped

RULE = {
    "name": "Low",
    "metric": "recall",
    "window": "1h",
    "below": 0.8,
    "labels": {"severity": "page"},
}
HOOK, SLACK, MANAGER = (
    {kind: f"http://127.0.0.1:9/{kind}"} for kind in ("webhook", "slack", "alertmanager")
)


def outcomes(caught, missed, **more):
    return [{"label": 1, "prediction": int(n < caught), **more} for n in range(caught + missed)]


def letters(service, seconds=10, failure=None):
    """Let time pass, and then deliver all that is due."""
    service.wait(seconds)
    outbox, got = service.pipelines.outbox, []
    while due := list(outbox.due(service.clock())):
        for target, body in due:
            got.append(json.loads(body))
            outbox.done(target, failure, service.clock())
    service.wait()
    return got


def statuses(bodies):
    return [[alert["status"] for alert in body["alerts"]] for body in bodies]


@pytest.mark.parametrize("how", ["reload", "stop", "crash"])
def test_a_webhook_hears_each_change_once_and_in_order_through_faults(serve, how):
    service = serve({"notify": [HOOK]}, positive=1, alerts=[RULE])
    service.post(*outcomes(0, 30))
    assert statuses(letters(service, failure=Failure("status 503"))) == [["firing"]]
    assert service.report()["notices"] == ["The notifier webhook is failing: status 503."]
    service.post(*outcomes(300, 0))
    service.wait(10)
    service.change(how, betas=[2])
    assert statuses(letters(service)) == [["firing"], ["resolved"]]
    service.post(*outcomes(0, 300))
    assert statuses(letters(service)) == [["firing"]]
    service.change(how, betas=[3])
    assert letters(service, 9 * 3600) == []
    service.change(how, alerts=[])
    (body,) = letters(service)
    assert (body["status"], body["commonAnnotations"]["summary"]) == (
        "resolved",
        "the rule was changed or removed",
    )


def test_retries_back_off_from_a_second_and_heed_retry_after(serve):
    service = serve({"notify": [HOOK]}, positive=1, alerts=[RULE])
    service.post(*outcomes(0, 30))
    letters(service, failure=Failure("down"))
    tries = [second for second in range(1, 130) if letters(service, 1, Failure("down"))]
    assert tries == [1, 3, 7, 15, 31, 63, 123]
    assert letters(service, 60, Failure("status 429", retry_after=99))
    assert (letters(service, 98), len(letters(service, 1))) == ([], 1)
    assert scraped(service.pipelines, "notifications_failed_total", notifier="webhook") == 9


def test_a_refused_message_is_not_retried_but_what_still_fires_is_told_again(serve):
    service = serve({"notify": [HOOK]}, positive=1, alerts=[RULE])
    service.post(*outcomes(0, 30))
    assert letters(service, failure=Failure("status 404", passing=False))
    assert (letters(service, 290), statuses(letters(service, 20))) == ([], [["firing"]])


def test_match_repeat_every_and_a_notifier_that_is_added_later(serve):
    notify = [HOOK | {"match": {"severity": ["page"]}, "repeat_every": "4h"}]
    service = serve(
        {"notify": notify}, positive=1, alerts=[RULE, RULE | {"name": "Other", "labels": {}}]
    )
    service.post(*outcomes(0, 30))
    assert [body["groupLabels"] for body in letters(service)] == [
        {"alertname": "Low", "model": "m"}
    ]
    assert [len(letters(service, 2 * 3600 + 1)) for _ in range(4)] == [0, 1, 0, 1]
    notify.insert(0, {"webhook": "http://127.0.0.1:9/new"})
    service.change("reload")
    assert [body["receiver"] for body in letters(service)] == ["webhook"] * 2


def test_one_message_has_all_of_a_rules_values_worst_first(serve):
    top = {"notify": [HOOK, SLACK], "external_url": "https://monitor.example/"}
    service = serve(top, positive=1, segments=["land"], alerts=[RULE | {"each": "land"}])
    service.post(
        *outcomes(20, 30, land="<!channel> & *co*"),
        *outcomes(0, 50, land="FR"),
        *outcomes(50, 0, land="IT"),
    )
    hook, slack = letters(service)
    assert [alert["labels"]["land"] for alert in hook["alerts"]] == ["FR", "<!channel> & *co*"]
    assert hook["alerts"][0]["generatorURL"] == "https://monitor.example/?model=m"
    assert slack["text"].startswith(
        '[FIRING] Low, model m\n\nrecall for land "FR" in window 1h is 0.000'
    )
    assert ('"&lt;!channel&gt; &amp; *co*"' in slack["text"], slack["mrkdwn"]) == (True, False)
    service.post(*outcomes(500, 0, land="FR"))
    hook, slack = letters(service)
    assert (hook["status"], statuses([hook])) == ("firing", [["firing", "resolved"]])
    assert slack["text"].endswith("1 other alert of this rule still firing.")


def test_alertmanager_is_told_each_minute_and_of_an_end_for_five(serve):
    service = serve({"notify": [MANAGER]}, positive=1, alerts=[RULE])
    service.post(*outcomes(0, 30))
    ends = [
        [alert["endsAt"][11:19] for body in letters(service, 30) for alert in body]
        for _ in range(3)
    ]
    assert ends == [["08:04:30"], [], ["08:05:30"]]
    service.post(*outcomes(300, 0))
    service.wait(10)
    service.change("crash")
    ends = [
        [alert["endsAt"][11:19] for body in letters(service, 60) for alert in body]
        for _ in range(6)
    ]
    assert ends == [["08:01:30"]] * 5 + [[]]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (RULE, "window 1h has 0 trials, and it needs 30"),
        (RULE | {"each": "land"}, "at most for any one"),
        (RULE | {"metric": "estimated_recall"}, "window 1h has 0 trials"),
        (
            {"name": "Low", "metric": "recall", "drops_by": 0.1},
            "it has had 0 trials, and needs 100",
        ),
    ],
)
def test_a_blind_rule_says_so_once_with_the_cause(serve, rule, cause):
    service = serve({"notify": [SLACK]}, positive=1, segments=["land"], alerts=[rule])
    service.wait(10)
    assert letters(service, 86_000) == []
    service.change("crash")
    (message,) = letters(service, 500)
    assert message["text"].startswith("[NO DATA] Low, model m")
    assert cause in message["text"]
    service.change("crash")
    assert letters(service, 86_400) == []
    service.post(
        *outcomes(100, 0, land="DE", score=0.9), *[{"label": 0, "score": 0.1, "land": "FR"}] * 30
    )
    assert letters(service)[0]["text"] == "[RESOLVED] Low, model m\n\nit has data again"


def test_a_drop_rule_whose_trials_stop_is_blind(serve):
    rule = {
        "name": "Drop",
        "metric": "recall",
        "drops_by": 0.1,
        "baseline": 0.9,
        "no_data_after": "1h",
    }
    service = serve({"notify": [HOOK]}, positive=1, alerts=[rule])
    service.post(*outcomes(9, 0))
    assert letters(service, 3000) == []
    (body,) = letters(service, 700)
    assert (body["commonLabels"]["state"], service.report()["alerts"][0]["state"]) == (
        "no_data",
    ) * 2


def test_downtime_makes_no_rule_blind(serve, clock):
    rule = {"name": "Drop", "metric": "recall", "drops_by": 0.1, "baseline": 0.9}
    service = serve({"notify": [HOOK]}, positive=1, alerts=[rule, RULE])
    service.post(*outcomes(9, 0))
    service.wait(10)
    service.stop()
    clock.time += 3 * 86_400
    service.start()
    assert letters(service) == letters(service) == []


def test_a_wider_match_hears_what_it_now_takes_in_and_a_narrower_one_still_hears_the_end(serve):
    notify = [SLACK | {"match": {"land": ["DE"]}}]
    service = serve(
        {"notify": notify}, positive=1, segments=["land"], alerts=[RULE | {"each": "land"}]
    )
    service.post(*outcomes(0, 50, land="DE"), *outcomes(0, 50, land="FR"))
    assert len(letters(service)) == 1
    notify[0]["match"]["land"] = ["FR"]
    service.change("reload", alerts=[RULE | {"each": "land", "annotations": {"runbook": "new"}}])
    (message,) = letters(service)
    assert 'Still firing since 2026-03-01T08:00:00Z, when: recall for land "FR"' in message["text"]
    assert message["text"].endswith("runbook: new")
    service.post(*outcomes(500, 0, land="DE"))
    assert letters(service)[0]["text"].startswith("[RESOLVED]")


@pytest.mark.parametrize("how", ["reload", "stop"])
def test_a_new_url_takes_over_the_messages_that_wait(serve, how):
    service = serve({"notify": (notify := [dict(HOOK)])}, positive=1, alerts=[RULE])
    for caught, missed in (0, 30), (300, 0):
        service.post(*outcomes(caught, missed))
        letters(service, failure=Failure("down"))
    notify[0]["webhook"] += "/new"
    service.change(how)
    service.change("crash")
    assert statuses(letters(service)) == [["firing"], ["resolved"]]


def test_values_that_break_one_after_another_share_a_message_that_waits(serve):
    rule = {"name": "Drop", "metric": "recall", "drops_by": 0.1, "baseline": 0.9, "each": "land"}
    service = serve({"notify": [HOOK]}, positive=1, segments=["land"], alerts=[rule])
    service.wait(1)
    for land in range(20):
        service.post(*outcomes(0, 20, land=land))
        service.wait(0.1)
    assert statuses(letters(service)) == [["firing"] * 20]


def test_after_a_restart_on_a_full_disk_what_fires_is_told_again(write, serve):
    service = serve(
        {"notify": [HOOK]},
        positive=1,
        alerts=[RULE],
        sources=[{"file": str(write("p.jsonl", outcomes(0, 30)))}],
    )
    service.wait(1)
    assert statuses(letters(service)) == [["firing"]]
    service.file.query("PRAGMA max_page_count = 1")
    assert service.post(*outcomes(9000, 0))[0] == 503
    write("p.jsonl", outcomes(300, 0), "a")
    assert statuses(letters(service)) == [["resolved"]]
    write("p.jsonl", outcomes(0, 300), "a")
    service.change("crash")
    assert statuses(letters(service)) == [["firing"]]
    service.change("crash")
    assert letters(service) == []


@pytest.mark.parametrize("beyond", [0, 1])
def test_past_a_thousand_waiting_messages_the_oldest_is_dropped(serve, beyond):
    service = serve({"notify": [HOOK]})
    for n in range(1000 + beyond):
        alert = Alert(f"Rule{n}", None, False, {}, {}, "", "", service.clock())
        service.pipelines.outbox.take("m", [alert], service.clock())
    status = service.pipelines.outbox.status()["webhook"]
    assert (status.waiting, status.dropped) == (1000, beyond)
    ((_, first),) = service.pipelines.outbox.due(service.clock())
    assert json.loads(first)["groupLabels"]["alertname"] == f"Rule{beyond}"
