"""A teacher's probabilities for the unlabelled rows, turned into a student's targets."""

import math
from dataclasses import dataclass

import numpy as np

from blindfit.arrays import Array
from blindfit.findings.notices import pool_has_other_shares
from blindfit.inference.evaluator import evaluate
from blindfit.learners.contract import ExtraRows, Trained, TrainingData
from blindfit.learners.self_taught import aligned
from blindfit.runtime.deadline import Deadline
from blindfit.search.blending.blend import Blend
from blindfit.search.candidate_fit import CandidateFit
from blindfit.search.state import Search


@dataclass(frozen=True)
class Teacher:
    """The blend of the candidates so far, in which they have `weights`.

    Attributes:
        oof: Its predictions for the scored rows.
        on_pool: Each fold's for the pool: (folds, rows, classes).
        align: Whether those should be bent to the class shares of the labels.
    """

    weights: Array
    oof: Array
    on_pool: Array
    align: bool


def blend_as_teacher(search: Search) -> Teacher | None:
    """None if the blend has learned nothing."""
    fits, scorer = search.in_blend(), search.problem.scorer
    blend = search.blend_of(fits)
    oof = blend.apply([fit.oof for fit in fits])
    if not scorer.beats_constant(oof):
        return None
    search.report("labelling the unlabelled rows", 0)
    on_pool, align = pool_predictions(search, fits, blend), search.pool_is_alike
    if align and class_shares_differ(oof, on_pool.mean(axis=0), scorer.weights > 0):
        align = False
        search.notices.append(pool_has_other_shares())
    return Teacher(blend.weights, oof, on_pool, align)


def pool_predictions(search: Search, teachers: list[CandidateFit], blend: Blend) -> Array:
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


def fold_predictions(trained: Trained, rows: Array, deadline: Deadline) -> Array:
    """Each fold's member on all of `rows`, in their precision: as a rule, the quicker float32."""
    predictions = []
    for member in trained.members:
        deadline.check()
        predictions.append(evaluate(member, rows, precision=rows.dtype, dtype=np.float32))
    return np.stack(predictions)


def class_shares_differ(labelled: Array, unlabelled: Array, weights: Array) -> bool:
    """Whether predicted probabilities for the two kinds of rows clearly differ on average."""
    ours = np.average(labelled, axis=0, weights=weights)
    theirs = unlabelled.mean(axis=0)
    spread = np.maximum(labelled.std(axis=0), unlabelled.std(axis=0))
    error = spread * np.sqrt(1 / np.count_nonzero(weights) + 1 / len(unlabelled))
    return bool((np.abs(ours - theirs) > np.maximum(4 * error, 0.02)).any())


def pseudo_labels(
    data: TrainingData,
    rows: Array,
    taught: Array,
    allowed: Array,
    *,
    share: float,
    power: float,
    align: bool,
) -> ExtraRows:
    """Keep the most confident `share` of each class, with probabilities raised to `power`.

    `taught` is (folds, rows, classes). Each fold uses only its own teacher, its own labels, and
    its rows in the mask `allowed`. With `align`, the probabilities are first bent to that fold's
    class shares.
    """
    targets, weights = np.zeros(taught.shape, np.float32), np.zeros(taught.shape[:2])
    for fold in np.flatnonzero(allowed.any(axis=1)).tolist():
        own = np.flatnonzero(allowed[fold])
        probabilities = taught[fold, own] + 1e-6
        if align:
            probabilities = aligned(probabilities, data.class_shares(fold))
        label, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
        for members in (np.flatnonzero(label == c) for c in range(data.n_classes)):
            surest = np.argsort(-confidence[members], kind="stable")
            weights[fold, own[members[surest[: math.ceil(share * len(members))]]]] = 1
        sharpened = probabilities**power
        targets[fold, own] = sharpened / sharpened.sum(axis=1, keepdims=True)
    return ExtraRows(rows, targets, weights)
