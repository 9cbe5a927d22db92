"""The net of Romaszko's recipe: sigmoid units, updated after every row as in the FANN library."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.special import log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference.columns import Elementwise
from blindfit.inference.composite import Chain, chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.rows import Affine
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.jit import compiled
from blindfit.runtime.memory import require_memory
from blindfit.runtime.options import draw_seed, layer_sizes, number_between, whole_number
from blindfit.runtime.threads import limited

_PRECISIONS = [np.float64, np.float32]

_SIGMOID = Elementwise("sigmoid")

# Up to this many units, BLAS spends longer packing a block than multiplying it.
_NARROW = 24


class SigmoidNetClassifier(ClassifierMixin, BaseEstimator):
    """Sigmoid units throughout, one output a class, trained by FANN's incremental rule.

    An output's error d becomes ``ln((1 + d) / (1 - d))``, and the weights move after every row.
    They start uniform in (-0.1, 0.1). As in FANN, rows go in the order given and columns are not
    scaled, so shuffle a table that is sorted by class, and scale columns to about 1.

    Args:
        hidden_layer_sizes: The units in each hidden layer; () for none.
        learning_rate: The step size.
        max_epochs: Passes over the rows. All are run, unless validation rows are given.
        random_state: Seeds the starting weights.

    Attributes:
        coefs_: Each layer's weights, of shape (inputs, units).
        intercepts_: Each layer's biases.
        best_epoch_: The epoch whose weights were kept, counted from 1.
        validation_scores_: The validation accuracy after each epoch; empty without such rows.

    Examples:
        >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["no", "yes", "yes", "yes"]
        >>> SigmoidNetClassifier((), random_state=0).fit(X, y).predict([[0, 0], [1, 1]]).tolist()
        ['no', 'yes']
    """

    def __init__(
        self,
        hidden_layer_sizes: int | tuple[int, ...] = (100,),
        *,
        learning_rate: float = 0.3,
        max_epochs: int = 100,
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, validation: tuple[Any, Any] | None = None) -> Self:
        """Learn from rows of shape (n, d).

        With `validation=(X, y)`, the most accurate epoch on those rows is kept, the first on
        ties, and training stops if they are all right.
        """
        hidden = layer_sizes("hidden_layer_sizes", self.hidden_layer_sizes, allow_none=True)
        rate = number_between("learning_rate", self.learning_rate, 0)
        epochs = whole_number("max_epochs", self.max_epochs)
        X, y = validate_data(self, X, y, dtype=_PRECISIONS)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        net = SigmoidNet((X.shape[1], *hidden, len(self.classes_)), rate, epochs)
        net.require_memory()
        held_out = None if validation is None else self._validation_rows(*validation)
        # The products are too small to gain from threads.
        with limited(1):
            kept = net.train(X, codes, draw_seed(self.random_state), held_out)
        layers = [part for part in kept.operation.parts if isinstance(part, Affine)]
        if not all(np.isfinite(layer.weight).all() for layer in layers):
            raise InputError("The net's weights overflowed. Scale the columns to about 1.")
        self.operation_ = kept.operation
        self.coefs_ = [layer.weight for layer in layers]
        self.intercepts_ = [layer.bias for layer in layers]
        self.best_epoch_ = kept.epoch
        self.validation_scores_ = (kept.guesses == held_out[1]).mean(1).tolist() if held_out else []
        return self

    def predict_proba(self, X: Any) -> Array:
        """The outputs over their sum, of shape (n, classes)."""
        probabilities: Array = softmax(log_expit(self._sums(X)), axis=1)
        return probabilities

    def predict(self, X: Any) -> Array:
        """The class whose output is largest."""
        codes = self._sums(X).argmax(axis=1)
        labels: Array = self.classes_[codes]
        return labels

    def _sums(self, X: Any) -> Array:
        check_is_fitted(self, "operation_")
        return evaluate(self.operation_, validate_data(self, X, reset=False, dtype=_PRECISIONS))

    def _validation_rows(self, X: Any, y: Any) -> tuple[Array, Array]:
        X, y = validate_data(self, X, y, reset=False, dtype=np.float32)
        codes = {label: code for code, label in enumerate(self.classes_.tolist())}
        for label in y.tolist():
            if label not in codes:
                raise InputError(
                    f"The validation label {label!r} is not among the training labels. Give "
                    "both in one form, with every class in the training rows."
                )
        return X, np.array([codes[label] for label in y.tolist()])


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


def block_grams(rows: Array, first_width: int, dual: bool) -> Array:
    """The Gram matrix of each block of `rows`. Rows keep their order, so all epochs share these."""
    # Wider layers need longer blocks to pay for each pass over their weights.
    size = 128 if first_width > 128 else 16 if dual and first_width <= _NARROW else 64
    grams = np.zeros((-(-len(rows) // size), size, size), np.float32)
    for gram, start in zip(grams, range(0, len(rows), size), strict=True):
        block = rows[start : start + size]
        gram[: len(block), : len(block)] = block @ block.T
    return grams


@compiled
def train_epoch(
    rows: Array,
    labels: Array,
    grams: Array,
    sizes: Array,
    weights: Array,
    rate: np.float32,
    dual: bool,
) -> None:
    """Update `weights` after each of `rows`, whose last column is the bias input of 1.

    `sizes` counts each layer's units. `weights` holds a matrix of shape (units, inputs + 1)
    for each layer, end to end. In the `dual` form, first-layer weight t sums the steps of row t.

    The first layer holds most of the weights, so it is updated by blocks of rows. Its response to
    row t is ``W x_t + sum over s < t of step_s (x_s . x_t)``, where W is as the block found it. So
    two products and the block's Gram matrix give the weights that an update after every row gives.
    """
    last, block_size = len(sizes) - 1, grams.shape[1]
    ends = np.empty(len(sizes), np.int64)
    ends[0] = sizes[0] * rows.shape[1]
    for layer in range(1, len(sizes)):
        ends[layer] = ends[layer - 1] + sizes[layer] * (sizes[layer - 1] + 1)
    first = weights[: ends[0]].reshape(sizes[0], rows.shape[1])
    change = np.empty(first.shape, np.float32)
    outputs = np.ones((len(sizes), sizes.max() + 1), np.float32)
    errors = np.zeros_like(outputs)
    # A row's response is replaced by its step once the row has been seen.
    all_steps = np.empty((block_size, sizes[0]), np.float32)
    for start in range(0, len(rows), block_size):
        block, gram = rows[start : start + block_size], grams[start // block_size]
        steps = all_steps[: len(block)]
        if sizes[0] <= _NARROW:
            _narrow_product(block, first, steps)
        else:
            responses = np.dot(first, block.T)
            for row in range(len(block)):
                for unit in range(sizes[0]):
                    steps[row, unit] = responses[unit, row]
        for row in range(len(block)):
            _respond(steps, gram, row, outputs)
            _activate(outputs, 0, sizes[0])
            for layer in range(1, len(sizes)):
                _forward(weights, ends[layer - 1], outputs, layer, sizes[layer - 1], sizes[layer])
                _activate(outputs, layer, sizes[layer])
            for unit in range(sizes[last]):
                target = np.float32(unit == labels[start + row])
                errors[last, unit] = _tanh_error(target - outputs[last, unit])
            for layer in range(last, 0, -1):
                _backward(weights, ends[layer - 1], outputs, errors, layer, sizes, rate)
            for unit in range(sizes[0]):
                steps[row, unit] = rate * errors[0, unit] * _slope(outputs[0, unit])
        if dual:
            for unit in range(sizes[0]):
                for row in range(len(block)):
                    first[unit, start + row] += steps[row, unit]
            continue
        np.dot(steps.T, block, change)
        flat = change.reshape(-1)
        for i in range(len(flat)):
            weights[i] += flat[i]


@compiled
def _narrow_product(block: Array, first: Array, out: Array) -> None:
    """`block @ first.T`, four rows by three units at a time. Past the end, the last is repeated."""
    last_row, last_unit = len(block) - 1, len(first) - 1
    for a in range(0, len(block), 4):
        b, c, d = min(a + 1, last_row), min(a + 2, last_row), min(a + 3, last_row)
        for p in range(0, len(first), 3):
            q, r = min(p + 1, last_unit), min(p + 2, last_unit)
            ap = aq = ar = bp = bq = br = cp = cq = cr = dp = dq = dr = np.float32(0)
            for i in range(first.shape[1]):
                x, y, z = first[p, i], first[q, i], first[r, i]
                ap, aq, ar = ap + block[a, i] * x, aq + block[a, i] * y, ar + block[a, i] * z
                bp, bq, br = bp + block[b, i] * x, bq + block[b, i] * y, br + block[b, i] * z
                cp, cq, cr = cp + block[c, i] * x, cq + block[c, i] * y, cr + block[c, i] * z
                dp, dq, dr = dp + block[d, i] * x, dq + block[d, i] * y, dr + block[d, i] * z
            out[a, p], out[a, q], out[a, r] = ap, aq, ar
            out[b, p], out[b, q], out[b, r] = bp, bq, br
            out[c, p], out[c, q], out[c, r] = cp, cq, cr
            out[d, p], out[d, q], out[d, r] = dp, dq, dr


@compiled
def _respond(steps: Array, gram: Array, row: int, outputs: Array) -> None:
    """The first layer's response to `row`, corrected for the steps of the rows before it."""
    for unit in range(steps.shape[1]):
        outputs[0, unit] = steps[row, unit]
    for s in range(0, row - 3, 4):
        a, b, c, d = gram[row, s], gram[row, s + 1], gram[row, s + 2], gram[row, s + 3]
        for unit in range(steps.shape[1]):
            pair = a * steps[s, unit] + b * steps[s + 1, unit]
            outputs[0, unit] += pair + c * steps[s + 2, unit] + d * steps[s + 3, unit]
    for s in range(row - row % 4, row):
        a = gram[row, s]
        for unit in range(steps.shape[1]):
            outputs[0, unit] += a * steps[s, unit]


@compiled
def _forward(weights: Array, at: int, outputs: Array, layer: int, inputs: int, units: int) -> None:
    """`layer`'s sums, four units at a time so that each input is read once for the four."""
    for unit in range(0, units, 4):
        a, b, c, d = _four_units(at, unit, inputs, units)
        p = q = r = s = np.float32(0)
        for i in range(np.uint64(inputs)):
            x = outputs[layer - 1, i]
            p, q = p + weights[a + i] * x, q + weights[b + i] * x
            r, s = r + weights[c + i] * x, s + weights[d + i] * x
        for offset, total in enumerate((p, q, r, s)):
            if unit + offset < units:
                bias = weights[at + (unit + offset) * (inputs + 1) + inputs]
                outputs[layer, unit + offset] = total + bias


@compiled
def _four_units(at: int, unit: int, inputs: int, units: int) -> tuple[np.uint64, ...]:
    """Where four units' weights start. Past the last unit, it is the last again."""
    return (
        np.uint64(at + unit * (inputs + 1)),
        np.uint64(at + min(unit + 1, units - 1) * (inputs + 1)),
        np.uint64(at + min(unit + 2, units - 1) * (inputs + 1)),
        np.uint64(at + min(unit + 3, units - 1) * (inputs + 1)),
    )


@compiled
def _backward(
    weights: Array,
    at: int,
    outputs: Array,
    errors: Array,
    layer: int,
    sizes: Array,
    rate: np.float32,
) -> None:
    """Pass `layer`'s errors down through its old weights, and update those in the same sweep."""
    inputs = sizes[layer - 1]
    for i in range(inputs):
        errors[layer - 1, i] = 0
    for unit in range(sizes[layer]):
        base = np.uint64(at + unit * (inputs + 1))
        delta = errors[layer, unit] * _slope(outputs[layer, unit])
        step = rate * delta
        for i in range(inputs):
            weight = weights[base + np.uint64(i)]
            errors[layer - 1, i] += delta * weight
            weights[base + np.uint64(i)] = weight + step * outputs[layer - 1, i]
        weights[base + np.uint64(inputs)] += step


@compiled
def _activate(outputs: Array, layer: int, units: int) -> None:
    """The sigmoid in place. exp(x) is exp(x / 64)^64 by its series, which vectorises."""
    for unit in range(units):
        x = min(max(-np.float64(outputs[layer, unit]), -20.0), 20.0) / 64
        tail = 1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040)))
        power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * tail)))
        for _ in range(6):
            power *= power
        outputs[layer, unit] = 1 / (1 + power)


@compiled
def _slope(output: np.float32) -> np.float32:
    clipped = min(max(output, np.float32(0.01)), np.float32(0.99))
    return clipped * (np.float32(1) - clipped)


@compiled
def _tanh_error(difference: np.float32) -> float:
    if abs(difference) > 0.9999999:
        return 17.0 if difference > 0 else -17.0
    return float(np.log((1.0 + difference) / (1.0 - difference)))
