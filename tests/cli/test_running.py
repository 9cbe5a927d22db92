import errno
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import pytest

import blindfit
from blindfit.cli import main
from blindfit.io.reading import open_table


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], text=True, check=False, **options)


def test_help_loads_no_numerical_library():
    result = python("-X", "importtime", "-m", "blindfit", "fit", "--help", capture_output=True)
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "--target" in result.stdout and "typer" in modules
    assert not modules & {"numpy", "polars", "sklearn", "torch"}


def test_version(run):
    assert run("--version").stdout == f"blindfit {version('blindfit')}\n"


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    line = ["-m", "blindfit", "predict", "classes.blindfit", "train.csv"]
    result = python(*line, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, "")


@pytest.mark.parametrize(
    "line",
    ["fit train.csv --target label --candidates linear", "predict classes.blindfit train.csv"],
)
def test_a_full_disk_is_named_and_keeps_the_earlier_file(run, monkeypatch, line):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("out").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    assert "out: could not be written (No space left" in run(f"{line} -o out", status=1).stderr
    assert Path("out").read_text() == "earlier" and not list(Path().glob(".out*"))


def test_the_shell_completes_a_command():
    request = {
        "_BLINDFIT_COMPLETE": "complete_bash",
        "COMP_WORDS": "blindfit pre",
        "COMP_CWORD": "1",
    }
    result = python("-m", "blindfit", env=os.environ | request, capture_output=True)
    assert result.stdout.split() == ["predict"]


@pytest.mark.skipif(
    not Path("/usr/share/i18n/locales/de_DE").exists() and not os.environ.get("CI"),
    reason="needs Debian's locales",
)
def test_a_read_only_install_accented_paths_and_a_decimal_comma_locale(run, folder):
    home = folder / "d'Été"
    shutil.copytree(
        Path(blindfit.__file__).parent, home / "blindfit", ignore=lambda *_: ["__pycache__"]
    )
    # Permissions do not stop root, but a file where a cache folder would go does.
    for package in list(home.rglob("__init__.py")):
        (package.parent / "__pycache__").touch()
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", home / "de_DE.UTF-8"], check=True)
    shutil.copy("train.csv", home / "données.csv")
    before = set(home.rglob("*"))
    program = (
        "import locale; locale.setlocale(locale.LC_ALL, ''); assert locale.str(0.5) == '0,5'\n"
        "from blindfit.cli import main; main()"
    )
    settings = {"LOCPATH": str(home), "LC_ALL": "de_DE.UTF-8"}
    settings |= dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), os.devnull)
    options = "--target count --drop id --candidates lightgbm --candidates ranked_kernel --seed 0"
    for line in (f"fit données.csv {options} -o ../modèle", "predict ../modèle données.csv"):
        result = python(
            "-c", program, *line.split(), cwd=home, env=os.environ | settings, capture_output=True
        )
        assert result.returncode == 0, result.stderr
    run(f"fit train.csv {options} -o plain")
    assert result.stdout == run("predict plain train.csv").stdout
    assert set(home.rglob("*")) == before


@pytest.mark.parametrize(
    "line", ["export classes.blindfit -o m.xlsx", "report classes.blindfit -o m.csv"]
)
def test_an_output_named_as_another_format_is_refused(run, line):
    assert "is named like a table" in run(line, status=2).stderr
    assert not list(Path().glob("m.*"))


@pytest.mark.skipif(sys.platform == "win32", reason="There are no named pipes")
@pytest.mark.parametrize("name", ["pipe", "pipe.parquet"])
def test_output_to_a_named_pipe(run, name):
    os.mkfifo(name)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(Path(name).read_bytes)
        run(f"predict classes.blindfit train.csv -o {name}")
    Path("received").write_bytes(received.result())
    received = open_table("received")
    assert (received.n_rows, len(received.names)) == (40, 2)


def test_output_to_the_device_of_standard_output(run):
    line = "predict classes.blindfit train.csv"
    assert run(f"{line} -o /dev/stdout").stdout == run(line).stdout


def test_sigterm_leaves_no_scratch_file(folder, monkeypatch):
    before = set(folder.iterdir())
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit) as stopped:
        main(["predict", "classes.blindfit", "train.csv", "-o", "p.csv"])
    assert stopped.value.code == 143 and set(folder.iterdir()) == before
