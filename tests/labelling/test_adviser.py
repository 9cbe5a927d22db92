import numpy as np

from blindfit.labelling import quick_model
from blindfit.labelling.quick_model import Learned, QuickModel


def test_held_out_predictions_are_those_of_a_fit_without_the_row(monkeypatch):
    monkeypatch.setattr(quick_model, "_tuned", lambda *_: (2.0, 0.1))
    monkeypatch.setattr(quick_model, "_sharpness", lambda *_: 5.0)
    points, y = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) % 3
    without = QuickModel(points[1:], y[1:], 3).predict(points[:1])
    np.testing.assert_allclose(QuickModel(points, y, 3).held_out[:1], without, atol=1e-4)


def test_identical_rows_with_different_labels_give_even_chances():
    model = QuickModel(np.zeros((4, 2)), np.array([0, 1, 0, 1]), 2)
    np.testing.assert_allclose(model.predict(np.zeros((1, 2))), [[0.5, 0.5]], atol=1e-6)


def test_among_very_many_labels_the_latest_and_the_rarest_are_learned():
    points = np.random.default_rng(0).normal(size=(9000, 2))
    learned = Learned(
        points, [(0, "rare"), *((i, "common") for i in range(1, 9000))], "classification"
    )
    assert len(learned.rows) == 1500 and {0, 8998, 8999} <= set(learned.rows.tolist())
