"""How closely a distilled copy follows the model that it was made from."""

import math
from dataclasses import dataclass

from blindfit.problem.estimate import Estimate

NO_ESTIMATE = (
    "A distilled copy has no estimate and no error bars of its own, because the original's do not "
    "hold for it. To get them, distill with labelled rows that the original never saw: "
    "validation=(X, y), or --validation FILE."
)


@dataclass(frozen=True)
class Agreement(Estimate):
    """The copy scored against the original's predictions, on `n_rows` that it did not train on.

    The metric is "accuracy" for classes, and "r2" for a number.

    Attributes:
        original: The original's expected score; NaN if it has none.
        difference: For a number, the root mean square difference, in the target's units.
    """

    n_rows: int
    original: Estimate
    difference: float | None = None

    def findings(self, own: Estimate, baseline: float, validation: str) -> list[str]:
        """In plain sentences, with the copy's `own` estimate, which is NaN if there is none."""
        rows = f"{self.n_rows:,} rows that it did not train on"
        if self.difference is None:
            span = f"95% interval {self.low:.1%} to {self.high:.1%}"
            match = f"It gives the original's label on {self.value:.1%} ({span}) of {rows}."
        else:
            match = (
                f"On {rows}, it differs from the original by {self.difference:.3g} (root mean "
                f"square), and follows {max(self.value, 0):.1%} of the original's variation."
            )
        sentences = [f"This is a distilled copy: one small net. {match}"]
        if not math.isnan(self.original.value):
            sentences.append(f"The original's expected {own.metric}: {_spelled(self.original)}.")
        if math.isnan(own.value):
            return [*sentences, NO_ESTIMATE]
        return [
            *sentences,
            f"The copy's expected {own.metric} on new rows: {_spelled(own)}. A constant prediction "
            f"scores {baseline:.4g}. Measured on {validation}.",
        ]


def _spelled(estimate: Estimate) -> str:
    return f"{estimate.value:.4g} (95% interval {estimate.low:.4g} to {estimate.high:.4g})"
