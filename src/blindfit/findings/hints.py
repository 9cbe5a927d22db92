"""How good a column of hints is by itself."""

from dataclasses import dataclass

from blindfit.findings.blocks import figure, interval
from blindfit.findings.estimate import Estimate


@dataclass(frozen=True)
class HintScore:
    """The `accuracy` is that on the `n_hinted` of the `n_rows` scored rows that have a hint."""

    column: str
    accuracy: Estimate
    n_hinted: int
    n_rows: int

    def sentence(self, is_measured: bool) -> str:
        found = self.accuracy
        opening = "The accuracy" if is_measured else "A guess at the accuracy"
        span = f"{'95% interval' if is_measured else 'roughly'} {interval(found.low, found.high)}"
        rows = f", on the {self.n_hinted:,} of those {self.n_rows:,} rows that have one"
        return (
            f"{opening} of the hints in {self.column!r} alone: {figure(found.value)} ({span})"
            f"{rows * (self.n_hinted < self.n_rows)}."
        )
