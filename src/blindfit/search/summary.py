"""What a fit found, as plain data and in plain words."""

from dataclasses import dataclass, field

from blindfit.problem.estimate import Estimate, Gain

__all__ = ["Estimate", "Gain", "Standing", "Summary"]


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
class Summary:
    """What a fit found.

    Attributes:
        baseline: The score of the best constant prediction.
        learned: Whether the model is clearly better than that.
        representation: The representation of the best candidate.
        representation_gain: That candidate's lead over the best with `rival_representation`.
        unlabeled_gain: What learning from pseudo-labels on the unlabelled rows added to the
            blend; None if that was not tried.
        stores_rows: Whether the model holds (transformed) labelled rows.
        curves: Each candidate's training loss over time, where it has one.
        notices: What the user should know, each with what to do about it.
        representations: The two representations above in plain words, by their names.
        validation: Which rows the estimate was scored on, and how.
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

    def findings(self) -> list[str]:
        """The answer in plain sentences, the most important first."""
        estimate = self.estimate
        sentences = [
            f"Expected {estimate.metric} on new rows: {estimate.value:.4g} (95% interval "
            f"{estimate.low:.4g} to {estimate.high:.4g}). A constant prediction scores "
            f"{self.baseline:.4g}."
            + (f" Measured on {self.validation}." if self.validation else "")
        ]
        if not self.learned:
            nothing = "Nothing was learned: the model is not clearly better than a constant."
            return [*sentences, f"{nothing} Check the labels, or label more rows."]
        if self.representation is not None:
            sentences.append(self._representation_finding())
        if self.unlabeled_gain is not None:
            sentences.append(self._unlabeled_finding(self.unlabeled_gain))
        elif self.n_unlabeled:
            sentences.append("The unlabelled rows were used only to fit the representations.")
        return sentences

    def _representation_finding(self) -> str:
        sentence = f"The best representation was {self._in_words(self.representation)}"
        if self.representation_gain is None:
            return f"{sentence}."
        lead = "ahead of" if self.representation_gain.low > 0 else "not clearly ahead of"
        rival = self._in_words(self.rival_representation)
        return f"{sentence}, {lead} {rival}: {self.representation_gain}."

    def _in_words(self, name: str | None) -> str:
        words = self.representations.get(name or "", repr(name))
        return words if words in (name, repr(name)) else f"{words} ({name!r})"

    def _unlabeled_finding(self, gain: Gain) -> str:
        if gain.value <= 0:
            return f"The unlabelled rows did not help: {gain}."
        verdict = "helped" if gain.low > 0 else "may have helped"
        return f"The unlabelled rows {verdict}: they improved {self.estimate.metric} by {gain}."
