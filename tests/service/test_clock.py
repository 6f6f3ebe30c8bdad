import pytest

from monitor.service.clock import SteadyClock


def test_it_keeps_going_when_the_wall_clock_is_set_back_and_then_rejoins_it():
    elapsed, error = 0, 0
    clock = SteadyClock(lambda: 1000 + elapsed + error, lambda: elapsed)
    elapsed = 10
    assert clock() == 1010
    elapsed, error = 20, -60
    assert clock() == pytest.approx(1019)
    elapsed = 700
    assert clock() == 1640
