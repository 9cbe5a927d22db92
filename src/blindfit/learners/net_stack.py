"""A stack of fold nets as arrays: how it starts, and how it lowers."""

import math

import numpy as np

from blindfit.arrays import Array
from blindfit.inference.columns import Elementwise, Rescale, Select
from blindfit.inference.composite import Join, chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine
from blindfit.learners.net_settings import NetSettings

Parameters = dict[str, Array]
"""Each array is float32, and its first axis is the fold."""

NORM_EPSILON = 1e-3
_FREQUENCY_SPREAD = 1.5
_GATE_RATE = 6.0


def initial_parameters(
    nets: NetSettings, n_folds: int, n_inputs: int, n_outputs: int, seed: int
) -> Parameters:
    rng = np.random.default_rng(seed)
    parameters: Parameters = {}
    if nets.column_gates is not None:
        parameters["gates"] = np.ones((n_folds, 1, n_inputs))
    if nets.periodic:
        shape = (n_folds, 1, n_inputs * nets.periodic)
        parameters["frequencies"] = rng.normal(0, _FREQUENCY_SPREAD, shape)
        parameters["phases"] = rng.uniform(0, 2 * math.pi, shape)
    widths = [n_inputs * (1 + nets.periodic), *nets.hidden, n_outputs]
    for layer in range(len(widths) - 1):
        shape = (n_folds, widths[layer], widths[layer + 1])
        parameters[f"weight{layer}"] = _initial_weights(nets.initializer, shape, rng)
        parameters[f"bias{layer}"] = np.zeros((n_folds, 1, shape[2]))
        if nets.batch_norm and layer < len(nets.hidden):
            parameters[f"gain{layer}"] = np.ones((n_folds, 1, shape[2]))
    return {name: np.asarray(values, np.float32) for name, values in parameters.items()}


def _initial_weights(name: str, shape: tuple[int, int, int], rng: np.random.Generator) -> Array:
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
        return rng.standard_normal(shape, np.float32) * math.sqrt(variance)
    return (2 * rng.random(shape, np.float32) - 1) * math.sqrt(3 * variance)


def rate_and_decay(nets: NetSettings, name: str) -> tuple[float, float]:
    """The factor on a parameter's learning rate, and its weight decay."""
    if name in ("gates", "frequencies", "phases"):
        return _GATE_RATE, 0.0
    return 1.0, float(nets.weight_decay) if name.startswith("weight") else 0.0


def lower_net(nets: NetSettings, parameters: Parameters, fold: int, rows: Array) -> Operation:
    """One fold's net as an operation. Batch norm takes its statistics from `rows`."""
    arrays = {name: p[fold].copy() for name, p in parameters.items()}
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
            scale = gain[0] / np.sqrt(products.var(axis=0) + NORM_EPSILON)
            weight, bias = weight * scale, bias - products.mean(axis=0) * scale
        steps.append(Affine(weight, bias))
        if layer < len(nets.hidden):
            steps.append(Elementwise(nets.activation))
    return chain(*steps)
