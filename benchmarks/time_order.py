"""Fit on the past and test on the future: is the estimate by time nearer than the shuffled one?

`bike_sharing` has a row for each hour of two years, in order. At each cut, 1,000 earlier hours are
labelled, and all of the next 2,000 are the test. Both models see the hour's number as a column.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import tracks

from blindfit import BlindfitRegressor, BlindfitWarning

CUTS, LABELLED, TESTED = (6000, 9000, 12_000, 15_000), 1000, 2000
CANDIDATES = ["linear", "extra_trees", "lightgbm"]


def measure(table, cut):
    X, y = table.drop(columns="target").assign(when=np.arange(len(table))), table["target"]
    past = np.random.default_rng(0).choice(cut, LABELLED, replace=False)
    future, result = slice(cut, cut + TESTED), {"cut": cut}
    for name, time_column in (("shuffled", None), ("by time", "when")):
        model = BlindfitRegressor(
            candidates=CANDIDATES, time_column=time_column, keep_features="when", random_state=0
        ).fit(X.iloc[past], y.iloc[past])
        result[f"{name}: estimate"] = model.estimate_.value
        result[f"{name}: test"] = tracks.error(y[future], model.predict(X[future]))
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    table = pd.read_parquet(parser.parse_args().data / "tables" / "bike_sharing.parquet")
    warnings.simplefilter("ignore", BlindfitWarning)
    frame = pd.DataFrame(measure(table, cut) for cut in CUTS)
    print(frame.to_string(index=False, float_format="{:.1f}".format))


if __name__ == "__main__":
    main()
