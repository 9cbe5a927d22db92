"""The representations that a study compares."""

from typing import Any

from sklearn.pipeline import make_pipeline

from blindfit.search import catalogue
from blindfit.studies.spaces import SCALERS

ORIGINAL = "original"
REPRESENTATIONS = (ORIGINAL, *catalogue.REPRESENTATIONS)


def scaled(representation: Any, scaler: str) -> Any:
    """`representation` followed by one of `SCALERS`, in a form that a `Candidate` takes."""
    if isinstance(representation, str) and representation == ORIGINAL:
        representation = None
    if (kind := SCALERS[scaler]) is None:
        return representation
    first = catalogue.find_representation(representation)
    return kind() if first is None else make_pipeline(first, kind())
