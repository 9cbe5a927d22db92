"""What a user should know of a fit or a prediction, each with what to do about it."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

from blindfit.findings.blocks import listed
from blindfit.tables.cells import shown

_Values = ParamSpec("_Values")


class Notice(str):
    """A notice's words, with its `kind`, by which code tells it from the others."""

    __slots__ = ("kind",)
    kind: str

    def __new__(cls, words: str, kind: str = "") -> "Notice":
        notice = super().__new__(cls, words)
        notice.kind = kind
        return notice


def kind_of(notice: str) -> str:
    """Empty for a remark on how a table was read, which is only text."""
    return notice.kind if isinstance(notice, Notice) else ""


def _notice(word: Callable[_Values, str]) -> Callable[_Values, Notice]:
    """The function's name is the kind, and its arguments are the values."""

    @wraps(word)
    def make(*values: _Values.args, **named: _Values.kwargs) -> Notice:
        return Notice(word(*values, **named), word.__name__)

    return make


# The labels


@_notice
def small_classes(counts: dict[Any, int]) -> str:
    named = listed([f"{shown(label)} ({count})" for label, count in counts.items()])
    return (
        f"Too few labelled rows to score {'class' if len(counts) == 1 else 'classes'} {named}. "
        "Every class is kept, but the estimate says little about these: label more of their "
        "rows, or merge them with another class."
    )


@_notice
def leaking_columns(names: Sequence[str]) -> str:
    named = listed([shown(name) for name in names])
    subject = (
        f"Column {named} alone predicts" if len(names) == 1 else f"Columns {named} each predict"
    )
    return (
        f"{subject} the target almost perfectly. If that was recorded after the outcome or made "
        "from it, the score is false: drop it (--drop) and fit again."
    )


@_notice
def unfair_sample(label: Any, among_labelled: float, in_pool: float) -> str:
    return (
        f"The labelled rows are no fair sample: on average the model gives {shown(label)} "
        f"{among_labelled:.1%} among them, and {in_pool:.1%} among the unlabelled rows. Scores and "
        "probabilities may not hold for new rows. Give the true class shares, or have them "
        "estimated: `decide --class-shares` (with_class_shares in Python)."
    )


# Predicting


@_notice
def unfamiliar_rows(count: int, n_rows: int) -> str:
    return (
        f"{count:,} of {n_rows:,} rows are unlike the training rows, so the estimate and the "
        "error bars may not hold for them. Check their units and columns, or label some and fit "
        "again."
    )


@_notice
def classes_in_every_set(coverage: float, needed: int, counts: dict[Any, int]) -> str:
    named = listed([f"{shown(label)} ({count})" for label, count in counts.items()])
    return (
        f"A coverage of {coverage:g} within a class takes {needed:,} of its labels. These have too "
        f"few, and are in every set: {named}. Label more of their rows, or ask for less coverage."
    )


@_notice
def classes_left_out_of_sets(coverage: float, covered: dict[Any, tuple[int, int]]) -> str:
    named = [f"{shown(label)} in {k:,} of its {n:,} rows" for label, (k, n) in covered.items()]
    return (
        f"The coverage of {coverage:g} is an average over all rows. Among the labelled rows, the "
        f"sets hold {listed(named)}. To cover each class, give --by-class (by_class=True in "
        "Python)."
    )


# Evaluating


@_notice
def seen_rows(count: int, n_rows: int, model: str) -> str:
    return (
        f"{count:,} of these {n_rows:,} rows were in the training data of {model}, so its scores "
        "may be too good. Evaluate on rows that it has not seen."
    )


@_notice
def targets_without_labels(names: Sequence[str]) -> str:
    return f"No row has a label of {', '.join(map(repr, names))}."


@_notice
def other_classes(model: str, n_classes: int, rival: str, n_rival_classes: int) -> str:
    return (
        f"{model} has {n_classes:,} classes, and {rival} has {n_rival_classes:,}. Each gets every "
        "row of a class that it lacks wrong."
    )


@_notice
def scorer_not_stored(name: str) -> str:
    return (
        f"The model was fitted for a scorer of your own ({name}), which its file does not hold. "
        "These are the built-in metrics."
    )


# Distilling


@_notice
def few_rows_to_copy(n_rows: int) -> str:
    return (
        f"The copy saw only {n_rows:,} real rows, and may differ from the original on rows unlike "
        "them. Give more; they need no labels."
    )


@_notice
def class_lost_by_copy(label: Any, n_rows: int, n_kept: int) -> str:
    return (
        f"Of the {n_rows:,} held-back rows that the original labels {shown(label)}, the copy "
        f"agrees on only {n_kept:,}. Give more such rows, or keep the original."
    )


@_notice
def validation_rows_unchecked() -> str:
    return (
        "The original cannot recognise its training rows. If some validation rows are among "
        "them, the estimate and the error bars flatter the copy."
    )


@_notice
def validation_rows_seen(count: int) -> str:
    return f"{count:,} validation rows were left out, since the original learned from them."
