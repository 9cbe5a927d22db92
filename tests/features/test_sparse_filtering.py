import tracemalloc

import numpy as np
import pytest
import torch
from sklearn.utils.estimator_checks import check_estimator

from blindfit.errors import InputError
from blindfit.features import sparse_filtering
from blindfit.features.sparse_filtering import Objective, SparseFiltering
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


def test_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    SparseFiltering(2, max_iter=2).fit(X)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(("size", "message"), [((4, 0), "n_components"), (10**12, "GB of memory")])
def test_wrong_sizes_are_refused(size, message):
    with pytest.raises(InputError, match=message):
        SparseFiltering(size).fit(X)


def by_autograd(rows, weights):
    weights = weights.double().requires_grad_()
    features = ((torch.from_numpy(rows).double() @ weights) ** 2 + 1e-8).sqrt()
    features = features / features.norm(dim=0)
    value = (features / features.norm(dim=1, keepdim=True)).sum()
    value.backward()
    return value.item(), weights.grad


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("kept_cells", [0, 10**6])
@pytest.mark.parametrize(("precision", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.2)])
def test_chunked_gradient_equals_autograd_on_the_whole_batch(
    monkeypatch, device, kept_cells, precision, tolerance
):
    monkeypatch.setitem(sparse_filtering._CHUNK_CELLS, device, 30 * 70)
    monkeypatch.setattr(sparse_filtering, "_KEPT_CELLS", kept_cells)
    rows = np.random.default_rng(0).lognormal(size=(500, 30)).astype(np.float32)
    weights = torch.randn(30, 12, generator=torch.Generator().manual_seed(0))
    objective = Objective(rows, 12, device, precision)
    value, gradient = objective(weights.to(device))
    expected_value, expected = by_autograd(rows * objective.scale, weights)
    assert float(value) == pytest.approx(expected_value, rel=tolerance / 100)
    assert (gradient.cpu() - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize("unit", [1e-30, 1e-3, 1e30])
def test_units_and_layout_change_nothing(unit):
    rows = np.random.default_rng(0).lognormal(size=(100, 8)).astype(np.float32)
    weights = torch.randn(8, 4, generator=torch.Generator().manual_seed(0))
    _, expected = Objective(rows, 4, "cpu", torch.float32)(weights)
    rows *= unit
    for form in (rows, rows[::-1], np.asfortranarray(rows), np.broadcast_to(rows, rows.shape)):
        _, gradient = Objective(form, 4, "cpu", torch.float32)(weights)
        assert (gradient - expected).norm() < 1e-4 * expected.norm()
