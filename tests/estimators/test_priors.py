"""Class names and hints, from `fit` to the saved model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import blindfit
from blindfit import BlindfitClassifier, BlindfitRegressor, BlindfitWarning, InputError, TextEncoder
from blindfit.problem.dataset import prepare
from blindfit.problem.problem import build_problem
from blindfit.runtime.deadline import Deadline
from blindfit.search.options import Options
from blindfit.search.plan import make_plans
from blindfit.search.run import carry_out

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.BlindfitWarning")

TOPICS = {"praise": "good fine great", "blame": "bad poor awful", "post": "parcel late bill"}
QUICK = {"candidates": ["linear"], "cv": 3, "random_state": 0, "n_jobs": 1}


def reviews(n, seed):
    rng = np.random.default_rng(seed)
    y = pd.Series(np.resize(list(TOPICS), n))
    filler = ["the", "a", "was", "is", "very"]
    words = ([*rng.choice(TOPICS[k].split(), 4), *rng.choice(filler, 2)] for k in y)
    return pd.DataFrame({"text": [" ".join(rng.permutation(own)) for own in words]}), y


def table(n, seed, wrong=0.05):
    """The columns tell the class three times in four, and the hints nearly always."""
    rng = np.random.default_rng(seed)
    y = pd.Series(np.resize(["billing", "late_delivery"], n))
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    X["a"] += 1.4 * (y == "billing")
    said = np.where((y == "billing") ^ (rng.random(n) < wrong), "billing", "late delivery")
    forms = rng.choice(["{}", "{}.", "Class: {}", " **{}**"], n)
    X.insert(1, "llm", [form.format(s.title()) for form, s in zip(forms, said, strict=True)])
    X.loc[rng.random(n) < 0.1, "llm"] = None
    return X, y


def first(y, n):
    return y.where(y.index < n)


@pytest.fixture(scope="module")
def from_names(text_encoder):
    def fit(classes, n_labels=0):
        X, y = reviews(240, 0)
        model = BlindfitClassifier(classes=classes, encoders={"text": TextEncoder(text_encoder)})
        return model.set_params(**QUICK).fit(X, first(y, n_labels) if n_labels else None)

    return fit


@pytest.fixture(scope="module")
def hinted():
    X, y = table(600, 0)
    return BlindfitClassifier(hints=["llm"], **QUICK).fit(X, first(y, 60))


def test_descriptions_alone_give_a_model_of_unknown_accuracy(from_names, tmp_path):
    from_names(TOPICS).save(tmp_path / "names.blindfit")
    model, (X, y) = blindfit.load(tmp_path / "names.blindfit"), reviews(90, 1)
    assert model.score(X, y) > 0.9
    assert model.classes_.tolist() == sorted(TOPICS)
    assert np.isnan(model.estimate_.value)
    assert not model.summary_.is_measured
    assert "unknown until rows are checked" in model.summary_.findings()[0]
    assert model.unfamiliar(X).mean() < 0.1
    assert len(model.suggest(X, 5)) == 5
    with pytest.raises(InputError, match="needs labelled rows"):
        model.decide(accuracy=0.9)
    blindfit.write_report(model, tmp_path / "report.html", X)
    assert "unknown until rows are checked" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("n_labels", [1, 2, 5, 30])
def test_a_class_without_a_label_is_still_predicted(from_names, n_labels):
    model = from_names(TOPICS, n_labels)
    assert model.score(*reviews(90, 1)) > 0.9
    assert model.summary_.is_measured == (n_labels == 30) or n_labels == 5


def test_a_few_labels_overrule_names_that_were_given_to_the_wrong_classes(from_names):
    wrong, test = dict(zip(TOPICS, np.roll(list(TOPICS.values()), 1), strict=True)), reviews(90, 1)
    assert from_names(wrong).score(*test) < 0.1
    assert from_names(wrong, 9).score(*test) > 0.9


def test_names_are_matched_to_labels_of_another_spelling_or_type():
    X, y = table(40, 0)
    codes = (y == "billing").astype(int)
    for labels, classes in [(y, ["Billing", "late_delivery"]), (codes, ["0", "1"])]:
        dataset = prepare(X, labels, task="classification", classes=classes, hints=["llm"])
        assert dataset.target.classes.tolist() == sorted(set(labels))


def test_hints_help_rows_that_have_them_and_teach_for_those_that_do_not(hinted, tmp_path):
    hinted.save(tmp_path / "hinted.blindfit")
    model, (X, y) = blindfit.load(tmp_path / "hinted.blindfit"), table(1000, 1)
    assert model.score(X, y) > 0.9
    assert not model.leaderboard_.status.str.startswith("failed").any()
    plain = X.drop(columns="llm")
    assert model.score(plain, y) > 0.72
    for same in (X.assign(llm=None), X.assign(llm="no idea"), plain.to_numpy(), plain[::-1][::-1]):
        np.testing.assert_allclose(model.predict_proba(same), model.predict_proba(plain))
    for rows in (X[:1], X[:1].to_numpy(), X[X.columns[::-1]][:1]):
        np.testing.assert_allclose(model.predict_proba(rows), model.predict_proba(X)[:1], atol=1e-6)
    assert model.unfamiliar(plain).mean() < 0.05
    copy = model.distill(X[:300])
    assert copy.score(X, y) > 0.88
    assert copy.score(plain, y) > 0.7


def test_a_hints_accuracy_is_that_on_the_random_rows():
    X, y = table(400, 0)
    X.loc[:39, "llm"] = y[:40][::-1].to_numpy()  # The chosen rows' hints are all wrong.
    is_random = (y.index >= 40) & (y.index < 100)
    model = BlindfitClassifier(hints="llm", **QUICK).fit(X, first(y, 100), at_random=is_random)
    said = X.llm[is_random].dropna()
    right = said.str.contains("Billing") == (y[said.index] == "billing")
    (score,) = model.summary_.hints
    assert (score.n_hinted, score.n_rows) == (len(said), 60)
    assert score.accuracy.low < score.accuracy.value == pytest.approx(right.mean())
    assert model.summary_.n_labelled == 100
    assert model.summary_.without_hints.value < model.estimate_.value
    assert any("hints in 'llm'" in sentence for sentence in model.summary_.findings())


def test_each_column_of_hints_is_trusted_as_far_as_it_deserves():
    def rows(n, seed):
        X, y = table(n, seed)
        return X.assign(coin=np.random.default_rng(seed + 9).permutation(y)), y

    (X, y), (new, truth) = rows(600, 0), rows(1000, 1)
    model = BlindfitClassifier(hints=["coin", "llm"], **QUICK).fit(X, first(y, 40))
    assert model.score(new, truth) > 0.9
    changed = model.predict(new.drop(columns="llm")) != model.predict(new[list("abcd")])
    assert changed.mean() < 0.05


def test_hints_and_names_need_no_label_and_no_text():
    X, _ = table(400, 0)
    model = BlindfitClassifier(classes=["billing", "late_delivery"], hints=["llm"], **QUICK)
    model.fit(X[:100], None, X_unlabeled=X[100:])
    new, y = table(500, 1)
    assert model.score(new, y) > 0.88
    assert model.score(new.drop(columns="llm"), y) > 0.7
    assert not model.summary_.hints


def test_hints_narrow_a_count(hinted):
    X, y = table(2000, 2)
    known = first(y, 100)
    plain = blindfit.count(
        X[list("abcd")], known, at_random=True, model=BlindfitClassifier(**QUICK)
    )
    model = BlindfitClassifier(hints=["llm"], **QUICK)
    found = blindfit.count(X, known, at_random=True, model=model)
    assert (found.high - found.low)[0] < 0.8 * (plain.high - plain.low)[0]
    assert found.low[0] < 0.5 < found.high[0]


def test_suggestions_lean_to_rows_where_hint_and_model_disagree(hinted):
    X, _ = table(1000, 1)
    said = np.where(X.llm.str.contains("Billing"), "billing", "late_delivery")
    disagree = X.llm.notna() & (hinted.predict(X.drop(columns="llm")) != said)
    assert disagree[hinted.suggest(X, 30)].mean() > 2 * disagree.mean()


def test_a_training_row_is_known_without_its_hint(hinted):
    X, _ = table(600, 0)
    assert hinted.suggest(X.drop(columns="llm")[:70], 10).min() >= 60


def test_a_folds_labels_never_reach_its_students(text_encoder):
    X, y = reviews(150, 0)
    X["llm"] = y.where(np.arange(150) % 7 > 0, "post")
    known = {"classes": TOPICS, "hints": ["llm"], "encoders": {"text": TextEncoder(text_encoder)}}
    plain, labels = table(150, 0)
    for dataset in (
        prepare(X, first(y, 30), task=None, **known),
        prepare(plain, first(labels, 30), task=None, hints=["llm"]),
    ):
        problem = build_problem(dataset, cv=3, seed=0)
        (plan,) = make_plans(problem, Options(candidates=["linear"], cv=3), "classification")
        held_out, found = plan.problem.folds.held_out, []
        for codes in (problem.y, np.where(held_out[0], problem.y.max() - problem.y, problem.y)):
            changed = replace(plan, problem=replace(plan.problem, y=codes))
            (result,) = carry_out([changed], 1, Deadline()).results
            found.append(np.array([f.trained.oof for f in result.candidates if f.is_student]))
        np.testing.assert_array_equal(found[0][:, held_out[0]], found[1][:, held_out[0]])
        assert not np.array_equal(found[0][:, held_out[1]], found[1][:, held_out[1]])


def test_blank_hints_leave_the_same_interval_with_them_and_without():
    X, y = table(200, 0)
    X.loc[:119, "llm"] = None
    model = BlindfitClassifier(hints=["llm"], **QUICK)
    model.fit(X, y.where(y.index < 120), at_random=np.arange(200) < 50)
    assert model.summary_.without_hints == model.estimate_


def test_an_exported_model_reads_hints(hinted, tmp_path):
    import onnxruntime

    blindfit.export_onnx(hinted, tmp_path / "model.onnx")
    X = table(60, 1)[0].fillna("")
    inputs = {name: X[[name]].to_numpy() for name in X}
    session = onnxruntime.InferenceSession(str(tmp_path / "model.onnx"))
    (found,) = session.run(["probabilities"], inputs)
    np.testing.assert_allclose(found, hinted.predict_proba(X), atol=1e-5)


def test_hints_that_name_no_class_are_reported():
    X, y = table(100, 0)
    X.loc[:19, "llm"] = "refund"
    with pytest.warns(BlindfitWarning, match="20 of .* hints, such as 'refund', do not name"):
        BlindfitClassifier(hints=["llm"], **QUICK).fit(X, y)


@pytest.mark.parametrize(
    ("options", "n_labels", "message"),
    [
        ({"classes": "a,b"}, 20, "must be a list"),
        ({"classes": {"a": 1}}, 20, "must be a text"),
        ({"classes": ["a", None]}, 20, "must be a name"),
        ({"classes": ["a", "b"]}, 0, "a column of texts"),
        ({"hints": ["llm"]}, 0, "name the classes"),
        ({"classes": ["a"], "hints": ["llm"]}, 0, "only one class"),
        ({"hints": ["gpt"]}, 20, "not a column"),
    ],
)
def test_bad_options_are_explained(options, n_labels, message):
    X, y = table(60, 0)
    with pytest.raises(InputError, match=message):
        BlindfitClassifier(**options).fit(X, first(y, n_labels))


def test_hints_are_for_one_target_of_classes():
    X, y = table(60, 0)
    for model, labels in [(BlindfitRegressor, X.a), (BlindfitClassifier, np.c_[y, y])]:
        with pytest.raises(InputError, match="only to one target"):
            model(hints=["llm"]).fit(X, labels)


@pytest.mark.parametrize(
    ("options", "given"),
    [
        ({"time_column": "d"}, {}),
        ({}, {"groups": np.arange(300) // 3, "sample_weight": np.arange(300) % 4}),
        ({"metric": "f1"}, {"X_unlabeled": table(100, 3)[0].drop(columns="llm")}),
        ({"time_limit": 0.01}, {}),
        ({"candidates": None, "preset": "fast"}, {}),
    ],
)
def test_hints_go_with_the_other_options(options, given):
    X, y = table(300, 0)
    model = BlindfitClassifier(hints=["llm"], **QUICK | options).fit(X, first(y, 90), **given)
    assert model.score(*table(500, 1)) > 0.88


def test_hints_for_a_rare_class_and_by_position():
    X, y = table(4000, 0)
    kept = (y == "billing") | (y.index % 40 == 1)
    X, y = X[kept].to_numpy(), y[kept].reset_index(drop=True)
    model = BlindfitClassifier(hints=[1], preset="fast", random_state=0).fit(X, first(y, 400))
    assert model.summary_.ranking.estimate.value > model.summary_.without_hints.value
    assert model.predict(np.delete(X, 1, axis=1)).shape == y.shape
