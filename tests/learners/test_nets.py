from dataclasses import replace

import numpy as np
import pytest
import torch

from blindfit.errors import InputError
from blindfit.inference.evaluator import evaluate
from blindfit.learners.contract import Run, TrainingData
from blindfit.learners.nets import (
    CHOICES,
    AutogradSteps,
    Batch,
    FusedSteps,
    Minibatches,
    Nets,
    initial_parameters,
    lower_net,
)
from blindfit.problem.folds import Folds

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
    rng = np.random.default_rng(0)
    start = initial_parameters(nets, 2, 3, 4, seed=0)
    parameters = {k: p + 0.3 * rng.standard_normal(p.shape, "f4") for k, p in start.items()}
    steps = AutogradSteps(nets, True, parameters, None)
    expected = steps.forward(Batch(np.stack([X, X]), None, [])).detach()
    for fold in range(2):
        lowered = lower_net(nets, parameters, fold, X)
        np.testing.assert_allclose(evaluate(lowered, X), expected[fold], atol=1e-4)


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"dropout": 0.2, "mixup": 0.3, "input_noise": 0.1},
        {"activation": "relu", "loss": "mae", "column_gates": 0.01},
        {"activation": "abs", "symmetric": True, "weight_decay": 0.5},
        {"periodic": 3, "column_gates": 0.01},
        {"periodic": 2, "hidden": ()},
    ],
    ids=str,
)
def test_the_written_out_gradients_train_the_net_that_autograd_does(options, n_classes):
    nets = replace(SMALL, **options)
    data = replace(DATA, y=X.argmax(axis=1), n_classes=3) if n_classes else DATA
    start = initial_parameters(nets, 2, 3, data.n_outputs, seed=0)
    ours, theirs = (kind(nets, n_classes > 0, start, None) for kind in (FusedSteps, AutogradSteps))
    batches = Minibatches(nets, data, seed=0)
    for step in range(6):
        batch = batches.draw(step)
        assert ours.step(batch, 0.01, step) == pytest.approx(theirs.step(batch, 0.01, step), 1e-3)
    for name, values in theirs.state()[0].items():
        # The mean, since Adam magnifies the rounding of a gradient that happens to cancel.
        assert np.abs(ours.state()[0][name] - values).mean() < 2e-4, name


@pytest.mark.parametrize("optimizer", ["adam", "rmsprop"])
def test_stopping_and_going_on_equals_one_run(optimizer):
    nets = replace(SMALL, dropout=0.1, input_noise=0.1, mixup=0.2, optimizer=optimizer)
    resumed = nets.train(DATA, Run(), nets.train(DATA, Run(budget=0.4)))
    np.testing.assert_array_equal(resumed.oof, nets.train(DATA, Run()).oof)


@pytest.mark.parametrize("optimizer", CHOICES["optimizer"])
def test_each_optimiser_lowers_the_loss(optimizer):
    rate = 1.0 if optimizer == "adadelta" else 0.03
    nets = replace(SMALL, optimizer=optimizer, learning_rate=rate, weight_decay=0.0, loss="mae")
    nets = replace(nets, epochs=60)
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
