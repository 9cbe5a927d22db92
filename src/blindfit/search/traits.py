"""What a candidate declares about itself. The search infers nothing from its class or its name."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from blindfit.search.profile import Profile

Condition = Callable[[Profile], bool]


def always(profile: Profile) -> bool:
    return True


def never(profile: Profile) -> bool:
    return False


@dataclass(frozen=True)
class CandidateSpec:
    """A representation and a learner, which run from `preset` up wherever `when` holds.

    With no preset, it runs only when it is asked for by name.

    Attributes:
        description: What it is, in plain words.
        preset_for_few_labels: The preset from which it runs on few labels, if that is another.
        forms: The forms of table that it is for: "dense", "sparse" or both.
        on_vectors: Where it also helps on an encoder's vectors, on which most candidates do not.
        suits_very_few_labels: It still runs where a class has only a few labels.
        fewest_rows: The training rows that each fold needs, unless the model may store rows.
        requires: A module that may fail to load. The search then goes on without the candidate.
        needed_if: It is a specialist, which waits for the others' first results. This is given
            the share of the squared error that each explains, and says whether it runs.
        prior: Its weight in the blend beside a usual candidate's, before any label has spoken.
        shareable: One fit of it can serve several targets.
        per_target: Beside other targets, where it is worth a fit for each.
        on_roots: When shared, it learns the square roots of numbers that are never negative.
        with_effort: Gives the learner with a schedule that is so many times as long.
        varied: Gives the learner with other settings, from three factors between 1/2 and 2.
            None for a learner that tunes itself and draws nothing at random.
        is_tuned: Its settings were chosen on labels, maybe these, so the estimate leaves it out.
        sign_blind: It answers the same for a row and for its negative.
    """

    representation: Any
    learner: Any
    preset: str | None = "balanced"
    when: Condition = always
    _: KW_ONLY
    name: str = ""
    description: str = ""
    preset_for_few_labels: str | None = None
    forms: tuple[str, ...] = ("dense",)
    on_vectors: Condition = never
    suits_very_few_labels: bool = False
    fewest_rows: int = 0
    requires: str | None = None
    needed_if: Callable[[Mapping[str, float]], bool] | None = None
    prior: float = 1.0
    shareable: bool = False
    per_target: Condition = never
    on_roots: bool = False
    with_effort: Callable[[Any, float], Any] | None = None
    varied: Callable[[Any, float, float, float], Any] | None = None
    is_tuned: bool = False
    sign_blind: bool = False

    @property
    def waits(self) -> bool:
        """Whether the others' results decide if it runs."""
        return self.needed_if is not None

    def first_preset(self, profile: Profile) -> str | None:
        return (profile.few_labels and self.preset_for_few_labels) or self.preset

    def suits(self, profile: Profile) -> bool:
        return (
            ("sparse" if profile.sparse else "dense") in self.forms
            and self.when(profile)
            and (self.on_vectors(profile) or not (profile.vectors or profile.mixed))
            and (self.suits_very_few_labels or not profile.very_few_labels)
        )
