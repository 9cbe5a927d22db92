import json
from dataclasses import replace

import polars as pl
import pytest

from blindfit.model.distillation import nets


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(nets, "_NETS", replace(nets._NETS, hidden=(16,), max_steps=100))


def test_every_command_takes_a_copy_without_an_estimate(run, folder):
    printed = run("distill classes.blindfit train.csv -o small.blindfit").stdout
    assert "of 8 rows that it did not train on" in printed
    theirs, own = (run(f"predict {name}.blindfit train.csv").rows for name in ("classes", "small"))
    assert sum(a == b for a, b in zip(theirs, own, strict=True)) >= 36
    found = json.loads(run("inspect small.blindfit --json").stdout)
    assert (found["estimate"]["value"], found["agreement"]["n_rows"]) == (None, 8)
    assert "--validation" in run("predict small.blindfit train.csv --coverage 0.8", status=2).stderr
    run("report small.blindfit --data train.csv -o r.html")
    assert "no estimate" in (folder / "r.html").read_text("utf-8")
    for line in ("inspect small.blindfit", "evaluate small.blindfit train.csv"):
        assert "nan" not in run(line).stdout.split()


def test_validation_rows_give_the_score_that_evaluate_gives(run):
    pl.read_csv("train.csv").with_columns(pl.col("dose") + 1).drop_nulls().write_csv("new.csv")
    line = "distill number.blindfit train.csv --validation new.csv -o small.blindfit --json"
    estimate = json.loads(run(line).stdout)["estimate"]
    scored = json.loads(run("evaluate small.blindfit new.csv --json").stdout)
    assert estimate["value"] == pytest.approx(scored["value"])
    assert "count_low" in run("predict small.blindfit new.csv --coverage 0.8").rows[0]


def test_a_bad_cell_is_placed_in_its_file(run, folder):
    frame = pl.read_csv("train.csv", infer_schema=False)
    frame[4, "dose"] = "much"
    frame.write_csv("pool.csv")
    assert "pool.csv, line 6" in run("distill number.blindfit pool.csv -o s", status=2).stderr
    assert not (folder / "s").exists()
