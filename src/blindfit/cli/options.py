"""The options that several commands share."""

import ast
import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from blindfit.errors import InputError

if TYPE_CHECKING:
    from blindfit.io.datasets import TrainingFiles
    from blindfit.io.table import ReadOptions
    from blindfit.tables.roles import Roles


_CLASS_FILES = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl", ".parquet")


class Task(StrEnum):
    classification = "classification"
    regression = "regression"


class Preset(StrEnum):
    fast = "fast"
    balanced = "balanced"
    best = "best"


class DateOrder(StrEnum):
    dmy = "dmy"
    mdy = "mdy"


def text_option(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `fit` saved.")]
TableFile = Annotated[
    str,
    Argument(
        metavar="FILE", help="CSV, xlsx, Parquet, .npy, a folder of pictures and more; - for stdin."
    ),
]
TableFiles = Annotated[
    list[str],
    Argument(
        metavar="FILE...",
        help="CSV, xlsx, Parquet, a folder of pictures and more. Several are stacked.",
    ),
]
TableOutput = Annotated[
    Path | None,
    text_option(
        "FILE", "A .csv, .tsv, .parquet or .xlsx. Default: standard output.", "-o", "--output"
    ),
]
EscapeFormulas = Annotated[
    bool, Option(help="In CSV, put an apostrophe before text that a spreadsheet would run.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Target = Annotated[str | None, text_option("COLUMN", "The column to predict.")]
Targets = Annotated[list[str] | None, text_option("COLUMN", "A column to predict. Repeatable.")]
OneTarget = Annotated[
    str | None, text_option("COLUMN", "The target to use, if the model has several.")
]
Id = Annotated[str | None, text_option("COLUMN", "The column that names each row.", "--id")]
Drop = Annotated[list[str] | None, text_option("GLOB", "Columns to leave out. Repeatable.")]
Keep = Annotated[
    list[str] | None, text_option("GLOB", "Columns to use, though they look like ids. Repeatable.")
]
Categorical = Annotated[
    list[str] | None, text_option("GLOB", "Columns whose numbers are categories. Repeatable.")
]
Text = Annotated[list[str] | None, text_option("GLOB", "Columns of texts. Repeatable.")]
Image = Annotated[
    list[str] | None, text_option("GLOB", "Columns of paths to pictures. Repeatable.")
]
Classes = Annotated[
    list[str] | None,
    text_option("NAMES|FILE", "The classes, with commas; or a file of names and descriptions."),
]
Hint = Annotated[
    list[str] | None,
    text_option("COLUMN", "Cheap labels that may be wrong or blank, as from a rule. Repeatable."),
]
Encoder = Annotated[
    list[str] | None,
    text_option(
        "NAME",
        "The encoder for --text or --image: a Hugging Face model or a folder. For one column, "
        "COLUMN=NAME.",
    ),
]
ModelEncoder = Annotated[
    list[str] | None, text_option("NAME", "The model's encoder: a Hugging Face model or a folder.")
]
Labels = Annotated[
    list[str] | None,
    text_option("FILE", "Labels from `label` or `suggest`, or by id or position. Repeatable."),
]
Corrections = Annotated[
    list[str] | None, text_option("FILE", "Labels that overrule all the others. Repeatable.")
]
Unlabeled = Annotated[
    list[str] | None, text_option("FILE", "More rows, without labels. Repeatable.")
]
Metric = Annotated[
    str | None,
    text_option(
        "NAME",
        "accuracy (default), balanced_accuracy, log_loss, roc_auc, f1, f1_macro or "
        "average_precision; for regression rmse (default), mae or r2. Or the name of any "
        "scikit-learn scorer.",
    ),
]
Positive = Annotated[
    str | None, text_option("CLASS", "Of two classes, the one you look for. Default: the rarer.")
]
Folds = Annotated[int | None, text_option("N", "The number of cross-validation folds.", "--cv")]
TimeLimit = Annotated[
    float | None, text_option("SECONDS", "Stop after this long, with the best model so far.")
]
Seed = Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same result.")]
Scheduler = Annotated[str | None, text_option("ADDRESS", "Run on this Dask scheduler's workers.")]
Validation = Annotated[
    str | None, text_option("FILE", "Score on these labelled rows, not on folds.")
]


@dataclass(frozen=True)
class FileOptions:
    na: Annotated[
        list[str] | None,
        text_option("TEXT", "Another text that means a missing value. Repeatable."),
    ] = None
    tags: Annotated[
        str | None,
        text_option("[MARK]", "Rows have any number of classes. Naming their mark is optional."),
    ] = None
    format: Annotated[
        str | None, text_option("NAME", "Such as csv, libsvm or fann. Default: from the file.")
    ] = None
    sheet: Annotated[
        str | None, text_option("NAME", "The sheet, array or table in the file; or its number.")
    ] = None
    skip: Annotated[
        int | None,
        Option(
            metavar="N", min=0, help="How many lines to skip above the table.", show_default=False
        ),
    ] = None
    header: Annotated[
        bool | None, Option(help="Whether the table has a row of names.", show_default=False)
    ] = None
    units: Annotated[
        bool | None,
        Option(help="Whether units or a second header follow the names.", show_default=False),
    ] = None
    footer: Annotated[
        bool | None,
        Option(help="Whether the last row is totals or an end marker.", show_default=False),
    ] = None
    transpose: Annotated[
        bool, Option("--transpose", help="Swap rows and columns, if each column is a sample.")
    ] = False
    separator: Annotated[
        str | None, text_option("MARK", "comma, semicolon, tab, space, or the character.")
    ] = None
    decimal: Annotated[str | None, text_option("MARK", "point or comma.")] = None
    date_order: Annotated[
        DateOrder | None, Option(help="Settles a date like 01/02/2024.", show_default=False)
    ] = None
    encoding: Annotated[str | None, text_option("NAME", "Such as utf-8 or cp1251.")] = None

    def options(self) -> "ReadOptions":
        from blindfit.io.formats.delimited import SEPARATORS
        from blindfit.io.table import ReadOptions

        separator = self.separator and (SEPARATORS | {"\\t": "\t"}).get(
            self.separator, self.separator
        )
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise InputError(
                f"--separator must be {', '.join(SEPARATORS)} or one character; got {separator!r}."
            )
        decimal = self.decimal and {"point": ".", "comma": ","}.get(self.decimal, self.decimal)
        if decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be point or comma; got {decimal!r}.")
        order, na = self.date_order and self.date_order.value, tuple(self.na or ())
        checked: dict[str, Any] = {"separator": separator, "decimal": decimal, "date_order": order}
        return ReadOptions(**vars(self) | checked | dict[str, Any](na=na))


AtRandom = Annotated[
    bool,
    Option(
        "--at-random",
        help="The labelled rows are a random sample, unless a sheet or the page says otherwise.",
    ),
]


@dataclass(frozen=True)
class Known:
    """What the user knows before any label."""

    classes: Classes = None
    hint: Hint = None

    @property
    def hints(self) -> tuple[str, ...]:
        return tuple(self.hint or ())

    @property
    def files(self) -> list[str]:
        """A missing file must not pass for a class."""
        given = self.classes or ()
        return [n for n in given if os.path.isfile(n) or n.lower().endswith(_CLASS_FILES)]  # noqa: PTH113

    @property
    def described(self) -> dict[str, str]:
        from blindfit.io.labels.class_file import read_classes

        found: dict[str, str] = {}
        for given in self.classes or ():
            is_file = given in self.files
            found |= read_classes(given) if is_file else dict.fromkeys(listed([given]) or (), "")
        return found

    def task(self, asked: Task | None) -> str | None:
        if (
            flag := "--classes" if self.classes else self.hint and "--hint"
        ) and asked == "regression":
            raise InputError(f"{flag} does not apply to --task regression. Leave one of them out.")
        return "classification" if flag else asked and asked.value

    def settings(self, training: "TrainingFiles") -> dict[str, Any]:
        return given(classes=self.described or None, hints=list(training.roles.hints) or None)


@dataclass(frozen=True)
class Labelled:
    """Where the labels and the unlabelled rows are, and what the columns are for."""

    target: Target = None
    labels: Labels = None
    corrections: Corrections = None
    unlabeled: Unlabeled = None
    task: Annotated[
        Task | None,
        Option(help="Classes or amounts. Default: chosen from the labels.", show_default=False),
    ] = None
    id_column: Id = None
    drop: Drop = None
    keep: Keep = None
    categorical: Categorical = None
    text: Text = None
    image: Image = None
    encoder: Encoder = None
    group: Annotated[
        str | None,
        text_option("COLUMN", "Rows that share a value in this column are held out together."),
    ] = None

    @property
    def files(self) -> list[str]:
        return [*(self.labels or ()), *(self.corrections or ()), *(self.unlabeled or ())]

    def roles(self, weight: str | None = None, time: str | None = None) -> "Roles":
        from blindfit.tables.roles import Roles

        lists = ("drop", "keep", "text", "image", "encoder")
        several: dict[str, Any] = {name: tuple(getattr(self, name) or ()) for name in lists}
        return Roles(self.target, self.id_column, weight, self.group, time=time, **several)

    def load(
        self,
        files: list[str],
        reading: FileOptions,
        metric: str | None,
        weight: str | None = None,
        time: str | None = None,
        at_random: bool = False,
        known: "Known | None" = None,
    ) -> "TrainingFiles":
        from msgspec.structs import replace

        from blindfit.io.datasets import TrainingFiles

        known = known or Known()
        roles, task = replace(self.roles(weight, time), hints=known.hints), known.task(self.task)
        metric = None if roles.targets else metric  # It may be meant for only some of them.
        training = TrainingFiles(
            files,
            reading.options(),
            roles,
            categorical=self.categorical or (),
            unlabeled=self.unlabeled or (),
            label_files=with_corrections(self.labels, self.corrections),
            task=cast(Any, task or (metric and _task_of(metric))),
            at_random=at_random,
            needs_labels=not known.classes or bool(roles.targets),
        )
        training.tags = training.tags or (False if self.task else training.tags)
        return training


@dataclass(frozen=True)
class LabelledWithTargets(Labelled):
    target: Targets = None  # type: ignore[assignment]

    def roles(self, weight: str | None = None, time: str | None = None) -> "Roles":
        from msgspec.structs import replace

        names = tuple(self.target or ())
        first, several = next(iter(names), None), names if len(names) > 1 else ()
        return replace(super().roles(weight, time), target=first, targets=several)


@dataclass(frozen=True)
class Machine:
    seed: Seed = 0
    n_jobs: Annotated[
        int | None, text_option("N", "How many threads to use. Default: all cores.")
    ] = None
    device: Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or cuda:N.")] = "auto"
    verbose: Annotated[bool, Option("--verbose", help="Log each stage, with no progress bar.")] = (
        False
    )

    def __post_init__(self) -> None:
        # polars sizes its pool once, as it is imported.
        if self.n_jobs and self.n_jobs > 0:
            os.environ.setdefault("POLARS_MAX_THREADS", str(self.n_jobs))

    def settings(self) -> dict[str, Any]:
        return {
            "random_state": self.seed,
            "n_jobs": self.n_jobs,
            "device": self.device,
            "verbose": self.verbose,
        }


@dataclass(frozen=True)
class Study:
    metric: Metric = None
    positive: Positive = None
    cv: Folds = None
    validation: Validation = None
    space: Annotated[str | None, text_option("NAME", "The settings to try: default or fastml.")] = (
        None
    )
    n_trials: Annotated[int | None, text_option("N", "How many settings to try.")] = None
    max_epochs: Annotated[int | None, text_option("N", "The longest training of a trial.")] = None
    storage: Annotated[
        Path | None, text_option("FILE", "Keep the study here, and resume it if it exists.")
    ] = None

    def settings(self, training: "TrainingFiles") -> dict[str, Any]:
        training.refuse_tags("A study")
        return given(
            **vars(self) | {"validation": self.validation and training.validation(self.validation)},
            task=training.task,
            X_unlabeled=training.X_unlabeled,
            groups=training.groups,
            categorical_features=training.columns.categorical or None,
        )


def with_corrections(labels: list[str] | None, corrections: list[str] | None) -> list[str]:
    from blindfit.io.labels.label_files import CorrectionsPath

    return [*(labels or ()), *map(CorrectionsPath, corrections or ())]


def _task_of(metric: str) -> str | None:
    from blindfit.problem.target import task_of_metric

    return task_of_metric(metric)


def cluster(scheduler: str | None) -> AbstractContextManager[Any]:
    from blindfit.runtime.cluster import connect

    return connect(scheduler) if scheduler else nullcontext()


def given(**options: Any) -> dict[str, Any]:
    """The options that were set, so that the library's defaults hold for the others."""
    return {name: value for name, value in options.items() if value is not None}


def listed(values: list[str] | None) -> list[str] | None:
    """A repeatable option whose values may also be separated by commas."""
    return values and [part.strip() for value in values for part in value.split(",")]


def apply_settings(estimator: Any, settings: list[str] | None) -> None:
    """Set each NAME=VALUE, where a value is a Python literal such as 0.3 or 200,200, or a word.

    In a pipeline, it goes to the last step that has such an option.
    """
    from blindfit.problem.representations import pipeline_steps

    known = {
        name: step for step in pipeline_steps(estimator) for name in step.get_params(deep=False)
    }
    for setting in settings or ():
        name, equals, text = setting.partition("=")
        name = name.strip().replace("-", "_")
        if not equals or name not in known:
            raise InputError(
                f"--set takes NAME=VALUE, with a name from {', '.join(known)}; got {setting!r}."
            )
        try:
            value = ast.literal_eval(text.capitalize())
        except (ValueError, SyntaxError):
            value = text
        known[name].set_params(**{name: value})
