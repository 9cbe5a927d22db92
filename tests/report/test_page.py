import html
import re

import matplotlib
import numpy as np
import pandas as pd
import pytest

from blindfit import BlindfitClassifier, BlindfitRegressor, load
from blindfit.errors import InputError
from blindfit.report import write_report

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")

HOSTILE = ["<script>", "</svg><img src=x>", "$a_{b$", "{{ 7 * 7 }}"]
# Texts that overlap another or leave their card, and whether the page scrolls sideways.
LAYOUT_FAULTS = """(() => {
  const faults = document.body.scrollWidth > innerWidth ? ["the page is too wide"] : [];
  for (const card of document.querySelectorAll("figure")) {
    const frame = card.getBoundingClientRect();
    const texts = [...card.querySelectorAll("text, td")]
      .filter(text => text.getClientRects().length)
      .map(text => [text.textContent, text.getBoundingClientRect()]);
    texts.forEach(([name, a], i) => {
      if (a.left < frame.left || a.right > frame.right || a.bottom > frame.bottom)
        faults.push(name);
      for (const [other, b] of texts.slice(0, i))
        if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 3 &&
            Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3)
          faults.push(name + " / " + other);
    });
  }
  return faults;
})()"""


def fitted(kind, X, y):
    return kind(candidates=["linear"], cv=3, random_state=0).fit(X, y)


def panel(page, title):
    return html.unescape(page.split(f"<h3>{title}</h3>")[1].split("</figure>")[0])


@pytest.fixture(scope="module")
def binary():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 4)), columns=HOSTILE)
    merit = 2 * X[HOSTILE[0]] + X[HOSTILE[1]]
    is_high = (merit > 0) ^ (merit == merit.max())
    y = pd.Series(np.where(is_high, "<b>high</b>", "_low 低"))
    return fitted(BlindfitClassifier, X, y), X, y, merit.argmax()


@pytest.fixture(scope="module")
def pages(binary, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("pages"), np.random.default_rng(0)
    model, X, y, _ = binary
    model.save(folder / "model")
    write_report(load(folder / "model"), folder / "binary.html", X, y, title="<i>m</i>")

    X = rng.normal(size=(2000, 3))
    y = np.where(np.arange(2000) % 40, "ok", "fraud")
    X[:, 0] += 2.5 * (y == "fraud")
    model = BlindfitClassifier(candidates=["linear"], random_state=0)
    model.fit(X[:200], y[:200], X_unlabeled=X[200:]).save(folder / "rare")
    write_report(model, folder / "rare.html", X[:39], model_file="my model")

    codes = np.arange(400) % 100
    X = rng.normal(size=(100, 5))[codes] + 0.2 * rng.normal(size=(400, 5))
    model = fitted(BlindfitClassifier, X, [f"a rather long name {code}" for code in codes])
    write_report(model, folder / "many.html", X[:39])

    waves = np.arange(1100, 2100, 5)
    amounts = rng.uniform(size=(80, 2))
    peaks = np.exp(-(((waves - np.array([[1300], [1800]])) / 40) ** 2))
    X = pd.DataFrame(amounts @ peaks + 0.01 * rng.normal(size=(80, 200)), columns=waves)
    write_report(fitted(BlindfitRegressor, X, amounts[:, 0]), folder / "spectra.html", X[:39])
    return folder


@pytest.mark.parametrize("width", [1200, 375])
@pytest.mark.parametrize("name", ["binary", "rare", "many", "spectra"])
def test_in_a_browser_there_is_no_error_request_or_overlap(browser, pages, name, width):
    path = pages / f"{name}.html"
    browser.open(path, width)
    assert browser.evaluate(LAYOUT_FAULTS) == []
    assert browser.evaluate("document.querySelectorAll('svg').length") >= 6
    assert not browser.seen("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")
    requests = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
    assert requests == [path.as_uri()]


def test_in_a_browser_users_text_is_text(browser, pages):
    browser.open(pages / "binary.html", 1200)
    text = browser.evaluate("document.body.textContent")
    assert all(name in text for name in [*HOSTILE, "<b>high</b>", "_low 低", "<i>m</i>"])
    assert browser.evaluate("document.querySelectorAll('img, b, i').length") == 0
    assert browser.evaluate("document.scripts.length") == 1


def test_the_slider_shows_what_its_command_would_do(browser, pages):
    def shown():
        places = "[...document.querySelectorAll('[data-shows]')]"
        marker = "document.querySelector('.marker').offsetLeft"
        texts = browser.evaluate(f"{places}.map(p => [p.dataset.shows, p.innerText])")
        return dict(texts), browser.evaluate(marker)

    browser.open(pages / "rare.html", 1200)
    before, left = shown()
    browser.evaluate("document.querySelector('input').focus() || true")
    for _ in range(15):
        browser.call(
            "Input.dispatchKeyEvent", type="rawKeyDown", key="ArrowRight", windowsVirtualKeyCode=39
        )
    after, right = shown()
    assert float(after["asked"]) > float(before["asked"]) and right > left
    command = browser.evaluate("document.querySelector('.moving code').innerText")
    assert command == f"blindfit decide 'my model' --share {after['asked']} -o decided.blindfit"
    model = load(pages / "rare")
    decision = model.decide(share=float(after["asked"])).decision_
    flagged = np.argsort(np.argsort(-model.oof_predictions_[:, 0])) < int(after["flagged"])
    assert flagged.mean() == pytest.approx(float(after["asked"]), abs=0.005)
    caught = flagged[::40].sum()
    counts = [int(after[name]) for name in ("caught", "missed")]
    assert counts == [caught, 5 - caught]
    assert after["precision"].startswith(f"{decision.precision.value:.0%} (")


def test_where_scripts_do_not_run_a_table_takes_the_sliders_place(browser, pages):
    visible = "['input', '.marker', '.still'].map(s => !!document.querySelector(s).offsetParent)"
    browser.call("Emulation.setScriptExecutionDisabled", value=True)
    try:
        browser.open(pages / "rare.html", 375)
    finally:
        browser.call("Emulation.setScriptExecutionDisabled", value=False)
    assert browser.evaluate(visible) == [False, False, True]
    assert browser.evaluate(LAYOUT_FAULTS) == []
    browser.open(pages / "rare.html", 375)
    assert browser.evaluate(visible) == [True, True, False]


def test_it_opens_with_the_answer_and_the_warnings(binary, pages):
    opening = html.unescape((pages / "binary.html").read_text("utf-8").split("<h2>")[0])
    assert all(finding in opening for finding in binary[0].summary_.findings())
    assert "Too few labelled rows" in (pages / "rare.html").read_text("utf-8").split("<h2>")[0]


def test_the_flipped_label_is_listed_first(binary, pages):
    doubts = panel((pages / "binary.html").read_text("utf-8"), "Labels that look wrong")
    assert re.findall(r"<td[^>]*>(.*)</td>", doubts)[0] == str(binary[3] + 1)


def test_with_ids_it_is_listed_by_its_own_wherever_it_stands(binary, tmp_path):
    model, X, _, flipped = binary
    write_report(model, tmp_path / "r.html", X[::-1], ids=[f"<{n}>" for n in X.index[::-1]])
    doubts = panel((tmp_path / "r.html").read_text("utf-8"), "Labels that look wrong")
    assert re.findall(r"<td[^>]*>(.*)</td>", doubts)[0] == f"<{flipped}>"


def test_many_classes_and_a_spectrum_get_their_own_pictures(pages):
    many, spectra = ((pages / f"{n}.html").read_text("utf-8") for n in ("many", "spectra"))
    assert "26 of 100 classes" in panel(many, "Confusion matrix")
    assert "40 bands" in panel(spectra, "Importance along the spectrum")


def test_the_notebook_shows_the_report_and_keeps_the_users_plot_settings(binary):
    with matplotlib.rc_context({"text.usetex": True}):
        bundle = binary[0]._repr_mimebundle_()
        assert matplotlib.rcParams["text.usetex"]
    assert bundle["text/html"].startswith("<iframe sandbox")
    assert "<h3>Confusion matrix</h3>" in html.unescape(bundle["text/html"])


@pytest.mark.parametrize("y", [np.full(30, 7.0), 1e9 + np.arange(30.0)], ids=["constant", "large"])
def test_constant_columns_still_give_a_report(y, tmp_path):
    X = np.ones((30, 1))
    write_report(fitted(BlindfitRegressor, X, y), tmp_path / "r.html", X, y)
    assert "Nothing was learned" in (tmp_path / "r.html").read_text("utf-8")


def test_bad_data_is_refused_and_the_earlier_report_is_kept(binary, tmp_path):
    model, X, y, _ = binary
    (tmp_path / "r.html").write_text("earlier")
    with pytest.raises(InputError, match="lacks training column"):
        write_report(model, tmp_path / "r.html", X.iloc[:, 1:])
    with pytest.raises(InputError, match=r"row 50.*not a training class"):
        write_report(model, tmp_path / "r.html", X, y.mask(y.index < 9).mask(y.index == 50, "?!"))
    assert (tmp_path / "r.html").read_text() == "earlier"
