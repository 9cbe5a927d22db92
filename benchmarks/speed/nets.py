"""The fold nets: batched against a loop, and against the machine's matrix-product rate."""

from dataclasses import replace
from itertools import pairwise
from unittest import mock

import numpy as np
from timing import best_time, product_rate

from blindfit.learners import nets as nets_module
from blindfit.learners.contract import Folds, Run, TrainingData
from blindfit.learners.nets import Nets

FOLDS, ROWS, CLASSES = 5, 1000, 10


def table(n_columns):
    rng = np.random.default_rng(0)
    held_out = np.arange(ROWS) % FOLDS == np.arange(FOLDS)[:, None]
    X, y = rng.normal(size=(ROWS, n_columns)).astype("f4"), rng.integers(CLASSES, size=ROWS)
    return TrainingData(X, y, CLASSES, np.ones(ROWS), Folds(~held_out, held_out))


def over_a_loop(hidden):
    data, nets = table(8), Nets(hidden=hidden, batch_size=128, epochs=80)
    masks = zip(data.folds.train, data.folds.held_out, strict=True)
    alone = [replace(data, folds=Folds(train[None], held[None])) for train, held in masks]
    loop = best_time(lambda: [nets.train(fold, Run()) for fold in alone])
    return {
        "what": f"Five fold nets of 8-{'-'.join(map(str, hidden))}, batched: speed",
        "ratio": loop / best_time(lambda: nets.train(data, Run())),
        "against": "a loop over the same nets",
    }


def over_the_product_rate(precision):
    data, nets = table(400), Nets(hidden=(256, 256), batch_size=256, epochs=100)
    weights = [a * b for a, b in pairwise((400, *nets.hidden, CLASSES))]
    # Three products for each layer, but no gradient is needed for the inputs.
    work = 2 * (3 * sum(weights) - weights[0]) * FOLDS * nets.batch_size * nets.total_steps(800)
    return {
        "what": f"Five fold nets of 400-256-256, {precision}: useful arithmetic",
        "ratio": work / best_time(lambda: nets.train(data, Run())) / product_rate(),
        "against": "the float32 matrix-product rate",
    }


def measure(data):
    rows = [over_a_loop((64, 64, 64)), over_a_loop((128, 128))]
    if nets_module.has_native_bfloat16("cpu"):
        rows.append(over_the_product_rate("bfloat16"))
    with mock.patch.object(nets_module, "has_native_bfloat16", lambda device: False):
        return [*rows, over_the_product_rate("float32")]
