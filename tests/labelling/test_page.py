"""The page in a real browser."""

from pathlib import Path

import pytest
from PIL import Image

from blindfit.errors import InputError

MARKUP = "<img src=x onerror=alert(1)></script><b>{{ 7*7 }}</b>"
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


@pytest.fixture
def tab(browser):
    yield browser
    assert not browser.seen("Runtime.exceptionThrown")
    browser.prefer("light")
    browser.call("Page.navigate", url="about:blank")


def shown_row(tab):
    return int(tab.wait("document.querySelector('#work').dataset.row"))


def answer(tab, *keys):
    """Press the keys, and wait for another row. Returns the row that they were for."""
    row = shown_row(tab)
    tab.press(*keys)
    tab.wait(f"document.querySelector('#work').dataset.row != {row}")
    return row


def test_labelling_by_keyboard(tab, fruit, start):
    page = start(id="id", drop=("note",))
    tab.open(page.site.address, 1200)
    first = answer(tab, *"apple pie", "Enter")
    second = answer(tab, *"apple", "Shift+Enter")
    third, fourth = answer(tab, *"PIE", "Enter"), answer(tab, "2")
    skipped = answer(tab, "ArrowRight")
    assert page.labels == {first: "apple pie", second: "apple", third: "apple pie", fourth: "apple"}
    answer(tab, "ArrowLeft")
    assert shown_row(tab) == skipped
    answer(tab, "ArrowDown", "ArrowDown", "Enter")
    assert page.labels[skipped] == "apple"

    tab.press("/", *"plum no. 89", "Enter")
    tab.wait_for("#row .text", "tree no. 89")
    answer(tab, *"plum", "Enter")
    tab.wait_for("#entries .entry", "plum")
    tab.click("#entries .entry")
    tab.wait_for("#reason", "Labelled plum")
    answer(tab, "1")
    assert page.labels[89] == "apple pie"

    tab.click(".class")
    tab.press(*"apple", "Enter")
    tab.wait_for("#message", "Merged apple pie into apple")
    assert set(page.labels.values()) == {"apple"}
    assert not tab.seen("Log.entryAdded")
    requests = [event["request"]["url"] for event in tab.seen("Network.requestWillBeSent")]
    assert all(url.startswith((f"http://{page.address.netloc}/", "data:")) for url in requests)


def test_finish_ends_with_the_estimate_and_the_files(tab, fruit, start):
    page = start(id="id", drop=("note",))
    page.give({row: "abc"[row % 3] for row in range(18)})
    tab.open(page.site.address, 1200)
    tab.click("#finish")
    tab.click("#fit")
    tab.wait_for("#finish-title", "The model is ready")
    assert "from 18 labels" in tab.text("#finish-dialog .summary")
    assert tab.text("#finish-dialog .files").count("Download") == 2
    assert Path("labels-model.blindfit").exists()


def test_markup_is_shown_as_text_and_a_narrow_dark_page_holds_it(tab, start, write):
    rows = [
        [f"{MARKUP} {i} {'w' * 300}", i % 2 * 9 + i / 50, MARKUP * (i % 2) or "b"]
        for i in range(14)
    ]
    write([[MARKUP, "<i>", "<u>"], *rows, [f"=1+1 {MARKUP}", 9, ""]], "a&amp;b.csv")
    page = start("a&amp;b.csv", target="<u>", drop=(MARKUP,))
    page.learn()
    tab.prefer("dark")
    tab.open(page.site.address, 360)
    tab.wait_for("#row .text", f"=1+1 {MARKUP}")
    tab.wait_for("#entries", MARKUP)
    assert MARKUP in tab.text(".choice.marked") and MARKUP in tab.text("#counts")
    assert (tab.text("h1 b"), tab.text("#answer label")) == ("a&amp;b.csv", "<u>")
    assert tab.evaluate("document.querySelectorAll('img, i, u, #row b, .cut b').length") == 0
    assert "95% interval" in tab.text("#estimate") and not tab.evaluate(OVERFLOWS)
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(16, 20, 25)"
    tab.press("Enter")
    tab.wait_for("#done", "All done")
    assert page.labels[14] == MARKUP and "'=1+1 <img" in page.path.read_text()


def test_loading_a_picture_a_number_and_a_server_that_stops(tab, start, image_encoder):
    Path("pictures").mkdir()
    for i in range(3):
        Image.new("RGB", (20, 10), (i * 99, 0, 0)).save(f"pictures/{i}.png")
    page = start("pictures", ready=False, encoder=(str(image_encoder),))
    tab.open(page.site.address, 1200)
    tab.wait_for("#loading", "Reading pictures")
    page.prepare()
    tab.click("#hint .link")
    tab.wait_for("#save")
    assert tab.evaluate("document.querySelector('#row img').naturalWidth") == 20
    tab.press(*"x", "Enter")
    tab.wait_for("#message", "'x' is not a number")
    row = answer(tab, "Backspace", *"-1,5", "Enter")
    assert page.labels == {row: "-1.5"}
    start.stop()
    tab.wait_for("#offline", "labels.csv")


def test_a_failure_while_loading_is_shown(tab, start, write):
    write([["a", "b"], *([i, i % 7] for i in range(30)), ["3O", 1]])
    page = start(ready=False)
    tab.open(page.site.address, 1200)
    with pytest.raises(InputError):
        page.prepare()
    tab.wait_for("#failure", "line 32, column 'a'")
