from pathlib import Path

import numpy as np
import polars as pl
import pytest

from blindfit.errors import InputError
from blindfit.io.datasets import TrainingFiles
from blindfit.io.table import ReadOptions
from blindfit.problem.dataset import prepare
from blindfit.tables.roles import Roles

TRAIN = "id,x,y\n01,.1,a\n1,.2,b\ns3,.3,\ns4,.4,a\ns5,.5,b\n"
POOL = "x,id\n.6,p1\n.7,=p2\n.8,p3\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(train=TRAIN, labels=None, pool=None, task=None, categorical=(), **roles):
        for name, content in {"train": train, "labels": labels, "pool": pool}.items():
            Path(f"{name}.csv").write_text(content or "")
        training = TrainingFiles(
            ["train.csv"],
            ReadOptions(),
            Roles(**{"target": "y"} | roles),
            categorical=categorical,
            unlabeled=["pool.csv"] if pool else [],
            label_files=["labels.csv"] if labels else [],
            task=task,
        )
        with training.locating():
            data = prepare(
                training.X,
                training.y,
                task=training.task,
                X_unlabeled=training.X_unlabeled,
                sample_weight=training.sample_weight,
                groups=training.groups,
                categorical_features=training.columns.categorical,
            )
        return training, data

    return load


def table_of(labels):
    return "x,y\n" + "".join(f"{i / 7},{label}\n" for i, label in enumerate(labels))


def test_roles(load):
    rows = "".join(f"{i},s{i},{i % 2},0{i % 3},7,8,{i + 1},g{i // 2},{i % 2}\n" for i in range(15))
    training, data = load(
        ",ID,x,zip,raw_1,raw_2,w,g,Y\n" + rows,
        id="id", drop=("RAW_*",), weight="w", group="g", categorical=["z*"],
    )  # fmt: skip
    assert data.schema.feature_names == ["x", "zip"]
    assert data.schema.columns[1].levels == ("00", "01", "02")
    assert (data.weights[:4].tolist(), data.groups[:4].tolist()) == ([1, 2, 3, 4], [0, 0, 1, 1])
    assert (training.columns.roles.id, training.columns.roles.target) == ("ID", "Y")


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["01", "1"], ["01", "1"]),
        (["-1", "+1"], ["+1", "-1"]),
        (["10", "9", "NA"], [9, 10]),
        (["1.0", "2.0", "2"], ["1.0", "2.0"]),
        (["TRUE", "FALSE"], ["FALSE", "TRUE"]),
        (["+", "-"], ["+", "-"]),
        (["NA", "None", "EU"], ["EU", "NA", "None"]),
        (range(26), list(range(26))),
    ],
)
def test_labels_are_kept_as_written(load, labels, classes):
    assert load(table_of(list(labels) * 4))[1].target.classes.tolist() == classes


def test_the_task_follows_the_values_unless_it_is_given(load):
    assert load(table_of([1.5, 2, 3, 4]))[0].task == "regression"
    assert load(table_of(range(30, 90)))[0].task == "regression"
    assert load(table_of([1, 2, 3] * 3))[0].task == "classification"
    assert load(table_of([1, 2, 3] * 3), task="regression")[1].y.tolist() == [1, 2, 3] * 3


@pytest.mark.parametrize(
    ("labels", "roles"),
    [
        ("y,id\nb,s3\n,p1\nc,'=p2\na,01\n", {"id": "id"}),
        ("file,row,y\ntrain.csv,3,b\nother/pool.csv,2,c\n", {"drop": ("id",)}),
    ],
)
def test_a_label_file_labels_rows_of_any_file(load, labels, roles):
    _, data = load(labels=labels, pool=POOL, **roles)
    assert data.target.classes[data.y].tolist() == list("abbabc")
    assert data.X[:, 0].tolist() == [0.1, 0.2, 0.3, 0.4, 0.5, 0.7]
    assert data.unlabeled[:, 0].tolist() == [0.6, 0.8]


@pytest.mark.parametrize("labels", ["kind\na\nb\n\na\nb\n", "a\nb\n\na\nb\n"])
@pytest.mark.parametrize("end", ["\n", "\r\r\n"])
def test_labels_by_position_with_a_blank_line(load, labels, end):
    _, data = load("x\n.1\n.2\n.3\n.4\n.5\n", labels.replace("\n", end), target=None)
    assert data.y.tolist() == [0, 1, 0, 1]
    assert data.unlabeled.tolist() == [[0.3]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": "id,y\ns3,a\ns9,b\n", "id": "id"}, "labels.csv, line 3: the id 's9'"),
        ({"labels": "y\na\nb\n"}, "has 2 rows and train.csv has 5"),
        ({"labels": "id,y\n1,b\n01,a\ns3,a\ns4,a\ns5,b\n"}, "another order. Give --id id"),
        ({"target": "yy"}, r"no column 'yy' \(--target\). Did you mean 'y'"),
        ({"drop": ("q*",)}, r"no column 'q\*' \(--drop\)"),
        ({"train": TRAIN.replace(".4", "oops")}, "train.csv, line 5, column 'x': 'oops'"),
        ({"train": table_of([1.5, 2, "?!", 4, 5])}, r"line 4, column 'y': '\?!' stands among"),
        ({"pool": POOL.replace(".7", "inf"), "id": "id"}, "pool.csv, line 3, column 'x': infinity"),
        ({"pool": "z\n1\n"}, "pool.csv lacks training column"),
        ({"train": TRAIN.replace(".4", "-1"), "weight": "x"}, "line 5, column 'x': .*negative"),
    ],
)
def test_a_refusal_names_the_first_fault(load, options, message):
    with pytest.raises(InputError, match=message):
        load(**options)


@pytest.mark.parametrize(
    ("labels", "places"),
    [
        ("id,y\ns3,a\ns3,b\n", ["labels.csv, line 2", "labels.csv, line 3"]),
        ("id,y\ns4,b\n", ["labels.csv, line 2", "train.csv, line 5"]),
    ],
)
def test_a_conflict_may_be_within_a_file_or_with_the_table(load, labels, places):
    (conflict,) = load(labels=labels, id="id")[0].agreements[0].conflicts
    assert [each.place for each in conflict.labels] == places


def test_arrays_stay_on_disk_and_parquet_is_streamed(tmp_path):
    X = np.random.default_rng(0).random((6, 2), dtype=np.float32)
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", np.arange(6) % 2)
    pl.DataFrame(X).write_parquet(tmp_path / "u.parquet")
    x, y, u = (str(tmp_path / name) for name in ("x.npy", "y.npy", "u.parquet"))
    training = TrainingFiles([x], ReadOptions(), Roles(), unlabeled=[x], label_files=[y])
    assert isinstance(training.X_unlabeled, np.memmap)
    data = prepare(training.X, training.y, task=training.task, X_unlabeled=training.rows_of([x, u]))
    assert data.unlabeled.dtype == np.float32
    np.testing.assert_array_equal(data.unlabeled, np.vstack([X, X]))
