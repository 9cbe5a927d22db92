"""Do decisions, sets by class and "nothing was learned" keep their word on test rows?"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

import blindfit
from benchmarks.harness import SEEDS, Split
from benchmarks.manual import markdown

TWO_CLASSES = ("adult", "bank_marketing", "credit_g", "madelon", "magic", "spambase")
SEARCHED = ("adult", "bank_marketing", "letter", "magic", "optdigits", "satimage", "spambase")
AIMS = {"recall": 0.8, "precision": 0.8, "share": 0.1, "accuracy": 0.97}
CONFIDENCE, COVERAGE = 0.9, 0.8
LOAN_COSTS = np.array([[0, 5], [1, 0]])  # "bad" comes before "good".


def settings(linear):
    return {"candidates": ["linear"]} if linear else {}


def fits(run, track, tables, seeds, linear):
    for seed in seeds:
        for table in tables:
            yield table, seed, *run.fit(track, table, seed, **settings(linear))


def reached(model, rows):
    """Each figure of `model.decision_`, on the test rows."""
    y, predicted = rows.y_test.to_numpy(), model.predict(rows.X_test)
    if model.decision_.aim == "accuracy":
        review = model.needs_review(rows.X_test)
        return {"accuracy": np.mean((predicted == y)[~review]), "share": review.mean()}
    flagged, positive = predicted == model.positive_, y == model.positive_
    counted = {"precision": positive[flagged], "recall": flagged[positive], "share": flagged}
    return {name: hits.mean() for name, hits in counted.items() if len(hits)}


def floors(run, seeds=(0,), tables=(), linear=False):
    """Each aim of `decide`, on tables of two classes. --linear fits only that candidate."""
    runs, figures = [], []
    asked = [(aim, None) for aim in AIMS] + [(aim, CONFIDENCE) for aim in AIMS if aim != "share"]
    for table, seed, rows, model in fits(run, "few_labels", tables or TWO_CLASSES, seeds, linear):
        for aim, confidence in asked:
            case = {"aim": f"{aim} {confidence or ''}", "table": table, "seed": seed}
            try:
                decided = model.decide(**{aim: AIMS[aim]}, confidence=confidence)
            except blindfit.InputError:
                runs.append(case)
                continue
            found = reached(decided, rows)
            test = found.get(aim, 0.0)
            runs.append(case | {"test": test, "met": float(test >= AIMS[aim])})
            for name, value in found.items():
                said = getattr(decided.decision_, name)
                figures.append((name, said.value - value, said.low <= value <= said.high))
    runs = pd.DataFrame(runs)
    print(runs.pivot_table("test", "aim", "table").round(3).to_string(), end="\n\n")
    columns = {"runs": ("test", "size"), "answered": ("test", "count"), "met": ("met", "sum")}
    print(runs.groupby("aim").agg(**columns, mean=("test", "mean")).round(3), end="\n\n")
    figures = pd.DataFrame(figures, columns=["figure", "stated less test", "inside the interval"])
    print(figures.groupby("figure").mean().round(3))


def tuned_thresholds(rows, seed):
    """The peers' mean costs on the test rows."""
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import make_scorer
    from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    ).fit(pd.concat([rows.X, rows.unlabeled]))
    X, X_test = encoder.transform(rows.X), encoder.transform(rows.X_test)
    peers = {
        "logistic": GridSearchCV(
            LogisticRegression(max_iter=1000), {"C": [0.01, 0.1, 1, 10]}, cv=3
        ),
        "extra trees": ExtraTreesClassifier(300, random_state=seed),
    }
    scoring, y = make_scorer(loan_cost, greater_is_better=False), rows.y.to_numpy(str)
    tuned = {n: TunedThresholdClassifierCV(p, scoring=scoring).fit(X, y) for n, p in peers.items()}
    return {name: loan_cost(rows.y_test, peer.predict(X_test)) for name, peer in tuned.items()}


def loan_cost(y, predicted):
    true, said = ((np.asarray(labels) == "good").astype(int) for labels in (y, predicted))
    return float(LOAN_COSTS[true, said].mean())


def costs(run, seeds=tuple(range(10)), linear=False):
    """The mean cost on credit_g, where a bad loan costs 5 and a refused good one 1."""
    runs = []
    for _, seed, rows, model in fits(run, "few_labels", ["credit_g"], seeds, linear):
        decided = model.decide(costs=LOAN_COSTS)
        ours = {"decide": loan_cost(rows.y_test, decided.predict(rows.X_test))}
        ours["its stated cost"] = decided.decision_.cost.value
        ours["likeliest class"] = loan_cost(rows.y_test, model.predict(rows.X_test))
        runs.append(ours | run.remembered(f"costs/{seed}", tuned_thresholds, rows, seed))
    runs = pd.DataFrame(runs, list(seeds))
    print(runs.round(3), runs.mean().round(3), sep="\n\n")
    for peer in ("logistic", "extra trees"):
        lead = runs[peer] - runs["decide"]
        print(f"Lower than {peer} by {lead.mean():.3f}, with a standard error of {lead.sem():.3f}")


def sets(run, seeds=SEEDS, tables=(), linear=False):
    """How often plain sets, and sets by class, hold the positive class on `rare`."""
    runs = []
    for table, _, rows, model in fits(run, "rare", tables or run.tables("rare"), seeds, linear):
        yes, column = (rows.y_test == "yes").to_numpy(), model.classes_.tolist().index("yes")
        plain, each = (model.predict_set(rows.X_test, COVERAGE, by) for by in (False, True))
        shares = (plain[yes, column], each[yes, column], each[~yes, 1 - column], each[~yes, column])
        runs.append((table, *map(np.mean, shares)))
    columns = ["table", "plain: yes", "by class: yes", "no", "no with yes in its set"]
    runs = pd.DataFrame(runs, columns=columns).groupby("table").mean()
    print(runs.round(3).to_string(), runs.mean().round(3), sep="\n\n")


def twelve_positives(area, seed):
    """400 labels and 1,000 unlabelled rows of ten columns. The best possible ROC AUC is `area`."""
    rng = np.random.default_rng(seed)
    is_yes = np.r_[rng.permutation(400) < 12, rng.random(1000) < 0.03]
    X = rng.normal(size=(1400, 10))
    X[:, 0] += is_yes * np.sqrt(2) * ndtri(area)
    y = pd.Series(np.where(is_yes[:400], "yes", "no"))
    return Split(X[:400], y, X[400:])


def learned(run, seeds=tuple(range(10, 20)), linear=False):
    """On made-up tables with twelve positives: pure noise, and a weak signal."""

    def has_learned(area, seed):
        rows = twelve_positives(area, seed)
        path = run.model_file(f"area-{area}", rows, seed, **settings(linear))
        return blindfit.load(path).summary_.learned

    for area in (0.5, 0.8):
        said = [has_learned(area, seed) for seed in seeds]
        print(f"ROC AUC {area}: nothing was learned in {said.count(False)} of {len(said)}")


def promises(run, seeds=tuple(range(10)), tables=(), linear=False):
    """`decide(recall=0.9, confidence=0.9)` after 120 labels that were found by searching.

    The rarest class with 300 rows is thinned to a tenth of a table of at most 5,000 rows. The
    search starts from 30 random rows. Then the labels say nothing, or more rows are drawn.
    """

    def one(table, seed):
        rng = np.random.default_rng(seed)
        frame = pd.read_parquet(run.source(table)).sample(frac=1, random_state=seed)
        counts = frame.target.value_counts()
        y = (frame.pop("target") == counts[counts >= 300].sort_index().idxmin()).to_numpy()
        is_test = np.arange(len(y)) < 0.4 * len(y)
        kept = ~is_test & (~y | (rng.random(len(y)) < (1 - y.mean()) / y.mean() / 9))
        X, truth, positives = frame[kept][:5000], y[kept][:5000], frame[is_test & y][:2000]
        known = np.arange(len(X)) < 30
        known[truth.argmax()] = True

        def fit(labelled, at_random, **options):
            model = blindfit.BlindfitClassifier(
                positive=1, random_state=seed, n_jobs=run.n_jobs, **options
            )
            return model.fit(X, np.where(labelled, truth, np.nan), at_random=at_random)

        for _ in range(3):
            known[fit(known, False, candidates=["linear"]).suggest(X, 40, find=1)] = True
        found = {}
        for n_random in (0, 100, 400):
            name = f"{n_random or 'No'} random rows"
            drawn = np.arange(len(X)) < n_random
            model = fit(
                known | drawn, drawn if n_random else None, preset="fast", **settings(linear)
            )
            try:
                found[name] = model.decide(recall=0.9, confidence=0.9).predict(positives).mean()
            except blindfit.InputError:
                found[name] = np.nan
        return found

    recalls = run.each(f"promises/{linear}", one, tables or SEARCHED, seeds)
    recalls = recalls.drop(columns=["table", "seed"]).astype(float)
    cells = [
        [name, len(own), own.isna().sum(), f"{(own >= 0.9).sum()} of {own.count()}"]
        for name, own in recalls.items()
    ]
    header = ["Beside the rows found", "Runs", "Refused", "The recall was met"]
    run.publish("benchmarks.md", "promises", markdown(header, cells))
