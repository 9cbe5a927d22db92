import json
import re
import shlex
from itertools import permutations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

from blindfit.cli.options import with_corrections
from blindfit.io.datasets import TrainingFiles
from blindfit.io.table import ReadOptions
from blindfit.tables.roles import Roles

N = 60
ANN = ["a", "b", "c"] * (N // 3)
DISPUTED = list(range(0, 48, 4))
BOB = ["d" if row in DISPUTED else label for row, label in enumerate(ANN)]
BOTH = "rows.csv --id id --target y --labels ann.csv --labels bob.csv"


def save(name, labels, **more):
    pairs = labels if isinstance(labels, dict) else dict(enumerate(labels))
    pl.DataFrame({"id": [f"r{row}" for row in pairs], "y": [*pairs.values()]} | more).write_csv(
        name
    )


def read(*labels, corrections=None, id="id", at_random=False):
    files = with_corrections(list(labels), corrections)
    return TrainingFiles(
        ["rows.csv"], ReadOptions(), Roles("y", id), label_files=files, at_random=at_random
    )


def fill(name, label):
    sheet = pl.read_csv(name, infer_schema=False)
    sheet.with_columns(pl.col("y").fill_null(label)).write_csv(name)


@pytest.fixture(autouse=True)
def people(folder):
    x = np.random.default_rng(0).normal(np.arange(100) % 3, 0.3).round(3)
    pl.DataFrame({"id": [f"r{row}" for row in range(100)], "x": x}).write_csv("rows.csv")
    save("ann.csv", ANN)
    save("bob.csv", BOB)


def test_each_pair_is_compared_on_the_rows_that_both_label(run):
    save("eve.csv", dict.fromkeys(range(57, 70), "a"))
    found = json.loads(run(f"agreement {BOTH} --labels eve.csv --json").stdout)
    both, with_eve, _ = found["pairs"]
    assert (both["n_rows"], both["share_equal"]) == (N, 0.8)
    assert both["kappa"] == pytest.approx(cohen_kappa_score(ANN, BOB))
    assert (with_eve["second"], with_eve["n_rows"], with_eve["kappa"]) == ("eve.csv", 3, None)
    assert [each["id"] for each in found["conflicts"]] == [f"r{r}" for r in [*DISPUTED, 58, 59]]
    assert found["conflicts"][1]["row"] == "rows.csv, line 6"
    assert found["conflicts"][1]["labels"] == [
        {"label": "b", "file": "ann.csv", "place": "ann.csv, line 6"},
        {"label": "d", "file": "bob.csv", "place": "bob.csv, line 6"},
    ]


def test_amounts_are_compared_by_their_differences(run):
    a = np.arange(N) + 0.5
    b = a + 2 * (np.arange(N) % 2)
    save("ann.csv", a.tolist())
    save("bob.csv", [f"{value:.2f}" for value in b])
    (pair,) = json.loads(run(f"agreement {BOTH} --json").stdout)["pairs"]
    lin = 2 * np.cov(a, b, bias=True)[0, 1] / (a.var() + b.var() + 1)
    assert (pair["kappa"], pair["share_equal"], pair["mean_absolute_difference"]) == (None, 0.5, 1)
    assert pair["concordance"] == pytest.approx(lin)


def test_one_class_has_no_kappa(run):
    save("ann.csv", ["a"] * 9)
    save("bob.csv", ["a"] * 9)
    assert "all of these labels are alike" in run(f"agreement {BOTH} -o none.csv").stdout
    assert not Path("none.csv").exists()


@pytest.mark.parametrize(
    "command",
    [
        f"fit {BOTH} --candidates linear -o m.blindfit",
        f"fit {BOTH} --dry-run",
        "count train.csv --model classes.blindfit --labels other.csv --at-random",
        "evaluate classes.blindfit train.csv --labels other.csv",
    ],
)
def test_other_commands_give_every_conflict_in_json(run, table, command):
    Path("other.csv").write_text("id,label\n" + "".join(f"{r[0]},odd\n" for r in table[1:13]))
    (found,) = json.loads(run(f"{command} --json").stdout)["agreement"]
    assert (len(found["pairs"]), len(found["conflicts"])) == (1, 12)


def test_the_notice_leads_to_a_sheet_that_settles_everything(run):
    said = " ".join(run(f"suggest {BOTH}").stderr.split())
    assert "agree on 48 of the 60 rows that both label (Cohen's kappa 0.73)" in said
    assert "r0 ('a' in ann.csv, line 2, 'd' in bob.csv, line 2)" in said
    assert "and 9 more" in said
    run("", *shlex.split(re.search("`blindfit (agreement .*?)`", said)[1]))
    assert pl.read_csv("conflicts.csv")["in bob.csv"].to_list() == ["d"] * 12
    fill("conflicts.csv", "e")
    assert "has been edited" in run(f"agreement {BOTH} -o conflicts.csv", status=2).stderr
    (before,) = read("ann.csv", "bob.csv").agreements
    for training in (
        read("ann.csv", "bob.csv", corrections=["conflicts.csv"]),
        read("conflicts.csv", "ann.csv", "bob.csv"),
    ):
        assert np.flatnonzero(training.y == "e").tolist() == DISPUTED
        (after,) = training.agreements
        assert (after.conflicts, after.overruled) == ([], {"conflicts.csv": 12})
        assert after.pairs == before.pairs


def test_conflicts_are_settled_without_ids_and_after_sorting(run):
    rows = pl.read_csv("rows.csv").select("x")
    rows.with_columns(y=pl.Series(ANN + [None] * 40)).write_csv("rows.csv")
    pl.DataFrame({"y": BOB + ["a"] * 40}).write_csv("bob.csv")
    run("agreement rows.csv --target y --labels bob.csv -o conflicts.csv")
    fill("conflicts.csv", "e")
    pl.read_csv("conflicts.csv").reverse().write_csv("conflicts.csv")
    y = read("bob.csv", corrections=["conflicts.csv"], id=None).y
    assert np.flatnonzero(y == "e").tolist() == DISPUTED


def test_a_settled_conflict_leaves_other_rows_of_its_id_alone(run):
    Path("rows.csv").write_text("id,x,y\nr0,1,a\nr0,2,b\nr1,3,b\n")
    save("bob.csv", ["a"])
    run("agreement rows.csv --id id --target y --labels bob.csv -o conflicts.csv")
    fill("conflicts.csv", "e")
    assert read("bob.csv", corrections=["conflicts.csv"]).y.tolist() == ["a", "e", "b"]


def test_the_majority_counts_and_a_tie_favours_nobody():
    save("eve.csv", {0: "d", 4: "b", 8: "z"})
    each = [read(*files).y.tolist() for files in permutations(["ann.csv", "bob.csv", "eve.csv"])]
    assert all(y == each[0] for y in each)
    assert (each[0][0], each[0][4]) == ("d", "b")
    save("ann.csv", ["a"] * 100)
    save("bob.csv", ["b"] * 100)
    training = read("ann.csv", "bob.csv", "./bob.csv", at_random=True)
    assert 38 <= (training.y == "a").sum() <= 62
    assert training.at_random.all()


def test_a_count_keeps_its_disputed_rows_and_says_so(run):
    said = " ".join(run(f"count {BOTH} --at-random").stdout.split())
    assert "The labellers disagreed on 12 rows" in said
    assert re.search("random sample of 60 ", said), said


def test_a_correction_keeps_how_its_row_was_picked():
    save("ann.csv", "aab", blindfit_at_random=["yes", "no", None])
    save("fixes.csv", "zzz", blindfit_at_random=["no", None, "no"])
    training = read("ann.csv", corrections=["fixes.csv"], at_random=True)
    assert training.y[:3].tolist() == ["z", "z", "z"]
    assert training.at_random[:3].tolist() == [True, False, True]


def test_corrections_that_differ_are_a_conflict_too(run):
    save("one.csv", {1: "x"})
    save("two.csv", {1: "z"})
    both = "--corrections one.csv --corrections two.csv"
    run(f"agreement rows.csv --id id --labels ann.csv {both} -o last.csv")
    assert pl.read_csv("last.csv").select("in one.csv", "in two.csv").rows() == [("x", "z")]
    fill("last.csv", "w")
    assert read("ann.csv", corrections=["last.csv", "one.csv", "two.csv"]).y[1] == "w"


def test_labels_that_a_check_copies_are_no_second_opinion(run):
    run(f"suggest {BOTH} --check -n 30 -o check.csv")
    sheet = pl.read_csv("check.csv")
    drawn = {int(name[1:]) for name in sheet["id"]} & set(DISPUTED)
    assert drawn
    assert sheet.filter(pl.col("id").is_in([f"r{row}" for row in drawn]))["y"].is_null().all()
    (found,) = read("ann.csv", "bob.csv", "check.csv").agreements
    assert (len(found.pairs), len(found.conflicts)) == (1, 12)


def test_a_sheet_that_two_people_share_out_skips_no_row():
    save("ann.csv", ["a", None, "b", None], blindfit_at_random="yes")
    save("bob.csv", [None, "b", None, "a"], blindfit_at_random="yes")
    assert "bob.csv skips 2" in read("bob.csv").notices[0]
    assert read("ann.csv", "bob.csv").notices == []


def test_the_marks_in_stored_files_still_hold():
    save("ann.csv", "A")
    save("bob.csv", "B")
    save("stored.csv", "C", blindfit_overrules="mbb1df895 me1bbe0a1")
    training = read("ann.csv", "bob.csv", "stored.csv")
    assert (training.y[0], training.agreements[0].conflicts) == ("C", [])
