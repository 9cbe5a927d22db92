import numpy as np

from blindfit.problem import column_moments as module


def test_matches_numpy_across_chunks_despite_gaps_and_offsets(monkeypatch):
    monkeypatch.setattr(module, "_CHUNK_CELLS", 30)
    rows = np.random.default_rng(0).normal(size=(55, 3)) + np.array([0, 1.7e9, np.nan])
    rows[::7, 0] = np.nan
    means, spreads = module.column_moments(rows)
    np.testing.assert_allclose(means, [*np.nanmean(rows[:, :2], axis=0), 0], rtol=1e-12)
    np.testing.assert_allclose(spreads, [*np.nanstd(rows[:, :2], axis=0), 0], rtol=1e-9)
