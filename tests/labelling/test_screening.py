import numpy as np
import polars as pl
import pytest

from blindfit.labelling.screening import Ranker

NOISE = np.random.default_rng(0).normal(size=(200, 5)).astype(np.float32)
WANTED = np.arange(200) % 20 == 0


def rows_read(ranker, truth, start=(0, 1)):
    """Until every positive is found."""
    read = list(start)
    while truth[read].sum() < truth.sum():
        read += ranker.rank(read, truth[read])[:2].tolist()
    return len(read)


def texts(alphabet, phrase, separator):
    rng = np.random.default_rng(0)
    rows = [rng.choice(list(alphabet), 12).tolist() for _ in WANTED]
    for row in np.flatnonzero(WANTED):
        rows[row].insert(rng.integers(12), phrase)
    return [separator.join(row) for row in rows]


@pytest.mark.parametrize(
    ("alphabet", "phrase", "separator"),
    [
        ([f"w{n}" for n in range(80)], "migraine drug trial", " "),
        (map(chr, range(0x4E00, 0x4E50)), "偏頭痛", ""),
        (map(chr, range(0x0E01, 0x0E20)), "ไมเรน", ""),
        ([f"क{chr(n)}" for n in range(0x915, 0x939)], "माइग्रेन की दवा", " "),
    ],
    ids=["English", "Chinese", "Thai", "Hindi"],
)
def test_words_find_what_the_vectors_cannot(alphabet, phrase, separator):
    frame = pl.DataFrame({"title": None, "abstract": texts(list(alphabet), phrase, separator)})
    assert rows_read(Ranker(NOISE, frame), WANTED) <= 30 < 100 < rows_read(Ranker(NOISE), WANTED)


def test_vectors_find_what_the_words_cannot_though_some_cells_are_empty():
    vectors = 5 + np.random.default_rng(1).normal(size=(200, 30))
    vectors[WANTED, :10] += 2
    vectors[7::20] = np.nan
    frame = pl.DataFrame({"text": [f"row{n}" for n in range(200)]})
    ranker = Ranker(NOISE, frame, vectors=[vectors, np.full((200, 3), np.nan)])
    assert rows_read(ranker, WANTED) <= 30 < 100 < rows_read(Ranker(NOISE, frame), WANTED)


def test_the_labels_decide_whether_the_texts_or_the_other_columns_count():
    rng = np.random.default_rng(0)
    years, vocabulary = rng.integers(1990, 2020, (1000, 1)).astype(float), np.arange(100, 600)
    words = rng.choice(vocabulary, (1000, 8))
    by_year, by_word = years[:, 0] == 2019, np.arange(1000) % 30 == 0
    words[by_word, :2] = rng.choice(vocabulary[:6], (by_word.sum(), 2))
    ranker = Ranker(years, pl.DataFrame({"text": [" ".join(map(str, row)) for row in words]}))
    assert rows_read(ranker, by_year, [by_year.argmax(), by_year.argmin()]) < 150
    assert rows_read(ranker, by_word) < 150


def test_case_and_endings_do_not_hide_a_word():
    frame = pl.DataFrame({"text": ["randomised", "cohort", "survey", "RANDOMLY", None, "review"]})
    for seed in range(3):
        assert Ranker(np.zeros((6, 2)), frame, seed).rank([0, 1], [True, False])[0] == 3


@pytest.mark.parametrize("frame", [None, pl.DataFrame(), pl.DataFrame({"text": ["?"] * 200})])
def test_without_words_it_finds_a_class_in_the_middle_of_the_others(frame):
    points = NOISE[:, :2]
    distances = np.linalg.norm(points, axis=1)
    truth = distances < np.quantile(distances, 0.05)
    assert rows_read(Ranker(points, frame), truth, [distances.argmin()]) <= 30


@pytest.mark.parametrize("rows", [[], [3, 4]])
def test_before_the_first_positive_the_order_is_random(rows):
    first, again, other = (Ranker(NOISE, seed=s).rank(rows, [False] * len(rows)) for s in (0, 0, 1))
    assert sorted([*first, *rows]) == list(range(200))
    assert first.tolist() == again.tolist() != other.tolist()


def test_nothing_is_left_once_every_row_is_read():
    assert not len(Ranker(NOISE[:1]).rank([0], [True]))
