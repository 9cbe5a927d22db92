"""Whether `count`'s intervals hold the truth, and how much narrower a model makes them."""

import numpy as np
import pandas as pd
from scipy.stats import t as student

from benchmarks.harness import Split, fitted, is_regression
from benchmarks.manual import markdown
from blindfit.model.counting import count_groups, count_rows

# The method's constants were set on the first tables, with seed 0.
TUNED_ON = ("ag_news", "cifar10", "trec", "sst2", "optdigits", "satimage", "spambase", "adult")
OTHERS = ("customer_reviews", "bank_marketing", "credit_g", "magic", "usps", "gas_drift")
NUMBERS = ("california_housing", "bike_sharing", "concrete", "nir_soil")
N_TRAINING, MOST_ROWS, DRAWS, Z = 100, 5000, 200, 1.959964
GROUP_SIZES = (10, 20, 50, 100, 200, 500)
CASES = {
    "usual": "100 random rows",
    "thirty": "30 random rows",
    "rare": "A class of 2%",
    "rare_thirty": "A class of 2%, 30 random rows",
    "useless": "A useless model",
    "useless_thirty": "A useless model, 30 random rows",
    "groups": "Groups of 10 to 500 rows",
    "skewed": "A lognormal number",
    "skewed_thirty": "A lognormal number, 30 random rows",
}


def predicted(path, seed):
    """The labels of a table's rows, and the predictions of a model from 100 other rows."""
    X = pd.read_parquet(path).sample(frac=1, random_state=seed)[: N_TRAINING + MOST_ROWS]
    y = X.pop("target")
    X = X.astype(dict.fromkeys(X.select_dtypes("float16"), "float32"))
    model = fitted(Split(X[:N_TRAINING], y[:N_TRAINING], X[N_TRAINING:]), seed, n_jobs=1)
    if is_regression(y):
        return y[N_TRAINING:].to_numpy(), model.predict(X[N_TRAINING:])
    codes, classes = pd.factorize(y[N_TRAINING:])
    known = pd.DataFrame(model.predict_proba(X[N_TRAINING:]), columns=model.classes_)
    return codes, known.reindex(columns=classes, fill_value=0).to_numpy()


def as_columns(y, predictions):
    return y[:, None] if predictions.ndim == 1 else np.eye(predictions.shape[1])[y]


def width_by_hand(sample, is_number):
    """Of Wilson's or Student's interval, from the sample alone."""
    n, share = len(sample), sample.mean(axis=0)
    if is_number:
        return 2 * student.ppf(0.975, n - 1) * sample.std(axis=0, ddof=1) / np.sqrt(n)
    return 2 * Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)


def ours(y, predictions, mask):
    found = count_rows(np.where(mask, y, np.nan), predictions, mask)
    return found.low, found.high


def ppi_python(y, predictions, mask):
    """Its interval for a mean, with the tuned weight that is its default, a class at a time."""
    from ppi_py import ppi_mean_ci

    pairs = zip(as_columns(y, predictions).T, predictions.reshape(len(y), -1).T, strict=True)
    with np.errstate(all="ignore"):
        ends = [ppi_mean_ci(own[mask], f[mask], f[~mask], alpha=0.05) for own, f in pairs]
    return np.reshape(ends, (-1, 2)).T


def samples(n_rows, n_random, seed):
    rng = np.random.default_rng(seed)
    return (rng.permutation(n_rows) < n_random for _ in range(DRAWS))


def holds(low, truth, high):
    return np.mean((low - 1e-12 <= truth) & (truth <= high + 1e-12))


def scored(y, predictions, n_random, seed, method=ours):
    """The coverage, and the mean width over that of counting the same rows by hand."""
    columns, found = as_columns(y, predictions), []
    truth = columns.mean(axis=0)
    for mask in samples(len(y), n_random, seed):
        low, high = method(y, predictions, mask)
        by_hand = width_by_hand(columns[mask], predictions.ndim == 1)
        found.append([holds(low, truth, high), np.nanmean(high - low), by_hand.mean()])
    coverage, width, by_hand = np.mean(found, axis=0)
    return [coverage, width / by_hand]


def in_groups(y, predictions, seed):
    """The coverage in the groups that have a random row. The groups differ in their labels."""
    rng, columns = np.random.default_rng(seed), as_columns(y, predictions)
    order = np.argsort(columns[:, 0] / columns[:, 0].std() + 2 * rng.normal(size=len(y)))
    sizes = rng.permutation(np.tile(GROUP_SIZES, len(y) // sum(GROUP_SIZES) + 1))
    groups = np.empty(len(y), int)
    groups[order] = np.repeat(range(len(sizes)), sizes)[: len(y)]
    truths = pd.DataFrame(columns).groupby(groups).mean().to_numpy()
    found = [
        holds(counts.low, truth, counts.high)
        for mask in samples(len(y), 100, seed)
        for counts, truth in zip(
            count_groups(np.where(mask, y, np.nan), predictions, mask, groups), truths, strict=True
        )
        if counts.n_random and np.isfinite(counts.low).all()
    ]
    return [np.mean(found), np.nan]


def with_rare_class(y, predictions):
    """The rarest class against the rest, thinned to 2% of the rows. The model is not told."""
    k = np.bincount(y).argmin()
    rows = np.r_[np.flatnonzero(y != k), np.flatnonzero(y == k)[: (y != k).sum() // 49]]
    return (y[rows] == k).astype(int), np.c_[1 - predictions[rows, k], predictions[rows, k]]


def cases(y, predictions, seed):
    tables = {"usual": (y, predictions)}
    tables["useless"] = y, np.random.default_rng(seed).permutation(predictions)
    if predictions.ndim == 1:
        tables["skewed"] = tuple(
            np.exp((own - y.mean()).clip(max=3 * y.std()) / y.std()) for own in (y, predictions)
        )
    else:
        tables["rare"] = with_rare_class(y, predictions)
    found = {"peer": scored(y, predictions, 100, seed, ppi_python)}
    for name, table in tables.items():
        found[name] = scored(*table, 100, seed)
        found["thirty" if name == "usual" else f"{name}_thirty"] = scored(*table, 30, seed)
    return found | {"groups": in_groups(y, predictions, seed)}


def counts(run, seeds=(1, 2), tables=()):
    """`count` beside counting by hand and ppi-python, with a model from 100 other labels."""

    def measure(table, seed):
        found = cases(*predicted(run.source(table), seed), seed)
        return {
            f"{case} {what}": value
            for case, pair in found.items()
            for what, value in zip(("coverage", "width"), pair, strict=True)
        }

    names = tables or (*TUNED_ON, *OTHERS, *NUMBERS)
    means = run.each("counts", measure, names, seeds).groupby("table", sort=False).mean()
    kinds = {"Shares": TUNED_ON, "Shares, other tables": OTHERS, "Means": NUMBERS}
    parts = {kind: means[means.index.isin(own)] for kind, own in kinds.items()}
    parts = {kind: part for kind, part in parts.items() if len(part)}
    columns, lines = ["usual width", "usual coverage", "peer width", "peer coverage"], []
    for kind, part in parts.items():
        lines += [[name, *(f"{v:.3f}" for v in row)] for name, row in part[columns].iterrows()]
        lines.append([f"**{kind}: mean**", *(f"**{v:.3f}**" for v in part[columns].mean())])
    header = ["Table", "Width", "Coverage", "ppi-python's width", "ppi-python's coverage"]
    run.publish("benchmarks.md", "counts", markdown(header, lines))
    lines = []
    for kind, part in parts.items():
        for case, words in CASES.items():
            if (coverage := part.get(f"{case} coverage")) is not None and coverage.notna().all():
                width = f"{part[f'{case} width'].mean():.2f}".replace("nan", "")
                lines.append(
                    [kind, words, width, f"{coverage.mean():.3f}", f"{coverage.min():.3f}"]
                )
    header = ["What", "Case", "Width", "Coverage", "On the worst table"]
    run.publish("benchmarks.md", "hard_counts", markdown(header, lines))
