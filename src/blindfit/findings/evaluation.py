"""A model's scores on labelled rows that it is given, alone or beside a rival's."""

import math
from dataclasses import dataclass
from typing import Any

from blindfit.findings.blocks import Grid, figure, interval
from blindfit.findings.estimate import Estimate, Gain
from blindfit.findings.summary import TO_BEAT, Summary


@dataclass(frozen=True)
class Score(Estimate):
    """`baseline` is the score of the best constant on the same rows."""

    baseline: float

    @property
    def cells(self) -> list[str]:
        return [
            self.metric,
            figure(self.value),
            interval(self.low, self.high),
            figure(self.baseline),
        ]


@dataclass(frozen=True)
class RivalScore:
    """Another model's score, and the first model's paired lead over it."""

    metric: str
    value: float
    gain: Gain


@dataclass(frozen=True)
class TargetScore:
    """`expected` is the estimate from training, if that has the same metric."""

    target: str
    n_rows: int
    score: Score
    expected: Estimate | None


def scores(found: list[Score], n_rows: int, summary: Summary, positive: object) -> Grid:
    remarks = [TO_BEAT, *[f"The positive class is {positive!r}."] * (positive is not None)]
    if summary.headline:
        expected = summary.headline.estimate
        span = interval(expected.low, expected.high)
        kind = "expected" if summary.is_measured else "guess at the"
        remarks.append(
            f"At training, the {kind} {expected.metric} was {figure(expected.value)} ({span})."
        )
    return Grid(
        f"Scores on {n_rows:,} labelled rows",
        ["metric", "score", "95% interval", "to beat"],
        [score.cells for score in found],
        (1, 2, 3),
        remarks,
    )


def scores_by_target(found: list[TargetScore]) -> Grid:
    rows = [
        [t.target, f"{t.n_rows:,}", *t.score.cells, figure(t.expected.value) if t.expected else ""]
        for t in found
    ]
    return Grid(
        "Scores on the labelled rows",
        ["target", "labels", "metric", "score", "95% interval", "to beat", "at training"],
        rows,
        (1, 3, 4, 5, 6),
        [TO_BEAT, "With one --target, there are all of its metrics and classes."],
    )


def comparison(own: list[Score], others: list[RivalScore], name: str, rival: str) -> Grid:
    rows = [
        [ours.metric, figure(ours.value), figure(theirs.value), *theirs.gain.cells]
        for ours, theirs in zip(own, others, strict=True)
    ]
    gain, verdict = others[0].gain, "neither model is clearly better"
    if gain.low > 0 or gain.high < 0:
        verdict = f"{name if gain.low > 0 else rival} is better"
    return Grid(
        f"Against {rival}, on the same rows",
        ["metric", "this", "other", "lead", "95% interval"],
        rows,
        (1, 2, 3, 4),
        [
            f"A lead above 0 favours {name}. If its interval holds 0, it may be chance.",
            f"By {others[0].metric}, {verdict}.",
        ],
    )


def representations(found: list[dict[str, Any]], metric: str) -> Grid:
    """From the rows of the frame that `compare` returns."""
    rows = []
    for position, row in enumerate(found):
        gain = Gain(row["gain"], row["gain_low"], row["gain_high"]).cells
        gain = gain if position and not math.isnan(row["gain"]) else ["", ""]
        scores = figure(row["score"]), interval(row["low"], row["high"])
        rows.append([row["candidate"], *scores, *gain, row["status"]])
    return Grid(
        "Representations, on the same rows with the same budget",
        ["representation", metric, "95% interval", "gain", "95% interval", "status"],
        rows,
        (1, 2, 3, 4),
        ["The gain is the lead over the first. If its interval holds 0, it may be chance."],
    )
