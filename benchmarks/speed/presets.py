"""Error against fit time for the presets and the peers, on every third few_labels table."""

import time
from functools import partial

import pandas as pd
import peers
import tracks
from matplotlib.figure import Figure
from pages import DOCS
from release import warm_up

PRESETS = ("fast", "balanced", "best")
PEERS = ("realmlp", "catboost", "lightgbm", "extra_trees", "svm", "linear", "sklearn_mlp")
PICTURE = DOCS / "images" / "error-against-time.png"


def fit(data, table, name):
    if name in PEERS:
        return peers.measure(data, "few_labels", table, 0, name)
    rows = tracks.split(data, "few_labels", table, 0)
    start = time.perf_counter()
    model = tracks.fitted(rows, 0, preset=name)
    seconds = time.perf_counter() - start
    error = tracks.error(rows.y_test, model.predict(rows.X_test))
    return {"table": table, "peer": name, "error": error, "seconds": seconds}


def draw(seconds, errors):
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(seconds[list(PRESETS)], errors[list(PRESETS)], "o-", label="blindfit's presets")
    for name, marker in zip(PEERS, "sD^v+x*", strict=True):
        axes.plot(seconds[name], errors[name], marker, color="dimgrey", label=name)
    for name in PRESETS:
        axes.annotate(name, (seconds[name], errors[name]), (5, 5), textcoords="offset points")
    axes.set(
        xscale="log", xlabel="Median fit time (s)", ylabel="Error over RealMLP's (geometric mean)"
    )
    axes.margins(0.15)
    axes.legend(loc="lower left")
    figure.savefig(PICTURE, dpi=110)


def compared(data, tables, names):
    """Each one's median seconds, and its error over RealMLP's. They take turns on each table."""
    fits = pd.DataFrame(
        tracks.remembered(
            tracks.RUNS / "speed" / "presets" / f"{table}-{name}.json",
            partial(fit, data, table, name),
        )
        for table in tables
        for name in names
    )
    errors = fits.groupby("peer").error.agg(tracks.geometric_mean)
    return fits.groupby("peer").seconds.median(), errors / errors["realmlp"]


def rows_for(preset, seconds, errors):
    return [
        {"what": f"`{preset}`: {figure}", "ratio": ratio, "against": "RealMLP"}
        for figure, ratio in (
            (f"median time ({seconds[preset]:.1f} s)", seconds[preset] / seconds["realmlp"]),
            ("error", errors[preset]),
        )
    ]


def measure(data):
    warm_up()
    figures = compared(data, tracks.tables(data, "few_labels")[::3], (*PRESETS, *PEERS))
    draw(*figures)
    return [row for preset in PRESETS for row in rows_for(preset, *figures)]
