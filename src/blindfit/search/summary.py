"""What a fit found, as plain data and in plain words."""

import math
from dataclasses import dataclass, field

from blindfit.problem.agreement import Agreement
from blindfit.problem.estimate import Estimate, Gain

__all__ = ["Estimate", "Gain", "Ranking", "Standing", "Summary"]

_MEANINGS = {
    "accuracy": "the share of rows that get the right label",
    "balanced_accuracy": "the share of right labels, with every class counting alike",
    "log_loss": "how far the probabilities are from the truth; lower is better",
    "roc_auc": "how often a row of a class is ranked above a row of another",
    "f1": "high when few positive rows are missed and few others are flagged",
    "f1_macro": "high when, for each class, few of its rows are missed and few others get its name",
    "average_precision": "how purely the positive rows fill the top of the ranking; 1 is perfect",
    "rmse": "the usual size of an error, in the target's units",
    "mae": "the mean size of an error, in the target's units",
    "r2": "the share of the target's variation that is explained",
}
_CORRECTED = (
    " The labelled rows seem harder than the others, as suggested rows are. So this is worked out "
    "from the model's confidence on the unlabelled rows, and the interval is approximate. To "
    "measure it, label some random rows and evaluate on those."
)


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

    def __str__(self) -> str:
        return (
            f"{self.label!r} is rare ({100 * self.share:.2g}% of the rows), so what counts is the "
            f"ranking. {_expected(self.estimate)}. Chance scores {self.chance:.3g}."
            + _meaning(self.estimate.metric)
        )


@dataclass(frozen=True)
class Summary:
    """What a fit found.

    Attributes:
        baseline: The score of the best constant prediction.
        learned: Whether the model is clearly better than that; False if there is no estimate.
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
        is_corrected: The labelled rows are harder than the unlabelled ones, so the estimate is
            worked out from the model's confidence on the latter.
    """

    n_labelled: int
    n_unlabeled: int
    estimate: Estimate
    baseline: float
    learned: bool
    leaderboard: tuple[Standing, ...]
    seconds: float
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
    is_corrected: bool = False
    n_stored_rows: int = 0

    @property
    def compared_by(self) -> str:
        """The metric of the leaderboard and of the gains."""
        return self.leaderboard_metric or self.estimate.metric

    def findings(self) -> list[str]:
        """The answer in plain sentences, the most important first."""
        if self.agreement is not None:
            return self.agreement.findings(self.estimate, self.baseline, self.validation)
        if math.isnan(self.estimate.value) and math.isnan(self.baseline):
            spread = any(s.weight for s in self.leaderboard if s.candidate == "cluster_student")
            return [
                f"There is no estimate of the {self.estimate.metric}: a class with a single "
                "labelled sample cannot be both learned and tested. To get one, label a second "
                "sample of each such class.",
                *["The labels were spread over similar unlabelled rows."] * spread,
            ]
        sentences = [str(self.ranking)] if self.ranking else []
        if not self.ranking or self.ranking.estimate.metric != self.estimate.metric:
            sentences.append(
                f"{_expected(self.estimate)}. Giving every row the same answer scores "
                f"{self.baseline:.4g}.{_meaning(self.estimate.metric)}"
            )
        if self.is_corrected:
            sentences[-1] += _CORRECTED
        elif self.validation:
            sentences[-1] += f" Measured on {self.validation}."
        if not self.learned:
            rival = "chance" if self.ranking else "one that ignores the columns"
            nothing = f"Nothing was learned: the model is not clearly better than {rival}."
            return [*sentences, f"{nothing} Check the labels, or label more rows."]
        if self.ranking and not self.ranking.is_clear:
            sentences.append(
                "The ranking is probably better than chance. To be sure, label more rows of "
                f"{self.ranking.label!r}."
            )
        if self.representation is not None:
            sentences.append(self._representation_finding())
        if self.unlabeled_gain is not None:
            sentences.append(self._unlabeled_finding(self.unlabeled_gain))
        elif self.n_unlabeled:
            sentences.append("The unlabelled rows were used only to prepare the columns.")
        return sentences

    def _representation_finding(self) -> str:
        kind = " that learned from the labels alone" * (self.unlabeled_gain is not None)
        sentence = f"The best method{kind} worked on {self._in_words(self.representation)}"
        if self.representation_gain is None:
            return f"{sentence}."
        lead = "ahead of" if self.representation_gain.low > 0 else "not clearly ahead of"
        rival = self._in_words(self.rival_representation)
        gain = f"{self.compared_by} {self.representation_gain}"
        return f"{sentence}. It was {lead} the best on {rival}: {gain}."

    def _in_words(self, name: str | None) -> str:
        words = self.representations.get(name or "", repr(name))
        return words if words in (name, repr(name)) else f"{words} ({name!r})"

    def _unlabeled_finding(self, gain: Gain) -> str:
        if gain.value <= 0:
            return f"The unlabelled rows did not help: {self.compared_by} {gain}."
        if gain.low > 0:
            return f"The unlabelled rows helped: they improved {self.compared_by} by {gain}."
        return f"The unlabelled rows made no clear difference: {self.compared_by} {gain}."


def _expected(estimate: Estimate) -> str:
    return (
        f"Expected {estimate.metric} on new rows: {estimate.value:.4g} (95% interval "
        f"{estimate.low:.4g} to {estimate.high:.4g})"
    )


def _meaning(metric: str) -> str:
    return f" (The score is {_MEANINGS[metric]}.)" if metric in _MEANINGS else ""
