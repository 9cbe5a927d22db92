"""Run the peers, to check peers.csv. Needs the `peers` extra.

    python benchmarks/peers.py DATA -o my-peers.csv [--tracks ...] [--peers ...] [--seeds ...]

Every peer gets the same input: numbers median-imputed and standardised, categories one-hot, both
fitted on the labelled and unlabelled rows. Settings are each library's defaults but for those here.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tracks
from sklearn import ensemble, neural_network, svm
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.semi_supervised import LabelSpreading

NAMES = "lightgbm catboost realmlp extra_trees svm linear sklearn_mlp label_spreading".split()  # noqa: SIM905


def peer(name, regression, seed, n_columns):
    kind = "Regressor" if regression else "Classifier"

    def searched(model, **grid):
        return GridSearchCV(model, grid, cv=KFold(3, shuffle=True, random_state=seed))

    def standardised(model):
        return (
            TransformedTargetRegressor(model, transformer=StandardScaler()) if regression else model
        )

    if name == "lightgbm":
        import lightgbm

        return getattr(lightgbm, f"LGBM{kind}")(random_state=seed, verbosity=-1)
    if name == "catboost":
        import catboost

        quiet = {"verbose": False, "allow_writing_files": False}
        return getattr(catboost, f"CatBoost{kind}")(500, border_count=32, random_seed=seed, **quiet)
    if name == "realmlp":
        import pytabkit

        return getattr(pytabkit, f"RealMLP_TD_{kind}")(random_state=seed, verbosity=0)
    if name == "extra_trees":
        return getattr(ensemble, f"ExtraTrees{kind}")(300, random_state=seed)
    if name == "svm":
        return standardised(searched(svm.SVR() if regression else svm.SVC(), C=[1, 10, 100]))
    if name == "linear" and regression:
        return searched(PLSRegression(), n_components=range(2, min(24, n_columns) + 1, 2))
    if name == "linear":
        return searched(LogisticRegression(max_iter=300), C=[0.01, 0.1, 1, 10])
    if name == "sklearn_mlp":
        return standardised(
            getattr(neural_network, f"MLP{kind}")(hidden_layer_sizes=(256, 256), random_state=seed)
        )
    return LabelSpreading(kernel="knn", alpha=0.8, max_iter=100)


def result(name, rows, seed):
    """The peer's test error and fit time, or None if it cannot do this task."""
    regression = tracks.is_regression(rows.y)
    if regression and name == "label_spreading":
        return None
    numbers = list(rows.X.select_dtypes("number"))
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    everything = encoder.fit_transform(pd.concat([rows.X, rows.unlabeled]))
    X = everything[: len(rows.X)]
    classes, y = (None, rows.y.to_numpy()) if regression else np.unique(rows.y, return_inverse=True)
    if name == "label_spreading":
        X, y = everything, np.r_[y, np.full(len(rows.unlabeled), -1)]
    model = peer(name, regression, seed, X.shape[1])
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y)
        seconds = time.perf_counter() - start
        predicted = np.ravel(model.predict(encoder.transform(rows.X_test)))
    error = tracks.error(rows.y_test, predicted if regression else classes[predicted])
    return {"error": error, "seconds": seconds}


def measure(data, track, table, seed, name):
    found = result(name, tracks.split(data, track, table, seed), seed)
    return found and {"track": track, "table": table, "seed": seed, "peer": name, **found}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--tracks", nargs="+", choices=tracks.TRACKS, default=["few_labels"])
    parser.add_argument("--peers", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--runs", type=Path, default=tracks.RUNS)
    options = parser.parse_args()
    records = [
        tracks.remembered(
            options.runs / "peers" / f"{track}-{table}-{seed}-{name}.json",
            partial(measure, options.data, track, table, seed, name),
        )
        for track in options.tracks
        for table in tracks.tables(options.data, track)
        for seed in options.seeds
        for name in options.peers
    ]
    pd.DataFrame(filter(None, records)).to_csv(options.output, index=False)


if __name__ == "__main__":
    main()
