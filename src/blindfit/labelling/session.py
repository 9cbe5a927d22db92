"""`Session`: a job of labelling, for Python."""

import numbers
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import BlindfitWarning, InputError
from blindfit.findings.labelling import (
    COUNTS_ARE_GUESSES,
    TABLE_HAS_GROWN,
    RunningEstimate,
    may_be_amounts,
    method_with_skips,
    rows_have_changed,
    skipped_random_rows,
)
from blindfit.labelling.figures import Predictions, counted, no_estimate, quick_estimate, stated
from blindfit.labelling.frame_source import FrameSource
from blindfit.labelling.full_fit import estimator_for, options_from
from blindfit.labelling.job import Job
from blindfit.labelling.labels import Labels
from blindfit.labelling.source import label_text
from blindfit.labelling.stopping import assured_recall, may_stop
from blindfit.labelling.store import LabelStore, check_labels_path, saved_target, sole_writer
from blindfit.model.suggestion import checked_count
from blindfit.problem.prior import checked_classes
from blindfit.runtime.options import draw_seed, one_of
from blindfit.tables.cells import as_number, is_missing, shown
from blindfit.tables.tags import (
    SEPARATOR,
    is_collection,
    joined,
    refuse_tags,
    sure_separator,
    tagged_labels,
)
from blindfit.tables.targets import MAX_TARGETS, Task, as_floats, as_vector, guess_task, present

if TYPE_CHECKING:
    from blindfit.estimators.base import SearchModel
    from blindfit.labelling.notebook import ShownPage

_MANY_NUMBERS = 20  # different ones, which are seldom classes


class Session:
    """A job of labelling: it suggests rows, keeps their labels, and says what they show.

    Most of the rows that it suggests are chosen to teach the model. One in four is drawn at random,
    and every figure rests on those.

    Args:
        X: Any table that `fit` takes, without the target.
        labels: The path of a CSV file, as `blindfit label` writes it. The session resumes from it,
            and saves each label to it. Without one, the labels last as long as the session.
        classes: The classes that you know of, or a dict of each name and its description. More may
            turn up. Beside a column of texts, they give a model before the first label.
        encoders: As for the estimators: an encoder for each column of texts or pictures.
        hints: As for the classifier: columns of cheap labels. The page does not show them.
        find: A class to find every row of. Its likeliest rows are suggested, and no random ones.
        random_state: A seed. A labels file keeps the one with which it was begun.
        task: "classification" or "regression". By default floats are amounts, unless they are all
            0 or 1, and any other labels are classes.
        tags: As for the classifier: a row may have any number of classes. A label that is a list
            says so too.

    Examples:
        >>> from sklearn.datasets import load_wine
        >>> X, y = load_wine(return_X_y=True)
        >>> session = Session(X, random_state=0)
        >>> for _ in range(4):
        ...     rows = session.suggest(12)
        ...     session.label(rows, y[rows])
        >>> session.estimate().is_measured
        True
    """

    def __init__(
        self,
        X: Any,
        *,
        labels: "str | PathLike[str] | None" = None,
        classes: Iterable[Any] | None = None,
        encoders: Mapping[Any, Any] | None = None,
        hints: Any = None,
        find: Any = None,
        random_state: Any = None,
        task: Task | None = None,
        tags: bool | str | None = None,
    ) -> None:
        named, has_hints = checked_classes(classes), hints is not None and np.size(hints) > 0
        if task is not None:
            one_of("task", task, ("classification", "regression"))
        if task == "regression" and (named or has_hints or tags or find is not None):
            raise InputError(
                "classes, hints, tags and find do not apply to amounts. Leave them out, or task."
            )
        self._folder = TemporaryDirectory(prefix="blindfit-") if labels is None else None
        path = Path(self._folder.name, "labels.csv") if self._folder else _labels_path(labels)
        seed = draw_seed(random_state)
        self._source = source = FrameSource(X, encoders, saved_target(path), hints)
        source.task = "classification" if named or has_hints or find is not None else task
        source.task, self._tags = (
            "tags" if tags else source.task,
            False if task and not tags else tags,
        )
        source.check_task(source.task)
        source.encode()
        with sole_writer(path):
            kept = Labels(
                LabelStore(path, source),
                {label_text(name): text for name, text in named.items()},
                seed,
            )
        self._job = Job(kept, None if find is None else label_text(find))
        source.values = {label_text(value): value for value in [find, *named] if value is not None}
        self._finished: tuple[int, SearchModel] | None = None  # and the labels' version
        self._page: ShownPage | None = None
        changed = [rows_have_changed(kept.n_changed)] * bool(kept.n_changed)
        for notice in [*changed, *(n for n in source.notices if encoders or n == TABLE_HAS_GROWN)]:
            warnings.warn(notice, BlindfitWarning, stacklevel=2)

    def __repr__(self) -> str:
        n_labels, n_random = len(self._job.labels.by_row), len(self._job.drawn.labels)
        n_rows = len(self._source.points)
        return f"<Session: {n_labels:,} of {n_rows:,} rows labelled, {n_random:,} at random>"

    @property
    def y(self) -> Array:
        """Each row's label so far: None, or for amounts NaN, where it has none."""
        labels = self._labels()
        return self._source.y(labels.by_row, labels.task)

    @property
    def at_random(self) -> Array:
        """A mask of the labelled rows that are the random sample."""
        self._job.reread()
        return self._job.drawn.mask(len(self._source.points))

    def suggest(self, n: int, *, at_random: bool = False) -> Array:
        """The positions in `X` of the next `n` rows to label; fewer if no more are left.

        Label or skip every one of them. A random row that you pass over is suggested again, and
        the later ones count as random only once it has had its answer.

        Args:
            n: How many rows.
            at_random: Give only random rows, to narrow the intervals.
        """
        job, n = self._job, min(checked_count(n), len(self._source.points))
        with job.lock:
            job.reread()
            return np.array(job.suggest(n, at_random), int)

    def label(self, rows: Any, values: Any) -> None:
        """Record the labels of any rows, in place of earlier ones. None skips a row.

        Args:
            rows: Positions in `X`, or one position.
            values: A class, an amount or a list of tags for each. An empty list says that the row
                has no tag. If one is refused, none is recorded.
        """
        if np.ndim(rows) == 0 and (isinstance(values, list | set | tuple) or np.ndim(values) == 0):
            rows, values = [rows], [values]
        lists = self._tag_lists(values)
        rows, values = (
            self._positions(rows),
            as_vector(values, "values") if lists is None else lists,
        )
        if len(rows) != len(values):
            raise InputError(
                f"There are {len(rows):,} rows and {len(values):,} values. Give one each."
            )
        if not rows:
            return
        with self._job.editing():
            labels, given = self._job.labels, values[present(values)].tolist()
            task, earlier = self._task_with(given) if lists is None else "tags", labels.store.task
            self._source.check_task(task)
            if task == "regression":
                values = as_floats(values, "values", "The labels are amounts.")
            elif task == "tags":
                values = np.array([tag for own in given for tag in own], object)
            texts = [None if is_missing(value) else label_text(value) for value in values]
            said = texts = texts if task == "regression" else labels.class_names(texts)
            if lists is not None:
                names = dict(zip(values.tolist(), texts, strict=True))
                said = [None if own is None else joined(map(names.get, own)) for own in lists]
            elif (
                task == "classification"
                and self._tags is None
                and {*texts} - {None, *labels.classes}
            ):
                refuse_tags([*texts, *labels.classes])
            try:
                labels.store.task = task
                self._job.give(dict(zip(rows, said, strict=True)))
            except BaseException:
                labels.store.task = earlier
                raise
            named = {t: value for t, value in zip(texts, values.tolist(), strict=True) if t}
            self._source.values = named | self._source.values

    def estimate(self) -> RunningEstimate:
        """The accuracy on new rows; for amounts the RMSE and for tags the mean F1.

        It is that of a quick model, or of the finished one while no label has changed since, with
        its 95% interval. While too few rows are random, `is_measured` is False and it is a guess.
        """
        with self._job.lock:
            task, drawn, model = self._labels().task, self._job.drawn, self._fresh_model()
            if model is not None:
                return stated(model.estimate_, drawn, model.summary_.is_measured)
            learned = self._job.learned()
            return (
                quick_estimate(learned, drawn)
                if learned and len(learned.y)
                else no_estimate(task, drawn)
            )

    def count(self, by: Any = None) -> Any:
        """Each class's share of all the rows, or the mean amount, as `blindfit.count` gives them.

        Args:
            by: The name of a column of `X`, or a value for each row: count each group apart.
        """
        from blindfit.estimators.counting import counts_frame, groups_of

        with self._job.lock:
            labels, drawn = self._labels(), self._job.drawn
            if not labels.by_row or (labels.task == "tags" and not labels.classes):
                raise InputError("No row has a label yet. Label those that `suggest` gives.")
            n_rows, classes = len(self._source.points), self._source.meant(list(labels.classes))
            groups = None if by is None else groups_of(self._source.X, by, n_rows)
            found = counted(
                labels.task,
                labels.by_row,
                list(classes),
                drawn,
                n_rows,
                self._predictions(),
                groups,
            )
            found = replace(found, classes=list(classes.values()))
        if not drawn.labels:
            warnings.warn(COUNTS_ARE_GUESSES, BlindfitWarning, stacklevel=2)
        frame = counts_frame(found, by_group=by is not None)
        frame.attrs["method"] = method_with_skips(found, drawn.n_skipped)
        return frame

    def may_stop(self, recall: float = 0.95, confidence: float = 0.95) -> bool:
        """Whether that share of the rows of the class to `find` has been found."""
        read, n_unread, others = self._screened()
        return may_stop(
            read, n_unread, found_otherwise=others, recall=recall, confidence=confidence
        )

    def assured_recall(self, confidence: float = 0.95) -> float:
        """The share of the rows of the class to `find` that has been found, at the least."""
        read, n_unread, others = self._screened()
        return assured_recall(read, n_unread, found_otherwise=others, confidence=confidence)

    def finish(self, **options: Any) -> Any:
        """Fit the full model on all the rows. Its `estimate_` is the figure to publish.

        Args:
            **options: Those of `BlindfitClassifier` or `BlindfitRegressor`, such as `preset`.
        """
        with self._job.lock:
            labels, drawn, y = self._labels(), self._job.drawn, self.y
            self._job.require_enough()
            version, at_random = labels.version, self._job.at_random()
            defaults = options_from(self._job)
        defaults |= {"random_state": labels.seed, "encoders": self._source.encoders}
        model = estimator_for(labels.task, defaults | options)
        model.fit(self._source.X, y, at_random=at_random)
        self._finished = version, model
        if drawn.n_skipped:
            notice = skipped_random_rows(drawn.n_skipped, len(drawn.labels))
            warnings.warn(notice, BlindfitWarning, stacklevel=2)
        return model

    def show(self) -> "ShownPage":
        """Start the labelling page, in the background.

        As the last line of a notebook's cell it appears there, and from a terminal it opens in
        your browser. In a script, call `wait()` on the result, or the page ends with the script.
        """
        from blindfit.labelling.notebook import ShownPage

        if self._source.table.is_sparse:
            raise InputError("A sparse matrix shows nothing to label by. Give the texts instead.")
        if self._page is None or not self._page.is_open:
            self._page = ShownPage(self._job, self._folder)
        return self._page

    def _labels(self) -> Labels:
        self._job.reread()
        return self._job.labels

    def _fresh_model(self) -> "SearchModel | None":
        version, model = self._finished or (None, None)
        return model if version == self._job.labels.version else None

    def _predictions(self) -> Predictions | None:
        if (model := self._fresh_model()) is not None:
            return Predictions.of(model.fitted_, self._source.X, present(self.y))
        if (learned := self._job.learned()) is None:
            return None
        rows = np.arange(len(self._source.points))
        return Predictions(rows, learned.names, learned.opinions(rows))

    def _screened(self) -> tuple[list[bool], int, int]:
        with self._job.lock:
            self._job.reread()
            if self._job.seeking is None:
                raise InputError("That needs a class to find, as in Session(X, find='relevant').")
            return self._job.screened()

    def _positions(self, rows: Any) -> list[int]:
        positions, n_rows = as_vector(rows, "rows").tolist(), len(self._source.points)
        for row in positions:
            is_whole = isinstance(row, numbers.Integral) and not isinstance(row, bool)
            if not is_whole or not 0 <= row < n_rows:
                raise InputError(
                    f"rows must be positions in X, from 0 to {n_rows - 1:,}; got {shown(row)}."
                )
        return list(map(int, positions))

    def _tag_lists(self, values: Any) -> Array | None:
        """Each row's tags; None if the labels are no tags."""
        labels = self._labels()
        has_lists = isinstance(values, Iterable) and any(map(is_collection, values))
        if labels.task != "tags" and (not has_lists or self._tags is False):
            return None
        if labels.task == "regression" and not labels.is_task_open:
            raise InputError("The labels are amounts, so a row cannot have tags.")
        known = self._source.meant(list(labels.classes))
        mark = self._tags if isinstance(self._tags, str) else sure_separator(known, SEPARATOR)
        found = tagged_labels(values, mark or True, known.values())
        if found is None or found.left_out:
            raise InputError(f"Give each row's tags, of which there may be {MAX_TARGETS} in all.")
        tags = np.array(found.values, object)
        rows = (None if np.isnan(own).any() else tags[own > 0].tolist() for own in found.flags)
        return np.fromiter(rows, object)

    def _task_with(self, given: list[Any]) -> Task:
        """Labels that were taken for classes become amounts with the first float that is not."""
        labels = self._job.labels
        if self._source.task or (labels.task == "regression" and not labels.is_task_open):
            return labels.task
        amounts = [*map(as_number, labels.classes), *(_as_amount(value) for value in given)]
        if None in amounts:
            return "classification"
        floats = {value for value in given if isinstance(value, float | np.floating)}
        is_settled = len(set(amounts[: len(labels.classes)]) - {0, 1}) > 0
        if any(not value.is_integer() if is_settled else value not in (0, 1) for value in floats):
            return "regression"
        if len(labels.classes) <= _MANY_NUMBERS < len(set(amounts)):
            every = [*map(float, labels.by_row.values()), *map(float, given)]
            if guess_task(every, is_shown=True)[0] == "regression":
                warnings.warn(may_be_amounts(len(set(amounts))), BlindfitWarning, stacklevel=3)
        return "classification"


def _as_amount(value: Any) -> float | None:
    return None if isinstance(value, str | bool | np.bool_) else as_number(value)


def _labels_path(labels: Any) -> Path:
    if not isinstance(labels, str | PathLike):
        raise InputError(
            "labels must be the path of a labels file. To record labels that you have, call "
            "session.label(rows, values)."
        )
    path = Path(labels).expanduser().absolute()
    check_labels_path(path)
    return path
