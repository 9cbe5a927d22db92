"""A new learner and a new teaching stage each take one class and one line."""

from dataclasses import dataclass, replace
from unittest import mock

import numpy as np
from sklearn.datasets import load_wine

from blindfit import BlindfitClassifier
from blindfit.inference.composite import chain
from blindfit.inference.rows import Affine, Softmax
from blindfit.learners.contract import ExtraRows, train_each_fold
from blindfit.learners.linear import Linear
from blindfit.search.catalogue import CANDIDATES
from blindfit.search.plan import TEACHING
from blindfit.search.teaching.pseudo_labels import blend_as_teacher
from blindfit.search.teaching.stage import Teaching
from blindfit.search.traits import CandidateSpec

X, Y = load_wine(return_X_y=True)


@dataclass(frozen=True)
class NearestMean:
    def train(self, data, run, resume=None):
        def fit(fold):
            X, targets, weights = data.fold_rows(fold)
            members = targets * weights[:, None]
            means = X.T @ members / np.maximum(members.sum(axis=0), 1e-9)
            return chain(Affine(means, -0.5 * (means**2).sum(axis=0)), Softmax())

        return train_each_fold(fit, data, run, resume)


class CopyTheBlend(Teaching):
    @classmethod
    def planned(cls, profile, preset, candidates):
        description = "Linear model that copies the blend"
        return cls([CandidateSpec("standard", Linear(), name="copy", description=description)])

    def __call__(self, search):
        if (teacher := blend_as_teacher(search)) is None:
            return
        (student,) = self.students
        view = search.view(student)
        extra = ExtraRows(view.unlabelled, teacher.on_pool, 1.0 * search.problem.pool_by_fold())
        search.train_students([(student, replace(search.data(view), extra=extra))])


def scores():
    model = BlindfitClassifier(preset="fast", cv=2, random_state=0)
    model.fit(X[::2], Y[::2], X_unlabeled=X[1::2])
    return model.leaderboard_.set_index("candidate").score


def test_adding_a_learner():
    spec = CandidateSpec(
        "standard", NearestMean(), "fast", lambda p: p.classes > 0, description="Nearest mean"
    )
    with mock.patch.dict(CANDIDATES, nearest_mean=spec):
        assert scores()["nearest_mean"] > 0.9


def test_adding_a_teaching_stage():
    with mock.patch.dict(TEACHING, {CopyTheBlend: lambda p: p.scored and p.narrow}):
        assert scores()["copy"] > 0.9
