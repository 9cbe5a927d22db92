"""A text encoder's network on ONNX Runtime."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.runtime.atomic import replacing
from blindfit.tables.encoders.cache import cache_folder
from blindfit.tables.encoders.files import Form, weight_files

_BATCH_TOKENS = 512
_GRAPH_VERSION = 1  # Raise it when `bert_graph` changes.


class OnnxNetwork:
    """A BERT's graph is built once and cached. Any other is the one that was published."""

    def __init__(self, folder: Path, fingerprint: str, form: Form) -> None:
        self.batch_tokens = _BATCH_TOKENS
        if form == "onnx":
            path = weight_files(folder, "onnx")[0]
            self.session = _session(path)
            # That operator takes one scale for a whole batch, so texts would affect each other.
            if self.session.get_inputs()[0].shape[0] == 1 or b"DynamicQuant" in path.read_bytes():
                self.batch_tokens = 1
        else:
            self.session = _bert_session(folder, fingerprint, form)
        outputs = self.session.get_outputs()
        states = [output.name for output in outputs if len(output.shape) == 3]
        self.layers = states[:1] if form == "onnx" else states
        if not self.layers:
            raise ValueError("its graph gives no vector for each token")

    def states(
        self, passages: Sequence[list[int]], layers: Sequence[int], device: str, threads: int
    ) -> Iterator[tuple[int, list[Array]]]:
        """Each passage's position, and for each of `layers` a row for each of its tokens."""
        names = [self.layers[layer] for layer in layers]

        def run(batch: list[int]) -> list[tuple[int, list[Array]]]:
            ids = np.array([passages[at] for at in batch], np.int64)
            feed = {i.name: _fed(i.name, ids) for i in self.session.get_inputs()}
            found = self.session.run(names, feed)
            return [(at, [layer[row] for layer in found]) for row, at in enumerate(batch)]

        batches = []
        order = sorted(range(len(passages)), key=lambda at: -len(passages[at]))
        for length, group in groupby(order, lambda at: len(passages[at])):
            alike, size = list(group), max(1, self.batch_tokens // length)
            batches += [alike[start : start + size] for start in range(0, len(alike), size)]
        # A batch for each thread is quicker than threads that share a batch.
        with ThreadPoolExecutor(threads) as pool:
            for results in pool.map(run, batches):
                yield from results


# What a graph's other inputs hold for every token.
FILLED_INPUTS = {"attention_mask": 1, "token_type_ids": 0}


def _fed(name: str, ids: Array) -> Array:
    if name != "input_ids" and name not in FILLED_INPUTS:
        raise ValueError(f"its graph needs the input {name!r}")
    return ids if name == "input_ids" else np.full_like(ids, FILLED_INPUTS[name])


def _bert_session(folder: Path, fingerprint: str, form: Form) -> Any:
    path = cache_folder() / f"graph-{fingerprint}-{form}-{_GRAPH_VERSION}.onnx"
    with suppress(Exception):  # It is missing or damaged. The runtime's errors share no base.
        return _session(path)
    from blindfit.tables.encoders.bert import bert_graph

    content = bert_graph(folder, int8=form == "int8").SerializeToString()
    with suppress(OSError):  # The cache of vectors warns of a folder that cannot be used.
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return _session(content)


def _session(graph: Path | bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
