import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from blindfit import BlindfitClassifier, BlindfitRegressor, InputError, count, export_onnx, load

NAMES = np.array(["billing", "once", "urgent"])
X = np.random.default_rng(0).normal(size=(400, 3))
FLAGS = np.c_[X[:, 0] + X[:, 2] > 0, np.arange(400) == 3, X[:, 1] - X[:, 2] > 0.8]
LISTS = [NAMES[row].tolist() for row in FLAGS]
Y = [*LISTS[:100], *[None] * 300]


def fitted(y, **options):
    return BlindfitClassifier(preset="fast", cv=3, random_state=0, **options).fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fitted(Y)


def test_each_row_gets_a_list(model):
    predicted = model.predict(X)
    assert predicted.shape == (400,)
    assert np.mean([a == b for a, b in zip(predicted, LISTS, strict=True)]) > 0.85
    assert model.classes_.tolist() == NAMES.tolist()
    assert model.predict_proba(X).shape == model.oof_predictions_.shape == (400, 3)


def test_a_row_without_tags_is_labelled(model):
    assert [] in Y
    assert (model.summary_.n_labelled, model.summary_.n_unlabeled) == (100, 300)


def test_the_score_is_macro_f1(model):
    said = [[name in row for name in NAMES] for row in model.predict(X)]
    assert model.score(X, LISTS) == pytest.approx(f1_score(FLAGS, said, average="macro"))
    assert model.score(X, FLAGS) == model.score(X, [";".join(row) or "none" for row in LISTS])
    estimate, unseen = model.estimate_, model.score(X[100:], LISTS[100:])
    assert estimate.metric == "f1_macro"
    assert estimate.low < estimate.value == pytest.approx(unseen, abs=0.1)


def test_joined_text_and_flags_give_the_same_model(model):
    text = [None if row is None else "/".join(row) or "(none)" for row in Y]
    flags = pd.DataFrame(FLAGS, columns=NAMES).astype(float).mask(pd.Series(Y).isna(), axis=0)
    for other in (fitted(text, tags="/"), fitted(flags, tags=True)):
        np.testing.assert_allclose(other.predict_proba(X), model.predict_proba(X))


def test_numbers_come_back_as_numbers(tmp_path):
    y = [row and [len(tag) for tag in row] for row in Y]
    fitted(y, candidates=["linear"]).save(tmp_path / "m.blindfit")
    assert [6, 7] in load(tmp_path / "m.blindfit").predict(X).tolist()


def test_saved_and_exported(model, tmp_path):
    import onnxruntime

    model.save(tmp_path / "m.blindfit")
    assert load(tmp_path / "m.blindfit").predict(X).tolist() == model.predict(X).tolist()
    export_onnx(model, tmp_path / "m.onnx")
    graph = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    (given,) = graph.get_inputs()
    rows = X.astype(np.float32 if "float" in given.type else float)
    flags = np.array(graph.run([f"{name}_label" for name in NAMES], {given.name: rows})).T
    assert [NAMES[row].tolist() for row in flags] == model.predict(X).tolist()


def test_suggestions(model):
    assert model.suggest(X, 10).min() >= 100
    assert FLAGS[model.suggest(X, 10, find="urgent"), 2].all()


def test_tags_without_the_option_are_asked_about():
    y = [";".join(row) or None for row in LISTS]
    with pytest.raises(InputError, match="tags=True"):
        fitted(y)
    assert "billing;urgent" in fitted(y, tags=False, candidates=["linear"]).classes_


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (BlindfitRegressor(tags=True), Y, "Tags are classes"),
        (BlindfitClassifier(tags=3), Y, "tags must be"),
        (BlindfitClassifier(positive="billing"), Y, "does not apply to tags"),
        (BlindfitClassifier(), [["a"], []] * 200, "two tags or more"),
        (BlindfitClassifier(), [["a", "b"], ["a"], *[None] * 398], "Only 2"),
        (BlindfitClassifier(tags=True), X, "is no flag"),
    ],
)
def test_refusals(estimator, y, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(X, y)


def test_each_tag_is_counted_as_two_classes_are(model):
    flag = [None if row is None else "urgent" in row for row in Y]
    for whole, one in [(model, model.targets_["urgent"]), (LogisticRegression(),) * 2]:
        found = count(X, Y, at_random=True, model=whole).set_index("class")
        assert found.index.tolist() == NAMES.tolist()
        alone = count(X, flag, at_random=True, model=one).set_index("class")
        assert found.loc["urgent"].tolist() == pytest.approx(alone.iloc[1].tolist())


def test_counts_by_group_are_exact_when_all_rows_have_labels():
    text = [";".join(row) or "none" for row in LISTS]
    found = count(X, text, at_random=True, by=X[:, 0] > 0, tags=";")
    assert found.share[found.group].tolist() == pytest.approx(FLAGS[X[:, 0] > 0].mean(axis=0))
    with pytest.raises(InputError, match="tags=True"):
        count(X, text, at_random=True)
