"""Speed and memory, each as a ratio to a peer or to this machine's own matrix-product rate.

    python benchmarks/speed DATA [--only NAME ...] [--print-only]

Run it on an idle machine. Each part has its own process, and rewrites its own table in
docs/performance.md. `presets` needs the `peers` extra.
"""

import argparse
import importlib
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))

from pages import fill, markdown
from timing import in_new_process

PARTS = (
    "presets",
    "growth",
    "contest_size",
    "first_run",
    "latency",
    "nets",
    "sparse_filtering",
    "sigmoid_net",
    "gauss_rank",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--print-only", action="store_true", help="leave the manual as it is")
    options = parser.parse_args()
    for part in options.only:
        start = time.perf_counter()
        rows, _ = in_new_process(importlib.import_module(part).measure, options.data)
        cells = [(row["what"], f"{row['ratio']:.3g}", row["against"]) for row in rows]
        table = markdown(("What", "Ratio", "Against"), cells)
        print(f"{part}, measured in {time.perf_counter() - start:.0f} s\n{table}\n", flush=True)
        if not options.print_only:
            fill("performance.md", {part: table})


if __name__ == "__main__":
    main()
