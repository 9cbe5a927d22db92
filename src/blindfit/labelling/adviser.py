"""What the labels so far imply: the next rows, the estimate's curve, and the doubtful labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from time import monotonic
from typing import Literal

import numpy as np
from msgspec import Struct

from blindfit.arrays import Array
from blindfit.findings.labelling import CountChart, RunningEstimate, count_chart
from blindfit.labelling.figures import Drawn, Predictions, counted, quick_estimate
from blindfit.labelling.first_guess import FirstGuess
from blindfit.labelling.quick_model import FEWEST_FOR_ESTIMATE, MOST_LABELS, Learned
from blindfit.labelling.quick_tags import LearnedTags
from blindfit.labelling.screening import Ranker
from blindfit.labelling.source import Source, classes_in
from blindfit.model.choosing import choose
from blindfit.problem.dataset import FEWEST_RANDOM_ROWS
from blindfit.problem.rows import sample_positions
from blindfit.tables.targets import Task

FEWEST_FOR_VERDICT = 30
QUEUE, _POOL_ROWS = 24, 2000
_CHECKPOINTS = np.unique(np.geomspace(10, 1e8, 85).astype(int))  # each a fifth above the last
# How much the predictions must still change for labels to pay, and to pay a little.
_CHANGED_SHARES, _MOVED_ERRORS = (0.03, 0.01), (0.25, 0.1)


@dataclass(frozen=True)
class Question:
    """The state to advise on. `labels` are by row, the oldest first."""

    task: Task
    labels: Mapping[int, str]
    skipped: list[int]
    on_show: list[int]
    seeking: str | None
    drawn: Drawn
    guess: FirstGuess | None = None


class Verdict(Struct):
    kind: Literal["early", "pays", "slowing", "flat"]
    reason: str


@dataclass(frozen=True)
class Advice:
    queue: list[int] = field(default_factory=list)
    learned: Learned | None = None
    suspects: list[tuple[int, str]] = field(default_factory=list)


@dataclass(frozen=True)
class _Checkpoint:
    estimate: RunningEstimate
    names: list[str]
    pool: Array  # predictions


class Adviser:
    """It knows the `rows` that had points when it was made. `is_whole` says that those are all."""

    def __init__(self, source: Source, seed: int) -> None:
        self._source, self._seed, points = source, seed, source.points
        self.points, self._knows = points, ~np.isnan(points[:, 0])
        self.rows, self.is_whole = np.flatnonzero(self._knows), bool(self._knows.all())
        self.pool_rows = self.rows[sample_positions(len(self.rows), _POOL_ROWS)]
        self._checkpoints: dict[int, _Checkpoint | None] = {}  # by a hash of their labels
        self._guessed: tuple[object, FirstGuess | None] = (None, None)  # and from what

    @cached_property
    def _ranker(self) -> Ranker:
        display = self._source.display
        texts = display.cells.select(display.texts) if display.texts else None
        return Ranker(np.nan_to_num(self.points), texts, self._seed, vectors=self._source.vectors)

    def first_guess(self, classes: Mapping[str, str], is_named: bool) -> FirstGuess | None:
        given, guess = self._guessed  # Read once, since another thread may ask for other classes.
        if given != (classes, is_named):
            guess = FirstGuess.of(self._source, self.points, classes, is_named)
            self._guessed = (classes, is_named), guess
        return guess

    def advise(self, question: Question) -> Advice:
        learned = self.learn(list(question.labels.items()), question)
        queue = self.chosen(question, learned, QUEUE).tolist()
        return Advice(queue, learned, learned.suspects() if learned else [])

    def chosen(self, question: Question, learned: Learned | None, n: int) -> Array:
        """The `n` rows that are likeliest to be of the class sought, or else would teach most."""
        points, labels = self.points, list(question.labels.items())
        labelled, skipped = np.zeros((2, len(points)), bool)
        # A row on show is about to be labelled, so the next should not be its twin.
        labelled[[*question.labels, *question.on_show]] = skipped[question.skipped] = True
        seed = self._seed + len(labels) + len(question.skipped)
        if question.seeking is not None:
            is_positive = [
                question.seeking in classes_in(text, question.task) for _, text in labels
            ]
            ranked = self._ranker.rank(list(question.labels), is_positive)
            return ranked[~skipped[ranked]][:n]
        if question.task == "regression":
            return np.zeros(0, int)  # For a number, random rows have taught as much or more.
        rows = self.rows
        points, labelled, skipped = points[rows], labelled[rows], skipped[rows]
        if learned is None:
            return rows[choose(points, n, labelled=labelled, skipped=skipped, seed=seed)]
        # Each refit looks at another sample, as large as it can afford.
        free = np.random.default_rng(seed).permutation(np.flatnonzero(~labelled & ~skipped))
        seen, unseen = np.split(free, [max(learned.n_affordable, 2 * n)])
        doubt, skipped[unseen] = np.zeros(len(points)), True
        doubt[seen] = learned.doubt(learned.predict(rows[seen]))
        return rows[choose(points, n, labelled=labelled, doubt=doubt, skipped=skipped, seed=seed)]

    def progress(
        self, question: Question, latest: Learned | None, seconds: float
    ) -> tuple[list[tuple[int, RunningEstimate]], Verdict | None, bool]:
        """The estimate against the number of labels, the verdict, and whether both are whole.

        They come from the labels in their order, so a restart or a correction redraws them. Earlier
        points are worked out for about `seconds`, and the rest at the next call.
        """
        labels, end = list(question.labels.items()), monotonic() + seconds
        basis = question.task, question.guess
        if latest is None or len(labels) < FEWEST_FOR_ESTIMATE:
            return [], None, True
        counts = [int(n) for n in _CHECKPOINTS if len(labels) / 50 < n < len(labels) / 1.05]
        sample = question.drawn.among(self._knows)
        drawn = {n: _drawn_among(labels[:n], sample) for n in counts}
        keys = {
            n: hash((basis, len(drawn[n].labels), drawn[n].n_skipped, *labels[:n])) for n in counts
        }
        known = self._checkpoints
        for n in reversed(counts):
            if keys[n] not in known and monotonic() < end:
                learned = self.learn(labels[:n], question)
                known[keys[n]] = self._checkpoint(learned, drawn[n]) if learned else None
        self._checkpoints = {key: known[key] for key in keys.values() if key in known}
        points = {n: point for n in counts if (point := known.get(keys[n]))}
        points[len(labels)] = self._checkpoint(latest, sample)
        curve = [(n, point.estimate) for n, point in points.items()]
        return curve, _verdict(points), len(self._checkpoints) == len(keys)

    def counts(self, question: Question, learned: Learned | None) -> CountChart | None:
        """Once there are enough random rows. Of a large table, a sample is predicted."""
        labels, drawn, n_rows = question.labels, question.drawn, len(self.points)
        if learned is None or len(drawn.labels) < FEWEST_RANDOM_ROWS:
            return None
        if not self.is_whole:
            # Labels are chosen from the encoded rows, so the others there do not speak for all.
            found = {name for text in labels.values() for name in classes_in(text, question.task)}
            names = sorted(found) if learned.names else []
            return count_chart(
                counted(question.task, labels, names, drawn, n_rows, None), drawn.n_skipped
            )
        size = max(learned.n_affordable, _POOL_ROWS) if learned.names else n_rows
        rows = np.union1d(sample_positions(n_rows, size), list(labels))
        predictions = Predictions(rows, learned.names, learned.opinions(rows))
        counts = counted(question.task, labels, learned.names, drawn, n_rows, predictions)
        return count_chart(counts, drawn.n_skipped)

    def learn(self, labels: list[tuple[int, str]], question: Question) -> Learned | None:
        labels = [(row, text) for row, text in labels if self._knows[row]]
        if len({text for _, text in labels}) < 2 and not question.guess:
            return None
        if question.task == "tags":
            return LearnedTags(self.points, labels)
        return Learned(self.points, labels, question.task, question.guess)

    def _checkpoint(self, learned: Learned, drawn: Drawn) -> _Checkpoint:
        pool = learned.labels_from(learned.predict(self.pool_rows))
        return _Checkpoint(quick_estimate(learned, drawn), learned.names, pool)


def _drawn_among(labels: list[tuple[int, str]], drawn: Drawn) -> Drawn:
    own = {row: label for row, label in labels if row in drawn.labels}
    return Drawn(own, drawn.skipped[: drawn.n_skipped * len(own) // max(len(drawn.labels), 1)])


def _verdict(points: dict[int, _Checkpoint]) -> Verdict:
    """By how much the latest third of the labels changed the predictions.

    Two estimates differ mostly by chance, while two models can be compared on thousands of rows.
    """
    *_, n = points
    earlier = max((count for count in points if 1.4 * count <= n), default=None)
    if earlier is None or n < FEWEST_FOR_VERDICT:
        return Verdict("early", f"That takes about {FEWEST_FOR_VERDICT} labels.")
    now, before, last = points[n], points[earlier], f"The last {n - earlier:,} labels"
    if n > 2 * MOST_LABELS:
        return Verdict("early", f"The quick model learns from {MOST_LABELS:,} labels at most.")
    if now.names:
        change = np.mean(before.pool != now.pool)
        reason = f"{last} changed {change:.1%} of the predictions."
    else:
        change = np.sqrt(np.mean(np.square(now.pool - before.pool))) / (now.estimate.value or 1)
        reason = f"{last} moved the predictions by {change:.0%} of the error."
    pays, slows = _CHANGED_SHARES if now.names else _MOVED_ERRORS
    return Verdict("pays" if change >= pays else "slowing" if change >= slows else "flat", reason)
