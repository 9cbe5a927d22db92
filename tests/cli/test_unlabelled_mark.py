"""scikit-learn marks unlabelled rows with -1, which must not be learned as an amount."""

import json

import numpy as np
import polars as pl
import pytest

FIT = "fit t.csv --target y --candidates linear --json -o m.blindfit"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(y):
        pl.DataFrame({"x": np.sin(np.arange(len(y))), "y": y}).write_csv("t.csv")

    return write


def test_many_classes_and_mostly_minus_one_are_refused_and_the_remedies_work(run, write):
    write([*range(26)] * 3 + [-1] * 200)
    assert "200 of 278 rows have the label -1" in run(FIT, status=2).stderr
    found = json.loads(run(f"{FIT} --na -1").stdout)
    assert (found["n_labelled"], len(found["per_class"])) == (78, 26)
    assert json.loads(run(f"{FIT} --task regression").stdout)["n_labelled"] == 278


@pytest.mark.parametrize("y", [[*range(-1, 40)], [*range(-2, 30)] + [-1] * 60])
def test_minus_one_is_otherwise_an_amount(run, write, y):
    write(y)
    assert json.loads(run(FIT).stdout)["estimate"]["metric"] == "rmse"
