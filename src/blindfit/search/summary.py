from blindfit.findings.summary import Ranking, Standing, Summary
from blindfit.problem.estimate import Estimate, Gain

__all__ = ["Estimate", "Gain", "Ranking", "Standing", "Summary"]
