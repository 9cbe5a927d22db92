import os
import subprocess
import sys

import joblib
import numpy as np
import pytest
from sklearn.datasets import load_iris
from threadpoolctl import threadpool_info, threadpool_limits

from blindfit import BlindfitClassifier
from blindfit.runtime.threads import limited, thread_count


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delitem(sys.modules, "distributed", raising=False)
    with threadpool_limits(8, user_api="openmp"):
        yield


@pytest.mark.parametrize(("n_jobs", "threads"), [(None, 8), (2, 2), (99, 8), (-1, 8), (-3, 6)])
def test_n_jobs_may_be_any_kind_of_whole_number(eight_cores, n_jobs, threads):
    for value in [n_jobs] if n_jobs is None else [n_jobs, np.int64(n_jobs), np.int8(n_jobs)]:
        assert (thread_count(value), type(thread_count(value))) == (threads, int)


def test_a_fit_takes_n_jobs_from_a_numpy_grid():
    X, y = load_iris(return_X_y=True)
    model = BlindfitClassifier(candidates=["linear"], n_jobs=np.int64(2), random_state=0)
    assert model.fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("text", "threads"), [("1", 1), (" 3,2", 3), ("99", 8), ("0", 8), ("x", 8)]
)
def test_omp_num_threads_is_a_limit(eight_cores, monkeypatch, text, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", text)
    assert thread_count() == thread_count(-1) == thread_count(8) == threads


def test_the_variable_that_a_local_cluster_leaves_behind_is_not(eight_cores, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", object())
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 8


def test_threadpool_limits_is_a_limit(eight_cores):
    with threadpool_limits(3):
        assert thread_count() == 3


def test_a_lower_limit_on_blas_alone_is_kept(eight_cores):
    with threadpool_limits(1, user_api="blas"), limited(thread_count()):
        assert thread_count() == 8
        assert {p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"} <= {1}


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_the_workers_of_a_parallel_loop_share_the_cores(backend, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    counts = joblib.Parallel(2, backend=backend)(joblib.delayed(thread_count)() for _ in range(2))
    assert sum(counts) <= max(2, joblib.cpu_count())


def test_a_loop_that_is_not_parallel_takes_nothing_away(eight_cores):
    assert joblib.Parallel(1)([joblib.delayed(thread_count)()]) == [8]


def test_a_fit_on_a_cpu_needs_no_pytorch_and_limits_it_if_it_comes_later():
    script = """
import sys
from sklearn.datasets import load_iris
from blindfit import BlindfitClassifier
from blindfit.runtime import device, threads
device._has_driver = lambda: False
BlindfitClassifier(candidates=["whitened_nets"], preset="fast").fit(*load_iris(return_X_y=True))
assert "torch" not in sys.modules
with threads.limited(1):
    import torch
    before = torch.get_num_threads()
    threads.limit_torch()
    assert torch.get_num_threads() == 1
assert torch.get_num_threads() == before
"""
    two = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), "2")
    subprocess.run([sys.executable, "-c", script], env=os.environ | two, check=True)
