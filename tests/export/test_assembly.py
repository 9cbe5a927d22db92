from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

from blindfit.errors import InputError
from blindfit.export import export_onnx
from blindfit.inference.columns import Fill, Rescale
from blindfit.inference.composite import Foreign, chain
from blindfit.inference.rows import Affine, Softmax
from blindfit.model.fitted import DecisionRule

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 3))
CODES = np.arange(40) % 2


def linear(n_inputs, n_outputs):
    affine = Affine(rng.normal(size=(n_inputs, n_outputs)), np.zeros(n_outputs))
    return chain(Fill(np.full(n_inputs, -1.0)), affine, *[Softmax()] * (n_outputs > 1))


@pytest.mark.parametrize("labels", [["né", "yes"], [-1, 1], [False, True]])
def test_labels_follow_the_decision_rule_and_keep_their_type(model_of, session_of, labels):
    model = model_of(X, np.array(labels)[CODES], linear(3, 2), np.array([1, 4]))
    label, probabilities = session_of(model).run(["label", "probabilities"], {"X": X})
    assert label.tolist() == model.predict(X).tolist()
    assert type(label.tolist()[0]) is type(labels[0])
    assert (label != model.classes_[probabilities.argmax(axis=1)]).any()
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize(
    ("n_classes", "rule"),
    [
        (2, DecisionRule(flag_from=0.2)),
        (3, DecisionRule(costs=np.array([[0, 1, 1], [9, 0, 2], [1, 5, 0]]))),
        (3, DecisionRule(review_below=0.6)),
    ],
)
def test_the_rule_from_decide_is_exported(model_of, session_of, n_classes, rule):
    options = {"positive": 0} if n_classes == 2 else {}
    model = model_of(X, np.arange(40) % n_classes, linear(3, n_classes), **options)
    model.fitted_ = model.fitted_.with_head(replace(model.fitted_.head, rule=rule))
    label, probabilities, *review = session_of(model).run(None, {"X": X})
    assert label.tolist() == model.predict(X).tolist()
    if rule.review_below:
        assert review[0].tolist() == model.needs_review(X).tolist()
        assert 0 < review[0].sum() < len(X)
    else:
        assert not review and (label != probabilities.argmax(axis=1)).any()


def test_a_mixed_table_takes_one_input_for_each_used_column(model_of, session_of):
    table = pd.DataFrame(
        {
            "prediction": X[:, 0],
            "colour": np.array(["red", "grün", None, "blue"] * 10, object),
            "code": pd.Categorical([2, 10, 7, 30] * 10),
            "when": pd.to_datetime(1.7e9 + rng.integers(99, size=40), unit="s"),
            "vector": list(X[:, 1:]),
            "id": [f"row{i}" for i in range(40)],
        }
    )
    seconds = Rescale(np.array([0, 0, 0, 1.7e9, 0, 0]), np.ones(6))
    model = model_of(table, X.sum(axis=1), chain(seconds, linear(6, 1)))
    new = table.assign(code=[2.0, 3, np.nan, 30, 99] * 8)
    new.loc[0, ["prediction", "colour"]] = np.nan, "unseen"
    feed = {
        "prediction": new[["prediction"]].to_numpy(),
        "colour": new[["colour"]].fillna("").to_numpy(object),
        "code": new[["code"]].to_numpy(),
        "when": (new[["when"]] - pd.Timestamp(0)).to_numpy() / np.timedelta64(1, "s"),
        "vector": X[:, 1:],
    }
    session = session_of(model)
    assert [value.name for value in session.get_inputs()] == list(feed)
    np.testing.assert_allclose(session.run(["prediction_"], feed)[0], model.predict(new))


def test_a_matrix_may_hold_category_codes_and_an_ignored_column(model_of, session_of):
    matrix = np.column_stack([np.arange(40), X[:, 0], rng.choice([5, 11, 200], 40)])
    model = model_of(matrix, X.sum(axis=1), linear(2, 1), categorical_features=[2])
    np.testing.assert_allclose(session_of(model).run(None, {"X": matrix})[0], model.predict(matrix))


def test_numbers_can_be_given_by_column(model_of, session_of):
    table = pd.DataFrame(X, columns=["a", "v1", "c0"])
    model = model_of(table, X.sum(axis=1), linear(3, 1))
    feed = {name: table[[name]].to_numpy() for name in table}
    (found,) = session_of(model, inputs="columns").run(None, feed)
    np.testing.assert_allclose(found, model.predict(table))


def test_a_users_transformer_is_refused_by_name_and_nothing_is_written(model_of, tmp_path):
    model = model_of(X, CODES, linear(3, 2))
    predictor = chain(
        Foreign(StandardScaler().fit(X), 3, "StandardScaler", member="mine"),
        model.fitted_.predictor,
    )
    model.fitted_ = replace(model.fitted_, predictor=predictor)
    with pytest.raises(InputError, match=r"cannot be exported: .* 'mine' \(StandardScaler\)"):
        export_onnx(model, tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())
