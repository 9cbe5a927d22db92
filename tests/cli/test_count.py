import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

TRUTH = {"=early": 0.25, "late": 0.75}
COUNT = "count all.csv --target kind --id id --labels kinds.csv"


@pytest.fixture(autouse=True)
def survey(folder):
    """400 rows, and a file with the labels of 80 random ones."""
    rng = np.random.default_rng(0)
    hour = rng.permutation(400) / 400
    rows = pl.DataFrame({"id": [f"r{i}" for i in range(400)], "hour": hour})
    rows = rows.with_columns(site=pl.Series(["10", "9 ", "9", None] * 100))
    delay = pl.Series(rng.random(400) / 2)  # So that no one column gives the labels away.
    rows.with_columns(delay=delay, hour=pl.col("hour") + delay).write_csv("all.csv")
    kinds = pl.Series(np.where(hour < 0.25, "=early", "late"))
    rows.select("id", kind=kinds, minutes=pl.col("hour") * 60 + 0.01)[:80].write_csv("kinds.csv")


@pytest.fixture
def model(run):
    fit = COUNT.replace("count", "fit")
    run(f"{fit} --at-random --candidates linear -o kinds.blindfit")
    return "--model kinds.blindfit"


def test_shares_are_shown_by_group_with_their_method_and_written(run):
    shown = run(f"{COUNT} --at-random --by SITE -o shares.csv").stdout
    assert "The share of each class of 'kind' in all 400 rows" in shown
    assert "80 of the 400 rows" in shown and "(empty)" in shown
    written = pl.read_csv("shares.csv")
    assert written.columns == ["group", "class", "share", "low", "high"]
    assert written["group"].to_list() == [9, 9, 10, 10, None, None]
    assert written["class"][0] == "'=early"


def test_a_saved_model_that_saw_the_labels_gives_intervals_that_hold(run, model):
    widths = []
    for confidence in (0.8, 0.99):
        found = json.loads(
            run(f"{COUNT} --at-random {model} --json --confidence {confidence}").stdout
        )
        assert (found["n_rows"], found["n_random"], found["groups"]) == (400, 80, [])
        assert f"{confidence:.0%} intervals" in found["method"]
        widths.append(found["counts"][0]["high"] - found["counts"][0]["low"])
    assert all(each["low"] < TRUTH[each["class"]] < each["high"] for each in found["counts"])
    assert widths[0] < 0.6 * widths[1] < 0.12


def test_amounts_have_a_mean(run):
    line = COUNT.replace("kind ", "minutes ")
    (found,) = json.loads(run(f"{line} --at-random --json").stdout)["counts"]
    assert found["mean"] == pytest.approx(29.935, abs=0.3) and found["high"] - found["low"] < 1


def test_a_sheet_of_random_rows_needs_no_flag_and_other_labels_are_refused(run, model):
    offered = "suggest all.csv --target kind --id id --check -n 100 -o check.csv"
    assert offered in run(f"{COUNT} {model}", status=2).stderr
    run(offered.replace("100", "60"))
    kind = (
        pl.when(pl.col("hour") - pl.col("delay") < 0.25)
        .then(pl.lit("=early"))
        .otherwise(pl.lit("late"))
    )
    pl.read_csv("check.csv").with_columns(kind=kind).write_csv("check.csv")
    found = json.loads(run(f"{COUNT} --labels check.csv {model} --json").stdout)
    assert found["n_random"] == 60 < found["n_labelled"]


def test_a_corrected_label_is_still_of_a_random_row(run, model):
    Path("fixes.csv").write_text("id,kind\nr0,other\n")
    line = f"{COUNT} --corrections fixes.csv --at-random {model} --json"
    found = json.loads(run(line).stdout)
    assert found["n_random"] == 80
    assert {each["class"]: each["share"] for each in found["counts"]}["other"] > 1 / 100


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--by sight", "no column 'sight'"),
        ("--confidence 95", "between 0 and 1"),
        ("-o kinds.csv", "would change the input"),
        ("--model classes.blindfit --text site", "--text does not apply"),
    ],
)
def test_bad_options_are_named(run, flags, message):
    assert message in run(f"{COUNT} --at-random {flags}", status=2).stderr


def test_the_report_draws_the_same_shares(run, model):
    share = json.loads(run(f"{COUNT} --at-random {model} --json").stdout)["counts"][0]["share"]
    for data in ("--data all.csv", ""):
        run(f"report kinds.blindfit {data} -o report.html")
        page = Path("report.html").read_text("utf-8")
        assert "Class shares" in page and "prediction over all rows" in page
        assert f"{share:.1%}" in page
    run("report classes.blindfit -o report.html")
    assert "Angelopoulos" not in Path("report.html").read_text("utf-8")


def test_the_report_has_the_mean_if_it_is_given_the_table(run):
    line = COUNT.replace("kind ", "minutes ").replace("count", "fit")
    run(f"{line} --at-random --candidates linear -o minutes.blindfit")
    for data, words in [
        ("", "The mean is not counted"),
        ("--data all.csv --labels kinds.csv", "The mean in all 400 rows"),
    ]:
        run(f"report minutes.blindfit {data} -o report.html")
        assert words in Path("report.html").read_text("utf-8")
