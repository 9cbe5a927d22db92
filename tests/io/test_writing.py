import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blindfit.errors import InputError
from blindfit.io.reading import open_table
from blindfit.io.writing import write_table

TEXT = st.text(st.sampled_from("ab01é日 ,;\t\n\"'=+-.\\"), min_size=1, max_size=8)
ROW = st.tuples(
    TEXT.filter(lambda text: text == text.strip()),
    st.none() | st.floats(allow_nan=False, allow_infinity=False, width=32),
    st.integers(-(10**12), 10**12),
)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".parquet", ".xlsx"])
@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(rows=st.lists(ROW, min_size=1, max_size=12))
def test_write_then_read_gives_the_table_back(tmp_path_factory, suffix, rows):
    path = tmp_path_factory.getbasetemp() / f"table{suffix}"
    frame = pl.DataFrame(rows, {"name": pl.String, "x": pl.Float64, "n": pl.Int64}, orient="row")
    write_table(frame.iter_slices(5), path, escape_formulas=False)
    table = open_table(path)
    back = table.read(table.names, text=["name"])
    assert back.columns == frame.columns
    assert back["name"].to_list() == frame["name"].to_list()
    assert back["n"].to_list() == frame["n"].to_list()
    # A workbook keeps 16 digits.
    precision = 1e-15 if suffix == ".xlsx" else 0
    np.testing.assert_allclose(back["x"], frame["x"], rtol=precision)


def test_formulas_are_neutralised_and_plain_labels_are_not(tmp_path):
    plain, risky = (
        ["+", "-", "-1", "+1", "-1.5e3", "a=b", "++"],
        ["=1+1", "@SUM(A1)", "-2+3", "+A1"],
    )
    frame = pl.DataFrame({"=y": plain + risky})
    notices = write_table([frame], tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().split() == ["'=y", *plain, *(f"'{r}" for r in risky)]
    assert "5 cell(s)" in notices[0]
    assert write_table([frame], tmp_path / "t.csv", escape_formulas=False) == []
    assert (tmp_path / "t.csv").read_text().split() == ["=y", *plain, *risky]


def test_a_workbook_holds_text_as_strings(tmp_path):
    write_table([pl.DataFrame({"y": ["=1+1", "{=A1}", "https://a.example"]})], tmp_path / "t.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert sheet.count('t="s"') == 4 and "<f" not in sheet and "hyperlink" not in sheet


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.xlsx"])
def test_a_failure_midway_leaves_the_earlier_file(tmp_path, name):
    def batches():
        yield pl.DataFrame({"y": [1]})
        raise InputError("bad row")

    (tmp_path / name).write_text("earlier")
    with pytest.raises(InputError):
        write_table(batches(), tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "earlier")]


@pytest.mark.parametrize("content", ["a;b\n1,5;x, y\n", "a,b\n1.5,x\n", "a\tb\n1,5\tx\n"])
def test_a_table_is_written_with_its_own_separator_and_decimal_mark(tmp_path, content):
    (tmp_path / "in.csv").write_text(content)
    table = open_table(tmp_path / "in.csv")
    write_table([table.read(table.names)], tmp_path / "out.csv", marks=table.marks)
    assert (tmp_path / "out.csv").read_text() == content
