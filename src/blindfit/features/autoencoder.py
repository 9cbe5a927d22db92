"""A denoising autoencoder with swap noise, as in Michael Jahrer's blend."""

import math
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.features.base import Representation
from blindfit.inference.columns import Elementwise, Fill, Rescale
from blindfit.inference.composite import Join, chain
from blindfit.inference.evaluator import evaluate
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine
from blindfit.problem.rows import column_moments
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.device import has_native_bfloat16, resolve_device, with_cpu_fallback
from blindfit.runtime.memory import require_memory
from blindfit.runtime.options import draw_seed, layer_sizes, number_between, whole_number
from blindfit.runtime.threads import limited, thread_count

if TYPE_CHECKING:
    from torch import Generator, Tensor

# Below this many weights, casting to bfloat16 costs more than it saves.
_BFLOAT16_WEIGHTS = 2**15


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
        import torch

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
        with limited(min(thread_count(), torch.get_num_threads())):
            work = partial(self._train, clean, shapes, seed, deadline or Deadline())
            layers, self.loss_curve_ = with_cpu_fallback(work, device)
        if not np.isfinite(self.loss_curve_).all():
            raise InputError(
                f"The autoencoder diverged with learning_rate={self.learning_rate}. Lower it."
            )
        self.operation_ = chain(standardise, _hidden_layers_joined(layers[:-1]))
        return self

    def _train(
        self,
        rows: Array,
        shapes: list[tuple[int, int]],
        seed: int,
        deadline: Deadline,
        device: str,
    ) -> tuple[list[Affine], list[float]]:
        import torch

        generator = torch.Generator(device).manual_seed(seed)
        clean = torch.from_numpy(rows).to(device)
        weights = [torch.randn(s, generator=generator, device=device) / s[0] ** 0.5 for s in shapes]
        biases = [torch.zeros(shape[1], device=device) for shape in shapes]
        optimizer = torch.optim.Adam([p.requires_grad_() for p in weights + biases], fused=True)
        large = sum(map(math.prod, shapes)) >= _BFLOAT16_WEIGHTS
        precision = torch.bfloat16 if large and has_native_bfloat16(device) else torch.float32
        steps = math.ceil(len(rows) / self.batch_size)
        curve = []
        for epoch in range(self.max_epochs):
            order = torch.randperm(len(rows), generator=generator, device=device)
            losses = []
            for step, batch in enumerate(order.tensor_split(steps), epoch * steps):
                cosine = math.cos(math.pi * step / (steps * self.max_epochs))
                optimizer.param_groups[0]["lr"] = self.learning_rate * (1 + cosine) / 2
                x = swap_noise(clean, batch, self.swap_probability, generator).to(precision)
                with torch.enable_grad():
                    for depth, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
                        x = x.relu() if depth else x
                        x = torch.addmm(bias.to(precision), x, weight.to(precision))
                    loss = torch.nn.functional.mse_loss(x.float(), clean[batch])
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                losses.append(loss.detach())
                if deadline.passed:
                    break
            curve.append(float(torch.stack(losses).mean()))
            if deadline.passed:
                break
        layers = zip(weights, biases, strict=True)
        return [Affine(w.numpy(force=True), b.numpy(force=True)) for w, b in layers], curve


def swap_noise(
    rows: "Tensor", batch: "Tensor", probability: float, generator: "Generator"
) -> "Tensor":
    """`rows[batch]`, with each cell taken from a random row with the given probability."""
    import torch

    # One draw serves twice: it names a row with just that probability.
    shape, limit = (len(batch), rows.shape[1]), round(len(rows) / probability)
    draws = torch.randint(limit, shape, generator=generator, device=rows.device)
    return rows.gather(0, torch.where(draws < len(rows), draws, batch[:, None]))


def _hidden_layers_joined(layers: list[Affine]) -> Operation:
    first = chain(layers[0], Elementwise("relu"))
    if len(layers) == 1:
        return first
    return chain(first, Join((chain(), _hidden_layers_joined(layers[1:]))))
