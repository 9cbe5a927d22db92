"""Training steps by PyTorch, for any settings and any device."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from blindfit.learners.net_batches import Batch
from blindfit.learners.net_kernels import BETAS
from blindfit.learners.net_settings import NetSettings
from blindfit.learners.net_stack import NORM_EPSILON, Parameters, rate_and_decay
from blindfit.runtime.threads import limit_torch

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "silu": torch.nn.functional.silu,
    "relu": torch.relu,
    "abs": torch.abs,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
}
_OPTIMIZERS: dict[str, Callable[[Any], torch.optim.Optimizer]] = {
    "adam": lambda groups: torch.optim.AdamW(groups, betas=BETAS, fused=True),
    "sgd": lambda groups: torch.optim.SGD(groups, momentum=0.9),
    "rmsprop": lambda groups: torch.optim.RMSprop(groups, alpha=0.9),
    "adamax": torch.optim.Adamax,
    "adagrad": torch.optim.Adagrad,
    "adadelta": torch.optim.Adadelta,
}


class AutogradSteps:
    """`moments` is the optimiser's state, as `state()` gave it, or None at the start."""

    def __init__(
        self,
        nets: NetSettings,
        classify: bool,
        start: Parameters,
        moments: dict[str, Any] | None,
        device: str = "cpu",
        bfloat16: bool = False,
    ) -> None:
        limit_torch()
        self._nets, self._classify, self._device = nets, classify, device
        self._dtype = torch.bfloat16 if bfloat16 else torch.float32
        self._values = {
            name: torch.tensor(values, device=device, requires_grad=True)
            for name, values in start.items()
        }
        self._values["bias0"].requires_grad_(not nets.symmetric)
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, values in self._values.items():
            groups.setdefault(rate_and_decay(nets, name), []).append(values)
        self._optimizer = _OPTIMIZERS[nets.optimizer](
            [
                {"params": members, "rate_factor": factor, "weight_decay": decay}
                for (factor, decay), members in groups.items()
            ]
        )
        if moments is not None:
            self._optimizer.load_state_dict(copy.deepcopy(moments))

    def step(self, batch: Batch, rate: float, number: int) -> float:
        """Update the nets. The loss is a sum, so each fold gets only its own gradient."""
        nets, targets = self._nets, torch.as_tensor(batch.targets, device=self._device)
        for group in self._optimizer.param_groups:
            group["lr"] = rate * group["rate_factor"]
        with torch.enable_grad():
            outputs = self.forward(batch)
            if self._classify:
                # Softmax over a short last axis is slow; over the middle axis it is vectorised.
                errors = -targets.mT * outputs.mT.log_softmax(dim=1)
            else:
                errors = (outputs - targets).abs() ** (1 if nets.loss == "mae" else 2)
            loss = errors.sum() / nets.batch_size
            if nets.column_gates:
                loss = loss + nets.column_gates * self._values["gates"].abs().sum()
            self._optimizer.zero_grad()
            loss.backward()
        self._optimizer.step()
        return float(loss.detach())

    def forward(self, batch: Batch) -> Tensor:
        nets, values, dtype = self._nets, self._values, self._dtype
        x = torch.as_tensor(batch.x, device=self._device)
        if nets.periodic:
            angles = x.repeat(1, 1, nets.periodic) * values["frequencies"] + values["phases"]
            x = torch.cat([x, torch.sin(angles)], dim=2)
        if "gates" in values:
            x = x * values["gates"].repeat(1, 1, 1 + nets.periodic)
        x = x.to(dtype)
        for layer in range(len(nets.hidden) + 1):
            weight, bias = (values[f"{name}{layer}"].to(dtype) for name in ("weight", "bias"))
            hidden = layer < len(nets.hidden)
            if hidden and nets.batch_norm:
                x = torch.bmm(x, weight)
                x = x - x.mean(dim=1, keepdim=True)
                scale = torch.rsqrt(x.square().mean(dim=1, keepdim=True) + NORM_EPSILON)
                x = torch.addcmul(bias, x, scale * values[f"gain{layer}"].to(dtype))
            else:
                x = torch.baddbmm(bias, x, weight)
            if hidden:
                x = _ACTIVATIONS[nets.activation](x)
                if nets.dropout:
                    x = x * torch.as_tensor(batch.masks[layer], dtype=dtype, device=self._device)
        return x.float()

    def state(self) -> tuple[Parameters, dict[str, Any]]:
        """On the CPU: it may travel from a worker to a machine that has no GPU."""
        saved = self._optimizer.state_dict()
        saved["state"] = {
            index: {name: v.cpu() if torch.is_tensor(v) else v for name, v in moments.items()}
            for index, moments in saved["state"].items()
        }
        return {name: p.detach().cpu().numpy() for name, p in self._values.items()}, saved
