"""Kill a process while it saves over an earlier model. The file must be the old one or the new.

    python tests/kill_while_saving.py [--count 50]

The exit status is 1 if it is ever anything else.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from blindfit.inference.columns import Select
from blindfit.inference.composite import chain
from blindfit.inference.rows import Distances
from blindfit.loading import load

OLD = Path(__file__).parent / "stored" / "every_operation.blindfit"


def larger_model():
    """A few megabytes, so that writing them takes long enough to be hit."""
    model = load(OLD)
    rows = np.random.default_rng(0).normal(size=(100_000, model.fitted_.n_inputs))
    model.fitted_ = model.fitted_.with_head(
        replace(model.fitted_.head, representation=chain(Distances(rows), Select(np.arange(2))))
    )
    return model


def save(path: Path, pipe) -> None:
    model = larger_model()
    started = time.perf_counter()
    model.save(path.with_name("rehearsal"))
    pipe.send(time.perf_counter() - started)
    model.save(path)
    time.sleep(60)


def run(count: int) -> Counter[str]:
    rng, outcomes = np.random.default_rng(0), Counter[str]()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["blindfit.loading"])
    for _ in range(count):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "model.blindfit"
            path.write_bytes(OLD.read_bytes())
            ours, theirs = context.Pipe()
            child = context.Process(target=save, args=(path, theirs))
            child.start()
            theirs.close()
            time.sleep(ours.recv() * rng.uniform(0, 1.3))
            child.kill()
            child.join()
            whole = {OLD.read_bytes(): "old", path.with_name("rehearsal").read_bytes(): "new"}
            state = whole.get(path.read_bytes(), "DAMAGED")
            outcomes[
                state + (", killed mid-write" if any(path.parent.glob(".*.part")) else "")
            ] += 1
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--count", type=int, default=50)
    outcomes = run(parser.parse_args().count)
    for name, count in sorted(outcomes.items()):
        print(f"{count:4}  {name}")
    sys.exit(any(name.startswith("DAMAGED") for name in outcomes))


if __name__ == "__main__":
    main()
