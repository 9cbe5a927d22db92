"""Finding the user's Dask cluster, and running tasks on it."""

import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from blindfit.errors import BlindfitWarning, InputError
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.extras import require_extra

CONNECT_SECONDS = 3
QUIET_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 10, 600
_WAKE_SECONDS = 1.0


def connect(address: str) -> Any:
    """A client for the scheduler at `address`. Fits use it while it is open."""
    require_extra("dask", "Running on a cluster")
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answered at {address!r} within {CONNECT_SECONDS} seconds. Start "
            "one with `dask scheduler`, and give the address that it prints."
        ) from error


def current_client() -> Any:
    """The Dask client that the user has open, or None. Inside a Dask task it is always None."""
    distributed = sys.modules.get("distributed")
    if distributed is None or hasattr(distributed.worker.thread_state, "execution_state"):
        return None
    try:
        return distributed.default_client()
    except ValueError:
        return None


class Cluster:
    """The workers behind an open client. Every wait notices Ctrl-C and a lost scheduler."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def wait_for_a_worker(self, deadline: Deadline) -> None:
        # A cluster that scales starts a worker only for a task, and keeps one that holds a result.
        with self._connected():
            self._first = self._client.submit(int, pure=False)
            has_workers = bool(self._client.scheduler_info()["workers"])
        started, quiet = time.monotonic(), Deadline.after(QUIET_WAIT_SECONDS)
        longest = Deadline.after(min(LONGEST_WAIT_SECONDS, deadline.remaining))
        while not has_workers and not self._finished(
            [self._first], min(quiet.remaining, longest.remaining)
        ):
            if longest.passed:
                self._first.cancel()
                raise InputError(
                    f"The Dask cluster has no workers, after {time.monotonic() - started:.0f} "
                    "seconds. Start some with `dask worker ADDRESS`."
                )
            if quiet.passed:
                quiet = Deadline()
                warnings.warn(
                    f"The Dask cluster has no workers yet. Waiting up to {longest.remaining:.0f} "
                    "seconds for one; start some with `dask worker ADDRESS`.",
                    BlindfitWarning,
                    stacklevel=2,
                )

    def share(self, value: Any) -> Any:
        # A task's result, unlike scattered data, is rebuilt if the worker that holds it dies.
        from dask.delayed import delayed

        with self._connected():
            return self._client.compute(delayed(value, traverse=False, pure=False))

    def run(
        self, function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Any]]:
        """Yield each task's position and `function(*task)`, as they finish."""
        with self._connected():
            pending = {
                self._client.submit(function, *task, pure=False): i for i, task in enumerate(tasks)
            }
        try:
            while pending:
                for future in self._finished(pending):
                    with self._connected():
                        result = future.result()
                    yield pending.pop(future), result
        finally:
            if pending and self._client.status == "running":
                with suppress(OSError):
                    self._client.cancel(list(pending))

    def _finished(self, futures: Iterable[Any], seconds: float = _WAKE_SECONDS) -> list[Any]:
        """Those that are done, as soon as one is; or none, after `seconds`."""
        from distributed import wait

        with self._connected():
            with suppress(TimeoutError):
                wait(list(futures), min(seconds, _WAKE_SECONDS), "FIRST_COMPLETED")
            return [future for future in futures if future.done()]

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """Say in plain words that the cluster is gone. A task's own error passes through."""
        from distributed import KilledWorker
        from distributed.comm.core import CommClosedError

        gone = InputError(
            "The Dask client was closed, or has lost its scheduler. Open a new one; or, to work "
            "on this machine, close it and leave its `with` block."
        )
        if self._client.status != "running":
            raise gone
        try:
            yield
        except KilledWorker as error:
            raise InputError(
                "Several Dask workers died on one task. Give each more memory, or see their logs."
            ) from error
        except Exception as error:
            lost = isinstance(error, CancelledError | CommClosedError)
            if lost or self._client.status != "running":
                raise gone from error
            raise
