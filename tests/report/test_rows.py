"""What a report shows of single rows: nothing without data, and the right ones with it."""

import base64
import html
import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from blindfit import BlindfitClassifier, BlindfitRegressor, ImageEncoder, TextEncoder, write_report
from blindfit.report.given import Given

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")


def fitted(kind, X, y, candidate="linear", **options):
    return kind(candidates=[candidate], cv=3, random_state=0, **options).fit(X, y)


@pytest.fixture
def report(tmp_path):
    def written(model, *data, **options):
        write_report(model, tmp_path / "r.html", *data, **options)
        return (tmp_path / "r.html").read_text("utf-8")

    return written


@pytest.fixture
def drawn(monkeypatch):
    """Every coordinate and axis limit of the pictures, in the units of the data."""
    values, save = [], Figure.savefig

    def record(figure, *arguments, **options):
        for axes in figure.axes:
            values.extend([*axes.get_xlim(), *axes.get_ylim(), *axes.dataLim.extents])
            for line in axes.lines:
                values.extend(np.ravel(line.get_xydata()))
            for collection in axes.collections:
                values.extend(v for path in collection.get_paths() for v in path.vertices.ravel())
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", record)
    return values


def salaries(n):
    rng = np.random.default_rng(n)
    X = pd.DataFrame({"age": rng.uniform(20, 65, n), "weight": rng.uniform(50, 110, n)})
    y = 900 * X["age"] + rng.normal(20_000, 3000, n)
    y[n // 2] = 987_654.32
    return X, y


def readable(values, page, drawn):
    text = re.sub(r"<style.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL)
    printed = [float(n.replace(",", "")) for n in re.findall(r"\d[\d,]{4,}(?:\.\d+)?", text)]
    values = np.ravel(values)[:, None]
    is_drawn = np.isclose(values, drawn or [np.nan], rtol=1e-7).any(axis=1)
    return is_drawn | np.isclose(values, printed or [np.nan], rtol=0, atol=0.5).any(axis=1)


@pytest.mark.parametrize("store_rows", [False, True])
@pytest.mark.parametrize("n", [4, 9, 12, 200])
def test_without_data_no_amount_can_be_read(report, drawn, n, store_rows):
    X, y = salaries(n)
    model = fitted(BlindfitRegressor, X, y, store_rows=store_rows)
    notebook = html.unescape(model._repr_mimebundle_()["text/html"])
    page = report(model) + notebook
    assert not readable(np.c_[X, y], page, drawn).any()
    assert ("Predicted against true" in page) == (n >= 5)
    assert all(int(size) >= 5 for size in re.findall(r"mean of (\d+) or more", page))


def test_nor_from_several_targets_and_with_data_every_one_can(report, drawn):
    X, y = salaries(60)
    Y = pd.DataFrame({"salary": y, "bonus": 0.7 * y[::-1].to_numpy()})
    model = fitted(BlindfitRegressor, X, Y)
    assert not readable(Y, report(model), drawn).any()
    assert readable(Y, page := report(model, X, Y), drawn).all()
    assert re.search(r"<td>row 31</td>\s*<td[^>]*>987,654<", page)


def test_nor_does_a_warning_quote_a_cell(report):
    X, y = salaries(60)
    X["doctor"] = [f"Dr Okonedo {n % 40}" for n in range(60)]
    X["dose"] = [f"ask Quill {n}" if n % 2 else str(n % 4) for n in range(60)]
    X["born"] = [f"0{1 + n % 3}/0{4 + n % 2}/{1987 + (n == 0)}" for n in range(60)]
    page = html.unescape(report(fitted(BlindfitRegressor, X, y, store_rows=True)))
    assert all(f"Column {name!r}" in page for name in ("doctor", "dose", "born"))
    assert not re.search("Okonedo|Quill|/1988", page)


def test_rows_without_their_amounts_get_none_from_the_model(report, drawn):
    X, y = salaries(60)
    page = report(fitted(BlindfitRegressor, X, y), X, ids=range(60))
    assert not readable(y, page, drawn).any() and "To list them" in page


def test_a_class_that_looks_wrong_is_counted_and_listed_only_with_its_row(report):
    X = np.linspace(-1, 1, 80)[:, None] ** [1, 3]
    y = np.where((X[:, 0] > 0) ^ (X[:, 0] == 1), "ill", "well")
    model = fitted(BlindfitClassifier, X, y)
    for page in (report(model), report(model, X + 1e-3)):
        suspects = page.split("Labels that look wrong")[1].split("</figure>")[0]
        assert "1 of the 80 training labels" in suspects and "<td" not in suspects
    assert re.search(r"<td>row 80</td>\s*<td>well", report(model, X))
    assert "in the data. Not listed here: 1 of the 80 training" in report(model, X + 1e-3, y)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)], ids=["same", "reversed"])
@pytest.mark.parametrize("n_values", [None, 4], ids=["measured", "few values"])
def test_importance_comes_from_rows_that_were_not_learned(report, order, n_values):
    rng = np.random.default_rng(0)
    X = rng.integers(n_values, size=(400, 4)) * 1.0 if n_values else rng.normal(size=(400, 4))
    y = X[:, 0] + rng.normal(size=400)
    model = fitted(BlindfitRegressor, X[:200], y[:200], "extra_trees")
    page = report(model, X[:200][order], y[:200][order])
    assert "Importance is not measured" in page and "Importance of the columns" not in page
    assert "on 200 rows whose labels the model has not seen" in report(model, X[200:], y[200:])
    if not n_values:
        sample = Given.of(model.fitted_, X[order], y[order], None).unlearned_sample()
        assert sorted(sample.y) == sorted(y[200:])


def test_mistaken_texts_are_shown_as_text(report, browser, text_encoder, tmp_path):
    texts = [f"{word} " * n for word in ("good", "bad") for n in range(3, 23)]
    odd = "good good <img src=x> good " + "good " * 200
    X = pd.DataFrame({"note": ["-"] * 41, "review": [*texts, odd]})
    y = ["glad"] * 20 + ["cross"] * 21
    model = fitted(BlindfitClassifier, X, y, encoders={"review": TextEncoder(text_encoder)})
    assert "good good" not in report(model)
    report(model, X[["review", "note"]][::-1], ids=[f"R{n}" for n in range(41)][::-1])
    browser.open(tmp_path / "r.html", 360)
    first = browser.text(".examples li")
    assert first.startswith("good good <img src=x> good") and len(first) < 450
    assert re.search(r"Label: cross.*Predicted: glad.*R40", first, re.DOTALL)
    assert browser.evaluate("[document.images.length, document.body.scrollWidth <= 360]") == [0, 1]


@pytest.mark.parametrize("kind", [BlindfitClassifier, BlindfitRegressor])
def test_mistaken_pictures_are_small_and_embedded(report, browser, image_encoder, tmp_path, kind):
    paths = [str(tmp_path / f"{n}.png") for n in range(41)]
    for n, path in enumerate(paths):
        Image.new("RGB", (900, 600), (200 + n, n, 0) if n % 2 else (0, n, 200 + n)).save(path)
    X, y = pd.DataFrame({"photo": paths}), np.r_[np.arange(40) % 2, 1]
    model = fitted(kind, X[:40], y[:40], encoders={"photo": ImageEncoder(image_encoder)})
    assert "data:image" not in report(model)
    content = re.search(r'<img src="data:image/jpeg;base64,([^"]*)', report(model, X, y))[1]
    picture = Image.open(io.BytesIO(base64.b64decode(content)))
    assert picture.size == (192, 128)
    assert picture.getpixel((9, 9)) == pytest.approx((0, 40, 240), abs=4)
    browser.open(tmp_path / "r.html", 360)
    assert browser.evaluate("document.images[0].naturalWidth") == 192
    assert re.search(r"Label: 1.*row 41", browser.text(".examples li"), re.DOTALL)
