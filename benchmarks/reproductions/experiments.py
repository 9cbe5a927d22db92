"""The experiments behind the reproductions page."""

import sys
from functools import partial

from benchmarks.reproductions import black_box, fastml, page


def remembered(run, name, experiment, *arguments, **options):
    print(name, file=sys.stderr, flush=True)
    return run.remembered(f"reproductions/{name}", experiment, *arguments, **options)


def headline(run):
    """The results that have targets."""
    result, folder = partial(remembered, run), run.folder / "reproductions"
    folder.mkdir(parents=True, exist_ok=True)
    return {
        "gauss_rank_difference": fastml.gauss_rank_difference(run),
        "gradient_difference": black_box.gradient_difference(run),
        "main": result("main", black_box.kept_system, run, "black_box"),
        "raw": result("raw-40-3", black_box.system, run, features="raw"),
        "kin8nm": result("kin8nm", fastml.kin8nm_study, run, folder / "kin8nm.study"),
    }


def everything(run):
    result, results = partial(remembered, run), headline(run)
    on_main = partial(black_box.on_kept_features, run, "black_box")
    on_fashion = partial(black_box.on_kept_features, run, "fashion_box")
    raw = partial(black_box.system, run, features="raw")

    def sweep(name, values, default, experiment, option):
        return {
            value: results["main"]["marks"]
            if value == default
            else result(f"{name}-{value}", experiment, **{option: value})
            for value in values
        }

    return results | {
        "logistic": result("logistic", black_box.baseline, run, "logistic"),
        "mlp": result("mlp", black_box.baseline, run, "mlp"),
        "hidden": sweep("hidden", black_box.HIDDEN_LAYERS, (100,), on_main, "hidden_layer_sizes"),
        "rates": sweep("rate", black_box.LEARNING_RATES, 0.3, on_main, "learning_rate"),
        "counts": sweep(
            "count", black_box.FEATURE_COUNTS, 400, partial(black_box.system, run), "n_components"
        ),
        "ensembles": {
            (k, r): result(f"raw-{k}-{r}", raw, n_folds=k, n_restarts=r)
            for k, r in black_box.FOLDS_AND_RESTARTS
        },
        "fashion": {
            "main": result("fashion-main", on_fashion, slice(400)),
            "whole": result("fashion-whole", on_fashion, slice(400, None)),
            "joined": result("joined", black_box.kept_system, run, "fashion_box")["marks"],
        },
        "scaling": {t: result(f"scaling-{t}", fastml.scaling, run, t) for t in fastml.TABLES},
        "trees": {
            t: result(f"trees-{t}", fastml.trees_against_nets, run, t) for t in fastml.TABLES
        },
    }


def reproductions(run, targets=False):
    """It fails if a target is missed. --targets measures only the figures that have one."""
    results = headline(run) if targets else everything(run)
    if not targets:
        text = page.text(results)
        print(text)
        if run.write:
            page.write(run, results, text)
    checks = page.targets(results)
    for what, value, target, met in checks:
        print(f"{'met   ' if met else 'MISSED'}  {what}: {value:.4g} ({target})")
    if not all(met for *_, met in checks):
        sys.exit(1)
