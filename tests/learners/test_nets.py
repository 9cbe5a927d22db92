from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from blindfit.backprop.settings import CHOICES, initial_parameters, rate_and_decay
from blindfit.backprop.trainer import NORM_EPSILON, Trainer
from blindfit.errors import InputError
from blindfit.inference.evaluator import evaluate
from blindfit.learners.contract import Run, TrainingData
from blindfit.learners.nets import Minibatches, Nets, lower_net
from blindfit.problem.folds import Folds
from blindfit.runtime.backend import Backend, on_pytorch

X = np.random.default_rng(0).normal(size=(200, 3)).astype("f4")
HELD_OUT = np.arange(200) % 2 == np.arange(2)[:, None]
DATA = TrainingData(X, np.abs(X[:, 0]).astype(float), 0, np.ones(200), Folds(~HELD_OUT, HELD_OUT))
SMALL = Nets(hidden=(12, 12), batch_size=32, epochs=30, learning_rate=0.03)
OPTIMIZERS = {
    "adam": partial(torch.optim.AdamW, betas=(0.9, 0.95)),
    "adamax": torch.optim.Adamax,
    "adagrad": torch.optim.Adagrad,
    "adadelta": torch.optim.Adadelta,
    "rmsprop": partial(torch.optim.RMSprop, alpha=0.9),
    "sgd": partial(torch.optim.SGD, momentum=0.9),
}
# The second takes the steps that a GPU would.
BACKENDS = {"numpy": Backend(), "pytorch": replace(on_pytorch("cpu"), runs_loops=False)}


def forward(nets, values, x, masks=()):
    """The reference net, for autograd."""
    x = torch.tensor(x)
    if nets.periodic:
        angles = x.repeat(1, 1, nets.periodic) * values["frequencies"] + values["phases"]
        x = torch.cat([x, angles.sin()], dim=2)
    if "gates" in values:
        x = x * values["gates"].repeat(1, 1, 1 + nets.periodic)
    activation = getattr(torch, nets.activation, torch.nn.functional.silu)
    for layer in range(len(nets.hidden) + 1):
        x = x @ values[f"weight{layer}"]
        if f"gain{layer}" in values:
            variance, mean = torch.var_mean(x, dim=1, keepdim=True, correction=0)
            x = (x - mean) / (variance + NORM_EPSILON).sqrt() * values[f"gain{layer}"]
        x = x + values[f"bias{layer}"]
        if layer < len(nets.hidden):
            x = activation(x) * (torch.tensor(masks[layer]) if masks else 1)
    return x


def loss_of(nets, values, batch, classify):
    outputs, targets = forward(nets, values, batch.x, batch.masks), torch.tensor(batch.targets)
    if classify:
        errors = -targets * outputs.log_softmax(dim=2)
    else:
        errors = (outputs - targets).abs() ** (1 if nets.loss == "mae" else 2)
    penalty = nets.column_gates * values["gates"].abs().sum() if nets.column_gates else 0
    return errors.sum() / nets.batch_size + penalty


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
    expected = forward(nets, {k: torch.tensor(p) for k, p in parameters.items()}, np.stack([X, X]))
    for fold in range(2):
        lowered = lower_net(nets, parameters, fold, X)
        np.testing.assert_allclose(evaluate(lowered, X), expected[fold], atol=1e-4)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"dropout": 0.2, "mixup": 0.3, "input_noise": 0.1},
        {"activation": "relu", "loss": "mae", "column_gates": 0.01},
        {"activation": "abs", "symmetric": True, "weight_decay": 0.5},
        {"periodic": 3, "column_gates": 0.01},
        {"periodic": 2, "hidden": ()},
        {"activation": "tanh", "batch_norm": True, "optimizer": "sgd", "dropout": 0.2},
        {"activation": "sigmoid", "optimizer": "adamax"},
        {"activation": "relu", "batch_norm": True, "optimizer": "adagrad"},
        {"optimizer": "adadelta"},
        {"optimizer": "rmsprop", "weight_decay": 0.0},
    ],
    ids=str,
)
def test_the_written_out_gradients_train_the_net_that_autograd_does(options, n_classes, backend):
    nets = replace(SMALL, **options)
    data = replace(DATA, y=X.argmax(axis=1), n_classes=3) if n_classes else DATA
    start = initial_parameters(nets, 2, 3, data.n_outputs, seed=0)
    ours = Trainer(nets, n_classes > 0, start, None, BACKENDS[backend])
    theirs = {name: torch.tensor(values, requires_grad=True) for name, values in start.items()}
    theirs["bias0"].requires_grad_(not nets.symmetric)
    groups = [(values, *rate_and_decay(nets, name)) for name, values in theirs.items()]
    optimizer = OPTIMIZERS[nets.optimizer](
        [{"params": [p], "lr": 0.01 * factor, "weight_decay": decay} for p, factor, decay in groups]
    )
    batches = Minibatches(nets, data, seed=0)
    for step in range(6):
        batch = batches.draw(step)
        optimizer.zero_grad()
        (loss := loss_of(nets, theirs, batch, n_classes > 0)).backward()
        optimizer.step()
        assert ours.step(batch, 0.01, step) == pytest.approx(loss.item(), 1e-3)
    for name, values in theirs.items():
        moved = values.detach().numpy() - start[name]
        # The mean, since Adam magnifies the rounding of a gradient that happens to cancel.
        missed = np.abs(ours.state()[0][name] - start[name] - moved).mean()
        assert missed <= 0.01 * np.abs(moved).mean(), name


def test_products_in_bfloat16_train_much_the_same_net(monkeypatch):
    nets = replace(SMALL, periodic=2, column_gates=1e-4)
    exact = nets.train(DATA, Run()).oof
    monkeypatch.setattr("blindfit.backprop.trainer._BFLOAT16_WORK", 0)
    monkeypatch.setattr("blindfit.runtime.backend.has_native_bfloat16", lambda _: True)
    assert 0 < np.abs(nets.train(DATA, Run()).oof - exact).mean() < 0.03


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
