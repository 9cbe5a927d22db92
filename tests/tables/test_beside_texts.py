import numpy as np
import pandas as pd
import polars as pl
import pytest

from blindfit import TextEncoder
from blindfit.errors import BlindfitWarning
from blindfit.model.chunks import encoded_chunks
from blindfit.tables.frames import as_frame
from blindfit.tables.kinds import infer_schema

TEXTS = ["the cat", None, "a dog"]


@pytest.fixture
def infer(text_encoder):
    def infer(X):
        encoders = {"text": TextEncoder(text_encoder)}
        return infer_schema(as_frame(X), np.ones(len(X), bool), encoders=encoders)

    return infer


def test_every_usual_way_to_give_texts(infer):
    frame = pd.DataFrame({"id": range(12), "text": TEXTS * 4})
    schema, _ = infer(frame)
    expected = schema.encode(frame[:3])
    lists = [TEXTS, tuple(TEXTS), np.array(TEXTS), pd.Series(TEXTS, name="x"), pl.Series(TEXTS)]
    for X in [*lists, {"text": TEXTS}, frame[:3].to_dict("records")]:
        np.testing.assert_array_equal(schema.encode(X), expected)
    for X in (TEXTS[0], {"text": TEXTS[0], "id": 7}, pd.Series({"id": "r1", "text": TEXTS[0]})):
        np.testing.assert_array_equal(schema.encode(X), expected[:1])


def test_a_word_among_numbers_is_a_category_in_training_and_missing_later(infer):
    frame = pd.DataFrame({"issue": ["1", "2"] * 10 + ["Suppl 1"], "text": "a dog"})
    schema, notices = infer(frame)
    assert schema.columns[0].levels == ("1", "2")
    assert any("'issue' mixes numbers with words" in notice for notice in notices)
    with pytest.warns(BlindfitWarning, match="Suppl 1"):
        (rows,) = encoded_chunks(infer(frame[:-1])[0], frame[-2:], 100)
    np.testing.assert_array_equal(rows[:, 0], [2, np.nan])


@pytest.mark.parametrize("comments", [[[], []], [[], ["a note"]]])
def test_lists_of_comments_are_left_out(infer, comments):
    schema, _ = infer(pd.DataFrame({"comments": comments, "text": "a dog"}))
    assert schema.columns[0].kind == "ignored"
