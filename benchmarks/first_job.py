"""The main job as a user runs it: the Black Box replica and kin8nm, through the command line.

python benchmarks/first_job.py DATA [--seeds 0 1 2]
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import tracks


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
    return {"what": f"Black Box replica, seed {seed}: accuracy", "score": accuracy}


def kin8nm(data):
    train, test = data / "kin8nm" / "train.csv", data / "kin8nm" / "test.csv"
    with tempfile.TemporaryDirectory() as name:
        predicted = fit_and_predict(Path(name), train, test, "--target", "9")
    rmse = tracks.error(np.loadtxt(test, delimiter=",")[:, -1], predicted)
    return {"what": "kin8nm: test RMSE", "score": rmse}


def results(data, runs, seeds=(0,)):
    jobs = {"kin8nm": partial(kin8nm, data)}
    jobs |= {f"black_box-{seed}": partial(black_box, data, seed) for seed in seeds}
    return pd.DataFrame(
        tracks.remembered(runs / "first_job" / f"{name}.json", job) for name, job in jobs.items()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="*", default=[0])
    parser.add_argument("--runs", type=Path, default=tracks.RUNS)
    options = parser.parse_args()
    print(results(options.data, options.runs, options.seeds).to_string(index=False))


if __name__ == "__main__":
    main()
