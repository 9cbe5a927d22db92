"""The built-in candidates and presets, with their tuned defaults."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from blindfit.learners.boosting import Boosting
from blindfit.learners.contract import Learner
from blindfit.learners.extra_trees import ExtraTrees
from blindfit.learners.filter_ridge import FilterRidge
from blindfit.learners.gaussian_process import GaussianProcess
from blindfit.learners.linear import Linear
from blindfit.learners.nets import Nets
from blindfit.learners.partial_least_squares import PartialLeastSquares
from blindfit.learners.screening import Screened
from blindfit.learners.transformed_target import SquareRootTarget
from blindfit.search.contender import Sign
from blindfit.search.profile import Profile
from blindfit.search.representations import describe_representation

NETS = Nets(
    hidden=(128, 128),
    learning_rate=0.01,
    weight_decay=0.3,
    epochs=60,
    min_steps=250,
    max_steps=2000,
)
_NOISY = replace(NETS, input_noise=0.3, dropout=0.1)
MIXUP = replace(
    NETS, hidden=(192, 128), activation="relu", input_noise=0.4, mixup=0.5, weight_decay=0.1
)
MIRROR = replace(
    NETS,
    hidden=(160, 128, 128),
    activation="abs",
    symmetric=True,
    input_noise=0.6,
    dropout=0.15,
    weight_decay=0.5,
)
_DEEP = Nets(
    hidden=(128, 128, 128),
    column_gates=1e-5,
    learning_rate=0.01,
    weight_decay=0.1,
    batch_size=256,
    epochs=120,
    max_steps=4000,
)
_PERIODIC = replace(_DEEP, periodic=4, column_gates=1e-4, dropout=0.15, epochs=60, min_steps=200)

LEARNERS: dict[str, Learner] = {
    "nets": _NOISY,
    "lightgbm": Boosting(),
    "extra_trees": ExtraTrees(),
    "linear": Linear(),
    "gaussian_process": GaussianProcess(),
}


Rule = Callable[[Profile], bool]


def _always(table: Profile) -> bool:
    return True


@dataclass(frozen=True)
class BuiltIn:
    """A candidate that runs from `preset` up, on `tables` of a form, for which `rule` holds.

    With no preset it runs only when it is asked for by name.

    Attributes:
        with_few: The preset from which it runs on few labels, if that is another.
        sign: Below "best", it waits for the others' first results, and runs only if this holds.
        called: The learner in plain words, where the name of its class does not do.
        for_vectors: It is one of the few that help on an encoder's vectors. Nets join them only
            given many labels.
    """

    representation: str | None
    learner: Learner
    preset: str | None = "balanced"
    rule: Rule = _always
    with_few: str = ""
    sign: Sign | None = None
    tables: tuple[str, ...] = ("dense",)
    called: str = ""
    for_vectors: bool = False

    def first_preset(self, table: Profile) -> str | None:
        return self.with_few if self.with_few and has_few_labels(table) else self.preset

    def suits(self, table: Profile) -> bool:
        may_help = self.for_vectors or (
            isinstance(self.learner, Nets) and not has_few_labels(table)
        )
        return self.rule(table) and (may_help or not (table.encoded or table.mixed))

    @property
    def steady(self) -> bool:
        """Whether it does well on very few labels."""
        return isinstance(
            self.learner, Linear | GaussianProcess | ExtraTrees
        ) and self.representation not in ("leading_6", "derivative")

    @property
    def description(self) -> str:
        kind = type(self.learner).__name__
        learner = self.called or _LEARNER_NAMES.get(kind, kind)
        if self.representation in (None, "unclipped"):
            return learner
        return f"{learner} on {describe_representation(self.representation)}"


_LEARNER_NAMES = {
    "Linear": "Linear model",
    "GaussianProcess": "Gaussian process",
    "ExtraTrees": "Randomised trees",
    "Boosting": "Boosted trees",
    "Nets": "Neural nets",
    "PartialLeastSquares": "Partial least squares",
    "FilterRidge": "Ridge regressions over filters",
    "SquareRootTarget": "Square-root Gaussian process",
}
_SPARSE, _ANY = ("sparse",), ("dense", "sparse")


def is_wide(table: Profile) -> bool:
    return table.columns > 40


def is_narrow(table: Profile) -> bool:
    """Few enough columns to learn a length scale for each."""
    return table.columns <= 130


def _is_mixed(table: Profile) -> bool:
    return table.mixed


def has_few_labels(table: Profile) -> bool:
    """So few that kernels do about as well as nets, and much sooner."""
    return table.rows <= 500


def _long(table: Profile) -> bool:
    """Enough labels, and few enough columns, for deep nets on the columns themselves."""
    return table.rows > 1000 and table.columns <= 1000


def _wide_with_classes(table: Profile) -> bool:
    return is_wide(table) and table.classes > 0


def _spectra(table: Profile) -> bool:
    return table.spectral


def _spectra_with_a_number(table: Profile) -> bool:
    return table.spectral and not table.classes


def _affordable_trees(table: Profile) -> bool:
    """Boosting grows a tree for each class in each round."""
    trees = table.classes if table.classes > 2 else 1
    most = 150 if has_few_labels(table) and not table.sparse else 600
    return trees * table.columns <= most and trees * table.rows <= 60_000


def _lines_fail(skills: Mapping[str, float]) -> bool:
    """Where a row's sign means nothing, a linear model learns little."""
    return skills["linear"] <= 0.5 * max(0, *skills.values())


def _columns_matter(skills: Mapping[str, float]) -> bool:
    """Trees pick their columns, and the kernel on components cannot."""
    return skills["extra_trees"] >= skills["kernel"]


def _kernel(name: str | None, learner: Learner, preset: str, rule: Rule, **more: Any) -> BuiltIn:
    """A kernel solves on a bounded sample, so on many rows the other learners pass it."""
    return BuiltIn(name, learner, preset, lambda t: t.rows <= 6000 and rule(t), **more)


_SCALES = GaussianProcess(relevance=0.8)
_SOME_SCALES = GaussianProcess(relevance=0.5)

# In order of promise for the time they take, which matters under a time limit.
CANDIDATES: dict[str, BuiltIn] = {
    "linear": BuiltIn("standard", Linear(), "fast", for_vectors=True),
    "tf_idf_linear": BuiltIn("tf_idf", Linear(), "fast", tables=_SPARSE),
    "sparse_linear": BuiltIn(None, Linear(), "fast", tables=_SPARSE),
    "cosine_kernel": _kernel(
        None, GaussianProcess(), "fast", lambda t: t.embedded, for_vectors=True
    ),
    "slope_kernel": _kernel("slope_48", GaussianProcess(), "fast", _spectra),
    "snv_kernel": _kernel("snv_slope_48", GaussianProcess(), "fast", _spectra),
    "filter_ridge": BuiltIn(None, FilterRidge(), "fast", _spectra_with_a_number),
    "msc_ridge": BuiltIn("msc", FilterRidge(), "fast", _spectra_with_a_number),
    "vector_kernel": _kernel("vectors", GaussianProcess(), "fast", _is_mixed, for_vectors=True),
    "mixed_linear": BuiltIn("mixed", Linear(), "fast", _is_mixed, for_vectors=True),
    "column_kernel": _kernel("columns_first", _SCALES, "fast", _is_mixed, for_vectors=True),
    "column_trees": BuiltIn("columns_first", ExtraTrees(), "fast", _is_mixed, for_vectors=True),
    "topic_nets": BuiltIn("topics", _NOISY, "fast", tables=_SPARSE),
    "topic_kernel": _kernel("topics", GaussianProcess(), "balanced", _always, tables=_SPARSE),
    "kernel": _kernel("directions_48", GaussianProcess(), "fast", is_wide),
    "scaled_kernel": _kernel("standard", _SCALES, "fast", is_narrow),
    "extra_trees": BuiltIn("unclipped", ExtraTrees(), "fast", tables=_ANY),
    "mirror_nets": BuiltIn(
        "directions_100",
        MIRROR,
        "balanced",
        _wide_with_classes,
        sign=_lines_fail,
        called="Sign-blind nets",
    ),
    "whitened_kernel": _kernel("whitened", _SOME_SCALES, "fast", _always),
    "ranked_kernel": BuiltIn("gauss_rank", _SCALES, "fast", is_narrow),
    "wide_kernel": _kernel(
        "range", GaussianProcess(relevance=0.3), "fast", lambda t: not is_narrow(t)
    ),
    "leading_kernel": _kernel("leading_6", _SOME_SCALES, "fast", lambda t: t.columns > 20),
    "root_kernel": _kernel(
        "standard", SquareRootTarget(_SCALES), "fast", lambda t: t.skewed and is_narrow(t)
    ),
    "lightgbm": BuiltIn("unclipped", Boosting(), "fast", _affordable_trees, tables=_ANY),
    "derivative_kernel": _kernel("derivative", GaussianProcess(), "balanced", _spectra),
    "pls": BuiltIn("unclipped", PartialLeastSquares(), rule=_spectra_with_a_number),
    "screened_kernel": _kernel(
        "standard",
        Screened(_SCALES),
        "balanced",
        is_wide,
        sign=_columns_matter,
        called="Column-picking Gaussian process",
    ),
    "mixup_nets": BuiltIn(
        "directions_160",
        replace(MIXUP, input_noise=0.7, dropout=0.2),
        rule=_wide_with_classes,
        with_few="best",
        called="Row-mixing nets",
    ),
    "whitened_nets": BuiltIn(
        "whitened", replace(NETS, input_noise=0.2), "fast", with_few="balanced"
    ),
    "nets": BuiltIn(
        "standard",
        replace(NETS, input_noise=0.15, column_gates=2e-3),
        rule=lambda t: t.columns <= 1000,
        with_few="best",
    ),
    "periodic_nets": BuiltIn(
        "robust", _PERIODIC, rule=lambda t: t.columns <= 60, with_few="best", called="Periodic nets"
    ),
    "deep_nets": BuiltIn("standard", _DEEP, "fast", _long, called="Deep nets"),
    "decayed_nets": BuiltIn(
        "standard", replace(_DEEP, weight_decay=0.3), rule=_long, called="Restrained deep nets"
    ),
    "sparse_filtering_nets": BuiltIn("sparse_filtering", _NOISY, None),
    "autoencoder_nets": BuiltIn("autoencoder", _NOISY, None),
    "projected_nets": BuiltIn("random_projection", _NOISY, None),
}


@dataclass(frozen=True)
class Preset:
    """`effort` scales the schedules; self-training has `rounds` on at most `pool` rows."""

    folds: int
    effort: float
    rounds: int
    pool: int


PRESETS = {
    "fast": Preset(folds=4, effort=0.3, rounds=3, pool=2000),
    "balanced": Preset(folds=5, effort=1.0, rounds=5, pool=10_000),
    "best": Preset(folds=10, effort=1.5, rounds=8, pool=20_000),
}


def is_scarce(table: Profile) -> bool:
    """So few labels that only the steady candidates add more than noise and time."""
    return 0 < table.rare < 25 or (table.handful and has_few_labels(table))


def prior(name: str) -> float:
    """A candidate's share of the blend, up to a factor, before a few labels tilt it."""
    return 1.0 if name in ("cluster_student", "cosine_student") else 0.04
