"""What the page's actions do."""

import time
from pathlib import Path

import numpy as np
import pytest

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
    page.give(truth(range(44)) | {44: "apple"})
    status = page.learn()
    count, last = status["curve"][-1]
    assert count == 45 and len(status["curve"]) > 5
    assert 0.7 < last["low"] < last["value"] <= last["high"] <= 1
    assert status["verdict"]["kind"] == "flat"
    assert [(s["row"], s["label"], s["rival"]) for s in status["suspects"]] == [
        (44, "apple", "plum")
    ]
    assert page.give({44: "apple"})["status"]["suspects"] == []
    assert start(id="id", drop=("note",)).learn()["curve"] == status["curve"]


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
    assert "elsewhere" in page.ask("undo", "one")["problem"]
    assert start().labels == {row: "Apfel"}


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

    assert rows("search", text="PLUM no. 8") == [8, 38, 68, 80, 83, 86, 89]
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
    page.ask("finish")
    while (finish := page.ask("status")["status"]["finish"])["state"] == "running":
        time.sleep(0.3)
    assert finish["result"]["n_labels"] == 12 and finish["result"]["estimate"]["value"] > 0.8
    rows = read("labels-all-rows.csv")
    assert [row["kind"] for row in rows] == list(truth(range(90)).values())
    assert [row["kind_is"] for row in rows] == ["label"] * 12 + ["prediction"] * 78
    assert (rows[19]["id"], rows[19]["note"][:2]) == ("019", "'=")
    assert blindfit.load("labels-model.blindfit").classes_.tolist() == FRUITS
    assert page.request("/result/report").body == Path("labels-report.html").read_bytes()
    assert page.give({50: "plum"})["status"]["finish"]["is_stale"]
