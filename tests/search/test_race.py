import numpy as np
import pytest

from blindfit import BlindfitClassifier
from blindfit.search.catalogue import PRESETS, Preset

RNG = np.random.default_rng(0)
CLASSES = np.arange(90) % 2
ROWS = RNG.uniform(-1, 1, (2, 45))[CLASSES] + RNG.normal(size=(90, 45))
SIGNS = RNG.choice([-1, 1], size=(90, 1))


@pytest.mark.parametrize(
    ("X", "candidates", "status"),
    [(ROWS, None, "not needed"), (ROWS * SIGNS, None, "done"), (ROWS, "mirror_nets", "done")],
    ids=["lines work", "signs mean nothing", "named"],
)
def test_a_specialist_runs_only_when_needed_or_by_name(X, candidates, status, monkeypatch):
    monkeypatch.setitem(PRESETS, "balanced", Preset(folds=3, effort=0.1, rounds=2, pool=300))
    model = BlindfitClassifier(candidates=candidates and ["default", candidates], random_state=0)
    statuses = {s.candidate: s.status for s in model.fit(X, CLASSES).summary_.leaderboard}
    assert statuses["mirror_nets"] in (status, "dropped early" if candidates else status)
