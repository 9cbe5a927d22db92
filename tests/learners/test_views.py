from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import blindfit
from blindfit import BlindfitClassifier, BlindfitRegressor, InputError, TextEncoder
from blindfit.inference.evaluator import evaluate
from blindfit.learners.contract import ExtraRows, Run, TrainingData
from blindfit.learners.self_taught import SelfTaught
from blindfit.learners.views import WeighedViews
from blindfit.problem.folds import shuffled_folds

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.BlindfitWarning")
VIEWS = [[range(1 + 20 * k, 21 + 20 * k) for k in range(4)]]
WORDS = ["the", "a", "was", "is", "very", "good", "bad", "parcel", "bill"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def rows(rng, n, telling):
    """The class shows in one view. The first column is no text's."""
    X, y = rng.normal(size=(n, 81)), np.arange(n) % 3
    X[np.arange(n), VIEWS[0][telling].start + y] += 4
    X[:, 0] = np.nan
    return X, y


def data_of(X, y, pool):
    folds, extra = shuffled_folds(3, y, None, 0), ExtraRows(pool, None, np.ones((3, len(pool))))
    return TrainingData(X, y, 3, np.ones(len(y)), folds, extra, views=VIEWS)


@pytest.mark.parametrize("student", [None, SelfTaught(align=False)])
@pytest.mark.parametrize("telling", range(4))
def test_it_finds_the_view_that_the_labels_follow(telling, student, rng):
    data = data_of(*rows(rng, 45, telling), rows(rng, 400, telling)[0])
    member, (X, y) = WeighedViews(student).train(data, Run()).members[0], rows(rng, 600, telling)
    assert (evaluate(member, X).argmax(axis=1) == y).mean() > 0.93
    sizes = np.square(member.parts[-2].weight).reshape(4, -1).sum(axis=1)
    assert sizes[telling] > 0.7 * sizes.sum()


@pytest.mark.parametrize("student", [None, SelfTaught()])
def test_no_held_out_label_reaches_its_member(student, rng):
    data = data_of(*rows(rng, 45, 1), rows(rng, 100, 1)[0])
    held = data.folds.held_out[0]
    changed = replace(data, y=np.where(held, 2 - data.y, data.y))
    before, after = (WeighedViews(student).train(each, Run()).oof for each in (data, changed))
    np.testing.assert_array_equal(before[held], after[held])
    assert not np.array_equal(before[~held], after[~held])


def texts(rng, n):
    return pd.DataFrame({"text": [" ".join(rng.choice(WORDS, 7)) for _ in range(n)]})


def test_a_default_fit_learns_a_word_and_names_none(makers, rng, tmp_path):
    X = texts(rng, 400).assign(town=rng.choice(["north", "south"], 400))
    y, X.loc[5, "text"] = X.text.str.contains("parcel"), None
    encoders = {"text": TextEncoder(makers["save_text_encoder"](tmp_path / "deep", layers=3))}
    model = BlindfitClassifier(preset="fast", cv=2, encoders=encoders, random_state=0, n_jobs=1)
    model.fit(X[:80], y[:80], X_unlabeled=X[80:300]).save(tmp_path / "model")
    status = model.leaderboard_.set_index("candidate").status
    assert status["text_views"] == status["views_student"] == status["mixed_linear"]
    loaded = blindfit.load(tmp_path / "model")
    assert loaded.score(X[300:], y[300:]) > 0.95
    assert "parcel" not in repr(loaded.fitted_)


def test_numbers_and_several_targets_learn_from_the_views(text_encoder, rng):
    X, encoders = texts(rng, 200), {"text": TextEncoder(text_encoder)}
    y = pd.DataFrame({word: X.text.str.count(word) ** 0.5 for word in ("good", "bill")})
    model = BlindfitRegressor(preset="fast", cv=2, encoders=encoders, random_state=0, n_jobs=1)
    assert model.fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.9


def test_an_encoder_gives_its_views_only_when_asked(makers, rng, tmp_path):
    folder, X = makers["save_text_encoder"](tmp_path / "deep", layers=3), texts(rng, 30)
    plain, wide = (TextEncoder(folder, views=views).fit_transform(X) for views in (None, True))
    np.testing.assert_array_equal(wide[:, :32], plain)
    lengths = [np.linalg.norm(part, axis=1) for part in np.split(wide, [32, 64, 96], axis=1)]
    np.testing.assert_allclose(lengths, 1, atol=1e-5)
    declining = BlindfitClassifier(encoders={"text": TextEncoder(folder, views=False)})
    assert "text_views" not in str(declining.plan(X, np.arange(30) % 2))
    with pytest.raises(InputError, match="views must be"):
        TextEncoder(folder, views="yes").fit()
