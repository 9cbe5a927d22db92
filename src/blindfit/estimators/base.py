"""`fit`, for every estimator that runs the search."""

import math
import time
from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier

from blindfit.errors import InputError
from blindfit.estimators.table_model import TableModel
from blindfit.problem.dataset import prepare
from blindfit.problem.pool_sample import EncodingBudget
from blindfit.problem.problem import Problem, build_problem
from blindfit.problem.several_reading import prepare_several, prepare_tags
from blindfit.runtime import progress
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.device import resolve_device
from blindfit.runtime.options import draw_seed, number_between, one_of
from blindfit.search.options import Options
from blindfit.tables.encoders.encoder import encoders_on
from blindfit.tables.tags import tagged_labels
from blindfit.tables.targets import count_targets

if TYPE_CHECKING:
    from blindfit.findings.plan import Outline


class SearchModel(TableModel):
    _task: ClassVar[str]  # The kind of target, as listed in `problem.target.TARGETS`.
    categorical_features: Any
    keep_features: Any
    encoders: Any = None
    tags: Any = False
    classes: Any = None
    hints: Any = None
    positive: Any
    verbose: bool

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        X_unlabeled: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        at_random: Any = None,
    ) -> Self:
        """Learn from labelled and unlabelled rows.

        After Ctrl-C the estimator holds the best model so far, and KeyboardInterrupt goes on.

        Args:
            X: A table of shape (n, columns): an array, a sparse matrix, or any data frame.
            y: Shape (n,). A row whose `y` is missing is unlabelled; -1 is an ordinary label.
                With shape (n, targets), each column is a target, and any cell may be missing.
                A label that is a list holds the row's tags, and an empty list means no tag.
                With `classes`, and texts or hints, no row needs a label and `y` may be None.
            X_unlabeled: More rows with the same columns and no labels.
            sample_weight: Shape (n,). Used in training, in blending and in the estimate.
            groups: Shape (n,). Rows of one group, such as replicates, stay in one fold.
            at_random: Shape (n,): True for the labelled rows that are a random sample of the
                table. Every figure then rests on them alone. True means all of them. By default
                they all count as one, unless they look chosen.
        """
        started = time.time()
        # Imported here so that a loaded model predicts without the training code.
        from blindfit.search.run import run_search

        options = self._options()
        problem = self._problem(options, X, y, X_unlabeled, sample_weight, groups, at_random)
        deadline = Deadline(
            started + (math.inf if options.time_limit is None else options.time_limit)
        )
        with progress.shown(self.verbose):
            found = run_search(problem, options, self._task, deadline)
        targets = [*zip(found.problems, found.results, strict=True)]
        self._finish(problem, found.predictor, targets, started)
        if self.summary_.interrupted:
            raise KeyboardInterrupt
        return self

    def plan(
        self,
        X: Any,
        y: Any = None,
        *,
        X_unlabeled: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        at_random: Any = None,
    ) -> "Outline":
        """What `fit` would do with the same arguments. Print the result to read it.

        Nothing is trained, but the table is read and checked, and texts or pictures are encoded.
        """
        from blindfit.search.plan import make_plans, outline

        options = self._options()
        problem = self._problem(options, X, y, X_unlabeled, sample_weight, groups, at_random)
        return outline(make_plans(problem, options, self._task))

    def _problem(
        self,
        options: Options,
        X: Any,
        y: Any,
        X_unlabeled: Any,
        sample_weight: Any,
        groups: Any,
        at_random: Any,
    ) -> Problem:
        from blindfit.search.catalogue import PRESETS
        from blindfit.search.selection import uses_views

        preset = PRESETS[one_of("preset", options.preset, PRESETS)]
        if options.time_limit is not None:
            number_between("time_limit", options.time_limit, 0)
        if self.tags and not is_classifier(self):
            raise InputError("Tags are classes. Give them to BlindfitClassifier.")
        tagged = tagged_labels(y, is_classifier(self) and self.tags, self.classes)
        device, is_several = resolve_device(options.device), bool(tagged) or count_targets(y) > 1
        known = {"classes": None if tagged else self.classes, "hints": self.hints}
        for name, value in known.items() if is_several or not is_classifier(self) else ():
            if value is not None and np.size(value):
                raise InputError(f"{name} apply only to one target, with one class a row.")
        read = prepare_several if is_several else partial(prepare, **known)
        with progress.shown(self.verbose), encoders_on(options.device, options.n_jobs):
            dataset = (partial(prepare_tags, tagged) if tagged else read)(
                X,
                y,
                task=self._task,
                X_unlabeled=X_unlabeled,
                sample_weight=sample_weight,
                groups=groups,
                at_random=at_random,
                categorical_features=self.categorical_features,
                keep_features=self.keep_features,
                time_column=options.time_column,
                keep_sparse=True,
                positive=self.positive,
                encoders=self.encoders,
                store_rows=options.store_rows,
                views=uses_views(options),
                budget=EncodingBudget(preset.pool, Deadline.after(options.time_limit).part(0.5)),
            )
        return build_problem(
            dataset,
            cv=preset.folds if options.cv is None else options.cv,
            time_column=options.time_column,
            metric=None if is_several else options.metric,
            seed=draw_seed(options.random_state),
            device=device,
        )

    @abstractmethod
    def _options(self) -> Options: ...

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = True
        return tags
