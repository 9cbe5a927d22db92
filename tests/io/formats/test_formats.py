import bz2
import gzip
import io
import lzma
import zipfile
from datetime import time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from scipy import io as scipy_io
from scipy import sparse

from blindfit.errors import InputError
from blindfit.io.columns import model_batches, open_for
from blindfit.io.reading import open_table
from blindfit.io.table import ReadOptions
from blindfit.tables.columns import Column
from blindfit.tables.schema import Schema

X = np.array([[1.5, 0.0], [0.0, 4.25], [3.0, 1.0]])
FRAME = pl.DataFrame({"a": X[:, 0], "b": ["é x", None, "y"]})
CSV = FRAME.write_csv().encode()
ARFF = "% notes\n@RELATION r\n@attribute a numeric\n@attribute 'b' {}\n@data\n1.5,'é x'\n0,?\n3,y\n"


def values(source, **options):
    table = open_table(source, ReadOptions(**options))
    return table.read(table.names)


def written(write):
    content = io.BytesIO()
    write(content)
    return content.getvalue()


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


FILES = {
    "t.arff": ARFF.format("{'é x', y}").encode(),
    "strings.arff": ARFF.format("string").encode(),
    "tabs.arff": ARFF.format('date "x"').replace("e ", "e\t").replace("'b'", '"b"').encode(),
    "t.jsonl": FRAME.write_ndjson().encode(),
    "t.json": FRAME.write_json().encode("utf-16"),
    "t.jsonl.gz": gzip.compress(FRAME.write_ndjson().encode(), mtime=0),
    "t.feather": written(lambda file: FRAME.to_pandas().to_feather(file)),
    "t.parquet": written(FRAME.write_parquet),
    "t.csv.bz2": bz2.compress(CSV),
    "t.csv.xz": lzma.compress(CSV),
    "t.zip": zipped(**{"d/t.csv": CSV, "__MACOSX/._t.csv": "x", "README.txt": "Notes"}),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("other_name", [None, "data.csv"])
def test_each_format_under_its_own_name_and_another(tmp_path, name, other_name):
    path = tmp_path / (other_name or name)
    path.write_bytes(FILES[name])
    assert values(path).rows() == FRAME.rows()


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "parquet", "json", "arff", "zip", "mat", "gz"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_text_under_the_name_of_another_format(tmp_path, suffix, encoding):
    (tmp_path / f"t.{suffix}").write_bytes(CSV.decode().encode(encoding))
    assert values(tmp_path / f"t.{suffix}").equals(FRAME)


def test_json_lines_with_nan_and_a_broken_line(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"a": 1}\n\n{"a": NaN}\n{"a": 2.5}\n')
    np.testing.assert_array_equal(values(tmp_path / "t.jsonl")["a"], [1, np.nan, 2.5])
    (tmp_path / "t.jsonl").write_text('{"a": 1}\n\n{"a": }\n')
    with pytest.raises(InputError, match="line 3"):
        open_table(tmp_path / "t.jsonl")


def test_a_frame_of_the_cells_as_written(tmp_path):
    (tmp_path / "t.csv").write_text("a;b\n01;1,50\n02;\n")
    assert open_table(tmp_path / "t.csv").read(["a", "b"], text=["a", "b"]).rows() == [
        ("01", "1,50"),
        ("02", None),
    ]


@pytest.mark.parametrize("name", ["t.npz", "t.mat", "t.zip"])
def test_several_arrays_are_named_and_one_is_chosen(tmp_path, name):
    np.savez(tmp_path / "t.npz", X=X, other=-X)
    scipy_io.savemat(tmp_path / "t.mat", {"X": X, "other": -X})
    (tmp_path / "t.zip").write_bytes(zipped(**{"X.csv": "1.5,0\n0,4.25\n3,1", "other.csv": CSV}))
    with pytest.raises(InputError, match=r"'X(.csv)?', 'other(.csv)?'.*--sheet"):
        open_table(tmp_path / name)
    np.testing.assert_array_equal(values(f"{tmp_path / name}#X"), X)
    np.testing.assert_array_equal(values(tmp_path / name, sheet="1"), X)


def test_sparse_files_stay_sparse(tmp_path):
    sparse.save_npz(tmp_path / "t.npz", sparse.csc_matrix(X))
    scipy_io.savemat(tmp_path / "t.mat", {"X": sparse.csc_matrix(X)})
    for name in ("t.npz", "t.mat"):
        table = open_table(tmp_path / name)
        np.testing.assert_array_equal(table.matrix(table.names).toarray(), X)


@pytest.mark.parametrize("lines", ["1 1:0.3 2:0.7\n-1 2:1\n", "+1 1:.3 2:.7 # note\n-1 2:1 \n"])
def test_libsvm_by_suffix_or_format_only(tmp_path, lines):
    for name in ("t.svm", "t.txt"):
        (tmp_path / name).write_text(lines)
    expected = {"label": [1, -1], "1": [0.3, 0], "2": [0.7, 1]}
    assert values(tmp_path / "t.svm").to_dict(as_series=False) == expected
    assert values(tmp_path / "t.txt", format="libsvm").to_dict(as_series=False) == expected
    with pytest.raises(InputError, match="--format libsvm"):
        open_table(tmp_path / "t.txt")


@pytest.mark.parametrize("lines", ["1 1:0.3\n0 2:1\n", "cat\t1:3\t2:1\t\n", "1:0.3 2:1\n"])
def test_other_forms_of_libsvm_are_not_read_as_categories(tmp_path, lines):
    (tmp_path / "t.txt").write_text(lines)
    with pytest.raises(InputError, match="--format libsvm"):
        open_table(tmp_path / "t.txt")


def test_times_of_day_are_not_libsvm(tmp_path):
    (tmp_path / "t.txt").write_text("1 10:30 11:45\n2 09:15 12:00\n")
    assert values(tmp_path / "t.txt")[0, 1] == timedelta(hours=10.5)


def test_json_with_nested_objects_and_whole_numbers_in_a_vector(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"a": {"b": 1}, "v": [0, 2.5]}\n{"v": [1, 2]}\n')
    found = values(tmp_path / "t.jsonl").to_dict(as_series=False)
    assert found == {"a.b": [1, None], "v": [[0, 2.5], [1, 2]]}


def test_a_stream_of_arrow(tmp_path):
    FRAME.write_ipc_stream(tmp_path / "t.arrow")
    assert values(tmp_path / "t.arrow").equals(FRAME)


def test_a_sparse_file_for_a_model_that_leaves_a_column_out(tmp_path):
    sparse.save_npz(tmp_path / "t.npz", sparse.csr_matrix(X))
    schema = Schema((Column("x0", "ignored"), Column("x1")), named=False)
    ((batch, _),) = model_batches(open_for(tmp_path / "t.npz", ReadOptions(), schema), schema, None)
    np.testing.assert_array_equal(schema.encode(batch), X[:, 1:])


def test_a_training_file_of_fann(tmp_path):
    (tmp_path / "even.data").write_text("1 3 3\n1 2 3\n0 0 1\n")
    assert values(tmp_path / "even.data").rows() == [(1, 2, 3, 0, 0, 1)]
    (tmp_path / "xor.data").write_text("3 2 1\n-1 -1\n-1\n-1 0.5 \n1\n1 1\n-1\n")
    assert values(tmp_path / "xor.data").rows() == [(-1, -1, -1), (-1, 0.5, 1), (1, 1, -1)]
    (tmp_path / "cut.fann").write_text("3 2 1\n-1 -1\n-1\n")
    with pytest.raises(InputError, match="FANN"):
        open_table(tmp_path / "cut.fann")


def test_only_folders_inside_a_data_set_are_partitions(tmp_path):
    for site in ("01", "10"):
        folder = tmp_path / f"a=0.5/parts/site={site}/dose=2.5"
        folder.mkdir(parents=True)
        pl.DataFrame({"a": [7]}).write_parquet(folder / "0.parquet")
    found = values(tmp_path / "a=0.5/parts").to_dict(as_series=False)
    assert found == {"a": [7, 7], "site": ["01", "10"], "dose": [2.5, 2.5]}


def test_a_workbook_with_times_durations_and_error_cells(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        clock, span = (book.add_format({"num_format": form}) for form in ("hh:mm", "[h]:mm"))
        sheet.write_row(0, 0, ["at", "took", "x"])
        sheet.write_column(1, 0, [time(13, 5), time(0, 0)], clock)
        sheet.write_column(1, 1, [1.5, 0.25], span)
        sheet.write_column(1, 2, ["#SPILL!", 2])
    assert values(tmp_path / "t.xlsx").rows() == [
        (timedelta(hours=13, minutes=5), timedelta(hours=36), None),
        (timedelta(0), timedelta(hours=6), 2),
    ]


@pytest.mark.parametrize("error", ["#DIV/0!", "#SPILL!", "#CALC!", "#FIELD!", "#GETTING_DATA"])
def test_a_cell_that_is_stored_as_an_error_is_missing(tmp_path, error):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("B3", ["a", 1, 2])
        sheet.write_column("C3", ["b", 0.5])
        sheet.write_formula("C5", "=1/0", None, "#DIV/0!")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    assert 't="e"' in parts[sheet]
    (tmp_path / "t.xlsx").write_bytes(
        zipped(**parts | {sheet: parts[sheet].replace("#DIV/0!", error)})
    )
    assert values(tmp_path / "t.xlsx").rows() == [(1, 0.5), (2, None)]
    assert open_table(tmp_path / "t.xlsx").place(1).endswith("row 5")


def test_sparse_rows_of_arff(tmp_path):
    header = "@relation r\n@attribute a real\n@attribute b {no,yes}\n@data\n"
    (tmp_path / "t.arff").write_text(header + "{0 1.5}\n{1 yes}\n{0 ?, 1 yes}\n")
    assert values(tmp_path / "t.arff").rows() == [(1.5, "no"), (0, "yes"), (None, "yes")]


def test_periods_that_pandas_wrote_to_parquet_are_dates(tmp_path):
    months = pd.period_range("2024-01", periods=2, freq="M")
    pd.DataFrame({"m": months}).to_parquet(tmp_path / "t.parquet")
    assert values(tmp_path / "t.parquet")["m"].to_list() == list(months.to_timestamp())


@pytest.mark.parametrize("suffix", ["svm", "fann", "xlsx", "parquet", "npy"])
def test_an_empty_file_is_called_so_in_any_format(suffix, tmp_path):
    (path := tmp_path / f"rows.{suffix}").touch()
    with pytest.raises(InputError, match="is empty"):
        open_table(path)
