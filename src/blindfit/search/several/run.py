"""The search for several targets."""

from blindfit.search.result import Results
from blindfit.search.run import run_targets as run_several

__all__ = ["Results", "run_several"]
