import warnings
from datetime import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from msgspec.structs import replace

from blindfit.errors import BlindfitWarning, InputError
from blindfit.model.chunks import as_one_table, encoded_chunks
from blindfit.problem.encoding import indicator_encoding
from blindfit.tables import parsing
from blindfit.tables.frames import as_frame
from blindfit.tables.kinds import infer_schema
from blindfit.tables.schema import Schema

JAN_13, FEB_1 = 1705104000, 1706745600


def infer(X, *options):
    frame = as_frame(X)
    return infer_schema(frame, np.ones(len(frame), bool), *options, fewest_rows=1)


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["12.5%", "3 %", None], "number", [0.125, 0.03, np.nan]),
        (["$1,200.50", "-$3", "n/a"], "number", [1200.5, -3, np.nan]),
        (["13/01/2024", "01/02/2024"], "date", [JAN_13, FEB_1]),
        (["Jan 13, 2024 1:00 PM", "1-Feb-24"], "date", [JAN_13 + 13 * 3600, FEB_1]),
        (["2024-01-13T02:00:00+02:00", "2024-02-01 00:00:00.5Z"], "date", [JAN_13, FEB_1 + 0.5]),
        (["2024-01-13T01", "2024-02-01T000002"], "date", [JAN_13 + 3600, FEB_1 + 2]),
        (["31/12/69", "01/01/70"], "date", [-86400, 0]),
        (pd.period_range("2024-02", periods=2, freq="M"), "date", [FEB_1, FEB_1 + 29 * 86400]),
        (["1 days 02:00:00", "-1 days +23:00:00", "PT90S"], "number", [93600, -3600, 90]),
        (["9:30", "36:00:00", "1:05 PM"], "number", [34200, 129600, 47100]),
        ([time(9, 30), None], "number", [34200, np.nan]),
        (["[0.12, -0.4]", "[ 1e-3 -4.\n ]", None], "list", [0.12, -0.4, 1e-3, -4, np.nan, np.nan]),
        (["[np.float32(0.5), np.float32(2.0)]"], "list", [0.5, 2]),
        (["array([1., 2.], dtype=float32)", "tensor([[3, 4]])"], "list", [1, 2, 3, 4]),
        (["NA", "NA", "NA", "{1,2}", "(3, None)"], "list", [*[np.nan] * 6, 1, 2, 3, np.nan]),
        (["(0, 5]", "(5, 10]"], "category", [0, 1]),
        (["[wait ... what]", "[no]"], "category", [1, 0]),
        (pd.period_range("2024-03", periods=1, freq="Q"), "date", [FEB_1 - 31 * 86400]),
        (pd.period_range("2024-01-13", periods=1, freq="W"), "date", [JAN_13 - 5 * 86400]),
        (["2024-01-13 00:00:01 UTC"], "date", [JAN_13 + 1]),
        (["2010-11", "2011-12", "2012-13"], "category", [0, 1, 2]),
        (["[a, b]", "[c, d]"], "category", [0, 1]),
    ],
)
def test_text_in_a_frame_is_read_as_in_a_file(cells, kind, expected):
    frame = pd.DataFrame({"c": cells})
    schema, _ = infer(frame)
    assert schema.columns[0].kind == kind
    np.testing.assert_array_equal(schema.encode(frame).ravel(), expected)


def test_text_is_typed_once_for_the_schema_and_its_rows(monkeypatch):
    frame = as_frame(pd.DataFrame({"c": ["1,5", "2,25"]}))
    schema, _ = infer(frame)
    monkeypatch.setattr(parsing, "read_spellings", None)
    assert schema.encode(frame).tolist() == [[1.5], [2.25]]


def test_unknown_levels_are_counted_over_all_batches():
    schema, _ = infer(pl.DataFrame({"c": ["a", "b"]}))
    with pytest.warns(BlindfitWarning, match="3 of 5 rows") as caught, as_one_table():
        for cells in (["a", "x"], ["x", "y", "b"]):
            list(encoded_chunks(schema, pl.DataFrame({"c": cells}), 100))
    assert len(caught) == 1


def test_a_shortened_vector_is_refused():
    with pytest.raises(InputError, match=r"row 1 .*NumPy shortened"):
        infer(pd.DataFrame({"v": [str(np.ones(3)), str(np.ones(2000))]}))


def test_ambiguous_dates_are_read_as_in_training_or_left_as_text():
    ambiguous = pd.DataFrame({"d": ["01/02/2024"]})
    schema, notices = infer(ambiguous)
    assert schema.columns[0].kind == "category" and "day or the month" in notices[0]
    with pytest.warns(BlindfitWarning, match="as in training"):
        assert infer(pd.DataFrame({"d": ["13/01/2024"]}))[0].encode(ambiguous).item() == FEB_1


def test_a_column_like_an_id_can_be_kept():
    frame = pd.DataFrame({"day": range(1, 41), "x": [0.5, 2] * 20})
    schema, notices = infer(frame)
    assert schema.feature_names == ["x"] and "keep_features" in notices[0]
    assert infer(frame, None, ["day"])[0].feature_names == ["day", "x"]


def test_many_categories_are_cut_with_a_notice():
    frame = pl.DataFrame({"c": [f"k{i % 500}" for i in range(2000)]})
    schema, notices = infer(frame)
    rows = schema.encode(frame)
    assert "500 categories. The commonest 64 " in notices[0]
    assert indicator_encoding(rows, schema.level_counts).apply(rows).shape == (2000, 64)


def test_a_column_of_one_or_blank_gets_an_indicator():
    rows = np.array([[1, 2], [np.nan, 3], [1, np.nan]])
    assert indicator_encoding(rows, [0, 0]).apply(rows)[:, 2:].tolist() == [[0], [1], [0]]


def test_a_level_in_another_case_or_width_is_known_and_the_others_are_counted():
    schema, _ = infer(pl.DataFrame({"c": ["Zurich", "a", "A"]}))
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "Zurich")
    new = pl.DataFrame({"c": ["ZURICH", wide, "a", "Zurich.", "Zurich.", "\uff41", None]})
    with pytest.warns(BlindfitWarning, match=r"'c': 3 of 7 rows .*'Zurich\.'"):
        (rows,) = encoded_chunks(schema, new, 100)
    np.testing.assert_array_equal(rows[:, 0], [1, 1, 2, *[np.nan] * 4])
    released = Schema((replace(schema.columns[0], version=1),), named=True)
    assert np.isnan(released.encode(new)[0, 0])


@pytest.mark.parametrize("later", [[0, 1], [0.0, 1.0], ["FALSE", "TRUE"]])
def test_categorical_booleans_are_zero_and_one(later):
    schema, _ = infer(pd.DataFrame({"b": pd.Categorical([False, True])}))
    with warnings.catch_warnings(action="error"):
        (rows,) = encoded_chunks(schema, pd.DataFrame({"b": later}), 100)
    assert rows.tolist() == [[0], [1]]


def test_tensors_wide_integers_and_arrow_tables():
    import torch

    rows = [[1.0, -2.0], [3.0, 4.0]]
    for X in (
        torch.tensor(rows, dtype=torch.bfloat16),
        torch.tensor(rows, requires_grad=True),
        pl.DataFrame(rows, orient="row").cast(pl.Int128),
        pa.table({"a": [1, 3], "b": [-2.0, 4.0]}),
        pd.DataFrame(rows).astype("float16"),
    ):
        assert infer(X)[0].encode(X).tolist() == rows
