"""Digests that tell whether a stored study was made on these rows and folds."""

import hashlib

import numpy as np

from blindfit.arrays import Array
from blindfit.problem.problem import Problem


def fingerprints(problem: Problem) -> dict[str, str]:
    return {
        "labelled rows": _digest(problem.X, problem.y, np.array(problem.schema.level_counts)),
        "unlabelled rows": _digest(problem.unlabeled),
        "folds": _digest(problem.folds.train, problem.folds.held_out),
    }


def _digest(*arrays: Array) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode())
        for start in range(0, len(array), 1024):
            rows = array[start : start + 1024].astype("<f8") + 0.0
            digest.update(np.where(np.isnan(rows), np.inf, rows).tobytes())
    return digest.hexdigest()
