import json

import pytest

from monitor.core.times import format_time
from monitor.service.clock import SteadyClock

NOTIFY = {"notify": [{"alertmanager": "http://127.0.0.1:9093"}]}  # Nothing is sent.


def test_it_keeps_going_when_the_wall_clock_is_set_back_and_then_rejoins_it():
    elapsed, error = 0, 0
    clock = SteadyClock(lambda: 1000 + elapsed + error, lambda: elapsed)
    elapsed = 10
    assert clock() == 1010
    elapsed, error = 20, -60
    assert clock() == pytest.approx(1019)
    elapsed = 700
    assert clock() == 1640


@pytest.mark.parametrize(
    ("step", "lasts", "followed"), [(86_000, 1, True), (3e7, 890, False), (3e7, 910, True)]
)
def test_a_leap_ahead_is_followed_only_if_it_lasts(step, lasts, followed, caplog):
    elapsed, error = 0, 0
    clock = SteadyClock(lambda: 1000 + elapsed + error, lambda: elapsed)
    error = step
    for elapsed in range(1, lasts + 1):  # noqa: B007
        read = clock()
    assert read == 1000 + lasts + step * followed
    assert caplog.text.count("the wall clock stepped by +30000000") == (step == 3e7)


@pytest.mark.parametrize("step", [-3600, -3e7, 3e7])
def test_a_passing_step_loses_no_prediction_and_stops_no_alert(serve, clock, step):
    rule = {"name": "Low", "metric": "recall", "window": "1h", "below": 0.5, "for": "1m"}
    service, error = serve(NOTIFY, positive=1, alerts=[rule]), 0
    service.stop()
    service.clock = SteadyClock(lambda: clock() + error, clock)
    service.start()

    def wait(seconds):
        clock.time += seconds
        while service.pipelines.poll():
            pass
        return service.report()

    service.post(*({"id": id, "prediction": 0} for id in range(200)))
    error = step
    wait(60)
    # Half of the senders' clocks have stepped too.
    service.post(*({"id": n, "label": 1, "time": clock() + error * (n % 2)} for n in range(100)))
    report = wait(120)
    assert (report["alerts"][0]["state"], report["windows"]["1h"]["outcomes"]) == ("firing", 100)
    ((_, body),) = service.pipelines.outbox.due(service.clock(), service.clock.lead)
    assert json.loads(body)[0]["endsAt"] == format_time(clock() + error + 240)
    error = 0
    service.post(*({"id": id, "label": 1} for id in range(100, 200)))
    assert wait(60)["windows"]["1h"]["outcomes"] == 200
