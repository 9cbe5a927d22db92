"""Write the tables and the picture of docs/benchmarks.md.

    python benchmarks/accuracy_page.py DATA [--only NAME ...]

It uses the fits that the other scripts remembered under runs/, and makes any that are missing.
"""

import argparse
from pathlib import Path

import accuracy
import error_bars
import first_job
import honesty
import pandas as pd
import tracks
from matplotlib.figure import Figure
from pages import DOCS, fill, markdown


def fits_of(data, track):
    return accuracy.results(data, tracks.RUNS, track)


def ratios(data, fits):
    return accuracy.against_peers(fits, tracks.peer_errors(data)).sort_values("ratio")


def track_table(data, *names):
    found = pd.concat(ratios(data, fits_of(data, name)) for name in names)
    rows = [
        (name, f"{error:.4g}", peer, f"{theirs:.4g}", f"{ratio:.3f}")
        for name, (error, peer, theirs, ratio) in found.iterrows()
    ]
    if len(names) == 1:
        mean = tracks.geometric_mean(found.ratio)
        rows.append(("**geometric mean**", "", "", "", f"**{mean:.3f}**"))
    return markdown(("Table", "Error", "Best peer", "Its error", "Ratio"), rows)


def few_labels(data):
    fits = fits_of(data, "few_labels")
    draw(ratios(data, fits))
    by_seed = ", ".join(
        f"{tracks.geometric_mean(ratios(data, group.reset_index()).ratio):.3f}"
        for _, group in fits.groupby("seed")
    )
    return f"{track_table(data, 'few_labels')}\n\nSeeds 0, 1 and 2, each alone: {by_seed}."


def draw(found):
    figure = Figure(figsize=(7, 5.5), layout="constrained")
    axes = figure.subplots()
    colours = ["#2166ac" if ratio < 1 else "#d97706" for ratio in found.ratio]
    bars = axes.barh(found.index, found.ratio - 1, left=1, color=colours)
    axes.bar_label(bars, found["best peer"], padding=3, fontsize=8, color="#555555")
    axes.axvline(1, color="black", linewidth=1)
    axes.set(xlabel="blindfit's error over that of the best peer, which is named")
    axes.set_xlim(found.ratio.min() - 0.2, found.ratio.max() + 0.15)
    axes.invert_yaxis()
    figure.savefig(DOCS / "images" / "few-labels.png", dpi=110)


def mechanisms(data):
    records = pd.DataFrame(
        (name, fit.table, without, with_it)
        for fit in fits_of(data, "few_labels").itertuples()
        for name, (without, with_it) in fit.ablation.items()
    )
    errors = records.groupby([0, 1]).mean()
    rows = [
        (name, len(of), f"{tracks.geometric_mean(of):.3f}", *map(cell, (of.nlargest, of.nsmallest)))
        for name, of in (errors[2] / errors[3]).groupby(level=0)
    ]
    header = ("Without", "Tables", "Error", "Most missed on", "Least missed on")
    return markdown(header, sorted(rows, key=lambda row: row[2], reverse=True))


def cell(extreme):
    (((_, table), ratio),) = extreme(1).items()
    return f"{table}, {ratio:.2f}"


def estimates(data):
    figures = honesty.estimates(fits_of(data, "few_labels")) | honesty.pure_noise(tracks.RUNS)
    return markdown(("What", "Measured"), figures.items())


def unlabelled(data):
    effects = honesty.unlabelled_effect(data, tracks.RUNS, fits_of(data, "few_labels"))
    rows = effects.sort_values("z").itertuples()
    header = ("Table", "Error with, over error without", "Paired standard errors")
    return markdown(header, [(table, f"{ratio:.3f}", f"{z:+.1f}") for table, ratio, z in rows])


def shell(data):
    rows = first_job.results(data, tracks.RUNS).itertuples()
    return markdown(("What", "Score"), [(row.what, f"{row.score:.4f}") for row in rows])


TABLES = {
    "few_labels": few_labels,
    "scrambled": lambda data: track_table(data, "black_box", "fashion_box"),
    "all_labels": lambda data: track_table(data, "all_labels"),
    "shell": shell,
    "mechanisms": mechanisms,
    "unlabelled": unlabelled,
    "estimates": estimates,
    "coverage": lambda data: error_bars.table(fits_of(data, "few_labels")),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    options = parser.parse_args()
    for name in options.only:
        fill("benchmarks.md", {name: TABLES[name](options.data)})
