from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from blindfit.errors import InputError
from blindfit.problem.dataset import prepare
from blindfit.tables.targets import encode_labels

N = 12
Y = np.arange(N) % 2
X = np.random.default_rng(0).normal(size=(N, 3))


def classify(X=X, y=Y, **options):
    return prepare(X, y, task="classification", **options)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_arrays_are_not_copied(dtype, tmp_path):
    np.save(tmp_path / "u.npy", X.astype(dtype))
    mapped = np.load(tmp_path / "u.npy", mmap_mode="r")
    data = classify(X_unlabeled=mapped)
    assert np.shares_memory(data.X, X)
    assert np.shares_memory(data.unlabeled, mapped)


def test_rows_without_a_label_join_the_unlabelled_rows():
    y = [-1, 1, None, 1, np.nan, -1, pd.NA, 1, -1, 1, -1, 1]
    data = classify(y=y, X_unlabeled=X[:1], sample_weight=np.arange(N), groups=list("aabbccddeeff"))
    assert data.target.classes.tolist() == [-1, 1]
    np.testing.assert_array_equal(data.unlabeled, X[[2, 4, 6, 0]])
    assert data.weights.tolist() == [0, 1, 3, 5, 7, 8, 9, 10, 11]
    assert data.groups.tolist() == [0, 0, 1, 2, 3, 4, 4, 5, 5]


@pytest.mark.parametrize("pair", [("a", "b"), (False, True), (-1, 1), ("01", "1"), (1.0, 2.0)])
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, pd.array])
def test_labels_come_back_exactly_as_given(pair, container):
    classes = classify(y=container(list(pair) * 6)).target.classes.tolist()
    assert [(c, type(c)) for c in classes] == [(p, type(p)) for p in pair]


def test_every_spelling_of_missing_and_every_frame_gives_one_matrix():
    words, counts = ["a", "b", None, None, None, "a"] * 2, [1, None, 3, 3, 5, 8] * 2
    flags = [True, None, False] * 4
    plain = {"w": words, "n": counts, "f": flags}
    mixed = pd.DataFrame(plain).assign(w=np.array(["a", "b", None, np.nan, pd.NA, "a"] * 2, object))
    frames = [
        mixed,
        mixed.to_numpy(),
        mixed.to_numpy().tolist(),
        pd.DataFrame(plain).convert_dtypes(),
        pd.DataFrame(plain).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame(plain).astype({"w": "category"}),
        pl.DataFrame(plain),
        pl.DataFrame(plain).cast({"w": pl.Categorical}),
    ]
    expected = np.array([[0, 1, None, None, None, 0] * 2, counts, flags], dtype=float).T
    for frame in frames:
        data = classify(frame, store_rows=True)
        np.testing.assert_array_equal(data.X, expected)
        assert data.schema.level_counts == (2, 0, 0)


@pytest.mark.parametrize(
    "ids", [range(N), range(1, N + 1), np.arange(N)[::-1] * 1.0, [f"s{i}" for i in range(N)]]
)
def test_an_id_is_left_out_with_a_notice(ids):
    data = classify(pd.DataFrame({"key": ids, "v": X[:, 0]}))
    assert data.schema.feature_names == ["v"]
    assert "an id" in data.notices[0] and "'key'" in data.notices[0]


def test_an_only_column_is_kept_though_it_numbers_the_rows():
    assert classify(np.arange(N)[:, None]).X[:, 0].tolist() == list(range(N))


def test_only_text_columns_and_very_wide_tables():
    assert classify(np.array([["a", "x"], ["b", "y"]] * 6)).schema.level_counts == (2, 2)
    assert classify(np.tile(X[:, :1], 20_000)).X.shape == (N, 20_000)


@pytest.mark.parametrize("library", [pd, pl])
def test_list_columns_are_expanded_and_a_ragged_row_is_named(library):
    rows = X.tolist()
    data = classify(library.DataFrame({"e": rows}))
    np.testing.assert_array_equal(data.X, X)
    assert data.schema.feature_names == ["e[0]", "e[1]", "e[2]"]
    rows[0] = None
    assert np.isnan(classify(library.DataFrame({"e": rows})).X[0]).all()
    rows[5] = [1.0]
    with pytest.raises(InputError, match=r"'e', row 5 .* a list of 1 "):
        classify(library.DataFrame({"e": rows}))


def test_dates_become_seconds():
    days = [date(2024, 1, 1) + timedelta(i) for i in range(N)]
    stamps = pd.to_datetime(days)
    columns = [days, [str(day) for day in days], stamps, stamps.tz_localize("UTC")]
    for frame in [*(pd.DataFrame({"d": c}) for c in columns), pl.DataFrame({"d": days})]:
        assert classify(frame).X[:, 0].tolist() == [1704067200 + 86400 * i for i in range(N)]


def test_large_integers_one_apart_stay_apart():
    stamps = 1_700_000_000 + np.arange(N)
    for library in (pd, pl):
        frame = library.DataFrame({"t": stamps, "v": X[:, 0].astype("f4")})
        assert classify(frame).X[:, 0].tolist() == stamps.tolist()


def test_codes_with_a_common_word_are_categories_with_a_notice():
    data = classify(pd.DataFrame({"doors": ["2", "3", "4", "5more"] * 5}), np.arange(20) % 2)
    assert data.schema.columns[0].levels == ("2", "3", "4", "5more")
    assert "'5more'" in data.notices[0]


def test_sparse_works_unless_it_cannot_fit():
    np.testing.assert_array_equal(classify(sparse.csr_matrix(X)).X, X)
    with pytest.raises(InputError, match="GB of memory"):
        classify(sparse.coo_matrix((10**6, 10**5)), np.arange(10**6) % 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": np.where(X[4, 2] == X, np.inf, X)}, r"'x2', row 4 .*infinity"),
        ({"X": pd.DataFrame(X, columns=list("aba"))}, "two columns named 'a'"),
        ({"X": pd.DataFrame({"v": [*map(str, X[:-1, 0]), "oops"]})}, "'v', row 11 .*'oops'"),
        ({"X": [[1, 2]] * 11 + [[1]]}, "Row 11 of X has 1 values"),
        ({"X": np.zeros((N, 100_001), "f4")}, "100,001 columns"),
        ({"X": X[:2], "y": Y[:2]}, "At least 4 labelled rows"),
        ({"y": [None] * N}, "No row has a label"),
        ({"y": ["a"] * N}, "one class, 'a'"),
        ({"y": X[:, 0]}, "continuous"),
        ({"y": ["a", 1] * 6}, "Unknown label type"),
        ({"y": Y[:5]}, "12 rows and 5 values"),
        ({"sample_weight": -Y}, "row 1 .*negative"),
        ({"sample_weight": Y}, "one class"),
        ({"groups": [None] + [1] * 11}, "row 0 .*group is missing"),
        ({"categorical_features": ["nope"]}, "'nope'"),
        ({"X_unlabeled": X[:, :2]}, "unlabelled rows: X has 2 features"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        classify(**options)


def test_validation_labels():
    assert encode_labels(["1", "01"], np.array(["01", "1"])).tolist() == [1, 0]
    assert encode_labels([2.0], np.array(["1", "2"])).tolist() == [1]
    with pytest.raises(InputError, match=r"row 1 .*'c' is not a training class"):
        encode_labels(["a", "c"], np.array(["a", "b"]))


@pytest.mark.parametrize(
    ("y", "mark"),
    [
        (["a", "b", "nan"] * 4, "'nan'"),
        (["a", "b", "<NA>"] * 4, "'<NA>'"),
    ],
)
def test_a_label_that_may_mean_unlabelled_is_a_class_with_a_notice(y, mark):
    data = classify(y=y)
    assert len(data.y) == N
    assert f"the label {mark}" in data.notices[0]
    assert "leave their labels empty" in data.notices[0]


@pytest.mark.parametrize("y", [[-1, -1, -1, 1] * 3, [-1, 0, 1] * 4, [-2, -1, -1, -1, 0, 1] * 2])
def test_minus_one_among_signed_classes_gets_no_notice(y):
    assert classify(y=y).notices == ()


def test_a_class_for_each_row_gets_a_notice():
    rows = np.random.default_rng(0).normal(size=(30, 2))
    assert "30 different classes" in classify(rows, [f"car {i}" for i in range(30)]).notices[0]


def test_one_index_in_two_orders_is_paired_by_position_with_a_notice():
    frame, y = pd.DataFrame(X), pd.Series(Y)
    data = classify(frame, y[::-1])
    assert data.y.tolist() == Y[::-1].tolist()
    assert "y.loc[X.index]" in data.notices[0]
    assert (
        classify(frame[::-1], y[::-1]).notices
        == classify(frame, y.set_axis(y.index + 50)).notices
        == ()
    )
