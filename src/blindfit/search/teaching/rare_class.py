"""Learn a rare class from the pool, which is nearly all of the other class.

As in self-training, fold k learns only from fold k's labels and teachers.
"""

from dataclasses import replace

import numpy as np

from blindfit.arrays import Array
from blindfit.learners.contract import ExtraRows
from blindfit.search.candidate import Candidate
from blindfit.search.contender import Contender, attempt
from blindfit.search.state import Search
from blindfit.search.teaching.catalogue import RareLearner, rare_learners
from blindfit.search.teaching.self_training import first_teacher

# In units of the rare class's share: the top of the pool is taken for it, and the next is doubtful.
_SURE, _DOUBTFUL = 0.6, 3.0
_TRUST = 1 / 3  # The weight of a pseudo-label, beside a label's.


def learn_rare_class(search: Search) -> None:
    """Add the learners that need no teacher, then those that the blend teaches."""
    if not search.self_trains or not search.table.rare or not search.in_blend():
        return
    problem = search.problem
    rare = int(np.bincount(problem.y, problem.weights).argmin())
    suited = [e for e in rare_learners(search.table, rare) if not (e.graph and problem.times)]
    search.report("setting the rare class against the unlabelled rows", 0.5)
    _train(search, [each for each in suited if not each.taught], rare, None)
    teachers = search.in_blend()
    search.report("learning from the likeliest unlabelled rows", 0.75)
    ranking = first_teacher(search, teachers, search.blend_of(teachers))[..., rare]
    _train(search, [each for each in suited if each.taught], rare, ranking)


def _train(search: Search, learners: list[RareLearner], rare: int, ranking: Array | None) -> None:
    """`ranking` (folds, pool) is the teacher's probability of the rare class."""
    contenders, tasks, allowed = [], [], search.problem.pool_by_fold()
    for each in learners:
        candidate = Candidate(each.name, each.representation, each.learner)
        view, run = search.view(candidate, search.workers.deadline), search.run_for(each.name)
        data = search.data(view)
        extra = ExtraRows(view.unlabelled, np.zeros((*allowed.shape, 2)), np.zeros(allowed.shape))
        for fold, rows in enumerate(map(np.flatnonzero, allowed)):
            rng = np.random.default_rng([run.seed, fold])
            if ranking is None:
                likely, common, trust = rows[:0], rng.permutation(rows)[: each.n_common], 1.0
            else:
                share = float(np.mean(data.y[data.training_rows(fold)] == rare))
                order = rows[np.argsort(-ranking[fold, rows], kind="stable")]
                (likely, common), trust = _by_rank(order, share, each.n_common, rng), _TRUST
            extra.targets[fold, likely, rare], extra.targets[fold, common, 1 - rare] = 1, 1
            extra.weights[fold, likely], extra.weights[fold, common] = trust * each.emphasis, trust
        weights = data.weights * np.where(data.y == rare, each.emphasis, 1)
        shared = search.workers.share(replace(data, weights=weights, extra=extra))
        contenders.append(Contender(candidate, each.description, is_student=True, view=view))
        tasks.append((each.learner.train, shared, run, 1.0))
    search.contenders += contenders
    for position, outcome in search.workers.run(attempt, tasks):
        contenders[position].record(outcome, search.problem)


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
