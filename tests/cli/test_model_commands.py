"""The commands that hand a model, or a study, to one library call."""

import json
import re
import shutil
import sys
from pathlib import Path

import onnx

from blindfit.loading import load

STUDY = "train.csv --target label --id id --n-trials 2 --max-epochs 3"


def test_inspect(run):
    assert "Needs: dose, count, site, day, ok" in run("inspect classes.blindfit").stdout
    found = json.loads(run("inspect classes.blindfit --json").stdout)
    assert (found["classes"], found["roles"]["id"]) == (["good", "mauvais é"], "id")


def test_report(run):
    run("report classes.blindfit -o plain.html")
    run("report classes.blindfit --data train.csv -o full.html")
    plain, full = (Path(name).read_text("utf-8") for name in ("plain.html", "full.html"))
    assert "Expected accuracy" in plain and len(full) > len(plain)


def test_export(run):
    run("export number.blindfit -o m.onnx")
    assert [i.name for i in onnx.load("m.onnx").graph.input] == ["dose", "site", "day", "ok"]


def test_a_tuned_candidate_goes_into_fit(run):
    run(f"tune {STUDY} --validation train.csv -o best.json")
    run("fit train.csv --target label --id id --candidates best.json,linear --cv 2 -o m")
    tuned = json.loads(Path("best.json").read_text())["name"]
    assert {tuned, "linear"} <= set(load("m").leaderboard_["candidate"])


def test_compare(run):
    shown = run(f"compare {STUDY} --cv 2 --representations standard,gauss_rank").stdout
    assert "gauss_rank" in shown and "gain" in shown


def test_demo(run):
    scores = json.loads(run("demo --digits --preset fast --time-limit 2 --json").stdout)[
        "test_accuracy"
    ]
    assert scores["blindfit"] > 0.7 and scores["logistic regression"] > 0.7


def test_the_demo_goes_from_names_to_shares(run):
    result = run("demo --preset fast")
    shown = result.stdout
    assert "multilingual" not in result.stderr
    assert shown.index("1. Name") < shown.index("2. Correct") < shown.index("3. Check")
    shares = re.findall(r"(\d+)% +(\d+)% to (\d+)% +(\d+)%", shown)
    assert len(shares) == 4
    assert all(abs(int(share) - int(true)) <= 8 for share, _, _, true in shares)


def test_without_the_extra_for_texts_the_demo_says_so_and_uses_digits(run, monkeypatch):
    for module in ("onnxruntime", "torch"):
        monkeypatch.setitem(sys.modules, module, None)
    result = run("demo --preset fast --time-limit 2")
    assert "[text]" in result.stderr and "handwritten digits" in result.stdout


def test_a_model_that_holds_rows_says_so_wherever_it_is_passed_on(run):
    shutil.copy(Path(__file__).parents[1] / "stored" / "release_2" / "handful.blindfit", "m")
    for line in ("inspect m", "export m -o m.onnx"):
        assert "holds some of your rows" in run(line).stdout
    assert "of your rows" not in run("export classes.blindfit -o m.onnx").stdout
