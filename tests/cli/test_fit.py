import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.io import savemat

from blindfit.estimators import BlindfitClassifier
from blindfit.loading import load
from blindfit.runtime import progress

FIT = "fit train.csv --target label --id id --candidates linear"


def test_rows_with_one_id_are_held_out_together(run):
    rows, tube = np.random.default_rng(0).normal(size=(90, 3)), np.arange(90) // 3
    pl.DataFrame(rows).with_columns(tube=tube, label=tube % 2).write_csv("tubes.csv")
    run("fit tubes.csv --target label --id tube --candidates linear -o m.blindfit")
    assert load("m.blindfit").fitted_.head.evidence.groups.tolist() == tube.tolist()


def test_the_summary_says_what_was_read_chosen_found_and_saved(run):
    result = run(f"{FIT} --unlabeled train.csv -o m.blindfit")
    estimate = load("m.blindfit").estimate_
    for part in (
        "train.csv: 40 rows, 7 columns (comma-separated, utf-8)",
        "Columns used: 3 numeric, 1 categorical, 1 date; id 'id'",
        "Classification of 'label'",
        f"Expected accuracy on new rows: {estimate.value:.4g}",
        "Saved the model to m.blindfit",
    ):
        assert part in result.stdout
    assert result.stderr == "" and "\x1b" not in result.stdout


def test_each_option_reaches_the_estimator(run):
    flags = (
        "--preset fast --metric log_loss --cv 3 --time-limit 60 --seed 4 --n-jobs 1 --device cpu"
    )
    result = run(f"{FIT} {flags} --categorical ok --no-store-rows --verbose --json -o m.blindfit")
    model = load("m.blindfit")
    assert model.get_params() == BlindfitClassifier(
        preset="fast", metric="log_loss", cv=3, time_limit=60, random_state=4, n_jobs=1,
        device="cpu", categorical_features=["ok"], candidates=["linear"], verbose=True,
        store_rows=False,
    ).get_params()  # fmt: skip
    assert json.loads(result.stdout)["estimate"]["value"] == model.estimate_.value
    assert "%" in result.stderr


def test_the_task_for_whole_numbers_is_printed_and_can_be_overridden(run):
    Path("t.csv").write_text("x,y\n" + "".join(f"{i / 7},{i // 10}\n" for i in range(30)))
    line = "fit t.csv --target y --candidates linear -o m.blindfit"
    assert "Classification of 'y' (3 different whole numbers" in run(line).stdout
    assert "Regression of 'y'" in run(f"{line} --task regression").stdout
    assert "Regression of 'y'" in run(f"{line} --metric mae").stdout


def test_arrays_with_a_file_of_labels(run):
    X = np.random.default_rng(0).normal(size=(30, 3))
    np.save("x.npy", X)
    np.save("y.npy", X @ [1, 2, 3])
    run("fit x.npy --labels y.npy --unlabeled x.npy --candidates linear -o m.blindfit")
    found = [float(row["label"]) for row in run("predict m.blindfit x.npy").rows]
    np.testing.assert_allclose(found, load("m.blindfit").predict(X))
    assert np.corrcoef(found, X @ [1, 2, 3])[0, 1] > 0.98


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit nope.csv --target y -o classes.blindfit", "There is no file nope.csv"),
        ("fit train.csv --target lable -o classes.blindfit", "Did you mean 'label'?"),
        ("fit train.csv -o classes.blindfit", "--target"),
        (f"{FIT} --metric best -o classes.blindfit", "got 'best'"),
        (f"{FIT} -o nowhere/m.blindfit", "The folder nowhere does not exist"),
        (f"{FIT} -o ./train.csv", "would change the input train.csv"),
        (f"{FIT} -o .", "is a folder"),
        (f"{FIT} --recipe jahrer -o classes.blindfit", "--candidates does not apply to --recipe"),
        (f"{FIT} --extra train.csv -o classes.blindfit", "it needs --recipe"),
        (f"{FIT} --separator ;; -o classes.blindfit", "--separator must be"),
    ],
)
def test_bad_input_is_said_before_training_and_changes_no_file(run, folder, line, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(line, "--verbose", status=2)
    assert result.stderr.count("\n") == 1 and message in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_names_and_labels_are_neither_markup_nor_escapes(run):
    rows = "".join(f"{i / 7},{['[/bold]:smile:', chr(27) + '[2Jb'][i // 6]}\n" for i in range(12))
    Path("t.csv").write_text("x,[red]y\n" + rows)
    shown = run("fit t.csv --target [red]y --candidates linear -o m.blindfit").stdout
    assert "'[red]y'" in shown and "[/bold]:smile: (6)" in shown and r"\x1b[2Jb (6)" in shown
    assert "\x1b" not in shown + run("inspect m.blindfit").stdout


def test_a_recipe_with_extra_rows(run):
    small = "--set n_components=4 --set filter_iterations=3 --set max_epochs=2 "
    small += "--set n_restarts=1 --cv 3"
    run(f"fit train.csv --target label --id id --recipe romaszko --extra train.csv {small} -o m")
    model = load("m")
    assert (type(model).__name__, model.features, model.n_folds) == ("Romaszko", "joined", 3)
    assert len(run("predict m train.csv").rows) == 40


@pytest.mark.parametrize(("stage", "saved"), [("trained", True), ("fitting", False)])
def test_ctrl_c_saves_the_best_model_so_far(run, monkeypatch, stage, saved):
    presses = [KeyboardInterrupt]

    def report(text, *_):
        if text.startswith(stage) and presses:
            raise presses.pop()

    monkeypatch.setattr(progress, "report", report)
    result = run(f"{FIT},extra_trees --n-jobs 1 -o m.blindfit", status=130)
    assert Path("m.blindfit").exists() == saved
    if saved:
        assert "Saved the best model so far" in result.stdout
        assert load("m.blindfit").summary_.interrupted


def test_several_files_are_stacked(run):
    frame = pl.read_csv("train.csv", infer_schema=False)
    frame[:25].write_csv("a.csv")
    frame[25:, ::-1].write_csv("b.csv", separator=";")
    run("fit a.csv b.csv --target label --id id --candidates linear -o m")
    stacked, whole = load("m"), load("classes.blindfit")
    np.testing.assert_allclose(stacked.oof_predictions_, whole.oof_predictions_)
    frame[25:].drop("dose").write_csv("b.csv")
    error = run("fit a.csv b.csv --target label -o m", status=2).stderr
    assert "b.csv lacks training column 'dose'" in error


def test_a_column_that_looks_like_an_id_is_kept_on_request(run):
    Path("t.csv").write_text("day,x,y\n" + "".join(f"{i},{i % 3},{i > 20}\n" for i in range(1, 41)))
    line = "fit t.csv --target y --candidates linear -o m"
    assert "--keep" in run(line).stdout
    run(f"{line} --keep day")
    assert load("m").schema_.feature_names == ["day", "x"]


def test_blanks_that_settle_the_class_are_learned(run):
    rows = "".join(f"{i * 7 % 11},{'1' * (i % 2)},{i % 2}\n" for i in range(40))
    Path("t.csv").write_text("x,ticked,y\n" + rows)
    run("fit t.csv --target y --candidates linear -o m")
    assert load("m").estimate_.value == 1


def test_libsvm_with_features_that_a_later_file_lacks(run):
    Path("t.svm").write_text("".join(f"{i % 2} {1 + i % 2}:1 {3 + i % 5}:1\n" for i in range(30)))
    Path("new.svm").write_text("0 2:1\n0 1:1\n")
    run("fit t.svm --candidates linear -o m")
    assert run("predict m new.svm").rows == [{"label": "1"}, {"label": "0"}]


def test_arrays_and_their_labels_in_one_matlab_file(run):
    X = np.random.default_rng(0).normal(size=(30, 3))
    savemat("t.mat", {"X": X, "y": (X[:, 0] > 0).astype(int)})
    run("fit t.mat#X --labels t.mat#y --candidates linear -o m")
    assert load("m").score(X, X[:, 0] > 0) > 0.9


def test_labels_for_samples_in_columns_lead_to_transposing(run):
    X = np.random.default_rng(0).normal(size=(3, 12))
    pl.DataFrame(X).write_csv("t.csv")
    pl.DataFrame({"y": X[0]}).write_csv("y.csv")
    line = "fit t.csv --labels y.csv --candidates linear -o m"
    assert "--transpose" in run(line, status=2).stderr
    assert "12 labelled" in run(f"{line} --transpose").stdout


def test_a_time_column_orders_the_folds_though_it_looks_like_an_id(run):
    line = "fit train.csv --target label --drop day --candidates linear -o m.blindfit"
    assert "Left out as an id" in run(line).stdout
    frame = pl.read_csv("train.csv")
    frame.sample(fraction=1, shuffle=True, seed=0).write_csv("train.csv")
    assert "from earlier rows only" in run(line, "--time", "ID").stdout
    unscored = np.isnan(load("m.blindfit").oof_predictions_[:, 0])
    assert unscored.tolist() == (pl.read_csv("train.csv")["id"] < 20).to_list()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--time dya", "Did you mean 'day'"),
        ("--time day --id day", "both --time and --id"),
        ("--time day --drop d*", "both --time and --drop"),
        ("--time site", "must hold dates or numbers"),
        ("--time day --recipe jahrer", "--time does not apply"),
    ],
)
def test_a_column_that_cannot_be_the_time_is_refused(run, flags, cause):
    assert cause in run(f"fit train.csv --target label -o m {flags}", status=2).stderr


@pytest.mark.parametrize(
    ("metric", "task"), [("neg_max_error", "regression"), ("matthews_corrcoef", "classification")]
)
def test_a_scorers_name_settles_the_task(run, metric, task):
    amounts = pl.col("count") % (2 if task == "regression" else 17)  # Alone, the other task.
    pl.read_csv("train.csv").with_columns(amounts).write_csv("train.csv")
    line = f"fit train.csv --target count --metric {metric} --candidates linear -o m --json"
    found = json.loads(run(line).stdout)
    assert (found["task"], found["estimate"]["metric"]) == (task, metric)


@pytest.mark.parametrize("targets", ["--target label", "--target label --target count"])
def test_a_dry_run_says_what_the_fit_then_does_and_writes_nothing(run, targets):
    line, before = f"fit train.csv {targets} --id id --preset fast --seed 0", set(Path().iterdir())
    words, plan = run(f"{line} --dry-run -o m.blindfit"), run(f"{line} --dry-run --json")
    assert set(Path().iterdir()) == before
    assert "Learn from 40 labelled rows." in words.stdout
    assert "Gaussian process on ranked columns (ranked_kernel)" in words.stdout
    plan = json.loads(plan.stdout)
    assert len(plan["targets"]) == targets.count("--target")
    run(f"{line} -o m.blindfit")
    planned = plan["shared"] + [each for own in plan["targets"] for each in own["candidates"]]
    assert {each["name"] for each in planned} == set(load("m.blindfit").leaderboard_.candidate)


@pytest.mark.parametrize(
    ("flags", "message"), [("", "-o model.blindfit"), ("--dry-run --recipe jahrer", "--dry-run")]
)
def test_only_a_dry_run_of_the_search_needs_no_output(run, flags, message):
    assert message in run(f"fit train.csv --target label {flags}", status=2).stderr
