"""The labels file: nothing is lost, and no row gets another's label."""

import errno
import shutil
from pathlib import Path

import polars as pl
import pytest
from PIL import Image

from blindfit.errors import InputError
from blindfit.io.labels import page_file

STORED = Path(__file__).parents[1] / "stored" / "labels"
AWKWARD = ["NA", "007", "7", "=1+1", "'=1+1", "-", "10-20", "TRUE", 'a,"b";c', "<b>é</b>", "Total"]


@pytest.mark.parametrize(
    ("file", "labels", "wanted"),
    [
        ("rows.csv", "classes.csv", {0: "007", 1: "=1+1", 3: "NA", 4: "Zürich"}),
        ("rows.csv", "numbers.csv", {0: -1.5, 2: 3.0, 3: 1e-07}),
        ("rows.parquet", "vectors.csv", {1: "a", 2: "b"}),
    ],
)
def test_stored_files_keep_their_meaning(file, labels, wanted, start, as_fit_reads):
    assert as_fit_reads(STORED / file, STORED / labels)[0] == wanted
    page = start(STORED / file, shutil.copy(STORED / labels, "."), drop=("note",))
    kind = type(next(iter(wanted.values())))
    assert {row: kind(label) for row, label in page.labels.items()} == wanted


def test_awkward_classes_stay_as_typed_and_none_is_a_formula(fruit, start, read, as_fit_reads):
    given = dict(enumerate(AWKWARD))
    start(id="id").give(given)
    assert start(id="id").labels == as_fit_reads(id="id")[0] == given
    assert not [cell for line in read() for cell in line.values() if cell.startswith("=")]
    assert [(line["row"], line["id"]) for line in read()[:2]] == [("1", "000"), ("2", "001")]


@pytest.mark.parametrize("target", ["row", "excerpt", "=x"])
def test_any_name_will_do_for_the_target(target, fruit, start, as_fit_reads):
    start(target=target).give({5: "a", 2: "b"})
    assert start(target=target).labels == as_fit_reads()[0] == {5: "a", 2: "b"}


def test_the_file_says_whether_digits_are_classes_or_numbers(fruit, start, as_fit_reads):
    start().give({0: "1", 1: "2", 2: "30"})
    start(output="amounts.csv", task="regression").give({0: "1", 1: "2,0", 2: "1"})
    assert as_fit_reads()[1].task == start().job.labels.task == "classification"
    assert as_fit_reads(labels="amounts.csv")[1].task == "regression"
    assert start(output="amounts.csv").labels == {0: "1", 1: "2", 2: "1"}
    with pytest.raises(InputError, match="--task regression"):
        start(output="amounts.csv", task="classification")


def test_a_spreadsheet_may_sort_reformat_and_annotate_it(fruit, start, read, write, as_fit_reads):
    start(id="id").give({0: "007", 1: "10-20", 2: "true", 3: "né", 4: "=1+1", 5: "007", 6: "5%"})
    retyped = {"007": "7", "10-20": "Oct-20", "true": "TRUE", "5%": "5,00%"}
    lines = [
        line
        | {"label": retyped.get(line["label"], line["label"]), "id": int(line["id"]), "by": "x"}
        for line in reversed(read())
    ]
    lines[1]["label"] = "corrected"
    write([lines[0], *(line.values() for line in lines)], "labels.csv", "cp1252", delimiter=";")
    wanted = {0: "007", 1: "10-20", 2: "true", 3: "né", 4: "=1+1", 5: "corrected", 6: "5%"}
    page = start(id="id")
    assert page.labels == as_fit_reads(id="id")[0] == wanted
    page.give({0: "other", 9: "other"})
    assert [line["by"] for line in read()] == ["x"] * 7 + [""]


def test_a_save_from_elsewhere_while_it_runs_loses_neither_side(fruit, start):
    page = start()
    page.give({0: "apple", 1: "pear"})
    opened = page.path.read_text()
    page.give({2: "plum"})
    page.path.write_text(opened.replace(",pear,", ",quince,"))
    page.give({3: "apple"})
    assert start().labels == {0: "apple", 1: "quince", 2: "plum", 3: "apple"}


def test_labels_follow_their_rows_in_a_changed_table(fruit, start, write, as_fit_reads):
    start().give({0: "apple", 1: "pear", 2: "plum"})
    header, *rows = fruit
    resaved = [[int(name), f"{size:.15g}", hue, note, "x"] for name, size, hue, note in rows]
    write([[*header, "added"], [99, 1, 1, "new", "y"], *reversed(resaved)])
    assert start().labels == as_fit_reads()[0] == {90: "apple", 89: "pear", 88: "plum"}


def test_a_changed_row_loses_its_label_until_the_user_moves_it(fruit, start, write, as_fit_reads):
    start(id="id").give({0: "apple", 1: "pear", 2: "plum"})
    write([fruit[0], ["001", 5, 5, "Another fruit altogether, under the old id"], *fruit[3:]])
    found, training = as_fit_reads(id="id")
    assert found == {1: "plum"} and "2 label(s)" in " ".join(training.notices)
    page = start(id="id")
    assert page.labels == {1: "plum"}
    assert page.give({5: "apple"})["status"]["n_changed"] == 2
    gone, edited = page.ask("changed")["changed"]
    assert (gone["label"], gone["row"], edited["label"], edited["row"]) == (
        "apple",
        None,
        "pear",
        0,
    )
    page.ask("move", pairs=[[edited["key"], 0], [gone["key"], 7]])
    assert page.labels == {0: "pear", 1: "plum", 5: "apple"}
    page.ask("undo")
    write(fruit)
    assert start(id="id").labels == {0: "apple", 1: "pear", 2: "plum", 6: "apple"}


def test_fit_refuses_the_labels_of_another_table(fruit, start, write, as_fit_reads):
    start().give({0: "apple"})
    write([["a", "b"], [1, 2], [3, 4]], "other.csv")
    with pytest.raises(InputError, match=r"have changed or are not in other\.csv"):
        as_fit_reads("other.csv")


def test_identical_rows_keep_their_own_labels(start, write):
    write([["a", "b"], *[[1, 2]] * 3, [3, 4]])
    start().give({2: "x", 1: "y"})
    assert start().labels == {2: "x", 1: "y"}


def test_the_same_rows_in_another_format_have_the_same_keys(start, as_fit_reads):
    frame = pl.DataFrame({"a": [0.1, 2, None], "b": [True, False, True], "c": ["x", " y", None]})
    frame.write_csv("rows.csv")
    frame.cast({"a": pl.Float32, "c": pl.Categorical}).write_parquet("rows.parquet")
    start().give({0: "p", 1: "q", 2: "r"})
    assert as_fit_reads("rows.parquet")[0] == {0: "p", 1: "q", 2: "r"}


def test_a_picture_that_is_replaced_loses_its_label(start, image_encoder, as_fit_reads):
    Path("pictures/red").mkdir(parents=True)
    for name, colour in {"a.png": "blue", "b.png": "green", "red/c.png": "red"}.items():
        Image.new("RGB", (9, 9), colour).save(f"pictures/{name}")
    page = start("pictures", encoder=(str(image_encoder),))
    page.give({0: "blue", 1: "green"})
    assert page.labels == {0: "blue", 1: "green", 2: "red"}
    Image.new("RGB", (9, 9), "black").save("pictures/a.png")
    page = start("pictures", encoder=(str(image_encoder),))
    assert page.labels == as_fit_reads("pictures")[0] == {1: "green", 2: "red"}


def test_the_tables_own_labels_can_be_corrected_but_it_is_never_written(start, write, as_fit_reads):
    write([["a", "label"], [1, "cat"], [2, "cat"], [3, "dgo"], [4, ""], [5, "cat"]])
    before, page = Path("rows.csv").read_bytes(), start()
    assert page.ask("resume")["row"]["row"] == 3
    page.ask("rename", name="dgo", to="dog")
    page.give({1: "dog", 4: None})
    assert start().labels == as_fit_reads()[0] == {0: "cat", 1: "dog", 2: "dog"}
    assert Path("rows.csv").read_bytes() == before


def test_a_label_that_cannot_be_written_is_not_confirmed(fruit, start, monkeypatch):
    page = start()
    page.give({0: "apple"})

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(page_file, "write_table", full)
        reply = page.ask("label", row=1, was=None, label="apple")
    assert "Not saved" in reply["problem"] and "row" not in reply
    assert page.labels == start().labels == {0: "apple"}


def test_it_resumes_after_every_label_was_undone(fruit, start):
    page = start()
    page.give({0: "apple"})
    page.ask("undo")
    assert start().labels == {}


def test_a_label_follows_a_picture_that_is_renamed_or_moved(
    start, image_encoder, as_fit_reads, read
):
    Path("pictures/unlabelled").mkdir(parents=True)
    for name, colour in {"a.png": "blue", "b.png": "green", "c.png": "red"}.items():
        Image.new("RGB", (9, 9), colour).save(f"pictures/{name}")
    start("pictures", encoder=(str(image_encoder),)).give({0: "blue", 1: "green"})
    Path("pictures/a.png").rename("pictures/unlabelled/z.png")
    Path("pictures/b.png").rename("pictures/a.png")
    page = start("pictures", encoder=(str(image_encoder),))
    assert page.labels == as_fit_reads("pictures")[0] == {2: "blue", 0: "green"}
    assert [line["image"] for line in read()] == ["unlabelled/z.png", "a.png"]
    page.give({1: "red"})
    assert [line["image"] for line in read()] == ["unlabelled/z.png", "a.png", "c.png"]
