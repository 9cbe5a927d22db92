import json
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from blindfit.errors import InputError
from blindfit.tables import schema as schema_module
from blindfit.tables.columns import Column
from blindfit.tables.frames import Batches, as_frame
from blindfit.tables.kinds import infer_schema
from blindfit.tables.schema import Roles, Schema

TRAIN = pd.DataFrame(
    {"1101": [0.5, 1.5] * 3, "code": [2, 7] * 3, "word": ["a", "NA"] * 3, "blank": [np.nan] * 6}
)
SCHEMA = infer_schema(as_frame(TRAIN), np.ones(6, bool), ["code"], fewest_rows=1)[0]


@pytest.mark.parametrize("library", [pd, pl])
def test_columns_are_matched_by_name_and_roles_are_frozen(library):
    new = {"y": [0, 1], "word": ["NA", "new"], "code": [2.0, 7.0], "1101.0": [3, 4]}
    encoded = SCHEMA.encode(library.DataFrame(new | {"blank": ["now", "filled"]}))
    np.testing.assert_array_equal(encoded, [[3, 0, 0], [4, 1, np.nan]])


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="lacks training column 'code'"):
        SCHEMA.encode(TRAIN.drop(columns="code"))


def test_a_word_where_training_had_numbers_is_refused():
    with pytest.raises(InputError, match=r"'1101', row 1 .*'high' is not a number"):
        SCHEMA.encode(TRAIN.assign(**{"1101": ["1", "high"] * 3}))


def test_arrays_are_matched_by_position():
    np.testing.assert_array_equal(SCHEMA.encode(TRAIN.to_numpy()), SCHEMA.encode(TRAIN))


def test_batches_widen_and_spill_to_disk(monkeypatch):
    monkeypatch.setattr(schema_module, "_SPILL_BYTES", 1)
    parts = [TRAIN, TRAIN.assign(**{"1101": 0.1})]
    encoded = SCHEMA.encode(Batches(12, lambda: iter(parts)))
    assert isinstance(encoded, np.memmap)
    np.testing.assert_array_equal(encoded, SCHEMA.encode(pd.concat(parts)))


def test_json_round_trip():
    schema = replace(SCHEMA, roles=Roles(target="y", drop=("a*",), decimal=","))
    assert Schema.from_json(json.loads(json.dumps(schema.to_json()))) == schema


@pytest.mark.parametrize("junk", [None, -1, 10**30, 1.5, [[]], {"a": 1}])
def test_damaged_json_is_refused(junk):
    for key in ("name", "kind", "levels", "length"):
        data = SCHEMA.to_json()
        data["columns"][1][key] = junk
        with pytest.raises(InputError, match="damaged"):
            Schema.from_json(data)
    for key in ("columns", "named", "roles"):
        with pytest.raises(InputError, match="damaged"):
            Schema.from_json(SCHEMA.to_json() | {key: junk})


def test_a_sparse_matrix_is_typed_and_encoded_without_a_dense_copy():
    X = sparse.coo_matrix(([3, 4], ([0, 999_999], [7, 29_999])))
    schema, notices = infer_schema(as_frame(X), np.ones(X.shape[0], bool))
    encoded = schema.encode_sparse(X)
    assert (encoded.format, encoded.dtype, notices) == ("csr", np.float32, [])
    assert (encoded != X).nnz == 0
    with pytest.raises(InputError, match=r"'x7', row 0 .*infinity"):
        schema.encode_sparse(X * np.inf)
    with pytest.raises(InputError, match="has 9 features"):
        schema.encode_sparse(X.tocsr()[:, :9])


def test_one_row_of_an_array_is_encoded_as_among_others():
    rows = [[1, "a", 2.5], [2**60, " b", np.nan], [None, "B", "3.5"], [7, "new", 1], [4, 2.0, 0]]
    rows, levels = np.array(rows, object), ("a", "b", "2")
    schema = Schema((Column("n"), Column("c", "category", levels, version=2), Column("x")), False)
    alone = np.concatenate([schema.encode(row[None]) for row in rows])
    np.testing.assert_array_equal(alone[:, 1], [0, 1, 1, np.nan, 2])
    np.testing.assert_array_equal(alone, schema.encode(rows))
    with pytest.raises(InputError, match="infinity"):
        schema.encode(np.array([[1, "a", np.inf]], object))
