"""The source of each benchmark table. Each has its own licence."""

from pathlib import Path
from typing import NamedTuple

from sklearn.datasets import fetch_california_housing, fetch_openml

UCI = "https://archive.ics.uci.edu/dataset"


class Source(NamedTuple):
    """`place` is a number at OpenML, or words. `shape` is the rows and features that we used."""

    place: int | str
    shape: tuple[int, int]
    note: str = ""


SOURCES = {
    "adult": Source(1590, (48842, 14)),
    "bank_marketing": Source(1461, (45211, 15), "our copy has 15 of its columns"),
    "bike_sharing": Source(f"{UCI}/275", (17379, 12), "hour.csv, from season to windspeed"),
    "california_housing": Source(
        "scikit-learn", (20640, 8), "our copy has StatLib's totals, and this has averages"
    ),
    "concrete": Source(f"{UCI}/165", (1030, 8)),
    "credit_g": Source(31, (1000, 20)),
    "gas_drift": Source(1476, (6697, 128), "our copy is a part"),
    "isolet": Source(300, (1560, 617), "our copy is a part"),
    "letter": Source(6, (20000, 16)),
    "madelon": Source(1485, (2600, 500)),
    "magic": Source(1120, (19020, 10)),
    "mfeat_factors": Source(12, (2000, 216)),
    "nir_soil": Source("NIRsoil in R's prospectr", (645, 700), "the target is Nt, where known"),
    "optdigits": Source(28, (5620, 64)),
    "phoneme_spectra": Source(
        "https://hastie.su.domains/ElemStatLearn/datasets/phoneme.data", (4509, 256)
    ),
    "pol": Source(201, (15000, 48)),
    "power_plant": Source(f"{UCI}/294", (9568, 4)),
    "satimage": Source(182, (6435, 36)),
    "semeion": Source(1501, (1593, 256)),
    "spambase": Source(44, (4601, 57)),
    "usps": Source(41082, (9298, 256)),
    "kin8nm": Source("DELVE's, as split in the repository zygmuntz/gaussrank", (8192, 8)),
    "svhn": Source(
        "http://ufldl.stanford.edu/housenumbers/", (6397, 3072), "crops from the test set, no 4s"
    ),
    "fashion_mnist": Source("Debian's package dataset-fashion-mnist", (70000, 784)),
}
FETCHED = [n for n, s in SOURCES.items() if isinstance(s.place, int) or s.place == "scikit-learn"]
AMOUNTS = {"california_housing", "pol"}


def describe(name):
    place, (rows, columns), note = SOURCES[name]
    place = f"https://www.openml.org/d/{place}" if isinstance(place, int) else place
    return f"{name:<19}{rows:>7,} x {columns:<6,}{place}{f' ({note})' if note else ''}"


def download(name, folder):
    place, shape, _ = SOURCES[name]
    options = {"as_frame": True, "return_X_y": True}
    if isinstance(place, int):
        X, y = fetch_openml(data_id=place, **options)
    else:
        X, y = fetch_california_housing(**options)
    X.assign(target=y.astype(float if name in AMOUNTS else str)).to_parquet(
        folder / f"{name}.parquet"
    )
    difference = "" if X.shape == shape else f"; our copy has {shape[0]:,} x {shape[1]:,}"
    print(f"{name}: {len(X):,} x {X.shape[1]:,}{difference}", flush=True)


def sources(run, fetch=None, tables=()):
    """List the sources. With --fetch FOLDER, write those that scikit-learn can fetch as Parquet."""
    if unknown := set(tables) - SOURCES.keys():
        raise SystemExit(f"There is no table {min(unknown)!r}. Leave out --tables for the list.")
    for name in tables or SOURCES:
        if fetch and name in FETCHED:
            Path(fetch).mkdir(parents=True, exist_ok=True)
            download(name, Path(fetch))
        else:
            print("By hand: " * bool(fetch) + describe(name))
