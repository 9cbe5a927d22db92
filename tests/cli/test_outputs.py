"""No command replaces labels or a study, and an interrupted one replaces nothing."""

import json
import os
import shutil
import signal
from pathlib import Path

import polars as pl
import pytest
from xlsxwriter import Workbook

from blindfit import load
from blindfit.cli import main
from blindfit.runtime import progress
from blindfit.studies.hyperband import Hyperband

RELEASE = Path(__file__).parents[1] / "stored" / "release_2"
FIT = "fit train.csv --target label --id id --candidates linear"
TUNE = "tune train.csv --target label --id id --n-trials 1 --max-epochs 1 --cv 2 --n-jobs 1"
PREDICT = "predict classes.blindfit train.csv"
SUGGEST = "suggest pool.csv --drop id -n 5"
COMMANDS = [
    FIT,
    TUNE,
    PREDICT,
    SUGGEST,
    "transform train.csv",
    "decide classes.blindfit --recall 0.5",
    "distill classes.blindfit train.csv",
    "export classes.blindfit",
    "report classes.blindfit",
]


@pytest.fixture(autouse=True)
def _pool(folder):
    pl.read_csv("train.csv", infer_schema=False).drop("label").write_csv("pool.csv")


def assert_kept(run, line, name):
    before = Path(name).read_bytes()
    assert "left as it is" in run(f"{line} -o {name}", status=2).stderr
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize("line", COMMANDS)
def test_labels_and_studies_stay_under_any_name(run, line):
    for name in ("by_id.csv", "by_row.csv", "by_row.xlsx", "labels.csv", "tune.study"):
        shutil.copy(RELEASE / name, "work")
        assert_kept(run, line, "work")
    lists = ("good\nbad\n", "0 1 1 0", "cat dog cat", "label" + "\n" * 5000 + "good\n")
    for text in ("id,label\n000,good\n", '[{"id": 1, "label": "a"}]', *lists):
        Path("work").write_text(text)
        assert_kept(run, line, "work")
    os.link("work", "hard")
    Path("soft").symlink_to("work")
    assert_kept(run, line, "hard")
    assert_kept(run, line, "soft")


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet", "out.tsv.gz"])
def test_an_earlier_table_is_replaced(run, name):
    for line in (PREDICT, f"{PREDICT} --proba", SUGGEST, f"{SUGGEST} --seed 1 -n 6"):
        before = Path(name).read_bytes() if Path(name).exists() else b""
        run(f"{line} -o {name}")
        assert Path(name).read_bytes() != before


def test_an_earlier_model_report_or_graph_is_replaced(run):
    for line in (FIT, "report classes.blindfit", "export classes.blindfit", FIT):
        run(f"{line} -o out")
    assert load("out").classes_.tolist() == ["good", "mauvais é"]


def test_corrected_predictions_are_labels(run):
    run(f"{PREDICT} -o out.csv")
    Path("out.csv").write_bytes(Path("out.csv").read_bytes().replace(b"good", b"fair", 1))
    assert_kept(run, PREDICT, "out.csv")


def test_a_sheet_is_replaced_until_something_is_typed_into_it(run):
    run(f"{SUGGEST} -o first.csv")
    sheet = pl.read_csv("first.csv", infer_schema=False)
    for unfilled in (sheet, sheet.drop("blindfit_row_key")):
        unfilled.write_csv("first.csv", separator=";")
        run(f"{SUGGEST} -o first.csv")
    for column in ("label", "my labels", "site"):
        sheet.with_columns(pl.Series(column, [None] * 4 + ["good"])).write_csv("first.csv")
        assert_kept(run, SUGGEST, "first.csv")


def test_a_workbook_is_replaced_until_something_is_typed_into_any_tab(run):
    def save(*tabs):
        with Workbook("first.xlsx") as book:
            for tab in tabs:
                tab.write_excel(book)

    save(sheet := pl.read_csv(run(SUGGEST).stdout_bytes, try_parse_dates=True))
    run(f"{SUGGEST} -o first.xlsx")
    for tabs in (
        [sheet.with_columns(label=pl.lit("good"))],
        [sheet, pl.DataFrame({"3": ["good"]})],
    ):
        save(*tabs)
        assert_kept(run, SUGGEST, "first.xlsx")


@pytest.mark.parametrize("storage", ["s.json", "./s.json", "link"])
def test_the_study_and_the_settings_cannot_share_a_name(run, storage):
    Path("link").symlink_to("s.json")
    assert "the study" in run(f"{TUNE} --storage {storage} -o s.json", status=2).stderr
    assert not Path("s.json").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_fit_leaves_the_earlier_model(monkeypatch, capsys, number):
    before = Path("classes.blindfit").read_bytes()
    for name in ("classes-partial.blindfit", "classes-partial-2.blindfit"):
        signals = [number]

        def report(text, *_, signals=signals):
            if text.startswith("trained") and signals:
                signal.raise_signal(signals.pop())

        monkeypatch.setattr(progress, "report", report)
        with pytest.raises(SystemExit) as stopped:
            main(f"{FIT},extra_trees --n-jobs 1 -o classes.blindfit".split())
        assert stopped.value.code == 128 + number and name in capsys.readouterr().out
        assert load(name).summary_.interrupted
    assert Path("classes.blindfit").read_bytes() == before


def test_interrupted_tuning_leaves_the_earlier_settings(run, monkeypatch):
    def interrupted(*arguments, whole=Hyperband.run):
        whole(*arguments)
        raise KeyboardInterrupt

    shutil.copy(RELEASE / "tune.json", "best.json")
    monkeypatch.setattr(Hyperband, "run", interrupted)
    assert "best-partial.json" in run(f"{TUNE} -o best.json", status=130).stderr
    assert Path("best.json").read_bytes() == (RELEASE / "tune.json").read_bytes()
    assert "nets" in json.loads(Path("best-partial.json").read_text())
