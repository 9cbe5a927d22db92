"""The slow work behind the page of `blindfit label`: encoding its rows, and learning."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from blindfit.errors import InputError
from blindfit.labelling.backlog import Backlog
from blindfit.labelling.full_fit import FullFit
from blindfit.labelling.job import Job
from blindfit.labelling.labels import Labels
from blindfit.labelling.server import Site
from blindfit.labelling.source import FileSource
from blindfit.labelling.store import LabelStore
from blindfit.labelling.view import PageView
from blindfit.runtime import progress
from blindfit.runtime.threads import limited, thread_count
from blindfit.tables.encoders.encoder import encoders_on

_SECONDS_TO_SHOW_FAILURE = 1.5
_DRAWN_SOON = 20  # random rows, which are encoded before their turn


class Worker:
    """Making one encodes the first rows and takes up the saved labels. Then the page opens."""

    def __init__(
        self,
        site: Site,
        source: FileSource,
        labels_path: Path,
        classes: Collection[str],
        settings: dict[str, Any],
        find: str | None = None,
    ) -> None:
        def show(event: progress.Progress) -> None:
            stage = event.stage[:1].upper() + event.stage[1:]
            site.waiting = {"phase": "loading", "stage": stage, "fraction": event.fraction}

        self._site, self._settings = site, settings
        with self._encoding(), progress.followed(show):
            source.read()
            self.backlog = Backlog(source)
            self.backlog.begin()
            labels = Labels(LabelStore(labels_path, source), classes, settings["random_state"])
            self.job = Job(labels, find)
        self._view = PageView(self.job, FullFit(self.job, settings))
        self.job.learn(curve_seconds=0)
        site.view = self._view

    def run(self) -> NoReturn:
        """Until Ctrl-C."""
        n_jobs = self._settings["n_jobs"]
        while True:
            is_idle = self.backlog.is_empty or self._view.full_fit.is_running
            self.job.has_news.wait(0.5 * is_idle)  # On Windows, Ctrl-C does not end a wait.
            if not self.backlog.is_empty:
                self.encode_more()
            if self.job.has_news.is_set():
                # One core is left for the server and the browser.
                with limited(min(thread_count(n_jobs), thread_count(-2))):
                    self.job.learn()

    def encode_more(self) -> None:
        """A full fit encodes every row into the same cache, so meanwhile the backlog waits."""
        job, labels = self.job, self.job.labels
        soon = [*job.on_show, *labels.sample.upcoming(labels.answered, _DRAWN_SOON)]
        with self._encoding():
            if self.backlog.advance(labels.by_row, soon, not self._view.full_fit.is_running):
                job.take_in_rows()

    @contextmanager
    def _encoding(self) -> Iterator[None]:
        try:
            with encoders_on(self._settings["device"], self._settings["n_jobs"]):
                yield
        except (InputError, OSError) as error:
            self._site.waiting = {"phase": "failed", "problem": str(error)}
            time.sleep(_SECONDS_TO_SHOW_FAILURE)
            raise
