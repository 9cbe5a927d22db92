from dataclasses import replace

import numpy as np
import pytest
import torch

from blindfit.errors import InputError
from blindfit.inference.evaluator import evaluate
from blindfit.learners import net_stack
from blindfit.learners.contract import Folds, Run, TrainingData
from blindfit.learners.net_settings import CHOICES
from blindfit.learners.nets import Nets

X = np.random.default_rng(0).normal(size=(200, 3)).astype("f4")
HELD_OUT = np.arange(200) % 2 == np.arange(2)[:, None]
DATA = TrainingData(X, np.abs(X[:, 0]).astype(float), 0, np.ones(200), Folds(~HELD_OUT, HELD_OUT))
SMALL = Nets(hidden=(12, 12), batch_size=32, epochs=30, learning_rate=0.03)


@pytest.mark.parametrize(
    "options",
    [{"activation": name} for name in CHOICES["activation"]]
    + [{"periodic": 3, "column_gates": 0.0}, {"batch_norm": True}, {"hidden": ()}],
    ids=str,
)
def test_the_lowered_net_is_the_trained_one(options):
    nets = replace(SMALL, **options)
    generator = torch.Generator().manual_seed(0)
    start = net_stack.initial_parameters(nets, 2, 3, 4, seed=0)
    parameters = {k: p + 0.3 * torch.randn(p.shape, generator=generator) for k, p in start.items()}
    rows = torch.from_numpy(X).expand(2, -1, -1)
    expected = net_stack.forward(nets, parameters, rows, torch.float32, None)
    for fold in range(2):
        lowered = net_stack.lower_net(nets, parameters, fold, X)
        np.testing.assert_allclose(evaluate(lowered, X), expected[fold], atol=1e-4)


def test_stopping_and_going_on_equals_one_run():
    nets = replace(SMALL, dropout=0.1, input_noise=0.1, mixup=0.2)
    resumed = nets.train(DATA, Run(), nets.train(DATA, Run(budget=0.4)))
    np.testing.assert_array_equal(resumed.oof, nets.train(DATA, Run()).oof)


@pytest.mark.parametrize("optimizer", CHOICES["optimizer"])
def test_each_optimiser_lowers_the_loss(optimizer):
    rate = 1.0 if optimizer == "adadelta" else 0.03
    nets = replace(SMALL, optimizer=optimizer, learning_rate=rate, weight_decay=0.0, loss="mae")
    curve = nets.train(DATA, Run()).curve
    assert curve[-1] < 0.7 * curve[0]


def test_a_symmetric_net_ignores_the_sign_of_a_row():
    member = replace(SMALL, activation="abs", symmetric=True).train(DATA, Run()).members[0]
    np.testing.assert_allclose(evaluate(member, X), evaluate(member, -X), atol=1e-12)
    assert np.corrcoef(evaluate(member, X)[:, 0], DATA.y)[0, 1] > 0.95


@pytest.mark.parametrize(
    "options", [{"activation": "swish"}, {"hidden": (0,)}, {"dropout": 1.0}, {"epochs": 1.5}]
)
def test_a_bad_setting_is_named_with_its_value(options):
    with pytest.raises(InputError, match=r"must be .*; got"):
        Nets(**options)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_nets_trained_on_a_gpu_predict_on_the_cpu():
    trained = SMALL.train(DATA, Run(device="cuda"))
    assert np.corrcoef(trained.oof[:, 0], DATA.y)[0, 1] > 0.9
