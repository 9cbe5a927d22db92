import pytest
import torch
from sklearn.datasets import load_wine

from blindfit import BlindfitClassifier, BlindfitWarning
from blindfit.runtime import device as devices
from blindfit.runtime.device import resolve_device, with_cpu_fallback

OLD_CARD = RuntimeError("CUDA error: no kernel image is available\nCompile with ...")
CUBLAS = RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")


def raising(error):
    def call(*_):
        raise error

    return call


@pytest.fixture
def gpu(monkeypatch):
    """PyTorch reports a GPU, and a small product on it succeeds."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(devices, "_multiply_on", lambda _: None)


def test_auto_follows_what_pytorch_sees(gpu, monkeypatch):
    assert resolve_device("auto") == "cuda"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert resolve_device("auto") == "cpu"


@pytest.mark.parametrize("name", ["auto", "cuda", "cuda:0"])
def test_a_gpu_that_cannot_be_used_gives_way_with_its_cause(gpu, monkeypatch, name):
    monkeypatch.setattr(devices, "_multiply_on", raising(OLD_CARD))
    with pytest.warns(BlindfitWarning, match=r"\(CUDA error: no kernel image is available\)"):
        assert resolve_device(name) == "cpu"


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_fit_goes_on_where_pytorch_reports_a_gpu_that_is_not_there(monkeypatch):
    X, y = load_wine(return_X_y=True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    model = BlindfitClassifier(candidates=["nets"], preset="fast", n_jobs=1, random_state=0)
    with pytest.warns(BlindfitWarning, match="sees a GPU but cannot use it"):
        assert model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.85


@pytest.mark.parametrize(
    ("error", "message"), [(torch.OutOfMemoryError(), "out of memory"), (CUBLAS, "ALLOC_FAILED")]
)
def test_a_step_that_fails_on_the_gpu_runs_on_the_cpu(gpu, monkeypatch, error, message):
    monkeypatch.setattr(torch.cuda, "empty_cache", raising(CUBLAS))
    with pytest.warns(BlindfitWarning, match=message):
        assert with_cpu_fallback(lambda d: d if d == "cpu" else raising(error)(), "cuda") == "cpu"


def test_a_fault_that_the_cpu_has_too_is_raised(gpu):
    with pytest.raises(RuntimeError, match="shapes"), pytest.warns(BlindfitWarning):
        with_cpu_fallback(raising(RuntimeError("shapes differ")), "cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("candidate", ["nets", "periodic_nets", "mixup_nets", "autoencoder_nets"])
def test_nets_learn_on_a_gpu(candidate):
    X, y = load_wine(return_X_y=True)
    model = BlindfitClassifier(candidates=[candidate], device="cuda", random_state=0)
    assert model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.85
