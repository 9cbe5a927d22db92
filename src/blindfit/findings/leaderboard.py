"""Which methods a fit tried, and which it kept."""

from blindfit.findings.blocks import Grid, figure, interval
from blindfit.findings.summary import Standing, Summary


def leaderboard(summary: Summary) -> Grid:
    rows = [
        [
            row.with_status,
            _score(row),
            f"{row.weight:.0%}" if row.weight > 0 else "",
        ]
        for row in summary.leaderboard
    ]
    return Grid(
        "The methods that were tried",
        ["method", "score", "weight"],
        rows,
        (1, 2),
        [
            f"The score is {summary.compared_by} on all held-out labels, with its 95% interval. It "
            "only compares the methods. The weight is a method's share of the model.",
            *_best_representation(summary),
        ],
    )


def _score(row: Standing) -> str:
    span = interval(row.low, row.high)
    return figure(row.score) + f" ({span})" * bool(span)


def _best_representation(summary: Summary) -> list[str]:
    def in_words(name: str | None) -> str:
        words = summary.representations.get(name or "", repr(name))
        return words if words in (name, repr(name)) else f"{words} ({name!r})"

    if summary.representation is None or not summary.learned:
        return []
    kind = " that learned from the labels alone" * (summary.unlabeled_gain is not None)
    sentence = f"The best method{kind} worked on {in_words(summary.representation)}."
    if (gain := summary.representation_gain) is None:
        return [sentence]
    lead = "ahead of" if gain.low > 0 else "not clearly ahead of"
    rival = in_words(summary.rival_representation)
    return [f"{sentence} It was {lead} the best on {rival}: {summary.compared_by} {gain}."]
