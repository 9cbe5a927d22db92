"""The page and a spreadsheet take turns with the labels file, and neither undoes the other."""

import errno
import os
import random
import shutil
import stat
from pathlib import Path

import polars as pl
import pytest

from blindfit.errors import InputError
from blindfit.io.table import ReadOptions
from blindfit.labelling.labels import Labels
from blindfit.labelling.source import FileSource, Inputs
from blindfit.labelling.store import LabelStore
from blindfit.tables.roles import Roles

RELEASE = Path(__file__).parents[1] / "stored" / "release_2"
PATH = Path("labels.csv")


class Spreadsheet:
    """It holds the file as it opened it, and saves all of that each time."""

    def __init__(self):
        self.cells = pl.read_csv(PATH, infer_schema=False, separator=self._separator())
        self.labels = {int(row) - 1: label for row, label in self.cells["row", "label"].rows()}

    def save(self, corrections, separator=","):
        self.labels |= corrections
        labels = [self.labels[int(row) - 1] for row in self.cells["row"]]
        saved = self.cells.with_columns(label=pl.Series(labels, dtype=pl.String))
        saved.sort("label").write_csv("saving", separator=separator)
        Path("saving").replace(PATH)

    def _separator(self):
        return ";" if PATH.read_text().startswith("row;") else ","


@pytest.fixture
def restart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pl.read_csv(RELEASE / "pool.csv", infer_schema=False)
    pl.concat([rows, rows[:2]]).write_csv("rows.csv")  # The last two are copies.
    source = FileSource(Inputs("rows.csv", ReadOptions(), Roles(id="sample")))
    source.encode()

    def restart(task=None):
        source.task = task
        return Labels(LabelStore(PATH, source))

    restart.n_rows = len(rows) + 2
    return restart


def give(page, labels):
    for row, label in labels.items():
        page.reread()
        page.give({row: label})


@pytest.mark.parametrize("when", ["running", "stopped", "restarted"])
@pytest.mark.parametrize("is_released", [False, True])
def test_a_stale_save_brings_only_its_correction(restart, as_fit_reads, when, is_released):
    first = {5: "007", 0: "a", 7: "b", 11: "007", 20: "007", 3: "a"}
    shutil.copy(RELEASE / "labels.csv", ".") if is_released else give(restart(), first)
    sheet, page = Spreadsheet(), restart()
    give(page, {7: "c", 9: "b"})
    page.rename("a", "apple")
    page = restart() if when == "restarted" else page
    sheet.save({11: "b"})
    wanted = first | {7: "c", 9: "b", 0: "apple", 3: "apple", 11: "b"}
    assert as_fit_reads(id="sample")[0] == wanted
    page = restart() if when == "stopped" else page
    page.reread()
    assert page.by_row == Spreadsheet().labels == wanted


def test_a_correction_to_a_renamed_class_takes_its_new_name(restart):
    give(page := restart(), {0: "a", 1: "b"})
    sheet = Spreadsheet()
    page.rename("a", "apple")
    sheet.save({1: "a"})
    assert restart().by_row == {0: "apple", 1: "apple"}


def test_an_amount_that_a_spreadsheet_rounded_is_no_correction(restart):
    give(page := restart("regression"), {0: "0.1234567890123", 1: "2"})
    sheet = Spreadsheet()
    give(page, {0: "5"})
    sheet.save({0: "0.123456789", 1: "3"})
    assert restart().by_row == {0: "5", 1: "3"}


def test_deleting_a_line_or_the_file_while_the_page_is_stopped_counts(restart):
    give(restart(), {0: "a", 1: "b"})
    PATH.write_text("".join(PATH.read_text("utf-8").splitlines(True)[:2]), "utf-8")
    assert restart().by_row == {0: "a"}
    PATH.unlink()
    assert restart().by_row == {}


def test_a_history_that_was_cut_short_is_still_used(restart):
    give(restart(), {0: "a", 1: "b"})
    sheet = Spreadsheet()
    with Path(".labels.csv.history").open("ab") as history:
        history.write(b'\n{"target": "\xc3')
    give(restart(), {2: "c"})
    sheet.save({0: "b"})
    assert restart().by_row == {0: "b", 1: "b", 2: "c"}


def test_a_file_that_the_spreadsheet_holds_is_named_and_nothing_is_lost(restart, monkeypatch):
    def denied(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    give(page := restart(), {0: "a"})
    sheet = Spreadsheet()
    give(page, {1: "b"})
    sheet.save({0: "c"})
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", denied)
        with pytest.raises(InputError, match="Close it in the spreadsheet"):
            give(page, {2: "a"})
        assert page.by_row == restart().by_row == {0: "c", 1: "b"}
    assert restart().by_row == Spreadsheet().labels == {0: "c", 1: "b"}


def test_a_folder_that_cannot_be_flushed_does_not_undo_a_save(restart, monkeypatch):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", fsync)
    give(page := restart(), {0: "a"})
    assert page.by_row == restart().by_row == {0: "a"}


@pytest.mark.parametrize("seed", range(6))
def test_random_turns_never_lose_or_change_a_label(restart, as_fit_reads, monkeypatch, seed):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    rng, page, sheet = random.Random(seed), restart(), None
    rows, classes = [*range(12), restart.n_rows - 2, restart.n_rows - 1], ["a", "007", "b c"]
    give(page, wanted := {0: "a", 1: "007"})
    for step in range(60):
        action = rng.choice(["give", "give", "undo", "rename", "restart", "open", "save", "save"])
        free = [row for row in rows if row not in page.seen]
        if action in ("give", "undo") and free and rng.random() < 0.4:
            grid = dict.fromkeys(free[:3], rng.choice(classes))
            change = page.confirm(grid)
            assert not grid.keys() & page.drawn
            page.undo(change) if action == "undo" else wanted.update(grid)
        elif action in ("give", "undo"):
            row, label = rng.choice(rows), rng.choice([*classes, None])
            change = page.give({row: label})
            page.undo(change) if action == "undo" else wanted.update({row: label})
        elif action == "rename" and (name := rng.choice(classes)) in page.classes:
            to = classes[classes.index(name)] = f"class {step}"
            page.rename(name, to)
            wanted = {row: to if label == name else label for row, label in wanted.items()}
        elif action == "open":
            sheet = Spreadsheet()
        elif action == "save" and sheet:
            row, label = rng.choice(list(sheet.labels)), rng.choice([*classes, None])
            if label != sheet.labels[row]:
                wanted[row] = label
            sheet.save({row: label}, rng.choice(",;"))
            if any(wanted.values()):
                found = as_fit_reads(id="sample")[0]
                assert found == {row: label for row, label in wanted.items() if label}, step
        page = restart() if action == "restart" or rng.random() < 0.2 else page
        page.reread()
        assert page.by_row == {row: label for row, label in wanted.items() if label}, step
