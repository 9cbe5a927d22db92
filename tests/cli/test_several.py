"""Several targets, through every command."""

import json

import numpy as np
import polars as pl
import pytest

import blindfit

TARGETS = "--target amount --target flag --target grade"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, run):
    """A folder with `all.csv`, `new.csv` and a model of three kinds of target, and its summary."""
    folder, rng = tmp_path_factory.mktemp("several"), np.random.default_rng(0)
    for name in ("all", "new"):
        a, b = rng.normal(size=(2, 90)).round(3)
        columns = {"id": [f"{name}{i}" for i in range(90)], "a": a, "b": b}
        columns["amount"] = (3 * a + b + 0.2 * rng.normal(size=90)).round(2)
        columns["flag"] = np.where(a + b > -0.5, "yes", "no")
        columns["grade"] = np.digitize(b - a, [-0.6, 0.6]) + 1
        frame = pl.DataFrame(columns)
        frame[np.arange(0, 90, 5), "amount"], frame[np.arange(1, 90, 4), "grade"] = None, None
        frame.write_csv(folder / f"{name}.csv")
    line = f"fit {folder}/all.csv {TARGETS} --id id --preset fast --cv 3 --n-jobs 1 -o {folder}/m"
    return folder, run(line).stdout


@pytest.fixture(autouse=True)
def copies(folder, fitted):
    for path in fitted[0].iterdir():
        (folder / path.name).write_bytes(path.read_bytes())


def test_the_summary_has_each_targets_task_and_estimate(run, fitted):
    model = blindfit.load("m")
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert "Regression of 'amount'" in fitted[1] and "Classification of 'grade'" in fitted[1]
    for text in (fitted[1], run("inspect m").stdout):
        for name, estimate in zip(model.targets_, model.estimate_, strict=True):
            (line,) = (line for line in text.splitlines() if line.startswith(f"  {name} "))
            assert all(f"{v:#.4g}" in line for v in (estimate.value, estimate.low, estimate.high))
    found = json.loads(run("inspect m --json").stdout)["targets"]
    assert [(t["target"], t["n_labelled"], t["classes"]) for t in found] == [
        ("amount", 72, None),
        ("flag", 90, ["no", "yes"]),
        ("grade", 67, [1, 2, 3]),
    ]
    assert "The methods that were tried" in run("inspect m --target grade").stdout


def test_predict_writes_each_targets_columns(run):
    model, X = blindfit.load("m"), pl.read_csv("new.csv")
    X.select("b", "a", "id").write_csv("bare.csv")
    rows = run("predict m bare.csv --coverage 0.8 --unfamiliar").rows
    assert " ".join(rows[0]) == (
        "id amount amount_low amount_high flag flag_set grade grade_set unfamiliar"
    )
    assert [row["grade"] for row in rows] == list(map(str, model.predict(X)[:, 2]))
    result = run("predict m new.csv --proba")
    assert " ".join(result.rows[0]) == "id amount flag grade_1 grade_2 grade_3"
    assert "'flag' holds the probability of 'yes'" in result.stderr
    found = [float(row["flag"]) for row in result.rows]
    np.testing.assert_allclose(found, model.predict_proba(X)[1][:, 1], atol=1e-6)


def test_evaluate_scores_each_target_on_its_own_labels(run):
    scores = json.loads(run("evaluate m new.csv --metric mae --json").stdout)["targets"]
    assert [(s["metric"], s["n_rows"]) for s in scores] == [
        ("mae", 72),
        ("accuracy", 90),
        ("accuracy", 67),
    ]
    for score in scores:
        line = f"evaluate m new.csv --json --target {score['target']} --metric {score['metric']}"
        assert json.loads(run(line).stdout)["value"] == pytest.approx(score["value"])
    assert scores[0]["value"] < 0.5 and scores[2]["value"] > 0.8
    pl.read_csv("all.csv").drop("flag").write_csv("seen.csv")
    notes = run("evaluate m seen.csv").stderr
    assert "No row has a label of 'flag'" in notes and "in the training data of m" in notes


def test_a_file_of_labels_is_joined_to_the_target_that_it_names(run):
    table = pl.read_csv("all.csv")
    table.drop("flag", "grade").write_csv("rows.csv")
    table.select("id", "flag")[:50].write_csv("flags.csv")
    table.select("id", "grade").reverse().write_csv("grades.csv")
    line = f"fit rows.csv {TARGETS} --id id --candidates linear -o n --json --labels grades.csv"
    found = json.loads(run(line, "--labels", "flags.csv").stdout)["targets"]
    assert [target["n_labelled"] for target in found] == [72, 50, 67]
    assert found[2]["estimate"]["value"] > 0.8
    table.select("id", label="flag").write_csv("flags.csv")
    assert "no column named like a target" in run(line, "--labels", "flags.csv", status=2).stderr


def test_the_report_has_a_section_for_each_target(run, folder):
    run("report m --data new.csv -o r.html")
    page = (folder / "r.html").read_text("utf-8")
    assert page.count("<h3>Importance of the columns") == page.count('<h2 id="target-') == 3
    assert all(
        f"{each.low:.4g} to {each.high:.4g}" in page for each in blindfit.load("m").estimate_
    )


def test_decide_takes_one_target_out_as_a_model_of_its_own(run):
    assert "Name one with --target" in run("decide m --recall 0.9", status=2).stderr
    run("decide m --recall 0.9 --target flag -o flag.blindfit")
    assert list(run("predict flag.blindfit new.csv").rows[0]) == ["id", "flag"]
    assert blindfit.load("flag.blindfit").decision_.recall.value >= 0.9


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"tune all.csv {TARGETS} -o t.json", "tune takes one --target"),
        (f"fit all.csv {TARGETS} --recipe jahrer -o n", "--recipe jahrer takes one --target"),
        ("fit all.csv --target flag --target=flag -o n", "given twice"),
        ("fit all.csv --target flag --target id --id id -o n", "'id' is the target"),
        (f"fit all.csv {TARGETS} --drop id --metric f1 -o n", "Target 'grade': For 3 classes"),
        ("distill m new.csv -o n", "distill works on one target"),
        ("evaluate m new.csv --against m", "--against works on one target"),
        ("inspect m --target size", "no target 'size'"),
        ("inspect classes.blindfit --target flag", "has one target"),
    ],
)
def test_what_does_not_apply_is_refused(run, line, message):
    assert message in run(line, status=2).stderr
