"""The training loop of the fold nets."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Softmax
from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.learners.net_batches import Batches, NoiseBank
from blindfit.learners.net_settings import NetSettings
from blindfit.learners.net_stack import Parameters, forward, initial_parameters, lower_net
from blindfit.runtime.device import has_native_bfloat16

_WARM_UP = 0.15
_CURVE_POINTS = 40
_GATE_RATE = 6.0
_NORM_ROWS = 4096
# Below this many multiplications in the widest layer, casting costs more than it saves.
_BFLOAT16_WORK = 2**22


@dataclass(frozen=True)
class _State:
    step: int
    parameters: Parameters
    optimizer: dict[str, Any]


def train_nets(
    nets: NetSettings, data: TrainingData, run: Run, resume: Trained | None, device: str
) -> Trained:
    n_folds, n_inputs = len(data.folds), data.X.shape[1]
    if resume is None:
        step, start = 0, initial_parameters(nets, n_folds, n_inputs, data.n_outputs, run.seed)
    else:
        step, start = resume.state.step, resume.state.parameters
    parameters = {name: p.to(device, copy=True).requires_grad_() for name, p in start.items()}
    parameters["bias0"].requires_grad_(not nets.symmetric)
    optimizer = _optimizer(nets, parameters)
    if resume is not None:
        optimizer.load_state_dict(copy.deepcopy(resume.state.optimizer))

    n_rows = int(data.folds.train.sum(axis=1).max())
    total = nets.total_steps(n_rows + (0 if data.extra is None else len(data.extra.X)))
    last = min(total, max(1, round(run.budget * total)))
    objective = _Objective(nets, data, parameters, run.seed, device)
    losses = []
    with torch.enable_grad():
        while step < last and not run.deadline.passed:
            rate = nets.learning_rate * _schedule(nets.schedule, (step + 0.5) / total)
            for group in optimizer.param_groups:
                group["lr"] = rate * group["rate_factor"]
            loss = objective(step)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
            step += 1
    if step == 0:
        raise TimeoutError

    curve = resume.curve if resume else ()
    if losses:
        stretches = torch.stack(losses).cpu().split(math.ceil(total / _CURVE_POINTS))
        curve += tuple(float(stretch.mean()) / n_folds for stretch in stretches)
    members = [_member(nets, parameters, data, fold) for fold in range(n_folds)]
    state = _state_on_cpu(step, parameters, optimizer) if step < total else None
    return Trained.from_members(members, data, state, curve)


def _state_on_cpu(step: int, parameters: Parameters, optimizer: torch.optim.Optimizer) -> _State:
    """It may travel from a worker to a machine that has no GPU."""
    saved = optimizer.state_dict()
    saved["state"] = {
        index: {name: v.cpu() if torch.is_tensor(v) else v for name, v in moments.items()}
        for index, moments in saved["state"].items()
    }
    return _State(step, {name: p.detach().cpu() for name, p in parameters.items()}, saved)


class _Objective:
    """The sum of the folds' losses on a step's batch, so each fold gets only its own gradient."""

    def __init__(
        self, nets: NetSettings, data: TrainingData, parameters: Parameters, seed: int, device: str
    ) -> None:
        self._nets, self._parameters, self._classify = nets, parameters, data.n_classes > 0
        self._batches = Batches(data, nets.batch_size, seed, device)
        self._seed = seed
        work = nets.batch_size * max(p.numel() for p in parameters.values())
        fast = work >= _BFLOAT16_WORK and has_native_bfloat16(device)
        self._dtype = torch.bfloat16 if fast else torch.float32

        generator = torch.Generator().manual_seed(seed + 1)
        rows = len(data.folds) * nets.batch_size
        if nets.input_noise:
            noise = torch.randn(NoiseBank.size_for(rows * data.X.shape[1]), generator=generator)
            self._noise = NoiseBank(noise.to(device))
        if nets.mixup:
            shares = torch.rand(NoiseBank.size_for(rows), generator=generator) * nets.mixup
            self._shares = NoiseBank(shares.to(device))
        if nets.dropout:
            size = NoiseBank.size_for(rows * max(nets.hidden, default=1))
            kept = torch.rand(size, generator=generator) >= nets.dropout
            self._masks = NoiseBank((kept / (1 - nets.dropout)).to(device, self._dtype))

    def __call__(self, step: int) -> Tensor:
        nets, rng = self._nets, np.random.default_rng([self._seed, step, 1])
        x, targets = self._batches.draw(step)
        if nets.mixup:
            share, shift = self._shares.like(x[..., :1], rng), int(rng.integers(nets.batch_size))
            x, targets = (part.lerp(part.roll(shift, dims=1), share) for part in (x, targets))
        if nets.input_noise:
            x.add_(self._noise.like(x, rng), alpha=nets.input_noise)
        outputs = forward(
            nets, self._parameters, x, self._dtype, lambda units: self._masks.like(units, rng)
        )
        if self._classify:
            # Softmax over a short last axis is slow; over the middle axis it is vectorised.
            errors = -targets.mT * outputs.mT.log_softmax(dim=1)
        else:
            errors = (outputs - targets).abs() if nets.loss == "mae" else (outputs - targets) ** 2
        loss = errors.sum() / nets.batch_size
        if nets.column_gates:
            loss = loss + nets.column_gates * self._parameters["gates"].abs().sum()
        return loss


def _optimizer(nets: NetSettings, parameters: Parameters) -> torch.optim.Optimizer:
    weights = [p for name, p in parameters.items() if name.startswith("weight")]
    quick = [p for name, p in parameters.items() if name in ("gates", "frequencies", "phases")]
    others = [p for name, p in parameters.items() if name.startswith(("bias", "gain"))]
    groups = [
        {"params": weights, "rate_factor": 1.0, "weight_decay": nets.weight_decay},
        {"params": others, "rate_factor": 1.0, "weight_decay": 0.0},
        {"params": quick, "rate_factor": _GATE_RATE, "weight_decay": 0.0},
    ]
    groups = [group for group in groups if group["params"]]
    if nets.optimizer == "adam":
        return torch.optim.AdamW(groups, betas=(0.9, 0.95), fused=True)
    if nets.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=0.9)
    if nets.optimizer == "rmsprop":
        return torch.optim.RMSprop(groups, alpha=0.9)
    if nets.optimizer == "adamax":
        return torch.optim.Adamax(groups)
    if nets.optimizer == "adagrad":
        return torch.optim.Adagrad(groups)
    return torch.optim.Adadelta(groups)


def _schedule(name: str, progress: float) -> float:
    if name == "constant":
        return 1.0
    return min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))


def _member(nets: NetSettings, parameters: Parameters, data: TrainingData, fold: int) -> Operation:
    net = lower_net(nets, parameters, fold, data.X[data.training_rows(fold)[:_NORM_ROWS]])
    return chain(net, Softmax() if data.n_classes else data.target_units(fold))
