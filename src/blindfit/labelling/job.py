"""One job of labelling: its labels, the rows to offer next, and what is known so far.

`Session` and the page are two ways to work on it. For the page another thread renews the advice,
so a label never waits for a model. Only what takes labels back or renames them does, since the row
on show must not speak for labels that are gone.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from threading import Event, RLock

import numpy as np

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.findings.labelling import CountChart, RunningEstimate
from blindfit.io.labels.page_file import was_drawn
from blindfit.labelling.adviser import QUEUE, Advice, Adviser, Question, Verdict
from blindfit.labelling.figures import Drawn, Search, search_so_far
from blindfit.labelling.first_guess import FirstGuess
from blindfit.labelling.labels import Change, Labels
from blindfit.labelling.quick_model import Learned
from blindfit.labelling.store import sole_writer

RANDOM_EVERY = 4  # rows
_CURVE_SECONDS = 0.5


class Job:
    """Hold `lock` to read it, and be `editing` to change it.

    Attributes:
        seeking: The class whose likeliest rows are offered, if any.
        on_show: The rows that people are looking at.
        has_news: Says when to call `learn` again.
    """

    def __init__(self, labels: Labels, find: str | None = None) -> None:
        self.labels, self.source = labels, labels.source
        self.lock, self.has_news = RLock(), Event()
        self._adviser, self.advice = Adviser(self.source, labels.seed), Advice()
        self.curve: list[tuple[int, RunningEstimate]] = []
        self.verdict: Verdict | None = None
        self.counts: CountChart | None = None
        self.search: Search | None = None
        self.on_show: list[int] = []
        self.seeking = None if find is None else self._sought(find)
        self._turns: dict[int, tuple[str, int]] = {}  # of the rows offered while seeking
        self._last_turn = self._check_until = 0
        self._question: Question | None = None
        self._learned: Learned | None = None  # from that question
        self._learned_version = self._revised_version = self._advised_version = 0

    @property
    def is_learning(self) -> bool:
        return self.labels.version != self._learned_version or self._question is None

    @property
    def drawn(self) -> Drawn:
        by_row, rows = self.labels.by_row, self.labels.drawn
        labels = {row: by_row[row] for row in rows if row in by_row}
        return Drawn(labels, [row for row in rows if row not in by_row])

    @property
    def is_named(self) -> bool:
        """Whether the user gave the classes beforehand. "relevant" and "other" describe no text."""
        is_search = self.seeking is not None and len(self.labels.classes) == 2
        return bool(self.labels.descriptions) or (self.labels.n_declared > 1 and not is_search)

    def first_guess(self) -> FirstGuess | None:
        with self.lock:
            if self.labels.task != "classification":
                return None
            adviser, classes, is_named = self._adviser, self.labels.every_class(), self.is_named
        return adviser.first_guess(classes, is_named)

    def require_enough(self) -> None:
        """For a full fit. Named classes may need no label."""
        if not (self.is_named and self.first_guess()):
            self.labels.require_enough()

    def at_random(self) -> Array | None:
        """For `fit`. Labels that say nothing of how they were picked are left to its judgement.

        But for classes the page has always chosen its rows.
        """
        lines, are_classes = self.labels.store.lines.values(), self.labels.task != "regression"
        is_said = self.source.drawn or any(are_classes or was_drawn(k) is not None for k in lines)
        return self.drawn.mask(len(self.source.points)) if is_said else None

    @property
    def n_to_check(self) -> int:
        """How many of the next rows are random ones, because a check was asked for."""
        return max(min(self._check_until, len(self.source.points)) - len(self.labels.answered), 0)

    @contextmanager
    def editing(self) -> Iterator[None]:
        with self.lock, sole_writer(self.labels.store.path):
            try:
                self.reread()
                yield
            finally:
                if self.seeking not in self.labels.classes:
                    self.seeking = None
                if self.is_learning:
                    self.has_news.set()

    def reread(self) -> None:
        """Take in what another program has changed in the labels file."""
        if self.labels.store.has_changed:
            with self.lock, sole_writer(self.labels.store.path):
                self.labels.reread()
                self.relearn()
                self.has_news.set()

    def take_in_rows(self) -> None:
        """After the source has renewed its points."""
        with self.lock:
            self._adviser, self._question = Adviser(self.source, self.labels.seed), None
            if self.seeking is not None and self._adviser.is_whole:
                self.advice = replace(self.advice, queue=[])  # It ranked only some of the rows.
            self.has_news.set()

    def give(self, labels: Mapping[int, str | None]) -> Change:
        return self.labels.give(labels, self._turns)

    def check(self, n: int) -> None:
        self._check_until = len(self.labels.answered) + n

    def seek(self, name: str | None) -> None:
        """Offer the likeliest rows of a class; or, without one, the most useful rows again."""
        source, taken = self.source, [*self.labels.seen, *self.source.damaged_rows]
        free = np.setdiff1d(np.arange(len(source.points)), taken)
        # Its rows' neighbours need no model, so they are there at once.
        queue = source.nearest(self.labels.rows_of(name), free, QUEUE)
        self.advice = replace(self.advice, queue=queue)
        self.seeking, self._question, self._check_until = name, None, 0
        self.search = None

    def renamed(self, name: str, to: str) -> None:
        self.seeking = to if self.seeking == name else self.seeking
        self._turns = {r: (to if n == name else n, turn) for r, (n, turn) in self._turns.items()}

    def suggest(self, n: int, at_random: bool = False) -> list[int]:
        """The next rows, by a model that knows every label."""
        n_random = n if at_random else sum(map(self._is_random_turn, range(n)))
        random = self.labels.sample.upcoming(self.labels.answered, n_random)
        question = self._ask([*self.on_show, *random])
        is_needed = self.seeking is None and n > n_random and question.task != "regression"
        learned = self.learned() if is_needed else None
        chosen = self._adviser.chosen(question, learned, n - n_random)
        return self.next_rows(n, map(int, chosen), ())

    def next_rows(self, n: int, chosen: Iterable[int], taken: Collection[int]) -> list[int]:
        """Up to `n` rows: from `chosen`, but for the turns of the random ones."""
        labels, rows = self.labels, dict[int, None]()

        def free(found: Iterable[int], done: Collection[int]) -> Iterator[int]:
            return (r for r in found if not (r in done or r in rows or r in taken))

        # A row from a grid is asked for again in its turn, unless no other is left to label.
        is_open = self.n_to_check or len(labels.seen) < len(self.source.points)
        done, damaged = labels.answered if is_open else labels.seen, self.source.damaged_rows
        random = free(chain(labels.sample.upcoming(done), sorted(damaged)), done)
        others = free(chosen, labels.seen)
        for ahead in range(n):
            row = None if self._is_random_turn(ahead) else next(others, None)
            if (row := next(random, None) if row is None else row) is None:
                break
            rows[row] = None
        # The rule for stopping needs rows that were picked from all the unread ones.
        if self.seeking is not None and self._adviser.is_whole:
            first = 1 + max([self._last_turn, *labels.turns(self.seeking).values()])
            self._turns |= {row: (self.seeking, turn) for turn, row in enumerate(rows, first)}
            self._last_turn = first + len(rows) - 1
        return list(rows)

    def is_drawn(self, row: int, n_ahead: int) -> bool:
        """Whether the row's next label would be among the next `n_ahead` of the random sample."""
        labels = self.labels
        if row in labels.answered:
            return row in labels.skipped and row in labels.drawn
        return row in labels.sample.upcoming(labels.answered, n_ahead)

    def screened(self) -> tuple[list[bool], int, int]:
        """What the rule for stopping needs to know of the search.

        For each row that was offered and read, in turn, whether it is of the class sought; the
        number of unread rows; and the number of that class's rows that were found in other ways.
        """
        labels, name = self.labels, str(self.seeking)
        found = set(labels.rows_of(name))
        read = [row in found for row in labels.turns(name) if row in labels.by_row]
        return read, len(self.source.points) - len(labels.by_row), labels.classes[name] - sum(read)

    def learned(self) -> Learned | None:
        """The quick model of every label, once two of them differ or there is a first guess."""
        if self._advised_version != self.labels.version:
            self.relearn()
        return self.advice.learned

    def relearn(self) -> None:
        labels = self.labels
        learned = self._adviser.learn(list(labels.by_row.items()), self._ask([]))
        self.advice = Advice(self.advice.queue, learned, learned.suspects() if learned else [])
        self._revised_version = self._advised_version = labels.version

    def learn(self, curve_seconds: float = _CURVE_SECONDS) -> None:
        """Renew the advice, and then the figures. It holds the lock only for moments."""
        self.first_guess()  # It is slow, and kept for `_ask`.
        with self.lock:
            self.has_news.clear()
            labels, version, is_new = self.labels, self.labels.version, self.is_learning
            question = self._question = self._ask(self.on_show)
            screened = None if self.seeking is None else self.screened()
        if is_new:
            advice = self._adviser.advise(question)
            with self.lock:
                is_wanted = (question.seeking, question.task) == (self.seeking, labels.task)
                if is_wanted and version >= self._revised_version:
                    self.advice, self._advised_version = advice, version
            self._learned, name = advice.learned, str(question.seeking)
            self.search = screened and search_so_far(name, *screened, len(question.labels))
            self.counts = self._adviser.counts(question, advice.learned)
        curve, verdict, is_whole = self._adviser.progress(question, self._learned, curve_seconds)
        self.curve, self.verdict, self._learned_version = curve, verdict, version
        if not is_whole:
            self.has_news.set()

    def _ask(self, on_show: list[int]) -> Question:
        labels = self.labels
        passed = [*labels.skipped, *self.source.damaged_rows]
        guess = self.first_guess()
        return Question(
            labels.task, labels.by_row, passed, on_show, self.seeking, self.drawn, guess
        )

    def _is_random_turn(self, ahead: int) -> bool:
        """In a search every row read should be a likely one, and its rule needs no random rows."""
        n_alone = len(self.labels.store.lines.keys() & self.labels.answered)
        is_due = (n_alone + ahead + 1) % RANDOM_EVERY == 0
        return ahead < self.n_to_check or (is_due and self.seeking is None)

    def _sought(self, name: str) -> str:
        if self.labels.task == "regression":
            raise InputError("The labels are amounts, so there is no class to find.")
        name = self.labels.checked_name(name)
        if (now := self.labels.declare(name)) is None:
            raise InputError(f"The class {name!r} was removed from these labels. Find another.")
        return now
