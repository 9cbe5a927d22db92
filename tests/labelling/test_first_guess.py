import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import blindfit
from blindfit import InputError, Session, TextEncoder
from blindfit.io.table import ReadOptions
from blindfit.labelling.first_guess import FirstGuess
from blindfit.labelling.full_fit import FullFit
from blindfit.labelling.job import Job
from blindfit.labelling.labels import Labels
from blindfit.labelling.source import FileSource, Inputs
from blindfit.labelling.store import LabelStore
from blindfit.tables.roles import Roles

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.BlindfitWarning")

TOPICS = {"praise": "good fine great", "blame": "bad poor awful", "post": "parcel late bill"}
Y = np.resize(list(TOPICS), 300)


@pytest.fixture
def named(text_encoder):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"text": [" ".join(rng.choice(TOPICS[k].split(), 6)) for k in Y]})
    encoders = {"text": TextEncoder(text_encoder)}
    return lambda classes: (X, Session(X, classes=classes, encoders=encoders, random_state=0))


def hinted(hints):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1000, 3)), columns=list("abc"))
    y = np.where(X.a + 0.7 * rng.normal(size=1000) > 0, "yes", "no")
    X["llm"] = np.where(rng.random(1000) < 0.95, y, np.where(y == "yes", "no", "yes"))
    X = X if hints else X.drop(columns="llm")
    return X, y, Session(X, classes=["yes", "no"], hints=hints, random_state=0)


def test_names_alone_give_a_finished_model_and_no_figure(named):
    X, session = named(TOPICS)
    assert len(set(session.suggest(8))) == 8
    assert np.isnan(session.estimate().value)
    assert session.finish(preset="fast").score(X, Y) > 0.9
    assert not session.estimate().is_measured


def test_labels_overrule_misleading_names(named):
    _, session = named(dict(zip(TOPICS, np.roll(list(TOPICS.values()), 1), strict=True)))
    session.label(rows := session.suggest(30, at_random=True), Y[rows])
    assert session.estimate().value > 0.9


def test_hints_improve_the_estimate_and_narrow_the_count_but_are_no_labels():
    found = []
    for hints in (["llm"], None):
        _, y, session = hinted(hints)
        session.label(rows := session.suggest(80, at_random=True), y[rows])
        counts = session.count()
        assert session.estimate().n_random == 80
        assert counts.low[0] < np.mean(y == counts["class"][0]) < counts.high[0]
        found.append((session.estimate().value, (counts.high - counts.low)[0]))
    assert found[0][0] > found[1][0] + 0.05
    assert found[0][1] < 0.8 * found[1][1]


def test_the_rows_on_offer_are_those_where_hint_and_model_disagree():
    X, y, session = hinted(["llm"])
    disagree = (X.a > 0) != (X.llm == "yes")
    assert disagree[session.suggest(40)].mean() > 2 * disagree.mean()
    session.label(rows := session.suggest(40), y[rows])
    assert session.finish(candidates=["linear"]).score(X, y) > 0.92


@pytest.mark.parametrize("n_labels", [0, 24])
def test_the_pages_finish_knows_the_names_and_the_hints(tmp_path, n_labels):
    X, y, _ = hinted(["llm"])
    X.to_csv(file := tmp_path / "rows.csv", index=False)
    source = FileSource(Inputs(str(file), ReadOptions(), Roles(hints=("llm",))))
    source.encode()
    job = Job(Labels(LabelStore(tmp_path / "labels.csv", source), {"yes": "", "no": ""}))
    assert "llm" not in str(source.display.row(0))
    if n_labels:
        job.give(dict(enumerate(y[:n_labels].tolist())))
    fit = FullFit(job, {"candidates": ["linear"], "n_jobs": 1})
    fit.start()
    while fit.is_running:
        time.sleep(0.1)
    assert fit.status()["state"] == "done"
    assert blindfit.load(fit.paths["model"]).score(X, y) > 0.88
    assert (fit.status()["result"].score is None) == (n_labels == 0)


def test_a_label_need_not_wait_for_the_first_guess(monkeypatch):
    job, guess, was_free = hinted(["llm"])[2]._job, FirstGuess.of, []

    def watched(*arguments):
        with ThreadPoolExecutor(1) as other:
            was_free.append(other.submit(job.lock.acquire, False).result())
            other.submit(job.lock.release)
        return guess(*arguments)

    monkeypatch.setattr(FirstGuess, "of", watched)
    job.take_in_rows()
    job.learn()
    assert was_free == [True]


def test_hints_are_refused_beside_tags():
    X, _, session = hinted(["llm"])
    with pytest.raises(InputError, match="one class a row"):
        Session(X, hints=["llm"], tags=True)
    with pytest.raises(InputError, match="one class a row"):
        session.label([0], [["yes", "no"]])
