"""Romaszko's experiments, on the replicas of the contest."""

from functools import cache

import numpy as np
from sklearn.linear_model import SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from blindfit import load
from blindfit.features.sparse_filtering import Objective
from blindfit.inference.evaluator import evaluate
from blindfit.recipes import Romaszko
from blindfit.runtime.backend import Backend

FEATURE_COUNTS = (50, 100, 200, 400, 700)
HIDDEN_LAYERS = ((100,), (9,), ())
LEARNING_RATES = (0.03, 0.1, 0.3, 0.6, 1.2)
FOLDS_AND_RESTARTS = ((10, 1), (10, 3), (40, 3))


@cache
def replica(run, name):
    return run.split(name, name, 0)


def marks(model, X_test, y_test):
    """A 1 or a 0 for each test row, as text, so that systems can be compared row by row."""
    return "".join(map(str, (model.predict(X_test) == np.asarray(y_test)).astype(int)))


def gradient_difference(run):
    """The relative distance of the chunked gradient from autograd's on the whole batch."""
    import torch

    rows = replica(run, "black_box")
    X = np.vstack([rows.X, rows.unlabeled])
    weights = torch.randn(X.shape[1], 400, generator=torch.Generator().manual_seed(0))
    objective = Objective(X, 400, Backend())
    exact = weights.double().requires_grad_()
    features = ((torch.tensor(X).double() * objective.scale @ exact) ** 2 + 1e-8).sqrt()
    features = features / features.norm(dim=0)
    (features / features.norm(dim=1, keepdim=True)).sum().backward()
    gradient = torch.from_numpy(objective(weights.numpy())[1])
    return float((gradient - exact.grad).norm() / exact.grad.norm())


def baseline(run, name):
    rows = replica(run, "black_box")
    learner = {
        "logistic": SGDClassifier(loss="log_loss", max_iter=30, tol=None, random_state=0),
        "mlp": MLPClassifier((200,), activation="logistic", random_state=0),
    }[name]
    model = make_pipeline(StandardScaler(), learner).fit(rows.X, rows.y)
    return marks(model, rows.X_test, rows.y_test)


def system(run, **options):
    rows = replica(run, "black_box")
    model = Romaszko(random_state=0, **options).fit(rows.X, rows.y, X_unlabeled=rows.unlabeled)
    return marks(model, rows.X_test, rows.y_test)


@cache
def kept_model(run, name):
    """The default "main" system for the Black Box, or "joined" for the Fashion Box."""
    rows, path = replica(run, name), run.folder / "reproductions" / f"{name}.blindfit"
    if not path.exists():
        extra = {"X_extra": rows.unlabeled} if name == "fashion_box" else {}
        model = Romaszko("joined" if extra else "main", random_state=0)
        model.fit(rows.X, rows.y, X_unlabeled=rows.X_test, **extra).save(path)
    return load(path)


def kept_system(run, name):
    rows, model = replica(run, name), kept_model(run, name)
    blind, selected = model.leaderboard_.score
    return {"marks": marks(model, rows.X_test, rows.y_test), "blind": blind, "selected": selected}


def on_kept_features(run, name, columns=slice(None), **options):
    """Other nets on the kept model's sparse filters, which would come out the same if refitted."""
    rows, features = replica(run, name), kept_model(run, name).fitted_.head.representation
    X, X_test = (evaluate(features, part.to_numpy())[:, columns] for part in (rows.X, rows.X_test))
    model = Romaszko("raw", random_state=0, **{"hidden_layer_sizes": (100,)} | options)
    return marks(model.fit(X, rows.y), X_test, rows.y_test)
