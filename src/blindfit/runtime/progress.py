"""Progress events. They travel as log records, so the library itself draws nothing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

logger = logging.getLogger("blindfit")


@dataclass(frozen=True)
class Progress:
    """Attached to a log record as its `progress` attribute."""

    stage: str
    fraction: float
    metric: str | None = None
    best: float | None = None


def report(
    stage: str, fraction: float, metric: str | None = None, best: float | None = None
) -> None:
    """Log that `fraction` of the whole job is done, with the best score so far."""
    score = "" if best is None else f", best {metric} {best:.4g}"
    event = Progress(stage, fraction, metric, best)
    logger.info("%3.0f%% %s%s", 100 * fraction, stage, score, extra={"progress": event})


def shown(verbose: bool) -> AbstractContextManager[None]:
    """Send progress to standard error for the length of the block, if `verbose`."""
    return _handled(logging.StreamHandler()) if verbose else nullcontext()


def followed(listener: Callable[[Progress], None]) -> AbstractContextManager[None]:
    """Call `listener` with each event, for the length of the block."""

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if event := getattr(record, "progress", None):
                listener(event)

    return _handled(Handler())


@contextmanager
def _handled(handler: logging.Handler) -> Iterator[None]:
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
