"""Learn a rare class from the pool, which is nearly all of the other class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from blindfit.arrays import Array
from blindfit.learners.contract import ExtraRows, TrainingData
from blindfit.learners.extra_trees import ExtraTrees
from blindfit.learners.rare_class import AbsorbingWalk, ShapedKernel
from blindfit.search.catalogue import Preset
from blindfit.search.profile import Profile
from blindfit.search.state import Search
from blindfit.search.teaching.pseudo_labels import pool_predictions
from blindfit.search.teaching.stage import Teaching
from blindfit.search.traits import CandidateSpec

# In units of the rare class's share: the top of the pool is taken for it, and the next is doubtful.
_SURE, _DOUBTFUL = 0.6, 3.0
_TRUST = 1 / 3  # The weight of a pseudo-label, beside a label's.


@dataclass(frozen=True, kw_only=True)
class RareStudent(CandidateSpec):
    """A learner of a rare class whose rows count `emphasis` times.

    If it is `taught`, it takes the rows of the pool that the blend ranks highest for that class,
    and `n_common` others for the other class.
    """

    n_common: int = 0
    taught: bool = False
    emphasis: float = 1.0


@dataclass(frozen=True)
class RareClassTeaching(Teaching):
    """First the students that need no teacher, then those that the blend teaches."""

    students: Sequence[RareStudent]
    rare: int

    @classmethod
    def planned(cls, profile: Profile, preset: Preset, candidates: Sequence[CandidateSpec]) -> Self:
        rare = profile.smallest_class
        space = "topics" if profile.sparse else "directions_48" if profile.wide else "standard"
        students = [
            RareStudent(
                space,
                AbsorbingWalk(rare),
                when=lambda p: not p.timed,  # A walk would pass through later rows.
                name="walk",
                description="Random walks on the neighbour graph",
            ),
            RareStudent(
                "gauss_rank" if profile.narrow else "unclipped",
                ExtraTrees(trees=25, column_power=0.5, min_leaf_rows=2),
                name="tree_student",
                description="Randomised trees, self-trained",
                n_common=1200,
                taught=True,
                emphasis=3.0,
            ),
            RareStudent(
                space,
                ShapedKernel(rare),
                name="shape_student",
                description="Kernel in the rare class's covariance",
                n_common=450,
                taught=True,
            ),
        ]
        return cls([student for student in students if student.when(profile)], rare)

    def __call__(self, search: Search) -> None:
        search.report("walking from the rare rows to similar ones", 0)
        untaught = [each for each in self.students if not each.taught]
        search.train_students([(each, search.data_with_pool(each)) for each in untaught])
        search.report("learning from the likeliest unlabelled rows", 0.5)
        teachers, taught = search.in_blend(), [each for each in self.students if each.taught]
        ranking = pool_predictions(search, teachers, search.blend_of(teachers))[..., self.rare]
        search.train_students([(each, self._data(search, each, ranking)) for each in taught])

    def _data(self, search: Search, student: RareStudent, ranking: Array) -> TrainingData:
        """`ranking` (folds, pool) is the teacher's probability of the rare class."""
        view, allowed, rare = search.view(student), search.problem.pool_by_fold(), self.rare
        data, n_common, emphasis = search.data(view), student.n_common, student.emphasis
        extra = ExtraRows(view.unlabelled, np.zeros((*allowed.shape, 2)), np.zeros(allowed.shape))
        for fold, rows in enumerate(map(np.flatnonzero, allowed)):
            rng = np.random.default_rng([search.run_for(student.name).seed, fold])
            share = float(np.mean(data.y[data.training_rows(fold)] == rare))
            order = rows[np.argsort(-ranking[fold, rows], kind="stable")]
            likely, common = _by_rank(order, share, n_common, rng)
            extra.targets[fold, likely, rare], extra.targets[fold, common, 1 - rare] = 1, 1
            extra.weights[fold, likely], extra.weights[fold, common] = _TRUST * emphasis, _TRUST
        weights = data.weights * np.where(data.y == rare, emphasis, 1)
        return replace(data, weights=weights, extra=extra)


def _by_rank(
    order: Array, share: float, n_common: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The rows taken for the rare class, and at most `n_common` taken for the other.

    It goes by rank, since hardly any row's probability passes a half. A third of the common rows
    are the hardest ones.
    """
    n_sure, n_doubtful = (int(factor * share * len(order)) for factor in (_SURE, _DOUBTFUL))
    hard, easy = np.split(order[n_doubtful:], [n_common // 3])
    return order[:n_sure], np.r_[hard, rng.permutation(easy)[: n_common - len(hard)]]
