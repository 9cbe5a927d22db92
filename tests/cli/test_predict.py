from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from blindfit.io import table as table_module
from blindfit.loading import load


@pytest.fixture
def frame():
    return pl.read_csv("train.csv", schema_overrides={"id": pl.String})


def test_the_id_verbatim_and_a_column_named_as_the_target(run, frame):
    frame.select(reversed(frame.columns)).with_columns(label=pl.lit("?")).write_csv("new.csv")
    labels = load("classes.blindfit").predict(frame)
    expected = [{"id": f"{i:03}", "label": label} for i, label in enumerate(labels)]
    assert run("predict classes.blindfit new.csv").rows == expected


@pytest.mark.parametrize("command", ["predict number.blindfit {}", "transform {} --drop day"])
def test_without_an_id_the_output_lines_up_with_empty_rows(run, frame, command):
    is_filled = ~pl.int_range(40).is_in([0, 5, 6, 39])
    frame = frame.drop("id").select(pl.when(is_filled).then(pl.all()))
    frame.to_pandas().to_csv("new.csv", index=False)
    frame.write_parquet("new.parquet")
    rows = run(command.format("new.csv")).rows
    assert len(rows) == 40
    expected = run(command.format("new.parquet")).rows
    assert [row["count"] for row in rows] == [row["count"] for row in expected]


def test_probabilities_of_two_classes_and_of_three(run, frame):
    result = run("predict classes.blindfit train.csv --proba")
    expected = load("classes.blindfit").predict_proba(frame)[:, 1]
    np.testing.assert_allclose([float(row["label"]) for row in result.rows], expected)
    assert "probability of 'mauvais é'" in result.stderr
    run("fit train.csv --target site --id id --candidates linear -o m.blindfit")
    run("predict m.blindfit train.csv --proba -o p.parquet")
    assert pl.read_parquet("p.parquet").columns == ["id", "New York", "Oslo", "Zürich"]


def test_the_positive_class_of_plus_and_minus_is_plus(run):
    Path("t.csv").write_text("x,y\n" + "".join(f"{i / 7},{'-+'[i // 10]}1\n" for i in range(20)))
    run("fit t.csv --target y --candidates linear -o m.blindfit")
    assert run("predict m.blindfit t.csv").rows[-1] == {"y": "+1"}
    assert float(run("predict m.blindfit t.csv --proba").rows[-1]["y"]) > 0.5


def test_error_bars_and_unfamiliar_rows(run, frame):
    frame[0, "dose"] = 1e9
    frame.write_csv("new.csv")
    run("predict number.blindfit new.csv --coverage 0.8 --unfamiliar -o p.csv")
    found = pl.read_csv("p.csv")
    expected = load("number.blindfit").predict_interval(frame, 0.8)
    np.testing.assert_allclose(found["count_low", "count_high"], expected)
    assert found["unfamiliar"][0] and not found["unfamiliar"][1]
    sets = run("predict classes.blindfit train.csv --coverage 0.9").rows
    assert all(row["label"] in row["label_set"].split("|") for row in sets)
    assert "at least" in run("predict number.blindfit new.csv --coverage 0.999", status=2).stderr


def test_a_partitioned_data_set_in_batches(run, frame, monkeypatch):
    monkeypatch.setattr(table_module, "_BATCH_ROWS", 7)
    Path("parts").mkdir()
    for i, part in enumerate(frame.iter_slices(15)):
        part.write_parquet(f"parts/{i}.parquet")
    expected = run("predict classes.blindfit train.csv").stdout
    assert run("predict classes.blindfit parts").stdout == expected
    frame[30, "dose"] = float("inf")
    frame.write_parquet("bad.parquet")
    error = run("predict classes.blindfit bad.parquet -o p.csv", status=2).stderr
    assert "bad.parquet, row 31, column 'dose'" in error and not Path("p.csv").exists()


def test_a_partitioned_data_set_and_training_on_a_cluster(run, frame):
    from distributed import LocalCluster

    Path("parts").mkdir()
    for i, part in enumerate(frame.iter_slices(3)):
        part.write_parquet(f"parts/{i}.parquet")
    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        found = run("predict classes.blindfit parts --scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 14
        for command in (
            "fit train.csv --target label --id id --candidates linear -o m.blindfit",
            "compare train.csv --target label --id id --n-trials 2 --max-epochs 3",
        ):
            before = cluster.scheduler.n_tasks
            run(f"{command} --scheduler", cluster.scheduler_address)
            assert cluster.scheduler.n_tasks > before
    assert found.stdout == run("predict classes.blindfit train.csv").stdout


def test_a_file_without_a_header_or_the_target(run, frame):
    frame.drop("label").write_csv("new.csv", include_header=False)
    expected = run("predict classes.blindfit train.csv").stdout
    assert run("predict classes.blindfit new.csv").stdout == expected


def test_the_model_remembers_what_means_missing(run, frame):
    frame.fill_null(-999).write_csv("t.csv")
    run("fit t.csv --target label --id id --na -999 --candidates linear -o m.blindfit")
    expected = run("predict classes.blindfit train.csv --proba").stdout
    assert run("predict m.blindfit t.csv --proba").stdout == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("classes.blindfit short.csv", "short.csv lacks training column 'dose'"),
        ("classes.blindfit word.csv", "word.csv, line 9, column 'dose': 'high' is not a number"),
        ("train.csv train.csv", "model"),
        ("number.blindfit train.csv --proba", "--proba needs a model of classes"),
        ("classes.blindfit train.csv -o classes.blindfit", "would change the input"),
        ("classes.blindfit train.csv -o p.xls", "cannot be written as .xls"),
    ],
)
def test_bad_input(run, frame, line, message):
    frame.drop("dose").write_csv("short.csv")
    frame.write_csv("word.csv", null_value="high")
    result = run(f"predict {line}", status=2)
    assert message in result.stderr and result.stdout == ""


@pytest.mark.parametrize(
    ("trained", "later", "flags"),
    [(["2", "7", "5"], "2.0", "--categorical c"), (["01", "02", "3+"], "01", "")],
)
def test_a_code_is_one_level_in_every_file(run, trained, later, flags):
    rows = "".join(f"{code},{code == trained[0]}\n" for code in trained * 8)
    Path("t.csv").write_text("c,y\n" + rows)
    Path("new.csv").write_text(f"c\n{later}\n")
    run(f"fit t.csv --target y --candidates linear {flags} -o m")
    assert run("predict m new.csv").rows == [{"y": "True"}]


def test_headers_that_are_numbers_match_between_xlsx_and_csv(run):
    X = np.random.default_rng(0).random((20, 3)).round(4)
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([[1100.5, 1101, 1102, "fat"], *np.c_[X, X @ [1, 2, 3]]]):
            sheet.write_row(i, 0, row)
    pl.DataFrame(X[:, ::-1], ["1102.0", "1101.0", "1100.50"]).write_csv("new.csv")
    run("fit t.xlsx --target fat --candidates linear -o m")
    found = [float(row["fat"]) for row in run("predict m new.csv").rows]
    np.testing.assert_allclose(found, load("m").predict(X))


def test_parquet_of_every_type_under_names_that_look_like_patterns(run):
    n = pl.int_range(24, eager=True) * 7 % 5
    columns = {
        "*": n.cast(pl.Decimal(10, 2)),
        "^a.*$": n.cast(pl.Duration("ms")),
        "time": (n * 10**9).cast(pl.Time),
        "zoned": n.cast(pl.Datetime("ms", "Europe/Oslo")),
        "bytes": pl.Series([b"a", b"\xff"] * 12),
        "null": pl.Series([None] * 24),
        "level": pl.Series(["a", None, "b"] * 8, dtype=pl.Enum(["a", "b"])),
        "list": pl.Series([[1.0 * v, 2.0] for v in n], dtype=pl.Array(pl.Float32, 2)),
        "id": pl.Series(range(2**60, 2**60 + 24)),
        "y": n > 2,
    }
    pl.DataFrame(columns).write_parquet("t.parquet")
    run("fit t.parquet --target y --id id --unlabeled t.parquet --na -1 --candidates linear -o m")
    run("predict m t.parquet -o p.parquet")
    assert pl.read_parquet("p.parquet").equals(pl.DataFrame(columns)["id", "y"])
