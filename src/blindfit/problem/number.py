"""A target that is a number."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from blindfit.arrays import Array
from blindfit.problem.metrics import REGRESSION_METRICS, Metric
from blindfit.problem.target import Target
from blindfit.tables import labels


@dataclass(frozen=True, eq=False)
class Number(Target):
    """`y` is float64, in the user's units."""

    task = "regression"

    @classmethod
    def read(cls, values: Array) -> tuple[Self, Array, Array]:
        numbers = labels.as_floats(values, "y", "Correct it, or use classification.")
        known = labels.present(numbers)
        return cls(), numbers[known], known

    def matrix(self, y: Array) -> Array:
        return y[:, None]

    def metrics(self) -> list[Metric]:
        return list(REGRESSION_METRICS)

    def constants(self, y: Array, weights: Array, metric: Metric) -> list[Array]:
        # A user's scorer may be least at any quantile.
        shares = np.linspace(0.05, 0.95, 19) if metric.is_users else [0.5]
        quantiles = np.quantile(y, shares, weights=weights, method="inverted_cdf")
        return [*quantiles[:, None], np.array([np.average(y, weights=weights)])]

    def is_skewed(self, y: Array) -> bool:
        """Never negative, with a long upper tail."""
        return bool(y.min() >= 0 and np.mean((y - y.mean()) ** 3) > y.std() ** 3 / 2)
