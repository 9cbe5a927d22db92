"""Real Dask clusters, on loopback."""

import logging
import os
import signal
import socket
import threading
import time

import numpy as np
import pytest
import torch
from distributed import Client, LocalCluster

from blindfit import BlindfitClassifier, BlindfitWarning, InputError
from blindfit.runtime import cluster, device
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.parallel import Workers

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
ROWS = np.random.default_rng(0).normal(size=(260, 6))
X, UNLABELLED, Y = ROWS[:80], ROWS[80:], ROWS[:80, 0] + ROWS[:80, 1] > 0


def fit():
    model = BlindfitClassifier(preset="fast", n_jobs=1, random_state=0)
    return model.fit(X, Y, X_unlabeled=UNLABELLED)


class KillOneWorker(logging.Handler):
    def __init__(self, pid):
        super().__init__()
        self.pid = pid

    def emit(self, record):
        if self.pid and record.progress.stage.startswith("trained"):
            os.kill(self.pid, signal.SIGTERM)
            self.pid = None


def test_a_cluster_gives_the_local_model_even_if_a_worker_is_killed(caplog):
    local = fit()
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as workers,
        Client(workers) as client,
    ):
        killer = KillOneWorker(min(client.run(os.getpid).values()))
        caplog.set_level(logging.INFO, "blindfit")
        logging.getLogger("blindfit").addHandler(killer)
        try:
            remote = fit()
        finally:
            logging.getLogger("blindfit").removeHandler(killer)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert killer.pid is None
    assert sum(executed.values()) >= len(remote.leaderboard_)
    assert "graph_student" in set(remote.leaderboard_.candidate)
    np.testing.assert_allclose(remote.predict_proba(ROWS), local.predict_proba(ROWS), atol=1e-5)


def test_an_unreachable_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answered"):
            cluster.connect(f"tcp://127.0.0.1:{unused.getsockname()[1]}")


@pytest.fixture
def empty():
    """A cluster with no workers yet, and its client. Workers are threads, which start at once."""
    options = {"processes": False, "protocol": "tcp://", "threads_per_worker": 1, **LOOPBACK}
    with LocalCluster(n_workers=0, **options) as workers, Client(workers, timeout=2) as client:
        yield workers, client


def powers(deadline=None):
    with Workers(1, deadline or Deadline()) as workers:
        return workers.map(pow, [(workers.share(2), 3), (3, 2)])


def test_a_cluster_that_scales_from_no_workers_is_given_a_reason_to(empty):
    empty[0].adapt(minimum=0, maximum=1, interval="50ms")
    assert powers() == [8, 9]


def test_a_late_worker_is_waited_for_with_a_warning(empty, monkeypatch):
    monkeypatch.setattr(cluster, "QUIET_WAIT_SECONDS", 0)
    threading.Timer(0.5, empty[0].scale, [1]).start()
    with pytest.warns(BlindfitWarning, match="no workers yet"):
        assert powers() == [8, 9]


def test_the_wait_for_a_worker_ends_at_the_time_limit(empty):
    with pytest.raises(InputError, match="has no workers, after"):
        powers(Deadline.after(0.2))


@pytest.mark.parametrize("closed", [0, 1], ids=["cluster", "client"])
def test_a_close_during_the_work_is_a_clear_error(empty, closed):
    empty[0].scale(1)
    with Workers(1, Deadline()) as workers:
        closing = threading.Timer(0.2, empty[closed].close)
        closing.start()
        with pytest.raises(InputError, match="client was closed, or has lost its scheduler"):
            workers.map(time.sleep, [(1,), (1,)])
    closing.join()


@pytest.mark.parametrize("closed", [0, 1], ids=["cluster", "client"])
def test_so_is_a_close_before_it(empty, closed):
    empty[closed].close()
    with pytest.raises(InputError, match="client was closed, or has lost its scheduler"):
        powers()


def test_a_tasks_own_error_passes_through(empty):
    empty[0].scale(1)
    with Workers(1, Deadline()) as workers, pytest.raises(ZeroDivisionError):
        workers.map(divmod, [(1, 0)])


@pytest.mark.parametrize("name", ["auto", "cuda"])
def test_a_worker_uses_its_gpu_though_the_client_has_none(empty, monkeypatch, name):
    def on_a_worker():
        return threading.current_thread() is not threading.main_thread()

    monkeypatch.setattr(torch.cuda, "is_available", on_a_worker)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(on_a_worker()))
    monkeypatch.setattr(device, "_multiply_on", lambda _: None)
    empty[0].scale(1)
    task = (str, device.resolve_device(name))
    with Workers(1, Deadline()) as workers:
        assert workers.map(device.with_cpu_fallback, [task]) == ["cuda"]
    assert device.with_cpu_fallback(*task) == "cpu"
