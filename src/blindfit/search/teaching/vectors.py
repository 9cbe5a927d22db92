"""Learn from a pool of unit vectors, with a student that takes all of their dimensions.

As in self-training, fold k learns only from fold k's labels and teachers.
"""

from dataclasses import replace

from blindfit.features.landmarks import Landmarks
from blindfit.learners.contract import ExtraRows
from blindfit.learners.self_taught import SelfTaught
from blindfit.search.candidate import Candidate
from blindfit.search.contender import Contender, attempt
from blindfit.search.pool import class_shares_differ
from blindfit.search.state import Search
from blindfit.search.teaching.catalogue import STUDENTS
from blindfit.search.teaching.self_training import first_teacher

_NAME = "cosine_student"


def learn_from_vectors(search: Search) -> None:
    teachers, scorer = search.in_blend(), search.problem.scorer
    if not search.teaches_vectors or not teachers or not len(scorer.y):
        return
    search.workers.deadline.check()
    blend = search.blend_of(teachers)
    oof = blend.apply([teacher.oof for teacher in teachers])
    if not scorer.beats_constant(oof):
        return
    search.report("learning from the vectors' directions", 0.95)
    taught = first_teacher(search, teachers, blend)
    differ = class_shares_differ(oof, taught.mean(axis=0), scorer.weights > 0)
    learner = SelfTaught(align=search.pool_is_alike and not differ)
    candidate = Candidate(_NAME, Landmarks(store_rows=search.problem.store_rows), learner)
    view = search.view(candidate, search.workers.deadline)
    extra = ExtraRows(view.unlabelled, taught, search.problem.pool_by_fold())
    student = Contender(candidate, STUDENTS[_NAME], is_student=True, view=view)
    search.contenders.append(student)
    task = (learner.train, replace(search.data(view), extra=extra), search.run_for(_NAME), 1.0)
    student.record(search.workers.map(attempt, [task])[0], search.problem)
