import tracemalloc

import numpy as np
import pytest
import torch
from sklearn.utils.estimator_checks import check_estimator

from blindfit.errors import InputError
from blindfit.features import sparse_filtering
from blindfit.features.sparse_filtering import Objective, SparseFiltering
from blindfit.runtime.backend import Backend, on_pytorch
from blindfit.runtime.deadline import Deadline

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
rng = np.random.default_rng(0)
SOURCES = rng.laplace(size=(1500, 5)) ** 3
X = SOURCES @ np.linalg.qr(rng.normal(size=(5, 5))).Q


def test_estimator_checks():
    check_estimator(SparseFiltering(3, max_iter=3, random_state=0), on_skip=None)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_unmixes_sparse_sources(device):
    fitted = SparseFiltering(5, device=device, random_state=0).fit(X)
    responses = X @ fitted.operation_.parts[1].weight
    assert np.abs(np.corrcoef(responses.T, SOURCES.T)[:5, 5:]).max(axis=1).min() > 0.99
    assert fitted.transform(X).sum(axis=1).mean() == pytest.approx(fitted.objective_, rel=1e-3)


def test_stacked_layers_give_unit_rows_alone_as_in_a_batch():
    fitted = SparseFiltering((8, 4), max_iter=10, random_state=0).fit(X)
    Z = fitted.transform(X)
    assert list(fitted.get_feature_names_out()) == [f"sparsefiltering{i}" for i in range(4)]
    np.testing.assert_allclose(np.linalg.norm(Z, axis=1), 1, atol=1e-4)
    np.testing.assert_allclose(fitted.transform(X[7:8]), Z[7:8], atol=1e-9)


def test_zero_rows_and_gaps_give_finite_output():
    rows = X[:50].copy()
    rows[0], rows[1, 2] = 0, np.nan
    assert np.isfinite(SparseFiltering(4, max_iter=5).fit_transform(rows)).all()
    assert np.isfinite(SparseFiltering(4, max_iter=5).fit_transform(np.zeros((9, 2)))).all()


def test_the_unit_of_the_table_does_not_matter():
    model = SparseFiltering(4, max_iter=5, random_state=0)
    np.testing.assert_allclose(model.fit_transform(X * 2.0**-30), model.fit_transform(X), atol=1e-5)


def test_a_memory_mapped_table_is_never_copied(tmp_path, monkeypatch):
    monkeypatch.setitem(sparse_filtering._CHUNK_CELLS, "cpu", 2**15)
    monkeypatch.setattr(sparse_filtering, "_KEPT_CELLS", 0)
    monkeypatch.setattr("blindfit.problem.rows._MOMENT_CELLS", 2**15)
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).random((20_000, 100), np.float32))
    rows = np.load(tmp_path / "rows.npy", mmap_mode="r")
    model = SparseFiltering(4, max_iter=2, device="cpu").fit(rows[:10])
    tracemalloc.start()
    model.fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 4


def test_stops_at_the_deadline_with_usable_features():
    fitted = SparseFiltering(4).fit(X, deadline=Deadline.after(0))
    assert fitted.n_iter_ == 0
    assert np.isfinite(fitted.transform(X)).all()


@pytest.mark.parametrize("bfloat16", [False, True])
def test_pytorch_fits_the_same_features(monkeypatch, bfloat16):
    expected = SparseFiltering(5, random_state=0).fit(X).objective_
    on = on_pytorch("cpu", bfloat16)
    monkeypatch.setattr(sparse_filtering, "backend_for", lambda *_, **__: on)
    fitted = SparseFiltering(5, random_state=0).fit(X)
    assert fitted.transform(X).sum(axis=1).mean() == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("size", "message"), [((4, 0), "n_components"), (10**12, "GB of memory")])
def test_wrong_sizes_are_refused(size, message):
    with pytest.raises(InputError, match=message):
        SparseFiltering(size).fit(X)


def by_autograd(rows, weights):
    weights = torch.tensor(weights).double().requires_grad_()
    features = ((torch.from_numpy(rows).double() @ weights) ** 2 + 1e-8).sqrt()
    features = features / features.norm(dim=0)
    value = (features / features.norm(dim=1, keepdim=True)).sum()
    value.backward()
    return value.item(), weights.grad.numpy()


@pytest.mark.parametrize("kept_cells", [0, 10**6])
@pytest.mark.parametrize(
    "on",
    [
        Backend(),
        on_pytorch("cpu"),
        on_pytorch("cpu", bfloat16=True),
        pytest.param(on_pytorch("cuda"), marks=needs_gpu),
    ],
)
def test_chunked_gradient_equals_autograd_on_the_whole_batch(monkeypatch, kept_cells, on):
    monkeypatch.setitem(sparse_filtering._CHUNK_CELLS, on.device, 30 * 70)
    monkeypatch.setattr(sparse_filtering, "_KEPT_CELLS", kept_cells)
    monkeypatch.setattr(sparse_filtering, "_CACHED_CELLS", 12 * 45)
    rng, tolerance = np.random.default_rng(0), 0.2 if on.bfloat16 else 1e-4
    rows, weights = rng.lognormal(size=(500, 30)).astype("f4"), rng.standard_normal((30, 12), "f4")
    objective = Objective(rows, 12, on)
    value, gradient = objective(on.put(weights))
    expected_value, expected = by_autograd(rows * objective.scale, weights)
    assert value == pytest.approx(expected_value, rel=tolerance / 100)
    assert np.linalg.norm(on.fetch(gradient) - expected) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize("on", [Backend(), on_pytorch("cpu")])
@pytest.mark.parametrize("unit", [1e-30, 1e-3, 1e30])
def test_units_and_layout_change_nothing(unit, on):
    rng = np.random.default_rng(0)
    rows, weights = rng.lognormal(size=(100, 8)).astype("f4"), rng.standard_normal((8, 4), "f4")
    _, expected = Objective(rows, 4, Backend())(weights)
    rows *= unit
    for form in (rows, rows[::-1], np.asfortranarray(rows), np.broadcast_to(rows, rows.shape)):
        gradient = on.fetch(Objective(form, 4, on)(on.put(weights))[1])
        assert np.linalg.norm(gradient - expected) < 1e-4 * np.linalg.norm(expected)
