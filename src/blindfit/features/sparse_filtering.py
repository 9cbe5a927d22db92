"""Sparse filtering (Ngiam et al., 2011), a chunk of rows at a time."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from blindfit.arrays import Array
from blindfit.features.base import Representation
from blindfit.features.lbfgs import HISTORY, descend
from blindfit.inference.columns import Elementwise, Fill, Rescale
from blindfit.inference.composite import chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, RowNorm
from blindfit.problem.rows import column_moments
from blindfit.runtime.backend import Backend, backend_for
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.device import resolve_device, with_cpu_fallback
from blindfit.runtime.memory import require_memory
from blindfit.runtime.options import draw_seed, layer_sizes, whole_number
from blindfit.runtime.threads import limited, thread_count

_SOFTNESS = 1e-8
_FIRST_STEP = 0.03  # for each weight
_CHUNK_CELLS = {"cpu": 2**21, "cuda": 2**26}
_KEPT_CELLS = 2**26
_CACHED_CELLS = 2**16
# bfloat16 is at least twice as fast, but L-BFGS gets a little less far in each iteration. It is
# kept for products of this many multiplications, where float32 would take minutes.
_BFLOAT16_WORK = 2**33


class SparseFiltering(ClassNamePrefixFeaturesOutMixin, Representation):
    """Features that are each active in few rows, learned without labels.

    With ``F = sqrt((X W)^2 + 1e-8)``, each feature is divided by its norm over the rows and then
    each row by its own norm. Full-batch L-BFGS minimises the sum of the result. The features'
    norms are those of the fitted rows, so a row alone gives the same output as in a batch.

    As published, the columns are neither centred nor scaled one by one: put a scaler first if
    their units differ. NaN counts as the column's mean.

    Args:
        n_components: The number of features. A tuple stacks layers; the last is the output.
        max_iter: L-BFGS iterations for each layer.
        device: "auto", "cpu", "cuda" or "cuda:N".
        random_state: Seeds the starting weights.

    Attributes:
        n_iter_: The most iterations that a layer took.
        objective_: The last layer's objective, as a mean over the rows.
    """

    def __init__(
        self,
        n_components: int | tuple[int, ...] = 100,
        *,
        max_iter: int = 200,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, deadline: Deadline | None = None) -> Self:
        """Learn from rows of shape (n, d), stopping early at `deadline`. `y` is ignored."""
        sizes = layer_sizes("n_components", self.n_components)
        max_iter = whole_number("max_iter", self.max_iter)
        device, seed = resolve_device(self.device), draw_seed(self.random_state)
        rows = self._validated(X, reset=True)
        widths = (rows.shape[1], *sizes)
        require_memory(
            max(map(partial(working_bytes, len(rows)), widths, sizes)),
            f"Sparse filtering of {len(rows):,} rows with n_components={self.n_components}",
            "Fit on a sample of the rows, or use fewer components.",
        )
        layers: list[Layer] = []
        with limited(thread_count()):
            for depth, size in enumerate(sizes):
                if layers:
                    rows = evaluate(layers[-1].operation, rows, dtype=np.float32)
                work = partial(
                    fit_layer, rows, size, max_iter, seed + depth, deadline or Deadline()
                )
                layers.append(with_cpu_fallback(work, device))
        self.operation_ = chain(*(layer.operation for layer in layers))
        self.n_iter_ = max(layer.iterations for layer in layers)
        self.objective_ = layers[-1].objective
        return self


class Layer(NamedTuple):
    operation: Operation
    iterations: int
    objective: float


class Objective:
    """The full-batch objective of `rows`.

    All cells share one scale factor. The objective ignores it, but its softness and float32 do not.
    """

    def __init__(self, rows: Array, size: int, on: Backend) -> None:
        self.means, spreads = column_moments(rows)
        self.scale = 1 / (float(np.sqrt(np.mean(self.means**2 + spreads**2))) or 1)
        # The weights take the factor, which spares a copy of each chunk, unless float32 overflows.
        self._on_weights = self.scale if 1e-12 < self.scale < 1e12 else 1.0
        self._rows, self._on = rows, on
        self._has_gaps = bool(np.isnan(rows.min()))
        self._step = max(64, _CHUNK_CELLS[on.device.partition(":")[0]] // max(rows.shape[1], size))
        responses = on.zeros(len(rows), size)
        self._responses = _split(responses, self._step)
        # NumPy is quickest on blocks that fit the cache. PyTorch shares large ones among threads.
        self._blocks = _split(responses, -(-_CACHED_CELLS // size) if on.xp is np else self._step)
        # A large table on the CPU is read again for each pass, so it can stay memory-mapped.
        keep = on.device != "cpu" or rows.size <= _KEPT_CELLS
        self._kept = list(self._read()) if keep else None

    def __call__(self, weights: Any) -> tuple[float, Any]:
        """The objective and its gradient.

        With G the features over their root mean squares c, a row's term is sum(G) / |G|, and
        its slope in G is a - b G, where a = 1 / |G| and b = sum(G) / |G|^3. The slope in the
        response z is a z / (c F) - (b + s) z / c^2, where s, the mean over the rows of
        G (a - b G), is what reaches z through c.
        """
        on, xp = self._on, self._on.xp
        scaled = on.factor(weights * self._on_weights)
        for chunk, z in zip(self._kept or self._read(), self._responses, strict=True):
            on.product(chunk, scaled, z)
        total = sum(xp.einsum("rf,rf->f", z, z) for z in self._blocks)
        inverse_c2 = 1 / (total / len(self._rows) + _SOFTNESS)
        self.last_inverse_c = inverse_c = xp.sqrt(inverse_c2)
        value, s, row_terms = 0.0, xp.zeros_like(inverse_c), []
        for z in self._blocks:
            squares = _soft_squares(z)
            features = xp.sqrt(squares)
            a = 1 / xp.sqrt(squares @ inverse_c2)
            terms = (features @ inverse_c) * a
            b = terms * a * a
            value += float(terms.sum(dtype=xp.float64))
            s += (a @ features) * inverse_c - (b @ squares) * inverse_c2
            row_terms.append((a[:, None], xp.stack([b, xp.ones_like(b)], axis=1)))
        over_c = xp.stack([inverse_c, s / len(self._rows) * inverse_c])
        for z, (a, b_and_1) in zip(self._blocks, row_terms, strict=True):
            factor = _soft_squares(z)
            xp.divide(a, xp.sqrt(factor, out=factor), out=factor)
            factor -= b_and_1 @ over_c
            z *= factor  # The responses become their slopes.
        gradient = xp.zeros_like(weights)
        for chunk, slopes in zip(self._kept or self._read(), self._responses, strict=True):
            gradient += on.product(chunk.T, slopes)
        gradient *= inverse_c * self._on_weights
        return value, gradient

    def _read(self) -> Iterator[Any]:
        for chunk in _split(self._rows, self._step):
            if self._has_gaps:
                chunk = np.where(np.isnan(chunk), self.means.astype(chunk.dtype), chunk)
            # PyTorch shares no read-only array, and no library multiplies a reversed one quickly.
            is_shareable = chunk.flags.aligned and min(chunk.strides) > 0
            is_shareable &= chunk.flags.writeable or self._on.xp is np
            if self._on_weights != self.scale or not is_shareable:
                chunk = chunk * (self.scale / self._on_weights)
            yield self._on.factor(self._on.put(chunk))


def _split(rows: Any, step: int) -> list[Any]:
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def _soft_squares(responses: Any) -> Any:
    squares = responses * responses
    squares += _SOFTNESS
    return squares


def working_bytes(n_rows: int, n_columns: int, size: int) -> int:
    """The memory for the responses, the next layer's input and L-BFGS's history."""
    return 4 * size * (2 * n_rows + (2 * HISTORY + 10) * n_columns)


def fit_layer(
    rows: Array, size: int, max_iter: int, seed: int, deadline: Deadline, device: str
) -> Layer:
    """One layer of `size` features: the best weights that L-BFGS reaches before `deadline`."""
    on = backend_for(device, is_large=rows.size * size >= _BFLOAT16_WORK)
    objective = Objective(rows, size, on)
    start = on.put(np.random.default_rng(seed).standard_normal(rows.shape[1] * size, np.float32))
    best, lowest, inverse_c, iterations = start, math.inf, on.zeros(size), 0

    def value_and_gradient(weights: Any) -> tuple[float, Any]:
        nonlocal best, lowest, inverse_c
        value, gradient = objective(weights.reshape(-1, size))
        if value < lowest:
            best, lowest, inverse_c = weights, value, objective.last_inverse_c
        if deadline.passed:
            raise TimeoutError
        return value, gradient.ravel()

    with suppress(TimeoutError):
        for _ in islice(descend(value_and_gradient, start, _FIRST_STEP, on.xp), max_iter):
            iterations += 1
    operation = chain(
        Fill(objective.means),
        Affine(on.fetch(best).reshape(-1, size) * objective.scale, np.zeros(size, np.float32)),
        Elementwise("soft_abs"),
        Rescale(np.zeros(size, np.float32), on.fetch(inverse_c)),
        RowNorm(),
    )
    return Layer(operation, iterations, lowest / len(rows))
