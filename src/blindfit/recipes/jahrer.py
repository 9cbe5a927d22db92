"""Michael Jahrer's blend of nets on autoencoder features and boosted trees."""

import math
import operator
import time
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from blindfit.arrays import Array
from blindfit.estimators.table_model import TableClassifier, TableModel, TableRegressor
from blindfit.features.autoencoder import DenoisingAutoencoder
from blindfit.features.gauss_rank import GaussRank
from blindfit.findings.summary import DONE, Summary
from blindfit.inference.columns import Fill
from blindfit.inference.composite import chain, mean
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.learners.boosting import Boosting
from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.learners.nets import Nets
from blindfit.problem.dataset import prepare
from blindfit.problem.encoding import indicator_encoding
from blindfit.problem.metrics import LOG_LOSS, RMSE
from blindfit.problem.stand_ins import pooled_columns
from blindfit.recipes.common import recipe_problem, run_until_interrupted, standing
from blindfit.runtime import progress
from blindfit.runtime.device import resolve_device
from blindfit.runtime.options import draw_seed, layer_sizes, whole_number
from blindfit.runtime.parallel import Workers
from blindfit.runtime.threads import limited, thread_count
from blindfit.search.result import Result

_AUTOENCODER_STEPS, _AUTOENCODER_LEAST_EPOCHS = 2000, 3
_NET_STEPS_AN_EPOCH = 10

_LEAVES = (4, 16, 48)
_STAGES, _ROUNDS_A_STAGE = 12, 50


class _Blend(TableModel):
    _task: Literal["classification", "regression"]

    def __init__(
        self,
        *,
        n_nets: int = 5,
        autoencoder_layer_sizes: int | tuple[int, ...] = (256, 256, 256),
        autoencoder_epochs: int | None = None,
        hidden_layer_sizes: int | tuple[int, ...] = (256, 256),
        max_epochs: int = 40,
        n_folds: int = 5,
        metric: Any = None,
        positive: Any = None,
        categorical_features: Any = None,
        keep_features: Any = None,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_nets = n_nets
        self.autoencoder_layer_sizes = autoencoder_layer_sizes
        self.autoencoder_epochs = autoencoder_epochs
        self.hidden_layer_sizes = hidden_layer_sizes
        self.max_epochs = max_epochs
        self.n_folds = n_folds
        self.metric = metric
        self.positive = positive
        self.categorical_features = categorical_features
        self.keep_features = keep_features
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, *, X_unlabeled: Any = None, at_random: Any = None) -> Self:
        """Learn from a table. Rows with a missing `y` are unlabelled."""
        started = time.time()
        n_nets, nets = whole_number("n_nets", self.n_nets), self._nets()
        threads, seed = thread_count(self.n_jobs), draw_seed(self.random_state)
        dataset = prepare(
            X,
            y,
            task=self._task,
            X_unlabeled=X_unlabeled,
            at_random=at_random,
            categorical_features=self.categorical_features,
            keep_features=self.keep_features,
            positive=self.positive,
        )
        device = resolve_device(self.device)
        problem = recipe_problem(
            dataset, self.n_folds, seed=seed, metric=self.metric, device=device
        )
        rows, run = np.concatenate([problem.X, problem.pool]), Run(seed, device=device)
        autoencoders = [self._autoencoder(len(rows), run, net) for net in range(n_nets)]
        with progress.shown(self.verbose), limited(threads), Workers(threads, run.deadline) as pool:
            progress.report("GaussRank", 0.0)
            ranked = _gauss_ranked(rows, problem.schema.level_counts)
            rows = evaluate(ranked, rows, dtype=np.float32)
            data = TrainingData.of(problem, rows[: len(problem.y)].copy())
            shared = pool.share(rows), pool.share(data)
            tasks: list[tuple[Any, ...]] = [(tuned_boosting, shared[1], run)]
            for net, autoencoder in enumerate(autoencoders):
                own_run = replace(run, seed=seed + 10 * net)
                tasks.append((autoencoder_net, autoencoder, nets, *shared, own_run))
            parts: dict[int, Part] = run_until_interrupted(
                pool, operator.call, tasks, "training nets and trees", 0.02
            )

        named = {f"{part.name} {i}" if i else part.name: part for i, part in parts.items()}
        leaderboard = [
            standing(problem, name, part.oof, 1 / len(parts), part.seconds, DONE)
            for name, part in named.items()
        ]
        oof = np.mean([part.oof for part in parts.values()], axis=0)
        summary = Summary(
            n_labelled=len(problem.y),
            n_unlabeled=len(problem.unlabeled),
            leaderboard=tuple(
                sorted(leaderboard, key=lambda row: -problem.metric.sign * row.score)
            ),
            interrupted=len(parts) < len(tasks),
            curves={name: part.curve for name, part in named.items() if part.curve},
        )
        blend = mean([part.operation for part in parts.values()])
        result = Result(chain(ranked, blend), oof, summary, None, ranked)
        return self._finish(problem, result.predictor, [(problem, result)], started)

    def _nets(self) -> Nets:
        epochs = whole_number("max_epochs", self.max_epochs)
        return Nets(
            hidden=layer_sizes("hidden_layer_sizes", self.hidden_layer_sizes, allow_none=True),
            activation="relu",
            # The published 0.5 is for classes; it biases a regression's output.
            dropout=0.5 if self._task == "classification" else 0.1,
            learning_rate=0.001,
            epochs=epochs,
            min_steps=_NET_STEPS_AN_EPOCH * epochs,
        )

    def _autoencoder(self, n_rows: int, run: Run, net: int) -> DenoisingAutoencoder:
        sizes = layer_sizes("autoencoder_layer_sizes", self.autoencoder_layer_sizes)
        model = DenoisingAutoencoder(sizes, device=run.device, random_state=run.seed + net)
        if self.autoencoder_epochs is None:
            epochs = math.ceil(_AUTOENCODER_STEPS / math.ceil(n_rows / model.batch_size))
            model.max_epochs = max(epochs, _AUTOENCODER_LEAST_EPOCHS)
        else:
            model.max_epochs = whole_number("autoencoder_epochs", self.autoencoder_epochs)
        return model


def _gauss_ranked(rows: Array, level_counts: Any) -> Operation:
    encoding = indicator_encoding(rows, level_counts)
    numbers = evaluate(encoding, rows) if any(level_counts) else rows
    ranks = GaussRank().fit(pooled_columns(numbers)).operation_
    return chain(encoding, ranks, Fill(np.zeros(numbers.shape[1])))


class Jahrer(TableClassifier, _Blend):
    """The equal mean of five nets on autoencoder features and one tuned LightGBM.

    The columns are GaussRanked. Each net reads the joined hidden layers of its own denoising
    autoencoder, which also learns from the unlabelled rows. LightGBM's tree size and rounds are
    chosen on the folds that score it, as published, which flatters its score a little.

    Args:
        n_nets: The number of nets, each with an autoencoder.
        autoencoder_layer_sizes: The hidden layers of each autoencoder.
        autoencoder_epochs: Passes over all rows; None for about 2,000 steps, and 3 passes at least.
        hidden_layer_sizes: The hidden layers of each net.
        max_epochs: Passes over the labelled rows. A pass has at least ten steps.
        n_folds: Each part is the mean of this many models, one for each fold.
        metric: What the estimate and the leaderboard measure; None for accuracy.
        positive: Of two classes, the one that is looked for; None for the rarer.
        categorical_features: The names or positions of columns to treat as categories.
        keep_features: Likewise, the columns to keep though they look like ids.
        device: "auto", "cpu", "cuda" or "cuda:N".
        n_jobs: The most threads to use; None for all cores.
        random_state: Seeds the folds and every part.
        verbose: Whether to log progress to standard error.
    """

    _task = "classification"


class JahrerRegressor(TableRegressor, _Blend):
    """`Jahrer` for a numeric target, with the same options. The default metric is RMSE."""

    _task = "regression"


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
