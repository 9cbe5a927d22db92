"""A new process's first fit and first predictions, with Numba's cache empty and then filled."""

import os
import subprocess
import sys
import tempfile
import time

from timing import best_time

TABLE = """
import blindfit, numpy
X = numpy.random.default_rng(0).normal(size=(600, 30))
"""
JOBS = {
    "A `fast` fit of 300 labels and 300 unlabelled rows": """
model = blindfit.BlindfitClassifier(preset="fast", random_state=0)
model.fit(X[:300], X[:300, 0] * X[:300, 1] > X[:300, 2], X_unlabeled=X[300:]).save("model")
""",
    "Loading that model, and predicting 600 rows": "blindfit.load('model').predict(X)",
    "Loading it, and predicting one row": "blindfit.load('model').predict(X[:1])",
}


def seconds(*arguments, folder=None, cache=""):
    environment, start = os.environ | {"NUMBA_CACHE_DIR": cache}, time.perf_counter()
    command = [sys.executable, *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=folder, env=environment)
    return time.perf_counter() - start


def measure(data):
    peer = best_time(lambda: seconds("-c", "import sklearn.linear_model"), repeats=2)
    rows, against = [], f"starting Python and importing scikit-learn ({peer:.1f} s)"
    with tempfile.TemporaryDirectory() as folder:
        for number, (job, program) in enumerate(JOBS.items()):
            for run in ("first run", "later runs"):
                ours = seconds("-c", TABLE + program, folder=folder, cache=f"{folder}/{number}")
                what = f"{job}, {run} ({ours:.1f} s): time"
                rows.append({"what": what, "ratio": ours / peer, "against": against})
                against = "the same"
    ours, peer = (
        best_time(lambda a=a: seconds(*a))
        for a in (["-m", "blindfit", "--help"], ["-c", "import numpy"])
    )
    what, against = f"`blindfit --help` ({ours:.2f} s): time", "starting Python and importing NumPy"
    return [*rows, {"what": what, "ratio": ours / peer, "against": against}]
