"""`Session`, through its public names."""

import json
import time
import urllib.request

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import blindfit
from blindfit import BlindfitWarning, InputError, Session

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.BlindfitWarning")
QUICK = {"candidates": ["linear"], "n_jobs": 1}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def table(n=400, shares=(0.6, 0.3, 0.1), spread=1.0):
    rng = np.random.default_rng(0)
    y = rng.choice(len(shares), n, p=shares)
    return 3 * np.eye(4)[y] + spread * rng.normal(size=(n, 4)), y


def work(session, y, steps, n=20):
    offered = []
    for _ in range(steps):
        rows = session.suggest(n)
        session.label(rows, y[rows])
        offered += rows.tolist()
    return offered


def test_a_job_from_the_first_row_to_the_model():
    X, y = table(spread=1.5)
    session = Session(X, random_state=0)
    assert np.isnan(session.estimate().value)
    work(session, y, 1)
    assert not session.estimate().is_measured
    assert len(set(work(session, y, 4))) == 80 and 25 <= session.at_random.sum() <= 45
    estimate, model = session.estimate(), session.finish(**QUICK)
    assert estimate.is_measured and estimate.n_random == session.at_random.sum()
    assert estimate.low < model.score(X, y) < estimate.high
    assert model.classes_.tolist() == [0, 1, 2] and model.summary_.is_measured
    assert f"{estimate.n_random} rows that were drawn at random" in model.summary_.validation
    assert session.estimate().low == model.estimate_.low


def test_counts_follow_the_table_and_not_the_rows_that_were_picked():
    X, y = table()
    frame = pd.DataFrame(X).add_prefix("x").assign(side=np.where(X[:, 3] > 0, "up", "down"))
    session = Session(frame, classes=[0, 1, 2, 3], random_state=0)
    session.label(np.flatnonzero(y == 2), y[y == 2])
    with pytest.warns(BlindfitWarning, match="guess"):
        session.count()
    rows = session.suggest(80, at_random=True)
    session.label(rows, y[rows])
    assert session.at_random[rows].all() and session.at_random[y == 2].mean() < 0.5
    for _ in ("with the quick model", "with the finished one"):
        found, truth = session.count().set_index("class"), np.bincount(y, minlength=4) / len(y)
        assert ((found.low <= truth) & (truth <= found.high)).all()
        np.testing.assert_allclose(found.share, truth, atol=0.07)
        assert session.count(by="side").group.unique().tolist() == ["down", "up"]
        session.finish(**QUICK)


def test_the_file_keeps_the_labels_their_marks_and_the_order(tmp_path):
    X, y = table()
    frame, path = pd.DataFrame(X).add_prefix("x"), tmp_path / "labels.csv"
    first = Session(frame, labels=path)
    work(first, y, 3)
    second = Session(pl.DataFrame(frame.to_dict("list")), labels=path, random_state=5)
    assert second.y.tolist() == first.y.tolist()
    assert (second.suggest(9, at_random=True) == first.suggest(9, at_random=True)).all()
    saved = pl.read_csv(path)
    drawn = saved.filter(blindfit_at_random="yes")["row"].sort() - 1
    assert drawn.to_list() == np.flatnonzero(first.at_random).tolist()
    assert set(saved["blindfit_at_random"]) == {"yes", "no"}
    work(second, y, 1)
    work(first, y, 1)
    assert len(pl.read_csv(path)) == 100
    moved = Session(frame, labels=path.rename(tmp_path / "alone.csv"), random_state=7)
    assert moved.at_random[drawn.to_numpy()].all()


def test_a_sample_of_fewer_rows_does_not_speak_for_a_grown_table(tmp_path):
    X, y = table()
    work(Session(X[:200], labels=tmp_path / "labels.csv", random_state=0), y, 3)
    with pytest.warns(BlindfitWarning, match="has grown"):
        session = Session(X, labels=tmp_path / "labels.csv")
    assert not session.estimate().is_measured and sum(v is not None for v in session.y) == 60


def test_a_random_row_that_is_passed_over_holds_up_the_sample_and_a_skip_widens_it():
    X, y = table()
    session = Session(X, random_state=0)
    rows = session.suggest(60, at_random=True)
    session.label(np.delete(rows, 30), np.delete(y[rows], 30))
    assert session.at_random.sum() == 30 and session.suggest(1, at_random=True) == rows[30]
    session.label(rows[30], y[rows[30]])
    whole = session.estimate()
    session.label(rows[:20], [None] * 20)
    estimate, counts = session.estimate(), session.count()
    assert (whole.n_random, estimate.n_random, estimate.n_skipped) == (60, 40, 20)
    assert estimate.low < 2 / 3 < whole.low and (counts.high - counts.low > 1 / 3).all()
    with pytest.warns(BlindfitWarning, match="20 of the 60 rows drawn at random were skipped"):
        session.finish(**QUICK)


def test_amounts_are_all_drawn_at_random():
    X, _ = table()
    y, session = 10 + X[:, 0] + 0.1 * np.sin(99 * X[:, 1]), Session(X, random_state=0)
    rows = session.suggest(1)
    session.label(rows, [11])  # It could be a class.
    session.label(rows, y[rows])
    work(session, y, 3)
    assert session.at_random.sum() >= 60 and session.estimate().metric == "rmse"
    (mean,) = session.count().itertuples()
    assert mean.low < y.mean() < mean.high < mean.low + 0.5
    assert session.finish(**QUICK).score(X, y) > 0.95
    with pytest.raises(InputError, match="'many' is not a number"):
        session.label([0, 1], [1.5, "many"])


def test_a_search_stops_when_the_class_is_found_and_resumes(tmp_path):
    X, codes = table(600, (0.95, 0.05), 0.6)
    y, path = codes == 1, tmp_path / "labels.csv"
    session, read = Session(X, labels=path, find=True, random_state=0), []
    while not session.may_stop(0.9):
        read += work(session, y, 1, 25)
    assert y[read[:100]].sum() == y.sum() and len(read) < 450
    resumed = Session(X, labels=path, find=True)
    assert resumed.assured_recall() == session.assured_recall() >= 0.9
    assert not resumed.may_stop(0.99) and resumed.finish(**QUICK).classes_.dtype == bool
    picked = Session(X, find=True)
    picked.label(read, y[read])
    assert not picked.may_stop(0.9)


@pytest.mark.parametrize(
    "make",
    [
        sparse.csr_array,
        lambda X: X.tolist(),
        lambda X: {
            "v": list(X),
            "day": pd.date_range("2024", periods=len(X)),
            "w": ["a", None] * 20,
        },
    ],
)
def test_any_table_that_fit_takes(make, tmp_path):
    X, y = table(40)
    session = Session(make(X), labels=tmp_path / "labels.csv")
    assert sorted(work(session, y.astype(str), 3)) == list(range(40))
    assert Session(make(X), labels=tmp_path / "labels.csv").y.tolist() == y.tolist()
    assert session.finish(**QUICK).classes_.tolist() == ["0", "1", "2"]


def test_bad_input_is_refused_and_records_nothing(tmp_path):
    X, y = table(40)
    session = Session(X)
    for rows, values in [([0, 40], "ab"), ([-1], "a"), ([0.5], "a"), ([0, 1], "a"), (y == 0, y)]:
        with pytest.raises(InputError):
            session.label(rows, list(values))
    assert set(session.y) == {None}
    for call in (session.may_stop, session.count, session.finish, lambda: session.suggest(0)):
        with pytest.raises(InputError):
            call()
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    for labels in (y, tmp_path / "other.csv", tmp_path / "l.xlsx", tmp_path / "no" / "l.csv"):
        with pytest.raises(InputError):
            Session(X, labels=labels)
    assert (tmp_path / "other.csv").read_text() == "a,b\n1,2\n"


def test_the_page_is_a_view_of_the_same_job(tmp_path):
    X, y = table(60)
    session = Session(X, labels=tmp_path / "labels.csv", random_state=0)
    work(session, y, 2)
    page = session.show()

    def ask(action, **details):
        body = json.dumps({"action": action, "tab": "", **details}).encode()
        return json.load(DIRECT.open(page.address.replace("/?", "/act?"), body))

    try:
        assert page.address in page._repr_html_() and session.show() is page
        assert "X-Frame-Options" not in DIRECT.open(page.address).headers
        row = ask("resume")["row"]["row"]
        assert ask("label", row=row, was=None, label="2")["status"]["n_labelled"] == 41
        assert session.y[row] == 2
        ask("finish")
        while (finish := ask("status")["status"]["finish"])["state"] == "running":
            time.sleep(0.2)
    finally:
        page.close()
    assert finish["result"]["n_labels"] == 41 and not finish["outdated"]
    assert blindfit.load(tmp_path / "labels-model.blindfit").classes_.tolist() == [0, 1, 2]


def test_the_interval_of_a_few_amounts_with_a_long_tail_holds():
    rng, held = np.random.default_rng(0), 0
    X = rng.normal(size=(300, 2))
    y = X[:, 0] + 3 * rng.standard_t(5, 300)
    for seed in range(30):
        session = Session(X, task="regression", random_state=seed)
        work(session, y, 1, 30)
        estimate = session.estimate()
        held += estimate.low < np.std(y - X[:, 0]) < estimate.high
    assert held >= 28


@pytest.mark.filterwarnings("ignore::blindfit.BlindfitWarning")
def test_the_class_that_was_sought_is_the_models_positive_class():
    X = np.random.default_rng(0).normal(size=(200, 2))
    session, order = Session(X, find=1, random_state=0), np.argsort(-X[:, 0])
    session.label(np.r_[order[:20], order[-10:]], [1] * 20 + [0] * 10)
    assert session.finish(candidates=["linear"]).positive_ == 1
