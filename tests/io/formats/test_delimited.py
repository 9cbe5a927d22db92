import csv
import io

import pandas as pd
import polars as pl
import pytest

from blindfit.errors import InputError
from blindfit.io.reading import open_table

PLAIN = ["Good value for 2 people", "Cold, and late", "Never again", "We waited 45 minutes"]
AWKWARD = ['"Best" pizza', 'a 5" nail', "one; two", "a\tb", "two\nlines, here", "x|y", "1,000 ways"]


@pytest.fixture
def read(tmp_path):
    def read(content, empty_rows=False):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = open_table(path)
        if empty_rows:
            table.keep_empty_rows()
        return [tuple(table.names), *table.read(table.names, text=table.names).rows()]

    return read


def column(*cells):
    return [(cell,) for cell in cells]


@pytest.mark.parametrize("texts", [PLAIN, PLAIN + AWKWARD, ["Good, fast", "Bad, slow"]])
@pytest.mark.parametrize("has_id", [False, True])
@pytest.mark.parametrize("mark", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_texts_as_programs_save_them(read, texts, has_id, mark, quoting):
    for name, end, encoding in [
        ("text", "\n", "utf-8"),
        ("Review text", "\r\n", "utf-8-sig"),
        ("What did you like?", "\r\n", "utf-16"),
    ]:
        rows = [("id", name), *((str(i), text) for i, text in enumerate(texts, 1))]
        rows = rows if has_id else [row[1:] for row in rows]
        content = io.StringIO()
        csv.writer(content, delimiter=mark, quoting=quoting, lineterminator=end).writerows(rows)
        assert read(content.getvalue().encode(encoding)) == rows


@pytest.mark.parametrize(
    "texts",
    [
        PLAIN,
        [f"message number {i}" for i in range(12)],
        [*PLAIN, '"Best" pizza', '"never closed', 'a 5" nail, bent', 'she said so"'],
    ],
)
@pytest.mark.parametrize("form", ["{}", "\n{}\n\n", "March report\n\n{}", "```csv\n{}\n```"])
def test_texts_as_people_type_them(read, texts, form):
    assert read(form.format("\n".join(["text", *texts]))) == column("text", *texts)


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("Review text", ["Fine", "It #39;s late", "Al #39;s and Jo #39;s", "Jo #39;s fine"] * 2),
        ("评论", ["很好", "好吃,很快", "太慢了,菜凉了,不推荐", "还行,一般"] * 2),
        ("text", ["好吃,很快", "太慢了,菜凉了", "还行,一般"]),
    ],
)
def test_marks_inside_texts_with_no_space_after_them(read, name, texts):
    assert read("\n".join([name, *texts])) == column(name, *texts)


def test_a_line_break_in_the_only_column_of_a_declared_tsv(read):
    assert read('sep=\t\ntext\n"two\nlines"\none\n') == column("text", "two\nlines", "one")


def test_a_title_above_one_column_as_a_spreadsheet_saves_it(read):
    assert read('March report\n""\ntext\n"a, b"\nc d\n') == column("text", "a, b", "c d")


def test_a_first_sentence_is_no_header(read):
    texts = ["The soup was cold.", *PLAIN]
    assert read("\n".join(texts)) == column("column1", *texts)


def test_unquoted_commas_after_an_id_are_refused(read):
    with pytest.raises(InputError, match=r"line 2 has 3 cell.*quote"):
        read("id,text\n1,Good, fast\n2,Bad, slow\n")


@pytest.mark.parametrize("odd", [['"open', "b", 'shut"'], ['"Hi" she said'], ['"open', "b"]])
def test_a_tsv_that_never_quotes(read, odd):
    rows = [("label", "text"), *(("ham", text) for text in [*PLAIN, *odd, *PLAIN])]
    assert read("".join("\t".join(row) + "\n" for row in rows)) == rows


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Dziękuję za przesyłkę, wszystko było w porządku", "cp1250"),
        ("Příliš dlouho jsme čekali na odpověď", "cp1250"),
        ("Посылка не пришла вовремя", "cp1251"),
        ("包裹没有按时送到", "gbk"),
        ("อาหารอร่อยมาก แต่บริการช้า", "cp874"),
        ("荷物がまだ届いていません", "shift_jis"),
        *((text, "cp1252") for text in ["très déçu", "£5", "21 °C", "José Muñoz", "naïve"]),
    ],
)
def test_code_pages(read, text, encoding):
    rows = [("id", "text"), *((str(i), "it was late") for i in range(50)), ("50", text)]
    assert read("".join("\t".join(row) + "\n" for row in rows).encode(encoding)) == rows


@pytest.mark.parametrize(
    ("start", "stray"),
    [
        ("text\ntrès déçu\nété\n", b"caf\xe9"),
        ("text\ncafé\nfine\n", b"caf\xe9 na\xefve"),
        ("text\nlate\nfine\n", b"cut \xf0\x9f"),
        ("\ufefftext\nlate\nfine\n", b"tr\xe8s d\xe9\xe7u cet \xe9t\xe9"),
    ],
)
def test_a_stray_byte_in_utf_8_is_refused_with_its_line(read, start, stray):
    with pytest.raises(InputError, match=r"line 4 is not utf-8.*--encoding"):
        read(start.encode() + stray + b"\nfine\n")


@pytest.mark.parametrize("names", [["text"], ["text", "n"]])
@pytest.mark.parametrize("library", [pd, pl])
def test_empty_rows_are_kept_on_request(tmp_path, names, library):
    texts = [None, "a b", None, None, "c d", "e f"]
    frame, path = library.DataFrame(dict.fromkeys(names, texts)), tmp_path / "t.csv"
    frame.to_csv(path, index=False) if library is pd else frame.write_csv(path)
    kept = open_table(path, expected=names)
    assert kept.n_rows == 3
    kept.keep_empty_rows()
    assert kept.read(["text"])["text"].to_list() == texts and kept.place(4).endswith("line 6")


@pytest.mark.parametrize("filled", ["x.x.x.x", ".x.x.x.x", "x.x.x.x.", "xxx.", "..xx..."])
@pytest.mark.parametrize("cell", ["row {} is late", "{}.5"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n"])
def test_each_empty_line_of_a_single_column_is_a_row(tmp_path, filled, cell, end):
    cells = [cell.format(i) if mark == "x" else None for i, mark in enumerate(filled)]
    pl.DataFrame({"text": cells}).write_csv(path := tmp_path / "t.csv", line_terminator=end)
    table = open_table(path, expected=["text"])
    table.keep_empty_rows()
    assert table.read(["text"], text=["text"])["text"].to_list() == cells
    assert f"its {filled.count('.')} empty line(s)" in table.notices[-1]


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ('text\na b\n""\n', ["a b", None]),
        ("```\ntext\na b\nc d\n```\n", ["a b", "c d"]),
        ('text\r\r\n"a\r\nb"\r\r\n""\r\r\n\r\r\nc d\r\r\n', ["a\nb", None, None, "c d"]),
        ("text,n\na b,1\nc d,2\n\n\n", ["a b", "c d"]),
        ("text\r\r\na b\r\r\nc d\r\r\ne f\r\r\n", ["a b", "c d", "e f"]),
        ("text,n\na b,1\n\nc d,2\n,\n", ["a b", "c d", None]),
    ],
)
def test_spacing_is_not_a_row(read, content, cells):
    assert [row[0] for row in read(content, empty_rows=True)[1:]] == cells


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("id,Cook?,Meal,Why\n,Response,Response,Open-Ended Response\n", None),
        ("id,Cook?,Meal,Why\n,Antwort,Antwort,Text\n", None),
        ("id,Cook?,Meal,Why\nId,Do you cook?,Which meal?,Why is that?\n", None),
        ("id,Cook?,Meal,Why\nN,A?,B?,C?\n" + ",".join(['"{""ImportId"":1}"'] * 4) + "\n", None),
        ("id,Cook?,Meal,\n,Response,Lunch,Tea\n", ("id", "Cook?", "Meal - Lunch", "Meal - Tea")),
    ],
)
def test_the_further_header_rows_of_a_survey(read, header, names):
    rows = [(str(90 + i), ["Yes", "No"][i % 2], "Lunch", "Tea") for i in range(6)]
    content = header + "".join(",".join(row) + "\n" for row in rows)
    assert read(content) == [names or ("id", "Cook?", "Meal", "Why"), *rows]


def test_a_surveys_questions_below_their_codes(read):
    rows = [("Yes", "North"), ("No", "South"), ("Yes", "South")]
    below = "".join(",".join(row) + "\n" for row in rows)
    assert read(f"Q1,Q2\nWould you return?,Where do you live?\n{below}") == [("Q1", "Q2"), *rows]
    rows = [("Is it late?", "Was it sent?"), ("Who is it?", "Who was it?"), ("Why?", "How so?")]
    assert read("a,b\n" + "".join(",".join(row) + "\n" for row in rows))[1:] == rows


@pytest.mark.parametrize("mark", "\t, ")
@pytest.mark.parametrize("end", [">>>End Data<<<", "##END=", "[EndOfFile]", "\x1a", "END\nBy A"])
def test_an_end_marker(read, mark, end):
    rows = [("nm", "a"), *((f"40{i}.5", f"0.{i}") for i in range(9))]
    assert read("".join(mark.join(row) + "\n" for row in rows) + end + "\n") == rows


def test_a_last_text_is_not_taken_for_an_end_marker(read):
    assert read("text,y\na b,x\nc d,x\ne f,y\nEnd of story,\n")[-1] == ("End of story", None)
