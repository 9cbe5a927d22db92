"""Training steps for a stack of nets. Arrays are float32, of shape (folds, rows, columns)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.backprop.activations import activate, through_slopes
from blindfit.backprop.optimizers import update
from blindfit.backprop.settings import NetSettings, Parameters, rate_and_decay
from blindfit.runtime.backend import Backend, backend_for

NORM_EPSILON = 1e-3
_LOWEST_LOGIT = -30.0
# From this many multiplications in the widest layer, bfloat16 repays its casts.
_BFLOAT16_WORK = 2**26


@dataclass(frozen=True)
class Batch:
    """NumPy arrays. `masks` is the dropout of each hidden layer."""

    x: Array
    targets: Array
    masks: list[Array]


def backend_for_nets(nets: NetSettings, parameters: Parameters, device: str) -> Backend:
    work = nets.batch_size * max(values.size for values in parameters.values())
    return backend_for(device, is_large=work >= _BFLOAT16_WORK)


class Trainer:
    """Steps with the gradients written out, on buffers that are allocated once.

    Autograd's own work would cost as much as the arithmetic of a small net. `moments` is the
    optimiser's state, as `state()` gave it, or None at the start.
    """

    def __init__(
        self,
        nets: NetSettings,
        classify: bool,
        start: Parameters,
        moments: Parameters | None,
        on: Backend,
    ) -> None:
        self._nets, self._classify, self._on = nets, classify, on
        self._values = {name: on.put(values.copy()) for name, values in start.items()}
        self._gradients = {name: on.zeros(*values.shape) for name, values in start.items()}
        self._moments = {
            name: on.put(moments[name].copy()) if moments else on.zeros(2, values.size)
            for name, values in start.items()
        }
        self._updates = [
            (
                (values.ravel(), self._gradients[name].ravel(), *self._moments[name]),
                *rate_and_decay(nets, name),
            )
            for name, values in self._values.items()
            if not (nets.symmetric and name == "bias0")  # It must stay exactly 0.
        ]
        n_folds = len(start["bias0"])
        self._units, self._slopes, self._errors = (
            [on.zeros(n_folds, nets.batch_size, width) for width in nets.hidden] for _ in range(3)
        )
        self._normalised: dict[int, tuple[Any, Any]] = {}

    @np.errstate(all="ignore")  # A net that diverges shows it in its loss.
    def step(self, batch: Batch, rate: float, number: int) -> float:
        """Update the nets, and return the sum of the folds' losses."""
        loss = self._differentiate(batch)
        for arrays, factor, decay in self._updates:
            update(self._on, self._nets.optimizer, arrays, rate * factor, decay, number + 1)
        return loss

    def state(self) -> tuple[Parameters, Parameters]:
        """The parameters and the moments, on NumPy, so that they can travel to any machine."""
        parameters, moments = (
            {name: self._on.fetch(values) for name, values in arrays.items()}
            for arrays in (self._values, self._moments)
        )
        return parameters, moments

    def _differentiate(self, batch: Batch) -> float:
        nets, values, gradients, on = self._nets, self._values, self._gradients, self._on
        xp, depth, x = on.xp, len(nets.hidden), on.put(batch.x)
        weights = [values[f"weight{layer}"] for layer in range(depth + 1)]
        if nets.periodic:
            repeated = xp.tile(x, (nets.periodic,))
            angles = repeated * values["frequencies"] + values["phases"]
            x = xp.concat([x, xp.sin(angles)], axis=2)
        if "gates" in values:  # Scaling the weights, not the rows, saves a product on the way back.
            gates = xp.tile(values["gates"], (1 + nets.periodic,)).mT
            weights[0] = weights[0] * gates

        inputs, weights = [on.factor(x)], list(map(on.factor, weights))
        for layer, units in enumerate(self._units):
            on.product(inputs[layer], weights[layer], units)
            if nets.batch_norm:
                self._normalise(layer, units)
            bias, mask = values[f"bias{layer}"], batch.masks[layer]
            activate(on, nets.activation, units, bias, mask, self._slopes[layer])
            inputs.append(on.factor(units))
        # With the outputs along the middle axis, sums over them are vectorised.
        outputs = on.product(weights[depth].mT, inputs[depth].mT) + values[f"bias{depth}"].mT
        loss, errors = self._loss(outputs, on.put(np.ascontiguousarray(batch.targets.mT)))
        errors = errors.mT
        gradients[f"bias{depth}"][:, 0] = errors.sum(axis=1)
        for layer in reversed(range(depth)):
            errors = on.factor(errors)
            on.product(inputs[layer + 1].mT, errors, gradients[f"weight{layer + 1}"])
            errors = on.product(errors, weights[layer + 1].mT, self._errors[layer])
            through_slopes(on, errors, self._slopes[layer], gradients[f"bias{layer}"])
            if nets.batch_norm:
                errors = self._through_normalising(layer, errors)
        on.product(inputs[0].mT, errors, gradients["weight0"])

        if nets.periodic:
            by_angle = on.product(errors, weights[0][:, batch.x.shape[2] :].mT) * xp.cos(angles)
            gradients["frequencies"][:, 0] = xp.einsum("frc,frc->fc", by_angle, repeated)
            gradients["phases"][:, 0] = by_angle.sum(axis=1)
        if "gates" in values:
            penalty = nets.column_gates or 0.0
            by_input = xp.vecdot(gradients["weight0"], values["weight0"])
            by_gate = by_input.reshape(len(x), 1 + nets.periodic, -1).sum(axis=1, keepdims=True)
            gradients["gates"][:] = by_gate + penalty * xp.sign(values["gates"])
            gradients["weight0"] *= gates
            loss += penalty * float(abs(values["gates"]).sum())
        return loss

    def _normalise(self, layer: int, products: Any) -> None:
        """Batch norm, in place. The activation adds the bias."""
        centred = products - products.mean(axis=1, keepdims=True)
        scale = ((centred * centred).mean(axis=1, keepdims=True) + NORM_EPSILON) ** -0.5
        self._normalised[layer] = standard, _ = centred * scale, scale
        products[...] = standard * self._values[f"gain{layer}"]

    def _through_normalising(self, layer: int, errors: Any) -> Any:
        standard, scale = self._normalised[layer]
        by_gain = self._gradients[f"gain{layer}"]
        by_gain[:, 0] = (errors * standard).sum(axis=1)
        shared = (self._gradients[f"bias{layer}"] + standard * by_gain) / self._nets.batch_size
        return (errors - shared) * (scale * self._values[f"gain{layer}"])

    def _loss(self, outputs: Any, targets: Any) -> tuple[float, Any]:
        """The loss, and its gradient by the outputs (folds, outputs, rows)."""
        xp, share = self._on.xp, 1 / self._nets.batch_size
        if self._classify:
            logits = outputs - xp.amax(outputs, axis=1, keepdims=True)
            odds = xp.exp(logits.clip(min=_LOWEST_LOGIT))  # No subnormal numbers.
            totals = odds.sum(axis=1, keepdims=True)
            loss = xp.log(totals).sum() - targets.ravel() @ logits.ravel()
            return share * float(loss), (odds / totals - targets) * share
        misses = outputs - targets
        if self._nets.loss == "mae":
            return share * float(abs(misses).sum()), xp.sign(misses) * share
        return share * float(misses.ravel() @ misses.ravel()), misses * (2 * share)
