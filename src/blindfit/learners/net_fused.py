"""Training steps with the gradients written out, on buffers that are allocated once.

It covers the settings of the built-in nets, on a CPU. There, autograd's own work costs as much as
the arithmetic of a small net.
"""

import numpy as np

from blindfit.arrays import Array
from blindfit.learners.net_batches import Batch
from blindfit.learners.net_kernels import ACTIVATIONS, activate, adam, through_slopes
from blindfit.learners.net_settings import NetSettings
from blindfit.learners.net_stack import Parameters, rate_and_decay

_LOWEST_LOGIT = -30.0


class FusedSteps:
    """`moments` is Adam's state, as `state()` gave it, or None at the start."""

    @staticmethod
    def covers(nets: NetSettings) -> bool:
        return nets.optimizer == "adam" and nets.activation in ACTIVATIONS and not nets.batch_norm

    def __init__(
        self, nets: NetSettings, classify: bool, start: Parameters, moments: Parameters | None
    ) -> None:
        self._nets, self._classify = nets, classify
        self._values = {name: values.copy() for name, values in start.items()}
        self._gradients = {name: np.zeros_like(values) for name, values in start.items()}
        self._moments = {
            name: moments[name].copy() if moments else np.zeros((2, values.size), np.float32)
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
            [np.empty((n_folds, nets.batch_size, width), np.float32) for width in nets.hidden]
            for _ in range(3)
        )

    def step(self, batch: Batch, rate: float, number: int) -> float:
        """Update the nets, and return the sum of the folds' losses."""
        loss = self._differentiate(batch)
        for (values, gradient, mean, square), factor, decay in self._updates:
            adam(values, gradient, mean, square, rate * factor, decay, number + 1)
        return loss

    def state(self) -> tuple[Parameters, Parameters]:
        return self._values, self._moments

    def _differentiate(self, batch: Batch) -> float:
        nets, values, gradients = self._nets, self._values, self._gradients
        depth, x = len(nets.hidden), batch.x
        weights = [values[f"weight{layer}"] for layer in range(depth + 1)]
        if nets.periodic:
            repeated = np.tile(x, nets.periodic)
            angles = repeated * values["frequencies"] + values["phases"]
            x = np.concatenate([x, np.sin(angles)], axis=2)
        if "gates" in values:  # Scaling the weights, not the rows, saves a product on the way back.
            gates = np.tile(values["gates"], 1 + nets.periodic).mT
            weights[0] = weights[0] * gates

        inputs, kind = [x, *self._units], ACTIVATIONS.index(nets.activation)
        for layer, units in enumerate(self._units):
            np.matmul(inputs[layer], weights[layer], out=units)
            activate(kind, units, values[f"bias{layer}"], batch.masks[layer], self._slopes[layer])
        # With the outputs along the middle axis, sums over them are vectorised.
        outputs = weights[depth].mT @ inputs[depth].mT + values[f"bias{depth}"].mT
        loss, errors = self._loss(outputs, np.ascontiguousarray(batch.targets.mT))
        errors = errors.mT
        gradients[f"bias{depth}"][:, 0] = errors.sum(axis=1)
        for layer in range(depth, 0, -1):
            np.matmul(inputs[layer].mT, errors, out=gradients[f"weight{layer}"])
            errors = _product(errors, weights[layer].mT, self._errors[layer - 1])
            through_slopes(errors, self._slopes[layer - 1], gradients[f"bias{layer - 1}"])
        np.matmul(x.mT, errors, out=gradients["weight0"])

        if nets.periodic:
            by_angle = (errors @ weights[0][:, batch.x.shape[2] :].mT) * np.cos(angles)
            gradients["frequencies"][:, 0] = np.einsum("frc,frc->fc", by_angle, repeated)
            gradients["phases"][:, 0] = by_angle.sum(axis=1)
        if "gates" in values:
            penalty = nets.column_gates or 0.0
            by_input = np.vecdot(gradients["weight0"], values["weight0"])
            by_gate = by_input.reshape(len(x), 1 + nets.periodic, -1).sum(axis=1, keepdims=True)
            gradients["gates"][:] = by_gate + penalty * np.sign(values["gates"])
            gradients["weight0"] *= gates
            loss += penalty * float(np.abs(values["gates"]).sum())
        return loss

    def _loss(self, outputs: Array, targets: Array) -> tuple[float, Array]:
        """The loss, and its gradient by the outputs (folds, outputs, rows)."""
        share = 1 / self._nets.batch_size
        if self._classify:
            logits = outputs - outputs.max(axis=1, keepdims=True)
            odds = np.exp(np.maximum(logits, _LOWEST_LOGIT))  # No subnormal numbers.
            totals = odds.sum(axis=1, keepdims=True)
            loss = np.log(totals).sum() - np.vdot(targets, logits)
            return share * float(loss), (odds / totals - targets) * share
        misses = outputs - targets
        if self._nets.loss == "mae":
            return share * float(np.abs(misses).sum()), np.sign(misses) * share
        return share * float(np.vdot(misses, misses)), misses * (2 * share)


def _product(left: Array, right: Array, out: Array) -> Array:
    """NumPy's matrix product is slow where the inner size is 1."""
    multiply = np.multiply if left.shape[2] == 1 else np.matmul
    return multiply(left, right, out=out)
