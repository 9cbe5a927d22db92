"""Sparse filtering (Ngiam et al., 2011), a chunk of rows at a time. PyTorch is imported to fit."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from blindfit.arrays import Array
from blindfit.features.base import Representation
from blindfit.inference.columns import Elementwise, Fill, Rescale
from blindfit.inference.composite import chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, RowNorm
from blindfit.problem.rows import column_moments
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.device import has_native_bfloat16, resolve_device, with_cpu_fallback
from blindfit.runtime.memory import require_memory
from blindfit.runtime.options import draw_seed, layer_sizes, whole_number
from blindfit.runtime.threads import limited, thread_count

if TYPE_CHECKING:
    import torch
    from torch import Tensor

_SOFTNESS = 1e-8
_HISTORY = 20
_FIRST_STEP = 0.03  # for each weight
_CHUNK_CELLS = {"cpu": 2**21, "cuda": 2**26}
_KEPT_CELLS = 2**26
# bfloat16 is several times faster, but L-BFGS gets a little less far in each iteration. It is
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
        import torch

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
        with limited(min(thread_count(), torch.get_num_threads())):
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
    """The full-batch objective of `rows`, whose products are taken in `precision`.

    All cells share one scale factor. The objective ignores it, but its softness and float32 do not.
    """

    def __init__(self, rows: Array, size: int, device: str, precision: "torch.dtype") -> None:
        import torch

        self.means, spreads = column_moments(rows)
        self.scale = 1 / (float(np.sqrt(np.mean(self.means**2 + spreads**2))) or 1)
        # The weights take the factor, which spares a copy of each chunk, unless float32 overflows.
        self._on_weights = self.scale if 1e-12 < self.scale < 1e12 else 1.0
        self._rows, self._device, self._precision = rows, device, precision
        self._has_gaps = bool(np.isnan(rows.min()))
        self._step = max(64, _CHUNK_CELLS[device.partition(":")[0]] // max(rows.shape[1], size))
        self._responses = torch.empty(len(rows), size, device=device).split(self._step)
        # A large table on the CPU is read again for each pass, so it can stay memory-mapped.
        keep = device != "cpu" or rows.size <= _KEPT_CELLS
        self._kept = list(self._read()) if keep else None

    def _mean_squares(self, weights: "Tensor") -> "Tensor":
        """Each feature's mean square over the rows. Leaves the responses X W in place."""
        rounded = (weights * self._on_weights).to(self._precision)
        total = weights.new_zeros(weights.shape[1])
        for chunk, z in zip(self._kept or self._read(), self._responses, strict=True):
            z.copy_(chunk @ rounded)
            total += z.square().sum(0)
        return total / len(self._rows) + _SOFTNESS

    def __call__(self, weights: "Tensor") -> "tuple[Tensor, Tensor]":
        """The objective and its gradient.

        With G the features over their root mean squares c, a row's term is sum(G) / |G|, and
        its slope in G is a - b G, where a = 1 / |G| and b = sum(G) / |G|^3. The slope in the
        response z is a z / (c F) - (b + s) z / c^2, where s, the mean over the rows of
        G (a - b G), is what reaches z through c.
        """
        import torch

        self.last_mean_squares = self._mean_squares(weights)
        inverse_c2 = 1 / self.last_mean_squares
        inverse_c = inverse_c2.sqrt()
        value = torch.zeros((), dtype=torch.float64, device=self._device)
        s = torch.zeros_like(inverse_c)
        row_terms = []
        for z in self._responses:
            squares = z.square().add_(_SOFTNESS)
            features = squares.sqrt()
            a = (squares @ inverse_c2).rsqrt()
            terms = (features @ inverse_c) * a
            b = terms * a * a
            value += terms.sum(dtype=torch.float64)
            s += (a @ features) * inverse_c - (b @ squares) * inverse_c2
            row_terms.append((a[:, None], b[:, None]))
        s /= len(self._rows)
        gradient = torch.zeros_like(weights)
        chunks = self._kept or self._read()
        for chunk, z, (a, b) in zip(chunks, self._responses, row_terms, strict=True):
            slope = z.square().add_(_SOFTNESS).rsqrt_().mul_(a).addcmul_(b + s, inverse_c, value=-1)
            gradient += chunk.T @ slope.mul_(z).to(self._precision)
        return value, gradient.mul_(inverse_c * self._on_weights)

    def _read(self) -> "Iterator[Tensor]":
        import torch

        for start in range(0, len(self._rows), self._step):
            chunk = self._rows[start : start + self._step]
            if self._has_gaps:
                chunk = np.where(np.isnan(chunk), self.means.astype(chunk.dtype), chunk)
            is_shareable = chunk.flags.writeable and chunk.flags.aligned and min(chunk.strides) > 0
            if self._on_weights != self.scale or not is_shareable:
                chunk = chunk * (self.scale / self._on_weights)
            yield torch.from_numpy(chunk).to(self._device, self._precision)


def working_bytes(n_rows: int, n_columns: int, size: int) -> int:
    """The memory for the responses, the next layer's input and L-BFGS's history."""
    return 4 * size * (2 * n_rows + (2 * _HISTORY + 10) * n_columns)


def product_precision(n_cells: int, size: int, device: str) -> "torch.dtype":
    import torch

    worthwhile = n_cells * size >= _BFLOAT16_WORK and has_native_bfloat16(device)
    return torch.bfloat16 if worthwhile else torch.float32


def fit_layer(
    rows: Array, size: int, max_iter: int, seed: int, deadline: Deadline, device: str
) -> Layer:
    """One layer of `size` features: the best weights that L-BFGS reaches before `deadline`."""
    import torch

    objective = Objective(rows, size, device, product_precision(rows.size, size, device))
    generator = torch.Generator().manual_seed(seed)
    weights = torch.randn(rows.shape[1], size, generator=generator).to(device)
    # PyTorch's first step sums to 1 over all variables, and it takes five passes to grow from that.
    unit = 2.0 ** round(math.log2(_FIRST_STEP * weights.numel()))
    variables = weights / unit
    optimizer = torch.optim.LBFGS(
        [variables],
        tolerance_grad=1e-7 * unit,
        tolerance_change=1e-9 / unit,
        max_iter=max_iter,
        max_eval=2 * max_iter + 25,
        history_size=_HISTORY,
        line_search_fn="strong_wolfe",
    )
    best, lowest, mean_squares = weights.clone(), math.inf, torch.ones(size)

    def closure() -> float:
        nonlocal lowest, mean_squares
        value, gradient = objective(weights.copy_(variables).mul_(unit))
        variables.grad = gradient.mul_(unit)
        if float(value) < lowest:
            lowest, mean_squares = float(value), objective.last_mean_squares
            best.copy_(weights)
        if deadline.passed:
            raise TimeoutError
        return float(value)

    with suppress(TimeoutError):
        optimizer.step(closure)
    operation = chain(
        Fill(objective.means),
        Affine(best.cpu().numpy() * objective.scale, np.zeros(size, np.float32)),
        Elementwise("soft_abs"),
        Rescale(np.zeros(size, np.float32), mean_squares.rsqrt().cpu().numpy()),
        RowNorm(),
    )
    return Layer(operation, optimizer.state[variables]["n_iter"], lowest / len(rows))
