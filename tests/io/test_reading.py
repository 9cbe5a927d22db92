import gzip
import zipfile
from datetime import datetime

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from blindfit.errors import InputError
from blindfit.io import table as table_module
from blindfit.io.reading import open_table
from blindfit.io.table import ReadOptions
from blindfit.tables import limits


@pytest.fixture
def read(tmp_path):
    def read(content, expected=(), **options):
        path = tmp_path / "t [1].csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = open_table(path, ReadOptions(**options), expected)
        return table.read(table.names).to_dict(as_series=False)

    return read


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for i, row in enumerate(rows):
                sheet.write_row(i, 0, row)
    return path


AB = {"a": [1.5, 3.0], "b": [2.0, 4.25]}
NUMBERED = {"column1": [1.5, 3.0], "column2": [2.0, 4.25]}


@pytest.mark.parametrize(
    ("content", "table"),
    [
        ("a,b\n1.5,2\n3,4.25\n", AB),
        ("a;b\n1,5;2\n3;4,25\n", AB),
        ("a\tb\n1,5\t2\n3\t4,25\n", AB),
        ("  a     b\n1.5     2\n  3  4.25  \n", AB),
        ("# a b\n1.5e0 2\n3 4.25\n", AB),
        ("# made by a scale, model 3\n# 2024-01-01\na,b\n1.5,2\n3,4.25\n", AB),
        ("Run 7\n\na,b\n1.5,2\n3,4.25\n", AB),
        ("Run 7,\na,b\n1.5,2\n3,4.25\n", AB),
        ("a,b\n1.5,2,\n3,4.25,\n", AB),
        ("a,b,\n1.5,2\n3,4.25\n", AB),
        ("a,b\nmg,ml\n1.5,2\n3,4.25\n", AB),
        ("a|b\n1.5|2\n3|4.25", AB),
        ("1.5,2\n3,4.25\n", NUMBERED),
        ("1,5;2\n3;4,25\n", NUMBERED),
        ("1,5\t2\n3\t4,25\n", NUMBERED),
        ("1,5;2,0\n3,0;4,25\n", NUMBERED),
        ("1.5 2\n3 4.25\n", NUMBERED),
        ('"a" "b"\n"r1" 1.5 2\n"r2" 3 4.25\n', {"column1": ["r1", "r2"], **AB}),
        ("fat (%)\n1.5\n3\n", {"fat (%)": [1.5, 3]}),
        ("a\n1.5\n3\n", {"a": [1.5, 3]}),
        ("a\n1,5\n3,25\n4,5\n", {"a": [1.5, 3.25, 4.5]}),
        ("city\nNew York\nSan Jose\nNew York\n", {"city": ["New York", "San Jose", "New York"]}),
        ("a,b\n1.5,2\n", {"a": [1.5], "b": [2]}),
        (
            "a,b\nNA,NA\n1,none\n?,x\n2,x\n",
            {"a": [None, 1, None, 2], "b": ["NA", "none", "x", "x"]},
        ),
        ('a,b\n1,"x\r\ny, ""z"""\n2,5" nail\n', {"a": [1, 2], "b": ['x\ny, "z"', '5" nail']}),
        ('a,b\n"$1,200.50",12.3%\n-$3,5%\n', {"a": [1200.5, -3], "b": [0.123, 0.05]}),
        ("a;b\n1.234;0,5\n12.000;1,5\n", {"a": [1234, 12000], "b": [0.5, 1.5]}),
        ("a;b\n1,234;0.5\n12,000;1.5\n", {"a": [1234, 12000], "b": [0.5, 1.5]}),
        ("a;b\n1.234;1\n12.000;2\n", {"a": [1.234, 12], "b": [1, 2]}),
        (
            "d,b\n1/2/24 13:05,1\n1/13/24,2\n",
            {"d": [datetime(2024, 1, 2, 13, 5), datetime(2024, 1, 13)], "b": [1, 2]},
        ),
        ("v,b\n1.2.10,1\n1.3.11,2\n", {"v": ["1.2.10", "1.3.11"], "b": [1, 2]}),
        ("c,d\nx,u\ny,u\nx,v\n", {"c": ["x", "y", "x"], "d": ["u", "u", "v"]}),
        ("x,u\ny,u\nx,v\n", {"column1": ["x", "y", "x"], "column2": ["u", "u", "v"]}),
        ("0,1,2\n.5,.1,.7\n.2,.3,.1\n", {"0": [0.5, 0.2], "1": [0.1, 0.3], "2": [0.7, 0.1]}),
    ],
)
def test_the_right_values(read, content, table):
    assert read(content) == table


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,a\n1,2,3\n", "two columns named 'a'"),
        ("a,b,c\n1,2,3\n4,5\n7,8,9\n", "line 3 has 2 cell"),
        ("a,b,c\n1,2\n4,5,6\n7,8,9\n", "line 2 has 2 cell"),
        ("a,b,c\n1,2,3\n\n4,5,6,7\n7,8,9\n", "line 4 has 4 cell"),
        ('a,b,c\n1,"x\ny",3\n7,8,9\n4,5', "line 5 has 2 cell.*cut off"),
        ('a,b\n1,x\n2,x\n3,"y', "line 4: a quoted cell is not closed"),
        (
            "a;b\n1,234;1\n2,345;2\n",
            "line 2, column 'a': '1,234' could be 1234 or 1.234.*--decimal",
        ),
        ("d,b\n01/01/2024,1\n01/02/2024,2\n", "line 3, column 'd'.*--date-order"),
        ("", "is empty"),
        ("a,b\n", "no rows"),
        (gzip.compress(b"a,b\n1,2\n" * 99, mtime=0)[:-9], "cut-off gzip"),
        (b"PAR1\x15\x00 cut", "cannot be read as Parquet"),
        (b"PK\x03\x04 cut", "cannot be read as a workbook"),
        (b"\x93NUMPY\x01", "cannot be read as an array"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old or password-protected"),
    ],
)
def test_a_refusal_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_flags_settle_ambiguous_files(read):
    assert read("a;b\n1,234;1\n2,345;2\n", decimal=",")["a"] == [1.234, 2.345]
    assert read("d,b\n01/02/2024,1\n", date_order="mdy")["d"] == [datetime(2024, 1, 2)]
    assert read("имя,b\nщи,1\n".encode("cp1251"), encoding="cp1251")["имя"] == ["щи"]
    assert read("a,b\n-999.0,ND\n1,x\n", na=("-999", "ND")) == {"a": [None, 1], "b": [None, "x"]}


def test_an_accent_far_into_the_file_decides_the_encoding(read):
    content = "a,b\n" + "1,plain\n" * 40_000 + "2,Zürich\n"
    assert read(content.encode("cp1252"))["b"][-1] == "Zürich"


def test_a_header_of_numbers(read):
    rows = "".join(f"0.{i}1,0.{9 - i}2,0.{i}3\n" for i in range(9))
    content = "1100.5,1101,1101.5\n" + rows
    with pytest.raises(InputError, match="--header or --no-header"):
        read(content)
    assert list(read(content, header=True)) == ["1100.5", "1101", "1101.5"]
    assert list(read(content, ["1100.5", "1101.0", "1101.5"])) == ["1100.5", "1101", "1101.5"]
    assert read(content, header=False)["column1"][0] == 1100.5
    labelled = "fat," + content.replace("\n0", "\n7,0")
    assert list(read(labelled)) == ["fat", "1100.5", "1101", "1101.5"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        pytest.param("a," * 100_000 + "a\n1\n", "100,001 columns", id="width"),
        pytest.param("a,b\n1,2\n1," + "x" * 100_001, "line 3, column 2.*100,001 char", id="cell"),
        pytest.param('a,b\n1,2\n1,"' + "x\n" * 70_000 + '"', "line 3.*100,000 char", id="quoted"),
        pytest.param(gzip.compress(b"7" * (2**24 + 1), 1), "line 1 is longer", id="line"),
    ],
)
def test_input_past_a_limit(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_workbooks_past_a_limit(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="XFD1048576"):
        open_table(tmp_path / "far.xlsx")
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w") as archive:
        archive.writestr("xl/sheet.xml", " " * 1001)
    with pytest.raises(InputError, match="unpacks to 1,001 bytes"):
        open_table(tmp_path / "big.xlsx")


def test_a_workbook_keeps_small_numbers_and_leading_zeros(tmp_path):
    rows = [
        ["code", 1101, "x", "y"],
        ["01", 1.23e-12, 1.234, "0,5"],
        ["1", 0.1 + 0.7, 2.345, "1,5"],
    ]
    table = open_table(workbook(tmp_path / "t.xlsx", data=rows))
    assert table.read(table.names, text=["code"]).to_dict(as_series=False) == {
        "code": ["01", "1"],
        "1101": [1.23e-12, 0.1 + 0.7],
        "x": [1.234, 2.345],
        "y": [0.5, 1.5],
    }


def test_choosing_a_sheet(tmp_path):
    path = workbook(tmp_path / "t.xlsx", one=[["a", "b"], [1, 2]], two=[["a", "c"], [3, 4]])
    with pytest.raises(InputError, match=r"'one', 'two'.*--sheet"):
        open_table(path)
    assert open_table(path, expected=["c"]).names == ["a", "c"]
    assert open_table(path, ReadOptions(sheet="TWO")).names == ["a", "c"]
    assert open_table(f"{path}#one").names == ["a", "b"]


def test_a_partitioned_folder_is_read_in_order_and_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(table_module, "_BATCH_ROWS", 2)
    (tmp_path / "site=a").mkdir()
    for part in (2, 10):
        pl.DataFrame({"x": [part] * 3}).write_parquet(tmp_path / f"site=a/part.{part}.parquet")
    table = open_table(tmp_path)
    assert [len(batch) for batch in table.batches(["x"])] == [2, 1, 2, 1]
    assert table.read(["site", "x"]).rows() == [("a", 2)] * 3 + [("a", 10)] * 3


def test_an_array_of_objects_is_never_unpickled(tmp_path):
    np.save(tmp_path / "o.npy", np.array([[{}]]), allow_pickle=True)
    with pytest.raises(InputError, match="other than object"):
        open_table(tmp_path / "o.npy")
