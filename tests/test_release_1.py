"""What version 0.1.0 wrote, and programs written against it. Both must go on working."""

import json
import pkgutil
import runpy
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from sklearn.datasets import load_wine

import blindfit
from blindfit.cli import app, main
from blindfit.inference.composite import chain
from blindfit.inference.rows import Affine, Softmax
from blindfit.learners.contract import train_each_fold
from blindfit.studies import load_candidate

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")

RELEASE = Path(__file__).parent / "stored" / "release_1"
MAKE = runpy.run_path(str(RELEASE / "make.py"))
INTERFACE = json.loads((RELEASE / "interface.json").read_text())
CHANGED_DEFAULTS = ("store_rows", "by_class")  # The changelog has the steps.
MODELS = ["classifier", "regressor", "romaszko", "jahrer", "jahrer_regressor"]


def features(name):
    return pd.read_parquet(RELEASE / f"{name}.parquet").drop(columns=["amount", "label"])


def command(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main([str(argument) for argument in arguments])
    assert not stopped.value.code


def assert_as_recorded(model, name):
    record = json.loads((RELEASE / f"{name}.json").read_text())
    for method, wanted in record["results"].items():
        found = getattr(model, method)(features("new"))
        if found.dtype.kind == "f":
            np.testing.assert_allclose(found, wanted, rtol=1e-6, atol=1e-8)
        else:
            assert found.tolist() == wanted
    np.testing.assert_array_equal(model.oof_predictions_, record["oof"])
    assert {key: getattr(model.estimate_, key) for key in record["estimate"]} == record["estimate"]
    assert list(model.summary_.notices) == record["notices"]
    assert list(model.leaderboard_.candidate) == record["candidates"]


@pytest.mark.parametrize("name", MODELS)
def test_a_model_opens_whole_and_survives_another_save(name, tmp_path):
    model = blindfit.load(RELEASE / f"{name}.blindfit")
    assert_as_recorded(model, name)
    model.save(tmp_path / "again")
    assert_as_recorded(blindfit.load(tmp_path / "again"), name)


@pytest.mark.parametrize(("target", "flags"), [("label", ["--proba"]), ("amount", [])])
def test_a_model_from_the_command_line_writes_the_same_predictions(target, flags, tmp_path):
    model, output = RELEASE / f"command_{target}.blindfit", tmp_path / "predictions.csv"
    flags = [*flags, "--coverage=0.8", "--unfamiliar"]
    command("predict", model, RELEASE / "new.csv", *flags, "-o", output)
    found, wanted = (
        pd.read_csv(path, dtype={"sample": str}) for path in (output, model.with_suffix(".csv"))
    )
    pd.testing.assert_frame_equal(found, wanted, rtol=1e-5)


def test_a_study_resumes_with_nothing_left_to_do(tmp_path):
    study = Path(shutil.copy(RELEASE / "tune.study", tmp_path))
    labels = pd.read_parquet(RELEASE / "train.parquet").label
    options = {"X_unlabeled": features("new"), "storage": study, **MAKE["TUNING"]}
    best = blindfit.tune(features("train"), labels, **options)
    assert best == load_candidate(RELEASE / "tune.json")
    assert study.read_text().count("datetime_complete") == MAKE["TUNING"]["n_trials"]


def test_a_study_from_the_command_line_resumes_too(tmp_path):
    study = Path(shutil.copy(RELEASE / "command.study", tmp_path))
    roles = ["--target=amount", "--drop=label", "--id=sample", f"--storage={study}"]
    command("tune", RELEASE / "train.csv", *roles, *MAKE["TUNING_FLAGS"], "-o", tmp_path / "b.json")
    assert load_candidate(tmp_path / "b.json") == load_candidate(RELEASE / "command.json")
    assert study.read_text().count("datetime_complete") == MAKE["TUNING"]["n_trials"]


def breaks(released, current):
    """How a call that suited the `released` parameters could fail or change its meaning now."""
    by_name = {name: (i, kind, default) for i, (name, kind, default) in enumerate(current)}
    for position, (name, kind, default) in enumerate(released):
        if name not in by_name:
            yield f"{name} is gone"
            continue
        new_position, new_kind, new_default = by_name.pop(name)
        if kind != "KEYWORD_ONLY" and (new_position, new_kind) != (position, kind):
            yield f"{name} has moved"
        if default is not None and new_default != default and name not in CHANGED_DEFAULTS:
            yield f"{name} has another default"
    for name, (_, kind, default) in by_name.items():
        if default is None and not kind.startswith("VAR_"):
            yield f"{name} is new and required"


def test_every_documented_name_takes_the_same_arguments():
    found = []
    for path, released in INTERFACE["names"].items():
        thing = pkgutil.resolve_name(f"blindfit.{path}")
        if released:
            found += [f"{path}: {cause}" for cause in breaks(released, MAKE["parameters"](thing))]
    assert found == []


@pytest.mark.parametrize("name", INTERFACE["flags"])
def test_every_command_keeps_its_flags(name):
    parameters = typer.main.get_command(app).commands[name].params
    flags = {flag for parameter in parameters for flag in parameter.opts + parameter.secondary_opts}
    assert set(INTERFACE["flags"][name]) - flags == set()


@dataclass(frozen=True)
class NearestMean:
    """The learner of the release's contributing page."""

    def train(self, data, run, resume=None):
        def fit(fold):
            X, targets, weights = data.fold_rows(fold)
            members = targets * weights[:, None]
            means = X.T @ members / np.maximum(members.sum(axis=0), 1e-9)
            return chain(Affine(means, -0.5 * (means**2).sum(axis=0)), Softmax())

        return train_each_fold(fit, data, run, resume)


def test_a_learner_written_for_the_release_races_and_saves(tmp_path):
    X, y = load_wine(return_X_y=True)
    mine = blindfit.Candidate("nearest_mean", "standard", NearestMean())
    model = blindfit.BlindfitClassifier(candidates=[mine], n_jobs=1, random_state=0).fit(X, y)
    model.save(tmp_path / "m")
    assert blindfit.load(tmp_path / "m").score(X, y) > 0.9
