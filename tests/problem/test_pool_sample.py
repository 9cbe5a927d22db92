"""A fit encodes only the unlabelled rows that it will use."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

from blindfit import BlindfitClassifier, InputError, TextEncoder
from blindfit.problem.dataset import prepare
from blindfit.problem.pool_sample import EncodingBudget
from blindfit.problem.problem import build_problem
from blindfit.runtime.deadline import Deadline
from blindfit.search.catalogue import PRESETS
from blindfit.tables.encoders.encoder import Encoder
from blindfit.tables.frames import Batches

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")

X = pd.DataFrame({"review": [f"{word} {i}" for i in range(300) for word in ("good", "bad")]})
X["size"] = np.sqrt(np.arange(600))
Y = pd.Series(["up", "down"] * 100).where(np.arange(200) % 20 < 2)


@pytest.fixture
def encoded(monkeypatch):
    """The texts that reach an encoder, cached or not."""
    seen, encode = [], Encoder.encode

    def noted(self, column, cells):
        seen.extend(cells)
        return encode(self, column, cells)

    monkeypatch.setattr(Encoder, "encode", noted)
    return seen


def prepared(folder, pool, rows=50, seconds=None, table=X):
    options = {"encoders": {"review": TextEncoder(folder)}, "X_unlabeled": pool}
    budget = EncodingBudget(rows, Deadline.after(seconds))
    return prepare(table[:200], Y, task="classification", budget=budget, **options)


def test_a_fit_encodes_the_labels_and_its_presets_sample(text_encoder, encoded, monkeypatch):
    monkeypatch.setitem(PRESETS, "fast", replace(PRESETS["fast"], pool=50))
    model = BlindfitClassifier(preset="fast", candidates=["linear"], random_state=0)
    model.set_params(encoders={"review": TextEncoder(text_encoder)})
    model.fit(X[:200], Y, X_unlabeled=X[200:])
    assert len(encoded) == 20 + 50 and model.summary_.n_unlabeled == 580


@pytest.mark.parametrize("seconds", [None, 1000])
@pytest.mark.parametrize("pool", [X[200:], Batches(400, lambda: iter([X[200:201], X[201:]]))])
def test_the_sample_holds_the_rows_that_it_says(text_encoder, pool, seconds):
    dataset = prepared(text_encoder, pool, seconds=seconds)
    kept = ~dataset.skipped & ~np.pad(dataset.labelled, (0, 400))
    np.testing.assert_array_equal(dataset.unlabeled, dataset.schema.encode(X)[kept])
    assert kept.sum() == 50 and 0 < kept[:200].sum() < 50
    times = build_problem(dataset, cv=TimeSeriesSplit(2), seed=0).times[1]
    assert times[np.isfinite(times)].tolist() == np.flatnonzero(kept[:200]).tolist()


def test_encoding_stops_at_the_deadline(text_encoder, encoded, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: len(encoded))
    monkeypatch.setattr(time, "monotonic", lambda: len(encoded))
    assert 150 < len(prepared(text_encoder, X[200:], rows=1000, seconds=200).unlabeled) <= 180


@pytest.mark.parametrize(
    ("row", "place"), [(40, "^Column"), (150, "^Column"), (450, "^In the unl")]
)
def test_a_bad_cell_is_named_by_its_own_row(text_encoder, row, place):
    table = X.assign(review=X.review.mask(X.index == row, "a " * 60_000))
    with pytest.raises(InputError, match=rf"{place}.*row {row % 200 + 200 * (row > 400)} "):
        prepared(text_encoder, table[200:], rows=1000, table=table)
