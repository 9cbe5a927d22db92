"""Running the page: the server in one thread, and the slow work in the caller's."""

import socket
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import Any, NoReturn

import uvicorn

from blindfit.errors import InputError
from blindfit.labelling.finishing import FullFit
from blindfit.labelling.job import Job
from blindfit.labelling.labels import Labels
from blindfit.labelling.server import Site
from blindfit.labelling.source import Source
from blindfit.labelling.store import Store
from blindfit.runtime import progress
from blindfit.runtime.threads import limited, thread_count
from blindfit.tables.encoders.encoder import encoding_on

_SECONDS_TO_SHOW_FAILURE = 1.0


@contextmanager
def serving(source: Source, labels_path: Path, port: int) -> Iterator[Site]:
    """Listen on this machine only. Port 0 is any that is free."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        raise InputError(
            f"Port {port} is taken or not allowed. Change --port, or omit it."
        ) from None
    # Otherwise a reply's body waits some 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name = Path(source.table.name).resolve().name
    site = Site(name, source.target, labels_path, listener.getsockname()[1])
    quiet: dict[str, Any] = {"log_config": None, "log_level": "error", "server_header": False}
    config = uvicorn.Config(
        site.app,
        ws="none",
        lifespan="off",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
        **quiet,
    )
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield site
    finally:
        server.should_exit = True
        thread.join()
        if site.job:
            site.job.full_fit.stop()


@contextmanager
def private_link(address: str) -> Iterator[Path]:
    """A file that leads to the page, since other users can read a browser's arguments."""
    # A browser that was installed as a snap sees only the home folder, and no hidden file in it.
    home = Path("~").expanduser()
    place = home if (home / "snap").is_dir() else None
    with tempfile.TemporaryDirectory(prefix="blindfit-page-", dir=place) as folder:
        link = Path(folder, "open.html")
        link.touch(0o600)
        link.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0; url={address}">'
            f'<title>blindfit</title><a href="{address}">Open the labelling page</a>'
        )
        yield link


def prepare(
    site: Site, source: Source, labels_path: Path, classes: Sequence[str], settings: dict[str, Any]
) -> Job:
    """Encode the rows and take up the saved labels, while the page shows how far that is."""

    def show(event: progress.Progress) -> None:
        stage = event.stage[:1].upper() + event.stage[1:]
        site.waiting = {"phase": "loading", "stage": stage, "fraction": event.fraction}

    try:
        with progress.followed(show), encoding_on(settings["device"], settings["n_jobs"]):
            source.encode()
        labels = Labels(Store(labels_path, source), classes)
    except (InputError, OSError) as error:
        site.waiting = {"phase": "failed", "problem": str(error)}
        time.sleep(_SECONDS_TO_SHOW_FAILURE)
        raise
    job = Job(labels, FullFit(labels, settings))
    job.learn(curve_seconds=0)
    site.job = job
    return job


def keep_learning(job: Job, n_jobs: int | None) -> NoReturn:
    """Until Ctrl-C. One core is left for the server and the browser."""
    with limited(min(thread_count(n_jobs), thread_count(-2))):
        while True:
            if job.has_news.wait(0.5):  # On Windows, Ctrl-C does not end a wait.
                job.learn()
