import json
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

from blindfit.cli.label import run_page
from blindfit.io.table import ReadOptions
from blindfit.labelling.source import Inputs
from blindfit.tables.roles import Roles

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def running(line):
    """The process, and a way to ask its page once that is ready."""
    program = [sys.executable, "-m", "blindfit", *line.split()]
    with subprocess.Popen(program, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")

            def ask(action, **details):
                body = json.dumps({"action": action, "tab": "", **details}).encode()
                return json.load(DIRECT.open(address.replace("/?", "/act?"), body))

            while ask("status")["status"]["phase"] == "loading":
                time.sleep(0.2)
            yield process, ask
        finally:
            process.kill()


def test_a_second_process_is_refused_and_a_kill_loses_nothing(run, monkeypatch):
    line = "label train.csv --target mood --id id --drop label -o moods.csv"
    with running(line) as (process, ask):
        for row in range(8):
            ask("label", row=row, was=None, label="ab"[row % 2], is_new=True)
        assert "Another `blindfit label`" in run(line, status=2).stderr
        process.kill()
    scratch = Path(".moods.csv.0123abcd.part")
    scratch.write_text("row,mo")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("blindfit.labelling.worker.Worker.run", interrupt)
    assert "moods.csv holds 8 labels" in run(line).stderr and not scratch.exists()
    fit = "fit train.csv --labels moods.csv --drop id,label --candidates linear -o m.blindfit"
    assert "'mood'" in run(fit).stdout


def test_the_browser_is_not_given_the_token(tmp_path, monkeypatch, capsys):
    def launch(place):
        token = capsys.readouterr().out.strip().split("token=")[1]
        assert token not in place and token in Path(place).read_text()
        raise SystemExit

    (tmp_path / "rows.csv").write_text("a,b\n1,2\n3,4\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setattr("typer.launch", launch)
    inputs = Inputs(str(tmp_path / "rows.csv"), ReadOptions(), Roles())
    with pytest.raises(SystemExit):
        run_page(inputs, tmp_path / "labels.csv", {}, {}, None, browser=True)


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a signal")
def test_the_demo_opens_on_digits_and_learns_by_itself():
    with running("demo --digits --label") as (process, ask):
        row = ask("resume")["row"]
        assert len(row["pixels"]) == 8 and [name for name, _ in row["classes"]] == list(
            "0123456789"
        )
        for digit in range(2):
            ask("label", row=digit, was=None, label=str(digit))
        while ask("status")["status"]["is_learning"]:
            time.sleep(0.1)
        assert ask("open", row=10)["row"]["classes"][0][0] == "0"
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train.csv -o train.csv", "would change the input"),
        ("train.csv -o ./link.csv", "would change the input"),
        ("x-all-rows.csv -o x.csv", "would change the input"),
        ("train.csv -o x-all-rows.csv", "was not written by `blindfit label`"),
        ("train.csv -o labels.xlsx", "ends in .csv"),
        ("train.csv -o .", "is a folder"),
        ("- -o labels.csv", "save them to a file"),
        ("train.csv -o labels.csv --text tetx", "no column 'tetx'"),
        ("train.csv -o labels.csv --classes a,b --task regression", "does not apply"),
    ],
)
def test_bad_input_is_refused_before_there_is_an_address(line, cause, run):
    content = Path("train.csv").read_bytes()
    Path("x-all-rows.csv").write_bytes(content)
    Path("link.csv").hardlink_to("train.csv")
    result = run(f"label {line}", status=2)
    assert cause in result.stderr and not result.stdout
    assert Path("train.csv").read_bytes() == Path("x-all-rows.csv").read_bytes() == content


def test_a_port_that_is_taken(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("label train.csv -o l.csv --port", taken.getsockname()[1], status=2)
    assert "--port" in result.stderr
