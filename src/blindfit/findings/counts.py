"""Counted shares or means: their table, and the paragraph that says how they were found."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.findings.blocks import Grid, figure, listed, percent
from blindfit.tables.cells import shown

_MOST_LINES, _FEW_RANDOM = 120, 10
MODEL_KNOWS_LABELS = (
    "The model is right on every random row, so it may have learned their labels. To keep the "
    "count fair, copies of it were fitted again, each without the rows that it predicts."
)


@dataclass(frozen=True, eq=False)
class Counts:
    """Shares or a mean, for one set of rows.

    Attributes:
        value: Each class's share, or one mean. `low` and `high` are the ends of its interval.
        n_random: How many of the labelled rows were drawn at random. With none, `value` is the
            model's guess, and the interval holds all that is possible.
    """

    value: Array
    low: Array
    high: Array
    n_rows: int
    n_labelled: int
    n_random: int


@dataclass(frozen=True, eq=False)
class TableCounts:
    """The counts of a whole table, and of each of its groups.

    Attributes:
        classes: Empty for a number.
        groups: By the value that a group's rows share, which is None where they have none.
        has_model: False if the labels were too few to fit one, and were counted as they are.
        n_predicted: How many unlabelled rows were predicted, if only a sample of them was.
    """

    classes: Sequence[Any]
    whole: Counts
    confidence: float = 0.95
    groups: dict[Any, Counts] = field(default_factory=dict)
    has_model: bool = True
    n_predicted: int | None = None
    noun: str = "class"

    @classmethod
    def of_tags(cls, each: Mapping[Any, "TableCounts"]) -> "TableCounts":
        """From each tag's counts, whose second class is the rows that have it."""

        def together(parts: list[Counts]) -> Counts:
            value, low, high = np.array([(c.value[1], c.low[1], c.high[1]) for c in parts]).T
            return replace(parts[0], value=value, low=low, high=high)

        first = max(found := list(each.values()), key=lambda own: own.has_model)
        groups = {name: together([own.groups[name] for own in found]) for name in first.groups}
        whole = together([own.whole for own in found])
        return replace(first, classes=list(each), whole=whole, groups=groups, noun="tag")

    @property
    def level(self) -> str:
        return f"{100 * self.confidence:g}%"

    def records(self, by_group: bool) -> list[dict[str, Any]]:
        """One for each class or mean: of each group, or else of the whole table."""
        if not by_group:
            return list(self._records(self.whole))
        return [
            {"group": name} | record
            for name, counts in self.groups.items()
            for record in self._records(counts)
        ]

    def as_json(self) -> dict[str, Any]:
        def part(counts: Counts) -> dict[str, Any]:
            sizes = {name: getattr(counts, name) for name in ("n_rows", "n_labelled", "n_random")}
            return sizes | {"counts": list(self._records(counts))}

        groups = [{"group": name} | part(counts) for name, counts in self.groups.items()]
        rest = {"groups": groups, "confidence": self.confidence, "method": self.method()}
        return part(self.whole) | rest

    def grid(self, target: str | None = None) -> Grid:
        """The whole table, the commonest class first."""
        what = f"The share of each {self.noun}" if self.classes else "The mean"
        title = f"{what}{f' of {target!r}' if target else ''} in all {self.whole.n_rows:,} rows"
        rows, headings = self._cells(self.whole), self._headings()
        remarks = _left_out(rows) + self._endless([self.whole])
        remarks += ["A row may have several tags, so the shares need not add up to 100%."] * (
            self.noun == "tag"
        )
        return Grid(title, headings, rows[:_MOST_LINES], _last_two(headings), remarks)

    def grid_by(self, column: str) -> Grid:
        rows, headings = [], [column, "rows", "at random", *self._headings()]
        for name, counts in self.groups.items():
            lead = [_group_name(name), f"{counts.n_rows:,}", f"{counts.n_random:,}"]
            for cells in self._cells(counts):
                rows.append([*lead, *cells])
                lead = ["", "", ""]
        remarks = _left_out(rows) + self.cautions() + self._endless(list(self.groups.values()))
        return Grid(
            f"By {column!r}", headings, rows[:_MOST_LINES], (1, 2, *_last_two(headings)), remarks
        )

    def cautions(self) -> list[str]:
        """On the groups whose figures rest on little or nothing."""
        open_groups = {name: c for name, c in self.groups.items() if c.n_labelled < c.n_rows}
        none = [_group_name(name) for name, c in open_groups.items() if not c.n_random]
        few = [_group_name(name) for name, c in open_groups.items() if 0 < c.n_random < _FEW_RANDOM]
        guess = (
            f"No random row is in {listed(none)}, so the figures there are only the model's guess."
        )
        rough = f"Fewer than {_FEW_RANDOM} random rows are in {listed(few)}: go by the intervals."
        return [guess] * bool(none) + [rough] * bool(few)

    def method(self) -> str:
        """A paragraph for a paper's section on methods."""
        whole, what = self.whole, f"the share of each {self.noun}" if self.classes else "the mean"
        if whole.n_labelled == whole.n_rows:
            return f"We labelled all {whole.n_rows:,} rows, so the figures have no sampling error."
        others = whole.n_labelled - whole.n_random
        sentences = [
            f"We labelled a simple random sample of {whole.n_random:,} of the {whole.n_rows:,} rows"
            + f", and {others:,} more that were not drawn at random" * bool(others)
            + "."
        ]
        if self.has_model:
            rows = f"{self.n_predicted:,} unlabelled rows" if self.n_predicted else "all rows"
            sentences += [
                f"We estimated {what} by prediction-powered inference (Angelopoulos et al., 2023, "
                f"Science 382:669), as implemented in blindfit: a model's mean prediction over "
                f"{rows} was corrected by its mean error on the random sample.",
                "Each sampled row was predicted without its own label, and the predictions were "
                "weighted by how well they agreed with the sample, so the estimates do not assume "
                "that the model is right.",
            ]
        else:
            sentences.append(f"We estimated {what} from the random sample.")
        if self.groups:
            sentences.append("Each group was estimated from its own rows.")
        kind = (
            "Wilson intervals" + " at the effective sample size" * self.has_model
            if self.classes
            else "t intervals, widened for skewness"
        )
        sentences.append(
            f"The {self.level} intervals are {kind}, with a finite-population correction. They "
            "allow for sampling error, and not for mistakes in the labels."
        )
        return " ".join(sentences)

    def commonest_first(self) -> list[int]:
        return list((-self.whole.value).argsort(kind="stable").tolist())

    def _records(self, counts: Counts) -> Iterator[dict[str, Any]]:
        ends = zip(counts.value.tolist(), counts.low.tolist(), counts.high.tolist(), strict=True)
        for at, (value, low, high) in enumerate(ends):
            found = {"class": self.classes[at], "share": value} if self.classes else {"mean": value}
            yield found | {"low": low, "high": high}

    def _headings(self) -> list[str]:
        return [*([self.noun, "share"] if self.classes else ["mean"]), f"{self.level} interval"]

    def _cells(self, counts: Counts) -> list[list[str]]:
        spelled, rows = percent if self.classes else figure, []
        for at in self.commonest_first():
            low, high = counts.low[at], counts.high[at]
            span = "exact" if low == high else f"{spelled(low)} to {spelled(high)}"
            span = span if math.isfinite(low) else "unknown"
            rows.append([*map(str, self.classes[at : at + 1]), spelled(counts.value[at]), span])
        return rows

    def _endless(self, each: list[Counts]) -> list[str]:
        is_any = any(math.isinf(counts.low[0]) for counts in each)
        return ["An interval needs two random rows, and labels that differ."] * is_any


def sample_not_random(label: Any, in_sample: float, elsewhere: float) -> str:
    return (
        "The rows marked as random do not look like a random sample: on average the model gives "
        f"{shown(label)} {in_sample:.1%} among them, and {elsewhere:.1%} among the others. If they "
        "were chosen, the intervals do not hold. Draw rows at random, and mark only those."
    )


def _group_name(value: Any) -> str:
    return "(empty)" if value is None else str(value)


def _last_two(headings: Sequence[str]) -> tuple[int, int]:
    return len(headings) - 2, len(headings) - 1


def _left_out(rows: Sequence[Sequence[str]]) -> list[str]:
    more = f"These are the first {_MOST_LINES} of {len(rows):,} lines. `count -o FILE` writes all."
    return [more] * (len(rows) > _MOST_LINES)
