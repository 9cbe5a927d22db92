"""The demo on texts: from the names of four topics to a checked model and the topics' shares."""

import random
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from blindfit.arrays import Array
from blindfit.cli.terminal import progress_bar, section, show_table
from blindfit.estimators import BlindfitClassifier
from blindfit.features.encoders import TextEncoder
from blindfit.io.table import ReadOptions
from blindfit.labelling.session import Session
from blindfit.labelling.source import Inputs
from blindfit.tables.roles import Roles

_PARTS = tomllib.loads(files(__package__).joinpath("messages.toml").read_text("utf-8"))
_CLASSES = {name: topic["description"] for name, topic in _PARTS["topics"].items()}
_ROWS, _TEST_ROWS, _ROUNDS, _ROUND, _CHECKED = 800, 300, 4, 10, 50


def require_encoder() -> None:
    """Raises InputError unless it is installed, and is on this machine or can be downloaded."""
    with progress_bar():
        TextEncoder().fit()


def run(settings: dict[str, Any], is_quiet: bool) -> tuple[Any, dict[str, float]]:
    """The model, and its accuracy on test rows beside a peer's."""
    seed, encoders = settings["random_state"], {"message": TextEncoder()}
    table, topics = _messages(_ROWS + _TEST_ROWS, seed)
    X, y, X_test, y_test = table[:_ROWS], topics[:_ROWS], table[_ROWS:], topics[_ROWS:]

    def tell(title: str, *lines: str) -> None:
        section(title, [] if is_quiet else lines)

    tell(
        "Demo",
        f'{_ROWS} made-up messages to a shop, such as "{X["message"][0]}" None has a label. What '
        "are they about? Their true topics stand in for your answers below.",
    )
    with progress_bar():
        named = BlindfitClassifier(classes=_CLASSES, encoders=encoders, **settings).fit(X, None)
    tell(
        "1. Name the classes",
        *(f"{name}: {description}" for name, description in _CLASSES.items()),
        "That already gives a model. Its accuracy is unknown until rows are checked.",
    )

    session = Session(X, classes=_CLASSES, encoders=encoders, random_state=seed)
    for _ in range(_ROUNDS):
        rows = session.suggest(_ROUND)
        session.label(rows, y[rows])
    asked = np.flatnonzero(np.not_equal(session.y, np.array(None)))
    n_wrong = np.count_nonzero(named.predict(X[asked]) != y[asked])
    tell(
        "2. Correct a few rows",
        f"blindfit asked about {len(asked)} messages, mostly those that it was unsure of. The "
        f"names alone had got {n_wrong} of them wrong.",
    )

    rows = session.suggest(_CHECKED, at_random=True)
    session.label(rows, y[rows])
    with progress_bar():
        model, known = session.finish(**settings), np.r_[asked, rows]
    estimate = session.estimate()
    tell(
        "3. Check",
        f"{len(rows)} more messages were drawn at random, which makes {estimate.n_random} random "
        f"ones. On those, the final model's accuracy is {estimate.value:.0%} (95% interval "
        f"{estimate.low:.0%} to {estimate.high:.0%}), each predicted without its own label.",
    )

    words = make_pipeline(TfidfVectorizer(), LogisticRegression(C=100, max_iter=1000))
    words.fit(X["message"][known], y[known])
    scores = {
        "the names alone": named.score(X_test, y_test),
        "blindfit": model.score(X_test, y_test),
        "logistic regression": words.score(X_test["message"], y_test),
    }
    if not is_quiet:
        _show_results(session.count(), y, scores, len(known))
    return model, scores


def for_the_page(folder: Path, seed: int) -> tuple[Inputs, dict[str, str]]:
    """The table, written into `folder`, and its classes."""
    _messages(_ROWS, seed)[0].write_csv(file := folder / "messages.csv")
    roles = Roles(target="topic", text=("message",))
    return Inputs(str(file), ReadOptions(), roles, task="classification"), _CLASSES


def _messages(n: int, seed: int) -> tuple[pl.DataFrame, Array]:
    draw, topics = random.Random(seed), _PARTS["topics"]
    drawn = draw.choices(list(topics), [topic["share"] for topic in topics.values()], k=n)
    texts = [
        draw.choice(_PARTS["openings"])
        + draw.choice(topics[name]["messages"]).format(
            item=draw.choice(_PARTS["items"]), n=draw.randint(3, 20)
        )
        + draw.choice(_PARTS["closings"])
        for name in drawn
    ]
    return pl.DataFrame({"message": texts}), np.array(drawn)


def _show_results(counted: Any, y: Array, scores: dict[str, float], n_labels: int) -> None:
    shares = (
        [name, f"{share:.0%}", f"{low:.0%} to {high:.0%}", f"{np.mean(y == name):.0%}"]
        for name, share, low, high in counted.itertuples(index=False)
    )
    show_table("4. Count", ["topic", ">share", ">95% interval", ">true share"], shares)
    show_table(
        f"Accuracy on {_TEST_ROWS} other messages",
        ["model", ">accuracy"],
        ([name, f"{score:.1%}"] for name, score in scores.items()),
        [
            f"The last two had the same {n_labels} labels. Made-up messages are easier than real "
            "ones. To do the labelling yourself, run `blindfit demo --label`."
        ],
    )
