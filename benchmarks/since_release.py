"""Today's speed against that of release 0.1, each in a new process. The machine must be idle."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import blindfit
from benchmarks import release, speed
from benchmarks.manual import markdown
from benchmarks.timing import best_time

LOAD = "import time, blindfit, numpy, polars; model = blindfit.load('{}.blindfit'); "
PREDICTIONS = {
    "text": "model.predict(polars.DataFrame({'text': [f'No card after {time.time()} seconds']}))",
    "numbers": "model.predict(numpy.ones((1, 30)))",
}


def encoding_seconds(texts):
    encoder = blindfit.TextEncoder().fit()
    return [best_time(partial(encoder.transform, some), repeats=1) for some in texts]


def encoding(run, source, folder):
    questions, news = (
        pd.read_parquet(run.data / "texts" / f"{name}.parquet").text.sample(512, random_state=0)
        for name in ("banking77", "ag_news")
    )
    texts = {
        "Encoding 512 short questions": questions.tolist(),
        "Encoding 128 news items": news[:128].tolist(),
        "Encoding 12 texts of 15 news items": [" ".join(news[at:180:12]) for at in range(12)],
    }
    found = release.call(source, encoding_seconds, [*texts.values()], BLINDFIT_CACHE=str(folder))
    return dict(zip(texts, found, strict=True))


def save_models(questions, folder):
    model = blindfit.BlindfitClassifier(encoders={"text": blindfit.TextEncoder()}, random_state=0)
    model.fit(questions[["text"]], questions.target).save(folder / "text.blindfit")
    X = np.random.default_rng(0).normal(size=(600, 30))
    model = blindfit.BlindfitClassifier(preset="fast", random_state=0)
    model.fit(X[:300], X[:300, 0] * X[:300, 1] > X[:300, 2], X_unlabeled=X[300:])
    model.save(folder / "numbers.blindfit")


def first_prediction(run, source, folder):
    questions = pd.read_parquet(run.data / "texts" / "banking77.parquet")
    questions = questions.groupby("target").head(10).sort_values("target")[:50]
    release.call(source, save_models, questions, folder, BLINDFIT_CACHE=str(folder))
    variables = release.environment(source, BLINDFIT_CACHE=str(folder))

    def predict(name):
        line = [sys.executable, "-W", "ignore", "-c", LOAD.format(name) + PREDICTIONS[name]]
        subprocess.run(line, cwd=folder, env=variables, check=True)

    return {
        f"A new process that predicts one row of {name}": best_time(partial(predict, name))
        for name in PREDICTIONS
    }


def filtering_seconds():
    X = np.random.default_rng(0).standard_normal((11_000, 1875), np.float32)
    model = blindfit.SparseFiltering(400, max_iter=2, device="cpu", random_state=0).fit(X)
    started = time.perf_counter()
    model.set_params(max_iter=20).fit(X)
    return time.perf_counter() - started


def filtering(run, source, folder):
    what = "Sparse filtering, 11,000 x 1,875 to 400, 20 iterations"
    return {what: release.call(source, filtering_seconds)}


def contest(run, source, folder):
    speed.write_contest_table(run, folder)
    release.call(source, speed.warm_up)
    seconds, _ = release.call(source, speed.fit_contest_table, folder)
    return {"A default fit at the contest's size": seconds}


JOBS = {job.__name__: job for job in (encoding, first_prediction, filtering, contest)}


def with_each_source(run, job):
    """Sparse filtering is a close race, so there they take turns, and the better of two counts."""
    found = {source: [] for source in release.sources(run)}
    for source in [*found] * (2 if job is filtering else 1):
        with tempfile.TemporaryDirectory() as folder:
            found[source].append(job(run, source, Path(folder)))
    return [pd.DataFrame(times).min().to_dict() for times in found.values()]


def since_release(run, jobs=tuple(JOBS)):
    """Seconds for encoding, a first prediction, sparse filtering and a large fit."""
    lines = []
    for name in jobs:
        now, then = run.remembered(f"since_release/{name}", with_each_source, run, JOBS[name])
        lines += [(k, f"{now[k]:.3g}", f"{then[k]:.3g}", f"{then[k] / now[k]:.2f}") for k in now]
    header = ("What", "Seconds", "Release 0.1's", "Times as quick")
    run.publish("performance.md", "since_release", markdown(header, lines))
