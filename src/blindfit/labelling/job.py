"""One job of labelling: what each tab is shown, and what its actions do.

Another thread renews the advice, so a label never waits for a model. Only what takes labels back or
renames them does, since the row on show must not speak for labels that are gone.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice
from threading import Event, Lock
from typing import Any

import numpy as np

from blindfit.errors import InputError
from blindfit.findings.estimate import Estimate
from blindfit.labelling import actions
from blindfit.labelling.adviser import (
    FEWEST_FOR_ESTIMATE,
    Advice,
    Adviser,
    Learned,
    Question,
    Verdict,
)
from blindfit.labelling.full_fit import FullFit
from blindfit.labelling.labels import Change, Labels, TwoMeaningsError

Reply = dict[str, Any]
_LEASE_SECONDS, _CURVE_SECONDS = 90, 0.5  # A browser wakes a hidden tab once a minute.
_REST_SECONDS = 1  # after which another program has finished saving the labels file
_FOUND, _UNDO_STEPS = 50, 200


@dataclass
class _Tab:
    row: int | None = None
    heard: float = 0.0
    changes: list[Change] = field(default_factory=list)


class Job:
    def __init__(self, labels: Labels, full_fit: FullFit) -> None:
        self.labels, self.full_fit, self.source = labels, full_fit, labels.source
        self.has_news = Event()  # for `learn`
        self._adviser, self._advice = Adviser(self.source.points), Advice()
        self._curve: list[tuple[int, Estimate]] = []
        self._verdict: Verdict | None = None
        self._question: Question | None = None
        self._learned: Learned | None = None  # from that question
        self._learned_version, self._serials, self._lock = 0, count(), Lock()
        self._tabs: dict[str, _Tab] = {}
        self._seeking: str | None = None
        self._confirmed: dict[int, str] = {}  # labels that were given again as they were
        self._revised_version = 0
        # For when the advice names no row, or the user outruns it.
        order = np.random.default_rng(0).permutation(len(self.source.points)).tolist()
        self._any_order = sorted(order, key=self.source.damaged_rows.__contains__)

    def learn(self, curve_seconds: float = _CURVE_SECONDS) -> None:
        """Renew the advice, and then the estimate. `has_news` says when to call it again."""
        with self._lock:
            self.has_news.clear()
            labels, version = self.labels, self.labels.version
            is_new = version != self._learned_version or self._question is None
            passed = [*labels.skipped, *self.source.damaged_rows]
            question = self._question = Question(
                labels.task, labels.by_row, passed, self._on_show(), self._seeking
            )
        if is_new:
            advice = self._adviser.advise(question)
            with self._lock:
                is_wanted = (question.seeking, question.task) == (self._seeking, labels.task)
                if is_wanted and version >= self._revised_version:
                    self._advice = advice
            self._learned = advice.learned
        curve, verdict, is_whole = self._adviser.progress(question, self._learned, curve_seconds)
        self._curve, self._verdict, self._learned_version = curve, verdict, version
        if not is_whole:
            self.has_news.set()

    def answer(self, action: actions.AnyAction) -> Reply:
        """A refusal is a reply too, with a `problem`."""
        with self._lock:
            tab = self._tabs.setdefault(action.tab, _Tab())
            tab.heard = time.monotonic()
            try:
                reply = self._edit(action, tab) if isinstance(action, actions.Edit) else {}
                reply = reply or self._tell(action)
            except TwoMeaningsError as error:
                reply = {"problem": str(error), "readings": error.readings}
            except InputError as error:
                reply = {"problem": str(error)}
            except OSError as error:
                reason = error.strerror or error
                reply = {"problem": f"Not saved: {self.labels.store.path}: {reason}. Try again."}
            if self.labels.version != self._learned_version:
                self.has_news.set()
            return reply | {"status": self._status(tab)}

    def _edit(self, action: actions.Edit, tab: _Tab) -> Reply:
        labels, row, message = self.labels, tab.row, None
        self._reread()
        match action:
            case actions.Label():
                return self._label(action, tab)
            case actions.Unlabel():
                row = self._checked(action.row)
                if labels.by_row.get(row) != action.was:
                    return self._overtaken(tab, row)
                message = self._revised(tab, labels.unlabel(row))
            case actions.Undo():
                return self._undo(tab)
            case actions.Resume():
                row = None if row in labels.by_row or row in labels.skipped else row
            case actions.Next():
                row = None
            case actions.Open():
                row = self._checked(action.row)
            case actions.Rename():
                name, to = labels.checked(action.name, False), labels.checked(action.to)
                if to != name and labels.task == "classification":
                    message = self._revised(tab, labels.rename(name, to))
                    self._seeking = to if self._seeking == name else self._seeking
            case actions.Remove():
                message = self._revised(tab, labels.remove(labels.checked(action.name, False)))
            case actions.Seek():
                self._seek(action.name and labels.checked(action.name, False))
                row = None
            case actions.Task():
                labels.set_task(action.task)
                self._advice = Advice(self._advice.queue)
            case actions.Reopen():
                self._did(tab, labels.reopen_skipped())
                row = min(labels.skipped, default=None) if self._next(tab) is None else None
            case actions.Move():
                message, row = self._revised(tab, labels.move(action.pairs)), None
        return self._show(tab, row) | {"message": message}

    def _tell(self, action: actions.AnyAction) -> Reply:
        labels, display = self.labels, self.source.display
        match action:
            case actions.History():
                rows = [row for row in labels.by_row if row not in labels.store.lines]
                rows += labels.store.lines
                rows = [row for row in rows if action.name in (None, labels.by_row.get(row))]
                return self._entries(rows[::-1], action.count)
            case actions.Search():
                reply = self._entries(display.search.rows(action.text).tolist(), _FOUND)
                for entry in reply["entries"]:
                    entry["match"] = display.search.match(entry["row"], action.text)
                return reply
            case actions.Changed():
                changed = [
                    {"key": line.key, "label": line.label, "was": line.excerpt, "row": row}
                    | {"now": None if row is None else display.excerpts[row]}
                    for line, row in labels.changed()
                ]
                return {"changed": changed}
            case actions.Finish():
                self._reread()
                self.full_fit.start()
            case actions.Status():
                with suppress(InputError, OSError):  # The next edit says what is wrong.
                    if abs(time.time() - labels.store.path.stat().st_mtime) > _REST_SECONDS:
                        self._reread()
            case actions.Stop():
                self.full_fit.stop()
        return {}

    def _label(self, action: actions.Label, tab: _Tab) -> Reply:
        labels, row = self.labels, self._checked(action.row)
        now, label = labels.by_row.get(row), action.label
        try:
            if label not in (None, now):
                label = labels.checked(label, action.is_new)
        except InputError as error:
            if labels.task == "classification" and not action.is_new:  # The tab is behind.
                return self._show(tab, row) | {"problem": str(error)}
            raise
        if now not in (action.was, label):
            return self._overtaken(tab, row)
        message = self._did(tab, labels.give(row, label))
        self._confirmed.pop(row, None)
        if label is not None and label == action.was:
            self._confirmed[row] = label
        return self._show(tab, None) | {"message": message}

    def _overtaken(self, tab: _Tab, row: int) -> Reply:
        now = self.labels.by_row.get(row)
        state = "lost its label" if now is None else f"was labelled {now}"
        problem = f"Not saved: this row {state} elsewhere in the meantime. Choose again."
        return self._show(tab, row) | {"problem": problem}

    def _undo(self, tab: _Tab) -> Reply:
        if not tab.changes:
            raise InputError("There is nothing to undo in this tab.")
        left, change = self.labels.undo(tab.changes[-1]), tab.changes.pop()
        if change.row is not None:
            self._confirmed.pop(change.row, None)
        self._relearn()
        reply = self._show(tab, tab.row if change.row is None else change.row)
        if left:
            stay = f"{left:,} row(s) were changed elsewhere since, and stay."
            return reply | {"problem": f"Not wholly undone: {change.what}. {stay}"}
        return reply | {"message": f"Undone: {change.what}"}

    def _did(self, tab: _Tab, change: Change) -> str:
        tab.changes = [*tab.changes[-_UNDO_STEPS:], change]
        return change.what

    def _revised(self, tab: _Tab, change: Change) -> str:
        self._relearn()
        return self._did(tab, change)

    def _reread(self) -> None:
        if self.labels.reread():
            self._relearn()

    def _relearn(self) -> None:
        labels = self.labels
        learned = self._adviser.learn(list(labels.by_row.items()), labels.task)
        self._advice = Advice(self._advice.queue, learned, learned.suspects() if learned else [])
        self._revised_version = labels.version

    def _seek(self, name: str | None) -> None:
        labels, rows = self.labels, self.labels.rows_of(name)
        if name is not None and not rows:
            raise InputError("That takes one example. Search for it, and label it first.")
        taken = [*labels.by_row, *labels.skipped, *self.source.damaged_rows]
        queue = self._adviser.neighbours(rows, taken) if rows else []
        self._advice = replace(self._advice, queue=queue)
        self._seeking, self._question = name, None
        self.has_news.set()

    def _checked(self, row: int) -> int:
        if not 0 <= row < len(self._any_order):
            raise InputError(f"There is no row {row + 1:,}.")
        return row

    def _on_show(self) -> list[int]:
        since = time.monotonic() - _LEASE_SECONDS
        return [tab.row for tab in self._tabs.values() if tab.row is not None and tab.heard > since]

    def _next(self, tab: _Tab) -> int | None:
        """A row that no tab shows, unless no other is left."""
        labels, on_show = self.labels, self._on_show()
        rows = (row for row in chain(self._advice.queue, self._any_order) if row not in on_show)
        free = (
            r for r in chain(rows, on_show) if r not in labels.by_row and r not in labels.skipped
        )
        return next(free, None)

    def _show(self, tab: _Tab, row: int | None) -> Reply:
        """That row, or without one the next."""
        tab.row = row = self._next(tab) if row is None else row
        if row is None:
            return {"row": None}
        learned = self._advice.learned
        chances = learned.chances(row) if learned else {}
        ranked = sorted(self.labels.classes, key=lambda name: -chances.get(name, -1))
        opinion = {
            "classes": [(name, chances.get(name)) for name in ranked],
            "expected": learned and learned.expected(row),
        }
        return {"row": self._state(row) | self.source.display.row(row) | opinion}

    def _state(self, row: int) -> Reply:
        labels = self.labels
        return {"row": row, "label": labels.by_row.get(row), "skipped": row in labels.skipped}

    def _entries(self, rows: list[int], most: int) -> Reply:
        entries = [self._state(row) | self.source.display.entry(row) for row in islice(rows, most)]
        return {"entries": entries, "total": len(rows)}

    def _status(self, tab: _Tab) -> Reply:
        labels = self.labels
        if self._seeking is not None and not labels.classes.get(self._seeking):
            self._seeking = None
        suspects = [
            self._state(row) | self.source.display.entry(row) | {"rival": rival}
            for row, rival in self._advice.suspects
            if labels.by_row.get(row, rival) not in (rival, self._confirmed.get(row))
        ]
        kinds = "values" if labels.task == "regression" else "classes"
        return {
            "phase": "ready",
            "serial": next(self._serials),
            "version": labels.version,
            "task": labels.task,
            "is_task_open": labels.is_task_open,
            "n_rows": len(self._any_order),
            "n_labelled": len(labels.by_row),
            "n_skipped": len(labels.skipped),
            "n_changed": sum(line.label is not None for line in labels.store.strays),
            "classes": [
                {"name": name, "count": n, "key": labels.keys.get(name, "")}
                for name, n in labels.classes.items()
            ],
            "seeking": self._seeking,
            "can_undo": bool(tab.changes),
            "is_learning": labels.version != self._learned_version or self._question is None,
            "curve": self._curve,
            "waiting": f"It takes {FEWEST_FOR_ESTIMATE} labels, with at least two {kinds}.",
            "verdict": self._verdict,
            "suspects": suspects,
            "n_damaged": len(self.source.damaged_rows),
            "notices": self.source.notices,
            "finish": self.full_fit.status(),
        }
