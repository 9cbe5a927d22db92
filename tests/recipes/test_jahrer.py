import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from blindfit import InputError, load
from blindfit.features.autoencoder import DenoisingAutoencoder
from blindfit.recipes import Jahrer, JahrerRegressor, jahrer

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
Z = np.random.default_rng(0).normal(size=(900, 4))
X, amounts = np.exp(3 * Z), Z[:, 0] - Z[:, 1]
X[::11, 3] = np.nan
classes = np.where(amounts > 0, "up", "down")


def small(kind=Jahrer, **options):
    sizes = {"autoencoder_layer_sizes": (32, 32), "hidden_layer_sizes": 32}
    counts = {"n_nets": 2, "autoencoder_epochs": 2, "max_epochs": 15, "n_folds": 2}
    return kind(random_state=0, **sizes | counts | options)


@pytest.fixture(autouse=True)
def few_trees(monkeypatch):
    monkeypatch.setattr(jahrer, "_LEAVES", (2, 8))
    monkeypatch.setattr(jahrer, "_STAGES", 3)


@pytest.mark.parametrize("kind", [Jahrer, JahrerRegressor])
def test_estimator_checks(monkeypatch, kind):
    monkeypatch.setattr(jahrer, "_LEAVES", (4,))
    monkeypatch.setattr(jahrer, "_STAGES", 1)
    check_estimator(small(kind, n_nets=1, max_epochs=4, n_jobs=1), on_skip=None)


@pytest.mark.parametrize(("kind", "y"), [(Jahrer, classes), (JahrerRegressor, amounts)])
def test_blends_equally_learns_saves_and_loads(tmp_path, monkeypatch, kind, y):
    seen, fit = [], DenoisingAutoencoder.fit
    monkeypatch.setattr(
        DenoisingAutoencoder, "fit", lambda m, X, **k: seen.append(X) or fit(m, X, **k)
    )
    model = small(kind, n_nets=5).fit(X[:300], y[:300], X_unlabeled=X[300:500])
    assert [rows.shape for rows in seen] == [(500, 4)] * 5
    np.testing.assert_allclose(seen[0][:, :3].std(axis=0), 1, atol=0.02)
    board = model.leaderboard_
    assert sorted(name[:3] for name in board.candidate) == ["lig"] + ["net"] * 5
    assert board.weight.tolist() == [1 / 6] * 6
    assert model.score(X[500:], y[500:]) > 0.9
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(X), model.predict(X))


def test_boosting_is_tuned_to_the_table():
    def chosen(y):
        board = small(JahrerRegressor, n_nets=1, max_epochs=1).fit(X, y).leaderboard_
        return next(name for name in board.candidate if name.startswith("lightgbm"))

    assert chosen(np.random.default_rng(1).normal(size=900)) == "lightgbm, 2 leaves, 50 rounds"
    assert chosen(Z[:, 0] * Z[:, 1]) == "lightgbm, 8 leaves, 150 rounds"


def test_the_thread_count_and_a_cluster_change_nothing():
    distributed = pytest.importorskip("distributed")
    loopback = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    expected = small(n_jobs=1).fit(X[:100], classes[:100]).predict_proba(X)
    with distributed.Client(processes=False, n_workers=2, **loopback):
        found = small().fit(X[:100], classes[:100]).predict_proba(X)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_ctrl_c_blends_the_parts_that_had_finished(interrupt_at):
    interrupt_at(0.6)
    model = small().fit(X[:200], classes[:200])
    assert model.summary_.interrupted
    assert model.leaderboard_.weight.tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    "option",
    [
        {"autoencoder_layer_sizes": ()},
        {"hidden_layer_sizes": -1},
        {"n_folds": 901},
        {"n_nets": 0},
        {"metric": "rmse"},
    ],
)
def test_wrong_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        small(**option).fit(X, classes)
