"""How large a regression's error is likely to be on a given row."""

from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference.composite import Mean
from blindfit.inference.limits import checked_width
from blindfit.inference.operation import Operation
from blindfit.inference.trees import Tree, join_trees
from blindfit.model.familiarity import Familiarity

_MAX_COLUMNS, _N_AXES = 48, 8
_N_PARTS, _TREES_PER_PART = 4, 20
_MAX_CELLS, _MAX_ROWS, _MIN_ROWS = 4_000_000, 10_000, 500
_MAX_TRAINING_ROWS = 2000
# The share of the mean error that every row keeps, so that a lucky leaf gives no zero width.
_FLOOR = 0.15


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """Small trees that predict the absolute error from a row and its prediction.

    They see the prediction as (prediction - centre) / scale, and answer in units of `mean_error`.
    """

    trees: Operation
    centre: float
    scale: float
    mean_error: float

    @classmethod
    def fit(
        cls,
        familiarity: Familiarity,
        X: Array,
        y: Array,
        oof: Array,
        fold: Array,
        usable: Array,
        first: Array,
    ) -> tuple["ErrorModel", Array]:
        """The model, and each row's error in its units, from trees blind to it; else NaN.

        Of very many `usable` rows it takes a sample, in which those that come `first` are sure.
        """
        most = int(np.clip(_MAX_CELLS // len(familiarity.axes), _MIN_ROWS, _MAX_ROWS))
        rows = np.random.default_rng(0).permutation(np.flatnonzero(usable))
        rows = rows[np.argsort(~first[rows], kind="stable")[:most]]
        errors = np.abs(y - oof)[rows]
        centre, scale = float(oof[rows].mean()), float(oof[rows].std()) or 1.0
        features = _features(familiarity, X[rows], (oof[rows] - centre) / scale)
        relative = errors / (errors.mean() or 1.0)
        # Whole folds are left out together, so that a group's rows never vouch for each other.
        part = np.unique(fold[rows], return_inverse=True)[1] % _N_PARTS
        if not part.any():
            part = np.arange(len(rows)) % _N_PARTS
        expected, trees = np.ones(len(rows)), []
        for k in np.unique(part):
            learn = np.flatnonzero(part != k)[:_MAX_TRAINING_ROWS] if len(rows) > 1 else [0]
            grown = _grow(features[learn], relative[learn], seed=int(k))
            expected[part == k] = _average(grown).apply(features[part == k])[:, 0]
            trees += grown
        model = cls(_average(trees), centre, scale, float(errors.mean()))
        scores = np.full(len(y), np.nan)
        scores[rows] = relative / (expected + _FLOOR)
        return model, scores

    def expected_error(
        self, familiarity: Familiarity, rows: Array, predictions: Array, remoteness: Array
    ) -> Array:
        features = _features(familiarity, rows, (predictions - self.centre) / self.scale)
        # Trees level off outside the data, where the error does not.
        beyond = np.clip(remoteness, 1, 100)
        relative = np.fmax(self.trees.apply(features)[:, 0], 0) + _FLOOR
        return np.asarray(np.nan_to_num(self.mean_error * relative * beyond))

    def check(self, familiarity: Familiarity) -> int:
        """Raise if the fields disagree; otherwise return the widest step."""
        n_columns, n_axes = familiarity.axes.shape
        n_features = 2 + (n_columns if n_columns <= _MAX_COLUMNS else min(n_axes, _N_AXES))
        width, widest = checked_width(self.trees, n_features)
        if width != 1 or not self.scale > 0 or not self.mean_error >= 0:
            raise InputError("The model of the errors is wrong.")
        return widest


def _features(familiarity: Familiarity, rows: Array, standard_predictions: Array) -> Array:
    standard = familiarity.standardised(rows)
    place = (
        standard if standard.shape[1] <= _MAX_COLUMNS else standard @ familiarity.axes[:, :_N_AXES]
    )
    features = np.column_stack([standard_predictions, np.linalg.norm(standard, axis=1), place])
    return np.clip(np.nan_to_num(features), -1e30, 1e30)  # type: ignore[no-any-return]


def _grow(features: Array, errors: Array, seed: int) -> list[Tree]:
    from sklearn import config_context
    from sklearn.tree import ExtraTreeRegressor

    from blindfit.learners.extra_trees import lower_tree

    tree = ExtraTreeRegressor(
        min_samples_leaf=max(10, len(errors) // 50), random_state=np.random.RandomState(seed)
    )
    rows = features.astype(np.float32)
    with config_context(skip_parameter_validation=True):  # The checks take longer than a tree.
        fits = (tree.fit(rows, errors, check_input=False) for _ in range(_TREES_PER_PART))
        return [lower_tree(fitted, 1) for fitted in fits]


def _average(trees: list[Tree]) -> Operation:
    return Mean((join_trees(trees, 1),), np.array([1 / len(trees)]))
