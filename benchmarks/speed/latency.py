"""One row through a loaded default model, on every third `few_labels` table."""

import tempfile
import timeit
from pathlib import Path

import numpy as np
import tracks
from lightgbm import LGBMClassifier, LGBMRegressor

import blindfit

ROWS = 100


def median_ms(model, X):
    rows = [X[i : i + 1] for i in range(ROWS)]
    model.predict(rows[0])
    return 1000 * np.median([timeit.timeit(lambda r=r: model.predict(r), number=1) for r in rows])


def times(data, table):
    """For a row of an array and of a frame: our milliseconds, and LightGBM's."""
    rows = tracks.split(data, "few_labels", table, 0)
    with tempfile.TemporaryDirectory() as folder:
        tracks.fitted(rows, 0).save(Path(folder) / "model")
        model = blindfit.load(Path(folder) / "model")
    texts = rows.X.select_dtypes(exclude="number")
    frame = rows.X.astype(dict.fromkeys(texts, "category"))
    array = frame.assign(**{name: frame[name].cat.codes for name in texts}).to_numpy(float)
    peer = (LGBMRegressor if tracks.is_regression(rows.y) else LGBMClassifier)(verbosity=-1)
    return [
        (median_ms(model, ours), median_ms(peer.fit(theirs, rows.y), theirs))
        for ours, theirs in ((rows.X.to_numpy(), array), (rows.X, frame))
    ]


def measure(data):
    found = np.array([times(data, table) for table in tracks.tables(data, "few_labels")[::3]])
    return [
        {
            "what": f"One row of {form} ({np.median(ours):.2f} ms at the median of {len(ours)} "
            f"tables, {ours.max():.2f} at the slowest): time",
            "ratio": np.median(ours / theirs),
            "against": "one LightGBM model",
        }
        for form, (ours, theirs) in zip(
            ("an array", "a frame"), found.transpose(1, 2, 0), strict=True
        )
    ]
