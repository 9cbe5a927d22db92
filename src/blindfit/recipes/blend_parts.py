"""The two kinds of part in Jahrer's blend."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from blindfit.arrays import Array
from blindfit.features.autoencoder import DenoisingAutoencoder
from blindfit.inference.composite import chain, mean
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.learners.boosting import Boosting
from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.learners.nets import Nets
from blindfit.problem.metrics import LOG_LOSS, RMSE

_LEAVES = (4, 16, 48)
_STAGES, _ROUNDS_A_STAGE = 12, 50


@dataclass(frozen=True)
class Part:
    """One member of the blend. `operation` takes GaussRanked rows."""

    name: str
    operation: Operation
    oof: Array
    seconds: float
    curve: tuple[float, ...] = ()


def autoencoder_net(
    autoencoder: DenoisingAutoencoder, nets: Nets, rows: Array, data: TrainingData, run: Run
) -> Part:
    """Fold nets on the hidden layers of `autoencoder`, which learns from all of `rows`."""
    started = time.perf_counter()
    features = autoencoder.fit(rows, deadline=run.deadline).operation_
    trained = nets.train(replace(data, X=evaluate(features, data.X, dtype=np.float32)), run)
    operation = chain(features, mean(trained.members))
    return Part("net", operation, trained.oof, time.perf_counter() - started, trained.curve)


def tuned_boosting(data: TrainingData, run: Run) -> Part:
    """LightGBM, with the tree size and the number of rounds that score best out of fold."""
    started = time.perf_counter()
    loss = LOG_LOSS if data.n_classes else RMSE
    tried: list[tuple[float, str, Trained]] = []
    for leaves in _LEAVES:
        learner = Boosting(rounds=_STAGES * _ROUNDS_A_STAGE, learning_rate=0.05, leaves=leaves)
        trained, lowest = None, math.inf
        for stage in range(1, _STAGES + 1):
            trained = learner.train(data, replace(run, budget=stage / _STAGES), trained)
            if (score := loss.score(data.y, trained.oof)) >= lowest:
                break
            lowest, name = score, f"lightgbm, {leaves} leaves, {stage * _ROUNDS_A_STAGE} rounds"
            tried.append((score, name, trained))
    _, name, best = min(tried, key=lambda entry: entry[0])
    return Part(name, mean(best.members), best.oof, time.perf_counter() - started)
