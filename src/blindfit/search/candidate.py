"""A candidate: one representation with one learner."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Candidate:
    """One entry in the search.

    Args:
        name: What the leaderboard calls it.
        representation: An unfitted scikit-learn transformer or pipeline, the name of a built-in
            representation, or None for the columns as they are. It is fitted, without labels,
            on the labelled and unlabelled rows together, with categories as 0/1 columns.
        learner: "nets", "lightgbm", "extra_trees", "linear", "gaussian_process", a
            `NetEnsembleClassifier` or `NetEnsembleRegressor` whose settings are used, or any
            scikit-learn estimator or pipeline, which is cloned for each fold.
        is_tuned: Its settings were chosen by their score on labelled rows, as `tune` chooses
            them. That would flatter the estimate, which is therefore made without it.

    A model with a transformer or an estimator that is not blindfit's predicts and pickles.
    To save or export it, `distill` it first.
    """

    name: str
    representation: Any
    learner: Any
    is_tuned: bool = False
