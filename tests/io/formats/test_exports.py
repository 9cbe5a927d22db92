import json

import pandas as pd
import pytest

from blindfit.errors import InputError
from blindfit.io.columns import assign_roles
from blindfit.io.labels.target_column import read_labels
from blindfit.io.reading import open_table
from blindfit.tables.roles import Roles

FRAME = pd.DataFrame({"x": [0.5, 1.5, 2.0], "y": ["a", "é", "a"]})
ROWS = list(FRAME.itertuples(index=False, name=None))


def rows_of(path, names=None):
    table = open_table(path)
    return table.read(names or table.names).rows()


def labels_of(path, column):
    return [label and label.given for label in read_labels(open_table(path), column)]


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records", "values"])
@pytest.mark.parametrize("index", [[0, 1, 2], [7, 3, 5], ["p", "q", "r"]])
def test_each_json_of_pandas(tmp_path, orient, index):
    FRAME.set_axis(index).to_json(path := tmp_path / "t.json", orient=orient)
    assert rows_of(path, assign_roles(open_table(path), Roles()).features) == ROWS


@pytest.mark.parametrize("whole", [FRAME.to_dict("list"), {"rows": FRAME.to_dict("records")}])
def test_other_json_in_one_object(tmp_path, whole):
    (path := tmp_path / "t.json").write_text(json.dumps(whole))
    assert rows_of(path) == ROWS


def test_half_an_emoji(tmp_path):
    texts = ["cut \ud83d", "whole 😀", "typed \\ud83d"]
    (path := tmp_path / "t.jsonl").write_text("\n".join(json.dumps({"t": t}) for t in texts))
    assert rows_of(path) == [("cut \ufffd",), (texts[1],), (texts[2],)]


@pytest.mark.parametrize("labels", [[["a"], [], ["b"]], [[3], [], [4]]])
@pytest.mark.parametrize("writer", ["to_json", "to_parquet", "to_csv"])
def test_a_label_in_a_list(tmp_path, labels, writer):
    getattr(FRAME.assign(y=labels), writer)(path := tmp_path / "t")
    found = [label and str(label) for label in labels_of(path, "y")]
    assert found == [str(cell[0]) if cell else None for cell in labels]


def test_several_labels_in_a_list_are_refused(tmp_path):
    FRAME.assign(y=[["a"], ["a", "b"], []]).to_json(path := tmp_path / "t.json")
    with pytest.raises(InputError, match=r"row 2, column 'y'.*several labels"):
        labels_of(path, "y")


def test_an_export_of_label_studio(tmp_path):
    def answer(choice, **more):
        result = {"from_name": "topic", "type": "choices", "value": {"choices": [choice]}}
        return {"result": [result], **more}

    given = [[answer("a"), answer("a")], [], [answer("a", was_cancelled=True), answer("b")]]
    tasks = [{"id": 9 * i, "data": {"text": "t"}, "annotations": a} for i, a in enumerate(given)]
    (path := tmp_path / "t.json").write_text(json.dumps(tasks))
    assert labels_of(path, "topic") == ["a", None, "b"]
    assert assign_roles(open_table(path), Roles(target="topic")).features == ["text"]


def test_fractions_in_an_integer_of_arff(tmp_path):
    header = "@relation r\n@attribute a integer\n@attribute 'b c' INTEGER\n@data\n"
    (path := tmp_path / "t.arff").write_text(header + "0.2,1\n1.7,?\n")
    assert str(rows_of(path)) == "[(0.2, 1), (1.7, None)]"


def test_references_in_ris(tmp_path):
    content = "TY  - JOUR\nTI  - One\nAU  - A\nAU  - B\nER  - \n\nTY  - JOUR\nT1  - Two\nER  - \n"
    (path := tmp_path / "t.txt").write_text(content, "utf-8-sig")
    assert rows_of(path, ["title", "authors"]) == [("One", "A; B"), ("Two", None)]
    path.write_text(content.removesuffix("ER  - \n"))
    with pytest.raises(InputError, match="no ER line"):
        open_table(path)


@pytest.mark.parametrize("version", [114, 118])
def test_stata(tmp_path, version):
    frame = FRAME.astype({"y": "category"})
    frame.to_stata(path := tmp_path / "t.dta", write_index=False, version=version)
    assert rows_of(path) == ROWS


def test_spss(tmp_path):
    frame, names = FRAME.assign(y=[1, 2, None]), {"y": {1: "a", 2: "é"}}
    write = pytest.importorskip("pyreadstat").write_sav
    write(frame, path := tmp_path / "t.sav", variable_value_labels=names)
    assert rows_of(path) == [*ROWS[:2], (2, None)]


def test_class_folders_of_texts(tmp_path):
    files = {"a/1.txt": "très\nbien".encode("utf-16"), "b/2.txt": b"bad\n", "3.txt": b"new"}
    for name, content in (files | {"README.txt": b"Notes"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    table = open_table(tmp_path)
    columns = assign_roles(table, Roles(target="y"))
    assert (columns.features, columns.roles.text, columns.roles.id) == (["text"], ("text",), "path")
    assert table.read(["text", "y"]).rows() == [("new", None), ("très\nbien", "a"), ("bad", "b")]


def test_a_folder_with_a_damaged_picture_opens(tmp_path):
    (tmp_path / "cut.png").write_bytes(b"\x89PNG")
    assert rows_of(tmp_path) == [("cut.png", None)]
