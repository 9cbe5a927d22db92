"""Clocks and peak memory, under Linux or macOS. It imports little, to stay out of the figures."""

import multiprocessing
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple


class Measured(NamedTuple):
    status: int
    seconds: float
    megabytes: float
    message: str


def best_time(function, repeats=3):
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def in_new_process(function, *arguments):
    """`function(*arguments)` and the peak memory, in megabytes, of the process that ran it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def measured(*arguments):
    """Run a blindfit command."""
    # A child inherits its parent's peak, so a fresh, small process stands between the two.
    line = [sys.executable, __file__, *map(str, arguments)]
    result = subprocess.run(line, capture_output=True, text=True, check=True)
    status, seconds, megabytes = result.stdout.split()
    return Measured(int(status), float(seconds), float(megabytes), result.stderr.strip())


def _with_peak(function, *arguments):
    return function(*arguments), _peak_megabytes(resource.RUSAGE_SELF)


def _peak_megabytes(whose):
    return resource.getrusage(whose).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


if __name__ == "__main__":
    started, command = time.perf_counter(), [sys.executable, "-m", "blindfit", *sys.argv[1:]]
    status = subprocess.call(command, stdout=subprocess.DEVNULL)
    print(status, time.perf_counter() - started, _peak_megabytes(resource.RUSAGE_CHILDREN))
