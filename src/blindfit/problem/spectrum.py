"""Whether a table's columns are points along a spectrum."""

import numpy as np

from blindfit.arrays import Array
from blindfit.problem.rows import sample_rows
from blindfit.tables.cells import as_number
from blindfit.tables.schema import Schema

_FEWEST_NAMED, _FEWEST_UNNAMED = 20, 40
_CORRELATION = 0.95
_CELLS = 1_000_000


def is_spectrum(schema: Schema, rows: Array) -> bool:
    """The columns are named by their wavelengths, or each is much like its neighbours."""
    if rows.shape[1] >= _FEWEST_NAMED and spectrum_axis(schema) is not None:
        return not any(schema.level_counts)
    return rows.shape[1] >= _FEWEST_UNNAMED and _neighbour_correlation(rows) > _CORRELATION


def spectrum_axis(schema: Schema) -> Array | None:
    """The column names as numbers, if they rise or fall throughout and do not merely count."""
    axis = np.array([as_number(name) for name in schema.feature_names], float)
    steps = np.diff(axis)
    counts = axis[0] in (0, 1) and (steps == 1).all()
    return axis if ((steps > 0).all() or (steps < 0).all()) and not counts else None


def _neighbour_correlation(rows: Array) -> float:
    rows = sample_rows(rows, int(np.clip(_CELLS // rows.shape[1], 50, 500))).astype(float)
    centred = np.nan_to_num(rows - np.nan_to_num(rows).mean(axis=0))
    lengths = np.linalg.norm(centred, axis=0)
    products = (centred[:, 1:] * centred[:, :-1]).sum(axis=0)
    return float(np.median(products / np.maximum(lengths[1:] * lengths[:-1], 1e-300)))
