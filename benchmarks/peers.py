"""The peers. CatBoost and RealMLP need the `peers` extra.

Every peer gets the same input: numbers median-imputed and standardised, categories one-hot, both
fitted on the labelled and unlabelled rows. Settings are each library's defaults but for those here.
"""

import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn import ensemble, neural_network, svm
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.semi_supervised import LabelSpreading

from benchmarks.harness import SEEDS, error, is_regression, remembered

NAMES = ("lightgbm", "catboost", "realmlp", "extra_trees", "svm", "linear", "sklearn_mlp")
NAMES += ("label_spreading",)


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
    regression = is_regression(rows.y)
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
    predicted = predicted if regression else classes[predicted]
    return {"error": error(rows.y_test, predicted), "seconds": seconds}


def poisson_error(rows):
    """Poisson learning cannot predict new rows, so the test rows join its graph."""
    import graphlearning

    X = StandardScaler().fit_transform(pd.concat([rows.X, rows.X_test, rows.unlabeled[:10_000]]))
    classes, codes = np.unique(rows.y, return_inverse=True)
    search = graphlearning.weightmatrix.knnsearch(X, 11, method="brute")
    graph = graphlearning.weightmatrix.knn(None, 10, knn_data=search)
    learner = graphlearning.ssl.poisson(graph, solver="gradient_descent")
    predicted = learner.fit_predict(np.arange(len(codes)), codes)[len(codes) :][: len(rows.y_test)]
    return error(rows.y_test, classes[predicted])


def best(errors, seeds):
    """For each table: the peer with the lowest mean error, on those seeds if it ran on any."""
    shared = errors[errors.seed.isin(seeds)]
    means = (shared if len(shared) else errors).pivot_table("error", "table", "peer")
    return pd.DataFrame({"Rival": means.idxmin(axis=1), "Its error": means.min(axis=1)})


def peers(run, output="my-peers.csv", tracks=("few_labels",), only=NAMES, seeds=SEEDS, tables=()):
    """Write the peers' errors on `few_labels`, `black_box`, `fashion_box` or `all_labels`.

    Give the file to those tracks as --peers-file.
    """

    def measure(track, table, seed, name):
        found = result(name, run.split(track, table, seed), seed)
        return found and {"track": track, "table": table, "seed": seed, "peer": name, **found}

    records = [
        remembered(
            run.runs / "peers" / f"{track}-{table}-{seed}-{name}.json",
            partial(measure, track, table, seed, name),
        )
        for track in tracks
        for table in tables or run.tables(track)
        for seed in seeds
        for name in only
    ]
    pd.DataFrame(filter(None, records)).to_csv(output, index=False)
