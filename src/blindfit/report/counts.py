"""How common each class is, or a number's mean, in the table that the model was fitted on."""

import numpy as np

from blindfit.findings.blocks import Grid
from blindfit.findings.counts import TableCounts
from blindfit.model.class_shares import counted_shares, may_leak
from blindfit.model.counting import count_rows
from blindfit.model.fitted import Fitted, Head
from blindfit.model.held_out import held_out_outputs
from blindfit.report.drawing import BLUE, INK, Panel, Picture, canvas, picture, short_names
from blindfit.report.given import Given

_MOST_BARS = 26


def count_panels(head: Head, given: Given | None) -> list[Panel]:
    """Nothing, unless some of the labelled rows were drawn at random."""
    if (at_random := head.evidence.at_random) is None or not at_random.any():
        return []
    found = _of_given(head, given) if given else None
    if found is None and not head.classes:
        reason = (
            "A model keeps no amounts, so this needs the table that it was fitted on. Give that as "
            "--data, with its labels, or run `blindfit count`."
        )
        return [Grid("The mean is not counted", (), (), remarks=[reason])]
    return _panels(found or counted_shares(head))


def tag_count_panels(fitted: Fitted) -> list[Panel]:
    """The same for all tags together, from the model's sample of the unlabelled rows."""
    masks = [head.evidence.at_random for head in fitted.heads]
    if not all(mask is not None and mask.any() for mask in masks):
        return []
    return _panels(TableCounts.of_tags({h.name: counted_shares(h) for h in fitted.heads}))


def _panels(found: TableCounts) -> list[Panel]:
    method = Grid("The method, for a paper", (), (), remarks=[found.method()])
    return [*([_bars(found)] if found.classes else []), found.grid(), method]


def _of_given(head: Head, given: Given) -> TableCounts | None:
    """If the given rows are the training table, every one of them can be predicted."""
    known, summary = head.evidence, head.summary
    here, among_labelled = given.training_rows
    is_whole = len(given.y) == summary.n_labelled + summary.n_unlabeled
    if not is_whole or not np.array_equal(among_labelled, np.arange(len(known.y))):
        return None
    y, at_random = np.full(len(given.y), np.nan), np.zeros(len(given.y), bool)
    y[here], at_random[here] = known.y if head.classes else given.y[here], known.at_random
    if np.isnan(y[here]).any():
        return None
    outputs = np.zeros((len(y), head.target.n_outputs))
    if has_model := not may_leak(head):
        outputs = held_out_outputs(given.fitted, given.X, ~np.isnan(y))
    whole = count_rows(y, outputs if head.classes else outputs[:, 0], at_random)
    return TableCounts(head.classes, whole, has_model=has_model)


def _bars(found: TableCounts) -> Picture:
    shown, whole = found.commonest_first()[:_MOST_BARS], found.whole
    share, low, high = whole.value[shown], whole.low[shown], whole.high[shown]
    figure, axes = canvas(0.9 + 0.3 * len(shown))
    places = np.arange(len(shown))
    axes.barh(places, share, 0.62, color=BLUE, alpha=0.55)
    axes.errorbar(share, places, xerr=[share - low, high - share], fmt="none", color=INK, capsize=3)
    axes.set_yticks(places, short_names([found.classes[at] for at in shown], 22))
    axes.xaxis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
    axes.tick_params(axis="y", length=0)
    axes.set(xlim=(0, None), ylim=(len(shown) - 0.5, -0.5), xlabel="share of all rows")
    caption = f"From {whole.n_random:,} random rows. The lines are {found.level} intervals."
    if len(shown) < len(found.classes):
        caption += f" These are the commonest {len(shown)} of {len(found.classes):,}."
    return picture(figure, f"{found.noun.capitalize()} shares", caption)
