"""What a user should know of a fit or a prediction, each with what to do about it."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

from blindfit.findings.blocks import listed
from blindfit.tables.cells import shown

_Values = ParamSpec("_Values")
_SHUFFLED = "The folds are shuffled, so the estimate may flatter what the model does on later rows"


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


def of_target(name: str | None, notice: str) -> Notice:
    """The notice, about one of several targets."""
    return Notice(f"For {shown(name)}: {notice}", kind_of(notice))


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
def classes_not_named(labels: Sequence[Any]) -> str:
    return (
        f"The labels have classes that you did not name: {listed([shown(k) for k in labels])}. "
        "They are learned too. If one is another spelling of a named class, correct it."
    )


@_notice
def classes_without_labels(names: Sequence[Any]) -> str:
    return (
        f"No row is labelled {listed([shown(name) for name in names])}, so the model never gives "
        "that answer. Label a few such rows."
    )


@_notice
def hints_name_no_class(column: str, n_odd: int, n_read: int, example: str | None) -> str:
    if not n_odd:
        return f"Column {column!r} has no hints. Check that it is the right column."
    such = f", such as {shown(example)}," if example else ""
    return (
        f"In {column!r}, {n_odd:,} of {n_odd + n_read:,} hints{such} do not name exactly one "
        "class, so they count as blank. If they mean a class, spell them as it is spelled."
    )


@_notice
def tags_left_out(tags: Sequence[str], most: int) -> str:
    return (
        f"A model takes at most {most} tags, so it leaves out the rarest: "
        f"{listed([shown(tag) for tag in tags])}. Merge some tags, or fit several models."
    )


@_notice
def unknown_tags(tags: Sequence[str]) -> str:
    named = listed([shown(tag) for tag in tags])
    return f"The model has no tag {named}, so it never gives that, and no figure counts it."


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


@_notice
def missing_spelled_as_class(label: Any, count: int) -> str:
    return (
        f"{count:,} rows have the label {shown(label)}, which is learned as a class. "
        "If they are unlabelled, leave their labels empty (None or NaN in Python) and "
        "fit again."
    )


@_notice
def nearly_all_classes_differ(n_rows: int, n_classes: int) -> str:
    return (
        f"The {n_rows:,} labelled rows have {n_classes:,} different classes. If the "
        "target is an id, a name or an amount, choose another column or use regression."
    )


@_notice
def one_class_only() -> str:
    return "Every labelled row is in one class, so all rows get it. Label the other."


@_notice
def index_in_another_order(name: str) -> str:
    return (
        f"X and {name} have the same index in different orders, and were paired by position. To "
        f"pair them by index, give {name}.loc[X.index]."
    )


@_notice
def columns_seldom_filled(names: Sequence[str], fewest_rows: int) -> str:
    return (
        f"Left out, since fewer than {fewest_rows} rows have a value of their own, which the "
        f"model would give away: {listed([shown(name) for name in names], 5)}."
    )


@_notice
def class_not_sampled(label: Any, n_rows: int) -> str:
    return (
        f"None of the {n_rows:,} rows drawn at random is {shown(label)}, so it is not known how "
        "much of that class the model finds. Draw more with `blindfit suggest --check`."
    )


@_notice
def labels_not_marked(count: int) -> str:
    return (
        f"{count:,} labels do not say whether their rows were drawn at random, so they teach the "
        "model but do not measure it. If they are a random sample, give --at-random."
    )


@_notice
def drawn_rows_skipped(count: int, file: str) -> str:
    return (
        f"{file} skips {count:,} of its rows that were drawn at random. The figures then hold only "
        "for rows like those that got a label. Label them too, if you can."
    )


@_notice
def tuned_left_out(names: Sequence[str]) -> str:
    return (
        f"The settings of {listed([shown(name) for name in names])} were tuned on labels, which "
        "flatters its score. The estimate is made without it, so the model may be a little better."
    )


# The folds


@_notice
def folds_split_groups() -> str:
    return (
        "cv trains on and scores rows of one group, so the estimate may be too good. Use a "
        "count of folds, or a splitter such as GroupKFold."
    )


@_notice
def copies(n_copies: int, are_split_up: bool) -> str:
    effect = "They were kept in one fold, so they do not flatter the estimate; remove them"
    if are_split_up:
        effect = "The folds split them up, which flatters the estimate. Remove them"
    return (
        f"{n_copies:,} labelled rows are copies of others: equal or nearly so, or with the "
        f"same id, text, picture or measurement. {effect} if they are a mistake."
    )


@_notice
def drift_along(name: str) -> str:
    return (
        f"The target, or how it depends on the columns, changes along {shown(name)}. "
        f"{_SHUFFLED}: to score on those, give it as --time (time_column in Python)."
    )


@_notice
def drift_down_the_rows() -> str:
    return (
        "The target, or how it depends on the columns, changes from the first rows to the "
        f"last. {_SHUFFLED}: if the rows are in time order, give --time and a column of times "
        "(cv=TimeSeriesSplit() in Python)."
    )


@_notice
def study_on_old_folds() -> str:
    return (
        "The stored study's folds split up rows of one sample, which flatters its scores. To keep "
        "such rows together, start a new study under another path."
    )


# The unlabelled rows


@_notice
def strangers_in_pool(share: float) -> str:
    return (
        f"{share:.0%} of the unlabelled rows are unlike any labelled row, and were left "
        "out. Check their units and source; if new rows will be like them, label some."
    )


@_notice
def pool_differs() -> str:
    return (
        "The unlabelled rows differ on average from the labelled ones. If new rows will be "
        "like them, the estimate may not hold: label a random sample of them."
    )


@_notice
def pool_has_other_shares() -> str:
    return (
        "The classes seem to have other shares among the unlabelled rows than among the labelled "
        "ones. If new rows will be like them, label a random sample of them."
    )


@_notice
def no_earlier_pool() -> str:
    return (
        "Too few unlabelled rows are known to be earlier than the rows that were scored, so it "
        "cannot be tested whether self-training on them helps, and it was left out."
    )


# The search, the recipes and the studies


@_notice
def no_column_varies() -> str:
    return "No column varies over the labelled rows, so the model is a constant."


@_notice
def library_missing(module: str, error: str) -> str:
    return (
        f"{module} could not be loaded ({error[:100]}), so it was left out. On "
        "macOS, run `brew install libomp`."
    )


@_notice
def interrupted() -> str:
    return "The fit was interrupted: this is the best model so far."


@_notice
def candidate_failed(failure: str) -> str:
    return f"Candidate {failure.rstrip('.')}. The fit went on without it."


@_notice
def nothing_finished() -> str:
    return "No candidate finished, so the model is a constant. Raise time_limit."


@_notice
def ended_early(n_passes: int, n_idle: int, smallest_gain: float) -> str:
    reason = f"the last {n_idle} each lowered the validation error by under {smallest_gain:.1%}"
    return (
        f"The search ended before the time limit, after {n_passes} passes of further settings: "
        f"{reason if n_idle else 'more would add size and little else'}. More labels "
        "would help more than more time."
    )


@_notice
def estimate_of_one_net(n_nets: int, as_selected: float) -> str:
    return (
        f"The estimate is the accuracy of one fold net, chosen without the row it is scored "
        f"on. The vote of {n_nets} nets is usually better; score it on new labelled rows "
        f"to know. The fold scores that the nets were selected on ({as_selected:.3f}) "
        "are too high."
    )


@_notice
def extra_rows_unused() -> str:
    return "The extra rows were not used. Only 'whole' and 'joined' use them."


@_notice
def study_interrupted(n_trials: int) -> str:
    return f"Interrupted: this is the best of {n_trials} trials."


@_notice
def weights_not_taken(name: str) -> str:
    return f"{name} takes no sample weights, so it was fitted without."


# Predicting


@_notice
def unknown_category(name: str, count: int, n_rows: int, example: str) -> str:
    return (
        f"Column {name!r}: {count:,} of {n_rows:,} rows have a category that the "
        f"model does not know, such as {shown(example)}. It counts as "
        "missing. Check its spelling, or label such rows and fit again."
    )


@_notice
def unfamiliar_rows(count: int, n_rows: int) -> str:
    return (
        f"{count:,} of {n_rows:,} rows are unlike the training rows, so the estimate and the "
        "error bars may not hold for them. Check their units and columns, or label some and fit "
        "again."
    )


@_notice
def batch_has_shifted(
    n_rows: int,
    target: str | None,
    confidence: tuple[float, float] | None,
    share: tuple[Any, float, float] | None,
) -> str:
    signs = []
    if confidence:
        before, now = confidence
        signs += [f"the model's mean confidence has fallen from {before:.0%} to {now:.0%}"]
    if share:
        label, before, now = share
        signs += [f"{shown(label)} has gone from {before:.0%} to {now:.0%} of the predictions"]
    return (
        f"These {n_rows:,} rows differ from the training table by more than chance"
        f"{'' if target is None else f', for {shown(target)}'}: {', and '.join(signs)}. The "
        "estimate may not hold for them. To check, label about 50 of them at random and give "
        "those to `blindfit evaluate` (score in Python)."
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
