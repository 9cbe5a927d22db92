"""How far several labellers agree, and the rows on which they do not."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from blindfit.findings.blocks import Block, Grid, Section, listed
from blindfit.findings.notices import Notice
from blindfit.tables.cells import shown

KIND = "agreement"
"""That of every notice from here."""
FEWEST_ROWS = 5
"""On fewer shared rows, a coefficient of agreement is not worked out."""
_ROUGH_BELOW, _POOR_BELOW = 30, 0.2
_MOST_IN_NOTICES, _MOST_IN_GRID = 3, 10


@dataclass(frozen=True)
class Pair:
    """Two files, on the rows that both label. A figure that does not apply or exist is None."""

    first: str
    second: str
    n_rows: int
    share_equal: float
    kappa: float | None = None
    concordance: float | None = None
    mean_absolute_difference: float | None = None

    @property
    def coefficient(self) -> float | None:
        return self.concordance if self.kappa is None else self.kappa

    @property
    def caveat(self) -> str:
        if self.n_rows < FEWEST_ROWS:
            return "too few rows to allow for chance"
        if self.coefficient is None:
            return "all of these labels are alike, so chance cannot be allowed for"
        if self.n_rows < _ROUGH_BELOW:
            return "rough, on so few rows"
        if self.coefficient < _POOR_BELOW:
            return "little better than chance: check that both use the same rows and labels"
        return ""

    def sentence(self) -> str:
        figures = [f"Cohen's kappa {self.kappa:.2f}"] if self.kappa is not None else []
        if self.concordance is not None:
            figures.append(f"concordance {self.concordance:.2f}")
        if self.mean_absolute_difference is not None:
            figures.append(f"mean absolute difference {self.mean_absolute_difference:.4g}")
        details = "; ".join(filter(None, [*figures, self.caveat]))
        return (
            f"{self.first} and {self.second} agree on {round(self.share_equal * self.n_rows):,} of "
            f"the {_count(self.n_rows, 'row')} that both label ({details})."
        )


@dataclass(frozen=True)
class GivenLabel:
    """`place` is the file with the line, or with the row where it has no lines."""

    label: str
    file: str
    place: str


@dataclass(frozen=True)
class Conflict:
    """A row, by its place and any id, with its differing labels and the one that is `used`."""

    row: str
    id: str | None
    labels: Sequence[GivenLabel]
    used: str

    @property
    def name(self) -> str:
        return self.id or self.row


@dataclass(frozen=True)
class Agreement:
    """Pairs are compared as they labelled, before any correction. `conflicts` are still open.

    `overruled` says for each file how many rows had their label changed or decided by it.
    """

    target: str | None
    of_numbers: bool
    pairs: Sequence[Pair]
    conflicts: Sequence[Conflict]
    overruled: Mapping[str, int]

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "of_numbers"}

    def notices(self, command: str) -> list[str]:
        """For a command with another job. `command` compares the same files."""
        lines = [pair.sentence() for pair in self.pairs[:_MOST_IN_NOTICES]]
        if (more := len(self.pairs) - len(lines)) > 0:
            lines.append(f"`blindfit agreement` compares {_count(more, 'more pair')} of files.")
        lines += self._corrections()
        if self.conflicts:
            sheet = _free_name(command)
            rows = [
                f"{each.name} ({', '.join(f'{shown(k.label)} in {k.place}' for k in each.labels)})"
                for each in self.conflicts[:_MOST_IN_NOTICES]
            ]
            rows += [""] * (len(self.conflicts) - len(rows))
            lines += [
                f"Labels conflict on {self._disputed}: {listed(rows, _MOST_IN_NOTICES)}.",
                f"{_MEANWHILE} To settle them, fill in the sheet from `{command} -o {sheet}` and "
                f"add `--corrections {sheet}`. If one of the files corrects the others, give it "
                "as --corrections instead.",
            ]
        return [Notice(line, KIND) for line in lines]

    def method(self) -> list[str]:
        """For a paper, whose figures rest on these labels."""
        said = (
            f"The labellers disagreed on {_count(len(self.conflicts), 'row')}, which got the "
            "majority's label, with ties broken at random."
        )
        return [said] * bool(self.conflicts)

    def blocks(self) -> list[Block]:
        alone = Section("Agreement", ["No row was labelled independently in two files."])
        corrections = Section("Corrections", self._corrections())
        settled = Section("Conflicts", ["There are none."])
        return [
            self._pairs() if self.pairs else alone,
            corrections,
            self._conflicts() if self.conflicts else settled,
        ]

    @property
    def _disputed(self) -> str:
        return _count(len(self.conflicts), "row") + f" of {shown(self.target)}" * bool(self.target)

    def _corrections(self) -> list[str]:
        return [
            f"{file} overrules other labels on {_count(count, 'row')}."
            for file, count in self.overruled.items()
        ]

    def _pairs(self) -> Grid:
        rows = [
            [
                f"{pair.first} and {pair.second}",
                f"{pair.n_rows:,}",
                f"{pair.share_equal:.0%}",
                "" if pair.coefficient is None else f"{pair.coefficient:.2f}",
                *[f"{pair.mean_absolute_difference or 0:.4g}"] * self.of_numbers,
                pair.caveat,
            ]
            for pair in self.pairs
        ]
        figures = ["concordance", "mean absolute difference"] if self.of_numbers else ["kappa"]
        name = "Lin's concordance" if self.of_numbers else "Cohen's kappa"
        remarks = [f"{name} is 1 for full agreement, and 0 for what chance would give."]
        remarks += ["These figures are from before the corrections."] * bool(self.overruled)
        headings = ["files", "shared rows", "equal", *figures, ""]
        return Grid("Agreement", headings, rows, range(1, len(headings) - 1), remarks)

    def _conflicts(self) -> Grid:
        rows = [
            ["" if at else each.name, given.label, given.place]
            for each in self.conflicts[:_MOST_IN_GRID]
            for at, given in enumerate(each.labels)
        ]
        more = [f"These are the first {_MOST_IN_GRID}."] * (len(self.conflicts) > _MOST_IN_GRID)
        title = f"Conflicts on {self._disputed}"
        return Grid(title, ["row", "label", "where"], rows, (), [*more, _MEANWHILE])


def agreement_json(each: Iterable[Agreement]) -> dict[str, Any]:
    """For a command's JSON: an entry for each target that has rows with several labels."""
    entries = [own.as_json() for own in each if own.pairs or own.conflicts or own.overruled]
    return {"agreement": entries} if entries else {}


_MEANWHILE = (
    "Until a conflict is settled, its row takes the label that most files give it, and a tie is "
    "drawn by lot. Leaving such rows out would flatter the figures."
)


def _free_name(command: str) -> str:
    """A second round of conflicts must not go to the first round's sheet."""
    names = (f"conflicts{f'-{number}' * (number > 1)}.csv" for number in itertools.count(1))
    return next(name for name in names if name not in command)


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
