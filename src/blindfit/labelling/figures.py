"""The figures of a job, from its random rows: a model's score and the counts; and its search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.findings.counts import Counts, TableCounts
from blindfit.findings.estimate import Estimate
from blindfit.findings.labelling import (
    METRIC_OF,
    RunningEstimate,
    Statement,
    margin_after_check,
    search_statement,
)
from blindfit.labelling.quick_model import Learned
from blindfit.labelling.source import label_text
from blindfit.labelling.stopping import may_stop, most_missed
from blindfit.model.counting import count_groups, count_rows
from blindfit.model.evaluation import Answers
from blindfit.model.fitted import Fitted
from blindfit.model.held_out import held_out, held_out_outputs
from blindfit.problem.dataset import FEWEST_RANDOM_ROWS
from blindfit.problem.scorer import DEPENDENCE, wilson
from blindfit.tables.tags import flags_of, tags_in
from blindfit.tables.targets import Task

FEWEST_FOR_INTERVAL = 5  # random rows
_CHECKS, _RECALL, _CURVE_POINTS = (50, 100), 0.95, 150


@dataclass(frozen=True)
class Drawn:
    """The random sample: its labels by row, and its rows that were skipped."""

    labels: Mapping[int, str]
    skipped: Sequence[int] = ()

    @property
    def n_skipped(self) -> int:
        return len(self.skipped)

    def among(self, mask: Array) -> "Drawn":
        labels = {row: label for row, label in self.labels.items() if mask[row]}
        return Drawn(labels, [row for row in self.skipped if mask[row]])

    def mask(self, n_rows: int) -> Array:
        return np.isin(np.arange(n_rows), list(self.labels))

    def widened(self, low: Array | float, high: Array | float) -> tuple[Array, Array]:
        """The ends of a share's interval, allowing for any label on the skipped rows."""
        unknown = self.n_skipped / max(len(self.labels) + self.n_skipped, 1)
        return np.asarray((1 - unknown) * low), np.asarray((1 - unknown) * high + unknown)


@dataclass(frozen=True, eq=False)
class Predictions:
    """For `rows`, which hold every labelled one: a column for each class in `names`, or an amount.

    No row's prediction has seen that row's label.
    """

    rows: Array
    names: Sequence[str]
    outputs: Array

    @classmethod
    def of(cls, fitted: Fitted, X: Any, labelled: Array) -> "Predictions":
        """For the whole table, from the model that was fitted on it."""
        if fitted.tags:
            each = [held_out(answers, labelled)[:, 1] for answers in Answers.of(fitted, X)]
            return cls(np.arange(len(labelled)), fitted.names, np.column_stack(each))
        names = list(map(label_text, fitted.head.classes))
        return cls(np.arange(len(labelled)), names, held_out_outputs(fitted, X, labelled))


def quick_estimate(learned: Learned, drawn: Drawn) -> RunningEstimate:
    """Each random row is predicted without its own label."""
    if len(drawn.labels) < FEWEST_FOR_INTERVAL:
        guess = learned.score(learned.y, learned.model.held_out)
        return stated(replace(guess, low=0.0, high=1.0 if learned.names else np.inf), drawn)
    y = learned.encoded(list(drawn.labels.values()))
    return stated(learned.score(y, learned.opinions(list(drawn.labels))), drawn)


def no_estimate(task: Task, drawn: Drawn) -> RunningEstimate:
    return stated(Estimate(METRIC_OF[task], np.nan, np.nan, np.nan), drawn)


def stated(estimate: Estimate, drawn: Drawn, is_measured: bool | None = None) -> RunningEstimate:
    """With what it rests on."""
    low, high, n_random = estimate.low, estimate.high, len(drawn.labels)
    if estimate.metric == "accuracy":
        low, high = map(float, drawn.widened(low, high))
    is_measured = n_random >= FEWEST_RANDOM_ROWS if is_measured is None else is_measured
    is_measured &= bool(np.isfinite(estimate.value))
    return RunningEstimate(
        estimate.metric, estimate.value, low, high, is_measured, n_random, drawn.n_skipped
    )


def checks(estimate: RunningEstimate | None, n_unseen: int) -> list[tuple[int, str]]:
    """Numbers of further random rows, from none up, each with the margin that it would give."""

    def margin(more: int) -> str:
        if estimate is None or (n := estimate.n_random) + more < FEWEST_RANDOM_ROWS:
            return ""
        if estimate.metric == "accuracy":
            low, high = wilson(estimate.value, (n + more) / DEPENDENCE)
            unknown = estimate.n_skipped / (n + estimate.n_skipped or 1)
            return margin_after_check(estimate, ((1 - unknown) * (high - low) + unknown) / 2)
        half = (estimate.high - estimate.low) / 2 * np.sqrt(n / (n + more) or 1)
        return margin_after_check(estimate, half) if np.isfinite(half) else ""

    return [(more, margin(more)) for more in sorted({min(n, n_unseen) for n in (0, *_CHECKS)})]


@dataclass(frozen=True)
class Search:
    """How far the search for a class has come. `curve` has the rows read, and those found."""

    statement: Statement
    curve: list[tuple[int, int]]
    may_stop: bool


def search_so_far(
    name: str, read: list[bool], n_unread: int, others: int, n_labelled: int
) -> Search:
    """`others` counts the class's rows among those labelled rows that are not in `read`."""
    found, start = others + np.cumsum([0, *read]), n_labelled - len(read)
    places = np.unique(np.linspace(0, len(read), _CURVE_POINTS).astype(int)).tolist()
    is_done = may_stop(read, n_unread, found_otherwise=others, recall=_RECALL)
    missed = most_missed(read, n_unread)
    statement = search_statement(name, int(found[-1]), n_labelled, missed, is_done, _RECALL)
    return Search(statement, [(start + at, int(found[at])) for at in places], is_done)


def counted(
    task: Task,
    labels: Mapping[int, str],
    classes: Sequence[str],
    drawn: Drawn,
    n_rows: int,
    predictions: Predictions | None,
    groups: tuple[list[Any], Array] | None = None,
) -> TableCounts:
    """The shares of `classes`, or without any the mean. `groups` has names, and each row's code."""
    if task == "tags":
        return _counted_tags(labels, classes, drawn, n_rows, predictions, groups)
    codes = {name: code for code, name in enumerate(classes)}
    y, rows = np.full(n_rows, np.nan), predictions.rows if predictions else np.arange(n_rows)
    y[list(labels)] = [codes[text] if codes else float(text) for text in labels.values()]
    outputs = np.zeros((len(rows), len(classes) or 1))
    if predictions:
        outputs[:, [codes[name] for name in predictions.names] or [0]] = predictions.outputs
    else:  # A constant, which leaves the count to the random rows.
        first = y[next(iter(labels))]
        outputs[:, int(first) if codes else 0] = 1 if codes else first
    parts = y[rows], outputs if codes else outputs[:, 0], drawn.mask(n_rows)[rows]

    def allowing_for_skips(counts: Counts, drawn: Drawn) -> Counts:
        low, high = drawn.widened(counts.low, counts.high) if codes else (counts.low, counts.high)
        return replace(counts, low=low, high=high)

    whole, each = count_rows(*parts, n_omitted=n_rows - len(rows)), {}
    if groups:
        names, members = groups
        for code, counts in enumerate(count_groups(*parts, members)):
            each[names[code]] = allowing_for_skips(counts, drawn.among(members == code))
    n_predicted = len(rows) - len(labels) if len(rows) < n_rows else None
    whole = allowing_for_skips(whole, drawn)
    return TableCounts(
        classes, whole, groups=each, has_model=bool(predictions), n_predicted=n_predicted
    )


def _counted_tags(
    labels: Mapping[int, str],
    tags: Sequence[str],
    drawn: Drawn,
    n_rows: int,
    predictions: Predictions | None,
    groups: tuple[list[Any], Array] | None,
) -> TableCounts:
    each, both = {}, ["no", "yes"]
    for tag, flags in zip(tags, flags_of([*map(tags_in, labels.values())], tags).T, strict=True):
        own, said = {row: both[int(f)] for row, f in zip(labels, flags, strict=True)}, None
        if predictions and tag in predictions.names:
            chances = predictions.outputs[:, predictions.names.index(tag)]
            said = Predictions(predictions.rows, both, np.c_[1 - chances, chances])
        each[tag] = counted("classification", own, both, drawn, n_rows, said, groups)
    return TableCounts.of_tags(each)
