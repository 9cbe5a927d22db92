"""The full fit behind "Finish". It has a process of its own, so it can be stopped at any time."""

import multiprocessing
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import Any

import numpy as np
import polars as pl

from blindfit.errors import BlindfitWarning, InputError
from blindfit.io.writing import write_table
from blindfit.labelling.labels import Labels
from blindfit.labelling.row_keys import as_stored
from blindfit.labelling.source import Inputs, label_text
from blindfit.labelling.training import Training
from blindfit.runtime import progress
from blindfit.tables.labels import present

_TITLES = {
    "model": "The model",
    "report": "The report",
    "rows": "Every row, with its label or a prediction",
}
_FITTING_SHARE = 0.9
_FEWEST_NUMBERS = 4


def result_paths(labels: Path) -> dict[str, Path]:
    endings = {"model": "-model.blindfit", "report": "-report.html", "rows": "-all-rows.csv"}
    return {kind: labels.with_name(labels.stem + ending) for kind, ending in endings.items()}


class FullFit:
    """`settings` are the estimator's."""

    def __init__(self, labels_path: Path, settings: dict[str, Any]) -> None:
        self.paths, self._settings = result_paths(labels_path), settings
        self._state: dict[str, Any] = {"state": "idle"}
        self._process: Any = None
        self._version = 0

    @property
    def is_done(self) -> bool:
        return bool(self._state["state"] == "done")

    def start(self, labels: Labels) -> None:
        if self._state["state"] == "running":
            return
        if labels.task == "regression" and len(labels.by_row) < _FEWEST_NUMBERS:
            raise InputError(f"Label at least {_FEWEST_NUMBERS} rows first.")
        if len(set(labels.by_row.values())) < 2:
            raise InputError("The model needs two labels that differ. Label more rows first.")
        source, store = labels.source, labels.store
        files = [*source.inputs.label_files, *([str(store.path)] if store.lines else [])]
        inputs = replace(source.inputs, roles=source.wanted, label_files=files, task=labels.task)
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe(duplex=False)
        arguments = (theirs, inputs, source.view.columns, self._settings, self.paths)
        self._process = context.Process(target=_run, args=arguments)
        self._process.start()
        theirs.close()
        self._state, self._version = {"state": "running", "stage": "Starting"}, labels.version
        Thread(target=self._follow, args=(ours, self._process), daemon=True).start()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None and self._state["state"] == "running":
            process.terminate()
            self._state = {"state": "idle"}

    def status(self, version: int) -> dict[str, Any]:
        files = [
            {"kind": kind, "title": _TITLES[kind], "path": str(path.absolute())}
            for kind, path in self.paths.items()
        ]
        return {"fraction": 0, "files": files, "is_stale": version != self._version} | self._state

    def _follow(self, pipe: Any, process: Any) -> None:
        state = {"state": "running"}
        with pipe, suppress(EOFError):
            while state["state"] == "running":
                state = pipe.recv()
                self._state = state if process is self._process else self._state
        process.join()
        if state["state"] == "running" and process is self._process:
            problem = "The fit ended abruptly, as when memory runs out. The terminal may say more."
            self._state = {"state": "failed", "problem": problem}


def _run(pipe: Any, *arguments: Any) -> None:
    # Ctrl-C is for the parent, which then ends this process. An exit removes any scratch file.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())

    def tell(stage: str, fraction: float) -> None:
        try:
            stage = stage[:1].upper() + stage[1:]
            pipe.send({"state": "running", "stage": stage, "fraction": fraction})
        except BrokenPipeError:  # The parent was killed.
            sys.exit()

    try:
        with warnings.catch_warnings(action="ignore", category=BlindfitWarning):
            pipe.send({"state": "done", "result": fit_and_write(*arguments, tell)})  # type: ignore[call-arg]
    except (InputError, OSError) as error:
        pipe.send({"state": "failed", "problem": str(error)})


def fit_and_write(
    inputs: Inputs,
    shown_columns: list[str],
    settings: dict[str, Any],
    paths: dict[str, Path],
    tell: Callable[[str, float], None],
) -> dict[str, Any]:
    """What `blindfit fit FILE --labels LABELS` does, then the report and the predictions."""
    from blindfit.estimators import BlindfitClassifier, BlindfitRegressor
    from blindfit.report import write_report

    training = Training(
        [inputs.file],
        inputs.options,
        inputs.roles,
        categorical=inputs.categorical,
        label_files=inputs.label_files,
        task=inputs.task,
    )
    kind = BlindfitClassifier if training.task == "classification" else BlindfitRegressor
    model = kind(categorical_features=training.columns.categorical or None, **settings)
    table, X, y = training.tables[0], training.X, training.y
    with training.locating():
        with progress.followed(lambda event: tell(event.stage, _FITTING_SHARE * event.fraction)):
            model.fit(X, y)
        model.save(paths["model"])
        tell("predicting every row", _FITTING_SHARE)
        cells = as_stored(
            table, [name for name in shown_columns if name in table.names] or table.names[:1]
        )
        write_table([_all_rows(model, X, y, cells, str(training.roles.target))], paths["rows"])
        tell("writing the report", (1 + _FITTING_SHARE) / 2)
        ids = training.rows.column(training.roles.id, as_text=True)
        names = {"title": paths["model"].name, "model_file": str(paths["model"])}
        ids = np.arange(1, len(y) + 1) if ids is None else ids
        write_report(model, paths["report"], X, ids=ids, **names)
    estimate = getattr(model, "estimate_", None)
    return {
        "estimate": estimate if estimate and np.isfinite(estimate.value) else None,
        "n_labels": int(present(y).sum()),
        "notices": [
            *(file for t in training.tables[1:] for file in t.notices),
            *model.summary_.notices,
        ],
    }


def _all_rows(model: Any, X: Any, y: Any, cells: pl.DataFrame, target: str) -> pl.DataFrame:
    labelled = present(y)
    if hasattr(model, "classes_"):
        probabilities = model.predict_proba(X)
        names = np.array([label_text(name) for name in model.classes_.tolist()], object)
        values = names[probabilities.argmax(axis=1)]
        values[labelled] = [label_text(label) for label in y[labelled]]
        answer = pl.Series(values.tolist(), dtype=pl.String)
        more = {"probability": probabilities.max(axis=1).round(4)}
    else:
        answer, more = pl.Series(np.where(labelled, y, model.predict(X))), {}
    added = {target: answer, f"{target}_is": pl.Series(np.where(labelled, "label", "prediction"))}
    for name, values in more.items():
        added[f"{target}_{name}"] = pl.Series(np.where(labelled, np.nan, values), nan_to_null=True)
    columns = {"row": pl.Series(np.arange(1, len(y) + 1))} | cells.to_dict()
    for name, column in added.items():
        while name in columns:
            name += "_"
        columns[name] = column
    return pl.DataFrame(columns)
