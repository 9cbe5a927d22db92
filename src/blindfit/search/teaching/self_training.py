"""Self-training: noisy nets learn from the blend's pseudo-labels, and then from their own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from blindfit.arrays import Array
from blindfit.features.neighbours import averaging, links, nearest, smoothed
from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.learners.nets import CyclingNets
from blindfit.runtime.deadline import Deadline
from blindfit.search.candidate_fit import CandidateFit, Status, attempt
from blindfit.search.catalogue import MIRROR, MIXUP, NETS, Preset
from blindfit.search.profile import Profile
from blindfit.search.state import Search
from blindfit.search.teaching.pseudo_labels import blend_as_teacher, fold_predictions, pseudo_labels
from blindfit.search.teaching.stage import Teaching
from blindfit.search.traits import CandidateSpec

_HOPELESS = 1.15
_NEIGHBOURS, _FROM_NEIGHBOURS, _STEPS = 5, 0.9, 20
# Smoothing over a graph drifts, so each round starts partly from the first teacher again.
_FIRST_TEACHER_SHARE = 0.3


@dataclass(frozen=True, kw_only=True)
class Student(CandidateSpec):
    """Nets taught by pseudo-labels, which are the teacher's probabilities raised to `power`.

    With `graph`, those are first smoothed over neighbouring rows. It starts with `first_share` of
    the pool, and takes the stage's rounds `repeats` times.
    """

    power: float = 1.5
    first_share: float = 0.65
    graph: bool = False
    repeats: int = 1

    @property
    def waits(self) -> bool:
        return self.sign_blind


_SIGN_BLIND = Student(
    "directions_100",
    replace(MIRROR, mixup=0.3, input_noise=0.45),
    name="student",
    description="Sign-blind nets, self-trained",
    sign_blind=True,
    first_share=1.0,
    repeats=2,
)


def _graph_student(profile: Profile) -> Student:
    return Student(
        "topics" if profile.sparse else "directions_48" if profile.wide else "whitened",
        replace(NETS, hidden=(128, 128, 128), input_noise=0.25, mixup=0.4, weight_decay=0.1),
        name="graph_student",
        description="Nets self-trained along similar rows",
        power=3.0,
        graph=True,
    )


def _mixup_student(profile: Profile) -> Student:
    representation, nets = "topics" if profile.sparse else "directions_160", MIXUP
    if not profile.wide:
        representation, nets = "standard", replace(NETS, input_noise=0.15, mixup=0.3)
    elif not profile.few_labels:
        nets = replace(MIXUP, hidden=(192, 128, 128), activation="silu")
    return Student(
        representation,
        nets,
        name="mixup_student",
        description="Row-mixing nets, self-trained",
        # A teacher with many labels is worth copying on every row, its doubts included.
        first_share=0.65 if profile.few_labels else 1.0,
    )


@dataclass(frozen=True)
class SelfTraining(Teaching):
    """`rounds` of `steps` steps each. The last round is longer."""

    students: Sequence[Student]
    rounds: int
    steps: float

    @classmethod
    def planned(cls, profile: Profile, preset: Preset, candidates: Sequence[CandidateSpec]) -> Self:
        students = [_graph_student(profile), _mixup_student(profile)]
        if profile.timed:  # The graph would carry what it learns through later rows.
            students = students[1:]
        elif profile.few_labels and (profile.narrow if preset.effort < 1 else not profile.wide):
            students = students[:1]  # On few columns the kernels cover what mixing rows adds.
        if any(spec.sign_blind for spec in candidates):
            students.insert(0, _SIGN_BLIND)
        # More labels give better pseudo-labels, which are worth learning for longer.
        return cls(students, preset.rounds, preset.effort * min(max(profile.rows / 3, 100), 330))

    def lengthened(self, factor: int) -> Self:
        return replace(self, rounds=factor * self.rounds)

    def __call__(self, search: Search) -> None:
        if (teacher := blend_as_teacher(search)) is None:
            return
        cycles = (*[math.ceil(self.steps)] * (self.rounds - 1), math.ceil(3.5 * self.steps))
        allowed, deadline, courses = search.problem.pool_by_fold(), search.workers.deadline, []
        for student in self.wanted([fit.spec for fit in search.in_blend()], teacher.weights):
            view, graph = search.view(student), None
            if student.graph:
                graph = neighbour_graph(np.concatenate([view.labelled, view.unlabelled]), deadline)
            data = search.data(view)
            rows = _StudentData(
                data, view.unlabelled, teacher.on_pool, allowed, teacher.align, graph
            )
            nets = CyclingNets(**vars(student.learner), cycles=cycles * student.repeats)
            fit = CandidateFit(student, is_student=True, view=view)
            courses.append(_Course(student, nets, fit, search.workers.share(rows)))
        search.fits += [course.fit for course in courses]
        teacher_error = search.error(teacher.oof)
        rounds = max((len(course.nets.cycles) for course in courses), default=0)
        for number in range(rounds):
            tasks = [
                (c.round(number).train, c.rows, search.run_for(c.student.name), 1.0)
                for c in courses
            ]
            for position, outcome in search.workers.run(attempt, tasks):
                courses[position].fit.record(outcome, search.problem)
            search.report(f"self-training, round {number + 1}", (number + 1) / rounds)
            for course in (c for c in courses if c.fit.status is Status.TRAINING):
                before, course.error = course.error, search.error(course.fit.oof)
                if is_hopeless(course.error, before, teacher_error):
                    course.fit.status, course.fit.detail = Status.STOPPED, str(number + 1)
            courses = [course for course in courses if course.fit.status is Status.TRAINING]

    def wanted(self, teachers: Sequence[CandidateSpec], weights: Array) -> list[Student]:
        """The sign-blind student joins if its kind leads the blend, and is alone if it has half."""
        share = sum(w for spec, w in zip(teachers, weights, strict=True) if spec.sign_blind)
        leads, has_half = share >= max(weights), share >= 0.5
        return [each for each in self.students if (leads if each.sign_blind else not has_half)]


def is_hopeless(error: float, before: float, teacher_error: float) -> bool:
    """A student that is clearly behind its teacher, and has lost ground, will not catch up."""
    return error > max(before, _HOPELESS * teacher_error)


@dataclass(frozen=True)
class _StudentData:
    """What a student keeps through all rounds. Probabilities are (folds, rows, classes).

    `allowed` is the mask (folds, rows) of the unlabelled rows that each fold may learn from.
    """

    data: TrainingData
    unlabelled: Array
    first_teacher: Array
    allowed: Array
    align: bool
    graph: Any


@dataclass(frozen=True)
class _Round:
    """Cycle `number` of the nets, taught by the `previous` one, or first by the first teacher."""

    nets: CyclingNets
    number: int
    share: float
    power: float
    previous: Trained | None

    def train(self, rows: _StudentData, run: Run) -> Trained:
        taught = rows.first_teacher
        if self.previous is not None:
            taught = fold_predictions(self.previous, rows.unlabelled, run.deadline)
        if rows.graph is not None:
            taught = taught + _FIRST_TEACHER_SHARE * (rows.first_teacher - taught)
            taught = propagate(rows.graph, rows.data, taught, run.deadline)
        run.deadline.check()
        extra = pseudo_labels(
            rows.data,
            rows.unlabelled,
            taught,
            rows.allowed,
            share=self.share,
            power=self.power,
            align=rows.align,
        )
        run = replace(run, budget=sum(self.nets.cycles[: self.number + 1]) / sum(self.nets.cycles))
        trained = self.nets.train(replace(rows.data, extra=extra), run, self.previous)
        if trained.state is not None and run.deadline.passed:
            raise TimeoutError  # The round before is better than half of this one.
        return trained


@dataclass
class _Course:
    """One student's rounds, in which the share of the pool that it learns from grows."""

    student: Student
    nets: CyclingNets
    fit: CandidateFit
    rows: Any
    error: float = np.inf

    def round(self, number: int) -> _Round:
        first = self.student.first_share
        share = first + (1 - first) * min(1, 2 * number / len(self.nets.cycles))
        return _Round(self.nets, number, share, self.student.power, self.fit.trained)


def neighbour_graph(rows: Array, deadline: Deadline) -> Any:
    """A sparse matrix that averages over each row's near neighbours, and those it is near to."""
    return averaging(links(*nearest(rows, _NEIGHBOURS, deadline)))


def propagate(graph: Any, data: TrainingData, taught: Array, deadline: Deadline) -> Array:
    """Smooth `taught` (folds, unlabelled rows, classes) over a graph of labelled rows, then those.

    In each fold the training rows keep their labels. Held-out rows only pass values on.
    """
    n_labelled = len(data.X)
    known = (data.folds.train & (data.weights > 0)).T[..., None]
    start = np.concatenate(
        [np.where(known, data.targets()[:, None], 1 / data.n_classes), taught.transpose(1, 0, 2)],
        dtype=np.float32,
    )
    openness: Array = np.full(start.shape, _FROM_NEIGHBOURS, np.float32)
    openness[:n_labelled] = ~known
    values, openness = start.reshape(len(start), -1), openness.reshape(len(start), -1)
    values = smoothed(graph, values, openness, _STEPS, deadline)
    return values.reshape(start.shape)[n_labelled:].transpose(1, 0, 2)
