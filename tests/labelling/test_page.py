"""The page in a real browser."""

import os
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import pytest
from PIL import Image

from blindfit.errors import InputError
from blindfit.labelling.server import private_link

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


def settle(tab):
    tab.wait("document.querySelector('#work').ariaBusy === 'false'")


def look(tab):
    """Take in the row, as a person does before agreeing with the model."""
    settle(tab)
    tab.wait(f"performance.now() > {tab.evaluate('performance.now()')} + 300")


def answer(tab, *keys):
    """Type the keys quickly, and wait for another row. Returns the row that they were for."""
    row = shown_row(tab)
    settle(tab)
    with tab.instant():
        tab.press(*keys)
    tab.wait(f"document.querySelector('#work').dataset.row != {row}")
    settle(tab)
    return row


def visit(tab, page, width=1200, height=800):
    tab.open(page.site.address, width, height)
    shown_row(tab)
    settle(tab)
    if tab.text("#classes-title"):
        tab.press("Escape")


def in_box(tab):
    return tab.evaluate("document.querySelector('#typed').value")


@contextmanager
def slow_disk(page, monkeypatch):
    """Saves wait until the block ends."""
    store, is_free = page.job.labels.store, Event()
    save = store.save
    with monkeypatch.context() as patch:
        patch.setattr(store, "save", lambda *lines: is_free.wait() and save(*lines))
        try:
            yield
        finally:
            is_free.set()


def test_labelling_by_keyboard(tab, fruit, start):
    page = start(id="id", drop=("note",))
    visit(tab, page)
    first = answer(tab, *"apple pie", "Enter")
    second = answer(tab, *"apple", "Shift+Enter")
    third, fourth = answer(tab, *"APPLE PIE", "Enter"), answer(tab, "2")
    skipped = answer(tab, "ArrowRight")
    assert page.labels == {first: "apple pie", second: "apple", third: "apple pie", fourth: "apple"}
    answer(tab, "ArrowLeft")
    assert shown_row(tab) == skipped
    other = tab.text(".choice:not(.marked) .cut")
    answer(tab, "ArrowDown", "Enter")
    assert page.labels[skipped] == other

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
    assert "A guess at the accuracy" in tab.text("#finish-dialog .summary")
    assert tab.text("#finish-dialog .files").count("Download") == 2
    assert Path("labels-model.blindfit").exists()

    page.give({20: "a"})
    page = start(id="id", drop=("note",))
    page.learn()
    visit(tab, page)
    tab.press("Control+Enter")
    tab.wait_for("#finish-title", "The model is out of date")
    summary = tab.text("#finish-dialog .summary")
    assert "labels have changed" in summary and "1 label still looks wrong" in summary
    assert tab.text("#finish-dialog .files").count("Download") == 2
    assert tab.text("#fit") == "Fit again"


def test_a_check_hides_the_guess_and_turns_the_score_into_a_measurement(tab, fruit, start):
    page = start(id="id", drop=("note",), classes="abc")
    page.give({row: "abc"[row % 3] for row in range(12)})
    page.learn()
    visit(tab, page)
    assert "guess" in tab.text("#estimate") and "%" in tab.text("#choices")
    tab.click("#check")
    assert "Label 50 more" in tab.text("#check-dialog") and "points" in tab.text("#check-dialog")
    tab.click("#check-dialog .options button")
    tab.wait_for("#reason", "50 to go")
    for _ in range(12):
        assert "%" not in tab.text("#choices") and "guess is hidden" in tab.text("#hint")
        answer(tab, str(shown_row(tab) % 3 + 1), "Enter")
    tab.click("#reason button")
    page.learn()
    tab.wait_for("#estimate", "95% interval")
    tab.wait_for("#shares", "Shares of all 90 rows")
    assert tab.evaluate("document.querySelectorAll('#shares svg').length") == 3
    tab.click("#finish")
    tab.click("#fit")
    tab.wait_for("#finish-dialog .summary", "This is the figure to publish")
    assert "Shares of all 90 rows" in tab.text("#finish-dialog .summary")


def test_a_search_says_when_to_stop_after_a_rename_and_a_restart(tab, fruit, start):
    page = start(id="id", drop=("note",), find="plum")
    page.give({2: "plum"})
    page.learn()
    visit(tab, page)
    assert "Read on" in tab.text("#finding") and list(page.keys) == ["plum", "other"]
    row = page.ask("resume")["row"]["row"]
    while not page.learn()["search"]["may_stop"]:
        row = page.give({row: "plum" if row % 3 == 2 else "other"})["row"]["row"]
    assert len(page.labels) < 85 and list(page.labels.values()).count("plum") == 30
    page.ask("rename", name="plum", to="Pflaume")
    visit(tab, start(id="id", drop=("note",), find="plum"), 360)
    tab.wait_for("#finding", "You may stop")
    assert "Finding Pflaume" in tab.text("#finding") and not tab.evaluate(OVERFLOWS)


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
    assert MARKUP in tab.text("#choices") and MARKUP in tab.text("#counts")
    assert (tab.text("h1 b"), tab.text("#answer label")) == ("a&amp;b.csv", "<u>")
    assert tab.evaluate("document.querySelectorAll('img, i, u, #row b, .cut b').length") == 0
    assert "accuracy" in tab.text("#estimate") and not tab.evaluate(OVERFLOWS)
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(16, 20, 25)"
    tab.press(page.keys[MARKUP], "Enter")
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
    tab.click("#is-number")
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


def test_typed_numbers_are_asked_about_and_each_labels_one_row(tab, fruit, start):
    page = start(id="id", drop=("note",))
    visit(tab, page)
    first = shown_row(tab)
    tab.press(*"33.73", "Enter", *"12.5", "Enter")
    tab.wait_for("#question-title", "Are these amounts?")
    assert not page.labels
    answer(tab, "ArrowLeft")
    numbers = ["12.5", "1", "21", "3", "11", "7.25", "10", "2", "19", "4", "5"]
    wanted = {first: "33.73"} | {answer(tab, *number, "Enter"): number for number in numbers}
    assert page.labels == wanted and len(wanted) == 12


def test_a_number_with_two_meanings_and_digits_that_follow_the_error(tab, fruit, start):
    page = start(id="id", drop=("note",), task="regression")
    visit(tab, page)
    tab.press(*"1.013", "Enter")
    tab.wait_for("#question-title", "Which number")
    row = answer(tab, "ArrowRight")
    assert page.labels == {row: "1013"}
    page.give({row: f"{1013 + row % 4 / 2}" for row in range(30)})
    page.learn()
    visit(tab, page)
    assert "expects" not in tab.text("#hint")
    tab.click("#entries .entry")
    tab.wait_for("#hint", "The model expects")
    low, high = tab.text("#hint").replace(",", "").rstrip(".").split("between ")[1].split(" and ")
    assert 1012 < float(low) < float(high) < 1016


def test_a_name_is_saved_as_it_was_typed(tab, fruit, start):
    page = start(id="id", drop=("note",), classes=["irrelevant", "not spam", "cart", "apple pie"])
    visit(tab, page)
    names = ["3d printing", "relevant", "spam", "apple", "2nd hand", "3d printing", "12"]
    wanted = {answer(tab, *name, "Enter"): name for name in names}
    for key, name in (("ArrowRight", "car"), ("ArrowLeft", "irrelevant")):
        tab.press(*name[:3], "Enter")
        tab.wait_for("#question-title", "Which class")
        wanted[answer(tab, key)] = name
    wanted[answer(tab, *"irr", "Enter")] = "irrelevant"
    assert page.labels == wanted


def test_typing_during_a_slow_save_is_kept_and_labels_no_unseen_row(tab, fruit, start, monkeypatch):
    page = start(id="id", drop=("note",), classes=["sport", "trade"])
    visit(tab, page)
    first = shown_row(tab)
    with slow_disk(page, monkeypatch):
        tab.press(*"sport", "Enter", *"weat")
    settle(tab)
    second = answer(tab, *"her", "Enter")
    assert page.labels == {first: "sport", second: "weather"}

    page.learn()
    with slow_disk(page, monkeypatch):
        tab.press(*"sport", "Enter", "Enter", "ArrowRight", *"trade", "Enter", *"art", "Enter")
    tab.wait_for("#message", "Not saved")
    assert (len(page.labels), page.job.labels.skipped, in_box(tab)) == (3, set(), "art")
    row = answer(tab, "Enter")
    assert page.labels[row] == "art"

    with tab.instant():
        with slow_disk(page, monkeypatch):
            tab.press("1", "Enter", "2")
        settle(tab)
    tab.wait_for("#message", "Not saved")
    assert len(page.labels) == 5


def test_a_double_enter_labels_one_row(tab, fruit, start):
    page = start(id="id", drop=("note",))
    page.give({0: "a", 1: "b", 3: "a", 4: "b"})
    page.learn()
    visit(tab, page)
    with tab.instant():
        tab.press("Enter")
        tab.wait_for("#message", "Saved")
        tab.press("Enter")
        assert "Not saved" in tab.text("#message") and len(page.labels) == 5
    look(tab)
    answer(tab, "Enter")
    assert len(page.labels) == 6


def test_keys_outlive_a_restart_and_the_historys_filter(tab, fruit, start):
    page = start(id="id", drop=("note",))
    visit(tab, page)
    first, *_ = (answer(tab, *name, "Enter") for name in ("red", "green", "blue", "red"))
    page.give({first: "blue"})
    page = start(id="id", drop=("note",))
    tab.wait_for("#offline", "start it again")
    visit(tab, page)
    tab.evaluate("document.querySelector('#only').focus()")
    rows = [answer(tab, "1")]
    tab.click("#show-history")
    rows += [answer(tab, "ArrowDown", "Enter"), answer(tab, "3"), answer(tab, "2")]
    assert [page.labels[row] for row in (rows[0], *rows[2:])] == ["red", "blue", "green"]
    assert len(page.labels) == 8


def test_two_tabs_with_a_rename_a_removal_and_undo(tab, fruit, start):
    page = start(id="id", drop=("note",))
    page.give({0: "apple", 1: "pear", 3: "apple"})
    visit(tab, page)
    tab.click("#entries .entry")
    tab.wait_for("#reason", "Labelled apple")
    answer(tab, "2")
    own = shown_row(tab)
    with tab.second_tab():
        visit(tab, page)
        assert shown_row(tab) != own
        tab.click(".class:has([title=apple])")
        tab.press(*"Apfel", "Enter")
        tab.wait_for("#message", "Renamed apple to Apfel")
    tab.wait_for("#choices", "Apfel")
    answer(tab, "ArrowLeft")
    assert page.labels == {0: "Apfel", 1: "pear", 3: "Apfel"}

    tab.press("Delete")
    tab.wait_for("#message", "Removed the label Apfel from row 4")
    tab.click(".class:has([title=pear])")
    tab.click("#remove")
    tab.wait_for("#message", "Removed the class pear and its 1 label")
    assert page.labels == {0: "Apfel"}
    tab.press("ArrowLeft")
    tab.wait_for("#message", "Undone: Removed the class pear")
    assert page.labels == {0: "Apfel", 1: "pear"}


@pytest.mark.parametrize("width", [420, 1200])
def test_fields_and_a_refusal_are_in_view(width, tab, start, write, monkeypatch):
    write([[f"field {i}" for i in range(24)], *([i * j % 7 for i in range(24)] for j in range(9))])
    page = start(classes=[f"class {letter}" for letter in "abcdefghij"])
    visit(tab, page, width, 640)
    assert tab.is_in_view(".fields > :last-child") and not tab.evaluate(OVERFLOWS)

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(page.job.labels.store, "save", full)
    with tab.instant():
        tab.press(*"class j", "Enter")
    tab.wait_for("#message", "Not saved")
    assert tab.is_in_view("#message") and in_box(tab) == "class j"
    tab.press("Escape")
    assert tab.is_in_view("#message")


def test_many_fields_leave_the_box_and_the_first_class_in_view(tab, start, write):
    write([[f"field {i}" for i in range(80)], *([i * j % 7 for i in range(80)] for j in range(9))])
    visit(tab, start(classes=["a", "b", "c"]), 420, 640)
    assert all(map(tab.is_in_view, [".fields > *", "#typed", ".choice", "#skip"]))


def test_the_page_opens_by_asking_for_the_classes(tab, fruit, start):
    page = start(id="id", drop=("note",))
    tab.open(page.site.address, 360, 640)
    tab.wait_for("#classes-title", "Which classes")
    assert tab.is_in_view("#classes-done") and not tab.evaluate(OVERFLOWS)
    tab.press(*"aple", "Enter", *"<b>Round</b>", "Enter", *"aple", "Enter")
    tab.wait_for("#classes-dialog .problem", "twice")
    tab.click(".class-line:nth-child(2) input")
    tab.press(*["Backspace"] * 4, *"pear", "Enter", "Enter", "Enter")
    tab.wait("!document.querySelector('dialog[open]')")
    assert tab.text(".choice .guide") == "<b>Round</b>" and list(page.keys) == ["aple", "pear"]

    page.give({0: "aple", 1: "pear"})
    page.learn()
    tab.click("#describe")
    tab.wait_for(".effect", "%")
    tab.evaluate("document.querySelector('.class-line input').select()")
    tab.press(*"apple", "Escape")
    tab.wait("!document.querySelector('dialog[open]')")
    assert page.labels == {0: "apple", 1: "pear"}
    assert start(id="id").job.labels.descriptions == {"apple": "<b>Round</b>"}


def ticked_rows(tab):
    places = "[...document.querySelectorAll('.tile:has(:checked) .cut.quiet')]"
    return tab.evaluate(f"{places}.map(node => node.textContent.match(/\\d+/) - 1)")


def in_grid(tab, *keys):
    """Once the tiles have been taken in."""
    tab.wait("document.querySelector('#tiles').ariaBusy === 'false'")
    look(tab)
    tab.press(*keys)


def test_a_grid_by_keyboard(tab, fruit, start):
    page = start(id="id", drop=("note",))
    page.give(before := {row: "abc"[row % 3] for row in range(6)})
    page.learn()
    visit(tab, page, 1200, 1200)
    name = tab.text(".choice.marked .cut")
    assert tab.text("#reasons .tag") == name
    tab.press("#")
    tab.wait_for("#confirm", "Confirm")
    wrong = [row for i, row in enumerate(ticked_rows(tab)) if i in (1, 5)]
    in_grid(tab, "ArrowRight", " ", "ArrowDown", " ")
    right = ticked_rows(tab)
    assert len(right) > 10 and not set(wrong) & set(right)
    with tab.instant():
        tab.press("Enter")
        tab.wait_for("#grid-message", f"Confirmed {len(right)} rows as {name}")
        tab.wait("document.querySelector('#tiles').ariaBusy === 'false'")
        tab.press("a", "Enter")  # Too soon to have seen them.
    assert page.labels == before | dict.fromkeys(right, name)
    in_grid(tab, "Control+z")
    tab.wait_for("#grid-message", "Undone")
    in_grid(tab)
    assert page.labels == before and ticked_rows(tab) == right
    in_grid(tab, "PageDown")
    tab.wait(f"document.querySelector('#grid-class').value != '{name}'")
    in_grid(tab, "Escape", "=")
    tab.wait_for("#grid-title", f"Rows like row {shown_row(tab) + 1}")
    assert ticked_rows(tab)[0] == shown_row(tab)


def test_a_narrow_grid_confirms_no_row_before_it_was_in_view(tab, start, write):
    write([["text", "x"], *([f"{MARKUP} {i} {'w' * 300}", i] for i in range(60))])
    page = start(drop=("text",))
    page.give({0: MARKUP})
    visit(tab, page, 360, 640)
    tab.click("#grid")
    tab.wait_for("#confirm", "See the rest")
    assert MARKUP in tab.text(".tile") and not tab.evaluate("document.querySelector('img')")
    assert tab.is_in_view("#confirm") and tab.is_in_view(".tile") and not tab.evaluate(OVERFLOWS)
    while "See the rest" in tab.text("#confirm"):
        in_grid(tab, "Enter")
        assert len(page.labels) == 1
    in_grid(tab, "Enter")
    tab.wait_for("#grid-message", "Confirmed 20 rows")


def test_search_marks_the_match(tab, fruit, start):
    visit(tab, start(id="id", drop=("note",)), 420)
    tab.press("/", *'"tree no. 7"')
    tab.wait_for("#search-dialog mark", "tree no. 7")
    assert tab.is_in_view("#search-dialog mark")


def test_the_private_file_leads_to_the_page(tab, fruit, start):
    page = start()
    with private_link(page.site.address) as link:
        assert page.address.query.removeprefix("token=") not in str(link)
        assert os.name != "posix" or not (link.stat().st_mode | link.parent.stat().st_mode) & 0o77
        tab.call("Page.navigate", url=link.as_uri())
        tab.wait_for("#place", "Row")
    assert not link.exists()


def test_ticking_tags(tab, start, fruit, read):
    page = start(classes=["apple", "ripe"])
    visit(tab, page)
    tab.click("#describe")
    tab.click("#has-tags")
    tab.wait("document.querySelector('#work').dataset.task === 'tags'")
    tab.click("#classes-done")
    tab.wait("!document.querySelector('dialog[open]')")
    rows = []
    for keys in ("12", "", "121", [*"wormy", "Enter", *"ri", "Enter"], ["ArrowDown", " "]):
        look(tab)
        rows.append(shown_row(tab))
        tab.press(*keys, "Enter")
        tab.wait(f"document.querySelector('#work').dataset.row != {rows[-1]}")
    assert [line["label"] for line in read()[:4]] == ["apple;ripe", "(none)", "ripe", "ripe;wormy"]
    assert page.labels[rows[4]] in ("apple", "ripe", "wormy")
    for _ in range(2):
        settle(tab)
        tab.press("ArrowLeft")
    tab.wait(f"document.querySelector('#work').dataset.row == {rows[3]}")
    assert len(page.labels) == 3
