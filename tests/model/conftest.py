"""Least-squares estimators on the table bases, so that these tests need no search."""

import time

import numpy as np
import pytest

from blindfit.estimators.table_model import TableClassifier, TableRegressor
from blindfit.findings.summary import Standing, Summary
from blindfit.inference.columns import Fill, Rescale
from blindfit.inference.composite import chain, mean
from blindfit.inference.rows import Affine, Softmax
from blindfit.problem.dataset import prepare
from blindfit.problem.encoding import indicator_encoding
from blindfit.problem.problem import build_problem
from blindfit.search.result import Result


def least_squares(dataset, decision_weights=None):
    encoding = indicator_encoding(dataset.X, dataset.schema.level_counts)
    numbers = np.ma.masked_invalid(encoding.apply(dataset.X.astype(float)))
    spread = numbers.std(axis=0).filled(0)
    scaler = Rescale(numbers.mean(axis=0).filled(0), 1 / np.where(spread > 0, spread, 1))
    features = chain(encoding, scaler, Fill(np.zeros(len(spread))))
    Z, y = features.apply(dataset.X.astype(float)), dataset.y
    targets = (
        y[:, None] if dataset.target.classes is None else 6 * np.eye(len(dataset.target.classes))[y]
    )
    groups = np.arange(len(y)) if dataset.groups is None else dataset.groups
    held_out = groups % 4 == np.arange(4)[:, None]
    members, oof = [], np.empty(targets.shape)
    for rows in held_out:
        weights = dataset.weights * ~rows + 1e-12
        centre = np.average(targets, axis=0, weights=weights)
        gram = Z.T @ (Z * weights[:, None]) + 0.1 * np.eye(Z.shape[1])
        member = Affine(
            np.linalg.solve(gram, Z.T @ ((targets - centre) * weights[:, None])), centre
        )
        members.append(member if dataset.target.classes is None else chain(member, Softmax()))
        oof[rows] = members[-1].apply(Z[rows])
    board = (Standing("ridge", 0.5, 0.4, 0.6, 1.0, 0.1, "ok"),)
    summary = Summary(n_labelled=len(y), n_unlabeled=0, leaderboard=board)
    splits = [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held_out]
    result = Result(chain(features, mean(members)), oof, summary, decision_weights)
    problem = build_problem(dataset, cv=splits, seed=0)
    return problem, result.predictor, [(problem, result)], time.time()


class Classifier(TableClassifier):
    def __init__(self, *, decision_weights=None):
        self.decision_weights = decision_weights

    def fit(self, X, y, sample_weight=None, **options):
        dataset = prepare(X, y, task="classification", sample_weight=sample_weight, **options)
        return self._finish(*least_squares(dataset, self.decision_weights))


class Regressor(TableRegressor):
    def fit(self, X, y, sample_weight=None, **options):
        dataset = prepare(X, y, task="regression", sample_weight=sample_weight, **options)
        return self._finish(*least_squares(dataset))


@pytest.fixture
def classifier():
    return Classifier()


@pytest.fixture
def regressor():
    return Regressor()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def shifted_rows(rng):
    """Two classes whose first columns lie `gap` apart, with the true probability of "fraud"."""

    def draw(n, share, gap=2.0):
        is_fraud = rng.permutation(n) < round(n * share)
        X = rng.normal(size=(n, 2)) + np.outer(is_fraud, [gap, 0])
        odds = share / (1 - share) * np.exp(gap * X[:, 0] - gap**2 / 2)
        return X, np.where(is_fraud, "fraud", "ok"), odds / (1 + odds)

    return draw


@pytest.fixture
def calibrated():
    """A classifier with the true probabilities of `shifted_rows`, as if a fit had found them."""

    def build(X, y, share, gap=2.0, **options):
        logit = Affine(np.diag([gap, 0]), np.array([np.log(share / (1 - share)) - gap**2 / 2, 0]))
        problem = build_problem(prepare(X, y, task="classification", **options), cv=2, seed=0)
        summary = Summary(n_labelled=len(y), n_unlabeled=0)
        predictor = chain(logit, Softmax())
        result = Result(predictor, predictor.apply(X), summary)
        return TableClassifier()._finish(problem, predictor, [(problem, result)], time.time())

    return build
