import tracemalloc

import numpy as np
import pytest
import torch
from sklearn.utils.estimator_checks import check_estimator

from blindfit.errors import InputError
from blindfit.features import sparse_objective
from blindfit.features.sparse_filtering import SparseFiltering
from blindfit.problem import column_moments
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
    monkeypatch.setitem(sparse_objective._CHUNK_CELLS, "cpu", 2**15)
    monkeypatch.setattr(sparse_objective, "_KEPT_CELLS", 0)
    monkeypatch.setattr(column_moments, "_CHUNK_CELLS", 2**15)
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
