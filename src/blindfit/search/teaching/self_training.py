"""Self-training: rounds of students, which then enter the blend like any candidate.

Fold k's student is taught by fold k's members alone, so its out-of-fold predictions are honest.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.learners.nets import CyclingNets
from blindfit.search.blending.blend import Blend
from blindfit.search.candidate import Candidate
from blindfit.search.contender import Contender, attempt
from blindfit.search.pool import class_shares_differ
from blindfit.search.state import Search
from blindfit.search.teaching.catalogue import STUDENTS, Student, students
from blindfit.search.teaching.graph import neighbour_graph
from blindfit.search.teaching.student import Classroom, Lesson, fold_predictions

_HOPELESS = 1.15
_DONE_BEFORE = 0.5


@dataclass
class _Course:
    """One student's rounds, in which the share of the rows that it learns from grows."""

    student: Student
    contender: Contender
    room: Any
    done: int = 0
    error: float = np.inf

    def lesson(self) -> Lesson:
        student, first = self.student, self.student.first_share
        nets = CyclingNets(**vars(student.nets), cycles=student.cycles)
        share = first + (1 - first) * min(1, 2 * self.done / len(student.cycles))
        return Lesson(nets, self.done, share, student.power, self.contender.trained)


def self_train(search: Search) -> None:
    """Add the students to `search.contenders`. Raises `TimeoutError` at the deadline."""
    teachers, scorer = search.in_blend(), search.problem.scorer
    is_for_another_stage = search.table.rare or search.table.handful
    if not search.self_trains or is_for_another_stage or not teachers or not len(scorer.y):
        return
    search.workers.deadline.check()
    blend = search.blend_of(teachers)
    teacher_oof = blend.apply([teacher.oof for teacher in teachers])
    if not scorer.beats_constant(teacher_oof):
        return
    search.report("labelling the unlabelled rows", _DONE_BEFORE)
    taught, align = first_teacher(search, teachers, blend), search.pool_is_alike
    if align and class_shares_differ(teacher_oof, taught.mean(axis=0), scorer.weights > 0):
        align = False
        search.notices.append(
            "The classes seem to have other shares among the unlabelled rows than among the "
            "labelled ones. If new rows will be like them, label a random sample of them."
        )
    shares = {c.candidate.name: w for c, w in zip(teachers, blend.weights.tolist(), strict=True)}
    courses = _courses(search, students(search.table, search.preset, shares), taught, align)
    search.contenders += [course.contender for course in courses]
    teacher_error = search.error(teacher_oof)
    rounds = max((len(course.student.cycles) for course in courses), default=0)
    for number in range(1, rounds + 1):
        tasks = [(c.lesson().train, c.room, search.run_for(c.student.name), 1.0) for c in courses]
        for position, outcome in search.workers.run(attempt, tasks):
            courses[position].contender.record(outcome, search.problem)
            courses[position].done += 1
        fraction = _DONE_BEFORE + (1 - _DONE_BEFORE) * number / rounds
        search.report(f"self-training, round {number}", fraction)
        courses = [course for course in courses if _goes_on(search, course, teacher_error)]


def first_teacher(search: Search, teachers: list[Contender], blend: Blend) -> Array:
    """The blend of each fold's members, on the unlabelled rows: (folds, rows, classes)."""
    used, workers = {int(i): teachers[i] for i in np.flatnonzero(blend.weights)}, search.workers
    tasks = []
    for teacher in used.values():
        assert teacher.view is not None
        workers.deadline.check()
        tasks.append((teacher.trained, workers.share(teacher.view.on_pool), workers.deadline))
    predictions = dict(zip(used, workers.map(fold_predictions, tasks), strict=True))
    taught = []
    for fold in range(len(search.problem.folds)):
        workers.deadline.check()
        taught.append(blend.apply({i: each[fold] for i, each in predictions.items()}))
    return np.stack(taught).astype(np.float32)


def _courses(search: Search, chosen: list[Student], taught: Array, align: bool) -> list[_Course]:
    allowed, deadline, courses = search.problem.pool_by_fold(), search.workers.deadline, []
    for student in chosen:
        if search.teaches_vectors and not student.graph:
            continue  # `cosine_student` does as well, in a tenth of the time.
        candidate = Candidate(student.name, student.representation, student.nets)
        view = search.view(candidate, deadline)
        room = Classroom(search.data(view), view.unlabelled, taught, allowed, align)
        if student.graph:
            rows = np.concatenate([view.labelled, view.unlabelled])
            room = replace(room, graph=neighbour_graph(rows, deadline))
        contender = Contender(candidate, STUDENTS[student.name], is_student=True, view=view)
        courses.append(_Course(student, contender, search.workers.share(room)))
    return courses


def _goes_on(search: Search, course: _Course, teacher_error: float) -> bool:
    """A student that is clearly behind its teacher, and has lost ground, will not catch up."""
    contender = course.contender
    if contender.status != "training":
        return False
    before, course.error = course.error, search.error(contender.oof)
    if course.error > max(before, _HOPELESS * teacher_error):
        contender.status = f"stopped after {course.done} rounds"
        return False
    return True
