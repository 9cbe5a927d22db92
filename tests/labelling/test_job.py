"""What the page's actions do."""

import csv
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import blindfit

FRUITS = ["apple", "pear", "plum"]


def truth(rows):
    return {row: FRUITS[row % 3] for row in rows}


def test_the_first_rows_cover_the_clusters_and_labels_shape_the_classes(fruit, start):
    page, seen = start(id="id", drop=("note",)), []
    row = page.ask("resume")["row"]
    for _ in range(6):
        seen.append(row["row"])
        row = page.give(truth([row["row"]]))["row"]
    assert {row % 3 for row in seen} == {0, 1, 2}
    assert page.ask("status")["status"]["is_learning"] and not page.learn()["is_learning"]
    names, shares = zip(*page.ask("open", row=88)["row"]["classes"], strict=True)
    assert names[0] == "pear" and shares[0] > 0.6 and sum(shares) == pytest.approx(1)
    assert list(shares) == sorted(shares, reverse=True)


def test_the_estimate_the_verdict_and_a_wrong_label(fruit, start):
    page = start(id="id", drop=("note",))
    page.give(truth(range(29)) | {44: "apple"})
    assert not page.learn()["curve"][-1][1]["is_measured"]
    row = page.ask("check", count=15)["row"]
    for _ in range(15):
        assert row["at_random"] and {share for _, share in row["classes"]} == {None}
        row = page.give(truth([row["row"]]))["row"]
    status = page.learn()
    count, last = status["curve"][-1]
    assert count == 45 and len(status["curve"]) > 5 and last["is_measured"]
    assert 0.7 < last["low"] < last["value"] <= last["high"] <= 1
    assert status["verdict"]["kind"] == "flat"
    assert [(s["row"], s["label"], s["rival"]) for s in status["suspects"]] == [
        (44, "apple", "plum")
    ]
    assert page.give({44: "apple"})["status"]["suspects"] == []
    curve = page.learn()["curve"]
    assert start(id="id", drop=("note",)).learn()["curve"] == curve


def test_a_number_target(fruit, start):
    page = start(id="id", drop=("note",))
    page.ask("task", task="regression")
    for text in ("abc", "nan", "inf", "1,234", "true"):
        assert repr(text) in page.ask("label", row=0, was=None, label=text)["problem"]
    page.give({row: str(2 * fruit[row + 1][1]) for row in range(30)})
    assert "settled" in page.ask("task", task="classification")["problem"]
    estimate = page.learn()["curve"][-1][1]
    assert estimate["metric"] == "rmse" and estimate["low"] < estimate["value"] < 1
    value, low, high = page.ask("open", row=88)["row"]["expected"]
    assert low < value < high and value == pytest.approx(2 * fruit[89][1], abs=1)


def test_finding_more_of_a_class_works_before_and_after_a_refit(fruit, start):
    page = start(id="id", drop=("note",))
    page.give(truth(range(3)))
    assert page.ask("seek", name="plum")["row"]["row"] % 3 == 2
    page.learn()
    assert page.ask("next")["row"]["row"] % 3 == 2


def test_rename_merge_and_undo(fruit, start):
    page = start()
    page.give(truth(range(4)))
    classes = page.ask("rename", name="apple", to="Apfel")["status"]["classes"]
    assert [(c["name"], c["count"]) for c in classes] == [("Apfel", 2), ("pear", 1), ("plum", 1)]
    page.ask("rename", name="plum", to="pear")
    assert page.labels == {0: "Apfel", 1: "pear", 2: "pear", 3: "Apfel"}
    page.ask("undo")
    page.ask("undo")
    assert page.ask("undo")["row"]["row"] == 3
    assert start().labels == truth(range(3))


def test_two_tabs_get_different_rows_and_overwrite_nothing(fruit, start):
    page = start()
    row = page.ask("resume", "one")["row"]["row"]
    assert page.ask("resume", "two")["row"]["row"] != row
    page.give({row: "apple"}, "one")
    late = page.ask("label", "two", row=row, was=None, label="pear", is_new=True)
    assert "was labelled apple" in late["problem"] and late["row"]["label"] == "apple"
    page.ask("rename", "two", name="apple", to="Apfel")
    assert "no class" in page.ask("label", "one", row=row - 1, was=None, label="apple")["problem"]
    page.give({row: "pear"}, "two")
    assert "elsewhere" in page.ask("undo", "one")["problem"]
    assert start().labels == {row: "pear"}


def test_a_tab_that_is_left_on_a_random_row_does_not_hold_up_the_sample(fruit, start):
    page = start()
    left = page.ask("check", "idle", count=20)["row"]["row"]
    row = page.ask("resume")["row"]["row"]
    assert row != left
    for _ in range(20):
        row = page.give(truth([row]))["row"]["row"]
    assert page.learn()["curve"][-1][1]["n_random"] == 20


def test_a_tables_own_labels_measure_only_if_they_are_said_to_be_random(fruit, start, write):
    write(
        [
            [*fruit[0], "label"],
            *([*row, FRUITS[i % 3] * (i < 30)] for i, row in enumerate(fruit[1:])),
        ]
    )
    assert not start(id="id").learn()["curve"][-1][1]["is_measured"]
    assert start(id="id", at_random=True).learn()["curve"][-1][1]["n_random"] == 30


def test_skipped_rows_stay_skipped_until_they_are_reopened(start, write):
    write([["a"], [1], [5], [9]])
    start().give({0: "x", 1: None})
    page = start()
    assert page.ask("resume")["row"]["row"] == 2
    assert page.give({2: "y"})["row"] is None
    assert page.ask("reopen")["row"]["row"] == 1


def test_search_and_history(fruit, start):
    page = start(id="id")

    def rows(action, **details):
        return [entry["row"] for entry in page.ask(action, **details)["entries"]]

    assert rows("search", text="PLUM no. 8") == [8, 80, 83, 86, 89, 38, 68]
    assert rows("search", text="no. 8")[:3] == [8, 80, 81]
    assert rows("search", text="17") == [16, 17]
    assert rows("search", text=".*") == []
    page.give({4: "a", 2: "b", 7: None})
    page.give({4: "b"})
    assert rows("history", name=None, count=9) == [4, 7, 2]
    assert rows("history", name="b", count=1) == [4]


def test_spectra_and_pixels_are_drawn_and_an_embedding_is_not(start, write):
    values = np.random.default_rng(0).random((12, 64)).round(3)
    write([["site", *range(400, 464)], *(["north", *row] for row in values)])
    row = start().ask("open", row=1)["row"]
    assert [point[:2] for point in row["spectrum"]] == [
        [400 + i, v] for i, v in enumerate(values[1])
    ]
    assert row["fields"] == [["site", "north"]]
    write([[f"pixel{i}" for i in range(64)], *values])
    pixels = start().ask("open", row=1)["row"]["pixels"]
    np.testing.assert_allclose(pixels, 255 * values[1].reshape(8, 8), atol=2)
    text = "A sentence that stands beside its own vector"
    write([["t", *(f"e{i}" for i in range(64))], *([text, *row] for row in values)])
    row = start(drop=("t",)).ask("open", row=1)["row"]
    assert (row["texts"], row["fields"], row["spectrum"]) == ([["t", text]], [], None)


def test_finish_gives_the_model_the_report_and_every_row(fruit, start, write, read):
    fruit[20][3] = "=HYPERLINK(1) and then enough words to be a sentence"
    write(fruit)
    page = start(id="id", drop=("note",), target="kind")
    page.give({0: "apple"})
    assert "two labels that differ" in page.ask("finish")["problem"]
    page.give(truth(range(12)))
    assert page.ask("finish")["status"]["finish"]["state"] == "running"
    assert page.ask("stop")["status"]["finish"]["state"] == "idle"
    finish = page.finish()
    assert finish["result"]["n_labels"] == 12 and not finish["result"]["is_measured"]
    assert finish["result"]["score"]["title"] == "A guess at the accuracy"
    rows = read("labels-all-rows.csv")
    assert [row["kind"] for row in rows] == list(truth(range(90)).values())
    assert [row["kind_is"] for row in rows] == ["label"] * 12 + ["prediction"] * 78
    assert (rows[19]["id"], rows[19]["note"][:2]) == ("019", "'=")
    assert blindfit.load("labels-model.blindfit").classes_.tolist() == FRUITS
    assert page.request("/result/report").body == Path("labels-report.html").read_bytes()
    assert not finish["outdated"]

    def outdated(page):
        return " ".join(page.ask("status")["status"]["finish"]["outdated"])

    page.give({50: "plum"})
    assert "labels have changed" in outdated(page)
    page.ask("undo")
    page = start(id="id", drop=("note",), target="kind")
    assert not outdated(page) and page.request("/result/model").status == 200
    assert page.ask("status")["status"]["finish"]["result"] == finish["result"]
    page.path.write_text(page.path.read_text().replace(",pear,", ",plum,", 1))
    os.utime(page.path, (0, 0))
    assert outdated(page) == "The labels have changed since this fit."
    write([*fruit, ["090", 1, 1, "One more"]])
    page = start(id="id", drop=("note",), target="kind")
    assert "table has changed" in outdated(page) and page.request("/result/rows").status == 200
    Path(".labels.csv.page.json").write_text("damaged")
    page = start(id="id", drop=("note",), target="kind")
    assert "earlier fit" in outdated(page) and page.request("/result/report").status == 200
    assert len(page.labels) == 12


def test_finish_keeps_every_column_its_marks_and_an_edited_file_of_rows(start, write):
    values = np.random.default_rng(0).normal(size=(20, 80))
    cells = [[f"{value:.4f}".replace(".", ",") for value in row] for row in values]
    names = [f"c{i}" for i in range(80)]
    write([names, *cells], delimiter=";")
    page = start(task="regression")
    page.give({row: f"{row}.5" for row in range(8)})
    Path("labels-all-rows.csv").write_text("row,label\n1,corrected")
    assert "labels-all-rows-earlier.csv" in page.finish()["result"]["notices"][0]
    assert Path("labels-all-rows-earlier.csv").read_text() == "row,label\n1,corrected"
    header, *rows = csv.reader(Path("labels-all-rows.csv").read_text().splitlines(), delimiter=";")
    assert header == ["row", *names, "label", "label_is"]
    assert [row[1:81] for row in rows] == cells and rows[2][81] == "2,5"


def test_finish_writes_a_column_of_lists(start, read):
    pl.DataFrame({"vector": [[i % 2 * 9.0, i / 4] for i in range(20)]}).write_parquet("r.parquet")
    page = start("r.parquet")
    page.give({row: "ab"[row % 2] for row in range(10)})
    page.finish()
    assert read("labels-all-rows.csv")[1]["vector"] == "[9.0, 0.25]"


def test_a_damaged_picture_is_listed_and_stops_nothing(start, read, image_encoder):
    Path("pictures").mkdir()
    for i in range(12):
        Image.new("RGB", (9, 9), (i % 2 * 200, i, 0)).save(f"pictures/{i}.png")
    Path("pictures/11.png").write_bytes(Path("pictures/11.png").read_bytes()[:40])
    page = start("pictures", encoder=(str(image_encoder),))
    assert "'11.png'" in page.learn()["notices"][-1]
    offered = [page.ask("resume")["row"]["row"]]
    for _ in range(9):
        offered.append(page.give({offered[-1]: "ab"[offered[-1] % 2]})["row"]["row"])
    assert 11 not in offered
    assert "'11.png'" in page.finish()["result"]["notices"][0]
    *others, last = read("labels-all-rows.csv")
    assert all(row["label"] for row in others)
    assert (last["image"], last["label"], last["label_is"]) == ("11.png", "", "damaged picture")
    Image.new("RGB", (9, 9)).save("pictures/11.png")
    page = start("pictures", encoder=(str(image_encoder),))
    assert "table has changed" in page.learn()["finish"]["outdated"][0]


def test_a_class_keeps_its_key(fruit, start):
    page = start()
    page.give(dict(enumerate("abcd")) | {4: "a"})
    page.give({0: "d"})
    page.ask("rename", name="b", to="a")
    page.ask("rename", name="c", to="z")
    wanted = {"a": "1", "z": "3", "d": "4"}
    assert page.keys == wanted
    page.ask("undo")
    page.ask("undo")
    assert page.keys == {"a": "1", "b": "2", "c": "3", "d": "4"}
    page.ask("remove", name="b")
    page = start()
    page.give({10 + i: f"new {i}" for i in range(9)})
    keys = page.keys
    assert start().keys == keys and [keys[name] for name in "acd"] == ["1", "3", "4"]
    assert sorted("".join(keys.values())) == list("0123456789")


def test_a_declared_class_stays_renamed_or_removed_after_a_restart(fruit, start):
    page = start(classes=["other", "2 stars", "1", "10", "x"])
    assert page.keys == {"other": "3", "2 stars": "2", "1": "1", "10": "", "x": "4"}
    page.ask("rename", name="other", to="rest")
    page.ask("remove", name="x")
    assert list(start(classes=page.classes).keys) == ["rest", "2 stars", "1", "10"]


def test_the_row_shows_the_present_model_without_its_own_label(fruit, start):
    page = start(id="id", drop=("note",))
    page.give(truth(range(12)) | {12: "plum"})
    page.learn()

    def likeliest(reply):
        name, share = reply["row"]["classes"][0]
        return name if share > 0.5 else None

    own = page.ask("open", row=12)
    assert likeliest(own) == "apple"
    assert likeliest(page.ask("undo")) == "apple"
    assert likeliest(page.ask("rename", name="apple", to="Apfel")) == "Apfel"
    merged = page.ask("rename", name="Apfel", to="pear")
    assert likeliest(merged) == "pear"
    assert sum(share for _, share in merged["row"]["classes"]) == pytest.approx(1)


@pytest.mark.parametrize(("count", "factor"), [(10, 100), (14, 0.01), (40, 100)])
def test_a_slip_is_listed_until_it_is_given_again_as_it_was(count, factor, fruit, start):
    page = start(id="id", drop=("note",), task="regression")
    right = {row: f"{1013 + fruit[row + 1][1] / 4:.1f}" for row in range(count)}
    slip = f"{float(right[4]) * factor:.4f}"

    def listed():
        return {entry["row"]: float(entry["rival"]) for entry in page.learn()["suspects"]}

    page.give(right)
    assert not listed()
    page.give({4: slip})
    assert listed() == {4: pytest.approx(float(right[4]), abs=2)}
    page.give({4: right[4]})
    page.ask("undo")
    assert list(listed()) == [4]
    page.give({4: page.labels[4]})
    assert not listed()
    page.ask("undo")
    assert list(listed()) == [4]


def test_a_slip_towards_zero_is_listed_among_noisy_amounts(fruit, start):
    page = start(id="id", drop=("note",), task="regression")
    amounts = np.random.default_rng(0).normal(25_000, 7_000, 30).round()
    page.give({row: str(amount) for row, amount in enumerate(amounts)})
    assert not page.learn()["suspects"]
    page.give({3: f"{amounts[3] / 100:.2f}"})
    assert [entry["row"] for entry in page.learn()["suspects"]] == [3]


def test_an_undo_follows_a_rename_in_another_tab(start, write):
    write([["a", "label"], [0, "cat"], *([i, ""] for i in range(1, 9))])
    page = start()
    page.give({1: "cat", 2: "cat", 3: "dog"})
    page.give({0: "dog", 1: "dog"})
    page.ask("rename", "two", name="cat", to="Katze")
    page.ask("rename", "two", name="dog", to="Hund")
    assert page.ask("undo")["message"] == "Undone: Saved dog for row 2"
    page.ask("undo")
    assert page.labels == {0: "Katze", 1: "Katze", 2: "Katze", 3: "Hund"}
    page.give({4: "Hund"})
    assert page.ask("undo", "two")["message"] == "Undone: Renamed dog to Hund"
    assert page.labels[3] == page.labels[4] == "dog"
    page.ask("undo")
    page.ask("undo")
    assert start().labels == {0: "Katze", 1: "Katze", 2: "Katze"}


def test_labels_and_classes_can_be_removed_and_brought_back(start, write):
    write([["a", "label"], [0, "cat"], *([i, ""] for i in range(1, 9))])
    page = start()
    page.give({1: "cat", 2: "dog", 3: "dog"})
    before = dict(page.labels)
    assert "elsewhere" in page.ask("unlabel", row=2, was="cat")["problem"]
    row = page.ask("unlabel", row=2, was="dog")["row"]
    assert (row["row"], row["label"], row["skipped"]) == (2, None, False)
    page.ask("remove", name="cat")
    assert page.labels == {3: "dog"} and list(page.keys) == ["dog"]
    assert page.ask("undo")["message"] == "Undone: Removed the class cat and its 2 labels"
    assert page.ask("undo")["message"] == "Undone: Removed the label dog from row 3"
    assert page.labels == before
    page.ask("remove", name="cat")
    assert start().labels == {2: "dog", 3: "dog"}


def test_finding_more_works_with_one_class(fruit, start):
    page = start(id="id", drop=("note",))
    page.give({2: "plum"})
    row = page.ask("seek", name="plum")["row"]["row"]
    for _ in range(6):
        page.learn()
        row = page.give({row: "plum"})["row"]["row"]
        assert row % 3 == 2


def test_a_typed_number_is_the_one_meant_or_a_question(fruit, start):
    page = start(task="regression")
    asked = page.ask("label", row=0, was=None, label="23.900")["readings"]
    assert [shown for shown, _ in asked] == ["23.9", "23900"] and not page.labels
    page.give({0: asked[1][1], 1: "41000"})
    meant = {"23.900": 23900, "23,900": 23900, "23 900": 23900, "23\u202f900,5": 23900.5}
    meant |= {"1,234.5": 1234.5, "1.234,5": 1234.5, "1.234.567": 1234567, "1,23,456": 123456}
    meant |= {"12'500": 12500, "0.125": 0.125, "\u22122,5": -2.5, "2e4": 20000}
    page.give(dict(enumerate(meant, 2)))
    assert [float(page.labels[row + 2]) for row in range(len(meant))] == list(meant.values())
    for text in ("1,2,3", "12 34", "1.234.5", "1,234,5"):
        assert "not a number" in page.ask("label", row=50, was=None, label=text)["problem"]
    assert "readings" in page.ask("label", row=50, was=None, label="23.900")
    page = start(output="small.csv", task="regression")
    page.give({0: "4.5", 1: "3.125"})
    assert page.labels[1] == "3.125"


def test_search_puts_whole_words_first_and_shows_the_match(start, write):
    filler = "and so on " * 30
    texts = ["Martin has influence", "An artist", f"{filler}modern ART. {filler}", "Le Café, né"]
    texts += ["The prices of oil", "Oil\n prices rise", "Cafe\u0301 STRASSE", "我喜欢艺术品", ""]
    write([["n", "text"], *([i, f"{text} {filler}" * bool(text)] for i, text in enumerate(texts))])
    page = start(drop=("text",))

    def found(text):
        return [(e["row"], *e["match"][1::2]) for e in page.ask("search", text=text)["entries"]]

    assert found("art") == [(2, "ART"), (1, "art"), (0, "art")]
    assert found("cafe") == found("CAFÉ") == [(3, "Café"), (6, "Cafe\u0301")]
    assert found('"oil prices"') == found("“oil prices”") == [(5, "Oil prices")]
    assert found("oil prices") == [(5, "Oil prices"), (4, "prices", "oil")]
    assert (found("straße"), found("艺术")) == ([(6, "STRASSE")], [(7, "艺术")])
    assert found('"') == found("\\ (<#") == [] and found("9") == [(8,)]
