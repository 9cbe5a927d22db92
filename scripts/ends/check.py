"""Install blindfit at each end of the versions that it supports, and do a user's job there.

newest: a wheel of the working tree, on the newest Python, the newest dependencies, no PyTorch.
oldest: the last commit by its git URL, on the oldest Python, with each dependency at its bound.

It needs uv, which finds each Python on PATH or else downloads it.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PYTHONS = {"newest": "3.15", "oldest": PROJECT["requires-python"].removeprefix(">=")}
EXTRAS = sorted(PROJECT["optional-dependencies"].keys() - {"dev", "peers"})
LIGHT_EXTRAS = [name for name in EXTRAS if name not in ("encoders", "gpu")]


def run(*command, cwd):
    # The one could bring in the clone's source, and the other makes every command start slowly.
    unwanted = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if name not in unwanted}
    if subprocess.run(command, cwd=cwd, env=environment).returncode:
        sys.exit(f"This failed: {' '.join(map(str, command))}")


def uv(*arguments, cwd):
    run(sys.executable, "-m", "uv", "--quiet", *arguments, cwd=cwd)


def lower_bounds():
    """Each requirement pinned to its bound, so that one that cannot be installed is an error."""
    extras = (line for name in EXTRAS for line in PROJECT["optional-dependencies"][name])
    for line in [*PROJECT["dependencies"], *extras]:
        if line.startswith("blindfit["):
            continue
        if ">=" not in line.partition(";")[0]:
            sys.exit(f"{line!r} has no lower bound. Give it one in pyproject.toml.")
        yield re.sub(r"\[.*?\]", "", line).replace(">=", "==", 1)


def install(end, folder, has_torch, options):
    """Return the Python of an environment in `folder` that holds blindfit."""
    python = folder / "venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    uv("venv", "--allow-existing", "--python", options.python or PYTHONS[end], "venv", cwd=folder)
    if end == "newest":
        uv("build", "--wheel", "--clear", "--out-dir", "dist", ROOT, cwd=folder)
        source, flags = next(folder.glob("dist/*.whl")).as_uri(), ["--upgrade"]
    else:
        (folder / "bounds.txt").write_text("\n".join(lower_bounds()))
        commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
        source, flags = f"git+{ROOT.as_uri()}@{commit}", ["--constraints", "bounds.txt"]
    flags += ["--exact", "--reinstall-package", "blindfit"]
    extras = ",".join([*(EXTRAS if has_torch else LIGHT_EXTRAS), *["dev"] * options.tests])
    uv("pip", "install", "--python", python, *flags, f"blindfit[{extras}] @ {source}", cwd=folder)
    return python


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--end", choices=PYTHONS, help="check only this end")
    parser.add_argument("--python", help="a version or a path, in place of the end's own")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the environments here")
    parser.add_argument("--torch", action="store_true", help="PyTorch at the newest end too")
    parser.add_argument("--tests", action="store_true", help="run the test suite there too")
    parser.add_argument("--newest-python", action="version", version=PYTHONS["newest"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for end in [options.end] if options.end else PYTHONS:
            print(f"== The {end} end", flush=True)
            folder, work = (options.keep or Path(scratch)).resolve() / end, Path(scratch) / "work"
            for path in (folder, work / end):
                path.mkdir(parents=True, exist_ok=True)
            has_torch = end == "oldest" or options.torch or options.tests
            python = install(end, folder, has_torch, options)
            flags = ["--torch"] * has_torch
            run(python, Path(__file__).with_name("job.py"), *flags, cwd=work / end)
            if options.tests:
                run(python, "-m", "pytest", "-q", "-n", "auto", ROOT / "tests", cwd=work / end)


if __name__ == "__main__":
    main()
