import warnings

import numpy as np
import pandas as pd
import pytest

from blindfit.errors import BlindfitWarning, InputError
from blindfit.model.chunks import encoded_chunks
from blindfit.tables.frames import as_frame
from blindfit.tables.kinds import infer_schema


def infer(X, n_labelled=1000, **options):
    return infer_schema(as_frame(X), np.arange(len(X)) < n_labelled, **options)


def test_a_level_needs_five_rows_with_or_without_labels():
    X = pd.DataFrame({"c": [*"abcd", *"aaaa", *"bbb", *"cc"]})
    assert infer(X, 4)[0].columns[0].levels == ("a",)
    assert infer(X, 4, unlabeled=pd.DataFrame({"c": [*"bc"]}))[0].columns[0].levels == ("a", "b")
    assert infer(X, 4, fewest_rows=1)[0].columns[0].levels == (*"abcd",)


@pytest.mark.parametrize(
    "cells",
    [
        ["Oslo"] * 38 + ["Quillon"] * 2,
        [f"Quillon{i % 30}" for i in range(40)],
        ["1", "2"] * 18 + [f"Quillon{i}" for i in range(4)],
        ["03/04/1971"] + ["01/01/2024"] * 39,
    ],
)
def test_neither_schema_nor_notices_hold_a_rare_cell(cells):
    schema, notices = infer(pd.DataFrame({"c": cells, "x": 0.5}))
    stored = f"{schema.to_json()} {notices}"
    assert "Quillon" not in stored and "1971" not in stored


def test_a_rare_level_is_no_surprise_but_a_common_unknown_one_is():
    X = pd.DataFrame({"c": ["Oslo"] * 96 + ["Quillon"] * 4})
    schema, _ = infer(X)
    with warnings.catch_warnings(action="error"):
        for rows in (X, X[-1:], X[-4:]):
            assert np.isnan(next(encoded_chunks(schema, rows, 100))[-1, 0])
    with pytest.warns(BlindfitWarning, match="'Olso'"):
        list(encoded_chunks(schema, X.replace("Oslo", "Olso"), 100))


def test_a_small_table_keeps_its_other_columns():
    X = pd.DataFrame({"c": [*"aabb"], "x": [0.5, 1, 2, 4]})
    schema, notices = infer(X)
    assert schema.feature_names == ["x"] and "leaves out 'c'" in notices[0]
    with pytest.raises(InputError, match="store_rows=True"):
        infer(X[["c"]])
