import json

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

OWN_COLUMNS = ["blindfit_at_random", "blindfit_row_key"]


@pytest.fixture
def pool(run):
    """The training rows without their labels, and the labels by id."""
    frame = pl.read_csv("train.csv", infer_schema=False)
    frame.drop("label").write_csv("pool.csv")
    return dict(frame.select("id", "label").rows())


def fill_in(name, answers, column="label"):
    sheet = pl.read_csv(name, infer_schema=False)
    assert sheet[column].null_count() == len(sheet)
    sheet.with_columns(sheet["id"].replace_strict(answers).alias(column)).write_csv(name)
    return set(sheet["id"])


@pytest.mark.parametrize("roles", ["--id id", "--drop id"])
def test_the_filled_in_file_goes_back_into_fit(run, roles):
    frame = pl.read_csv("train.csv", infer_schema=False)
    frame[:25].write_csv("few.csv")
    frame[25:].drop("label").write_csv("pool.csv")
    fit = f"fit few.csv --target label {roles} --unlabeled pool.csv --candidates linear -o m --json"
    run(fit)
    run("suggest m pool.csv -n 6 -o todo.csv")
    todo = pl.read_csv("todo.csv", infer_schema=False)
    assert todo["label"].to_list() == [None] * 6
    todo.with_columns(label=pl.Series(["good"] * 5 + [None])).write_csv("todo.csv")
    summary = json.loads(run(f"{fit} --labels todo.csv").stdout)
    assert (summary["n_labelled"], summary["n_unlabeled"]) == (30, 10)
    again = {row["id"] for row in run("suggest m pool.csv -n 10 --labels todo.csv").rows}
    assert len(again) == 10 and not again & set(todo["id"][:5])


@pytest.mark.parametrize(
    ("roles", "target"), [("--id id", ""), ("--drop id", ""), ("--id id", "--target kind")]
)
def test_a_job_starts_with_no_labels_and_no_model(run, pool, roles, target):
    run(f"suggest pool.csv {roles} -n 12 -o first.csv")
    first = fill_in("first.csv", pool)
    run(f"suggest pool.csv {roles} -n 28 --labels first.csv -o second.csv")
    assert fill_in("second.csv", pool) == set(pool) - first
    fit = f"fit pool.csv {roles} {target} --labels first.csv --candidates linear -o m --json"
    assert json.loads(run(fit).stdout)["n_labelled"] == 12


def test_the_sheet_shows_each_row_as_the_user_wrote_it(run):
    notes = ["=1+1", "007", "two\nlines", "@me", "x" * 40_000, "plain"]
    pl.DataFrame({"row": notes, "size": range(0, 60, 10)}).write_csv("notes.csv")
    run("suggest notes.csv --drop row -n 6 -o todo.csv")
    run("suggest notes.csv --drop row -n 6 -o todo.xlsx")
    sheet = pl.read_csv("todo.csv", infer_schema=False).sort("row")
    assert sheet.columns == ["file", "row", "label", "row_", "size", *OWN_COLUMNS]
    shown = [*notes[:4], "x" * 10_000 + "…", "plain"]
    assert sheet["row_"].to_list() == ["'=1+1", *shown[1:3], "'@me", *shown[4:]]
    book = CalamineWorkbook.from_path("todo.xlsx")
    cells = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[3] for row in sorted(cells[1:])] == shown


def test_of_a_wide_table_only_the_words_are_shown(run):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(20, 60)) * 1e-9)
    frame.with_columns(title=pl.Series(["a cat", "a dog"] * 10)).write_csv("wide.csv")
    result = run("suggest wide.csv -n 2")
    assert list(result.rows[0]) == ["file", "row", "label", "title", *OWN_COLUMNS]
    assert "omits 60 column(s)" in result.stderr


def test_texts_are_chosen_by_their_meaning(run, text_encoder):
    texts = np.repeat(["the cat sat on a mat", "good good bad", "a dog"], [30, 3, 3])
    pl.DataFrame({"body": texts}).write_csv("texts.csv")
    rows = run(f"suggest texts.csv --text body --encoder {text_encoder} -n 3").rows
    assert {row["body"] for row in rows} == set(texts)


def test_rows_for_a_number_are_random_whether_it_is_named_or_the_labels_show_it(run):
    X = np.random.default_rng(0).normal(size=(2000, 8))
    amounts = pl.Series([1.5, 2.25, 7.1] + [None] * 1997)
    pl.DataFrame(X).write_csv("none.csv")
    pl.DataFrame(X).with_columns(label=amounts).write_csv("some.csv")
    typical, named, shown = (
        np.var([[float(row[f"column_{k}"]) for k in range(8)] for row in run(line, "-n", 50).rows])
        for line in ("suggest none.csv", "suggest none.csv --task regression", "suggest some.csv")
    )
    assert typical < 0.85 < min(named, shown)


def test_a_model_suggests_no_near_copy_of_a_labelled_row(run):
    rng, tube = np.random.default_rng(0), np.arange(120) % 60
    X = pl.DataFrame(rng.normal(size=(60, 6))[tube] + 0.01 * rng.normal(size=(120, 6)))
    label = pl.Series(["a", "b"] * 25 + [None] * 70)
    X.with_columns(id=np.arange(120), label=label).write_csv("tubes.csv")
    X.with_columns(id=np.arange(120), label=label)[:40].write_csv("first.csv")
    run("fit first.csv --target label --id id --candidates linear -o m.blindfit")
    assert min(tube[int(row["id"])] for row in run("suggest m.blindfit tubes.csv -n 9").rows) >= 50


def test_find_gives_the_rows_likeliest_to_be_of_a_class(run, pool):
    assert "are labelled already" in run("suggest classes.blindfit pool.csv -n 5", status=2).stderr
    new = pl.read_csv("pool.csv", schema_overrides={"id": str}).with_columns(pl.col("count") + 99)
    new.write_csv("pool.csv")
    rows = run("suggest classes.blindfit pool.csv -n 5 --find good").rows
    assert [pool[row["id"]] for row in rows] == ["good"] * 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("classes.blindfit train.csv", "has 0 without a label"),
        ("train.csv", "has 0 without a label"),
        ("classes.blindfit", "is a model. Give the file of rows"),
        ("classes.blindfit pool.csv --drop id", "--drop does not apply with a model"),
        ("pool.csv --find good", "--find needs a model"),
        ("classes.blindfit pool.csv --find nobody", "'nobody'"),
        ("classes.blindfit pool.csv train.csv", "got 3 files"),
    ],
)
def test_what_cannot_be_done_is_refused(run, pool, arguments, message):
    assert message in run(f"suggest {arguments}", status=2).stderr
