"""Run independent tasks on this machine's cores, or on the user's Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass
from types import TracebackType
from typing import Any, Self, TypeVar

from blindfit.runtime.cluster import Cluster, current_client
from blindfit.runtime.deadline import Deadline
from blindfit.runtime.threads import limit_this_thread, limited, thread_count

Result = TypeVar("Result")
# On Windows, Ctrl-C is noticed only when a wait ends.
_WAKE_SECONDS = 0.1


def map_threads(function: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
    """Map a serial kernel that releases the GIL over `items`, on this machine's cores."""
    threads = 1 if len(items) < 2 else min(thread_count(), len(items))
    if threads == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


@dataclass
class Workers:
    """A pool whose tasks share `threads` between them.

    If a Dask client is open, tasks run on its workers instead, each on one thread. If the caller
    is interrupted, `deadline` is expired so that running tasks stop.
    """

    threads: int
    deadline: Deadline

    def __enter__(self) -> Self:
        client = current_client()
        self._cluster = None if client is None else Cluster(client)
        if self._cluster is not None:
            self._cluster.wait_for_a_worker(self.deadline)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._cluster = None

    def share(self, value: Any) -> Any:
        """Send `value` to each worker once. Pass the result to tasks as a top-level argument."""
        return value if self._cluster is None else self._cluster.share(value)

    def run(
        self, function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Result]]:
        """Yield each task's position and `function(*task)`, as they finish."""
        if self._cluster is not None:
            yield from self._cluster.run(_on_one_thread, ((function, *task) for task in tasks))
            return
        tasks = list(tasks)
        each = max(1, self.threads // max(1, len(tasks)))
        pool = ThreadPoolExecutor(self.threads, initializer=limit_this_thread, initargs=(each,))
        with limited(each), pool:
            try:
                pending = {pool.submit(function, *task): i for i, task in enumerate(tasks)}
                while pending:
                    done, _ = wait(pending, _WAKE_SECONDS, FIRST_COMPLETED)
                    for future in sorted(done, key=pending.__getitem__):
                        yield pending.pop(future), future.result()
            except BaseException:
                self.deadline.expire()
                pool.shutdown(cancel_futures=True)
                raise

    def map(
        self, function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]]
    ) -> list[Result]:
        """`function(*task)` for each task, in order."""
        results = dict(self.run(function, tasks))
        return [results[i] for i in range(len(results))]


def _on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    with limited(1):
        return function(*arguments)
