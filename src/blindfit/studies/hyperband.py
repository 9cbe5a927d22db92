"""Hyperband over several representations at once, with the same trials for each."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from blindfit.errors import BlindfitWarning
from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.problem.problem import Problem
from blindfit.problem.tasks import target_of
from blindfit.runtime.parallel import Workers
from blindfit.runtime.progress import report
from blindfit.runtime.threads import limited
from blindfit.search.candidate import Candidate
from blindfit.search.contender import failure_of
from blindfit.search.representations import find_representation
from blindfit.studies.fingerprints import fingerprints
from blindfit.studies.representations import scaled
from blindfit.studies.schedule import Schedule, Slot
from blindfit.studies.spaces import SPACES
from blindfit.studies.store import Store
from blindfit.studies.trials import Trials, slot_of


@dataclass
class Contender:
    """A representation, and its trials that have finished."""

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
        store: Store,
        run: Run,
    ) -> None:
        metric = problem.scorer.metric
        self.problem, self._trials = problem, Trials(space, schedule, metric, run)
        direction = self._trials.direction
        settings = {"seed": run.seed, "space": space, "max_epochs": schedule.max_epochs}
        shared = settings | {"metric": metric.name} | fingerprints(problem)
        shared |= _positive_class(problem, store.version)
        store.require(shared)
        self.contenders, slots = [], set(schedule.slots())
        for name, representation in representations.items():
            study = store.study(name, direction, shared | {"representation": repr(representation)})
            stored = {slot_of(t): t for t in study.trials if slot_of(t) in slots}
            self.contenders.append(Contender(name, representation, study, stored))

    def run(self, workers: Workers) -> None:
        """Run the trials that have not finished. Each is stored as soon as it does."""
        for contender in self.contenders:
            report(f"fitting {contender.name}", self._share_done())
            self._represent(contender, workers)
        with limited(1):  # BLAS rounds by its threads, and a study must not depend on them.
            self._run_waves(workers)

    def _run_waves(self, workers: Workers) -> None:
        for wave in self._trials.schedule.waves():
            due = [
                (contender, slot)
                for slot in wave
                for contender in self.contenders
                if contender.error is None and slot not in contender.finished
            ]
            tasks = [(c.tables, slot, _rivals(c, slot)) for c, slot in due]
            for position, trial in workers.run(self._trials.attempt, tasks):
                contender, slot = due[position]
                contender.study.add_trial(trial)
                contender.finished[slot] = trial
                best = self.best(contender)
                value = None if best is None else best.value
                metric = self._trials.metric.name
                report(f"tuning {contender.name}", self._share_done(), metric, value)

    def best(self, contender: Contender) -> FrozenTrial | None:
        """The best trial that was trained in full; on ties, the one in the first slot."""
        sign, trials = self.problem.scorer.metric.sign, contender.finished
        complete = [trials[s] for s in sorted(trials) if trials[s].state == TrialState.COMPLETE]
        return max(complete, key=lambda trial: sign * (trial.value or 0.0), default=None)

    def candidate(self, contender: Contender) -> Candidate | None:
        if (best := self.best(contender)) is None:
            return None
        scaler, nets = self._trials.settings(best)
        return Candidate(f"tuned {contender.name}", scaled(contender.representation, scaler), nets)

    def winners(self, workers: Workers) -> dict[str, Trained]:
        """Each contender's best nets, by its name."""
        best = [(c, self.best(c)) for c in self.contenders if c.error is None]
        tasks = {c.name: (c.tables, trial) for c, trial in best if trial is not None}
        with limited(1):
            return dict(zip(tasks, workers.map(self._trials.repeat, tasks.values()), strict=True))

    def _represent(self, contender: Contender, workers: Workers) -> None:
        # These are kept, since the views know a transformer by its identity.
        scalers = SPACES[self._trials.space].scalers
        contender.variants = {name: scaled(contender.representation, name) for name in scalers}
        views = self.problem.representations
        try:
            tables = {
                scaler: TrainingData.of(
                    self.problem,
                    views.view(find_representation(variant), workers.deadline).labelled,
                )
                for scaler, variant in contender.variants.items()
            }
        except Exception as error:
            if len(self.contenders) == 1:
                raise
            contender.error = error
            warnings.warn(f"{contender.name} {contender.failure}", BlindfitWarning, stacklevel=2)
        else:
            contender.tables = workers.share(tables)

    def _share_done(self) -> float:
        total = len(self._trials.schedule.slots()) * len(self.contenders)
        return sum(len(contender.finished) for contender in self.contenders) / total


def _positive_class(problem: Problem, version: int) -> dict[str, str]:
    """Where the scores depend on it. A study of version 1 names none, and took it by its label."""
    classes, positive = problem.target.classes, problem.target.positive
    if classes is None or len(classes) != 2 or not problem.metric.needs_positive:
        return {}
    is_implied = version == 1 and positive == target_of(classes).positive
    return {} if is_implied else {"positive class": str(classes[positive])}


def _rivals(contender: Contender, slot: Slot) -> list[FrozenTrial]:
    return [contender.finished[Slot(slot.bracket, position)] for position in range(slot.n_rivals)]
