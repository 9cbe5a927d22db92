"""Multilayer perceptrons, one for each fold."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Softmax
from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.learners.net_batches import Batches
from blindfit.learners.net_fused import FusedSteps
from blindfit.learners.net_settings import NetSettings
from blindfit.learners.net_stack import Parameters, initial_parameters, lower_net
from blindfit.runtime.device import has_native_bfloat16, with_cpu_fallback

_WARM_UP = 0.15
_CURVE_POINTS = 40
_NORM_ROWS = 4096
# From this many multiplications in the widest layer, bfloat16 repays its casts and PyTorch's work.
_BFLOAT16_WORK = 2**26


@dataclass(frozen=True)
class _State:
    """`moments` is the optimiser's state, in the form of the `kind` of steps that made it."""

    step: int
    parameters: Parameters
    kind: type | None = None
    moments: Any = None


@dataclass(frozen=True, kw_only=True)
class Nets(NetSettings):
    """All fold nets, trained at once as batched products."""

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        if resume is not None and resume.state is None:
            return resume
        return with_cpu_fallback(lambda device: self._train(data, run, resume, device), run.device)

    def _train(self, data: TrainingData, run: Run, resume: Trained | None, device: str) -> Trained:
        n_folds, n_inputs = len(data.folds), data.X.shape[1]
        if resume is None:
            start = _State(0, initial_parameters(self, n_folds, n_inputs, data.n_outputs, run.seed))
        else:
            start = resume.state
        n_rows = int(data.folds.train.sum(axis=1).max())
        total = self.total_steps(n_rows + (0 if data.extra is None else len(data.extra.X)))
        last = min(total, max(1, round(run.budget * total)))
        steps, batches = self._steps(data, start, device), Batches(self, data, run.seed)
        step, losses = start.step, []
        while step < last and not run.deadline.passed:
            rate = self.learning_rate * self._rate_share(step, total)
            losses.append(steps.step(batches.draw(step), rate, step) / n_folds)
            step += 1
        if step == 0:
            raise TimeoutError

        stretch = math.ceil(total / _CURVE_POINTS)
        curve = [float(np.mean(losses[at : at + stretch])) for at in range(0, len(losses), stretch)]
        parameters, moments = steps.state()
        return Trained.from_members(
            [self._member(parameters, data, fold) for fold in range(n_folds)],
            data,
            _State(step, parameters, type(steps), moments) if step < total else None,
            (*(resume.curve if resume else ()), *curve),
        )

    def _rate_share(self, step: int, total: int) -> float:
        return 1.0 if self.schedule == "constant" else _one_cycle(step, total)

    def _steps(self, data: TrainingData, start: _State, device: str) -> Any:
        """If training goes on with another kind of steps, the optimiser starts afresh."""
        work = self.batch_size * max(values.size for values in start.parameters.values())
        bfloat16 = work >= _BFLOAT16_WORK and has_native_bfloat16(device)
        common = (self, data.n_classes > 0, start.parameters)
        if device == "cpu" and not bfloat16 and FusedSteps.covers(self):
            return FusedSteps(*common, start.moments if start.kind is FusedSteps else None)
        from blindfit.learners.net_autograd import AutogradSteps

        moments = start.moments if start.kind is AutogradSteps else None
        return AutogradSteps(*common, moments, device, bfloat16)

    def _member(self, parameters: Parameters, data: TrainingData, fold: int) -> Operation:
        net = lower_net(self, parameters, fold, data.X[data.training_rows(fold)[:_NORM_ROWS]])
        return chain(net, Softmax() if data.n_classes else data.target_units(fold))


@dataclass(frozen=True, kw_only=True)
class CyclingNets(Nets):
    """Nets whose learning rate rises and falls anew in each of `cycles`, which count steps.

    They are settled at the end of a cycle, where they can be asked and then given new targets.
    """

    cycles: tuple[int, ...] = (1,)

    def total_steps(self, n_rows: int) -> int:
        return sum(self.cycles)

    def _rate_share(self, step: int, total: int) -> float:
        for length in self.cycles:
            if step < length:
                break
            step -= length
        return _one_cycle(step, length)


def _one_cycle(step: int, total: int) -> float:
    progress = (step + 0.5) / total
    return min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
