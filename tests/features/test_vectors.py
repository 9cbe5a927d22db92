import numpy as np
import pandas as pd
import pytest

from blindfit import BlindfitClassifier, TextEncoder
from blindfit.features.vectors import Balance
from blindfit.problem.dataset import prepare
from blindfit.problem.problem import build_problem
from blindfit.search.profile import Profile
from blindfit.search.representations import REPRESENTATIONS


@pytest.mark.parametrize(("n_others", "share"), [(1, 1 / 17), (100, 1 / 2)])
def test_other_columns_get_at_most_a_vectors_variance_whatever_their_units(n_others, share):
    rng = np.random.default_rng(0)
    rows = np.c_[1 + rng.normal(0, 0.01, (500, 64)), rng.uniform(0, 1e6, (500, n_others))]
    variances = Balance(vectors=[range(64)]).fit_transform(rows).var(axis=0)
    assert variances[64:].sum() / variances.sum() == pytest.approx(share, rel=0.2)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    words = rng.choice(["the", "a", "was", "is", "very", "parcel", "bill", "late"], (240, 4))
    mood, price = rng.choice(["good", "bad"], 240), rng.uniform(0, 1e5, 240)
    review = [" ".join([*row, word]) for row, word in zip(words, mood, strict=True)]
    X = pd.DataFrame({"shop": rng.choice(list("abc"), 240), "review": review, "price": price})
    X.loc[0, "review"] = None
    return X, np.char.add(mood, (price > 5e4).astype(str))


def test_the_search_knows_where_the_vector_is(table, text_encoder):
    def problem(X):
        encoders = {"review": TextEncoder(text_encoder)}
        return build_problem(prepare(X, table[1], task=None, encoders=encoders), cv=2, seed=0)

    alone, mixed = problem(table[0][["review"]]), problem(table[0])
    assert [(t.unit_rows, t.mixed) for t in map(Profile.of, (alone, mixed))] == [(1, 0), (0, 1)]
    views = [p.representations.view(REPRESENTATIONS["vectors"]).labelled for p in (alone, mixed)]
    np.testing.assert_allclose(*views, atol=1e-4)


def test_a_target_that_needs_both_a_text_and_a_number_is_learned(table, text_encoder):
    X, y = table
    encoders = {"review": TextEncoder(text_encoder)}
    model = BlindfitClassifier(preset="fast", cv=2, encoders=encoders, random_state=0, n_jobs=1)
    assert model.fit(X[:120], y[:120]).score(X[120:], y[120:]) > 0.9
