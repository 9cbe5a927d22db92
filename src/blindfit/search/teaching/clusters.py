"""Learn from the clusters of the pool's graph, where the labels alone say little."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from blindfit.inference.columns import Clip, Elementwise, Rescale
from blindfit.inference.composite import chain
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Distances, Softmax
from blindfit.learners.contract import TrainingData
from blindfit.learners.graph_teacher import GraphTeacher
from blindfit.problem.representations import FittedRepresentation
from blindfit.problem.rows import sample_positions
from blindfit.problem.stand_ins import local_means
from blindfit.search.catalogue import MIXUP, Preset
from blindfit.search.profile import Profile
from blindfit.search.state import Search
from blindfit.search.teaching.pseudo_labels import pseudo_labels
from blindfit.search.teaching.stage import Teaching
from blindfit.search.traits import CandidateSpec

_USUAL_SHARE = 0.97
_LANDMARKS, _POWER = 2500, 10.0


@dataclass(frozen=True)
class ClusterTeaching(Teaching):
    """The labels spread over a graph in the representation `near`, and nets copy the result."""

    near: str
    learns_distances: bool

    @classmethod
    def planned(cls, profile: Profile, preset: Preset, candidates: Sequence[CandidateSpec]) -> Self:
        steps, learns_distances = round(750 * max(preset.effort, 0.5)), True
        nets = replace(MIXUP, min_steps=steps, max_steps=steps)
        if profile.sparse:
            near = features = "topics"
        elif profile.columns < 10:  # Rows of one length would lose too much.
            near = features = "standard"
            nets, learns_distances = replace(nets, input_noise=0.05, mixup=0.0), False
        elif profile.mixed:
            near, features = "mixed_48", "mixed_160"
        elif profile.unit_rows:
            near, features = "angles_48", "angles_160"
        else:
            near, features = "directions_48", "range_160"
        # The more classes, the likelier that they are clusters. Single labels have no other hope.
        prior = profile.classes if profile.scored else 25
        name, description = "cluster_student", "Nets taught by clusters of similar rows"
        student = CandidateSpec(features, nets, name=name, description=description, prior=prior)
        return cls([student], near, learns_distances)

    def __call__(self, search: Search) -> None:
        search.report("linking similar rows", 0)
        student, deadline = self.students[0], search.workers.deadline
        near, view = search.view(replace(student, representation=self.near)), search.view(student)
        near_rows, feature_rows = (np.r_[v.labelled, v.unlabelled] for v in (near, view))
        data = search.data(view)
        teacher = GraphTeacher.of(
            near_rows, feature_rows, data.n_classes, self.learns_distances, deadline
        )
        shared = search.workers.share(teacher)
        if data.folds.scored.any():
            search.novelty = _novelty(teacher, data, near, search.problem.store_rows)
        search.report("spreading the labels over similar rows", 0.2)
        known = map(data.training_rows, range(len(data.folds)))
        tasks = [(shared, rows, data.y[rows], deadline) for rows in known]
        taught = np.stack(search.workers.map(GraphTeacher.teach, tasks))[:, len(data.y) :]

        search.report("teaching nets", 0.6)
        allowed = np.ones(taught.shape[:2], bool)
        extra = pseudo_labels(data, view.unlabelled, taught, allowed, share=1, power=2, align=False)
        search.train_students([(student, replace(data, extra=extra))])


def _novelty(
    teacher: GraphTeacher, data: TrainingData, near: FittedRepresentation, store_rows: bool
) -> Operation:
    """From encoded rows to a number that is above 1 where no label is near along the graph.

    Held-out labelled rows show how strange a row of a known class can seem. A new row takes the
    strangeness of the landmarks around it.
    """
    by_fold = np.array([teacher.strangeness(data.training_rows(k)) for k in range(len(data.folds))])
    known = by_fold[:, : len(data.y)][data.folds.held_out]
    limit = max(np.quantile(known, _USUAL_SHARE, method="higher"), 1e-9)
    rows = np.r_[near.labelled, near.unlabelled]
    stored = local_means(rows, sample_positions(len(rows), _LANDMARKS), store_rows)
    return chain(
        near.operation,
        Distances((stored @ rows).astype(rows.dtype)),
        Clip(1e-6, 1e30),
        Elementwise("log"),
        Rescale(np.zeros(stored.shape[0]), np.full(stored.shape[0], -_POWER)),
        Softmax(),
        Affine(stored @ by_fold.mean(axis=0)[:, None] / limit, np.zeros(1)),
    )
