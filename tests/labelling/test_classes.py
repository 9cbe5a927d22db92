"""The classes' names and descriptions: edited in the page, and kept beside the labels."""

from pathlib import Path

import pytest

from blindfit.errors import InputError
from blindfit.labelling import labels

FILE = Path("labels-classes.csv")


def describe(page, texts, was=None):
    classes = [{"was": was, "name": name, "description": text} for name, text in texts.items()]
    return page.ask("describe", classes=classes)


def classes(page):
    return {c["name"]: c["description"] for c in page.ask("status")["status"]["classes"]}


def test_they_outlive_a_restart_as_they_were_typed(fruit, start, read):
    texts = {"007": 'Agents, "secret"; é', "=1+1": "-a sum", "NA": "", "pear": "NA", "3": "1.50"}
    describe(start(), texts)
    assert list(classes(start()).items()) == list(texts.items())
    assert not [cell for line in read(FILE) for cell in line.values() if cell.startswith("=")]


def test_they_follow_a_rename_a_merge_a_removal_and_undo(fruit, start):
    page = start()
    describe(page, texts := {"a": "first", "b": "second", "c": "third"})
    page.give({0: "a", 1: "b"})
    page.ask("rename", name="a", to="b")
    page.ask("remove", name="c")
    assert classes(page) == {"b": "second"}
    page.ask("undo")
    page.ask("undo")
    assert classes(page) == texts
    assert "already" in describe(page, {"b": "first"}, was="a")["problem"]
    describe(page, {"z": "last"}, was="a")
    describe(page, {"a": "anew"})
    page.ask("rename", name="b", to="y")
    page = start()
    assert classes(page) == {"z": "last", "y": "second", "c": "third", "a": "anew"}
    assert page.labels == {0: "z", 1: "y"}


def test_an_edit_outlasts_the_given_description_until_that_changes(fruit, start):
    given = {"a": "first", "b": "second"}
    page = start(classes=given)
    assert classes(page) == given and not FILE.exists()
    describe(page, {"z": "edited"}, was="a")
    describe(page, {"b": ""}, was="b")
    assert classes(start(classes=given)) == {"z": "edited", "b": ""}
    assert classes(start(classes=given | {"a": "newer"})) == {"z": "newer", "b": ""}
    assert classes(start()) == {"z": "newer", "b": ""}


def test_amounts_have_no_classes(fruit, start):
    page = start()
    describe(page, {"a": "first"})
    page.ask("task", task="regression")
    assert "amounts" in describe(page, {"a": "first"})["problem"]
    assert classes(start()) == {}


def test_a_description_that_cannot_be_written_is_not_confirmed(fruit, start, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(labels, "write_classes", full)
    page = start()
    assert "Not saved" in describe(page, {"a": "first"})["problem"] and not classes(page)


def test_another_file_of_that_name_is_not_written_over(fruit, start, monkeypatch):
    monkeypatch.setattr("blindfit.labelling.worker._SECONDS_TO_SHOW_FAILURE", 0)
    FILE.write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="Move it"):
        start()


def test_the_effect_is_each_class_s_share_and_its_likeliest_rows(fruit, start):
    page = start(id="id", drop=("note",))
    assert page.ask("effects")["effects"] == []
    page.give({0: "apple", 1: "pear", 2: "plum"})
    page.learn()
    for effect in page.ask("effects")["effects"]:
        assert effect["share"] == pytest.approx(1 / 3, abs=0.1)
        assert [effect["name"] in text for text in effect["examples"]] == [True, True]
