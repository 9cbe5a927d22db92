"""Labelling while most rows are still to be encoded."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

from blindfit.errors import InputError
from blindfit.labelling import backlog
from blindfit.model.suggestion import random_order
from blindfit.tables.limits import MAX_CELL_CHARACTERS

N_ROWS, N_GOOD = 400, 100  # The table is sorted by class.


def truth(rows):
    return {row: "good" if row < N_GOOD else "bad" for row in rows}


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    monkeypatch.setattr(backlog, "_OPENING_SECONDS", 0)
    for name in ("_FIRST_STEP", "_SMALLEST_STEP", "_LARGEST_STEP"):
        monkeypatch.setattr(backlog, name, 40)


@pytest.fixture
def reviews(write, start, text_encoder):
    rng, words = np.random.default_rng(0), {"good": ["good", "fine"], "bad": ["poor", "late"]}
    texts = [" ".join(rng.choice(words[label], 8)) for label in truth(range(N_ROWS)).values()]

    write([["text"], *([text] for text in texts)])
    return partial(start, text=("text",), encoder=(str(text_encoder),))


def label_some(page, count):
    row = page.ask("resume")["row"]
    for _ in range(count):
        row = page.give(truth([row["row"]]))["row"]


def encode_the_rest(page):
    while not page.worker.backlog.is_empty:
        page.worker.encode_more()


def test_rows_are_chosen_from_the_encoded_ones_and_drawn_from_all(reviews):
    page = reviews()
    first = set(np.flatnonzero(page.source.is_encoded).tolist())
    assert page.learn()["n_encoded"] == 40 and len(set(truth(first).values())) == 2
    label_some(page, 16)
    drawn = page.job.labels.drawn
    assert drawn == random_order(N_ROWS, 0)[: len(drawn)].tolist() and len(drawn) >= 4
    assert page.labels.keys() - drawn <= first and not first >= set(drawn)
    page.learn()
    late = next(row for row in range(N_ROWS // 2, N_ROWS) if row not in first | set(page.labels))
    assert {share for _, share in page.ask("open", row=late)["row"]["classes"]} == {None}
    page.worker.encode_more()
    page.learn()
    assert page.ask("open", row=late)["row"]["classes"][0][0] == "bad"
    assert set(page.job.advice.learned.rows.tolist()) == page.labels.keys()


def test_it_ends_with_the_points_of_a_table_that_was_encoded_at_once(reviews):
    page, whole = reviews(), reviews(ready=False).source
    encode_the_rest(page)
    whole.encode()
    np.testing.assert_array_equal(page.source.points, whole.points)


def test_counts_are_not_swayed_by_labels_that_use_up_a_class_of_the_encoded_rows(reviews):
    page = reviews()
    page.ask("check", count=30)
    label_some(page, 30)
    page.worker.encode_more()
    page.give(truth(np.flatnonzero(page.source.is_encoded[:N_GOOD]).tolist()))
    status = page.learn()
    drawn = list(page.job.drawn.labels.values())
    good = next(bar for bar in status["counts"]["bars"] if bar["name"] == "good")
    assert status["n_encoded"] < N_ROWS and status["curve"][-1][1]["is_measured"]
    assert good["value"] == pytest.approx(drawn.count("good") / len(drawn))
    assert good["low"] < N_GOOD / N_ROWS < good["high"]


def test_a_search_counts_no_row_towards_stopping_until_all_can_be_ranked(reviews):
    page = reviews(find="good")
    page.give(truth([0, N_ROWS - 1]))
    page.learn()
    label_some(page, 5)
    assert page.job.screened()[0] == []
    encode_the_rest(page)
    page.learn()
    label_some(page, 5)
    assert page.job.screened()[0] == [True] * 4  # The first was on show already.


def test_resuming_encodes_the_labelled_rows_first_and_finish_needs_no_others(reviews, read):
    given = truth(range(0, N_ROWS, 8))
    reviews().give(given)
    page = reviews()
    assert page.labels == given and "problem" not in page.ask("rename", name="bad", to="poor")
    page.worker.encode_more()
    page.worker.encode_more()
    assert page.learn()["n_encoded"] <= 120 and len(page.job.advice.learned.rows) == len(given)
    page.finish()
    wanted = ["good"] * N_GOOD + ["poor"] * (N_ROWS - N_GOOD)
    assert [row["label"] for row in read("labels-all-rows.csv")] == wanted


def test_a_text_that_is_too_long_is_refused_at_the_start(reviews, monkeypatch):
    monkeypatch.setattr("blindfit.labelling.worker._SECONDS_TO_SHOW_FAILURE", 0)
    texts = ["good"] * (N_ROWS - 1) + ["a" * (MAX_CELL_CHARACTERS + 1)]
    pl.DataFrame({"text": texts}).write_parquet("long.parquet")
    with pytest.raises(InputError, match=f"row {N_ROWS}, column 'text'"):
        reviews("long.parquet")


def test_a_damaged_picture_that_turns_up_later_leaves_the_sample(start, image_encoder):
    Path("pictures").mkdir()
    for i in range(60):
        Image.new("RGB", (9, 9), (i, 0, 0)).save(f"pictures/{i:02}.png")
    page = start("pictures", encoder=(str(image_encoder),))
    late = int(page.source.is_encoded.argmin())
    Path(f"pictures/{late:02}.png").write_text("damaged")
    encode_the_rest(page)
    assert f"'{late:02}.png'" in page.learn()["notices"][-1]
    assert set(page.job.labels.sample.upcoming(())) == set(range(60)) - {late}
