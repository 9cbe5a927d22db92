"""An estimate for labels that were chosen: the model's calibrated confidence on the pool.

Chosen rows are the hard ones, so their held-out score falls as the model gets better.
"""

from dataclasses import replace

import numpy as np

from blindfit.arrays import Array
from blindfit.findings.estimate import Estimate
from blindfit.model.fitted import Head, normalised
from blindfit.problem.metrics import Metric
from blindfit.problem.scorer import Scorer, wilson

_SHARPENING = 1.5
# Calibration on hard rows misses by about as much as a random sample of this size would.
_MOST_ROWS = 100
_IMAGINED_ROWS = 4000


def pool_accuracy(held_out: Array, pool: Array, sharpening: float = _SHARPENING) -> Estimate:
    """From calibrated probabilities: the labelled rows' when held out, and the pool's."""
    value = float(_chances(held_out, pool, sharpening).max(axis=1).mean())
    return Estimate("accuracy", value, *wilson(value, _worth(len(held_out))))


def pool_estimate(head: Head, metric: Metric) -> tuple[Estimate, float]:
    """In any metric, with the best constant's score, on labels drawn from the pool's chances."""
    held_out, pool = head.evidence.scored_rows.probabilities, head.evidence.pool
    assert pool is not None
    chances, rows = _chances(held_out, pool), np.arange(_IMAGINED_ROWS) % len(pool)
    draws = np.random.default_rng(0).random((len(rows), 1))
    y = (chances[rows].cumsum(axis=1)[:, :-1] < draws).sum(axis=1)
    scorer, decided = Scorer(head.target, metric, y, np.ones(len(y))), head.decide(pool)
    baseline, worth = scorer.score(scorer.best_constant), _worth(len(held_out))
    if metric.name == "accuracy":
        value = float(chances[np.arange(len(pool)), decided].mean())
        return Estimate(metric.name, value, *wilson(value, worth)), baseline
    found = scorer.estimate(head.as_scored_by(metric, pool)[rows])
    ends = found.value + np.sqrt(len(y) / worth) * (np.array([found.low, found.high]) - found.value)
    if not metric.is_users:
        ends = ends.clip(0, 1 if metric.higher_is_better else None)
    return replace(found, low=float(ends[0]), high=float(ends[1])), baseline


def _chances(held_out: Array, pool: Array, sharpening: float = _SHARPENING) -> Array:
    """Hard rows calibrate a model to be too modest: the more so, the harder they are."""
    gap = max(pool.max(axis=1).mean() - held_out.max(axis=1).mean(), 0)
    return normalised(pool ** (1 + sharpening * gap))


def _worth(n_labels: int) -> float:
    """The size of the random sample that would say as much."""
    return 1 / (1 / n_labels + 1 / _MOST_ROWS)
