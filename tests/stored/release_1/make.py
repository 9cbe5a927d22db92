"""How the files here were written, by version 0.1.0 (commit 3a16947). Never run it over them.

To store another release, copy this into a folder of its own, and run it with that release's code.
"""

import inspect
import json
import pkgutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import typer

import blindfit
from blindfit.cli import app
from blindfit.studies import save_candidate

HERE = Path(__file__).parent
METHODS = ("predict", "predict_proba", "predict_set", "predict_interval", "unfamiliar")
# Besides the top-level names, those that the user docs show.
PATHS = """
recipes.Jahrer recipes.JahrerRegressor recipes.Romaszko
studies.compare studies.load_candidate studies.save_candidate studies.tune
"""
TUNING = {"max_epochs": 3, "n_trials": 3, "cv": 2, "random_state": 0, "n_jobs": 1}
TUNING_FLAGS = ["--max-epochs=3", "--n-trials=3", "--cv=2", "--n-jobs=1"]


def table(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.normal(size=n).round(2), "count": rng.integers(0, 9, n)})
    X["town"] = rng.choice(["Zürich", "Bern", "St. Gallen"], n)
    X["grade"] = pd.Categorical(rng.choice([10, 20, 30], n))
    X["open"] = rng.random(n) < 0.5
    X["day"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D")
    X["seen"] = (X.day + pd.to_timedelta(rng.integers(0, 9999, n), "min")).dt.tz_localize("UTC")
    X["wait"] = pd.to_timedelta(rng.integers(1, 500, n), "min")
    X["share"] = rng.choice(["5%", "25%", "60%"], n)
    X["month"] = rng.choice(["2021-03-01", "2021-04-01", "2022-05-01"], n)
    X["vector"] = list(rng.normal(size=(n, 2)).round(2))
    amount = X["size"] + (X.town == "Bern") + X.day.dt.year - 2021 + X.open + (X.share == "5%")
    X.loc[3::9, "size"], X.loc[4::11, "town"], X.loc[5::13, "day"] = np.nan, None, pd.NaT
    X["amount"] = (amount + 0.2 * rng.normal(size=n)).round(2)
    return X.assign(label=np.array(["low", "middle", "high"])[np.digitize(X.amount, [1, 2.2])])


def write_csv(frame, name, first_id):
    """As a spreadsheet in Europe would: semicolons, decimal commas, and the day first."""
    frame = frame.drop(columns=["vector", "wait"]).assign(day=frame.day.dt.strftime("%d.%m.%Y"))
    frame.insert(0, "sample", [f"{first_id + i:04}" for i in range(len(frame))])
    frame.to_csv(HERE / name, sep=";", decimal=",", index=False)


def command(*arguments):
    line = [sys.executable, "-m", "blindfit", *arguments]
    subprocess.run(line, cwd=HERE, check=True, capture_output=True)


def write_json(name, data):
    (HERE / name).write_text(json.dumps(data, sort_keys=True) + "\n")


def tables():
    train, new = table(60, seed=0), table(12, seed=1)
    new.loc[0, "town"] = "Basel"
    train.to_parquet(HERE / "train.parquet")
    new.to_parquet(HERE / "new.parquet")
    write_csv(train, "train.csv", 1)
    write_csv(new, "new.csv", 100)


def models():
    train, new = (pd.read_parquet(HERE / f"{name}.parquet") for name in ("train", "new"))
    X, new = train.drop(columns=["amount", "label"]), new.drop(columns=["amount", "label"])
    common = {"random_state": 0, "n_jobs": 1}
    search = {"preset": "fast", "cv": 2, "candidates": ["linear", "lightgbm", "kernel"], **common}
    vote = {"hidden_layer_sizes": (4,), "n_components": 8, "n_folds": 3, **common}
    blend = {"n_nets": 1, "autoencoder_layer_sizes": (8,), "hidden_layer_sizes": (8,)}
    blend |= {"n_folds": 2, **common}
    for name, model, y in [
        ("classifier", blindfit.BlindfitClassifier(metric="f1_macro", **search), train.label),
        ("regressor", blindfit.BlindfitRegressor(**search), train.amount),
        ("romaszko", blindfit.recipes.Romaszko(**vote), train.label),
        ("jahrer", blindfit.recipes.Jahrer(**blend), train.amount > 1.5),
        ("jahrer_regressor", blindfit.recipes.JahrerRegressor(**blend), train.amount),
    ]:
        model.fit(X, y).save(HERE / f"{name}.blindfit")
        results = {m: getattr(model, m)(new).tolist() for m in METHODS if hasattr(model, m)}
        record = {"results": results, "oof": model.oof_predictions_.tolist()}
        record |= {"estimate": vars(model.estimate_), "notices": model.summary_.notices}
        write_json(f"{name}.json", record | {"candidates": list(model.leaderboard_.candidate)})


def commands():
    options = ["--id=sample", "--preset=fast", "--cv=2", "--candidates=linear,kernel", "--n-jobs=1"]
    for target, other, flags in [("label", "amount", ["--proba"]), ("amount", "label", [])]:
        model = f"command_{target}.blindfit"
        command("fit", "train.csv", f"--target={target}", f"--drop={other}", *options, "-o", model)
        flags = [*flags, "--coverage=0.8", "--unfamiliar"]
        command("predict", model, "new.csv", *flags, "-o", f"command_{target}.csv")


def studies():
    train, new = (pd.read_parquet(HERE / f"{name}.parquet") for name in ("train", "new"))
    X, new = train.drop(columns=["amount", "label"]), new.drop(columns=["amount", "label"])
    best = blindfit.tune(X, train.label, X_unlabeled=new, storage=HERE / "tune.study", **TUNING)
    save_candidate(best, HERE / "tune.json")
    roles = ["--target=amount", "--drop=label", "--id=sample", "--storage=command.study"]
    command("tune", "train.csv", *roles, *TUNING_FLAGS, "-o", "command.json")


def parameters(function):
    """Each parameter's name, kind and default."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:  # An exception's constructor has no signature.
        return []
    return [[p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in found]


def interface():
    names = {}
    for path in [*PATHS.split(), *sorted(set(blindfit.__all__) - {"recipes"})]:
        thing = pkgutil.resolve_name(f"blindfit.{path}")
        names[path] = parameters(thing)
        ours = [c for c in getattr(thing, "__mro__", ()) if c.__module__.startswith("blindfit")]
        for name in {name for c in ours for name in vars(c) if not name.startswith("_")}:
            member = getattr(thing, name)
            if inspect.isroutine(member) or isinstance(member, property):
                is_ours = getattr(member, "__module__", "").startswith("blindfit")
                names[f"{path}.{name}"] = parameters(member) if is_ours else []
    flags = {
        name: sorted(flag for p in c.params for flag in p.opts + p.secondary_opts if flag[0] == "-")
        for name, c in typer.main.get_command(app).commands.items()
    }
    write_json("interface.json", {"names": names, "flags": flags})


if __name__ == "__main__":
    if (HERE / "interface.json").exists():
        sys.exit("These files stand for files in users' hands, and are never written again.")
    for step in (tables, models, commands, studies, interface):
        step()
