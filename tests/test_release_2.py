"""What commit b0a9972 wrote: model files and studies of format 2, sheets and a labels file."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import blindfit
from blindfit.cli import main
from blindfit.studies import load_candidate

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")

RELEASE = Path(__file__).parent / "stored" / "release_2"
MAKE = runpy.run_path(str(RELEASE / "make.py"))
MODELS = sorted(path.stem for path in RELEASE.glob("*.blindfit"))
SHEETS = json.loads((RELEASE / "sheets.json").read_text())


def assert_same(found, wanted, tolerance):
    if isinstance(wanted, dict):
        assert found.keys() == wanted.keys()
        found, wanted = [found[key] for key in wanted], list(wanted.values())
    if isinstance(wanted, list):
        for pair in zip(found, wanted, strict=True):
            assert_same(*pair, tolerance)
    elif isinstance(wanted, float):
        assert found == pytest.approx(wanted, rel=tolerance, abs=tolerance, nan_ok=True)
    else:
        assert found == wanted


@pytest.mark.parametrize("name", MODELS)
def test_a_model_opens_whole_and_survives_another_save(name, tmp_path):
    """The model of texts downloads the default encoder, whose last digits vary with the CPU."""
    wanted = json.loads((RELEASE / f"{name}.json").read_text())
    model = blindfit.load(RELEASE / f"{name}.blindfit")
    model.save(tmp_path / "again")
    for each in (model, blindfit.load(tmp_path / "again")):
        found = MAKE["results"](each, MAKE["new_rows"](name))
        assert_same(found, wanted, 1e-3 if name == "texts" else 1e-5)


def test_a_study_resumes_with_nothing_left_to_do(tmp_path):
    study = Path(shutil.copy(RELEASE / "tune.study", tmp_path))
    rows = pd.read_parquet(RELEASE / "train.parquet")[:60]
    X = rows.drop(columns=MAKE["TARGETS"])
    best = blindfit.tune(X, rows.label, storage=study, **MAKE["TUNING"])
    assert best == load_candidate(RELEASE / "tune.json")
    assert study.read_text().count("datetime_complete") == MAKE["TUNING"]["n_trials"]


@pytest.mark.parametrize("name", SHEETS)
def test_a_file_of_labels_gives_each_label_to_its_row(name, tmp_path, monkeypatch):
    monkeypatch.chdir(RELEASE)
    role = "--drop=sample" if name.startswith("by_row") else "--id=sample"
    options = [role, f"--labels={name}", "--candidates=linear", "--cv=2"]
    with pytest.raises(SystemExit) as stopped:
        main(["fit", "pool.csv", *options, "-o", str(tmp_path / "m.blindfit")])
    assert not stopped.value.code
    model = blindfit.load(tmp_path / "m.blindfit")
    rows, labels = (
        np.flatnonzero(model.fitted_.head.evidence.labelled),
        model.classes_[model.fitted_.head.evidence.y],
    )
    assert dict(zip(map(str, rows), labels, strict=True)) == SHEETS[name]
