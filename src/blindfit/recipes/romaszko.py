"""Lukasz Romaszko's entry in the ICML 2013 Black Box contest."""

import time
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.estimators.table_model import TableClassifier
from blindfit.features.sparse_filtering import SparseFiltering
from blindfit.findings.notices import estimate_of_one_net, extra_rows_unused
from blindfit.findings.summary import Summary
from blindfit.inference.columns import Fill, Rescale
from blindfit.inference.composite import Join, Vote, chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.problem.dataset import Dataset, prepare
from blindfit.problem.encoding import indicator_encoding
from blindfit.problem.folds import Folds
from blindfit.problem.rows import column_moments
from blindfit.recipes.common import recipe_problem, run_until_interrupted, standing
from blindfit.recipes.sigmoid_net import SigmoidNet
from blindfit.runtime import progress
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.device import resolve_device
from blindfit.runtime.options import draw_seed, layer_sizes, number_between, one_of, whole_number
from blindfit.runtime.parallel import Workers
from blindfit.runtime.threads import limited, thread_count
from blindfit.search.result import Result

# Each system's hidden layers, and the sets of rows that its sparse filters are fitted on.
SYSTEMS = {
    "raw": ((200, 200), ()),
    "main": ((100,), ("main",)),
    "whole": ((100,), ("whole",)),
    "joined": ((9,), ("main", "whole")),
}
_INPUT_SPREAD = 0.5


class Romaszko(TableClassifier):
    """Sparse filtering, then a majority vote of sigmoid nets, one for each fold.

    Each fold keeps the best epoch of its best restart, judged on the rows it holds out. That
    score is flattered by the choice, so `estimate_` is another: each row is predicted by the net
    that the fold's other rows would have chosen. It is one net's accuracy, which the vote usually
    beats. `leaderboard_` has both. `predict_proba` gives the shares of the vote.

    Args:
        features: "raw" for the columns themselves; "main" for sparse filtering fitted on the
            labelled and unlabelled rows; "whole" for those and the extra rows; "joined" for
            "main" and "whole" side by side.
        hidden_layer_sizes: None for the published ones: (200, 200) for "raw", (9,) for "joined",
            and (100,) otherwise. () means no hidden layer.
        n_components: The features of each sparse filter. A tuple stacks layers.
        filter_iterations: L-BFGS iterations for each sparse filter.
        n_folds: The number of folds, and so of voters.
        n_restarts: How many nets are trained on each fold.
        max_epochs: The epochs that each net is trained for.
        learning_rate: The nets' step size.
        positive: Of two classes, the one that is looked for; None for the rarer.
        categorical_features: The names or positions of columns to treat as categories.
        keep_features: Likewise, the columns to keep though they look like ids.
        device: Where sparse filtering runs: "auto", "cpu", "cuda" or "cuda:N".
        n_jobs: The most threads to use; None for all cores.
        random_state: Seeds the filters, the folds and the nets.
        verbose: Whether to log progress to standard error.
    """

    def __init__(
        self,
        features: str = "main",
        *,
        hidden_layer_sizes: int | tuple[int, ...] | None = None,
        n_components: int | tuple[int, ...] = 400,
        filter_iterations: int = 200,
        n_folds: int = 40,
        n_restarts: int = 3,
        max_epochs: int = 50,
        learning_rate: float = 0.3,
        positive: Any = None,
        categorical_features: Any = None,
        keep_features: Any = None,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.features = features
        self.hidden_layer_sizes = hidden_layer_sizes
        self.n_components = n_components
        self.filter_iterations = filter_iterations
        self.n_folds = n_folds
        self.n_restarts = n_restarts
        self.max_epochs = max_epochs
        self.learning_rate = learning_rate
        self.positive = positive
        self.categorical_features = categorical_features
        self.keep_features = keep_features
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, *, X_unlabeled: Any = None, X_extra: Any = None, at_random: Any = None
    ) -> Self:
        """Learn from a table. Rows with a missing `y` are unlabelled.

        `X_unlabeled` is the contest's test set, and `X_extra` its extra set, which "whole" and
        "joined" need.
        """
        started = time.time()
        row_sets = SYSTEMS[one_of("features", self.features, SYSTEMS)][1]
        threads, seed = thread_count(self.n_jobs), draw_seed(self.random_state)
        dataset = prepare(
            X,
            y,
            task="classification",
            X_unlabeled=X_unlabeled,
            at_random=at_random,
            categorical_features=self.categorical_features,
            keep_features=self.keep_features,
            positive=self.positive,
        )
        extra = self._extra_rows(dataset, X_extra, needed="whole" in row_sets)
        # In a stratified fold, the other rows' labels would hint at a row's own.
        problem = recipe_problem(dataset, self.n_folds, seed=seed, stratified=False)
        folds, n_classes = problem.folds, problem.target.n_classes
        encoding = indicator_encoding(dataset.X, dataset.schema.level_counts)
        net = self._net(encoding.width(dataset.X.shape[1]), n_classes, len(row_sets))
        net.require_memory(copies=threads + len(folds) // 2)
        device = resolve_device(self.device)
        with progress.shown(self.verbose), limited(threads), Workers(threads, Deadline()) as pool:
            features = self._features(dataset, extra, encoding, device, seed)
            rows = pool.share(evaluate(features, dataset.X, dtype=np.float32))
            tasks = [
                (net, rows, dataset.y, held_out, self.n_restarts, (seed, fold), pool.deadline)
                for fold, held_out in enumerate(folds.held_out)
            ]
            done = 0.5 if row_sets else 0.0
            voters = run_until_interrupted(pool, train_voter, tasks, "training fold nets", done)

        blind, selected = _one_hot_guesses(voters, folds, n_classes)
        # A fold's rows choose each other's nets, so the interval resamples whole folds.
        problem = replace(problem, groups=folds.held_out.argmax(axis=0))
        name, seconds = "-".join(map(str, net.sizes)), time.time() - started
        leaderboard = [
            standing(problem, name, blind, 1.0, seconds, "one net, chosen without the scored row"),
            standing(
                problem, f"{name} as selected", selected, 0.0, 0.0, "chosen on the scored rows"
            ),
        ]
        notices: list[str] = [estimate_of_one_net(len(voters), leaderboard[1].score)]
        if len(extra) and "whole" not in row_sets:
            notices.append(extra_rows_unused())
        summary = Summary(
            n_labelled=len(problem.y),
            leaderboard=tuple(leaderboard),
            n_unlabeled=len(dataset.unlabeled) + (len(extra) if "whole" in row_sets else 0),
            interrupted=len(voters) < len(folds),
            notices=tuple(notices),
        )
        vote = Vote(tuple(voter.operation for voter in voters.values()))
        result = Result(chain(features, vote), blind, summary, None, features)
        return self._finish(problem, result.predictor, [(problem, result)], started)

    def _extra_rows(self, dataset: Dataset, X_extra: Any, *, needed: bool) -> Array:
        try:
            extra = dataset.X[:0] if X_extra is None else dataset.schema.encode(X_extra)
        except InputError as error:
            raise InputError(f"In the extra rows: {error}") from None
        if needed and not len(extra):
            raise InputError(
                f"features={self.features!r} needs extra unlabelled rows, and there are none. "
                "Give them as X_extra (--extra), or use features='main'."
            )
        return extra

    def _net(self, n_columns: int, n_classes: int, n_filters: int) -> SigmoidNet:
        """The fold nets' settings. This checks every option that is not checked before."""
        sizes = self.hidden_layer_sizes
        sizes = SYSTEMS[self.features][0] if sizes is None else sizes
        hidden = layer_sizes("hidden_layer_sizes", sizes, allow_none=True)
        n_features = n_filters * layer_sizes("n_components", self.n_components)[-1]
        whole_number("filter_iterations", self.filter_iterations)
        whole_number("n_restarts", self.n_restarts)
        return SigmoidNet(
            (n_features or n_columns, *hidden, n_classes),
            number_between("learning_rate", self.learning_rate, 0),
            whole_number("max_epochs", self.max_epochs),
        )

    def _features(
        self, dataset: Dataset, extra: Array, encoding: Operation, device: str, seed: int
    ) -> Operation:
        """The operation from encoded rows to the nets' inputs."""
        row_sets, filters = SYSTEMS[self.features][1], []
        for position, name in enumerate(row_sets):
            progress.report(f"sparse filtering of the {name} set", 0.5 * position / len(row_sets))
            parts = [dataset.X, dataset.unlabeled, *([extra] if name == "whole" else [])]
            rows = np.concatenate(parts, dtype=np.float32)
            if any(dataset.schema.level_counts):
                rows = evaluate(encoding, rows, dtype=np.float32)
            # Each set has its own seed, so "joined" is made of the filters of "main" and "whole".
            own_seed = seed + 1000 * (name == "whole")
            model = SparseFiltering(
                self.n_components,
                max_iter=self.filter_iterations,
                device=device,
                random_state=own_seed,
            )
            filters.append(model.fit(rows).operation_)
        features = chain(encoding, Join(tuple(filters))) if filters else encoding
        return chain(features, net_scaling(evaluate(features, dataset.X)))


def net_scaling(rows: Array) -> Operation:
    """Centre the columns of `rows` and give them the spread that suits a sigmoid net."""
    means, spreads = column_moments(rows)
    scales = _INPUT_SPREAD / np.where(spreads > 0, spreads, np.inf)
    return chain(Fill(means), Rescale(means, scales))


def _one_hot_guesses(voters: dict[int, "Voter"], folds: Folds, n_classes: int) -> Array:
    """The blind and the selected guesses, each (rows, classes), NaN where a fold has no voter."""
    guesses = np.full((2, folds.held_out.shape[1], n_classes), np.nan)
    for fold, voter in voters.items():
        codes = np.array([voter.blind, voter.selected])
        guesses[:, folds.held_out[fold]] = codes[..., None] == np.arange(n_classes)
    return guesses


@dataclass(frozen=True)
class Voter:
    """A fold's net, and two sets of classes for the rows that the fold holds out.

    `selected` are the net's own, which flatter it, since it was chosen for them. Each entry of
    `blind` comes from the net that the fold's other rows would have chosen.
    """

    operation: Operation
    selected: Array
    blind: Array


def train_voter(
    net: SigmoidNet,
    X: Array,
    y: Array,
    held_out: Array,
    n_restarts: int,
    seed: tuple[int, int],
    deadline: Deadline,
) -> Voter:
    rng, answers = np.random.default_rng(seed), y[held_out]
    restarts = []
    for _ in range(n_restarts):
        # Nets that end each epoch on the same rows make the same mistakes, and vote badly.
        rows = rng.permutation(np.flatnonzero(~held_out))
        start = int(rng.integers(2**31))
        restarts.append(net.train(X[rows], y[rows], start, (X[held_out], answers), deadline))
        if deadline.passed or (restarts[-1].guesses[-1] == answers).all():
            break
    best = max(restarts, key=lambda kept: np.sum(kept.guesses[kept.epoch - 1] == answers))
    guesses = np.concatenate([kept.guesses for kept in restarts])
    return Voter(best.operation, best.guesses[best.epoch - 1], blind_guesses(guesses, answers))


def blind_guesses(guesses: Array, answers: Array) -> Array:
    """For each column of `guesses`, the entry in the first row that is best on the others."""
    right = guesses == answers
    chosen = (right.sum(axis=1, keepdims=True) - right).argmax(axis=0)
    blind: Array = guesses[chosen, np.arange(len(answers))]
    return blind
