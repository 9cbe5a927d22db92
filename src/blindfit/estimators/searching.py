"""The main job: search representations and learners, and blend what works."""

from dataclasses import fields
from typing import Any

from blindfit.estimators.base import SearchModel
from blindfit.estimators.table_model import TableClassifier, TableRegressor
from blindfit.search.options import Options


class _Blindfit(SearchModel):
    def __init__(
        self,
        *,
        preset: str = "balanced",
        metric: Any = None,
        positive: Any = None,
        classes: Any = None,
        hints: Any = None,
        tags: bool | str | None = None,
        cv: Any = None,
        time_column: str | int | None = None,
        candidates: Any = None,
        categorical_features: Any = None,
        keep_features: Any = None,
        encoders: Any = None,
        store_rows: bool = False,
        time_limit: float | None = None,
        device: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.preset = preset
        self.metric = metric
        self.positive = positive
        self.classes = classes
        self.hints = hints
        self.tags = tags
        self.cv = cv
        self.time_column = time_column
        self.candidates = candidates
        self.categorical_features = categorical_features
        self.keep_features = keep_features
        self.encoders = encoders
        self.store_rows = store_rows
        self.time_limit = time_limit
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _options(self) -> Options:
        return Options(**{field.name: getattr(self, field.name) for field in fields(Options)})


class BlindfitClassifier(_Blindfit, TableClassifier):
    """Try several representations and learners on the same folds, self-train, and blend.

    Args:
        preset: "fast", "balanced" or "best": more candidates, folds and training.
        metric: "accuracy" (the default), "balanced_accuracy", "log_loss", "roc_auc", "f1",
            "f1_macro" or "average_precision"; or any scikit-learn scorer or scorer's name, which
            then also weighs the blend. `predict` decides so as to suit it.
        positive: Of two classes, the one that is looked for: F1, average precision and `decide`
            refer to it. By default the rarer; on a tie the later, or the one that starts with "+".
        classes: The classes' names, or a dict of each name and its description. Beside a column
            of texts the fit starts from them, and they count for less as labels come.
        hints: Names or positions of columns of cheap labels, such as a language model's. Some may
            be wrong or blank: the fit learns how far to trust them. New rows need not have them.
        tags: Let a row have any number of classes. Give the separator that joins them in a
            label, such as ";", or True to have it found, or to read columns of flags. Labels that
            are lists need no option. False takes a label such as "a;b" for one class.
        cv: A number of folds, or any splitter of the labelled rows. By default the preset's
            number. If some rows are never trained on, the model is fitted once more on all.
        time_column: The name or position of a column of dates or numbers. Each fold then trains
            on earlier rows and scores later ones.
        candidates: What to run: built-in names, scikit-learn estimators and `Candidate` objects.
            "default" stands for the preset's candidates and its self-training.
        categorical_features: Names, positions or a mask of numeric columns that are categories.
        keep_features: Likewise, the columns to keep though they look like ids.
        encoders: For each column of texts or of paths to pictures, by name or position, a
            `TextEncoder` or an `ImageEncoder`.
        store_rows: By default the model holds no row and no single row's value, but stand-ins
            that each draw on five rows or more. True keeps the rows themselves, which is about
            1% more accurate: then share the model only as you would the data.
        time_limit: Seconds for the whole fit. The result then depends on the machine's speed.
            With "best", the search goes on until then, or until it stops gaining.
        device: "auto", "cpu" or "cuda".
        n_jobs: How many threads to use; by default all that are allowed.
        random_state: A seed. With one, a fit repeats exactly on the same machine.
        verbose: Log progress to standard error.

    Attributes:
        classes_: The labels, as given.
        positive_: The positive class, or None if there are more than two classes.
        estimate_: The expected score on new rows: `metric`, `value`, `low`, `high`.
        leaderboard_: A pandas frame with a row for each candidate.
        oof_predictions_: Out-of-fold probabilities, in input order.
        summary_: What was found; `summary_.findings()` says it in words.
        targets_: If `y` has several columns, or tags, a whole model of each by its name.
    """

    _task = "classification"


class BlindfitRegressor(_Blindfit, TableRegressor):
    """Try several representations and learners on the same folds, and blend.

    The options and attributes are those of `BlindfitClassifier`, except that `metric` is "rmse"
    (the default), "mae" or "r2". Unlabelled rows are used to fit the representations.
    """

    _task = "regression"
