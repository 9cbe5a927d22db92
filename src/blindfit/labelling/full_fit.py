"""The full fit behind "Finish". It has a process of its own, so it can be stopped at any time."""

import hashlib
import json
import signal
import sys
import time
import warnings
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from threading import Thread
from typing import Any

import numpy as np
import polars as pl
from joblib.externals.loky.backend import get_context
from msgspec import structs

from blindfit.arrays import Array
from blindfit.errors import BlindfitWarning, InputError
from blindfit.findings.labelling import CountChart, count_chart, score_statement
from blindfit.io.columns import assign_roles
from blindfit.io.datasets import TrainingFiles
from blindfit.io.labels.row_keys import as_stored
from blindfit.io.overwriting import file_digest, reason_to_keep, spare_name, write_output
from blindfit.io.reading import open_table, split_sheet
from blindfit.io.table import FileTable
from blindfit.io.writing import Marks
from blindfit.labelling.figures import Drawn, Predictions, counted, stated
from blindfit.labelling.frame_source import FrameSource
from blindfit.labelling.job import Job
from blindfit.labelling.labels import Labels
from blindfit.labelling.source import (
    Damaged,
    FileSource,
    Inputs,
    despite_damaged_pictures,
    label_text,
)
from blindfit.labelling.store import FitOutcome
from blindfit.problem.dataset import FEWEST_RANDOM_ROWS
from blindfit.runtime import progress
from blindfit.tables.tags import SEPARATOR
from blindfit.tables.targets import Task, present

_TITLES = {
    "model": "The model",
    "report": "The report",
    "rows": "Every row, with its label or a prediction",
}
_FITTING_SHARE = 0.9

_CHANGES = {
    "labels": "The labels have changed since this fit.",
    "classes": "The classes' descriptions have changed since this fit.",
    "table": "The table has changed since this fit.",
    "options": "The command's columns or encoders have changed since this fit.",
}
_OUTPUTS = (".csv", ".html", ".blindfit")  # The page's own files may lie in the table's folder.
_PATIENCE = 20  # times as long as a look at the files took, until the next


def result_paths(labels: Path) -> dict[str, Path]:
    endings = {"model": "-model.blindfit", "report": "-report.html", "rows": "-all-rows.csv"}
    return {kind: labels.with_name(labels.stem + ending) for kind, ending in endings.items()}


@dataclass(frozen=True)
class InMemory:
    """What a fit needs of a table that has no file. `cells` are as the page shows them."""

    X: Any
    y: Array
    task: Task
    encoders: Mapping[Any, Any] | None
    cells: pl.DataFrame
    target: str


@dataclass(frozen=True)
class _Fit:
    """A model, the rows that it was fitted on, and what else the files are written from."""

    model: Any
    rows: InMemory
    ids: Array | None = None
    marks: Marks = field(default_factory=Marks)
    damaged: Set[int] = frozenset()
    notices: Sequence[str] = ()
    locating: Callable[[], AbstractContextManager[None]] = nullcontext


def _rows_to_fit(labels: Labels) -> Inputs | InMemory:
    source, store = labels.source, labels.store
    if isinstance(source, FileSource):
        files = [*source.inputs.label_files, *([str(store.path)] if store.lines else [])]
        return replace(source.inputs, roles=source.wanted, label_files=files, task=labels.task)
    assert isinstance(source, FrameSource)
    y = source.y(labels.by_row, labels.task)
    return InMemory(source.X, y, labels.task, source.encoders, source.cells, source.target)


class FullFit:
    """`settings` are the estimator's."""

    def __init__(self, job: Job, settings: dict[str, Any]) -> None:
        self._job, labels = job, job.labels
        self.paths, self._settings = result_paths(labels.store.path), settings
        self._labels, self._memory = labels, labels.memory
        self._provenance = Provenance(labels)
        self._state: dict[str, Any] = {"state": "idle"}
        self._process: Any = None

    @property
    def has_files(self) -> bool:
        """From this run or an earlier one. A lone file with such a name may be anybody's."""
        test = any if self._memory.notes.result else all
        return test(path.is_file() for path in self.paths.values())

    @property
    def is_running(self) -> bool:
        return bool(self._state["state"] == "running")

    def start(self) -> None:
        labels = self._labels
        if self.is_running:
            return
        self._job.require_enough()
        made_from = self._provenance.digests(afresh=True)
        # Unlike Python's own, this kind of process does not run the caller's script again.
        context = get_context("loky")
        ours, theirs = context.Pipe(duplex=False)
        arguments = (
            theirs,
            _rows_to_fit(labels),
            self._job.at_random(),
            self._job.drawn,
            options_from(self._job) | self._settings,
            self.paths,
        )
        self._process = context.Process(target=_run, args=arguments)
        self._process.start()
        theirs.close()
        self._state = {"state": "running", "stage": "Starting"}
        Thread(target=self._follow, args=(ours, self._process, made_from), daemon=True).start()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None and self.is_running:
            process.terminate()
            self._state = {"state": "idle"}

    def status(self) -> dict[str, Any]:
        state, has_files = self._state, self.has_files  # First, since the result precedes "done".
        result = self._memory.notes.result if has_files else None
        files = [
            {"kind": kind, "title": _TITLES[kind], "path": str(path.absolute())}
            | {"is_ready": has_files and path.is_file()}
            for kind, path in self.paths.items()
        ]
        outdated = self._provenance.changes(result.made_from) if result else []
        if has_files and not result:
            outdated.append("These files are from an earlier fit, and may be out of date.")
        if has_files and not all(file["is_ready"] for file in files):
            outdated.append("A file of this fit has been moved or deleted.")
        return {"fraction": 0, "files": files, "result": result, "outdated": outdated} | state

    def _follow(self, pipe: Any, process: Any, made_from: dict[str, str]) -> None:
        state: dict[str, Any] = {"state": "running"}
        with pipe, suppress(EOFError):
            while state["state"] == "running":
                state = pipe.recv()
                if result := state.pop("result", None):
                    self._memory.note(result=structs.replace(result, made_from=made_from))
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
    inputs: Inputs | InMemory,
    at_random: Array | None,
    drawn: Drawn,
    settings: dict[str, Any],
    paths: dict[str, Path],
    tell: Callable[[str, float], None],
) -> FitOutcome:
    """What `blindfit fit FILE --labels LABELS` does, then the report and the predictions."""
    from blindfit.report import write_report

    with progress.followed(lambda event: tell(event.stage, _FITTING_SHARE * event.fraction)):
        if isinstance(inputs, InMemory):
            model = estimator_for(inputs.task, {"encoders": inputs.encoders} | settings)
            fit = _Fit(model.fit(inputs.X, inputs.y, at_random=at_random), inputs)
        else:
            work = partial(_fit_files, inputs, at_random, settings)
            fit = despite_damaged_pictures(partial(_opened, inputs), work)
    model, X, y = fit.model, fit.rows.X, fit.rows.y
    with fit.locating():
        tell("predicting every row", _FITTING_SHARE)
        rows = _all_rows(model, X, y, fit.rows.cells, fit.rows.target, fit.damaged)
        counts = _counts(model, X, y, drawn)
        kept = _set_aside(paths["rows"])
        model.save(paths["model"])
        write_output([rows], paths["rows"], marks=fit.marks)
        tell("writing the report", (1 + _FITTING_SHARE) / 2)
        names = {"title": paths["model"].name, "model_file": str(paths["model"])}
        ids = np.arange(1, len(y) + 1) if fit.ids is None else fit.ids
        write_report(model, paths["report"], X, y, ids=ids, **names)
    headline = model.summary_.headline
    estimate = stated(headline.estimate, drawn, headline.is_measured) if headline else None
    return FitOutcome(
        int(present(y).sum()),
        [*kept, *fit.notices, *map(str, model.summary_.notices)],
        score=score_statement(estimate, model.summary_.validation) if estimate else None,
        counts=counts,
        is_measured=bool(estimate and estimate.is_measured),
    )


def _counts(model: Any, X: Any, y: Array, drawn: Drawn) -> CountChart | None:
    if len(drawn.labels) < FEWEST_RANDOM_ROWS:
        return None
    labels = {row: label_text(y[row]) for row in np.flatnonzero(present(y)).tolist()}
    predictions = Predictions.of(model.fitted_, X, present(y))
    task: Task = "tags" if model.fitted_.tags else "classification"
    counts = counted(task, labels, predictions.names, drawn, len(y), predictions)
    return count_chart(counts, drawn.n_skipped)


def _opened(inputs: Inputs) -> FileTable:
    table = open_table(inputs.file, inputs.options)
    assign_roles(table, inputs.roles)
    return table


def options_from(job: Job) -> dict[str, Any]:
    """The estimator's options that follow from the job: what is known, and what is sought."""
    labels, source, options = job.labels, job.source, dict[str, Any]()
    if labels.task != "classification":
        return options
    classes = (
        labels.every_class() if job.first_guess() else dict.fromkeys(labels.by_row.values(), "")
    )
    if job.first_guess() and job.is_named:
        meant = source.meant(list(classes)) if isinstance(source, FrameSource) else {}
        options["classes"] = {meant.get(name, name): text for name, text in classes.items()}
    if source.roles.hints:
        options["hints"] = list(source.roles.hints)
    # The class that was searched for may fill most of the labels, and is still the rare one.
    if len(classes) == 2 and job.seeking in classes:
        options["positive"] = job.seeking
    return options


def estimator_for(task: Task, options: dict[str, Any]) -> Any:
    from blindfit.estimators import BlindfitClassifier, BlindfitRegressor

    kind = BlindfitRegressor if task == "regression" else BlindfitClassifier
    return kind(**dict[str, Any](tags=task == "tags" and SEPARATOR) | options)


def _fit_files(
    inputs: Inputs, at_random: Array | None, settings: dict[str, Any], damaged: Damaged
) -> _Fit:
    training = TrainingFiles(
        [inputs.file],
        damaged.as_empty(inputs.options),
        inputs.roles,
        categorical=inputs.categorical,
        label_files=inputs.label_files,
        task=inputs.task,
        needs_labels="classes" not in settings,
    )
    # The model must not take those pictures for missing once they are mended.
    training.X.roles = structs.replace(training.roles, na=inputs.options.na)
    categorical = {"categorical_features": training.columns.categorical or None}
    model = estimator_for("tags" if training.tags else training.task, categorical | settings)
    with training.locating():
        model.fit(training.X, training.y, at_random=at_random)
        (table, *files), target = training.tables, str(training.roles.target)
        cells = as_stored(table, [name for name in table.names if name != target])
        ids = training.rows.column(training.roles.id, as_text=True)
    rows = InMemory(training.X, training.y, training.task, None, cells, target)
    notices = [*damaged.notices, *(notice for file in files for notice in file.notices)]
    return _Fit(model, rows, ids, table.marks, damaged.rows, notices, training.locating)


def _set_aside(path: Path) -> list[str]:
    """Someone may have corrected the predictions in the earlier file of rows."""
    if not reason_to_keep(path):
        return []
    kept = path.rename(spare_name(path, "-earlier"))
    return [f"{path.name} may have been edited since the last fit, so it was kept as {kept.name}."]


def _all_rows(
    model: Any, X: Any, y: Any, cells: pl.DataFrame, target: str, damaged: Set[int]
) -> pl.DataFrame:
    labelled = present(y)
    unknown = ~labelled & np.isin(np.arange(len(y)), list(damaged))
    more: dict[str, Array] = {}
    if model.fitted_.tags:
        answer = pl.Series(list(map(label_text, np.where(labelled, y, model.predict(X)))))
    elif hasattr(model, "classes_"):
        probabilities = model.predict_proba(X)
        names = np.array([label_text(name) for name in model.classes_.tolist()], object)
        values = names[probabilities.argmax(axis=1)]
        values[labelled] = [label_text(label) for label in y[labelled]]
        answer = pl.Series(values.tolist(), dtype=pl.String)
        more = {"probability": probabilities.max(axis=1).round(4)}
    else:
        answer = pl.Series(np.where(labelled, y, model.predict(X)))
    origin = np.select([labelled, unknown], ["label", "damaged picture"], "prediction")
    added = {target: answer.set(pl.Series(unknown), None), f"{target}_is": pl.Series(origin)}
    for name, values in more.items():
        values = np.where(labelled | unknown, np.nan, values)
        added[f"{target}_{name}"] = pl.Series(values, nan_to_null=True)
    columns = {"row": pl.Series(np.arange(1, len(y) + 1))} | {c.name: _flat(c) for c in cells}
    for name, column in added.items():
        while name in columns:
            name += "_"
        columns[name] = column
    return pl.DataFrame(columns)


def _flat(column: pl.Series) -> pl.Series:
    """A cell of CSV holds a list, or the like, as JSON."""
    if not (column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object)):
        return column
    write = (
        partial(json.dumps, default=str, ensure_ascii=False) if column.dtype.is_nested() else str
    )
    return pl.Series([None if c is None else write(c) for c in column.to_list()], dtype=pl.String)


class Provenance:
    """What a full fit was made from, so that the page can say when it is out of date."""

    def __init__(self, labels: Labels) -> None:
        self._labels, self._next_look, self._table = labels, 0.0, ""

    def changes(self, made_from: dict[str, str]) -> list[str]:
        digests = self.digests().items()
        return [_CHANGES[part] for part, now in digests if made_from.get(part, "") != now]

    def digests(self, afresh: bool = False) -> dict[str, str]:
        source, start = self._labels.source, time.monotonic()
        if afresh or start >= self._next_look:
            self._table = _digest(self._files())
            self._next_look = start + _PATIENCE * (time.monotonic() - start)
        roles, described = source.roles, sorted(self._labels.descriptions.items())
        columns = (roles.id, roles.drop, roles.keep, roles.text, roles.image, roles.encoder)
        categorical = source.inputs.categorical if isinstance(source, FileSource) else ()
        return {
            "labels": _digest(sorted(self._labels.by_row.items())),
            "classes": _digest(described) if described else "",
            "table": self._table,
            "options": _digest((columns, list(categorical), *roles.hints)),
        }

    def _files(self) -> list[object]:
        """A file by its content. Pictures are too many for that, so their times stand in."""
        source = self._labels.source
        if not isinstance(source, FileSource):
            return [hashlib.sha256(source.cells.hash_rows().to_numpy().tobytes()).hexdigest()]
        named = [split_sheet(name)[0] for name in (source.inputs.file, *source.inputs.label_files)]
        found: list[object] = []
        if named[0].is_dir():
            inside = named.pop(0).resolve().rglob("[!.]*")
            others = sorted(path for path in inside if path.suffix.lower() not in _OUTPUTS)
        else:
            rows = range(source.cells.height if source.table.pictures else 0)
            others = [path for row in rows for path in source.pictures(row) if path]
        for path in named:
            with suppress(OSError):
                found.append(_remembered_digest(path.resolve(), _stamp(path)))
        for path in others:
            with suppress(OSError):
                if path.is_file():
                    found.append((path.parent.name, path.name, _stamp(path)))
        return found


@lru_cache(maxsize=16)
def _remembered_digest(path: Path, _: tuple[int, int]) -> str:
    return file_digest(path)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
