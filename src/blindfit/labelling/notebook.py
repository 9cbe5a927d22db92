"""The page of a `Session`, served in the background for a notebook or a browser."""

import atexit
import html
import sys
import webbrowser
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event, Thread

from blindfit.labelling.full_fit import FullFit
from blindfit.labelling.job import Job
from blindfit.labelling.server import private_link, serving
from blindfit.labelling.view import PageView


class ShownPage:
    """A running page. It ends with `close`, or with Python.

    Attributes:
        address: Where it is, on this machine. It holds the token, so keep it to yourself.
    """

    def __init__(self, job: Job, temporary_folder: object = None) -> None:
        self._job, self._folder = job, temporary_folder
        self._closed, self._running = Event(), ExitStack()
        path: Path | None = None if temporary_folder else job.labels.store.path
        in_notebook = "ipykernel" in sys.modules or "marimo" in sys.modules
        site = self._running.enter_context(serving(job.source, path, 0, may_be_framed=True))
        with job.lock:
            site.view = PageView(job, FullFit(job, {"random_state": job.labels.seed}))
        self.address = site.address
        job.has_news.set()
        self._learner = Thread(target=self._keep_learning, daemon=True)
        self._learner.start()
        atexit.register(self.close)
        if not in_notebook:
            print(f"Label at {self.address}", flush=True)
            if sys.stdout.isatty():
                webbrowser.open(self._running.enter_context(private_link(self.address)).as_uri())

    @property
    def is_open(self) -> bool:
        return not self._closed.is_set()

    def wait(self) -> None:
        """Until Ctrl-C, which closes the page."""
        with suppress(KeyboardInterrupt):
            while not self._closed.wait(0.5):  # On Windows, Ctrl-C does not end a wait.
                pass
        self.close()

    def close(self) -> None:
        """Stop the page. The session goes on, with every label."""
        atexit.unregister(self.close)
        self._closed.set()
        self._running.close()
        self._learner.join()
        self._job.on_show = []

    def _keep_learning(self) -> None:
        while self.is_open:
            if self._job.has_news.wait(0.2):
                self._job.learn()

    def __repr__(self) -> str:
        return f"<The labelling page, at {self.address}>"

    def _repr_html_(self) -> str:
        address = html.escape(self.address)
        return (
            f'<iframe src="{address}" title="blindfit\'s labelling page" '
            'style="width: 100%; height: 720px; border: 0"></iframe>'
            f'<a href="{address}" target="_blank" rel="noreferrer">Open it in a tab of its own</a>'
        )
