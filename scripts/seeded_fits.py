"""Fit one seeded model in each regime, to show that a change of the code changes no result.

    python scripts/seeded_fits.py FOLDER [REGIME ...]

The first run records each regime's results and processor time in FOLDER. Later runs compare with
them. A seed repeats a fit on one machine only, which is why this is no test.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_diabetes, load_digits, load_wine, make_classification
from sklearn.preprocessing import normalize

import blindfit
from blindfit import BlindfitClassifier, BlindfitRegressor, NetEnsembleClassifier, recipes

SEEDED = {"random_state": 0, "n_jobs": 1}
FAST = SEEDED | {"preset": "fast"}


def shuffled(loader, n=1000):
    X, y = loader(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))[:n]
    return X[order], y[order].astype(float)


def first(y, n):
    return np.where(np.arange(len(y)) < n, y, np.nan)


def chosen(X, y):
    """Labels as two rounds of `suggest` pick them."""
    known = np.isin(np.arange(len(y)), blindfit.suggest(X, 40, random_state=0))
    model = BlindfitClassifier(candidates=["linear"], **SEEDED).fit(X[known], y[known])
    known[model.suggest(X, 80)] = True
    return np.where(known, y, np.nan)


def regimes():
    """Each regime's name, with a function that gives its model and its rows."""
    rng = np.random.default_rng(0)
    (X, y), wine, (D, amount) = shuffled(load_digits), shuffled(load_wine), shuffled(load_diabetes)
    vectors = normalize(np.tanh(X @ rng.normal(size=(64, 128)) / 40))
    spectra = np.cumsum(np.cumsum(rng.normal(size=(150, 100)), axis=1), axis=1)
    words = sparse.random_array((600, 4000), density=0.01, format="csr", rng=rng)
    topic = (words[:, :2000].sum(axis=1) > words[:, 2000:].sum(axis=1)).astype(float)
    L, side = make_classification(1200, 8, n_informative=5, random_state=0)
    singles = np.where(np.isin(np.arange(len(y)), np.unique(y, return_index=True)[1]), y, np.nan)
    flags = pd.DataFrame({"odd": first(y % 2, 120), "high": first(1.0 * (y > 4), 90)})
    amounts = pd.DataFrame({"a": first(amount, 120), "b": first(D[:, 2] + D[:, 3] ** 2, 120)})

    def fit(kind, rows, labels, **options):
        return lambda: (
            kind(**FAST | options).fit(rows, labels() if callable(labels) else labels),
            rows,
        )

    def distilled():
        model = BlindfitClassifier(candidates=["linear"], **SEEDED).fit(*wine)
        return model.distill(wine[0], n_jobs=1), wine[0]

    return {
        "narrow": fit(BlindfitClassifier, wine[0], first(wine[1], 80), preset="balanced"),
        "wide": fit(BlindfitClassifier, X, first(y, 200)),
        "handful": fit(BlindfitClassifier, X, first(y, 50)),
        "single_labels": fit(BlindfitClassifier, X, singles),
        "chosen": fit(BlindfitClassifier, X, lambda: chosen(X, y)),
        "rare": fit(BlindfitClassifier, L, first(1.0 * (L[:, 0] > 2.2), 400)),
        "vectors": fit(BlindfitClassifier, vectors, first(y, 150)),
        "sparse": fit(BlindfitClassifier, words, first(topic, 200)),
        "time": fit(
            BlindfitClassifier, np.c_[L[:400], 1.5 * np.arange(400)], side[:400], time_column=8
        ),
        "f1": fit(BlindfitClassifier, L[:200], side[:200], metric="f1"),
        "many_labels": fit(BlindfitClassifier, L, side),
        "number": fit(BlindfitRegressor, D, first(amount, 150)),
        "spectra": fit(BlindfitRegressor, spectra, spectra[:, 30] - spectra[:, 33]),
        "several_classes": fit(BlindfitClassifier, X, flags),
        "several_numbers": fit(BlindfitRegressor, D, amounts),
        "nets": lambda: (NetEnsembleClassifier(**SEEDED).fit(*wine), wine[0]),
        "romaszko": lambda: (recipes.Romaszko(n_folds=3, **SEEDED).fit(*wine), wine[0]),
        "distilled": distilled,
    }


def results(model, rows):
    found = {}
    for name, own in getattr(model, "targets_", {"": model}).items():
        is_classifier, estimate = hasattr(own, "classes_"), own.summary_.estimate
        found[f"{name} predictions"] = (own.predict_proba if is_classifier else own.predict)(rows)
        found[f"{name} held out"] = own.oof_predictions_
        found[f"{name} unfamiliar"] = 1.0 * own.unfamiliar(rows)
        found[f"{name} estimate"] = np.array([estimate.value, estimate.low, estimate.high])
    return found


def main(folder, *names):
    warnings.simplefilter("ignore", blindfit.BlindfitWarning)
    Path(folder).mkdir(parents=True, exist_ok=True)
    n_changed = 0
    for name, fit in regimes().items():
        if names and name not in names:
            continue
        started = time.process_time()
        model, rows = fit()
        seconds, found = time.process_time() - started, results(model, rows)
        if not (path := Path(folder, f"{name}.npz")).exists():
            np.savez(path, seconds=seconds, **found)
            print(f"{name}: recorded, {seconds:.1f} s", flush=True)
            continue
        recorded = np.load(path)
        changed = [
            f"{key.strip()} by {np.nanmax(np.abs(value - recorded[key])):.2g}"
            for key, value in found.items()
            if not np.allclose(value, recorded[key], rtol=1e-5, atol=1e-6, equal_nan=True)
        ]
        n_changed += bool(changed)
        verdict = f"changed {', '.join(changed)}" if changed else "the same"
        print(f"{name}: {verdict}; {seconds:.1f} s for {recorded['seconds']:.1f} s", flush=True)
    return n_changed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
