"""Release 0.1 as a peer. Its source comes from git, and runs in a process of its own."""

import compileall
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

ROOT, COMMIT = Path(__file__).resolve().parents[1], "b0a9972"
CALL = """
import json, pickle, sys
function, arguments = pickle.load(sys.stdin.buffer)
print(json.dumps(function(*arguments)))
"""


def sources(run):
    """The folders of today's source and of the release's, compiled as an installed one is."""
    folder = run.runs.resolve() / COMMIT
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", COMMIT, "src"], cwd=ROOT)
        folder.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    found = ROOT / "src", folder / "src"
    for source in found:
        compileall.compile_dir(source, quiet=1)
    return found


def environment(source, **variables):
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (source, ROOT)))} | variables


def call(source, function, *arguments, **variables):
    """`function(*arguments)`, with blindfit from `source` and these environment variables."""
    printed = subprocess.check_output(
        [sys.executable, "-W", "ignore", "-c", CALL],
        input=pickle.dumps((function, arguments)),
        env=environment(source, **variables),
    )
    return json.loads(printed.splitlines()[-1])
