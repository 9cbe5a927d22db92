"""Train a sigmoid net by FANN's incremental rule, and keep its best epoch."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.columns import Elementwise
from blindfit.inference.composite import Chain, chain
from blindfit.inference.rows import Affine
from blindfit.learners.sigmoid_net_kernel import block_grams, train_epoch
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.memory import require_memory

_SIGMOID = Elementwise("sigmoid")


@dataclass(frozen=True)
class KeptNet:
    """A net that maps rows to its output units' sums, as it was after `epoch`.

    `guesses` (epochs, rows) holds the classes that each epoch gave the validation rows.
    """

    operation: Chain
    epoch: int
    guesses: Array


@dataclass(frozen=True)
class SigmoidNet:
    """The settings of a net. `sizes` runs from the inputs to the classes."""

    sizes: tuple[int, ...]
    learning_rate: float
    max_epochs: int

    @property
    def n_weights(self) -> int:
        return sum(units * (inputs + 1) for inputs, units in pairwise(self.sizes))

    def require_memory(self, copies: int = 1) -> None:
        name = "-".join(map(str, self.sizes))
        require_memory(16 * copies * self.n_weights, f"Training {name}", "Use smaller layers.")

    def starting_weights(self, seed: int) -> Array:
        """In FANN's order: layer by layer, unit by unit, and each unit's bias last."""
        return np.random.default_rng(seed).uniform(-0.1, 0.1, self.n_weights).astype(np.float32)

    def train(
        self,
        X: Array,
        y: Array,
        seed: int,
        validation: tuple[Array, Array] | None = None,
        deadline: Deadline | None = None,
    ) -> KeptNet:
        """Learn class codes `y`, for at least one epoch.

        With `validation`, keep the most accurate epoch (the first on ties), and stop at one that
        nothing can beat. Without, keep the last.
        """
        rows, weights = _with_bias(X), self.starting_weights(seed)
        dual = self.prefers_dual(len(rows))
        grams, labels = block_grams(rows, self.sizes[1], dual), np.array(y, np.int64)
        sizes, rate = np.array(self.sizes[1:], np.int64), np.float32(self.learning_rate)
        form = _Dual(rows, self._matrices(weights)[0]) if dual else _Primal()
        rows, weights = form.inputs(rows), form.weights(weights)
        held_out = None if validation is None else form.inputs(_with_bias(validation[0]))
        # These are views, so they follow the training.
        first, *deeper = self._matrices(weights, rows.shape[1])
        rest = chain(*(part for m in deeper for part in (_SIGMOID, _affine(m))))
        guesses, best, kept_epoch, kept = [], -1.0, 0, weights
        for epoch in range(1, self.max_epochs + 1):
            train_epoch(rows, labels, grams, sizes, weights, rate, dual)
            if validation is None:
                kept_epoch = epoch
            else:
                guesses.append(rest.apply(held_out @ first.T).argmax(axis=1))
                if (accuracy := float(np.mean(guesses[-1] == validation[1]))) > best:
                    best, kept_epoch, kept = accuracy, epoch, weights.copy()
            if best == 1 or (deadline is not None and deadline.passed):
                break
        first, *deeper = self._matrices(kept, rows.shape[1])
        layers = [_affine(matrix) for matrix in (form.first_layer(first), *deeper)]
        parts = [p for a in layers for p in (_SIGMOID, Affine(a.weight.copy(), a.bias.copy()))]
        return KeptNet(chain(*parts[1:]), kept_epoch, np.array(guesses))

    def prefers_dual(self, n_rows: int) -> bool:
        """Whether the dual form needs less arithmetic, its Gram matrix included."""
        # A product with a very narrow matrix takes as long as with a wider one.
        n_columns, units = self.sizes[0] + 1, max(self.sizes[1], 24)
        saved_each_epoch = units * (4 * n_columns - 2 * (n_rows + units))
        return self.max_epochs * saved_each_epoch > n_columns * (n_rows + 4 * units)

    def _matrices(self, weights: Array, first_width: int | None = None) -> list[Array]:
        """Views of shape (units, inputs + 1), one for each layer."""
        widths = [first_width or self.sizes[0] + 1, *(size + 1 for size in self.sizes[1:-1])]
        ends = np.cumsum(np.multiply(widths, self.sizes[1:]))[:-1]
        return [
            part.reshape(-1, n) for part, n in zip(np.split(weights, ends), widths, strict=True)
        ]


class _Primal:
    """The first layer as it is."""

    def inputs(self, rows: Array) -> Array:
        return rows

    def weights(self, weights: Array) -> Array:
        return weights

    def first_layer(self, matrix: Array) -> Array:
        return matrix


class _Dual:
    """The first layer as its starting weights plus a multiple of each training row.

    That is all that the rule can make of it. With fewer rows than columns it is less work to
    track the multiples: a row's inputs become its products with the training rows and with the
    starting weights, and an update touches one number for each unit.
    """

    def __init__(self, rows: Array, start: Array) -> None:
        self._rows, self._start = rows, start

    def inputs(self, rows: Array) -> Array:
        return np.hstack([rows @ self._rows.T, rows @ self._start.T])

    def weights(self, weights: Array) -> Array:
        units, n_rows = len(self._start), len(self._rows)
        first = np.eye(units, n_rows + units, n_rows, np.float32)
        return np.concatenate([first.ravel(), weights[self._start.size :]])

    def first_layer(self, matrix: Array) -> Array:
        layer: Array = self._start + matrix[:, : len(self._rows)] @ self._rows
        return layer


def _with_bias(X: Array) -> Array:
    rows = np.ones((len(X), X.shape[1] + 1), np.float32)
    rows[:, :-1] = X
    return rows


def _affine(matrix: Array) -> Affine:
    return Affine(matrix[:, :-1].T, matrix[:, -1])
