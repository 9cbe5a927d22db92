import json
import re

import numpy as np
import polars as pl
import pytest

from blindfit.loading import load
from blindfit.model.fitted import Head

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")


@pytest.mark.parametrize(
    ("flags", "aim"),
    [
        ("--recall 0.9", {"recall": 0.9}),
        ("--precision 0.6 --confidence 0.8", {"precision": 0.6, "confidence": 0.8}),
        ("--share 0.2", {"share": 0.2}),
        ("--costs 0,1;50,0", {"costs": [[0, 1], [50, 0]]}),
        ("--costs [[0,1],[50,0]]", {"costs": [[0, 1], [50, 0]]}),
        ("--costs 0,1 --costs 50,0", {"costs": [[0, 1], [50, 0]]}),
    ],
)
def test_predict_follows_the_saved_rule(run, flags, aim):
    wanted = load("classes.blindfit").decide(**aim)
    shown = json.loads(run(f"decide classes.blindfit {flags} -o d.blindfit --json").stdout)
    assert shown["decision"]["recall"]["value"] == wanted.decision_.recall.value
    predicted = [row["label"] for row in run("predict d.blindfit train.csv").rows]
    assert predicted == wanted.predict(pl.read_csv("train.csv")).tolist()
    assert all(
        "Decision" in run(line).stdout
        for line in ("inspect d.blindfit", "evaluate d.blindfit train.csv")
    )


def test_a_queue_has_the_size_asked_for_in_the_rows_given(run):
    run("decide classes.blindfit --share 0.15 --unlabeled train.csv -o d.blindfit")
    predicted = [row["label"] for row in run("predict d.blindfit train.csv").rows]
    assert predicted.count(load("d.blindfit").positive_) == 6


def test_every_column_comes_from_one_pass(run, monkeypatch):
    run("decide classes.blindfit --accuracy 0.93 -o d.blindfit")
    model, frame, passes = load("d.blindfit"), pl.read_csv("train.csv"), []
    review, sets = model.needs_review(frame), model.predict_set(frame, 0.9, by_class=True)
    outputs = Head.outputs
    monkeypatch.setattr(Head, "outputs", lambda *given: passes.append(1) or outputs(*given))
    rows = run("predict d.blindfit train.csv --coverage 0.9 --by-class --unfamiliar").rows
    assert len(passes) == 1
    assert list(rows[0]) == ["id", "label", "label_set", "review", "unfamiliar"]
    assert [row["review"] == "true" for row in rows] == review.tolist() and review.any()
    assert [row["label_set"] for row in rows] == ["|".join(model.classes_[own]) for own in sets]


def test_class_shares_need_no_aim(run):
    assert (
        "'good' 3.0%"
        in run("decide classes.blindfit --class-shares good=0.03 -o d.blindfit").stdout
    )
    wanted = load("classes.blindfit").with_class_shares([0.03, 0.97])
    rows = run("predict d.blindfit train.csv --proba --positive good").rows
    found = [float(row["label"]) for row in rows]
    np.testing.assert_allclose(found, wanted.predict_proba(pl.read_csv("train.csv"))[:, 0])


def test_class_shares_set_a_models_rule_again_unless_another_aim_is_given(run):
    run("decide classes.blindfit --costs 0,1,5,0 -o rule.blindfit")
    for aim, wanted in (("", "--costs 0,1,5,0"), ("--share 0.3", "--share 0.3")):
        again = run(f"decide rule.blindfit --class-shares good=0.1 {aim} --json").stdout
        assert (
            again == run(f"decide classes.blindfit --class-shares good=0.1 {wanted} --json").stdout
        )


def test_a_suspect_label_is_named_by_its_id_and_the_model_holds_none(run, folder):
    x = np.linspace(-1, 1, 60)
    ids = [f"S{n:03}" for n in range(60)]
    y = np.where((x > 0) ^ (x == -1), "high", "low")
    pl.DataFrame({"sample": ids, "x": x**3 + x, "y": y})[::-1].write_csv("t.csv")
    shown = run("fit t.csv --target y --id sample --candidates linear -o m.blindfit").stdout
    assert re.search(r"sample S000 +high \(.*\) +low \(", shown)
    for flags, is_named in (("", False), ("--data t.csv", True)):
        run(f"report m.blindfit -o r.html {flags}")
        assert ("<td>S000</td>" in (folder / "r.html").read_text("utf-8")) == is_named


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("decide classes.blindfit", "exactly one aim"),
        ("decide classes.blindfit --recall 0.99", "takes at least 99 labelled rows"),
        ("decide classes.blindfit --costs 0,1,5", "2 rows of 2 finite numbers"),
        ("decide classes.blindfit --class-shares 0.03", "takes CLASS=SHARE"),
        ("decide classes.blindfit --class-shares bad=0.03", "one of the labels"),
        ("decide number.blindfit --share 0.1", "needs a model of classes"),
        ("predict classes.blindfit train.csv --by-class", "and --coverage"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(run, folder, line, message):
    assert message in run(f"{line} -o out", status=2).stderr
    assert not (folder / "out").exists()
