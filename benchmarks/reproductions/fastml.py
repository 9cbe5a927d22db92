"""FastML's study on kin8nm, and Jahrer's two claims."""

import time
from unittest import mock

import numpy as np
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.random_projection import GaussianRandomProjection

from benchmarks.harness import error, is_regression
from blindfit import GaussRank, compare
from blindfit.inference.evaluator import evaluate
from blindfit.recipes import Jahrer, JahrerRegressor, jahrer
from blindfit.studies.api import prepared_study

PARTS = ("train", "validation", "test")
TABLES = ("spambase", "pol", "california_housing", "magic")
SCALING_BUDGET = {"n_trials": 12, "max_epochs": 27}
LABELLED_ROWS = 3000


def kin8nm(run, suffix=""):
    """The three parts, each as (X, y)."""
    files = [
        np.loadtxt(run.data / "kin8nm" / f"{part}{suffix}.csv", delimiter=",") for part in PARTS
    ]
    return [(rows[:, :-1], rows[:, -1]) for rows in files]


def published_gauss_rank():
    return GaussRank(output="erfinv", epsilon=0.001, center=False, n_knots=None)


def gauss_rank_difference(run):
    """The largest difference from FastML's output, over the values that are not tied."""
    X, published = (np.vstack([X for X, _ in kin8nm(run, s)]) for s in ("", "_gaussrank"))
    counted = (np.unique(column, return_inverse=True, return_counts=True) for column in X.T)
    untied = np.transpose([counts[value] == 1 for _, value, counts in counted])
    return float(np.abs(published_gauss_rank().fit_transform(X) - published)[untied].max())


def kin8nm_study(run, storage):
    """`compare`'s study, opened by hand so that each winner can be scored on the test rows."""
    train, validation, (X_test, y_test) = kin8nm(run)
    representations = {
        "original": None,
        "GaussRank": published_gauss_rank(),
        "random projection": GaussianRandomProjection(X_test.shape[1]),
    }
    with prepared_study(
        *train,
        representations,
        task="regression",
        X_unlabeled=X_test,
        positive=None,
        space="fastml",
        n_trials=None,
        max_epochs=81,
        metric="rmse",
        cv=None,
        validation=validation,
        storage=storage,
        device="cpu",
        n_jobs=None,
        random_state=0,
        verbose=False,
    ) as (hyperband, workers):
        hyperband.run(workers)
        winners = hyperband.winners(workers)
    results, reference = {}, winners["original"].oof[len(train[1]) :]
    for arm in hyperband.arms:
        best, trained = hyperband.best(arm), winners[arm.name]
        view = hyperband.problem.representations.view(arm.variants[best.params["scaler"]])
        predicted = evaluate(trained.members[0], view.unlabelled)[:, 0]
        gain = hyperband.problem.scorer.gain(trained.oof[len(train[1]) :], reference)
        results[arm.name] = {
            "validation": best.value,
            "test": error(y_test, predicted),
            "gain": [gain.value, gain.low, gain.high],
            "trials": len(arm.finished),
        }
    return results


def labelled_split(run, table):
    rows = run.split("all_labels", table, 0)
    return rows._replace(X=rows.X[:LABELLED_ROWS], y=rows.y[:LABELLED_ROWS])


def scaling(run, table):
    rows = labelled_split(run, table)
    frame = compare(
        rows.X,
        rows.y,
        representations={
            "GaussRank": GaussRank(),
            "standard": StandardScaler(),
            "min-max": MinMaxScaler(),
        },
        task="regression" if is_regression(rows.y) else "classification",
        validation=(rows.X_test, rows.y_test),
        device="cpu",
        random_state=0,
        **SCALING_BUDGET,
    )
    return {
        "metric": "RMSE" if is_regression(rows.y) else "accuracy",
        "skew": float(rows.X.skew().abs().median()),
        "scalers": frame.set_index("candidate").to_dict("index"),
    }


def trees_against_nets(run, table):
    """The test error and CPU time of each part of Jahrer's blend, trained one at a time."""
    rows, parts = labelled_split(run, table), {"tuned_boosting": [], "autoencoder_net": []}
    regression = is_regression(rows.y)

    def recorded(name):
        train = getattr(jahrer, name)

        def record(*arguments):
            start = time.process_time()
            part = train(*arguments)
            parts[name].append((part, time.process_time() - start))
            return part

        return mock.patch.object(jahrer, name, record)

    import lightgbm  # noqa: F401 - loading it is no part of its time

    model = (JahrerRegressor if regression else Jahrer)(n_jobs=1, device="cpu", random_state=0)
    with recorded("tuned_boosting"), recorded("autoencoder_net"):
        model.fit(rows.X, rows.y)
    ranked = evaluate(model.fitted_.head.representation, model.schema_.encode(rows.X_test))

    def error_and_time(part, seconds):
        outputs = evaluate(part.operation, ranked)
        predicted = outputs[:, 0] if regression else model.classes_[outputs.argmax(axis=1)]
        return error(rows.y_test, predicted), seconds

    trees, net = (np.median([error_and_time(*p) for p in kind], axis=0) for kind in parts.values())
    return {
        "metric": "RMSE" if regression else "error rate",
        "lightgbm": trees[0],
        "net": net[0],
        "blend": error(rows.y_test, model.predict(rows.X_test)),
        "time_ratio": net[1] / trees[1],
    }
