import math
import time

import pytest

from blindfit.runtime import deadline
from blindfit.runtime.deadline import Deadline


@pytest.mark.parametrize("pace", [10, 1000])
def test_the_work_that_fits_follows_the_pace(pace, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 0.0)
    monkeypatch.setattr(deadline, "pace", lambda: pace)
    limit = Deadline.after(10)
    limit.require(9 * pace)
    with pytest.raises(TimeoutError):
        limit.require(11 * pace)
    assert [limit.leaving(seconds * pace, 0.4).remaining for seconds in (1, 7)] == [9, 6]


def test_without_a_limit_the_pace_is_not_asked_for(monkeypatch):
    monkeypatch.delattr(deadline, "pace")
    unlimited = Deadline().leaving(1e9, 0.4).part(0.5)
    unlimited.require(1e30)
    assert unlimited.steps_left == math.inf
