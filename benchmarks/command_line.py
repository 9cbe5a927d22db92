"""The main job as a user runs it: the Black Box replica and kin8nm, through the command line."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import error
from benchmarks.manual import markdown


def fit_and_predict(folder, train, test, *options):
    blindfit = [sys.executable, "-m", "blindfit"]
    model, output = folder / "model.blindfit", folder / "predictions.csv"
    subprocess.run([*blindfit, "fit", train, *options, "-o", model], check=True, stdout=sys.stderr)
    subprocess.run([*blindfit, "predict", model, test, "-o", output], check=True)
    return pd.read_csv(output).iloc[:, -1].to_numpy()


def black_box(data, seed):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        protocol = data.resolve().parent / "protocol.py"
        subprocess.run([sys.executable, protocol, folder, str(seed)], check=True)
        train, test = folder / "train.csv", folder / "test.csv"
        options = "--target", "label", "--unlabeled", test
        predicted = fit_and_predict(folder, train, test, *options)
        accuracy = np.mean(predicted == pd.read_csv(folder / "answers.csv").label)
    return f"Black Box replica, seed {seed}: accuracy", f"{accuracy:.4f}"


def kin8nm(data):
    train, test = data / "kin8nm" / "train.csv", data / "kin8nm" / "test.csv"
    with tempfile.TemporaryDirectory() as name:
        predicted = fit_and_predict(Path(name), train, test, "--target", "9")
    rmse = error(np.loadtxt(test, delimiter=",")[:, -1], predicted)
    return "kin8nm: test RMSE", f"{rmse:.4f}"


def command_line(run, seeds=(0,)):
    """`blindfit fit` and `blindfit predict` on CSV files. The seeds are the Black Box's."""
    lines = [run.remembered("command_line/kin8nm", kin8nm, run.data)]
    lines += [run.remembered(f"command_line/{seed}", black_box, run.data, seed) for seed in seeds]
    run.publish("benchmarks.md", "shell", markdown(("What", "Score"), lines))
