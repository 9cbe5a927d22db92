"""One job of labelling: what each tab is shown, and what its actions do.

Requests only read the latest advice, which another thread renews. So none waits for a model.
"""

import time
from dataclasses import dataclass, field
from itertools import chain, count, islice
from threading import Event, Lock
from typing import Any

import numpy as np

from blindfit.errors import InputError
from blindfit.labelling import actions
from blindfit.labelling.advice import FEWEST_FOR_ESTIMATE, Advice, Adviser, Question, Verdict
from blindfit.labelling.finishing import FullFit
from blindfit.labelling.labels import Change, Labels
from blindfit.problem.estimate import Estimate

Reply = dict[str, Any]
_LEASE_SECONDS, _CURVE_SECONDS = 90, 0.5  # A browser wakes a hidden tab once a minute.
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
        self._learned_version, self._serials, self._lock = 0, count(), Lock()
        self._tabs: dict[str, _Tab] = {}
        self._seeking: str | None = None
        self._confirmed: set[int] = set()
        # For when the advice names no row, or the user outruns it.
        self._any_order = np.random.default_rng(0).permutation(len(self.source.points)).tolist()

    def learn(self, curve_seconds: float = _CURVE_SECONDS) -> None:
        """Renew the advice, and then the estimate. `has_news` says when to call it again."""
        with self._lock:
            self.has_news.clear()
            labels, version = self.labels, self.labels.version
            is_new = version != self._learned_version or self._question is None
            question = self._question = Question(
                labels.task, labels.by_row, list(labels.skipped), self._on_show(), self._seeking
            )
        if is_new:
            advice = self._adviser.advise(question)
            with self._lock:
                is_wanted = (question.seeking, question.task) == (self._seeking, labels.task)
                self._advice = advice if is_wanted else self._advice
        curve, verdict, is_whole = self._adviser.progress(
            question, self._advice.learned, curve_seconds
        )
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
        labels.reread()
        match action:
            case actions.Label():
                return self._label(action, tab)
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
                is_merge = to in labels.classes
                message = f"Merged {name} into {to}" if is_merge else f"Renamed {name} to {to}"
                if to == name or labels.task == "regression":
                    return self._show(tab, row)
                self._did(tab, labels.rename(name, to))
                self._seeking = to if self._seeking == name else self._seeking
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
                self._did(tab, change := labels.move(action.pairs))
                message, row = f"Moved {len(change.rows):,} label(s)", None
        return self._show(tab, row) | {"message": message}

    def _tell(self, action: actions.AnyAction) -> Reply:
        labels, view = self.labels, self.source.view
        match action:
            case actions.History():
                rows = [row for row in labels.by_row if row not in labels.store.lines]
                rows += labels.store.lines
                rows = [row for row in rows if action.name in (None, labels.by_row.get(row))]
                return self._entries(rows[::-1], action.count)
            case actions.Search():
                return self._entries(view.search(action.text).tolist(), _FOUND)
            case actions.Changed():
                changed = [
                    {"key": line.key, "label": line.label, "was": line.excerpt, "row": row}
                    | {"now": None if row is None else view.excerpts[row]}
                    for line, row in labels.changed()
                ]
                return {"changed": changed}
            case actions.Finish():
                labels.reread()
                self.full_fit.start(labels)
            case actions.Stop():
                self.full_fit.stop()
        return {}

    def _label(self, action: actions.Label, tab: _Tab) -> Reply:
        labels, row = self.labels, self._checked(action.row)
        now = labels.by_row.get(row)
        try:
            label = None if action.label is None else labels.checked(action.label, action.is_new)
        except InputError as error:
            is_behind = labels.task == "classification" and not action.is_new
            return (self._show(tab, row) if is_behind else {}) | {"problem": str(error)}
        if now not in (action.was, label):
            state = "lost its label" if now is None else f"was labelled {now}"
            problem = f"Not saved: this row {state} elsewhere in the meantime. Choose again."
            return self._show(tab, row) | {"problem": problem}
        self._did(tab, labels.give(row, label))
        if action.was is not None:  # The user has looked twice.
            self._confirmed.add(row)
        what = "Skipped" if label is None else f"Saved {label} for"
        return self._show(tab, None) | {"message": f"{what} row {row + 1:,}"}

    def _undo(self, tab: _Tab) -> Reply:
        if not tab.changes:
            raise InputError("There is nothing to undo in this tab.")
        left, change = self.labels.undo(tab.changes[-1]), tab.changes.pop()
        reply = self._show(tab, tab.row if change.row is None else change.row)
        if left:
            return reply | {"problem": f"{left:,} row(s) were changed elsewhere since, and stay."}
        return reply | {"message": "Undone"}

    def _did(self, tab: _Tab, change: Change) -> None:
        tab.changes = [*tab.changes[-_UNDO_STEPS:], change]

    def _seek(self, name: str | None) -> None:
        labels, advice = self.labels, self._advice
        rows = [row for row, label in labels.by_row.items() if label == name]
        if name is not None and not rows:
            raise InputError("That takes one example. Search for it, and label it first.")
        taken = [*labels.by_row, *labels.skipped]
        queue = self._adviser.neighbours(rows, taken) if rows else []
        self._advice = Advice(queue, advice.learned, advice.suspects)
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
        learned, point = self._advice.learned, self.source.points[row]
        chances = learned.chances(point) if learned else {}
        ranked = sorted(self.labels.classes, key=lambda name: -chances.get(name, -1))
        opinion = {
            "classes": [(name, chances.get(name)) for name in ranked],
            "expected": learned and learned.expected(point),
        }
        return {"row": self._state(row) | self.source.view.row(row) | opinion}

    def _state(self, row: int) -> Reply:
        labels = self.labels
        return {"row": row, "label": labels.by_row.get(row), "skipped": row in labels.skipped}

    def _entries(self, rows: list[int], most: int) -> Reply:
        entries = [self._state(row) | self.source.view.entry(row) for row in islice(rows, most)]
        return {"entries": entries, "total": len(rows)}

    def _status(self, tab: _Tab) -> Reply:
        labels = self.labels
        if self._seeking is not None and not labels.classes.get(self._seeking):
            self._seeking = None
        suspects = [
            self._state(row) | self.source.view.entry(row) | {"rival": rival}
            for row, rival in self._advice.suspects
            if row not in self._confirmed and labels.by_row.get(row, rival) != rival
        ]
        kinds = "values" if labels.task == "regression" else "classes"
        return {
            "phase": "ready",
            "serial": next(self._serials),
            "version": labels.version,
            "task": labels.task,
            "n_rows": len(self._any_order),
            "n_labelled": len(labels.by_row),
            "n_skipped": len(labels.skipped),
            "n_changed": sum(line.label is not None for line in labels.store.strays),
            "classes": [{"name": name, "count": n} for name, n in labels.classes.items()],
            "seeking": self._seeking,
            "can_undo": bool(tab.changes),
            "is_learning": labels.version != self._learned_version or self._question is None,
            "curve": self._curve,
            "waiting": f"It takes {FEWEST_FOR_ESTIMATE} labels, with at least two {kinds}.",
            "verdict": self._verdict,
            "suspects": suspects,
            "notices": self.source.notices,
            "finish": self.full_fit.status(labels.version),
        }
