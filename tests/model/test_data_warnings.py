import numpy as np
import pandas as pd
import pytest

from blindfit.errors import BlindfitWarning
from blindfit.model.data_warnings import data_warnings
from blindfit.problem.dataset import prepare

pytestmark = pytest.mark.filterwarnings("error::blindfit.errors.BlindfitWarning")


@pytest.fixture
def table(rng):
    return pd.DataFrame(rng.normal(size=(240, 5)), columns=list("abcde"))


def test_clean_tables_raise_nothing(classifier, regressor, table):
    signal = table.a + 0.5 * table.b
    assert classifier.fit(table, signal > 0).summary_.notices == ()
    assert regressor.fit(table, signal).summary_.notices == ()
    assert regressor.fit(table, signal.round(1)).summary_.notices == ()
    assert regressor.fit(table, signal.clip(0, 1)).summary_.notices == ()


@pytest.mark.parametrize("form", ["number", "category", "missing"])
def test_a_column_that_gives_the_class_away_is_named(classifier, table, rng, form):
    y = rng.integers(2, size=240)
    table["after"] = {
        "number": y + rng.normal(size=240) / 20,
        "category": [
            f"code{2 * k + label}" for k, label in zip(rng.integers(12, size=240), y, strict=True)
        ],
        "missing": np.where(y, np.nan, rng.normal(size=240)),
    }[form]
    with pytest.warns(BlindfitWarning, match="Column 'after' alone predicts.*--drop"):
        classifier.fit(table, y)
    assert len(classifier.summary_.notices) == 1


def test_a_column_that_gives_a_rare_class_away_is_named(classifier, rng):
    y = np.arange(5000) < 30
    with pytest.warns(BlindfitWarning, match="alone predicts"):
        classifier.fit(np.column_stack([rng.normal(size=(5000, 2)), y]), y)


def test_a_function_of_a_numeric_target_is_named(regressor, table):
    y = np.exp(3 * (table.a + table.b))
    with pytest.warns(BlindfitWarning, match="Column 'log' alone predicts"):
        regressor.fit(table.assign(log=np.log(y)), y)


def test_small_classes_are_kept_and_named(classifier, table):
    y = np.where(table.a + table.b > 0, "x", "y").astype(object)
    y[:7] = ["one"] + ["few"] * 6
    weights = np.arange(240) != 6
    with pytest.warns(BlindfitWarning, match=r"classes 'one' \(1\), 'few' \(5\)"):
        classifier.fit(table, y, sample_weight=weights)
    assert classifier.classes_.tolist() == ["few", "one", "x", "y"]


@pytest.mark.parametrize("n_classes", [0, 2, 12])
def test_a_leak_is_found_in_any_column_of_a_wide_table(rng, n_classes):
    X = rng.normal(size=(150, 6000))
    y = np.arange(150) % n_classes if n_classes else rng.normal(size=150)
    X[:, 5998] = y + 1e-3 * X[:, 0]
    dataset = prepare(X, y, task="classification" if n_classes else "regression")
    assert "Column 'x5998' alone" in data_warnings(dataset)[0]
