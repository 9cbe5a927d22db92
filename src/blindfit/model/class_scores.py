"""Each class's precision and recall, and the commonest mistakes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.findings.classes import (
    CHOSEN_ROWS,
    RANDOM_ROWS,
    ClassScore,
    ClassScores,
    ConfusedPair,
    Confusion,
)
from blindfit.findings.estimate import Estimate
from blindfit.model.decision import among_labelled
from blindfit.model.evidence import ScoredRows
from blindfit.model.fitted import DecisionRule, Head

_MOST_PAIRS = 12


def class_scores(head: Head) -> ClassScores | None:
    """From the head's evidence; None if it has none, or predicts a number.

    Each class has all its labels counted, though only those that were held out score it. Under a
    rule, the figures are the ones that `decide` gave.
    """
    known, decision = head.evidence, head.decision
    if not head.classes or not len(known.y):
        return None
    counts = np.bincount(known.y[known.weights > 0], minlength=len(head.classes)).tolist()
    if not known.scored.any():
        unknown = [Estimate(rate, np.nan, np.nan, np.nan) for rate in ("precision", "recall")]
        pairs = zip(head.classes, counts, strict=True)
        return ClassScores([ClassScore(label, count, *unknown) for label, count in pairs], [], [])
    found = scores_of(known.scored_rows, held_out_codes(head), head.classes)
    each = [
        replace(own, n_labels=count) for own, count in zip(found.per_class, counts, strict=True)
    ]
    if decision and decision.precision and decision.recall:
        at = head.target.positive
        each[at] = replace(each[at], precision=decision.precision, recall=decision.recall)
    basis = RANDOM_ROWS * (known.sample is not None) if known.is_measured else CHOSEN_ROWS
    return replace(found, per_class=each, basis=basis)


def held_out_codes(head: Head) -> Array:
    """The predicted classes of the scored rows."""
    rows, decision, positive = head.evidence.scored_rows, head.decision, head.target.positive
    if decision and decision.aim == "share":
        threshold = among_labelled(rows, head.evidence.pool, positive, decision.threshold or 0)
        return DecisionRule(flag_from=threshold).codes(rows.probabilities, positive)
    return head.decide(rows.probabilities)


def scores_of(rows: ScoredRows, predicted: Array, labels: Sequence[Any]) -> ClassScores:
    counts = np.bincount(rows.y, minlength=len(labels)).tolist()
    scores = [
        ClassScore(
            label,
            counts[k],
            rows.precision(predicted, k).estimate("precision"),
            rows.recall(predicted, k).estimate("recall"),
        )
        for k, label in enumerate(labels)
    ]
    wrong = np.column_stack([rows.y, predicted])[rows.y != predicted]
    mistakes = _counted(wrong)
    confused = [
        Confusion(labels[true], labels[said], count, counts[true])
        for (true, said), count in list(mistakes.items())[:_MOST_PAIRS]
    ]
    pairs = []
    for pair in list(_counted(np.sort(wrong, axis=1)))[:_MOST_PAIRS]:
        ways = sorted([pair, pair[::-1]], key=lambda way: -mistakes.get(way, 0))
        names = (labels[code] for code in ways[0])
        pairs.append(ConfusedPair(*names, *(mistakes.get(way, 0) for way in ways)))
    return ClassScores(scores, confused, pairs)


def _counted(pairs: Array) -> dict[tuple[int, ...], int]:
    """The commonest first."""
    distinct, counts = np.unique(pairs, axis=0, return_counts=True)
    return {tuple(distinct[k].tolist()): int(counts[k]) for k in np.argsort(-counts, kind="stable")}
