"""The result of a fit: how good the model is, against what, and what to do next."""

import math
from dataclasses import dataclass, field
from typing import ClassVar, Self

from blindfit.findings.blocks import Grid, Section, figure, file_argument, interval
from blindfit.findings.estimate import Estimate, Gain
from blindfit.tables.cells import shown

_MEANINGS = {
    "accuracy": "the share of rows that get the right label",
    "balanced_accuracy": "the share of right labels, with every class counting alike",
    "log_loss": "how far the probabilities are from the truth; lower is better",
    "roc_auc": "how often a row of a class is ranked above a row of another",
    "f1": "high when few positive rows are missed and few others are flagged",
    "f1_macro": "high when, for each class, few of its rows are missed and few others get its name",
    "average_precision": "1 if every positive row is ranked above all the others",
    "rmse": "the usual size of an error, in the target's units",
    "mae": "the mean size of an error, in the target's units",
    "r2": "the share of the target's variation that is explained",
}
_FROM_CONFIDENCE = (
    "The labelled rows are harder than the others, as suggested rows are, so this comes from the "
    "model's confidence on the unlabelled rows."
)
_FROM_CHOSEN_ROWS = "The labelled rows are no random sample, so this can be far off."
TO_MEASURE = (
    "To measure it, label about 100 rows drawn at random (`blindfit suggest --check -n 100`) and "
    "fit again; in Python, mark them with at_random."
)
COPY_HAS_NO_ESTIMATE = (
    "A distilled copy has no estimate and no error bars of its own, because the original's do not "
    "hold for it. To get them, distill with labelled rows that the original never saw: "
    "validation=(X, y), or --validation FILE."
)
DONE = "done"
TO_BEAT = "To beat: the score of giving every row the same answer."


@dataclass(frozen=True)
class Standing:
    """One row of the leaderboard. The scores are NaN for a candidate that has none.

    `description` says in plain words what the candidate is; it is empty where its name must do.
    """

    candidate: str
    score: float
    low: float
    high: float
    weight: float
    seconds: float
    status: str
    description: str = ""

    @property
    def with_status(self) -> str:
        """The title, and how far the candidate got unless it finished."""
        return self.title if self.status == DONE else f"{self.title}: {self.status}"

    @property
    def title(self) -> str:
        """The description first, and the identifier second."""
        is_said = self.description in ("", self.candidate)
        return self.candidate if is_said else f"{self.description} ({self.candidate})"


@dataclass(frozen=True)
class Ranking:
    """How well the rows are ranked where the class `label` is rare.

    Attributes:
        chance: The score of a random order.
        share: The share of the rows that have `label`.
        is_clear: False if the rows are too few to rule out that the ranking is luck.
    """

    estimate: Estimate
    chance: float
    label: str
    share: float
    is_clear: bool = True


@dataclass(frozen=True)
class Agreement(Estimate):
    """A distilled copy scored against its original, on `n_rows` that it did not train on.

    The metric is "accuracy" for classes, and "r2" for a number.

    Attributes:
        original: The original's expected score; NaN if it has none.
        difference: For a number, the root mean square difference, in the target's units.
    """

    n_rows: int
    original: Estimate
    difference: float | None = None
    is_original_measured: bool = True


@dataclass(frozen=True)
class HintScore:
    """The `accuracy` is that on the `n_hinted` of the `n_rows` scored rows that have a hint."""

    column: str
    accuracy: Estimate
    n_hinted: int
    n_rows: int

    def sentence(self, is_measured: bool) -> str:
        opening = "The accuracy" if is_measured else "A guess at the accuracy"
        score = _spelled(self.accuracy, is_measured)
        rows = f", on the {self.n_hinted:,} of those {self.n_rows:,} rows that have one"
        rows *= self.n_hinted < self.n_rows
        return f"{opening} of the hints in {self.column!r} alone: {score}{rows}."


@dataclass(frozen=True)
class Headline:
    """The score that comes first, with the name and the score of what it has to beat."""

    estimate: Estimate
    rival: str
    to_beat: float
    is_measured: bool = True


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What a fit found of one target.

    Attributes:
        baseline: The score of the best constant prediction.
        learned: Whether the model is clearly better than that.
        representation: The representation of the best candidate.
        representation_gain: That candidate's lead over the best with `rival_representation`.
        unlabeled_gain: What learning from pseudo-labels on the unlabelled rows added to the
            blend; None if that was not tried.
        stores_rows: Whether the model holds (transformed) training rows.
        n_stored_rows: How many; 0 also for a file that does not say.
        curves: Each candidate's training loss over time, where it has one.
        notices: What the user should know, each with what to do about it.
        representations: The two representations above in plain words, by their names.
        validation: Which rows the estimate was scored on, and how.
        ranking: Where a class is rare, the score that shows skill.
        leaderboard_metric: That of the leaderboard and the gains, if it is not the estimate's.
        agreement: For a distilled copy, how closely it follows the original.
        is_measured: Whether the figures rest on a random sample. If not, they are guesses.
        is_corrected: The guess comes from the model's confidence on the unlabelled rows.
        has_prior: Whether the fit started from the classes' names or from hints.
        hints: How good each column of hints is by itself.
        without_hints: If the model reads hints, the headline's score on rows that lack them.
    """

    n_labelled: int
    n_unlabeled: int
    estimate: Estimate = field(default=Estimate("", math.nan, math.nan, math.nan))
    baseline: float = math.nan
    learned: bool = False
    leaderboard: tuple[Standing, ...] = ()
    seconds: float = 0.0
    representation: str | None = None
    rival_representation: str | None = None
    representation_gain: Gain | None = None
    unlabeled_gain: Gain | None = None
    stores_rows: bool = False
    interrupted: bool = False
    curves: dict[str, tuple[float, ...]] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    representations: dict[str, str] = field(default_factory=dict)
    validation: str = ""
    ranking: Ranking | None = None
    leaderboard_metric: str = ""
    agreement: Agreement | None = None
    is_measured: bool = True
    is_corrected: bool = False
    n_stored_rows: int = 0
    has_prior: bool = False
    hints: tuple[HintScore, ...] = ()
    without_hints: Estimate | None = None

    @property
    def compared_by(self) -> str:
        """The metric of the leaderboard and of the gains."""
        return self.leaderboard_metric or self.estimate.metric

    @property
    def headline(self) -> Headline | None:
        """The score that comes first: the ranking's if a class is rare. None if there is none."""
        if self.ranking:
            return Headline(self.ranking.estimate, "Chance", self.ranking.chance, self.is_measured)
        if math.isnan(self.estimate.value):
            return None
        return Headline(
            self.estimate, "The same answer for every row", self.baseline, self.is_measured
        )

    def findings(self) -> list[str]:
        """The answer in plain sentences, the most important first."""
        if self.agreement is not None:
            return self._copy_findings(self.agreement)
        if math.isnan(self.estimate.value) and math.isnan(self.baseline):
            if self.has_prior:
                return [
                    f"The model's {self.estimate.metric} is unknown until rows are checked. "
                    + TO_MEASURE
                ]
            return [
                f"There is no estimate of the {self.estimate.metric}: a class with a single "
                "labelled sample cannot be both learned and tested. To get one, label a second "
                "sample of each such class."
            ]
        sentences = []
        if rare := self.ranking:
            sentences.append(
                f"{rare.label!r} is rare ({100 * rare.share:.2g}% of the rows), so what counts is "
                f"the ranking. {self._stated(rare.estimate)}. Chance scores "
                f"{figure(rare.chance, 3)}.{_meaning(rare.estimate.metric)}"
            )
        # Accuracy says nothing of a rare class.
        if not self.ranking or self.estimate.metric not in (
            "accuracy",
            self.ranking.estimate.metric,
        ):
            sentences.append(
                f"{self._stated(self.estimate)}. Giving every row the same answer scores "
                f"{figure(self.baseline)}.{_meaning(self.estimate.metric)}"
            )
        if not self.is_measured:
            why = _FROM_CONFIDENCE if self.is_corrected else _FROM_CHOSEN_ROWS
            sentences[-1] += f" {why} {TO_MEASURE}"
        elif self.validation:
            sentences[-1] += f" Measured on {self.validation}."
        if self.without_hints:
            lacking = _spelled(self.without_hints, self.is_measured)
            sentences.append(f"That is for rows with hints like these. Without them: {lacking}.")
        sentences += [score.sentence(self.is_measured) for score in self.hints]
        if not self.learned:
            rival = "chance" if self.ranking else "one that ignores the columns"
            nothing = f"Nothing was learned: the model is not clearly better than {rival}."
            return [*sentences, f"{nothing} Check the labels, or label more rows."]
        if self.ranking and not self.ranking.is_clear:
            sentences.append(
                "The ranking is probably better than chance. To be sure, label more rows of "
                f"{self.ranking.label!r}."
            )
        if self.unlabeled_gain is not None and self.is_measured:
            sentences.append(self._unlabeled_finding(self.unlabeled_gain))
        elif self.n_unlabeled and self.unlabeled_gain is None and not self.has_prior:
            sentences.append("The unlabelled rows were used only to prepare the columns.")
        return sentences

    def _stated(self, estimate: Estimate) -> str:
        opening = "Expected" if self.is_measured else "A guess at the"
        return f"{opening} {estimate.metric} on new rows: {_spelled(estimate, self.is_measured)}"

    def _unlabeled_finding(self, gain: Gain) -> str:
        if gain.low > 0:
            return f"The unlabelled rows helped: they improved {self.compared_by} by {gain}."
        if gain.low == gain.high == 0:
            return f"The unlabelled rows did not help: {self.compared_by} is the same without them."
        verdict = "did not help" if gain.value <= 0 else "made no clear difference"
        return f"The unlabelled rows {verdict}: {self.compared_by} {gain}."

    def _copy_findings(self, found: Agreement) -> list[str]:
        rows, metric = f"{found.n_rows:,} rows that it did not train on", self.estimate.metric
        if found.difference is None:
            span = f"95% interval {found.low:.1%} to {found.high:.1%}"
            match = f"It gives the original's label on {found.value:.1%} ({span}) of {rows}."
        else:
            match = (
                f"On {rows}, it differs from the original by {found.difference:.3g} (root mean "
                f"square), and follows {max(found.value, 0):.1%} of the original's variation."
            )
        sentences = [f"This is a distilled copy: one small net. {match}"]
        if not math.isnan(found.original.value):
            known = found.is_original_measured
            whose = "The original's expected" if known else "A guess at the original's"
            sentences.append(f"{whose} {found.original.metric}: {_spelled(found.original, known)}.")
        if math.isnan(self.estimate.value):
            return [*sentences, COPY_HAS_NO_ESTIMATE]
        return [
            *sentences,
            f"The copy's expected {metric} on new rows: {_spelled(self.estimate)}. A constant "
            f"prediction scores {figure(self.baseline)}. Measured on {self.validation}.",
        ]


@dataclass(frozen=True)
class Overview:
    """What a fit found of all its targets. `targets` holds each one's summary, by its name.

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

    has_tags: ClassVar[bool] = False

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
    def has_guesses(self) -> bool:
        return any(own.headline and not own.is_measured for own in self.targets.values())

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

    def grid(self) -> Grid:
        """A row for each target."""
        rows = []
        for name, own in self.targets.items():
            lead = own.headline or Headline(own.estimate, "", math.nan)
            found, mark = lead.estimate, " (a guess)" * (not lead.is_measured)
            scores = figure(found.value) + mark, interval(found.low, found.high)
            rows.append([name, f"{own.n_labelled:,}", found.metric, *scores, figure(lead.to_beat)])
        guess = [f"A guess: the labelled rows are no random sample. {TO_MEASURE}"]
        return Grid(
            "Result: the score to expect on new rows",
            ["target", "labels", "metric", "score", "95% interval", "to beat"],
            rows,
            (1, 3, 4, 5),
            [self.verdict, TO_BEAT, *guess * self.has_guesses],
        )


def how_validated(n_scored: int, n_labelled: int, in_time_order: bool, at_random: bool) -> str:
    """Which rows an estimate rests on, to end the sentence "Measured on ..."."""
    rows = f"{n_scored:,} of " * (n_scored < n_labelled) + f"the {n_labelled:,} labelled rows"
    rows = f"the {n_scored:,} rows that were drawn at random" if at_random else rows
    how = "from earlier rows only" if in_time_order else "by a model that had not seen it"
    return f"{rows}, each predicted {how}"


def kept_for_validation(n_rows: int) -> str:
    return f"{n_rows:,} labelled rows that were kept for validation"


def next_steps(overview: Overview, model_file: str, table_file: str) -> Section:
    """The commands that follow a fit, ready to be copied."""
    model, table = file_argument(model_file), file_argument(table_file)
    summaries = list(overview.targets.values())
    one = f"{model}{' --target NAME' * (len(summaries) > 1 and not overview.has_tags)}"
    steps = {}
    is_unchecked = any(summary.has_prior and not summary.headline for summary in summaries)
    if is_unchecked or any(summary.learned for summary in summaries):
        steps["Predict"] = f"predict {model} NEW_ROWS -o predictions.csv"
    if any(summary.ranking and summary.learned for summary in summaries) and not overview.has_tags:
        steps["Set a threshold"] = f"decide {one} --share 0.05"
    if is_unchecked or overview.has_guesses:
        steps["Measure it"] = f"suggest {one} {table} --check -n 100 -o check.csv"
    if overview.n_unlabeled:
        steps["Label more rows"] = f"suggest {one} {table} -o sheet.csv"
    steps["See the details"] = f"inspect {one}"
    width = max(map(len, steps)) + 1
    lines = [f"{f'{step}:':{width}} blindfit {rest}" for step, rest in steps.items()]
    return Section("Next", lines, are_commands=True)


def stored_rows(overview: Overview) -> list[str]:
    """Nothing if the model holds none. A file of an earlier format does not say how many."""
    count = f"{overview.n_stored_rows:,}" if overview.n_stored_rows else "some"
    sentence = (
        f"The model holds {count} of your rows (transformed): share it as you would the data."
    )
    return [sentence] * overview.stores_rows


def _spelled(estimate: Estimate, is_measured: bool = True) -> str:
    kind = "95% interval" if is_measured else "roughly"
    return f"{figure(estimate.value)} ({kind} {interval(estimate.low, estimate.high)})"


def _meaning(metric: str) -> str:
    return f" (The score is {_MEANINGS[metric]}.)" if metric in _MEANINGS else ""
