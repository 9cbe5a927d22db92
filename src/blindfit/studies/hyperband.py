"""Hyperband (Li et al., 2018) over several representations at once, with the same trials for each.

A trial's fate depends only on its seed and on its rivals, never on what happens to finish first.
So a study is the same on one core or many, stopped and resumed or not.
"""

import math
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import optuna
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from blindfit.errors import BlindfitWarning
from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.learners.nets import Nets
from blindfit.problem.metrics import Metric
from blindfit.problem.problem import Problem
from blindfit.problem.target import target_of
from blindfit.runtime.parallel import Workers
from blindfit.runtime.progress import report
from blindfit.runtime.threads import limited
from blindfit.search.candidate import Candidate
from blindfit.search.candidate_fit import failure_of
from blindfit.search.representations import find_representation
from blindfit.studies.spaces import SPACES, scaled
from blindfit.studies.store import StudyStorage, fingerprints

ETA = 3

ScaledData = dict[str, TrainingData]
"""A representation's rows after each of the space's scalers."""


class Slot(NamedTuple):
    """A trial's place. Bracket b first judges its trials after ETA^b units of training."""

    bracket: int
    position: int

    @property
    def n_rivals(self) -> int:
        """How many of the bracket's first trials it meets: the last power of two it has reached."""
        return 1 << self.position.bit_length() >> 1


@dataclass(frozen=True)
class Schedule:
    """Which trials run, for nets of `max_epochs`. None trials means one full round."""

    max_epochs: int
    n_trials: int | None

    @property
    def last_rung(self) -> int:
        """A full training is ETA to this power units, and a unit is at least an epoch."""
        return len([rung for rung in range(1, 64) if ETA**rung <= self.max_epochs])

    def slots(self) -> list[Slot]:
        """The trials. A longer study begins with those of a shorter one."""
        n = self.last_rung + 1
        sizes = [math.ceil(n * ETA ** (n - 1 - b) / (n - b)) for b in range(n)]
        count = self.n_trials or sum(sizes)
        slots = [Slot(bracket, position) for bracket in range(n) for position in range(count)]
        return sorted(slots, key=lambda slot: slot.position / sizes[slot.bracket])[:count]

    def waves(self) -> list[list[Slot]]:
        """The trials in groups that can run at once, the longest first."""
        slots = sorted(self.slots(), key=lambda slot: (slot.n_rivals, -slot.bracket))
        return [list(wave) for _, wave in groupby(slots, key=lambda slot: slot.n_rivals)]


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

    def attempt(self, tables: ScaledData, slot: Slot, rivals: list[FrozenTrial]) -> FrozenTrial:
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

    def repeat(self, tables: ScaledData, trial: FrozenTrial) -> Trained:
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


@dataclass
class Arm:
    """One side of a comparison: a representation, and its trials that have finished."""

    name: str
    representation: Any
    study: optuna.Study
    finished: dict[Slot, FrozenTrial] = field(default_factory=dict)
    variants: dict[str, Any] = field(default_factory=dict)
    tables: Any = None
    error: Exception | None = None

    @property
    def seconds(self) -> float:
        return sum(trial.user_attrs["seconds"] for trial in self.finished.values())

    @property
    def failure(self) -> str:
        return failure_of(self.error) if self.error else "failed: every trial diverged"


class Hyperband:
    """Opening one checks the stored studies against the problem, before any work is done."""

    def __init__(
        self,
        problem: Problem,
        representations: dict[str, Any],
        space: str,
        schedule: Schedule,
        store: StudyStorage,
        run: Run,
    ) -> None:
        metric = problem.scorer.metric
        self.problem, self._trials = problem, Trials(space, schedule, metric, run)
        direction = self._trials.direction
        settings = {"seed": run.seed, "space": space, "max_epochs": schedule.max_epochs}
        shared = settings | {"metric": metric.name} | fingerprints(problem)
        shared |= _positive_class(problem, store.version)
        store.require(shared)
        self.arms, slots = [], set(schedule.slots())
        for name, representation in representations.items():
            study = store.study(name, direction, shared | {"representation": repr(representation)})
            stored = {slot_of(t): t for t in study.trials if slot_of(t) in slots}
            self.arms.append(Arm(name, representation, study, stored))

    def run(self, workers: Workers) -> None:
        """Run the trials that have not finished. Each is stored as soon as it does."""
        for arm in self.arms:
            report(f"fitting {arm.name}", self._share_done())
            self._represent(arm, workers)
        with limited(1):  # BLAS rounds by its threads, and a study must not depend on them.
            self._run_waves(workers)

    def _run_waves(self, workers: Workers) -> None:
        for wave in self._trials.schedule.waves():
            due = [
                (arm, slot)
                for slot in wave
                for arm in self.arms
                if arm.error is None and slot not in arm.finished
            ]
            tasks = [(c.tables, slot, _rivals(c, slot)) for c, slot in due]
            for position, trial in workers.run(self._trials.attempt, tasks):
                arm, slot = due[position]
                arm.study.add_trial(trial)
                arm.finished[slot] = trial
                best = self.best(arm)
                value = None if best is None else best.value
                metric = self._trials.metric.name
                report(f"tuning {arm.name}", self._share_done(), metric, value)

    def best(self, arm: Arm) -> FrozenTrial | None:
        """The best trial that was trained in full; on ties, the one in the first slot."""
        sign, trials = self.problem.scorer.metric.sign, arm.finished
        complete = [trials[s] for s in sorted(trials) if trials[s].state == TrialState.COMPLETE]
        return max(complete, key=lambda trial: sign * (trial.value or 0.0), default=None)

    def candidate(self, arm: Arm) -> Candidate | None:
        if (best := self.best(arm)) is None:
            return None
        scaler, nets = self._trials.settings(best)
        return Candidate(
            f"tuned {arm.name}", scaled(arm.representation, scaler), nets, is_tuned=True
        )

    def winners(self, workers: Workers) -> dict[str, Trained]:
        """Each arm's best nets, by its name."""
        best = [(c, self.best(c)) for c in self.arms if c.error is None]
        tasks = {c.name: (c.tables, trial) for c, trial in best if trial is not None}
        with limited(1):
            return dict(zip(tasks, workers.map(self._trials.repeat, tasks.values()), strict=True))

    def _represent(self, arm: Arm, workers: Workers) -> None:
        # These are kept, since the views know a transformer by its identity.
        scalers = SPACES[self._trials.space].scalers
        arm.variants = {name: scaled(arm.representation, name) for name in scalers}
        views = self.problem.representations
        try:
            tables = {
                scaler: TrainingData.of(
                    self.problem,
                    views.view(find_representation(variant), workers.deadline).labelled,
                )
                for scaler, variant in arm.variants.items()
            }
        except Exception as error:
            if len(self.arms) == 1:
                raise
            arm.error = error
            warnings.warn(f"{arm.name} {arm.failure}", BlindfitWarning, stacklevel=2)
        else:
            arm.tables = workers.share(tables)

    def _share_done(self) -> float:
        total = len(self._trials.schedule.slots()) * len(self.arms)
        return sum(len(arm.finished) for arm in self.arms) / total


def _positive_class(problem: Problem, version: int) -> dict[str, str]:
    """Where the scores depend on it. A study of version 1 names none, and took it by its label."""
    classes, positive = problem.target.classes, problem.target.positive
    if classes is None or len(classes) != 2 or not problem.metric.needs_positive:
        return {}
    is_implied = version == 1 and positive == target_of(classes).positive
    return {} if is_implied else {"positive class": str(classes[positive])}


def _rivals(arm: Arm, slot: Slot) -> list[FrozenTrial]:
    return [arm.finished[Slot(slot.bracket, position)] for position in range(slot.n_rivals)]
