"""What a fit of several targets found."""

from dataclasses import dataclass
from typing import Self

from blindfit.search.summary import Summary
from blindfit.tables.cells import shown


@dataclass(frozen=True)
class SeveralSummary:
    """`targets` holds each one's own summary, by its name.

    `n_labelled` counts the rows with any label. A notice about only some targets names them.
    """

    targets: dict[str, Summary]
    n_labelled: int
    n_unlabeled: int
    seconds: float
    stores_rows: bool
    n_stored_rows: int
    interrupted: bool
    notices: tuple[str, ...]

    @classmethod
    def of(cls, targets: dict[str, Summary], n_labelled: int) -> Self:
        each, concerned = list(targets.values()), dict[str, list[str]]()
        for name, summary in targets.items():
            for notice in summary.notices:
                concerned.setdefault(notice, []).append(shown(name))
        notices = (
            notice if len(names) == len(each) else f"For {', '.join(names)}: {notice}"
            for notice, names in concerned.items()
        )
        return cls(
            targets,
            n_labelled,
            each[0].n_unlabeled,
            max(summary.seconds for summary in each),
            any(summary.stores_rows for summary in each),
            max(summary.n_stored_rows for summary in each),
            any(summary.interrupted for summary in each),
            tuple(notices),
        )

    def findings(self) -> list[str]:
        """Each target's estimate in plain words, and then the verdict."""
        each = (f"{shown(name)}: {own.findings()[0]}" for name, own in self.targets.items())
        return [*each, self.verdict]

    @property
    def verdict(self) -> str:
        idle = [shown(name) for name, summary in self.targets.items() if not summary.learned]
        if not idle:
            return "For every target, the model is clearly better than ignoring the columns."
        names = "any target" if len(idle) == len(self.targets) else ", ".join(idle)
        return (
            f"Nothing was learned of {names}: the model is not clearly better there than one that "
            "ignores the columns. Check those labels, or label more rows."
        )
