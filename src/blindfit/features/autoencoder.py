"""A denoising autoencoder with swap noise, as in Michael Jahrer's blend."""

import math
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from blindfit.arrays import Array
from blindfit.backprop.settings import NetSettings, initial_parameters
from blindfit.backprop.trainer import Batch, Trainer, backend_for_nets
from blindfit.errors import InputError
from blindfit.features.base import Representation
from blindfit.inference.columns import Elementwise, Fill, Rescale
from blindfit.inference.composite import Join, chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine
from blindfit.problem.rows import column_moments
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.device import resolve_device, with_cpu_fallback
from blindfit.runtime.memory import require_memory
from blindfit.runtime.options import draw_seed, layer_sizes, number_between, whole_number
from blindfit.runtime.threads import limited, thread_count


class DenoisingAutoencoder(ClassNamePrefixFeaturesOutMixin, Representation):
    """The hidden layers, side by side, of a ReLU net that learns to undo swap noise.

    Each cell, with probability `swap_probability`, takes its column's value from a random row,
    and the net is trained to give back the clean row. Columns are standardised first, and NaN
    counts as the column's mean.

    Args:
        hidden_layer_sizes: The units in each hidden layer. The output has their sum as its width.
        swap_probability: The share of cells that are swapped.
        max_epochs: Passes over the rows.
        batch_size: Rows in a step.
        learning_rate: Adam's first step size. It falls to zero along a cosine.
        device: "auto", "cpu", "cuda" or "cuda:N".
        random_state: Seeds the weights, the order of the rows and the noise.

    Attributes:
        loss_curve_: The mean squared error in each epoch. Predicting the means scores 1.
    """

    def __init__(
        self,
        hidden_layer_sizes: int | tuple[int, ...] = (256, 256, 256),
        *,
        swap_probability: float = 0.15,
        max_epochs: int = 30,
        batch_size: int = 128,
        learning_rate: float = 0.001,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.swap_probability = swap_probability
        self.max_epochs = max_epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, deadline: Deadline | None = None) -> Self:
        """Learn from rows of shape (n, d), stopping early at `deadline`. `y` is ignored."""
        sizes = layer_sizes("hidden_layer_sizes", self.hidden_layer_sizes)
        number_between("swap_probability", self.swap_probability, 1e-9, 1)
        number_between("learning_rate", self.learning_rate, 0)
        whole_number("max_epochs", self.max_epochs)
        whole_number("batch_size", self.batch_size)
        device, seed = resolve_device(self.device), draw_seed(self.random_state)
        rows = self._validated(X, reset=True)
        shapes = list(pairwise((rows.shape[1], *sizes, rows.shape[1])))
        require_memory(
            4 * rows.size + 20 * sum(map(math.prod, shapes)),
            f"An autoencoder with hidden_layer_sizes={sizes} on {len(rows):,} rows",
            "Fit on a sample of the rows, or use smaller layers.",
        )
        means, spreads = column_moments(rows)
        standardise = chain(Fill(means), Rescale(means, 1 / np.where(spreads > 0, spreads, np.inf)))
        clean = evaluate(standardise, rows, dtype=np.float32)
        with limited(thread_count()):
            work = partial(self._train, clean, sizes, seed, deadline or Deadline())
            layers, self.loss_curve_ = with_cpu_fallback(work, device)
        if not np.isfinite(self.loss_curve_).all():
            raise InputError(
                f"The autoencoder diverged with learning_rate={self.learning_rate}. Lower it."
            )
        self.operation_ = chain(standardise, _hidden_layers_joined(layers))
        return self

    def _train(
        self, rows: Array, hidden: tuple[int, ...], seed: int, deadline: Deadline, device: str
    ) -> tuple[list[Affine], list[float]]:
        (n_rows, width), steps = rows.shape, math.ceil(len(rows) / self.batch_size)
        size, rng = math.ceil(n_rows / steps), np.random.default_rng([seed, 1])
        net = NetSettings(hidden=hidden, activation="relu", weight_decay=0.0, batch_size=size)
        start = initial_parameters(net, 1, width, width, seed)
        trainer = Trainer(net, False, start, None, backend_for_nets(net, start, device))
        no_dropout = [np.ones((1, size, units), np.float32) for units in hidden]
        curve = []
        for epoch in range(self.max_epochs):
            batches, losses = np.resize(rng.permutation(n_rows), (steps, size)), []
            for step, batch in enumerate(batches, epoch * steps):
                cosine = math.cos(math.pi * step / (steps * self.max_epochs))
                noisy = swap_noise(rows, batch, self.swap_probability, rng)
                example = Batch(noisy[None], rows[None, batch], no_dropout)
                losses.append(trainer.step(example, self.learning_rate * (1 + cosine) / 2, step))
                if deadline.passed:
                    break
            curve.append(float(np.mean(losses)) / width)
            if deadline.passed:
                break
        found = trainer.state()[0]
        layers = range(len(hidden))
        return [Affine(found[f"weight{i}"][0], found[f"bias{i}"][0, 0]) for i in layers], curve


def swap_noise(rows: Array, batch: Array, probability: float, rng: np.random.Generator) -> Array:
    """`rows[batch]`, with each cell taken from a random row with the given probability."""
    noisy = rows.take(batch, axis=0)
    cells = np.flatnonzero(rng.random(noisy.size, np.float32) < probability)
    noisy.put(cells, rows[rng.integers(len(rows), size=len(cells)), cells % rows.shape[1]])
    return noisy


def _hidden_layers_joined(layers: list[Affine]) -> Operation:
    first = chain(layers[0], Elementwise("relu"))
    if len(layers) == 1:
        return first
    return chain(first, Join((chain(), _hidden_layers_joined(layers[1:]))))
