"""One epoch of FANN's incremental rule, with the first layer in block form.

The first layer holds most of the weights. After the rows before it in a block, its response to
row t is ``W x_t + sum over s < t of step_s (x_s . x_t)``, where W is as the block found it. So
a block needs two matrix products and its Gram matrix, and gives the weights that an update
after every row gives.
"""

import numpy as np

from blindfit.arrays import Array
from blindfit.runtime.jit import kernel

# Up to this many units, BLAS spends longer packing a block than multiplying it.
_NARROW = 24


def block_grams(rows: Array, first_width: int, dual: bool) -> Array:
    """The Gram matrix of each block of `rows`. Rows keep their order, so all epochs share these."""
    # Wider layers need longer blocks to pay for each pass over their weights.
    size = 128 if first_width > 128 else 16 if dual and first_width <= _NARROW else 64
    grams = np.zeros((-(-len(rows) // size), size, size), np.float32)
    for gram, start in zip(grams, range(0, len(rows), size), strict=True):
        block = rows[start : start + size]
        gram[: len(block), : len(block)] = block @ block.T
    return grams


@kernel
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


@kernel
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


@kernel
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


@kernel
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


@kernel
def _four_units(at: int, unit: int, inputs: int, units: int) -> tuple[np.uint64, ...]:
    """Where four units' weights start. Past the last unit, it is the last again."""
    return (
        np.uint64(at + unit * (inputs + 1)),
        np.uint64(at + min(unit + 1, units - 1) * (inputs + 1)),
        np.uint64(at + min(unit + 2, units - 1) * (inputs + 1)),
        np.uint64(at + min(unit + 3, units - 1) * (inputs + 1)),
    )


@kernel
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


@kernel
def _activate(outputs: Array, layer: int, units: int) -> None:
    """The sigmoid in place. exp(x) is exp(x / 64)^64 by its series, which vectorises."""
    for unit in range(units):
        x = min(max(-np.float64(outputs[layer, unit]), -20.0), 20.0) / 64
        tail = 1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040)))
        power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * tail)))
        for _ in range(6):
            power *= power
        outputs[layer, unit] = 1 / (1 + power)


@kernel
def _slope(output: np.float32) -> np.float32:
    clipped = min(max(output, np.float32(0.01)), np.float32(0.99))
    return clipped * (np.float32(1) - clipped)


@kernel
def _tanh_error(difference: np.float32) -> float:
    if abs(difference) > 0.9999999:
        return 17.0 if difference > 0 else -17.0
    return float(np.log((1.0 + difference) / (1.0 - difference)))
