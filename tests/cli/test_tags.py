import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

NAMES = np.array(["billing", "delivery", "urgent"])
X = np.random.default_rng(0).normal(size=(160, 3)).round(3)
FLAGS = np.c_[X[:, 0] + X[:, 1] > 0, X[:, 0] - X[:, 1] > 0.3, X[:, 2] - X[:, 0] > 0.8]
LISTS = [NAMES[row].tolist() for row in FLAGS]
ROWS = pl.DataFrame(X, ["a", "b", "c"])
FIT = "--target label --candidates linear -o tags.blindfit"
FORMS = {
    "joined.csv": ["#".join(row) or "none" for row in LISTS],
    "json.csv": [row[0] if len(row) == 1 else json.dumps({"choices": row}) for row in LISTS],
    "lists.parquet": LISTS,
    "lists.jsonl": LISTS,
    "mixed.jsonl": [row[0] if len(row) == 1 else row for row in LISTS],
    "flags.jsonl": FLAGS.astype(int).tolist(),
}


def write(name, n_labels=80, form=None):
    labels = [*FORMS[form or name][:n_labels], *[None] * (len(X) - n_labels)]
    if name.endswith(".jsonl"):
        rows = (row | {"label": k} for row, k in zip(ROWS.to_dicts(), labels, strict=True))
        Path(name).write_text("\n".join(map(json.dumps, rows)))
    else:
        frame = ROWS.with_columns(label=pl.Series(labels))
        frame.write_csv(name) if name.endswith(".csv") else frame.write_parquet(name)


@pytest.fixture
def model(run):
    write("joined.csv")
    write("all.csv", len(X), "joined.csv")
    return run(f"fit joined.csv --tags {FIT}")


@pytest.mark.parametrize("name", FORMS)
def test_each_form_is_asked_about_and_then_read(run, name):
    write(name)
    assert "give --tags" in run(f"fit {name} {FIT}", status=2).stderr
    found = json.loads(run(f"fit --tags {name} {FIT} --json").stdout)
    assert (found["task"], found["n_labelled"], found["n_unlabeled"]) == ("tags", 80, 80)
    counts = [own["per_class"][1]["n_labels"] for own in found["targets"]]
    assert counts == FLAGS[:80].sum(axis=0).tolist()
    assert json.loads(run(f"evaluate tags.blindfit {name} --json").stdout)["value"] > 0.9


def test_a_combination_may_be_a_class(run):
    write("joined.csv")
    found = json.loads(run(f"fit joined.csv {FIT} --task classification --json").stdout)
    assert "billing#urgent" in found["classes"]


def test_an_empty_list_among_lists_of_one(run):
    FORMS["one.jsonl"] = [row[:1] for row in LISTS]
    write("one.jsonl")
    del FORMS["one.jsonl"]
    assert json.loads(run(f"fit one.jsonl --tags {FIT} --json").stdout)["n_labelled"] == 80
    write("lists.jsonl")
    found = json.loads(run(f"fit lists.jsonl --tags {FIT} --na [] --json").stdout)
    assert found["n_labelled"] == sum(map(bool, LISTS[:80]))


@pytest.mark.parametrize("output", ["p.csv", "p.xlsx", "p.parquet"])
def test_predictions_are_read_back(run, model, output):
    ROWS.write_csv("new.csv")
    run(f"predict tags.blindfit new.csv -o {output}")
    found = json.loads(run(f"evaluate tags.blindfit new.csv --labels {output} --json").stdout)
    assert (found["n_rows"], found["metric"], found["value"]) == (160, "f1_macro", 1.0)


def test_predictions_are_written_as_the_labels_were(run, model):
    said = [row["label"] for row in run("predict tags.blindfit all.csv").rows]
    assert {"(none)", "billing#delivery"} < set(said)
    assert list(run("predict tags.blindfit all.csv --proba").rows[0]) == NAMES.tolist()


def test_a_note_on_the_sets_names_its_tag(run, model):
    found = run("predict tags.blindfit all.csv --coverage 0.98 --by-class")
    assert "For 'urgent': A coverage of 0.98" in found.stderr


def test_one_tag_of_the_model(run, model):
    found = json.loads(run("evaluate tags.blindfit all.csv --target urgent --json").stdout)
    assert found["per_class"][1]["n_labels"] == FLAGS[:, 2].sum()


def test_columns_of_flags(run):
    flags = pl.DataFrame(np.where(FLAGS, "yes", "no"), NAMES.tolist())
    ROWS.hstack(flags).write_csv("flags.csv")
    targets = " ".join(f"--target {name}" for name in NAMES)
    run(f"fit flags.csv {targets} --tags --candidates linear -o tags.blindfit")
    assert "billing;delivery" in {
        row["tags"] for row in run("predict tags.blindfit flags.csv").rows
    }
    assert json.loads(run("evaluate tags.blindfit flags.csv --json").stdout)["value"] > 0.9


def test_a_sheet_with_another_separator(run, model):
    assert "(none)" in run("suggest tags.blindfit joined.csv -n 10 -o sheet.csv").stderr
    sheet = pl.read_csv("sheet.csv")
    answers = [", ".join(LISTS[row - 1]) or "none" for row in sheet["row"]]
    sheet.with_columns(label=pl.Series(answers)).write_csv("sheet.csv")
    found = json.loads(run(f"fit joined.csv --labels sheet.csv --tags {FIT} --json").stdout)
    assert (found["n_labelled"], found["classes"]) == (90, NAMES.tolist())


def test_what_takes_no_tags(run, model):
    for line in ("tune -o t.json", "fit --recipe jahrer -o r.blindfit"):
        assert "no tags" in run(f"{line} joined.csv --target label --tags", status=2).stderr
    assert "no model of tags" in run("evaluate classes.blindfit train.csv --tags", status=2).stderr


def test_count_and_report(run, model):
    run(f"fit joined.csv --tags --at-random {FIT}")
    for how in ("--model tags.blindfit", "--target label --tags"):
        found = json.loads(run(f"count joined.csv --at-random {how} --json").stdout)["counts"]
        assert [own["class"] for own in found] == NAMES.tolist()
        assert [own["share"] for own in found] == pytest.approx(FLAGS.mean(axis=0), abs=0.05)
    run("report tags.blindfit --data all.csv -o report.html")
    page = Path("report.html").read_text("utf-8")
    assert all(part in page for part in ("Expected f1_macro", "Tag shares", ">urgent</h2>"))
