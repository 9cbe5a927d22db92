"""Learn from the pool's graph, where each class has only a handful of labels.

As in self-training, fold k's student learns only from fold k's labels.
"""

from dataclasses import replace

import numpy as np

from blindfit.learners.graph_teacher import GraphTeacher
from blindfit.search.candidate import Candidate
from blindfit.search.contender import Contender, attempt
from blindfit.search.state import Search
from blindfit.search.teaching.catalogue import STUDENTS, graph_lesson
from blindfit.search.teaching.novelty import novelty
from blindfit.search.teaching.pseudo_labels import pseudo_labels

_NAME = "cluster_student"


def learn_from_the_graph(search: Search) -> None:
    if not search.self_trains or not search.table.handful or not search.in_blend():
        return
    search.report("linking similar rows", 0.5)
    lesson, deadline = graph_lesson(search.table, search.preset.effort), search.workers.deadline
    near, features, view = (
        search.view(Candidate(_NAME, name, lesson.nets), deadline)
        for name in (lesson.near, lesson.features, lesson.representation)
    )
    near_rows, feature_rows = (np.r_[v.labelled, v.unlabelled] for v in (near, features))
    teacher = GraphTeacher.of(
        near_rows, feature_rows, search.table.classes, lesson.learns_distances, deadline
    )
    data, shared = search.data(view), search.workers.share(teacher)
    if data.folds.scored.any():
        search.novelty = novelty(teacher, data, near, search.problem.store_rows)
    search.report("spreading the labels over similar rows", 0.6)
    known = map(data.training_rows, range(len(data.folds)))
    tasks = [(shared, rows, data.y[rows], deadline) for rows in known]
    taught = np.stack(search.workers.map(GraphTeacher.teach, tasks))[:, len(data.y) :]

    search.report("teaching nets", 0.8)
    allowed = np.ones(taught.shape[:2], bool)
    extra = pseudo_labels(data, view.unlabelled, taught, allowed, share=1, power=2, align=False)
    candidate = Candidate(_NAME, lesson.representation, lesson.nets)
    student = Contender(candidate, STUDENTS[_NAME], is_student=True, view=view)
    search.contenders.append(student)
    task = (lesson.nets.train, replace(data, extra=extra), search.run_for(_NAME), 1.0)
    student.record(search.workers.map(attempt, [task])[0], search.problem)
