import base64
import html
import re
import shutil
import subprocess

import matplotlib
import numpy as np
import pandas as pd
import pytest

from blindfit import BlindfitClassifier, BlindfitRegressor, load
from blindfit.errors import InputError
from blindfit.report import write_report
from blindfit.report.drawing import short_names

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


def table(page, title):
    rows = [re.findall(r"<td.*?>(.*)</td>", row) for row in panel(page, title).split("<tr>")]
    return [[re.sub("</?span.*?>", "", cell) for cell in row] for row in rows if row]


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
    rows, labels = pd.concat([X, X[:30] + 0.01]), pd.concat([y, y[:30]])
    write_report(load(folder / "model"), folder / "binary.html", rows, labels, title="<i>m</i>")

    X = rng.normal(size=(2000, 3))
    y = np.where(np.arange(2000) % 40, "ok", "fraud")
    X[:, 0] += 2.5 * (y == "fraud")
    model = BlindfitClassifier(candidates=["linear"], random_state=0)
    model.fit(X[:200], y[:200], X_unlabeled=X[200:]).save(folder / "rare")
    write_report(model, folder / "rare.html", X[-39:], model_file="my model")

    codes = np.arange(400) % 100
    X = rng.normal(size=(100, 5))[codes] + 0.2 * rng.normal(size=(400, 5))
    model = fitted(BlindfitClassifier, X, [f"a rather long name {code}" for code in codes])
    write_report(model, folder / "many.html", X[:39])

    waves = np.arange(1100, 2100, 5)
    amounts = rng.uniform(size=(80, 2))
    peaks = np.exp(-(((waves - np.array([[1300], [1800]])) / 40) ** 2))
    X = pd.DataFrame(amounts @ peaks + 0.01 * rng.normal(size=(80, 200)), columns=waves)
    model = fitted(BlindfitRegressor, X[:41], amounts[:41, 0])
    write_report(model, folder / "spectra.html", X[41:])

    X = rng.normal(size=(150, 3))
    Y = pd.DataFrame({f"strength after {n} days (MPa)": 1e5 * X[:, n % 3] + n for n in range(5)})
    Y += 2e4 * rng.normal(size=Y.shape)
    write_report(fitted(BlindfitRegressor, X[:100], Y[:100]), folder / "several.html", X, Y)
    return folder


@pytest.mark.parametrize("width", [1200, 360])
@pytest.mark.parametrize("name", ["binary", "rare", "many", "spectra", "several"])
def test_in_a_browser_there_is_no_error_request_or_overlap(browser, pages, name, width):
    path = pages / f"{name}.html"
    browser.open(path, width)
    assert browser.evaluate(LAYOUT_FAULTS) == []
    assert browser.evaluate("document.querySelectorAll('svg').length") >= 5
    assert not browser.seen("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")
    requests = [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")]
    assert requests == [path.as_uri()]


def test_in_a_browser_users_text_is_text(browser, pages):
    browser.open(pages / "binary.html", 1200)
    text = browser.evaluate("document.body.textContent")
    assert all(name in text for name in [*HOSTILE, "<b>high</b>", "_low 低", "<i>m</i>"])
    assert browser.evaluate("document.querySelectorAll('img, i, b:not([data-shows])').length") == 0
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
    X = np.random.default_rng(1).normal(size=(1800, 3))
    X[::40, 0] += 2.5
    queue = np.sum(model.decide(share=float(after["asked"])).predict(X) == "fraud")
    assert int(after["queue"]) == pytest.approx(1800 * float(after["asked"]), abs=3)
    assert int(after["queue"]) == pytest.approx(queue, rel=0.25)
    assert "among the 1,800 unlabelled rows" in browser.text("#deciding")
    assert after["precision"].startswith(f"{decision.precision.value:.0%} (")
    assert after["recall"].startswith(f"{decision.recall.value:.0%} (")


def test_after_back_the_handle_and_the_command_agree(browser, pages):
    browser.open(pages / "rare.html", 1200)
    # With this listener the page is loaded again, and the browser restores its fields.
    browser.evaluate(
        "addEventListener('unload', () => {}), document.querySelector('input').focus()"
    )
    browser.press(*["ArrowRight"] * 10)
    browser.open(pages / "binary.html", 1200)
    browser.events.clear()
    browser.evaluate("setTimeout(() => history.back())")
    browser.wait("location.href.endsWith('rare.html') && document.readyState == 'complete'")
    browser.call("Page.captureScreenshot")
    at_handle = browser.evaluate("points[slider.value].asked")
    assert f"--share {at_handle} " in browser.text(".command code")


@pytest.mark.parametrize(
    "aim",
    [{"recall": 0.7}, {"precision": 0.2}, {"share": 0.033}, {"costs": [[0, 9], [1, 0]]}],
    ids=lambda aim: next(iter(aim)),
)
def test_under_a_rule_recall_is_one_figure(browser, pages, tmp_path, aim):
    model = load(pages / "rare").decide(**aim)
    write_report(model, tmp_path / "r.html")
    browser.open(tmp_path / "r.html", 1200)
    recall, precision = (
        f"{getattr(model.decision_, n).value:.0%}" for n in ("recall", "precision")
    )
    assert re.search(r"(\d+%) \S+ of the 'fraud' rows", browser.text(".card"))[1] == recall
    assert browser.text("[data-shows=recall]").startswith(recall)
    assert "the model's rule" in browser.text("#deciding") and not browser.text(".command")
    page = (tmp_path / "r.html").read_text("utf-8")
    (row,) = (row for row in table(page, "Each class") if row[0] == "fraud")
    assert [cell.split()[0] for cell in row[2:]] == [precision, recall]
    assert re.findall(r">(\d+%)<", panel(page, "Confusion matrix"))[0] == recall
    recalls = browser.evaluate("points.map(point => parseInt(point.recall))")
    assert recalls == sorted(recalls)


def test_several_targets_are_readable_on_a_phone(browser, pages):
    browser.open(pages / "several.html", 360)
    lines = "[...document.querySelectorAll('td a')].map(a => a.getClientRects().length)"
    assert len(browser.evaluate(lines)) == 5 and max(browser.evaluate(lines)) <= 2


@pytest.mark.parametrize("name", ["several", "binary"])
def test_in_the_dark_theme_every_text_stands_out(browser, pages, name):
    browser.prefer("dark")
    try:
        browser.open(pages / f"{name}.html", 1200)
        ground, *texts = browser.evaluate("""[
          getComputedStyle(document.querySelector(".card")).backgroundColor,
          ...[...document.querySelectorAll("h1, p, li, td, a")].map(n => getComputedStyle(n).color),
          ...[...document.querySelectorAll("text:not([style*=paper])")]
            .map(n => getComputedStyle(n).fill),
        ].map(colour => Math.max(...colour.match(/\\d+/g)))""")
    finally:
        browser.prefer("light")
    assert ground < 60 and min(texts) > 170


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed")
@pytest.mark.parametrize("name", ["several", "rare", "many"])
def test_in_print_no_page_ends_with_a_heading(browser, pages, name):
    browser.open(pages / f"{name}.html", 1200)
    headings = browser.evaluate("[...document.querySelectorAll('h2, h3')].map(h => h.innerText)")
    for height in (8, 9.5, 11):
        pdf = base64.b64decode(browser.call("Page.printToPDF", paperHeight=height)["data"])
        command = [shutil.which("pdftotext"), "-layout", "-", "-"]
        text = subprocess.run(command, input=pdf, capture_output=True, check=True).stdout.decode()
        ends = [sheet.strip().splitlines()[-1].strip() for sheet in text.split("\f")[:-1]]
        assert len(ends) > 1 and not {*ends} & {*headings}


def test_the_weakest_class_and_the_most_confused_pair_come_first(tmp_path):
    rng = np.random.default_rng(0)
    names = np.array([f"Accessories for the {n} of laptop computers" for n in "ABCDE"])
    codes = np.repeat(range(5), [60, 60, 90, 60, 30])
    X = np.array([0, 4, 20, 30, 21])[codes, None] + rng.normal(size=(300, 1))
    model = fitted(BlindfitClassifier, X, names[codes])
    write_report(model, tmp_path / "r.html", X[::8], names[codes][::8])
    page, said = (tmp_path / "r.html").read_text("utf-8"), model.oof_predictions_.argmax(axis=1)
    one_way, other_way = (np.sum((codes == a) & (said == b)) for a, b in ((4, 2), (2, 4)))
    assert (
        f"The weakest class is '{names[4]}', with {np.mean(said[codes == 4] == 4):.0%} of its rows "
        f"found; the pair most confused is '{names[4]}' and '{names[2]}', in {one_way + other_way} "
    ) in html.unescape(page.split("<h2>")[0])
    recalls = [int(row[3].split("%")[0]) for row in table(page, "Each class")]
    assert recalls == sorted(recalls) and len(recalls) == 5
    first, *others = table(page, "Pairs most confused")
    assert first == [names[4], names[2], f"{one_way + other_way} ({one_way} + {other_way})"]
    assert {*first[:2]} not in [{*row[:2]} for row in others]
    for title in ("Confusion matrix", "Map of the rows"):
        assert set(re.findall(r"…([A-E]) of", panel(page, title))) == {*"ABCDE"}


@pytest.mark.parametrize(
    "names",
    [
        [f"{'long ' * 9}{n}{' tail' * 9}" for n in range(12)],
        ["x" * 40, "x" * 41, "x" * 42, "a b", "a\tb"],
        [f"card_payment_{a}_with_the_{b}_fee" for a in ("one", "two") for b in ("first", "last")],
    ],
)
def test_shortened_names_stay_distinct(names):
    shortened = short_names(names, 20)
    assert len(set(shortened)) == len(names) and max(map(len, shortened)) <= 24


def test_the_report_on_one_of_several_targets_names_it(tmp_path):
    X = np.random.default_rng(0).normal(size=(40, 2))
    model = fitted(BlindfitRegressor, X, pd.DataFrame({"Y1": X[:, 0], "Y2": X[:, 1]}))
    write_report(model.targets_["Y2"], tmp_path / "r.html", title="m.blindfit")
    assert "Regression of 'Y2'" in html.unescape((tmp_path / "r.html").read_text("utf-8"))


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
    assert re.findall(r"<td[^>]*>(.*)</td>", doubts)[0] == f"row {binary[3] + 1}"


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
