from pathlib import Path

import numpy as np
import pytest

from blindfit import InputError, Session

NAMES = np.array(["billing", "delivery", "urgent"])
X = np.random.default_rng(0).normal(size=(300, 3))
FLAGS = np.c_[X[:, 0] + X[:, 1] > 0, X[:, 0] - X[:, 1] > 0.3, X[:, 2] - X[:, 0] > 0.8]
LISTS = [NAMES[row].tolist() for row in FLAGS]


def tags_of(row):
    return ["apple", "pear;ripe", "(none)"][row % 3]


def test_a_session_from_the_first_list_to_the_model(tmp_path):
    session = Session(X, labels=tmp_path / "labels.csv", random_state=0)
    for _ in range(6):
        rows = session.suggest(20)
        session.label(rows, [LISTS[row] for row in rows])
    session = Session(X, labels=tmp_path / "labels.csv", classes=NAMES)
    assert sum(y == own for y, own in zip(session.y, LISTS, strict=True)) == 120
    quick = session.estimate(), session.count()
    model = session.finish(candidates=["linear"])
    assert model.score(X, LISTS) > 0.9
    for estimate, counts in (quick, (session.estimate(), session.count())):
        assert (estimate.metric, estimate.is_measured) == ("f1_macro", True)
        assert estimate.low < estimate.value > 0.85
        assert counts["class"].tolist() == NAMES.tolist()
        assert counts.share.tolist() == pytest.approx(FLAGS.mean(axis=0), abs=0.08)


def test_the_ways_to_give_a_session_tags():
    session = Session(X, classes=["a", "b", "c"], tags="/")
    session.label([0, 1, 2], ["c/a", "none", None])
    session.label(3, ["b", "d"])
    session.label([4], np.array([[0, 1, 1, 0]]))
    assert session.y[:6].tolist() == [["a", "c"], [], None, ["b", "d"], ["b", "c"], None]
    numbered = Session(X)
    numbered.label([0], [7])
    numbered.label([1], [[0, 1]])
    assert numbered.y[:2].tolist() == [[7], [0, 1]]


def test_a_session_asks_about_joined_labels():
    with pytest.raises(InputError, match="tags=True"):
        Session(X).label([0, 1, 2], ["a", "b", "a;b"])
    session = Session(X, tags=False)
    session.label([0, 1, 2], ["a", "b", "a;b"])
    assert session.y[2] == "a;b"


def test_finding_a_tag():
    session = Session(X, tags=True, find="urgent", random_state=0)
    while not session.may_stop(recall=0.8):
        rows = session.suggest(15)
        session.label(rows, [LISTS[row] for row in rows])
    found = sum("urgent" in (own or ()) for own in session.y)
    assert found >= 0.8 * FLAGS[:, 2].sum()
    assert sum(own is not None for own in session.y) < 250


@pytest.fixture
def page(start, fruit):
    page = start()
    page.give({0: "apple"})
    assert "problem" not in page.ask("task", task="tags")
    page.give({row: tags_of(row) for row in range(1, 30)})
    return page


def test_the_file_says_that_it_holds_tags(page, start, as_fit_reads):
    text = Path("labels.csv").read_text("utf-8")
    Path("labels.csv").write_text(text.replace("pear;ripe", "ripe; pear"), "utf-8")
    page = start(classes=["apple"])
    assert page.labels == {row: tags_of(row) for row in range(30)}
    assert page.job.labels.classes == {"apple": 10, "pear": 10, "ripe": 10}
    labels, training = as_fit_reads()
    assert (labels, training.tags) == (page.labels, ";")


def test_a_tag_is_renamed_merged_and_removed_inside_its_labels(page):
    for action, details, label in [
        ("rename", {"name": "ripe", "to": "big"}, "big;pear"),
        ("rename", {"name": "big", "to": "pear"}, "pear"),
        ("remove", {"name": "pear"}, "(none)"),
    ]:
        page.ask(action, **details)
        assert (page.labels[1], page.labels[0]) == (label, "apple")
    for _ in range(3):
        assert "problem" not in page.ask("undo")
    assert page.labels == {row: tags_of(row) for row in range(30)}
    assert page.ask("history", name="ripe", count=50)["total"] == 10


def test_a_grid_gives_each_row_all_its_likely_tags(page):
    page.learn()
    tiles = page.ask("grid", name="ripe", like=None, passed=[])["grid"]["tiles"]
    ticked = [(tile["row"], tile["label"]) for tile in tiles if tile["is_ticked"]]
    assert len(ticked) > 5
    page.ask("confirm", labels=ticked, unticked=[])
    assert all(page.labels[row] == tags_of(row) for row, _ in ticked)


def test_a_wrong_label_and_the_finished_files(page, read):
    page.give({33: "apple;ripe"})
    assert [(k["row"], k["rival"]) for k in page.learn()["suspects"]] == [(33, "apple")]
    page.finish()
    said = [line["label"] for line in read("labels-all-rows.csv")]
    assert np.mean([label == tags_of(row) for row, label in enumerate(said)]) > 0.9
