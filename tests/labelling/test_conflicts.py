"""Several people's labels in the page, and what `fit` then makes of the page's files."""

from itertools import permutations

import polars as pl
import pytest

from blindfit.io.datasets import TrainingFiles
from blindfit.io.table import ReadOptions
from blindfit.tables.roles import Roles

ANN = {row: ["apple", "pear", "plum"][row % 3] for row in range(12)}
BOB = ANN | {1: "plum", 5: "apple", 9: "<b>fig</b>"}
BOTH = ["ann.csv", "bob.csv"]


def as_read(*files):
    """The labels and the ids in conflict, which must be the same in every order of the files."""
    results = []
    for order in permutations(files):
        training = TrainingFiles(
            ["rows.csv"], ReadOptions(), Roles("label", "id"), label_files=order
        )
        labels = {row: y for row, y in enumerate(training.y) if y}
        results.append((labels, [int(each.id) for each in training.agreements[0].conflicts]))
    assert all(result == results[0] for result in results)
    return results[0]


def open_rows(page):
    return [entry["row"] for entry in page.ask("status")["status"]["conflicts"]]


def without_record(name):
    pl.read_csv(name, infer_schema=False).drop("blindfit_overrules").write_csv(name)


@pytest.fixture(autouse=True)
def people(start, fruit):
    start(output="ann.csv", id="id").give(ANN)
    start(output="bob.csv", id="id").give(BOB)


@pytest.mark.parametrize("has_record", [True, False])
def test_two_people_s_files_are_two_labellers(has_record):
    for name in () if has_record else BOTH:
        without_record(name)
    assert as_read(*BOTH)[1] == [1, 5, 9]


def test_the_page_overrules_only_the_labels_that_it_showed(start, write):
    write([["id", "label"], ["000", "fig"], ["020", "fig"]], "sheet.csv")
    assert as_read("ann.csv", "sheet.csv")[1] == [0]
    page = start(id="id", labels=["ann.csv"])
    page.give({2: "fig", 20: None})
    page.ask("unlabel", row=3, was="apple")
    labels, conflicts = as_read("ann.csv", "labels.csv", "sheet.csv")
    assert (labels[2], labels.get(3), labels[20], conflicts) == ("fig", None, "fig", [0])
    without_record("ann.csv")
    assert as_read("ann.csv", "sheet.csv") == (ANN | {20: "fig"}, [])


def test_a_decision_is_saved_in_the_page_s_own_file(start, read):
    before = read("ann.csv"), read("bob.csv")
    page = start(id="id", labels=BOTH)
    assert open_rows(page) == [1, 5, 9]
    assert page.give({1: page.labels[1]})["row"]["row"] == 5
    page.give({5: "quince"})
    assert as_read(*BOTH, "labels.csv") == (page.labels, [9])
    page.ask("undo")
    assert open_rows(page) == open_rows(start(id="id", labels=BOTH)) == [5, 9]
    assert (read("ann.csv"), read("bob.csv")) == before


def test_renaming_a_class_settles_nothing(start):
    page = start(id="id", labels=BOTH)
    page.ask("rename", name=page.labels[1], to="other")
    assert open_rows(page) == as_read(*BOTH, "labels.csv")[1] == [1, 5, 9]


def test_one_s_own_file_may_be_a_side(start):
    page = start(output="ann.csv", id="id", labels=["bob.csv"])
    assert open_rows(page) == [1, 5, 9]
    page.give({1: "pear"})
    labels, conflicts = as_read(*BOTH)
    assert (labels[1], conflicts, open_rows(page)) == ("pear", [5, 9], [5, 9])


def test_conflicts_are_settled_in_a_browser(start, browser):
    page = start(id="id", labels=BOTH)
    browser.open(page.site.address, 1200)
    browser.wait("document.querySelector('#work').ariaBusy === 'false'")
    browser.wait_for("#conflicts", "disagree on 3 rows")
    browser.click("#conflicts button")
    browser.wait_for("#sides", "bob.csv: plum")
    browser.wait_for("#entries", "agree on 9 of the 12 rows")
    assert browser.evaluate("document.querySelector('.choice.marked')") is None
    browser.press(page.keys["pear"])
    browser.wait_for("#sides", "bob.csv: apple")
    browser.wait("document.querySelector('#work').ariaBusy === 'false'")
    browser.press("ArrowRight")
    browser.wait_for("#sides", "bob.csv: <b>fig</b>")
    browser.wait("document.querySelector('#work').ariaBusy === 'false'")
    browser.click("#sides button:last-child")
    browser.wait_for("#conflicts", "disagree on 1 row.")
    browser.click("#finish")
    browser.wait_for("#finish-dialog", "Labels still conflict on 1 row.")
    assert not browser.seen("Runtime.exceptionThrown")
    browser.call("Page.navigate", url="about:blank")
    labels, conflicts = as_read(*BOTH, "labels.csv")
    assert (labels[1], labels[9], conflicts) == ("pear", "<b>fig</b>", [5])
