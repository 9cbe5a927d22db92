import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.random_projection import GaussianRandomProjection

from blindfit.inference.composite import Foreign
from blindfit.inference.evaluator import evaluate
from blindfit.problem import representations
from blindfit.problem.representations import Deferred, Representations
from blindfit.search.representations import REPRESENTATIONS

ROWS = np.random.default_rng(0).normal(3, 2, size=(80, 8))


@pytest.fixture(scope="module")
def views():
    return Representations([0] * 8, ROWS[:30], ROWS[30:], store_rows=True)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataDimensionalityWarning")
@pytest.mark.parametrize("name", [*REPRESENTATIONS, None])
def test_a_new_row_is_finite_and_the_same_alone_as_in_a_batch(name, views):
    operation = views.view(REPRESENTATIONS.get(name)).operation
    rows = np.r_[ROWS[:2] + 1, np.zeros((1, 8)), np.full((1, 8), np.nan), np.full((1, 8), 1e6)]
    batch = evaluate(operation, rows)
    assert np.isfinite(batch).all()
    alone = [evaluate(operation, row[None])[0] for row in rows]
    np.testing.assert_allclose(alone, batch, atol=1e-6)


@pytest.mark.parametrize(
    "transformer", [StandardScaler(), MinMaxScaler(), GaussianRandomProjection(3, random_state=0)]
)
def test_scikit_learns_affine_transformers_are_fitted_on_all_rows_and_lowered(transformer, views):
    view = views.view(transformer)
    assert not any(isinstance(part, Foreign) for part in view.operation.walk())
    expected = transformer.fit_transform(ROWS)
    np.testing.assert_allclose(np.r_[view.labelled, view.unlabelled], expected, atol=1e-5)


def test_pipelines_that_begin_alike_share_those_steps(views):
    first, second = (views.view(REPRESENTATIONS[n]).operation for n in ("whitened", "leading_6"))
    assert first.parts[3] is second.parts[3]
    assert first.parts[-1] is not second.parts[-1]


def test_a_transformer_that_cannot_take_missing_values_gets_means(views):
    centre = evaluate(views.view(PCA(2)).operation, np.full((1, 8), np.nan))
    np.testing.assert_allclose(centre, 0, atol=1e-9)


def test_categories_become_indicators_and_unknown_ones_set_none():
    codes = np.array([[0.0, 5], [1, 6], [2, 7]])
    operation = Representations([3, 0], codes, codes[:0]).view(None).operation
    assert evaluate(operation, np.array([[1, 9], [np.nan, 9]])).tolist() == [
        [9, 0, 1, 0],
        [9, 0, 0, 0],
    ]


def test_short_lived_transformers_each_get_their_own_view(views):
    tops = [views.view(MinMaxScaler((0, top))).unlabelled.max() for top in range(1, 9)]
    assert tops == pytest.approx(range(1, 9))


@pytest.mark.parametrize("name", ["standard", "gauss_rank", "directions_48", None])
def test_a_large_pool_is_not_copied_and_gives_the_same_rows(name, monkeypatch):
    rows = np.c_[ROWS, np.arange(80) % 3]
    rows[::7, 2] = np.nan

    def made():
        views = Representations([0] * 8 + [3], rows[:30], rows[30:])
        return views.view(REPRESENTATIONS.get(name)), views.columns_view()

    kept = made()
    monkeypatch.setattr(representations, "_KEPT_CELLS", 0)
    deferred = made()
    assert isinstance(deferred[0].on_pool, Deferred) == (name in ("standard", None))
    for view, expected in zip(deferred, kept, strict=True):
        assert view.on_pool.dtype == expected.unlabelled.dtype
        np.testing.assert_allclose(view.labelled, expected.labelled, atol=1e-6)
        np.testing.assert_allclose(view.unlabelled, expected.unlabelled, atol=1e-6)
        np.testing.assert_allclose(view.on_pool[5:99], expected.unlabelled[5:], atol=1e-6)
