"""Sheets say how their rows were picked, and `fit` measures on the random ones."""

import json

import numpy as np
import polars as pl
import pytest

FIT = "fit rows.csv --target y --candidates linear -o m.blindfit --json"


@pytest.fixture
def truth(folder):
    x = np.random.default_rng(0).normal(size=(300, 2)).round(4)
    pl.DataFrame({"a": x[:, 0], "b": x[:, 1]}).write_csv("rows.csv")
    return np.where(x[:, 0] + 0.3 * x[:, 1] ** 3 > 0, "up", "down")


def fill(name, truth, skipped=()):
    sheet = pl.read_csv(name)
    labels = [None if i in skipped else truth[row - 1] for i, row in enumerate(sheet["row"])]
    sheet.with_columns(y=pl.Series(labels, dtype=pl.String)).write_csv(name)
    return sheet


def test_a_check_turns_a_guess_into_a_measurement(run, truth):
    run("suggest rows.csv --target y -n 60 -o first.csv")
    chosen = fill("first.csv", truth)
    assert set(chosen["blindfit_at_random"]) == {"no"}
    assert not json.loads(run(f"{FIT} --labels first.csv").stdout)["is_measured"]
    assert "suggest m.blindfit rows.csv --check" in run(f"{FIT[:-7]} --labels first.csv").stdout
    refusal = run("decide m.blindfit --recall 0.8 --confidence 0.9", status=2).stderr
    assert "--check -n" in refusal

    notes = run("suggest m.blindfit rows.csv --labels first.csv --check -n 40 -o check.csv").stderr
    drawn = fill("check.csv", truth)
    assert drawn["y"].null_count() == 40 and "have a label already" in notes
    assert drawn["y"].is_not_null().to_list() == [row in chosen["row"] for row in drawn["row"]]
    found = json.loads(run(f"{FIT} --labels first.csv --labels check.csv").stdout)
    assert found["is_measured"] and f"the {len(drawn)} rows that were drawn" in found["validation"]
    assert found["n_labelled"] == 100 and not found["notices"]

    more = run("suggest rows.csv --target y --labels check.csv --check -n 20").rows
    assert len(more) == 20 and not {int(row["row"]) for row in more} & set(drawn["row"])


def test_labels_that_say_nothing_measure_only_with_the_flag(run, truth):
    known = pl.Series(np.where(np.arange(300) < 50, truth, ""))
    run("suggest rows.csv --target y -n 20 -o first.csv")
    fill("first.csv", truth)
    pl.read_csv("rows.csv").with_columns(y=known).write_csv("rows.csv")
    found = json.loads(run(f"{FIT} --labels first.csv").stdout)
    assert not found["is_measured"] and "give --at-random" in " ".join(found["notices"])
    assert json.loads(run(f"{FIT} --labels first.csv --at-random").stdout)["is_measured"]


def test_skipped_random_rows_are_pointed_out_but_not_an_unfinished_end(run, truth):
    run("suggest rows.csv --target y --check -n 40 -o check.csv")
    fill("check.csv", truth, skipped=[3, 7, *range(30, 40)])
    (notice,) = json.loads(run(f"{FIT} --labels check.csv").stdout)["notices"]
    assert "skips 2 of its rows" in notice


def test_a_filled_sheet_may_be_the_table_and_a_bad_mark_is_placed(run, truth):
    run("suggest rows.csv --target y --check -n 40 -o check.csv")
    fill("check.csv", truth)
    line = "fit check.csv --target y --drop file --drop row --drop blindfit_row_key -o m.blindfit"
    run(f"{line} --candidates linear")
    assert len(json.loads(run("inspect m.blindfit --json").stdout)["columns"]) == 2
    pl.read_csv("check.csv").with_columns(blindfit_at_random=pl.lit("maybe")).write_csv("check.csv")
    assert "check.csv, line 2" in run(f"{FIT} --labels check.csv", status=2).stderr
