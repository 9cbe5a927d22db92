import numpy as np
import pytest

from blindfit import BlindfitClassifier

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
X = np.random.default_rng(0).normal(size=(150, 4))


def fitted(y, X=X):
    return BlindfitClassifier(candidates=["linear"], random_state=0).fit(X, y)


@pytest.mark.parametrize("n_copies", [1, 3])
def test_with_one_sample_of_the_other_class_nothing_is_claimed(n_copies):
    model = fitted(["a"] * 149 + ["b"] * n_copies, X[np.r_[:149, [149] * n_copies]])
    assert str(model.estimate_) == "no estimate of the accuracy"
    assert "label a second sample" in model.summary_.findings()[0]
    assert not model.summary_.learned
    assert model.per_class_["labels"].tolist() == [149, n_copies]


def test_a_single_label_beside_larger_classes_is_counted_but_not_scored():
    model = fitted([*np.where(X[:149, 0] > 0, "a", "b"), "c"])
    assert model.estimate_.value > 0.8 and "149 of the 150" in model.summary_.validation
    assert model.per_class_["labels"].iloc[2] == 1 and np.isnan(model.per_class_.recall.iloc[2])
