"""A stack of fold nets as PyTorch tensors: how it starts, runs forward, and lowers."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from blindfit.arrays import Array
from blindfit.inference.columns import Elementwise, Rescale, Select
from blindfit.inference.composite import Join, chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine
from blindfit.learners.net_settings import NetSettings

Parameters = dict[str, Tensor]
"""Each tensor's first axis is the fold."""

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "silu": torch.nn.functional.silu,
    "relu": torch.relu,
    "abs": torch.abs,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
}
_NORM_EPSILON = 1e-3
_FREQUENCY_SPREAD = 1.5


def initial_parameters(
    nets: NetSettings, n_folds: int, n_inputs: int, n_outputs: int, seed: int
) -> Parameters:
    generator = torch.Generator().manual_seed(seed)
    parameters: Parameters = {}
    if nets.column_gates is not None:
        parameters["gates"] = torch.ones(n_folds, 1, n_inputs)
    if nets.periodic:
        shape = (n_folds, 1, n_inputs * nets.periodic)
        parameters["frequencies"] = _FREQUENCY_SPREAD * torch.randn(shape, generator=generator)
        parameters["phases"] = 2 * math.pi * torch.rand(shape, generator=generator)
    widths = [n_inputs * (1 + nets.periodic), *nets.hidden, n_outputs]
    for layer in range(len(widths) - 1):
        shape = (n_folds, widths[layer], widths[layer + 1])
        parameters[f"weight{layer}"] = _initial_weights(nets.initializer, shape, generator)
        parameters[f"bias{layer}"] = torch.zeros(n_folds, 1, shape[2])
        if nets.batch_norm and layer < len(nets.hidden):
            parameters[f"gain{layer}"] = torch.ones(n_folds, 1, shape[2])
    return parameters


def _initial_weights(name: str, shape: tuple[int, int, int], generator: torch.Generator) -> Tensor:
    _, fan_in, fan_out = shape
    family = name.partition("_")[0]
    variance = {
        "lecun": 1 / fan_in,
        "he": 2 / fan_in,
        "glorot": 2 / (fan_in + fan_out),
        "normal": 0.05**2,
        "uniform": 0.05**2 / 3,
    }[family]
    if name.endswith("normal"):
        return torch.randn(shape, generator=generator) * math.sqrt(variance)
    return (2 * torch.rand(shape, generator=generator) - 1) * math.sqrt(3 * variance)


def forward(
    nets: NetSettings,
    parameters: Parameters,
    x: Tensor,
    dtype: torch.dtype,
    dropout_mask: Callable[[Tensor], Tensor],
) -> Tensor:
    """Rows (folds, batch, inputs) to float32 outputs, with the products done in `dtype`."""
    gates = parameters.get("gates")
    if nets.periodic:
        angles = x.repeat(1, 1, nets.periodic) * parameters["frequencies"] + parameters["phases"]
        x = torch.cat([x, torch.sin(angles)], dim=2)
    if gates is not None:
        x = x * gates.repeat(1, 1, 1 + nets.periodic)
    x = x.to(dtype)
    for layer in range(len(nets.hidden) + 1):
        weight, bias = (parameters[f"{name}{layer}"].to(dtype) for name in ("weight", "bias"))
        hidden = layer < len(nets.hidden)
        if hidden and nets.batch_norm:
            x = torch.bmm(x, weight)
            x = x - x.mean(dim=1, keepdim=True)
            scale = torch.rsqrt(x.square().mean(dim=1, keepdim=True) + _NORM_EPSILON)
            x = torch.addcmul(bias, x, scale * parameters[f"gain{layer}"].to(dtype))
        else:
            x = torch.baddbmm(bias, x, weight)
        if hidden:
            x = _ACTIVATIONS[nets.activation](x)
            if nets.dropout:
                x = x * dropout_mask(x)
    return x.float()


def lower_net(nets: NetSettings, parameters: Parameters, fold: int, rows: Array) -> Operation:
    """One fold's net as an operation. Batch norm takes its statistics from `rows`."""
    arrays = {name: p[fold].detach().cpu().numpy().copy() for name, p in parameters.items()}
    steps: list[Operation] = []
    if nets.periodic:
        frequencies = arrays["frequencies"][0].astype(float)
        frequencies[frequencies == 0] = 1e-6
        waves = chain(
            Select(np.tile(np.arange(rows.shape[1]), nets.periodic)),
            Rescale(-arrays["phases"][0] / frequencies, frequencies),
            Elementwise("sin"),
        )
        steps.append(Join((chain(), waves)))
    if "gates" in arrays:
        arrays["weight0"] *= np.tile(arrays["gates"][0], 1 + nets.periodic)[:, None]
    for layer in range(len(nets.hidden) + 1):
        weight, bias = arrays[f"weight{layer}"], arrays[f"bias{layer}"][0]
        if (gain := arrays.get(f"gain{layer}")) is not None:
            products = chain(*steps).apply(rows) @ weight
            scale = gain[0] / np.sqrt(products.var(axis=0) + _NORM_EPSILON)
            weight, bias = weight * scale, bias - products.mean(axis=0) * scale
        steps.append(Affine(weight, bias))
        if layer < len(nets.hidden):
            steps.append(Elementwise(nets.activation))
    return chain(*steps)
