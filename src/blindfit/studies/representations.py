"""The representations that a study compares."""

from typing import Any

from sklearn.pipeline import make_pipeline

from blindfit.search import representations as built_in
from blindfit.studies.spaces import SCALERS

ORIGINAL = "original"
REPRESENTATIONS = (ORIGINAL, *built_in.REPRESENTATIONS)


def scaled(representation: Any, scaler: str) -> Any:
    """`representation` followed by one of `SCALERS`, in a form that a `Candidate` takes."""
    if isinstance(representation, str) and representation == ORIGINAL:
        representation = None
    if (kind := SCALERS[scaler]) is None:
        return representation
    first = built_in.find_representation(representation)
    return kind() if first is None else make_pipeline(first, kind())
