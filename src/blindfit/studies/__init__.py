"""Tuning by Hyperband, and comparing representations at an equal budget."""

from blindfit.studies.api import compare, tune
from blindfit.studies.candidate_file import load_candidate, save_candidate
from blindfit.studies.spaces import REPRESENTATIONS

__all__ = ["REPRESENTATIONS", "compare", "load_candidate", "save_candidate", "tune"]
