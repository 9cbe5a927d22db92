"""Whether unlabelled rows help regression: in the default search, and by four further methods.

    python benchmarks/regression_pool.py DATA [--seeds 0 1 2] [--write]

With --write, the table goes into docs/benchmarks.md.
"""

import argparse
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tracks
from pages import fill, markdown
from scipy.stats import rankdata
from sklearn.neighbors import KNeighborsRegressor

from blindfit.features.neighbours import links, nearest
from blindfit.features.spectral import spectral_rows
from blindfit.inference.evaluator import evaluate
from blindfit.learners.contract import ExtraRows, Folds, Run, TrainingData
from blindfit.learners.gaussian_process import GaussianProcess
from blindfit.problem.representations import Representations
from blindfit.runtime.deadline import Deadline
from blindfit.search.catalogue import NETS
from blindfit.search.representations import REPRESENTATIONS

TABLES = ("bike_sharing", "california_housing", "concrete", "nir_soil", "pol", "power_plant")
POOL = 4000
STUDENT = replace(NETS, input_noise=0.05, column_gates=2e-3, min_steps=700, max_steps=700)


def trained(learner, X, y, seed, pool=None, taught=None):
    """A function from rows to predictions, learned from all labels and any pseudo-labels."""
    everything = np.ones((1, len(y)), bool)
    data = TrainingData(X, y, 0, np.ones(len(y)), Folds(everything, ~everything))
    if pool is not None:
        data = replace(data, extra=ExtraRows(pool, taught[None, :, None], np.ones((1, len(pool)))))
    (member,) = learner.train(data, Run(seed)).members
    return lambda rows: evaluate(member, rows)[:, 0]


def copied(X, y, pool, taught, test, seed):
    return trained(STUDENT, X, y, seed, pool, taught)(test)


def by_rank(X, y, pool, taught, test, seed):
    """Two rounds of self-training, on pseudo-labels that are given the labels' distribution."""
    current = taught
    for _ in range(2):
        matched = np.quantile(y, (rankdata(current) - 0.5) / len(pool))
        student = trained(STUDENT, X, y, seed, pool, matched)
        current = (taught + student(pool)) / 2
    return student(test)


def smoothed(X, y, pool, taught, test, seed):
    return KNeighborsRegressor(5).fit(np.r_[X, pool], np.r_[y, taught]).predict(test)


def graph_kernel(X, y, pool, taught, test, seed):
    """In its favour, the test rows join the graph."""
    rows = np.r_[X, test, pool]
    rows = np.c_[rows, spectral_rows(links(*nearest(rows, 10, Deadline())), 10)]
    return trained(GaussianProcess(relevance=0.8), rows[: len(y)], y, seed)(
        rows[len(y) :][: len(test)]
    )


METHODS = {"Copied": copied, "By rank": by_rank, "Smoothed": smoothed, "Graph": graph_kernel}


def measure(data, table, seed):
    rows = tracks.split(data, "few_labels", table, seed)
    model, alone = (tracks.fitted(rows, seed, unlabeled=use, n_jobs=1) for use in (True, False))
    predicted, unlabelled = model.predict(rows.X_test), rows.unlabeled[:POOL]
    X, pool, test = map(model.schema_.encode, (rows.X, unlabelled, rows.X_test))
    space = REPRESENTATIONS["whitened" if X.shape[1] > 130 else "standard"]
    operation = Representations(model.schema_.level_counts, X, pool).view(space).operation
    X, pool, test = (evaluate(operation, each, dtype=np.float32) for each in (X, pool, test))
    given = (X, rows.y.to_numpy(), pool, model.predict(unlabelled), test, seed)
    found = {"alone": alone.predict(rows.X_test), "Default": predicted}
    found |= {name: (predicted + method(*given)) / 2 for name, method in METHODS.items()}
    return {"table": table} | {name: tracks.error(rows.y_test, p) for name, p in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=(0, 1, 2))
    parser.add_argument("--runs", type=Path, default=tracks.RUNS)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    fits = pd.DataFrame(
        tracks.remembered(
            options.runs / "regression_pool" / f"{table}-{seed}.json",
            partial(measure, options.data, table, seed),
        )
        for seed in options.seeds
        for table in TABLES
    )
    errors = fits.groupby("table").mean()
    ratios = errors.drop(columns="alone").div(errors.alone, axis=0)
    cells = [[table, *(f"{ratio:.3f}" for ratio in row)] for table, row in ratios.iterrows()]
    means = (f"**{tracks.geometric_mean(ratios[name]):.3f}**" for name in ratios)
    print(text := markdown(("Table", *ratios), [*cells, ("**geometric mean**", *means)]))
    if options.write:
        fill("benchmarks.md", {"regression_pool": text})


if __name__ == "__main__":
    main()
