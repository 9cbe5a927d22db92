import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from blindfit import InputError
from blindfit.io.labels.class_file import read_classes

TOPICS = {"praise": "good, fine, great", "blame": "bad poor awful"}
FAST = "--candidates linear --cv 3"


@pytest.fixture
def reviews(folder):
    rng = np.random.default_rng(0)
    mood = np.resize(list(TOPICS), 300)
    words = {name: text.replace(",", "").split() for name, text in TOPICS.items()}
    texts = [" ".join(rng.choice(words[k], 5)) + " the a"[: i % 3 * 4] for i, k in enumerate(mood)]
    said = np.where(rng.random(300) < 0.9, mood, mood[::-1])
    table = pd.DataFrame({"text": texts, "x": rng.normal(2 * (mood == "blame")), "mood": mood})
    table["llm"] = [f"{name.title()}." for name in said]
    table.to_csv("known.csv", index=False)
    table.assign(mood=table.mood[:60]).drop(columns="text").to_csv("some.csv", index=False)
    pd.DataFrame(TOPICS.items()).to_csv("classes.csv", index=False, header=False)
    return table


def accuracy(result, reviews, column="mood"):
    return np.mean([row[column] for row in result.rows] == reviews.mood)


def test_a_file_of_classes_and_no_label_give_a_model(run, reviews, text_encoder):
    reviews[["text"]].to_csv("bare.csv", index=False)
    shown = run(
        "fit bare.csv --text text --classes classes.csv -o m.blindfit --encoder", text_encoder
    )
    assert "unknown until rows are checked" in " ".join(shown.stdout.split())
    assert "--check -n 100" in shown.stdout
    assert accuracy(run("predict m.blindfit bare.csv"), reviews, "label") > 0.9
    assert json.loads(run("inspect m.blindfit --json").stdout)["parameters"]["classes"] == TOPICS
    for line in ("inspect m.blindfit", "report m.blindfit --data bare.csv -o r.html"):
        run(line)
    assert "accuracy" in run("evaluate m.blindfit known.csv --target mood").stdout
    run("suggest m.blindfit bare.csv -n 20 --check -o check.csv")
    run("export m.blindfit -o service/")
    for line in ("decide m.blindfit --accuracy 0.9", "predict m.blindfit bare.csv --coverage 0.9"):
        assert "needs labelled rows" in run(line, status=2).stderr


def test_every_command_takes_rows_with_their_hints_or_without(run, reviews):
    shown = run(f"fit some.csv --target mood --hint llm {FAST} -o m.blindfit").stdout
    assert "hints in 'llm' alone" in " ".join(shown.split())
    reviews[["x"]].to_csv("bare.csv", index=False)
    reviews[["x"]].to_csv("headless.csv", index=False, header=False)
    reviews[["mood", "x"]].to_csv("unhinted.csv", index=False)
    hinted, bare = (
        accuracy(run("predict m.blindfit", f), reviews) for f in ("known.csv", "bare.csv")
    )
    assert hinted > 0.9 > bare > 0.78
    assert accuracy(run("predict m.blindfit headless.csv"), reviews) == bare
    for file in ("known.csv", "unhinted.csv"):
        run("evaluate m.blindfit", file)
        run("report m.blindfit -o r.html --data", file)
    for at, file in enumerate(("some.csv", "bare.csv")):
        run(f"suggest m.blindfit {file} -n 5 -o sheet{at}.csv")
    # A hint beside a row would sway the label that is to judge it.
    assert (
        "Blame." not in Path("sheet0.csv").read_text()
        and "Praise." not in Path("sheet0.csv").read_text()
    )

    def width(options):
        line = f"count some.csv --target mood --at-random --json {options}"
        first = json.loads(run(line).stdout)["counts"][0]
        return first["high"] - first["low"]

    assert max(width("--hint llm"), width("--model m.blindfit")) < width("--drop llm")


@pytest.mark.parametrize("options", ["--hint llm", "--hint ll* --check"])
def test_a_first_sheet_neither_shows_the_hints_nor_is_chosen_by_them(run, reviews, options):
    reviews[["x", "llm"]].to_csv("new.csv", index=False)
    sheet = run(f"suggest new.csv -n 8 {options}").rows
    assert "x" in sheet[0] and "llm" not in sheet[0]
    without = run("suggest new.csv -n 8 --drop llm" + " --check" * ("--check" in options)).rows
    assert [row["row"] for row in sheet] == [row["row"] for row in without]


@pytest.mark.parametrize("known", [("--hint", "a guess"), ("--model", "m.blindfit")])
def test_the_command_that_count_offers_can_be_copied_and_hides_the_hints(run, reviews, known):
    pd.read_csv("some.csv").rename(columns={"llm": "a guess"}).to_csv("my $rows.csv", index=False)
    run(f"fit --target mood {FAST} -o m.blindfit --hint", "a guess", "my $rows.csv")
    refused = run("count --target mood", *known, "my $rows.csv", status=2)
    run("", *shlex.split(" ".join(refused.stderr.split()).split("`")[1])[1:])
    sheet = pd.read_csv("check.csv")
    assert "a guess" not in sheet
    sheet.assign(mood=reviews.mood[sheet.row - 1].to_numpy()).to_csv("check.csv", index=False)
    run("count --target mood --labels check.csv", *known, "my $rows.csv")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--classes a,b --drop mood", "a column of texts"),
        ("--classes typo.csv --target mood", "typo.csv"),
        ("--target mood --hint mood", "both --hint and --target"),
        ("--target mood --hint gpt", "no column 'gpt'"),
        ("--target x --task regression --hint llm", "--hint does not apply"),
        ("--target mood --hint llm --recipe jahrer", "--hint does not apply"),
    ],
)
def test_bad_options_are_explained(run, reviews, options, cause):
    assert cause in run(f"fit some.csv {options} -o m.blindfit", status=2).stderr


@pytest.mark.parametrize(
    "text",
    [
        'a,"one, two"\n007,\n',
        "\ufeffClass;Description\r\na;one, two\r\n007;\r\n",
        'set,description,class\nx,"one, two",a\nx,,007\n',
        "a\tone, two\n007\t\n\n",
    ],
)
def test_a_file_of_classes_as_people_save_it(text):
    Path("classes.csv").write_bytes(text.encode())
    assert read_classes("classes.csv") == {"a": "one, two", "007": ""}


def test_a_file_of_bare_names_and_one_that_repeats_a_name():
    Path("names.txt").write_text("late delivery\nbilling\n")
    assert read_classes("names.txt") == {"late delivery": "", "billing": ""}
    Path("names.txt").write_text("a\nb\na\n")
    with pytest.raises(InputError, match="'a' twice"):
        read_classes("names.txt")
