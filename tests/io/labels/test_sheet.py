"""A sheet's labels reach the rows that it showed, or none."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from blindfit.errors import InputError
from blindfit.io.labels.label_files import gather_labels, open_labels
from blindfit.io.labels.sheet import KEY, labelling_sheet
from blindfit.io.reading import open_table
from blindfit.io.table import ReadOptions
from blindfit.io.writing import write_table
from blindfit.tables.roles import Roles

RELEASE = Path(__file__).parents[2] / "stored" / "release_2"
GIVEN = {14: "c", 25: "b", 15: "a", 9: "a", 3: "a", 16: "b", 28: "b", 11: "c"}


@pytest.fixture(autouse=True)
def pool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return pl.read_csv(shutil.copy(RELEASE / "pool.csv", "."), infer_schema=False)


def opened(name, **roles):
    table = open_table(name)
    table.adopt(Roles(**roles))
    return table


def fill(name="sheet.csv", table="pool.csv", given=GIVEN, id=None, drop=(), **roles):
    rows = opened(table, **roles)
    sheet = labelling_sheet(rows, np.array(list(given)), id, "label", None, [None] * rows.n_rows)
    sheet = sheet.with_columns(label=pl.Series(given.values())).drop(drop)
    write_table([sheet], Path(name))
    return sheet


def joined(name="sheet.csv", tables=("pool.csv",), id=None, target="label", targets=(), **roles):
    tables, file = [opened(t, **roles) for t in tables], open_labels(name, ReadOptions(), ())
    labels = gather_labels(tables, tables, [file], target, id, all_targets=targets)
    return {row: label.given for row, label in enumerate(labels) if label}, " ".join(file.notices)


@pytest.fixture(params=["new.csv", "new.xlsx", "by_row.csv", "by_row.xlsx"])
def sheet(request, pool):
    name = request.param
    fill(name) if name.startswith("new") else shutil.copy(RELEASE / name, ".")
    return name


def test_labels_follow_their_rows(sheet, pool):
    assert joined(sheet) == (GIVEN, "")
    pool[1:].write_csv("pool.csv")
    assert joined(sheet) == ({row - 1: label for row, label in GIVEN.items()}, "")
    pool.reverse().select("town", "hue", "size").write_parquet("renamed.parquet")
    last = len(pool) - 1
    assert joined(sheet, ["renamed.parquet"])[0] == {last - r: k for r, k in GIVEN.items()}


def test_the_label_of_a_deleted_row_goes_to_no_other(sheet, pool):
    pl.concat([pool[:14], pool[15:]]).write_csv("pool.csv")
    found, notices = joined(sheet)
    assert found == {row - (row > 14): label for row, label in GIVEN.items() if row != 14}
    assert "1 label(s)" in notices


def test_another_table_of_the_same_name_is_refused(sheet, pool):
    pool.with_columns(pl.col("size").reverse()).write_csv("pool.csv")
    with pytest.raises(InputError, match=r"have changed or are not in pool\.csv"):
        joined(sheet)


def test_identical_rows_keep_their_places_across_files():
    Path("a.csv").write_text("x,z\n1,2\n1,2\n")
    Path("b.csv").write_text("x,z\n1,2\n1,2\n1,2\n")
    fill(table="b.csv", given={2: "p", 1: "q"})
    assert joined(tables=["a.csv", "b.csv"])[0] == {4: "p", 3: "q"}


def test_a_sheet_without_keys_may_have_been_through_a_spreadsheet():
    Path("t.csv").write_text(
        "code,day,x,note,ok\n"
        "001,2024-03-01,0.5,first,true\n"
        "007,2024-03-09,0.0000123456789,=1+1,true\n"
        "008,2024-03-10,1.23456789012,é,false\n"
    )
    Path("sheet.csv").write_text(
        "file;row;label;code;day;x;note;ok\n"
        "t.csv;1;a;7;09.03.24;1,23457E-05;'=1+1;TRUE\n"
        "t.csv;2;b;8;10.03.24;1,23456789;é;FALSE\n"
    )
    assert joined(tables=["t.csv"]) == ({1: "a", 2: "b"}, "")


def test_a_wide_table_is_known_by_keys_and_a_sheet_without_them_is_not_guessed():
    wide = pl.DataFrame(np.random.default_rng(0).normal(size=(30, 60)))
    wide = wide.with_columns(kind=pl.Series(["cat", "dog"] * 15))
    wide.write_csv("pool.csv")
    fill()
    fill("old.csv", drop=[KEY])
    assert joined("old.csv")[0] == GIVEN
    wide[1:].write_csv("pool.csv")
    assert joined()[0] == {row - 1: label for row, label in GIVEN.items()}
    with pytest.raises(InputError, match="the table has changed"):
        joined("old.csv")


def test_sparse_rows_have_keys_too():
    lines = [f"0 {i + 1}:1 9:0.5\n" for i in range(5)]
    Path("t.svm").write_text("".join(lines))
    table = opened("t.svm")
    sheet = labelling_sheet(table, np.array([3]), None, table.target, None, [None] * 5)
    sheet.with_columns(pl.lit("a").alias(table.target)).write_csv("sheet.csv")
    Path("t.svm").write_text("".join(lines[1:]))
    labels = gather_labels([opened("t.svm")], [], [opened("sheet.csv")], table.target, None)
    assert [label and label.given for label in labels] == [None, None, "a", None]


def test_an_id_outlasts_a_spreadsheet_and_a_corrected_cell(pool):
    sheet = fill(id="sample")
    pool.with_columns(town=pl.lit("Chur")).write_csv("edited.csv")
    found, notices = joined(tables=["edited.csv"], id="sample")
    assert found == GIVEN and "known by 'sample' alone" in notices
    sheet.cast({"sample": int}).write_csv("sheet.csv")
    assert joined(id="sample")[0] == joined(target=None)[0] == GIVEN


@pytest.mark.parametrize("drop", [[], [KEY]])
def test_ids_that_were_given_anew_are_refused_and_rescaled_cells_are_not(pool, drop):
    fill(id="sample", drop=drop)
    pool[1:].with_columns(pool["sample"][:-1]).write_csv("renumbered.csv")
    with pytest.raises(InputError, match="now has another 'sample'"):
        joined(tables=["renumbered.csv"], id="sample")
    pool.with_columns(pl.col("size", "hue").rank() + 100).write_csv("ranked.csv")
    assert joined(tables=["ranked.csv"], id="sample")[0] == GIVEN


@pytest.mark.parametrize("drop", [[], [KEY]])
def test_a_second_target_may_be_filled_in_too(pool, drop):
    pool.with_columns(label=None, mood=None).write_csv("pool.csv")
    fill(drop=drop).with_columns(mood=pl.lit("calm")).write_csv("sheet.csv")
    assert joined(targets=["label", "mood"])[0] == GIVEN
    assert joined(target="mood", targets=["label", "mood"])[0] == dict.fromkeys(GIVEN, "calm")


def test_two_labels_for_one_row_are_a_conflict():
    sheet = fill()
    pl.concat([sheet, sheet[:1].with_columns(label=pl.lit("z"))]).write_csv("sheet.csv")
    pool = opened("pool.csv")
    gather_labels([pool], [pool], [opened("sheet.csv")], "label", None)
    assert "('c' in sheet.csv, line 2, 'z' in sheet.csv, line 10)" in pool.notices[0]


def test_a_label_follows_a_picture_only_with_the_rest_of_its_row():
    Path("a.png").write_bytes(b"one picture")
    Path("b.png").write_bytes(b"another")
    Path("t.csv").write_text("photo,ask\na.png,red?\na.png,round?\nb.png,red?\n")
    roles = {"image": ("photo",)}
    fill(table="t.csv", given={0: "yes", 2: "no"}, **roles)
    Path("a.png").rename("c.png")
    Path("b.png").rename("a.png")
    Path("t.csv").write_text("photo,ask\nc.png,round?\na.png,red?\n")
    assert joined(tables=["t.csv"], **roles)[0] == {1: "no"}
