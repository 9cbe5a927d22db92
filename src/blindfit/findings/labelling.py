"""What a labelling job knows so far, in sentences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from blindfit.findings.blocks import figure, percent
from blindfit.findings.counts import TableCounts
from blindfit.findings.estimate import Estimate

_METRICS = {"rmse": "error (RMSE)", "roc_auc": "ROC AUC", "f1_macro": "mean F1"}
METRIC_OF = {"classification": "accuracy", "regression": "rmse", "tags": "f1_macro"}

COUNTS_ARE_GUESSES = (
    "No labelled row was drawn at random yet, so the counts are the model's guess. Label the rows "
    "from suggest(100, at_random=True)."
)
TABLE_HAS_GROWN = (
    "The table has grown since its random rows were drawn, so they are drawn again from all its "
    "rows. Every label still teaches the model."
)


@dataclass(frozen=True)
class RunningEstimate(Estimate):
    """An estimate during labelling, and what it rests on.

    Attributes:
        is_measured: False while the random rows are too few, and the value is a guess.
        n_random: The labelled rows that were drawn at random.
        n_skipped: Further rows that were drawn, and skipped. An accuracy's interval allows for
            the model being right on all of them, or on none.
    """

    is_measured: bool
    n_random: int
    n_skipped: int


@dataclass(frozen=True)
class Statement:
    """A figure under its title, with a few words beside it and sentences below."""

    title: str
    value: str
    beside: str
    lines: Sequence[str]
    warning: str = ""


@dataclass(frozen=True)
class Bar:
    name: str
    value: float
    low: float
    high: float
    text: str
    interval: str


@dataclass(frozen=True)
class CountChart:
    """A bar for each class's share, or none under a mean. `method` is a paragraph for a paper."""

    statement: Statement
    bars: Sequence[Bar]
    method: str


def score_statement(estimate: RunningEstimate, validation: str | None = None) -> Statement:
    """`validation` says which rows a finished model was measured on."""
    name, n = _METRICS.get(estimate.metric, estimate.metric.replace("_", " ")), estimate.n_random
    value, low, high = (_score(estimate, v) for v in (estimate.value, estimate.low, estimate.high))
    if not estimate.is_measured:
        few = "None" if not n else f"Only {n:,}"
        why = f"{few} of the labelled rows came from the random draw, so this can be far off."
        return Statement(f"A guess at the {name}", value, "not measured yet", [why])
    lines = [f"Measured on {n:,} rows drawn at random, for the quick model."]
    if validation is not None:
        lines = [f"Measured on {validation}.", "This is the figure to publish."]
    warning = skipped_random_rows(estimate.n_skipped, n) if estimate.n_skipped else ""
    if warning and estimate.metric == "accuracy":
        warning += " Until then, the interval allows for any answer on them."
    return Statement(f"Expected {name}", value, f"95% interval {low} to {high}", lines, warning)


def no_score_statement(task: str, fewest: int) -> Statement:
    name = _METRICS.get(METRIC_OF[task], METRIC_OF[task])
    kinds = {"regression": "values", "tags": "that differ"}.get(task, "classes")
    waiting = f"It takes {fewest} labels, with at least two {kinds}."
    return Statement(f"Expected {name}", "", "", [waiting])


def margin_after_check(estimate: RunningEstimate, margin: float) -> str:
    """`margin` is half of the interval's width."""
    if estimate.metric in ("accuracy", "f1_macro"):
        return f"about \N{PLUS-MINUS SIGN}{100 * margin:.{int(margin < 0.02)}f} points"
    return f"about \N{PLUS-MINUS SIGN}{figure(margin, 2)}"


def count_chart(counts: TableCounts, n_skipped: int) -> CountChart:
    whole = counts.whole
    lines = [f"From {whole.n_random:,} rows drawn at random, with 95% intervals."]
    lines = ["Every row has a label."] if whole.n_labelled == whole.n_rows else lines
    if not counts.classes:
        low, high = whole.low[0], whole.high[0]
        beside = f"{figure(low)} to {figure(high)}" if math.isfinite(low) and low < high else ""
        title = f"The mean of all {whole.n_rows:,} rows"
        statement = Statement(title, figure(whole.value[0]), beside, lines)
        return CountChart(statement, [], method_with_skips(counts, n_skipped))
    bars = []
    for at in counts.commonest_first():
        value, low, high = (float(ends[at]) for ends in (whole.value, whole.low, whole.high))
        span = "exact" if low == high else f"{_share(low)[:-1]}\N{EN DASH}{_share(high)}"
        bars.append(Bar(str(counts.classes[at]), value, low, high, _share(value), span))
    statement = Statement(f"Shares of all {whole.n_rows:,} rows", "", "", lines)
    return CountChart(statement, bars, method_with_skips(counts, n_skipped))


def method_with_skips(counts: TableCounts, n_skipped: int) -> str:
    if not n_skipped:
        return counts.method()
    effect = (
        "the intervals were widened to allow for any label on them"
        if counts.classes
        else "the mean assumes that they are like the others"
    )
    return f"{counts.method()} We could not label {n_skipped:,} more sampled row(s), and {effect}."


def search_statement(
    name: str, n_found: int, n_read: int, most_missed: int, is_done: bool, target: float
) -> Statement:
    """`is_done` says that the recall `target` is assured."""
    recall = math.floor(100 * n_found / max(n_found + most_missed, 1))
    if not n_found and most_missed:
        assured = "Until one turns up, the rows come at random. A search for one is quicker."
    elif most_missed:
        assured = (
            f"That is at least {recall}% of them, with 95% confidence: at most {most_missed:,} "
            f"more {'is' if most_missed == 1 else 'are'} among the unread rows."
        )
    else:
        assured = "That is all of them, with 95% confidence."
    advice = "You may stop" if is_done else f"Read on, until {target:.0%} are assured"
    beside = f"found in {n_read:,} row{'s' * (n_read != 1)} read"
    return Statement(f"Finding {name}", f"{n_found:,}", beside, [assured, advice])


def _score(estimate: Estimate, value: float) -> str:
    return f"{value:.0%}" if estimate.metric in ("accuracy", "f1_macro") else figure(value, 3)


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 or not share else percent(share)


def skipped_random_rows(n_skipped: int, n_random: int) -> str:
    return (
        f"{n_skipped:,} of the {n_skipped + n_random:,} rows drawn at random "
        f"{'was' if n_skipped == 1 else 'were'} skipped, so the score describes only rows like "
        "those that got a label. Label them if you can."
    )


def may_be_amounts(n_numbers: int) -> str:
    return (
        f"The labels are {n_numbers:,} different whole numbers, and are taken as classes. If they "
        "are amounts, give them as floats, or start with task='regression'."
    )


def rows_have_changed(n_labels: int) -> str:
    return (
        f"{n_labels:,} label(s) in the labels file are for rows that have changed or are not in X, "
        "and are not used. They stay in the file."
    )
