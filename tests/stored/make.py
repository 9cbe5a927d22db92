"""Write the stored models that are missing, each with its results on `rows.csv`.

A stored model stands for files in users' hands: add new ones, and never replace or edit one.
"""

import json
import time
from pathlib import Path

import numpy as np
import pandas as pd

import blindfit
from blindfit.estimators.table_model import TableClassifier
from blindfit.findings.summary import Standing, Summary
from blindfit.inference.columns import FUNCTIONS, Clip, Elementwise, Equals, Fill, Rescale, Select
from blindfit.inference.composite import Join, Mean, Vote, chain
from blindfit.inference.knots import Knots
from blindfit.inference.rows import Affine, Distances, RowNorm, Softmax
from blindfit.inference.trees import Trees
from blindfit.problem.dataset import prepare
from blindfit.problem.problem import build_problem
from blindfit.search.result import Result

HERE = Path(__file__).parent


def table(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)).round(3), columns=["a", "b", "c"])
    X["colour"] = rng.choice(["red", "green", "blue"], n)
    target = X.a + X.b**2 + (X.colour == "red") + 0.3 * rng.normal(size=n)
    X.loc[::7, "c"] = np.nan
    return X, target


def every_operation(X, labels):
    """Not a fit: arbitrary weights, wired so that each operation and function moves the result."""
    rng = np.random.default_rng(0)

    def ints(*values):
        return np.array(values, np.int32)

    def head(width):
        return chain(Affine(rng.normal(size=(width, 3)) / width**0.5, np.zeros(3)), Softmax())

    knots = Knots(np.tile([-2.0, 0, 2], 4), np.tile([0.1, 0.5, 2], 4), np.arange(0, 13, 3))
    positive = chain(knots, Fill(np.ones(4)))
    numbers = chain(Rescale(np.full(4, 0.5), np.full(4, 0.8)), Fill(np.zeros(4)), Clip(-1.0, 1.0))
    trees = Trees(
        roots=ints(0, ~3),
        offsets=ints(0, 1),
        feature=ints(2, 0),
        threshold=np.array([0, 0.5], "f4"),
        missing_left=np.array([True, False]),
        left=ints(~0, ~1),
        right=ints(1, ~2),
        values=np.array([[1, 0], [0, 2], [-1, 1], [0.5, 0.25]], "f4"),
        n_outputs=3,
    )
    functions = Join(tuple(map(Elementwise, FUNCTIONS)))
    parts = (
        chain(positive, functions, head(4 * len(FUNCTIONS))),
        chain(numbers, RowNorm(), Distances(rng.normal(size=(5, 4)).astype("f4")), head(5)),
        chain(Select(ints(3, 3, 2)), Equals(np.array([0, 2, np.nan])), head(3)),
        chain(trees, Softmax()),
        chain(numbers, Vote((head(4), head(4), head(4)))),
    )
    predictor = Mean(parts, np.array([0.3, 0.25, 0.2, 0.15, 0.1]))
    dataset = prepare(X, labels, task="classification")
    board = (Standing("arbitrary", np.nan, np.nan, np.nan, 1.0, 0.0, "not fitted"),)
    summary = Summary(n_labelled=len(X), n_unlabeled=0, leaderboard=board)
    oof, rule = predictor.apply(dataset.X.astype(float)), np.array([1.0, 1.3, 0.8])
    result = Result(predictor, oof, summary, rule, representation=numbers)
    problem = build_problem(dataset, cv=2, seed=0, metric="f1_macro")
    return TableClassifier()._finish(problem, predictor, [(problem, result)], time.time())


def fits():
    X, y = table(60, seed=0)
    labels = pd.qcut(y, 3, ["low", "middle", "high"]).astype(str)
    search = {"preset": "fast", "cv": 2, "random_state": 0}
    nets = {"hidden_layer_sizes": (8,), "cv": 2, "random_state": 0}
    vote = {"hidden_layer_sizes": (4,), "n_components": 8, "n_folds": 3, "random_state": 0}
    blend = {"n_nets": 1, "autoencoder_layer_sizes": (8,), "hidden_layer_sizes": (8,)}
    blend |= {"n_folds": 2, "random_state": 0}
    return {
        "every_operation": lambda: every_operation(X, labels),
        "classifier": lambda: blindfit.BlindfitClassifier(**search).fit(X, labels),
        "regressor": lambda: blindfit.BlindfitRegressor(**search).fit(X, y),
        "net_classifier": lambda: blindfit.NetEnsembleClassifier(**nets).fit(X, y > 1),
        "net_regressor": lambda: blindfit.NetEnsembleRegressor(**nets).fit(X, y),
        "romaszko": lambda: blindfit.recipes.Romaszko(**vote).fit(X, labels),
        "jahrer": lambda: blindfit.recipes.Jahrer(**blend).fit(X, (y > 1).astype(int)),
        "jahrer_regressor": lambda: blindfit.recipes.JahrerRegressor(**blend).fit(X, y),
    }


def results(model, rows):
    found = {"predict": model.predict(rows), "unfamiliar": model.unfamiliar(rows)}
    for name in ("predict_proba", "predict_set", "predict_interval"):
        if hasattr(model, name):
            found[name] = getattr(model, name)(rows)
    return {name: values.tolist() for name, values in found.items()}


def several_targets(rows):
    """In a folder of its own, since its results are a record for each target."""
    if (path := HERE / "several" / "mixed.blindfit").exists():
        return
    X, y = table(60, seed=0)
    level = pd.qcut(y, 3, ["low", "middle", "high"])
    targets = pd.DataFrame({"amount": y.abs().mask(X.a > 1), "flag": y > 1, "level": level})
    model = blindfit.BlindfitRegressor(preset="fast", cv=2, random_state=0).fit(X, targets)
    model.save(path)
    record = {
        name: results(each, rows) | {"estimate": each.estimate_.value}
        for name, each in model.targets_.items()
    }
    path.with_suffix(".json").write_text(json.dumps(record) + "\n")


def main():
    if not (HERE / "rows.csv").exists():
        rows = table(8, seed=1)[0]
        rows.loc[1, "colour"], rows.loc[2, "a"], rows.loc[3, "b"] = "unseen", np.nan, 40
        rows.to_csv(HERE / "rows.csv", index=False)
    rows = pd.read_csv(HERE / "rows.csv")
    several_targets(rows)
    for name, fit in fits().items():
        if not (HERE / f"{name}.blindfit").exists():
            model = fit()
            model.save(HERE / f"{name}.blindfit")
            record = {"kind": type(model).__name__, "estimate": model.estimate_.value}
            text = json.dumps(record | {"results": results(model, rows)})
            (HERE / f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
