import numpy as np
import pandas as pd
import polars as pl
import pytest

from blindfit import InputError
from blindfit.tables.tags import joined, read_tags, refuse_tags, tagged_labels, tags_in

ROWS = [["a", "b c"], ["a"], [], None]


@pytest.mark.parametrize(
    "cells",
    [
        [["a", "b c"], ("a",), set(), None],
        [np.array(["a", "b c"]), "a", np.array([]), np.nan],
        ["a;b c", "a", "(none)", ""],
        ["a | b c |", " a", "None", "NA"],
        ["#a #b c", "a", "-", " "],
        ["a, b c, a", "a", "[]", None],
        ['{"choices": ["a", "b c"]}', "a", '{"choices": []}', ""],
        ["{'choices': ['a', 'b c']}", "['a']", "[]", ""],
        ["['a' 'b c']", "['a']", "[]", "nan"],
        ["{a,b c}", "{a}", "{}", ""],
        [{"a": True, "b c": 1, "d": False}, {"a": "yes"}, {"a": 0}, pd.NA],
    ],
)
def test_each_way_to_write_tags(cells):
    assert read_tags(cells, None)[0] == ROWS


def test_flags_are_positions_or_the_named_classes():
    y = pd.Series([[0, 1, 1], [0, 0, 0], None, [1, 0, 0]])
    assert read_tags(["[0, 1, 1]", "[0 0 0]", ""], None)[0] == [["1", "2"], [], None]
    found = tagged_labels(y, None, ["z", "y", "x"])
    assert found.names == ("z", "y", "x")
    np.testing.assert_array_equal(found.flags, [[0, 1, 1], [0, 0, 0], [np.nan] * 3, [1, 0, 0]])


def test_a_mark_inside_a_tag_is_no_separator():
    assert read_tags(["C#, F#", "C#", "F#"], None) == ([["C#", "F#"], ["C#"], ["F#"]], ",")
    assert read_tags(["Food, drink;x", "x"], None)[0] == [["Food, drink", "x"], ["x"]]
    assert read_tags(["a/b,c"], "/")[0] == [["a", "b,c"]]


@pytest.mark.parametrize("tags", [[], ["a;b", "c"], ["none"], ["NA"], ["[x]"], ["-", "é"], ["'=x"]])
def test_joined_tags_are_read_back(tags):
    assert tags_in(joined(tags)) == tags


@pytest.mark.parametrize(
    "labels",
    [
        ["billing", "delivery", "delivery#urgent", "billing#urgent"],
        ["a", "b", "a, b"],
        ["a;b", "b;c"],
        ["x", '{"choices": ["a", "b"]}'],
        ["[0, 1, 1]", "[1, 0, 0]"],
    ],
)
def test_labels_that_look_like_tags(labels):
    with pytest.raises(InputError, match="--tags"):
        refuse_tags(labels)


@pytest.mark.parametrize(
    "labels",
    [
        ["Yes", "Yes, often", "Yes, rarely", "No", "No, never"],
        ["Paris, France", "Lyon, France", "France", "Food, drink"],
        ["red", "blue", "red/blue", "A+B", "A", "B"],
        ["billing", "billing;late", "billing;refund", "delivery;late"],
        ["C#", "F#", "C"],
        ["1", "5", "1,5"],
        ["[0, 10]", "(10, 20]"],
    ],
)
def test_ordinary_classes_are_no_tags(labels):
    assert tagged_labels(labels, None) is None


@pytest.mark.parametrize(
    ("y", "names"),
    [
        ([["a", "b"], ["b", "c"]], ("a", "b", "c")),
        (pl.Series([["b"], ["a"]]), ("a", "b")),
        ([[10, 2], [2]], ("2", "10")),
        ([[0, 1], [1, 1]], None),
        ([["yes", "no"], ["no", "yes"]], None),
        ([["red", "big"], ["blue", "big"]], None),
        ([[1.5, 2], [2, 3]], None),
    ],
)
def test_a_list_of_rows_stays_several_targets(y, names):
    found = tagged_labels(y, None)
    assert (found and found.names) == names


def test_the_rarest_tags_make_room():
    found = tagged_labels([[f"t{k}" for k in range(n)] for n in range(1, 203)], None)
    assert len(found.names) == 200
    assert found.left_out == ("t200", "t201")
