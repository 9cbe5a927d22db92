import _thread
import signal
import time

import pytest

from blindfit.runtime.deadline import Deadline
from blindfit.runtime.parallel import Workers


def test_results_come_back_in_the_order_of_the_tasks():
    with Workers(2, Deadline()) as workers:
        assert workers.map(pow, [(2, k) for k in range(9)]) == [2**k for k in range(9)]


def test_ctrl_c_that_wakes_no_wait_still_stops_a_running_task(request):
    """`interrupt_main` only sets a flag, as Ctrl-C does on Windows."""
    # A shell starts its background jobs with Ctrl-C ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    deadline, was_stopped = Deadline(), []

    def task():
        time.sleep(0.2)
        _thread.interrupt_main()
        patience = Deadline.after(10)
        while not (deadline.passed or patience.passed):
            time.sleep(0.01)
        was_stopped.append(deadline.passed)

    with pytest.raises(KeyboardInterrupt), Workers(1, deadline) as workers:
        workers.map(task, [(), ()])
    assert was_stopped == [True]
