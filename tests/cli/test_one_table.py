"""One table gives one model, whether it comes as a file or as a frame."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from blindfit.estimators import BlindfitRegressor
from blindfit.loading import load

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")


def random_table(seed, n=30):
    random = np.random.default_rng(seed)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(2000, size=n), "D")
    columns = {
        "number": (random.normal(size=n) * 10.0 ** random.integers(-3, 6)).round(6),
        "count": random.integers(-50, 50, n),
        "flag": random.random(n) < 0.5,
        "word": random.choice(["Zürich", "NA", "a, b", 'say "x"'], n),
        "share": [f"{value:.1f}%" for value in 100 * random.random(n)],
        "day": days + pd.to_timedelta(random.integers(86400, size=n), "s"),
        "written": days.strftime(["%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"][seed % 3]),
        "month": days.strftime("%Y-%m"),
        "took": pd.to_timedelta(random.integers(3 * 86400, size=n), "s"),
        "vector": [str(row) for row in random.normal(size=(n, 3))],
    }
    frame = pd.DataFrame(columns).sample(frac=1, axis=1, random_state=seed)
    frame = frame.mask((random.random(frame.shape) < 0.1) & ~frame.columns.isin(["flag"]))
    return frame, random.normal(size=n).round(4) + columns["count"] / 20


def write_workbook(frame, path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        forms = {"day": "yyyy-mm-dd hh:mm:ss", "took": "[h]:mm:ss"}
        for i, name in enumerate(frame):
            cells = [name, *(None if pd.isna(cell) else cell for cell in frame[name].tolist())]
            sheet.write_column(0, i, cells, book.add_format({"num_format": forms.get(name, "")}))


@pytest.mark.parametrize("seed", range(4))
def test_the_same_columns_and_predictions(run, seed):
    X, y = random_table(seed)
    whole = X.assign(y=y)
    whole.to_csv("t.csv", index=False)
    whole.to_parquet("t.parquet")
    write_workbook(whole, "t.xlsx")
    files, frames = ["t.csv", "t.xlsx", "t.parquet"], [X, pl.from_pandas(X)]
    options = {"candidates": ["linear"], "random_state": 0, "n_jobs": 1}
    models = [BlindfitRegressor(**options).fit(frame, y) for frame in frames]
    for file in files:
        run(f"fit {file} --target y --candidates linear --n-jobs 1 -o m")
        models.append(load("m"))
    kinds = sorted(column.kind for column in models[0].schema_.columns)
    assert kinds == ["category", *["date"] * 3, "list", *["number"] * 5]
    expected = pytest.approx(models[0].predict(X), abs=1e-5)
    for model in models:
        assert model.schema_.columns == models[0].schema_.columns
        assert [model.predict(frame) for frame in frames] == [expected] * 2
    models[0].save("m")
    for file in files:
        assert [float(row["prediction"]) for row in run(f"predict m {file}").rows] == expected
