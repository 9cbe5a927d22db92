"""The targets, and docs/reproductions.md with its pictures."""

from pathlib import Path

import jinja2
import numpy as np
from matplotlib.figure import Figure

from benchmarks.manual import DOCS
from benchmarks.reproductions import fastml, scores

TEMPLATE = Path(__file__).with_name("page.md.jinja")
OURS, PUBLISHED, TARGET = "#2a6fb0", "#b4b4b4", "#d9822b"


def targets(results):
    """What, its value, its target, and whether that is met."""
    main, raw = scores.accuracy(results["main"]["marks"]), scores.accuracy(results["raw"])
    limits = [
        ("GaussRank against FastML's output", results["gauss_rank_difference"], 1e-5),
        ("Chunked gradient against autograd", results["gradient_difference"], 1e-4),
    ]
    for name, published in scores.KIN8NM.items():
        limits.append((f"kin8nm, {name}, RMSE", results["kin8nm"][name]["validation"], published))
    return [(what, value, f"below {limit:g}", value < limit) for what, value, limit in limits] + [
        ("Romaszko, main, accuracy", main, "at least 62", main >= 62),
        ("Romaszko, raw, accuracy", raw, "below main", raw < main),
    ]


def text(results):
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["percent"] = lambda marks: f"{scores.accuracy(marks):.1f}%"
    environment.filters["f"] = format
    template = environment.from_string(TEMPLATE.read_text("utf-8"))
    return template.render(results | {"scores": scores, "fastml": fastml, "results": results})


def write(run, results, page):
    (DOCS / "reproductions.md").write_text(page, "utf-8")
    figures = {
        "kin8nm": kin8nm_histograms(run),
        "systems": systems(results),
        "sweeps": sweeps(results),
    }
    for name, figure in figures.items():
        for axes in figure.axes:
            axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(DOCS / "images" / f"reproduction-{name}.png", dpi=110)


def kin8nm_histograms(run):
    X, y = (np.concatenate(part) for part in zip(*fastml.kin8nm(run), strict=True))
    figure = Figure(figsize=(10, 3), layout="constrained")
    grid = figure.add_gridspec(2, X.shape[1] + 3)
    versions = {"before": X, "after": fastml.published_gauss_rank().fit_transform(X)}
    for row, (name, table) in enumerate(versions.items()):
        for column, values in enumerate(table.T):
            axes = figure.add_subplot(grid[row, column], yticks=[])
            axes.hist(values, bins=20, color=OURS if row else PUBLISHED)
            axes.set(title="" if row else f"x{column + 1}", ylabel="" if column else name)
            axes.spines["left"].set_visible(False)
    axes = figure.add_subplot(grid[:, -3:], title="target", yticks=[])
    axes.hist(y, bins=40, color=TARGET)
    axes.spines["left"].set_visible(False)
    return figure


def systems(results):
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(scores.SYSTEMS))
    ours = [scores.accuracy(marks) for marks in scores.systems(results).values()]
    for shift, values, colour, label in (
        (-0.2, scores.SYSTEMS.values(), PUBLISHED, "published, on the contest's data"),
        (0.2, ours, OURS, "blindfit, on the replica"),
    ):
        axes.bar_label(
            axes.barh(places + shift, values, 0.38, color=colour, label=label), fmt=" %.1f"
        )
    axes.set_yticks(places, list(scores.SYSTEMS))
    axes.set(xlabel="test accuracy, %", xlim=(0, 72))
    axes.invert_yaxis()
    axes.legend(frameon=False, loc="upper right")
    return figure


def sweeps(results):
    figure = Figure(figsize=(9, 3), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, sweep, label, published in (
        (left, results["counts"], "sparse-filtering features", 400),
        (right, results["rates"], "learning rate", 0.3),
    ):
        axes.axvline(published, color=PUBLISHED, linestyle="--", label="the published choice")
        axes.semilogx(list(sweep), [scores.accuracy(m) for m in sweep.values()], "o-", color=OURS)
        axes.set_xticks(list(sweep), [f"{value:g}" for value in sweep])
        axes.minorticks_off()
        axes.set_xlabel(label)
    left.set_ylabel("test accuracy on the replica, %")
    right.legend(frameon=False, loc="lower left")
    return figure
