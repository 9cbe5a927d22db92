"""The benchmark scripts that need nothing but a clone."""

import importlib
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_wine


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module


@pytest.mark.parametrize(("n", "sizes"), [(200, (50, 75, 75)), (30_000, (300, 2000, 20_000))])
def test_the_parts_of_a_split_share_no_row_and_hide_the_target(script, n, sizes):
    rows = script("rerun").split(pd.DataFrame({"a": range(n), "target": range(n)}), seed=0)
    parts = rows.X, rows.X_test, rows.unlabeled
    assert tuple(map(len, parts)) == sizes
    assert pd.concat(parts).a.is_unique and list(pd.concat(parts)) == ["a"]
    assert (rows.y == rows.X.a).all() and (rows.y_test == rows.X_test.a).all()


def test_a_fetched_table_can_be_measured(script, monkeypatch, tmp_path, capsys):
    X, y = load_wine(return_X_y=True, as_frame=True)
    monkeypatch.setattr(script("sources"), "fetch_openml", lambda **_: (X, y.astype("category")))
    script("sources").fetch("letter", tmp_path)
    assert capsys.readouterr().out == "letter: 178 x 13; our copy has 20,000 x 16\n"
    table = pd.read_parquet(tmp_path / "letter.parquet")
    assert script("rerun").means("letter", table, ["linear"], [0], None).error["linear"] < 0.1
