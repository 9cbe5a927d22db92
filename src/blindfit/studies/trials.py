"""One trial: draw a net, and train it on from rung to rung for as long as it survives."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import optuna
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.learners.nets import Nets
from blindfit.problem.metrics import Metric
from blindfit.studies.schedule import ETA, Schedule, Slot
from blindfit.studies.spaces import SPACES

Tables = dict[str, TrainingData]
"""A representation's rows after each of the space's scalers."""


@dataclass(frozen=True)
class Trials:
    """What all trials of a study share. Its methods are the tasks that workers run."""

    space: str
    schedule: Schedule
    metric: Metric
    run: Run

    @property
    def direction(self) -> StudyDirection:
        return StudyDirection.MAXIMIZE if self.metric.higher_is_better else StudyDirection.MINIMIZE

    def attempt(self, tables: Tables, slot: Slot, rivals: list[FrozenTrial]) -> FrozenTrial:
        """Run the trial in `slot`, in a study of its own that holds just its `rivals`."""
        started = time.perf_counter()
        # Optuna's HyperbandPruner is one of these a bracket, but picks brackets by trial number.
        pruner = optuna.pruners.SuccessiveHalvingPruner(1, ETA, slot.bracket)
        sampler = optuna.samplers.RandomSampler(self._seed(slot))
        study = optuna.create_study(direction=self.direction, sampler=sampler, pruner=pruner)
        study.add_trials(rivals)
        trial = study.ask()
        scaler, nets = SPACES[self.space].draw(trial, self.schedule.max_epochs)
        data, state, score = tables[scaler], TrialState.COMPLETE, None
        for rung, trained in self._rungs(nets, data, slot):
            score = _score(self.metric, data, trained)
            if not np.isfinite(score):
                state = TrialState.FAIL
                break
            trial.report(score, ETA**rung)
            if rung < self.schedule.last_rung and trial.should_prune():
                state = TrialState.PRUNED
                break
        for name, value in (slot._asdict() | {"seconds": time.perf_counter() - started}).items():
            trial.set_user_attr(name, value)
        return study.tell(trial, score if state == TrialState.COMPLETE else None, state)

    def settings(self, trial: FrozenTrial) -> tuple[str, Nets]:
        """The scaler and the nets that `trial` drew."""
        drawn = optuna.trial.FixedTrial(trial.params)
        return SPACES[self.space].draw(drawn, self.schedule.max_epochs)

    def repeat(self, tables: Tables, trial: FrozenTrial) -> Trained:
        """Train a complete trial's nets again. They are not stored, but they come out the same."""
        scaler, nets = self.settings(trial)
        return [trained for _, trained in self._rungs(nets, tables[scaler], slot_of(trial))][-1]

    def _rungs(self, nets: Nets, data: TrainingData, slot: Slot) -> Iterator[tuple[int, Trained]]:
        trained, last = None, self.schedule.last_rung
        for rung in range(slot.bracket, last + 1):
            run = replace(self.run, seed=self._seed(slot), budget=ETA**rung / ETA**last)
            with np.errstate(all="ignore"):
                trained = nets.train(data, run, trained)
            self.run.deadline.check()
            yield rung, trained

    def _seed(self, slot: Slot) -> int:
        return int(np.random.SeedSequence([self.run.seed, *slot]).generate_state(1)[0] >> 1)


def slot_of(trial: FrozenTrial) -> Slot:
    return Slot(trial.user_attrs["bracket"], trial.user_attrs["position"])


@contextmanager
def quiet_optuna() -> Iterator[None]:
    """Keep Optuna from logging each study that it makes."""
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)


def _score(metric: Metric, data: TrainingData, trained: Trained) -> float:
    rows = data.folds.scored
    if not np.isfinite(trained.oof[rows]).all():
        return np.nan
    with np.errstate(all="ignore"):
        return metric.score(data.y[rows], trained.oof[rows], data.weights[rows])
