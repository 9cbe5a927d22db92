"""Open damaged model files under a cap on memory and time. Each must load or be refused clearly.

    python tests/damaged_files.py [MODEL ...] [--count 5000]

A third of the files have damaged bytes. The others have a damaged manifest field or array, with
the checksums made right again, so that only the checks on the content stand in the way. A file
that loads is then used to predict. The exit status is 1 if any crashed, hung or raised something
other than `InputError`.
"""

import argparse
import io
import json
import signal
import subprocess
import sys
import tempfile
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import safetensors.numpy

from blindfit.errors import InputError
from blindfit.inference.archive import ARRAYS, CHECKSUMS, MANIFEST, checksums
from blindfit.loading import load

STORED = Path(__file__).parent / "stored"
MEMORY_BYTES, SECONDS = 2**30, 20
CAUSES = ("truncated", "altered", "not a blindfit model", "newer format", "limit", "too large")
ODD_VALUES = [None, True, -1, 0, 1, 2, 2**31, 2**62, 10**400, 0.5, -1e308, "nan", "inf", "", "x"]
ODD_VALUES += ["a0", "a1", "a9", [], [[]], {}, {"op": "softmax"}, {"op": "chain", "parts": []}]


def damage_bytes(content: bytes, rng: np.random.Generator) -> bytes:
    # A zip's structure is at its two ends, so those get half of the damage.
    at = rng.choice([rng.integers(len(content)), rng.integers(-250, 60) % len(content)])
    n = rng.choice([1, 1, 2, 4, 64])
    head, tail = content[:at], content[at + n :]
    options = [head, head + tail, head + rng.bytes(n) + content[at:], head + b"\xff" * n + tail]
    return [*options, head + rng.bytes(n) + tail][min(rng.integers(7), 4)]


def damage_manifest(text: bytes, rng: np.random.Generator) -> bytes:
    manifest = json.loads(text)
    places = list(_places(manifest))
    # First a key, then one of its uses, so that long lists do not take all the damage.
    keys = sorted({str(key) for _, key in places if isinstance(key, str)})
    wanted = rng.choice([*keys, *[""] * 8])
    places_of_key = [p for p in places if p[1] == wanted or (not wanted and isinstance(p[1], int))]
    parent, key = places_of_key[rng.integers(len(places_of_key))]
    alike = [p[k] for p, k in places if type(p[k]) is type(parent[key])]
    choice = rng.integers(6)
    if choice == 0:
        del parent[key]
    elif choice < 3:
        parent[key] = json.loads(json.dumps(alike[rng.integers(len(alike))]))
    else:
        parent[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
    return json.dumps(manifest).encode()


def damage_arrays(content: bytes, rng: np.random.Generator) -> bytes:
    arrays = safetensors.numpy.load(content)
    name = rng.choice(sorted(arrays))
    array = arrays[name].copy()
    choice = rng.integers(6)
    if choice == 0:
        with np.errstate(all="ignore"):
            array = array.astype(rng.choice(["?", "u1", "i4", "i8", "f2", "f4", "f8"]))
    elif choice == 1:
        shapes = [array[:0], array[1:], array[::-1], array.T, array[None], array[..., :0]]
        array = shapes[rng.integers(len(shapes))]
    elif array.size:
        odd = [-(2**31), -array.size - 1, -1, 0, 1, array.size, 2**31 - 1]
        odd += [np.nan, np.inf, 1e38] * (array.dtype.kind == "f")
        array.flat[rng.integers(array.size)] = odd[rng.integers(len(odd))]
    return safetensors.numpy.save(arrays | {name: np.ascontiguousarray(array)})


def _places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from _places(node[key])


def damaged(content: bytes, case: int) -> bytes:
    rng = np.random.default_rng(case)
    kind = rng.integers(3)
    if kind == 0:
        return damage_bytes(content, rng)
    with zipfile.ZipFile(io.BytesIO(content)) as source:
        members = {name: source.read(name) for name in source.namelist()}
    name, damage = (MANIFEST, damage_manifest) if kind == 1 else (ARRAYS, damage_arrays)
    members[name] = damage(members[name], rng)
    members[CHECKSUMS] = checksums(members)
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as target:
        for name, member in members.items():
            target.writestr(name, member)
    return result.getvalue()


def use(model) -> None:
    numbers = np.array([0, 1, -3.5, 1e6, np.nan])
    columns = {}
    for column in model.schema_.columns:
        columns[column.name] = {
            "category": np.resize(np.array([*column.levels[:4], None], object), 5),
            "date": pd.to_datetime(numbers, unit="s"),
            "list": list(np.tile(numbers[:, None], column.length)),
        }.get(column.kind, numbers)
    X = pd.DataFrame(columns)
    assert len(model.predict(X)) == len(model.unfamiliar(X)) == 5
    assert len(set(model.suggest(X, 2))) == 2
    if hasattr(model, "classes_"):
        assert np.allclose(model.predict_proba(X).sum(axis=1), 1)
    if len(model.fitted_.head.conformal_scores):
        (model.predict_set if hasattr(model, "classes_") else model.predict_interval)(X, 0.5)
    assert model.summary_.findings() and len(model.leaderboard_.columns) == 7
    assert len(model.oof_predictions_)


def outcome(path: Path) -> str:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            try:
                model = load(path)
            except InputError as error:
                return next(f"refused: {cause}" for cause in CAUSES if cause in str(error))
            use(model)
        except Exception as error:
            return f"FAILED: {error!r:.150}"
    return "loaded and predicted"


def work(models: list[Path], cases: range) -> None:
    import resource  # Windows has none, and pytest imports this file everywhere.

    contents = [model.read_bytes() for model in models]
    if failures := [o for o in map(outcome, models) if o != "loaded and predicted"]:
        sys.exit(f"An undamaged model does not work: {failures[0]}")
    cap = psutil.Process().memory_info().vms + MEMORY_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    print("ready", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        for case in cases:
            path.write_bytes(damaged(contents[case % len(contents)], case))
            signal.alarm(SECONDS)  # Unhandled, so it ends even a compiled loop.
            print(outcome(path), flush=True)


def run(models: list[Path], count: int) -> list[str]:
    """Every case's outcome. A worker that dies is replaced, from the case after its last."""
    outcomes: list[str] = []
    while len(outcomes) < count:
        options = [f"--count={count}", f"--worker-from={len(outcomes)}"]
        command = [sys.executable, __file__, *models, *options]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if not done.stdout.startswith("ready"):
            sys.exit("The worker did not start.")
        outcomes += done.stdout.splitlines()[1:]
        if done.returncode:
            outcomes.append(f"FAILED: the process ended with status {done.returncode}")
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", type=Path, default=sorted(STORED.glob("*.blindfit")))
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--worker-from", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker_from is not None:
        return work(options.models, range(options.worker_from, options.count))
    outcomes = run(options.models, options.count)
    for name, count in Counter(outcomes).most_common():
        example = f" (first: case {outcomes.index(name)})" if name.startswith("FAILED") else ""
        print(f"{count:6,}  {name}{example}")
    sys.exit(any(name.startswith("FAILED") for name in outcomes))


if __name__ == "__main__":
    main()
