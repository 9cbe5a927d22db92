"""`count`: from a user's table, labels and model to shares or a mean."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import hypergeom
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils import _safe_indexing  # noqa: PLC2701 (public, despite its name)
from sklearn.utils.validation import check_is_fitted

from blindfit.arrays import Array
from blindfit.errors import BlindfitWarning, InputError
from blindfit.estimators.base import SearchModel
from blindfit.estimators.searching import BlindfitClassifier, BlindfitRegressor
from blindfit.findings import notices
from blindfit.findings.counts import MODEL_KNOWS_LABELS, TableCounts, sample_not_random
from blindfit.model.class_shares import unfair_class
from blindfit.model.counting import check_confidence, count_groups, count_rows
from blindfit.model.evaluation import Answers
from blindfit.model.evidence import ScoredRows
from blindfit.model.fitted import Fitted, HoldsFitted
from blindfit.model.held_out import held_out, held_out_outputs
from blindfit.problem.folds import shuffled_folds
from blindfit.problem.target import ClassTarget, NumberTarget
from blindfit.tables.cells import as_level, as_number, shown
from blindfit.tables.frames import Batches, as_frame
from blindfit.tables.schema import match_names
from blindfit.tables.tags import Tagged, tagged_labels
from blindfit.tables.targets import aligned, guess_task, present, random_mask

_FEWEST_TO_FIT, _FOLDS = 10, 5
# The kinds of a fit's notices that bear on a count. A remark on how a column was read has none.
_PASSED_ON = {
    "",
    notices.index_in_another_order.__name__,
    notices.missing_spelled_as_class.__name__,
}
# Below this chance, random rows do not have a column filled so much more often than the others.
_RARE_CHANCE = 1e-9


def count(
    X: Any,
    y: Any,
    *,
    at_random: Any,
    by: Any = None,
    model: Any = None,
    confidence: float = 0.95,
    tags: bool | str | None = None,
) -> Any:
    """Each class's share of the rows of `X`, or a number's mean, with an interval.

    The rows that were drawn at random correct the model's predictions for the whole table. So a
    good model narrows the intervals, and a poor one does no harm.

    Args:
        X: The whole table, labelled or not.
        y: Shape (n,), missing where a row has no label.
        at_random: A mask of the labelled rows that are a random sample of `X`; True if all are.
            The other labels teach the model.
        by: The name of a column of `X`, or a value for each row: count each group apart. Rows
            without a value form a group too.
        model: An estimator to fit, of blindfit or scikit-learn, or a fitted one. A fitted blindfit
            model may have learned from these labels; any other must not have. By default a
            `BlindfitClassifier`, or a `BlindfitRegressor` if the labels look like amounts. For
            texts or pictures, give one with `encoders`.
        confidence: The chance that an interval holds the true figure.
        tags: As for the classifier, and by default that of `model`. For tags, a share is that of
            the rows that have the tag.

    Returns:
        A pandas frame of `class`, `share`, `low` and `high`; for a number, of `mean`, `low` and
        `high`. With `by`, `group` comes first. `attrs["method"]` is a paragraph for a paper.
    """
    found = table_counts(X, y, at_random, by, model, confidence, tags)
    return counts_frame(found, by is not None)


def counts_frame(found: TableCounts, by_group: bool) -> Any:
    import pandas as pd

    if any(not c.n_random and c.n_labelled < c.n_rows for c in found.groups.values()):
        warnings.warn(found.cautions()[0], BlindfitWarning, stacklevel=3)
    frame = pd.DataFrame(found.records(by_group))
    frame.attrs["method"] = found.method()
    return frame


def table_counts(
    X: Any, y: Any, at_random: Any, by: Any, model: Any, confidence: float, tags: Any = None
) -> TableCounts:
    """What `count` finds, for the whole table and for each group."""
    check_confidence(confidence)
    n_rows = len(X if isinstance(X, Batches) else as_frame(X))
    if model is not None and not hasattr(model, "predict"):
        raise InputError(f"model must be an estimator, fitted or not; got {shown(model)}.")
    named, style = getattr(model, "classes", None), None
    if isinstance(model, HoldsFitted) and _is_fitted(model):
        style = model.fitted_.tags
        named, tags = (
            (model.fitted_.tag_values, tags or style.separator) if style else (None, tags or False)
        )
    elif tags is None and isinstance(model, SearchModel):
        tags = model.tags
    if tagged := tagged_labels(y, tags, named):
        return _tag_counts(X, y, tagged, at_random, by, model, confidence)
    values = aligned(y, "y", n_rows)
    model = _default_model(y, values) if model is None else model
    target, codes, labelled = (NumberTarget if _predicts_numbers(model) else ClassTarget).read(
        values
    )
    at_random = _random_rows(at_random, labelled)
    groups = groups_of(X, by, n_rows) if by is not None else None
    classes = [] if target.classes is None else list(target.classes.tolist())
    known = np.full(n_rows, np.nan)
    known[labelled] = codes
    labels = codes if target.classes is None else target.classes[codes]
    is_fitted = _is_fitted(model)
    can_learn = len(codes) >= _FEWEST_TO_FIT and len(np.unique(codes)) > 1
    if has_model := not labelled.all() and (is_fitted or can_learn):
        _refuse_columns_of_the_labeller(X, model, at_random, labelled)
        table = _Table(X, values, labels, labelled, at_random, classes)
        predictions = table.predicted(model) if is_fitted else table.learned(model)
    else:
        predictions = np.tile(target.matrix(codes).mean(axis=0), (n_rows, 1))
    if classes and has_model:
        _warn_if_not_random(codes[at_random[labelled]], predictions, at_random, classes)
    return _counted(classes, known, predictions, at_random, groups, confidence, has_model)


def _counted(
    classes: list[Any],
    known: Array,
    predictions: Array,
    at_random: Array,
    groups: tuple[list[Any], Array] | None,
    confidence: float,
    has_model: bool,
) -> TableCounts:
    if not np.isfinite(predictions).all():
        raise InputError("The model predicts NaN or infinity for some rows. Give another model.")
    rows = known, predictions if classes else predictions[:, 0], at_random
    each = zip(groups[0], count_groups(*rows, groups[1], confidence), strict=True) if groups else ()
    return TableCounts(classes, count_rows(*rows, confidence), confidence, dict(each), has_model)


def _tag_counts(
    X: Any, y: Any, tagged: Tagged, at_random: Any, by: Any, model: Any, confidence: float
) -> TableCounts:
    """Each tag is counted as two classes. A blindfit model predicts all of them in one pass."""
    flags, n_rows = tagged.flags, len(X if isinstance(X, Batches) else as_frame(X))
    labelled = aligned(~np.isnan(flags).all(axis=1), "y", n_rows)
    if not tagged.names or np.isnan(flags[labelled]).any():
        raise InputError("To count tags, some rows must have one, and no flag may be left empty.")
    at_random, groups = (
        _random_rows(at_random, labelled),
        None if by is None else groups_of(X, by, n_rows),
    )
    model = BlindfitClassifier(random_state=0) if model is None else model
    if _is_fitted(model) and not isinstance(model, HoldsFitted):
        raise InputError("To count tags, give a blindfit model, or an estimator that is unfitted.")
    combinations = np.unique(flags[labelled], axis=0, return_inverse=True)[1]
    can_learn = len(combinations) >= _FEWEST_TO_FIT and combinations.any() and flags.shape[1] > 1
    outputs, classes = dict[str | None, Array](), [False, True]
    if not labelled.all() and (_is_fitted(model) or can_learn):
        _refuse_columns_of_the_labeller(X, model, at_random, labelled)
        if not isinstance(model, HoldsFitted):
            for name, own in zip(tagged.names, flags.T, strict=True):
                table = _Table(X, own, own[labelled] > 0, labelled, at_random, classes)
                outputs[name] = table.learned(model)
        else:
            table = _Table(X, y, combinations, labelled, at_random, classes)
            fitted, copies_split = table.fit(model, tagged.format.separator)
            for answers in Answers.of(fitted, X):
                outputs[answers.head.name] = held_out(answers, labelled, copies_split)
    each = {}
    for value, name, own in zip(tagged.values, tagged.names, flags.T, strict=True):
        predictions = outputs.get(
            name, np.tile([1 - np.nanmean(own), np.nanmean(own)], (n_rows, 1))
        )
        if name in outputs:
            named = [f"not {name}", name]
            _warn_if_not_random(own[at_random].astype(int), predictions, at_random, named)
        each[value] = _counted(
            classes, own, predictions, at_random, groups, confidence, name in outputs
        )
    return TableCounts.of_tags(each)


class _Table:
    """Predictions for every row, none of which has seen that row's label.

    They have a column for each of `classes`, which grows by those that only the model knows.
    """

    def __init__(
        self, X: Any, y: Array, labels: Array, labelled: Array, at_random: Array, classes: list[Any]
    ) -> None:
        self.X, self.y, self.labels, self.classes = X, y, labels, classes
        self.labelled, self.at_random = labelled, at_random

    def learned(self, model: Any) -> Array:
        """From a copy of `model`, fitted on the labels."""
        if not isinstance(model, SearchModel):
            return self._cross_fitted(model)
        return self._held_out(*self.fit(model, False))

    def fit(self, model: Any, tags: str | bool) -> tuple[Fitted, bool]:
        """A blindfit model's record, and whether its folds split copies up."""
        if _is_fitted(model):
            return model.fitted_, False
        # An unlabelled row may have a copy among the labels, so a held-out row must be allowed one.
        splits, model = self._splits(), clone(model)
        model.tags = tags
        if copies_split := getattr(model, "cv", 0) is None and not getattr(model, "time_column", 0):
            model.set_params(cv=splits)
        with warnings.catch_warnings(action="ignore", category=BlindfitWarning):
            fitted = model.fit(self.X, self.y, at_random=self.at_random).fitted_
        for notice in fitted.overview.notices:  # The others concern a score, which is not stated.
            if notices.kind_of(notice) in _PASSED_ON:
                warnings.warn(notice, BlindfitWarning, stacklevel=4)
        return fitted, copies_split

    def _splits(self) -> list[tuple[Array, Array]]:
        strata = np.unique(self.labels, return_inverse=True)[1] * bool(self.classes)
        held_out = shuffled_folds(_FOLDS, strata, None, seed=0).held_out
        return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held_out]

    def predicted(self, model: Any) -> Array:
        """From a fitted `model`."""
        if isinstance(model, HoldsFitted):
            if model.fitted_.head.summary.agreement or model.fitted_.head.evidence.row_keys is None:
                raise InputError(
                    "This model does not know which rows it learned from, as it is a distilled "
                    "copy or from an old file. Give the original, or leave the model out."
                )
            return self._held_out(model.fitted_)
        outputs, sampled = self._outputs(model), self.labels[self.at_random[self.labelled]]
        if hasattr(model, "get_params") and self._repeats(outputs[self.at_random], sampled):
            warnings.warn(MODEL_KNOWS_LABELS, BlindfitWarning, stacklevel=4)
            return self._cross_fitted(model)
        return outputs

    def _repeats(self, outputs: Array, labels: Array) -> bool:
        """Whether the predictions are the labels, as after learning them by heart."""
        said = (
            np.array(self.classes, object)[outputs.argmax(axis=1)]
            if self.classes
            else outputs[:, 0]
        )
        return len(labels) >= _FEWEST_TO_FIT and bool((said == labels).all())

    def _held_out(self, fitted: Fitted, copies_split: bool = False) -> Array:
        outputs = held_out_outputs(fitted, self.X, self.labelled, copies_split)
        return self._placed(outputs, fitted.head.classes)

    def _cross_fitted(self, model: Any) -> Array:
        """A labelled row is predicted by the fold that lacks it, and any other by all folds."""
        rows, total, oof = np.flatnonzero(self.labelled), np.zeros(1), []
        folds = self._splits()
        for train, test in folds:
            labels = self.labels[train]
            if self.classes and len(set(labels)) == 1:  # Many classifiers refuse one class.
                outputs = self._placed(np.ones((len(self.labelled), 1)), labels[:1].tolist())
            else:
                outputs = self._outputs(
                    clone(model).fit(_safe_indexing(self.X, rows[train]), labels)
                )
            total = total + outputs
            oof.append(outputs[rows[test]])
        outputs = total / _FOLDS
        outputs[rows[np.concatenate([test for _, test in folds])]] = np.concatenate(oof)
        return outputs

    def _outputs(self, model: Any) -> Array:
        if not self.classes:
            return np.asarray(model.predict(self.X), float).reshape(len(self.labelled), 1)
        if hasattr(model, "predict_proba"):
            return self._placed(model.predict_proba(self.X), np.asarray(model.classes_).tolist())
        said, codes = np.unique(model.predict(self.X), return_inverse=True)
        return self._placed(codes[:, None] == np.arange(len(said)), said.tolist())

    def _placed(self, outputs: Array, own: Sequence[Any]) -> Array:
        """From a column for each of the model's `own` classes."""
        if not self.classes:
            return outputs
        places = {as_level(label): at for at, label in enumerate(self.classes)}
        for label in own:
            if places.setdefault(as_level(label), len(self.classes)) == len(self.classes):
                self.classes.append(label)
        placed = np.zeros((len(outputs), len(self.classes)))
        placed[:, [places[as_level(label)] for label in own]] = outputs
        return placed


def _default_model(y: Any, values: Array) -> SearchModel:
    labels = values[present(values)].tolist()
    is_text = any(isinstance(label, str | bool | np.bool_) for label in labels)
    is_text |= str(getattr(y, "dtype", "")).lower().startswith(("categor", "enum"))
    numbers = [number for number in map(as_number, labels) if number is not None]
    are_classes = is_text or not numbers or guess_task(numbers, is_shown=True)[0] != "regression"
    are_classes = are_classes and (is_text or all(number % 1 == 0 for number in numbers))
    return (BlindfitClassifier if are_classes else BlindfitRegressor)(random_state=0)


def _is_fitted(model: Any) -> bool:
    if isinstance(model, HoldsFitted):
        return "fitted_" in vars(model)
    if hasattr(model, "get_params"):
        try:
            check_is_fitted(model)
        except NotFittedError:
            return False
    return True


def _predicts_numbers(model: Any) -> bool:
    if isinstance(model, HoldsFitted) and _is_fitted(model):
        return not model.fitted_.head.classes
    if hasattr(model, "__sklearn_tags__") and is_regressor(model):
        return True
    return _is_fitted(model) and not hasattr(model, "classes_")


def _random_rows(at_random: Any, labelled: Array) -> Array:
    mask = np.zeros(len(labelled), bool)
    mask[labelled] = random_mask(False if at_random is None else at_random, labelled)
    if not mask.any() and not (labelled.all() and len(labelled)):
        raise InputError(
            "No labelled row was drawn at random, and chosen rows cannot say how common anything "
            "is. Label about 100 random rows, and mark them in at_random."
        )
    return mask


def groups_of(X: Any, by: Any, n_rows: int) -> tuple[list[Any], Array]:
    """The groups' values in order, and each row's position among them."""
    import pandas as pd

    if isinstance(by, str):
        frame = as_frame(X)
        if (at := match_names([by], frame.names or ())[0]) is None:
            raise InputError(
                f"X has no column {by!r} to count by. Name one of its columns, or give a value "
                "for each row."
            )
        by = frame.cells(at)
    values = aligned(by, "by", n_rows)
    has_value, codes = present(values), np.empty(n_rows, int)
    found, distinct = pd.factorize(pd.Index(values[has_value]), sort=True)
    numbers = [as_number(name) if isinstance(name, str) else None for name in distinct]
    order = np.arange(len(numbers)) if None in numbers else np.argsort(np.array(numbers))  # 9, 10
    codes[has_value], codes[~has_value] = order.argsort()[found], len(order)
    return distinct[order].tolist() + [None] * (not has_value.all()), codes


def _refuse_columns_of_the_labeller(X: Any, model: Any, at_random: Array, labelled: Array) -> None:
    """A labeller's notes make the model right on the random rows alone, which hides its errors."""
    is_known = isinstance(model, HoldsFitted) and _is_fitted(model)
    used = [column.name for column in model.fitted_.schema.columns] if is_known else None
    among_random, among_others, start = Counter[str](), Counter[str](), 0
    for frame in map(as_frame, X.read() if isinstance(X, Batches) else [X]):
        rows, start = slice(start, start + len(frame)), start + len(frame)
        for at, name in enumerate(frame.names or ()):
            if (used is None or name in used) and (cells := frame.cells(at)).ndim == 1:
                filled = present(cells)
                among_random[name] += int(filled[at_random[rows]].sum())
                among_others[name] += int(filled[~labelled[rows]].sum())
    n_random, n_others = at_random.sum(), (~labelled).sum()
    for name, own in among_random.items():
        chance = hypergeom.sf(own - 1, n_random + n_others, own + among_others[name], n_random)
        if chance < _RARE_CHANCE and own / n_random > 2 * among_others[name] / n_others:
            raise InputError(
                f"Column {name!r} is filled for {own / n_random:.0%} of the random rows, but for "
                f"{among_others[name] / n_others:.0%} of the unlabelled ones. If it was filled in "
                "while labelling, it would bias the count: leave it out (--drop), also of the "
                "model. If not, the rows marked as random are no random sample."
            )


def _warn_if_not_random(y: Array, outputs: Array, at_random: Array, classes: list[Any]) -> None:
    sample, others = outputs[at_random], outputs[~at_random]
    if (k := unfair_class(ScoredRows.of(y, sample, np.ones(len(y)), None), others)) is not None:
        notice = sample_not_random(classes[k], sample[:, k].mean(), others[:, k].mean())
        warnings.warn(notice, BlindfitWarning, stacklevel=4)
