import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from blindfit import InputError, TextEncoder


@pytest.fixture
def encode(text_encoder):
    return TextEncoder(text_encoder).fit().transform


def test_a_vector_is_the_mean_of_the_networks_outputs_whatever_its_batch(encode, text_encoder):
    import torch
    from transformers import AutoModel, PreTrainedTokenizerFast

    texts = ["the parcel was very very very late", "the bill was very very wrong", "good"]
    tokenizer = PreTrainedTokenizerFast.from_pretrained(text_encoder)
    network = AutoModel.from_pretrained(text_encoder)
    for text, found in zip(texts, encode(texts), strict=True):
        states = network(torch.tensor([tokenizer.encode(text)])).last_hidden_state
        mean = states[0].mean(dim=0).detach().numpy()
        np.testing.assert_allclose(found, mean / np.linalg.norm(mean), atol=1e-5)


def test_an_empty_cell_is_zeros_and_na_is_a_word(encode):
    lengths = np.linalg.norm(encode([None, "", " \n", np.nan, pd.NA, "NA", "\ud83d"]), axis=1)
    np.testing.assert_allclose(lengths, [0, 0, 0, 0, 0, 1, 1], atol=1e-6)


def test_a_text_is_the_same_however_it_was_saved(encode):
    vectors = encode(["é\ngood", " e\u0301\r\ngood ", "7", 7, 7.0, "007"])
    assert np.unique(vectors, axis=0, return_counts=True)[1].tolist().count(1) == 1
    assert (vectors[0] == vectors[1]).all() and (vectors[2] == vectors[4]).all()


def test_a_long_text_is_read_to_its_end(encode):
    first, middle, last = "good " * 12, "late " * 12, "bad " * 12
    whole, *parts = encode([first + middle + last, first, middle, last])
    assert whole @ np.sum(parts, axis=0) / np.linalg.norm(np.sum(parts, axis=0)) > 0.999
    assert whole @ parts[0] < 0.95


@pytest.mark.parametrize(
    ("cell", "problem"),
    [("a " * 50_001, "limit is 100,000"), ({"a": 1}, "several values")],
    ids=len,
)
def test_a_cell_that_cannot_be_read_is_named(encode, cell, problem):
    with pytest.raises(InputError, match=rf"'review', row 1 .*{problem}"):
        encode(pd.Series(["good", cell], name="review"))


def test_it_takes_one_column_in_any_form(encode):
    texts = ["good", "bad"]
    for column in (np.array(texts), pd.DataFrame({"a": texts}), pl.Series(texts)):
        np.testing.assert_array_equal(encode(column), encode(texts))
    assert encode([]).shape == (0, 32)
    for wrong in ("good", [texts, texts]):
        with pytest.raises(InputError, match="takes one column"):
            encode(wrong)


def test_the_default_encoder_tells_praise_from_complaint():
    known = ["Wonderful, I love it", "Great value", "Awful, I hate it", "A waste of money"]
    model = make_pipeline(TextEncoder(), LogisticRegression(C=100)).fit(known, [1, 1, 0, 0])
    assert model.predict(["An excellent purchase", "Terrible and useless"]).tolist() == [1, 0]
