"""`fit`, for every estimator that runs the search."""

import time
from abc import abstractmethod
from typing import Any, Self

from sklearn.base import is_classifier

from blindfit.estimators.table_model import TableModel
from blindfit.problem.dataset import prepare
from blindfit.problem.problem import build_problem
from blindfit.problem.several_reading import prepare_several
from blindfit.runtime import progress
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.device import resolve_device
from blindfit.runtime.options import draw_seed, number_between, one_of
from blindfit.search.options import Options
from blindfit.tables.encoders.encoder import encoding_on
from blindfit.tables.target_columns import count_targets


class SearchModel(TableModel):
    categorical_features: Any
    keep_features: Any
    encoders: Any = None
    positive: Any
    verbose: bool

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        X_unlabeled: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Self:
        """Learn from labelled and unlabelled rows.

        After Ctrl-C the estimator holds the best model so far, and KeyboardInterrupt goes on.

        Args:
            X: A table of shape (n, columns): an array, a sparse matrix, or any data frame.
            y: Shape (n,). A row whose `y` is missing is unlabelled; -1 is an ordinary label.
                With shape (n, targets), each column is a target, and any cell may be missing.
            X_unlabeled: More rows with the same columns and no labels.
            sample_weight: Shape (n,). Used in training, in blending and in the estimate.
            groups: Shape (n,). Rows of one group, such as replicates, stay in one fold.
        """
        started = time.time()
        # Imported here so that a loaded model predicts without the training code.
        from blindfit.search.catalogue import PRESETS
        from blindfit.search.run import run_search
        from blindfit.search.several.run import run_several

        options, deadline = self._options(), Deadline()
        preset = PRESETS[one_of("preset", options.preset, PRESETS)]
        if options.time_limit is not None:
            deadline = Deadline(started + number_between("time_limit", options.time_limit, 0))
        device, is_several = resolve_device(options.device), count_targets(y) > 1
        task = "classification" if is_classifier(self) else "regression"
        with progress.shown(self.verbose), encoding_on(device, options.n_jobs):
            dataset = (prepare_several if is_several else prepare)(
                X,
                y,
                task=task,
                X_unlabeled=X_unlabeled,
                sample_weight=sample_weight,
                groups=groups,
                categorical_features=self.categorical_features,
                keep_features=self.keep_features,
                time_column=options.time_column,
                keep_sparse=True,
                positive=self.positive,
                encoders=self.encoders,
                store_rows=options.store_rows,
            )
        problem = build_problem(
            dataset,
            cv=preset.folds if options.cv is None else options.cv,
            time_column=options.time_column,
            metric=None if is_several else options.metric,
            seed=draw_seed(options.random_state),
            device=device,
        )
        with progress.shown(self.verbose):
            if is_several:
                found = run_several(problem, options, task, deadline)
                predictor, targets = (
                    found.predictor,
                    [*zip(found.problems, found.results, strict=True)],
                )
            else:
                result = run_search(problem, options, deadline)
                predictor, targets = result.predictor, [(problem, result)]
        self._finish(problem, predictor, targets, started)
        if self.summary_.interrupted:
            raise KeyboardInterrupt
        return self

    @abstractmethod
    def _options(self) -> Options: ...

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = True
        return tags
