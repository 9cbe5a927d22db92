"""`python -m benchmarks`, on tables that the tests make."""

import importlib
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

pytest.importorskip("resource", reason="The benchmarks need Linux or macOS")

ROOT = Path(__file__).parents[1]
PROTOCOL = """
import pandas as pd
from benchmarks.compare import split
from benchmarks.harness import error

def few_labels(path, seed):
    return split(pd.read_parquet(path), seed)
"""


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return lambda name: importlib.import_module(f"benchmarks.{name}")


@pytest.fixture
def data(tmp_path):
    (folder := tmp_path / "data" / "tables").mkdir(parents=True)
    (tmp_path / "protocol.py").write_text(PROTOCOL)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), columns=list("abc"))
    X.assign(target=X.a + X.pop("c") / 4).to_parquet(folder / "line.parquet")
    # Over both seeds, `svm` would be the better peer.
    peers = {"seed": [0, 0, 1, 1], "peer": ["linear", "svm"] * 2, "error": [0.5, 0.6, 0.9, 0.1]}
    peers = pd.DataFrame(peers).assign(track="few_labels", table="line")
    peers.to_csv(folder.parent / "peers.csv")
    return folder.parent


def test_every_listed_track_has_its_help_and_the_manual_names_no_other(module, capsys):
    command = module("__main__")
    command.main([])
    listed = re.findall(r"^  (\w+)", capsys.readouterr().out, re.MULTILINE)
    assert {"few_labels", "stored_rows", "all"} < set(listed)
    for track in listed:
        with pytest.raises(SystemExit, match=r"^0$"):
            command.main([track, "--help"])
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/**/*.md"))
    assert set(re.findall(r"-m\sbenchmarks\s([a-z_]+)", manual)) <= set(listed)


def test_a_track_is_measured_against_the_best_peer_and_resumes(module, data, capsys, monkeypatch):
    line = ["few_labels", str(data), "--seeds", "0", f"--runs={data / 'runs'}", "--n-jobs=1"]
    module("__main__").main(line)
    printed = capsys.readouterr().out
    error, ratio = re.search(r"\| line \| (\S+) \| linear \| 0.5 \| (\S+) \|", printed).groups()
    assert 0.2 < float(error) < 0.5
    assert float(ratio) == pytest.approx(float(error) / 0.5, abs=0.001)
    monkeypatch.delattr(module("harness").Run, "fit")
    module("__main__").main(line)
    assert capsys.readouterr().out == printed


def test_all_goes_on_after_a_failure_and_names_it(module, data, monkeypatch, capfd):
    command = module("__main__")
    monkeypatch.setattr(command, "ALL", ["time_order", "sources"])
    with pytest.raises(SystemExit, match=r"failed: time_order\.$"):
        command.main(["all", str(data), f"--runs={data / 'runs'}"])
    printed = capfd.readouterr()
    assert "has no table 'bike_sharing'" in printed.err and "openml.org" in printed.out


@pytest.mark.parametrize(("n", "sizes"), [(200, (50, 75, 75)), (30_000, (300, 2000, 20_000))])
def test_the_parts_of_a_split_share_no_row_and_hide_the_target(module, n, sizes):
    rows = module("compare").split(pd.DataFrame({"a": range(n), "target": range(n)}), seed=0)
    parts = rows.X, rows.X_test, rows.unlabeled
    assert tuple(map(len, parts)) == sizes
    assert pd.concat(parts).a.is_unique and list(pd.concat(parts)) == ["a"]
    assert (rows.y == rows.X.a).all() and (rows.y_test == rows.X_test.a).all()


def test_a_fetched_table_can_be_measured(module, monkeypatch, tmp_path, capsys):
    X, y = load_wine(return_X_y=True, as_frame=True)
    monkeypatch.setattr(module("sources"), "fetch_openml", lambda **_: (X, y.astype("category")))
    module("__main__").main(["sources", f"--fetch={tmp_path}", "--tables=letter"])
    assert capsys.readouterr().out == "letter: 178 x 13; our copy has 20,000 x 16\n"
    run, table = module("harness").Run(None, tmp_path), pd.read_parquet(tmp_path / "letter.parquet")
    assert module("compare").means(run, table, ["linear"], [0]).error["linear"] < 0.1
