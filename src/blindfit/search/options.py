"""The options of one search."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Options:
    """The estimators' options, as given; `BlindfitClassifier` describes them."""

    preset: str = "balanced"
    metric: Any = None
    cv: Any = None
    time_column: Any = None
    candidates: Any = None
    store_rows: bool = False
    time_limit: float | None = None
    device: str = "auto"
    n_jobs: int | None = None
    random_state: Any = None
