"""A job as the page's tabs see it: what each is shown, and what its actions do."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any

import numpy as np

from blindfit.errors import InputError
from blindfit.findings.labelling import no_score_statement, score_statement
from blindfit.labelling import actions
from blindfit.labelling.figures import checks
from blindfit.labelling.full_fit import FullFit
from blindfit.labelling.grid import TILES, effects, grid_of
from blindfit.labelling.job import Job
from blindfit.labelling.labels import Change, TwoMeaningsError
from blindfit.labelling.quick_model import FEWEST_FOR_ESTIMATE
from blindfit.tables.tags import tags_in

Reply = dict[str, Any]
_LEASE_SECONDS = 90  # A browser wakes a hidden tab once a minute.
_REST_SECONDS = 1  # after which another program has finished saving the labels file
_LEASE_LABELS = 12
_FOUND, _ALIKE, _UNDO_STEPS = 50, 3, 200


@dataclass
class _Tab:
    row: int | None = None
    heard: float = 0.0
    n_seen: int = 0  # the labels and skips that there were when it got its row
    changes: list[Change] = field(default_factory=list)
    unticked: list[int] = field(default_factory=list)  # in a grid; such rows teach the most


class PageView:
    def __init__(self, job: Job, full_fit: FullFit) -> None:
        self.job, self.full_fit, self.labels, self.source = job, full_fit, job.labels, job.source
        self._tabs: dict[str, _Tab] = {}
        self._serials = count()
        self._confirmed: dict[int, str] = {}  # labels that were given again as they were
        if job.seeking is not None and len(job.labels.classes) < 2 and job.labels.task != "tags":
            job.labels.declare("other" if job.seeking != "other" else "rest")

    def answer(self, action: actions.AnyAction) -> Reply:
        """A refusal is a reply too, with a `problem`."""
        with self.job.lock:
            tab = self._tabs.setdefault(action.tab, _Tab())
            tab.heard = time.monotonic()
            try:
                if isinstance(action, actions.Edit):
                    with self.job.editing():
                        reply = self._edit(action, tab)
                else:
                    reply = self._tell(action)
            except TwoMeaningsError as error:
                reply = {"problem": str(error), "readings": error.readings}
            except InputError as error:
                reply = {"problem": str(error)}
            except OSError as error:
                reason = error.strerror or error
                reply = {"problem": f"Not saved: {self.labels.store.path}: {reason}. Try again."}
            self.job.on_show = self._on_show()
            return reply | {"status": self._status(tab)}

    def _edit(self, action: actions.Edit, tab: _Tab) -> Reply:
        job, labels, row, message = self.job, self.labels, tab.row, None
        match action:
            case actions.Label():
                return self._label(action, tab)
            case actions.Unlabel():
                row = self._checked(action.row)
                if labels.by_row.get(row) != action.was:
                    return self._overtaken(tab, row)
                message = self._revised(tab, labels.unlabel(row))
            case actions.Confirm():
                message = self._confirm(action, tab)
                row = None if row in labels.seen and row in dict(action.labels) else row
            case actions.Undo():
                return self._undo(tab)
            case actions.Resume():
                is_done = row is not None and row in labels.seen and not self._is_random(row)
                row = None if is_done else row
            case actions.Next():
                row = self._conflict_after(row) if row in labels.conflicts else None
            case actions.Open():
                row = self._checked(action.row)
            case actions.Rename():
                message = self._rename(tab, action.name, action.to)
            case actions.Describe():
                self._describe(tab, action.classes)
            case actions.Remove():
                message = self._revised(tab, labels.remove(labels.checked_name(action.name, False)))
            case actions.Seek():
                job.seek(action.name and labels.checked_name(action.name, False))
                row = None
            case actions.Task():
                labels.set_task(action.task)
                job.relearn()
            case actions.Check():
                job.check(action.count)
                row = None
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
                wanted = set(rows if action.name is None else labels.rows_of(action.name))
                return self._entries([row for row in rows[::-1] if row in wanted], action.count)
            case actions.Search():
                reply = self._entries(display.search.rows(action.text).tolist(), _FOUND)
                for entry in reply["entries"]:
                    entry["match"] = display.search.match(entry["row"], action.text)
                return reply
            case actions.Grid():
                return {"grid": self._grid(action)}
            case actions.Effects():
                return {"effects": effects(self.job)}
            case actions.Changed():
                changed = [
                    {"key": line.key, "label": line.label, "was": line.excerpt, "row": row}
                    | {"now": None if row is None else display.excerpts[row]}
                    for line, row in labels.changed()
                ]
                return {"changed": changed}
            case actions.Finish():
                with self.job.editing():
                    self.full_fit.start()
            case actions.Status():
                with suppress(InputError, OSError):  # The next edit says what is wrong.
                    if abs(time.time() - labels.store.path.stat().st_mtime) > _REST_SECONDS:
                        self.job.reread()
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
            if labels.task != "regression" and not action.is_new:  # The tab is behind.
                return self._show(tab, row) | {"problem": str(error)}
            raise
        if row not in labels.answered and self._is_random(row):
            label = label or now  # Its label from a grid was hidden, and a skip must not lose it.
        elif now not in (action.was, label):
            return self._overtaken(tab, row)
        is_settling = row in labels.conflicts
        message = self._did(tab, self.job.give({row: label}))
        self._confirmed.pop(row, None)
        if label is not None and label == action.was:
            self._confirmed[row] = label
        return self._show(tab, self._conflict_after(row) if is_settling else None) | {
            "message": message
        }

    def _rename(self, tab: _Tab, name: str, to: str) -> str | None:
        labels = self.labels
        name, to = labels.checked_name(name, False), labels.checked_name(to)
        if to == name or labels.task == "regression":
            return None
        message = self._revised(tab, labels.rename(name, to))
        self.job.renamed(name, to)
        return message

    def _describe(self, tab: _Tab, classes: list[actions.Described]) -> None:
        labels, texts = self.labels, {}
        if labels.task == "regression":
            raise InputError("The labels are amounts, so there are no classes.")
        for line, name in zip(classes, labels.class_names([c.name for c in classes]), strict=True):
            name = labels.checked_name(name or "")
            if line.was is not None and line.was != name and line.was in labels.classes:
                if name in labels.classes:
                    raise InputError(f"There is a class {name!r} already. Choose another name.")
                self._rename(tab, line.was, name)
            texts[name] = line.description
        labels.describe(texts)
        self.job.relearn()

    def _grid(self, action: actions.Grid) -> Reply:
        labels, like = self.labels, action.like
        if not labels.classes:
            raise InputError("A grid needs a class. Label a row first.")
        if like is not None and self._is_random(self._checked(like)):
            raise InputError("This row tests the model. Label it first, then open it again.")
        name = (
            labels.checked_name(action.name, False) if action.name else next(iter(labels.classes))
        )
        tiles = grid_of(self.job, name, like, action.passed)
        tiles = [tile | self.source.display.row(tile["row"]) for tile in tiles]
        return {"name": name, "like": like, "tiles": tiles}

    def _confirm(self, action: actions.Confirm, tab: _Tab) -> str:
        labels = self.labels
        if labels.task == "regression":
            raise InputError("The labels are amounts, so a grid cannot confirm them.")
        given = {self._checked(row): labels.checked(text, False) for row, text in action.labels}
        unticked = list(map(self._checked, action.unticked))
        free = {row: label for row, label in given.items() if row not in labels.seen}
        message = self._did(tab, labels.confirm(free))
        tab.unticked = [*unticked, *tab.unticked][:TILES]
        if n_left := len(given) - len(free):
            message += f". {n_left:,} more had been labelled elsewhere in the meantime"
        return message

    def _is_random(self, row: int) -> bool:
        return self.job.is_drawn(row, max(len(self._on_show()), 1))

    def _conflict_after(self, row: int) -> int | None:
        return next((other for other in self.labels.conflicts if other > row), None)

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
        if change.renaming and not change.renaming.is_merge and not left:
            self.job.renamed(change.renaming.to, change.renaming.name)
        self.job.relearn()
        reply = self._show(tab, tab.row if change.row is None else change.row)
        if left:
            stay = f"{left:,} row(s) were changed elsewhere since, and stay."
            return reply | {"problem": f"Not wholly undone: {change.what}. {stay}"}
        return reply | {"message": f"Undone: {change.what}"}

    def _did(self, tab: _Tab, change: Change) -> str:
        tab.changes = [*tab.changes[-_UNDO_STEPS:], change]
        return change.what

    def _revised(self, tab: _Tab, change: Change) -> str:
        self.job.relearn()
        return self._did(tab, change)

    def _checked(self, row: int) -> int:
        if not 0 <= row < len(self.source.points):
            raise InputError(f"There is no row {row + 1:,}.")
        return row

    def _on_show(self) -> list[int]:
        since = time.monotonic() - _LEASE_SECONDS
        return [tab.row for tab in self._tabs.values() if tab.row is not None and tab.heard > since]

    def _next(self, tab: _Tab) -> int | None:
        """A row that no tab shows, unless no other is left."""
        on_show = self._on_show()
        free = (row for row in on_show if row not in self.labels.seen)
        # A tab that is left alone would hold up the whole sample, or keep a find from the search.
        since, job = len(self.labels.seen) - _LEASE_LABELS, self.job
        idle = {other.row for other in self._tabs.values() if other.n_seen < since}
        needed = {r for r in on_show if job.seeking is not None or job.is_drawn(r, len(on_show))}
        unticked = tab.unticked if job.seeking is None else []
        rows = job.next_rows(1, [*unticked, *job.advice.queue], set(on_show) - (idle & needed))
        return rows[0] if rows else next(free, None)

    def _show(self, tab: _Tab, row: int | None) -> Reply:
        """That row, or without one the next."""
        tab.row = row = self._next(tab) if row is None else row
        tab.n_seen = len(self.labels.seen)
        if row is None:
            return {"row": None}
        # Seeing the model's guess sways a label, and this one is to judge the model.
        is_random = self._is_random(row)
        is_blind = is_random or row in self.labels.conflicts
        learned = None if is_blind else self.job.advice.learned
        learned = learned if learned and learned.knows(row) else None
        chances = learned.chances(row) if learned else {}
        ranked = sorted(self.labels.classes, key=lambda name: -chances.get(name, -1))
        opinion = {
            "classes": [(name, chances.get(name)) for name in ranked],
            "expected": learned and learned.expected(row),
            "at_random": is_random,
            "alike": None if is_blind else self._labelled_like(row),
        }
        if is_random and row in self.labels.by_row:
            opinion |= {"label": None, "tags": None, "was_in_grid": True}
        return {"row": self._state(row) | self.source.display.row(row) | opinion}

    def _labelled_like(self, row: int) -> list[Reply]:
        others = np.array([other for other in self.labels.by_row if other != row], int)
        return list(self._entries(self.source.nearest([row], others, _ALIKE), _ALIKE)["entries"])

    def _state(self, row: int) -> Reply:
        labels = self.labels
        state: Reply = {
            "row": row,
            "label": labels.by_row.get(row),
            "skipped": row in labels.skipped,
        }
        if labels.task == "tags" and row in labels.by_row:
            state["tags"] = tags_in(labels.by_row[row])
        return state | ({"sides": labels.conflicts[row]} if row in labels.conflicts else {})

    def _entries(self, rows: list[int], most: int) -> Reply:
        entries = [self._state(row) | self.source.display.entry(row) for row in islice(rows, most)]
        return {"entries": entries, "total": len(rows)}

    def _status(self, tab: _Tab) -> Reply:
        job, labels = self.job, self.labels
        suspects = [
            self._state(row) | self.source.display.entry(row) | {"rival": rival}
            for row, rival in job.advice.suspects
            if labels.by_row.get(row, rival) not in (rival, self._confirmed.get(row))
        ]
        curve, descriptions = job.curve, labels.descriptions
        estimate = curve[-1][1] if curve else None
        waiting = no_score_statement(labels.task, FEWEST_FOR_ESTIMATE)
        return {
            "phase": "ready",
            "serial": next(self._serials),
            "version": labels.version,
            "task": labels.task,
            "is_task_open": labels.is_task_open,
            "n_rows": len(self.source.points),
            "n_encoded": int(self.source.is_encoded.sum()),
            "n_labelled": len(labels.by_row),
            "n_skipped": len(labels.skipped),
            "n_changed": labels.n_changed,
            "classes": [
                {"name": name, "count": n, "key": labels.keys.get(name, "")}
                | {"description": descriptions.get(name, "")}
                for name, n in labels.classes.items()
            ],
            "seeking": job.seeking,
            "can_undo": bool(tab.changes),
            "is_learning": job.is_learning,
            "curve": curve,
            "score": score_statement(estimate) if estimate else waiting,
            "checks": checks(estimate, len(self.source.points) - len(labels.answered)),
            "skipped_random": next((row for row in labels.drawn if row in labels.skipped), None),
            "n_to_check": job.n_to_check,
            "counts": job.counts,
            "search": job.search if job.seeking is not None else None,
            "verdict": job.verdict,
            "suspects": suspects,
            "conflicts": self._entries(list(labels.conflicts), _FOUND)["entries"],
            "n_conflicts": len(labels.conflicts),
            "agreement": self.source.agreement,
            "n_damaged": len(self.source.damaged_rows),
            "notices": self.source.notices,
            "finish": self.full_fit.status(),
        }
