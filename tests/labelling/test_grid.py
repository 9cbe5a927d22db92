"""Confirming many rows at once, and the labelled rows that are shown as a guess's reason."""

import pytest

from blindfit.model.suggestion import random_order

FRUITS = ["apple", "pear", "plum"]
ORDER = random_order(90, 0).tolist()


def truth(rows):
    return {row: FRUITS[row % 3] for row in rows}


@pytest.fixture
def page(fruit, start):
    page = start(id="id", drop=("note",))
    page.give(truth(range(6)))
    page.learn()
    return page


def tiles(page, name, like=None, passed=()):
    return page.ask("grid", name=name, like=like, passed=passed)["grid"]["tiles"]


def confirm(page, rows, unticked=(), tab="one"):
    return page.ask("confirm", tab, labels=list(truth(rows).items()), unticked=unticked)


def test_a_class_s_rows_come_ticked_and_one_undo_takes_them_back(page, read, as_fit_reads):
    before, (wrong, *right) = dict(page.labels), [tile["row"] for tile in tiles(page, "plum")]
    assert len(right) == 19 and not before.keys() & right
    ticked = [tile["row"] for tile in tiles(page, "plum") if tile["is_ticked"]]
    assert ticked == [row for row in (wrong, *right) if row % 3 == 2] and len(ticked) > 15
    reply = confirm(page, ticked[1:], [wrong])
    assert reply["message"] == f"Confirmed {len(ticked) - 1} rows as plum"
    assert as_fit_reads(id="id")[0] == page.labels == before | truth(ticked[1:])
    assert {line["blindfit_at_random"] for line in read()[6:]} == {"no"}
    assert page.ask("next")["row"]["row"] == wrong
    assert not any(tile["is_ticked"] for tile in tiles(page, "plum")[5:])
    page.ask("undo")
    assert page.labels == before


def test_no_grid_shows_a_row_that_is_soon_to_be_drawn(page):
    soon, shown = [row for row in ORDER if row not in page.labels][:20], []
    while found := tiles(page, "pear", passed=shown):
        shown += [tile["row"] for tile in found]
    assert len(shown) > 55 and not set(soon) & set(shown)
    assert not set(soon) & {tile["row"] for tile in tiles(page, "pear", like=1)}
    drawn = page.ask("check", count=5)["row"]
    assert drawn["alike"] is None
    assert "tests the model" in page.ask("grid", name=None, like=drawn["row"], passed=[])["problem"]


@pytest.mark.parametrize("answer", ["other", None])
def test_a_confirmed_row_joins_the_sample_only_once_it_is_labelled_blind(answer, page, start, read):
    first, second = [row for row in ORDER if row not in page.labels][:2]
    confirm(page, [first])
    page.give(truth([second]))
    page = start(id="id", drop=("note",))
    assert not {first, second} & page.job.drawn.labels.keys()
    row = page.ask("check", count=1)["row"]
    assert (row["row"], row["label"], row["at_random"], row["alike"]) == (first, None, True, None)
    page.ask("label", row=first, was=None, label=answer, is_new=True)
    assert page.job.drawn.labels[first] == (answer or FRUITS[first % 3])
    assert [line["blindfit_at_random"] for line in read()[-2:]] == ["yes", "yes"]
    page.ask("undo")
    assert page.labels[first] == FRUITS[first % 3] and first not in page.job.drawn.labels


def test_a_table_that_was_confirmed_to_its_end_is_done(page):
    page.ask("resume")
    assert confirm(page, range(6, 90))["row"] is None


def test_a_row_s_neighbours_and_its_reasons(page):
    row = page.ask("open", row=88)["row"]
    assert {(e["row"], e["label"]) for e in row["alike"][:2]} == {(1, "pear"), (4, "pear")}
    assert page.ask("open", row=4)["row"]["alike"][0]["row"] == 1
    found = [tile["row"] for tile in tiles(page, "pear", like=88)]
    assert found[0] == 88 and {row % 3 for row in found[:15]} == {1}


def test_a_grid_overwrites_no_label_and_brings_back_no_class(page):
    page.give({8: "apple"}, "two")
    assert "1 more had been labelled elsewhere" in confirm(page, [8, 11])["message"]
    assert (page.labels[8], page.labels[11]) == ("apple", "plum")
    page.ask("rename", "two", name="plum", to="Pflaume")
    assert "no class 'plum'" in confirm(page, [14])["problem"]
    assert "no row 91" in confirm(page, [90])["problem"] and len(page.labels) == 8


def test_confirmed_rows_are_no_evidence_that_a_search_may_stop(page):
    offered = page.ask("seek", name="plum")["row"]["row"]
    confirm(page, [offered])
    assert page.job.screened()[::2] == ([], 3)
