import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import (
    accuracy_score,
    f1_score,
    make_scorer,
    mean_absolute_error,
    recall_score,
    roc_auc_score,
)

from blindfit.estimators import BlindfitRegressor
from blindfit.loading import load


def test_scores_agree_with_scikit_learn(run):
    frame, model = pl.read_csv("train.csv"), load("classes.blindfit")
    found = json.loads(run("evaluate classes.blindfit train.csv --json").stdout)
    scores = {score["metric"]: score["value"] for score in found["scores"]}
    assert found["value"] == pytest.approx(accuracy_score(frame["label"], model.predict(frame)))
    area = roc_auc_score(frame["label"], model.predict_proba(frame)[:, 1])
    assert scores["roc_auc"] == pytest.approx(area)
    error = mean_absolute_error(frame["count"], load("number.blindfit").predict(frame))
    assert f"{error:,.0f}" in run("evaluate number.blindfit train.csv --metric mae").stdout


def test_labels_from_a_file_and_a_class_that_is_new(run):
    frame = pl.read_csv("train.csv", infer_schema=False)
    frame.drop("label").write_csv("new.csv")
    assert "has no labels" in run("evaluate classes.blindfit new.csv", status=2).stderr
    answers = frame.select("id", label=load("classes.blindfit").predict(frame).astype(str))[10:]
    answers[0, "label"] = "other"
    answers.reverse().write_csv("answers.csv")
    result = run("evaluate classes.blindfit new.csv --labels answers.csv --json")
    assert json.loads(result.stdout)["value"] == pytest.approx(29 / 30)
    assert "no class 'other'" in result.stderr


def test_a_model_that_was_fitted_on_a_bare_array(run):
    frame = pl.read_csv("train.csv").select("count", "dose").drop_nulls()
    X, y = frame[["dose"]].to_numpy(), frame["count"].to_numpy()
    model = BlindfitRegressor(candidates=["linear"]).fit(X, y)
    model.save("m")
    frame.write_csv("t.csv")
    found = json.loads(run("evaluate m t.csv --target count --metric mae --json").stdout)
    assert found["value"] == pytest.approx(mean_absolute_error(y, model.predict(X)))


def test_training_rows_are_recognised(run):
    frame = pl.read_csv("train.csv", infer_schema=False)
    new = frame.with_columns(count=pl.col("count") + "1")
    pl.concat([frame[:7], new[7:]]).reverse().write_csv("mixed.csv")
    new.write_csv("new.csv")
    assert (
        "7 of these 40 rows were in the training"
        in run("evaluate classes.blindfit mixed.csv").stderr
    )
    assert "training data" not in run("evaluate classes.blindfit new.csv").stderr


def test_each_class_is_scored_and_the_positive_one_can_be_chosen(run):
    frame = pl.read_csv("train.csv")
    frame = frame.with_columns(label=frame["label"].shift(1).fill_null("good"))
    frame.write_csv("t.csv")
    y, predicted = frame["label"], load("classes.blindfit").predict(frame)
    for label in ("good", "mauvais é"):
        found = json.loads(
            run("evaluate classes.blindfit t.csv --metric f1 --json --positive", label).stdout
        )
        assert found["value"] == pytest.approx(f1_score(y, predicted, pos_label=label))
    recalls = [row["recall"]["value"] for row in found["per_class"]]
    assert recalls == pytest.approx(recall_score(y, predicted, average=None))
    assert sum(pair["n_rows"] for pair in found["confused"]) == (y.to_numpy() != predicted).sum()


def test_two_models_are_compared_row_by_row(run):
    run("fit train.csv --target label --drop id,dose,count --candidates linear -o blind.blindfit")
    line = "evaluate classes.blindfit train.csv --against"
    found = json.loads(run(f"{line} blind.blindfit --json").stdout)
    alone = json.loads(run("evaluate blind.blindfit train.csv --json").stdout)
    for own, other, wanted in zip(
        found["scores"], found["against"]["scores"], alone["scores"], strict=True
    ):
        sign = -1 if own["metric"] == "log_loss" else 1
        assert other["value"] == pytest.approx(wanted["value"])
        assert other["gain"]["value"] == pytest.approx(sign * (own["value"] - wanted["value"]))
    assert "classes.blindfit is better" in run(f"{line} blind.blindfit").stdout
    assert "neither model is clearly better" in run(f"{line} classes.blindfit").stdout
    assert "different things" in run(f"{line} number.blindfit", status=2).stderr


def test_a_model_of_a_users_scorer_is_evaluated_and_reported_on(run):
    frame = pl.read_csv("train.csv").drop("id", "label")
    scorer = make_scorer(lambda y, predicted: -abs(y - predicted).max())
    BlindfitRegressor(candidates=["linear"], metric=scorer).fit(
        frame.drop("count"), frame["count"]
    ).save("m")
    result = run("evaluate m train.csv")
    assert "scorer of your own" in result.stderr and "rmse" in result.stdout
    run("report m --data train.csv -o r.html")


@pytest.mark.parametrize(
    ("ours", "theirs", "tested"),
    [("abc", "ab", "abc"), ("bc", "abc", "abc"), ("ab", "abc", "ab"), ("ab", "cd", "dcab")],
)
@pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
def test_models_of_other_classes_are_compared_on_the_same_rows(run, ours, theirs, tested):
    def rows(classes, name, shift):
        pairs = [("abcd".index(c) + i / 9 + shift, c) for c in classes for i in range(8)]
        pl.DataFrame(pairs, ["x", "y"], orient="row").write_csv(name)

    rows(tested, "test.csv", 0.3)
    for name, classes in {"ours": ours, "theirs": theirs}.items():
        rows(classes, "rows.csv", 0)
        run(f"fit rows.csv --target y --candidates linear -o {name}")
    test = pl.read_csv("test.csv")
    right = {
        name: np.mean(load(name).predict(test) == test["y"].to_numpy())
        for name in ("ours", "theirs")
    }
    for metric in ("", "--metric f1_micro"):
        found = json.loads(run(f"evaluate ours test.csv --against theirs --json {metric}").stdout)
        assert {row["label"] for row in found["per_class"]} == {*ours, *tested}
        other = found["against"]["scores"][0]
        assert (found["value"], other["value"]) == pytest.approx(list(right.values()))
        assert other["gain"]["value"] == pytest.approx(right["ours"] - right["theirs"])
