"""Every built-in representation, learner, candidate and preset: all tuned defaults are here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection

from blindfit.errors import InputError
from blindfit.features.autoencoder import DenoisingAutoencoder
from blindfit.features.derivative import Derivative
from blindfit.features.gauss_rank import GaussRank
from blindfit.features.scaling import RobustStandardizer
from blindfit.features.sparse_filtering import SparseFiltering
from blindfit.features.term_weights import TermWeights
from blindfit.features.topics import Topics
from blindfit.features.whitening import Whitening
from blindfit.learners.absorbing_walk import AbsorbingWalk
from blindfit.learners.boosting import Boosting
from blindfit.learners.contract import Learner
from blindfit.learners.contrast import Contrast
from blindfit.learners.extra_trees import ExtraTrees
from blindfit.learners.gaussian_process import GaussianProcess
from blindfit.learners.linear import Linear
from blindfit.learners.nets import Nets
from blindfit.learners.partial_least_squares import PartialLeastSquares
from blindfit.learners.screening import Screened
from blindfit.learners.shaped_kernel import ShapedKernel
from blindfit.learners.transformed_target import SquareRootTarget
from blindfit.search.profile import Profile

_STANDARD = RobustStandardizer(scale="std")
_UNCLIPPED = RobustStandardizer(scale="std", soft_clip=False)
_RANGE = RobustStandardizer(scale="range")
_RANKED = (GaussRank(), _STANDARD)
# One decomposition, from which each whitening takes its own count and exponent.
_COMPONENTS = (_UNCLIPPED, Whitening(n_components=160, exponent=0.0))

REPRESENTATIONS: dict[str, Any] = {
    "standard": _STANDARD,
    "unclipped": _UNCLIPPED,
    "robust": RobustStandardizer(),
    "range": _RANGE,
    "gauss_rank": make_pipeline(*_RANKED),
    "leading_6": make_pipeline(*_COMPONENTS, Whitening(n_components=6, exponent=0.0)),
    "whitened": make_pipeline(*_COMPONENTS, Whitening(n_components=32, exponent=0.4)),
    "directions_100": make_pipeline(
        *_COMPONENTS, Whitening(n_components=100, exponent=0.35, normalize=True)
    ),
    "directions_160": make_pipeline(
        *_COMPONENTS, Whitening(n_components=160, exponent=0.2, normalize=True)
    ),
    "directions_48": make_pipeline(
        _RANGE, Whitening(n_components=48, exponent=0.2, normalize=True)
    ),
    "range_160": make_pipeline(_RANGE, Whitening(n_components=160, exponent=0.1, normalize=True)),
    "angles_48": Whitening(n_components=48, exponent=0.2, normalize=True),
    "angles_160": Whitening(n_components=160, exponent=0.1, normalize=True),
    "derivative": make_pipeline(Derivative(), _UNCLIPPED),
    "sparse_filtering": make_pipeline(
        *_COMPONENTS, Whitening(exponent=0.35), SparseFiltering(256, max_iter=50), _STANDARD
    ),
    "autoencoder": make_pipeline(*_RANKED, DenoisingAutoencoder((128, 128), max_epochs=10), _RANGE),
    "random_projection": make_pipeline(_STANDARD, GaussianRandomProjection(64), _STANDARD),
    "tf_idf": TermWeights(),
    "topics": make_pipeline(
        TermWeights(), Topics(), Whitening(n_components=100, exponent=0.0, normalize=True)
    ),
}
_DESCRIPTIONS = {
    "standard": "standardised columns",
    "unclipped": "the columns as they are",
    "robust": "robustly scaled columns",
    "range": "columns scaled by range",
    "gauss_rank": "ranked columns",
    "leading_6": "6 principal components",
    "whitened": "32 principal components",
    "directions_48": "48 components, rows normalised",
    "directions_100": "100 components, rows normalised",
    "directions_160": "160 components, rows normalised",
    "range_160": "160 components by range, rows normalised",
    "angles_48": "48 components of the vectors",
    "angles_160": "160 components of the vectors",
    "derivative": "the spectrum's slope",
    "sparse_filtering": "sparse filters",
    "autoencoder": "an autoencoder's features",
    "random_projection": "random mixtures of the columns",
    "tf_idf": "TF-IDF weights",
    "topics": "100 topics",
}

_NETS = Nets(
    hidden=(128, 128),
    learning_rate=0.01,
    weight_decay=0.3,
    epochs=60,
    min_steps=250,
    max_steps=2000,
)
_NOISY = replace(_NETS, input_noise=0.3, dropout=0.1)
_MIXUP = replace(
    _NETS, hidden=(192, 128), activation="relu", input_noise=0.4, mixup=0.5, weight_decay=0.1
)
_MIRROR = replace(
    _NETS,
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
    """A candidate that runs from `preset` up, on `tables` of a form, for which `suits` holds.

    With no preset it runs only when it is asked for by name. `teaches` marks nets whose
    representation and settings the self-trained student may inherit. `called` is the learner in
    plain words, where the name of its class does not do.
    """

    representation: str | None
    learner: Learner
    preset: str | None = "balanced"
    suits: Rule = _always
    teaches: bool = False
    tables: tuple[str, ...] = ("dense",)
    called: str = ""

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
    "SquareRootTarget": "Square-root Gaussian process",
}
_SPARSE, _ANY = ("sparse",), ("dense", "sparse")


def _wide(table: Profile) -> bool:
    return table.columns > 40


def _narrow(table: Profile) -> bool:
    """Few enough columns to learn a length scale for each."""
    return table.columns <= 130


def _long(table: Profile) -> bool:
    """Enough labels, and few enough columns, for deep nets on the columns themselves."""
    return table.rows > 1000 and table.columns <= 1000


def _wide_with_classes(table: Profile) -> bool:
    return _wide(table) and table.classes > 0


def _affordable_trees(table: Profile) -> bool:
    """Boosting grows a tree for each class in each round."""
    trees = table.classes if table.classes > 2 else 1
    return trees * table.columns <= 600 and trees * table.rows <= 60_000


def _kernel(name: str | None, learner: Learner, preset: str, suits: Rule, **more: Any) -> BuiltIn:
    """A kernel solves on a bounded sample, so on many rows the other learners pass it."""
    return BuiltIn(name, learner, preset, lambda t: t.rows <= 6000 and suits(t), **more)


_SCALES = GaussianProcess(relevance=0.8)
_SOME_SCALES = GaussianProcess(relevance=0.5)

# In order of promise for the time they take, which matters under a time limit.
CANDIDATES: dict[str, BuiltIn] = {
    "linear": BuiltIn("standard", Linear(), "fast"),
    "tf_idf_linear": BuiltIn("tf_idf", Linear(), "fast", tables=_SPARSE),
    "sparse_linear": BuiltIn(None, Linear(), "fast", tables=_SPARSE),
    "cosine_kernel": _kernel(None, GaussianProcess(), "fast", lambda t: t.embedded),
    "cosine_linear": BuiltIn(None, Linear(), "fast", lambda t: t.embedded),
    "topic_nets": BuiltIn("topics", _NOISY, "fast", teaches=True, tables=_SPARSE),
    "topic_kernel": _kernel("topics", GaussianProcess(), "balanced", _always, tables=_SPARSE),
    "kernel": _kernel("directions_48", GaussianProcess(), "fast", _wide),
    "scaled_kernel": _kernel("standard", _SCALES, "fast", _narrow),
    "extra_trees": BuiltIn("unclipped", ExtraTrees(), "fast", tables=_ANY),
    "mirror_nets": BuiltIn(
        "directions_100",
        _MIRROR,
        "balanced",
        _wide_with_classes,
        teaches=True,
        called="Sign-blind nets",
    ),
    "whitened_kernel": _kernel("whitened", _SOME_SCALES, "fast", _always),
    "ranked_kernel": BuiltIn("gauss_rank", _SCALES, "fast", _narrow),
    "wide_kernel": _kernel("range", GaussianProcess(relevance=0.3), "fast", _wide),
    "leading_kernel": _kernel("leading_6", _SOME_SCALES, "fast", lambda t: t.columns > 20),
    "root_kernel": _kernel(
        "standard", SquareRootTarget(_SCALES), "fast", lambda t: t.skewed and _narrow(t)
    ),
    "lightgbm": BuiltIn("unclipped", Boosting(), "fast", _affordable_trees, tables=_ANY),
    "derivative_kernel": _kernel("derivative", GaussianProcess(), "balanced", lambda t: t.spectral),
    "pls": BuiltIn(
        "unclipped", PartialLeastSquares(), suits=lambda t: t.spectral and not t.classes
    ),
    "screened_kernel": _kernel(
        "standard", Screened(_SCALES), "balanced", _wide, called="Column-picking Gaussian process"
    ),
    "mixup_nets": BuiltIn(
        "directions_160",
        replace(_MIXUP, input_noise=0.7, dropout=0.2),
        suits=_wide_with_classes,
        called="Row-mixing nets",
    ),
    "whitened_nets": BuiltIn("whitened", replace(_NETS, input_noise=0.2), "fast", teaches=True),
    "nets": BuiltIn(
        "standard",
        replace(_NETS, input_noise=0.15, column_gates=2e-3),
        suits=lambda t: t.columns <= 1000,
        teaches=True,
    ),
    "periodic_nets": BuiltIn(
        "robust", _PERIODIC, suits=lambda t: t.columns <= 60, called="Periodic nets"
    ),
    "deep_nets": BuiltIn("standard", _DEEP, "fast", _long, called="Deep nets"),
    "decayed_nets": BuiltIn(
        "standard", replace(_DEEP, weight_decay=0.3), suits=_long, called="Restrained deep nets"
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
    "fast": Preset(folds=5, effort=0.3, rounds=3, pool=3000),
    "balanced": Preset(folds=5, effort=1.0, rounds=10, pool=10_000),
    "best": Preset(folds=10, effort=1.5, rounds=12, pool=20_000),
}


@dataclass(frozen=True)
class Student:
    """Nets taught by pseudo-labels, which are the teacher's probabilities raised to `power`.

    With `graph`, they are first smoothed over neighbouring rows. `rounds` is this student's share
    of the preset's rounds, and `first_share` the share of the rows that it starts with.
    """

    name: str
    representation: str | None
    nets: Nets
    power: float = 2.0
    rounds: float = 1.0
    first_share: float = 0.65
    graph: bool = False


STUDENTS = {
    "student": "The best nets, self-trained on the unlabelled rows",
    "graph_student": "Nets self-trained along similar rows",
    "mixup_student": "Row-mixing nets, self-trained",
    "cluster_student": "Nets taught by clusters of similar rows",
    "walk": "Walks from the rare rows to similar ones",
    "contrast": "Linear model against the unlabelled rows",
    "tree_student": "Randomised trees, self-trained",
    "shape_student": "Kernel shaped like the rare class",
}


def students(table: Profile, best_nets: str | None) -> list[Student]:
    """`best_nets` names the best of the candidates that teach."""
    wide, well_taught = _wide(table), table.rows > 500
    smoothed = replace(_NETS, hidden=(128, 128, 128), input_noise=0.25, mixup=0.4, weight_decay=0.1)
    space = "topics" if table.sparse else "directions_48" if wide else "whitened"
    chosen = [Student("graph_student", space, smoothed, power=3.0, rounds=0.5, graph=True)]
    if wide and not table.sparse:
        nets = replace(_MIXUP, hidden=(192, 128, 128), activation="silu") if well_taught else _MIXUP
        chosen.append(Student("mixup_student", "directions_160", nets, power=1.5, rounds=0.5))
    if best_nets is not None:
        model = CANDIDATES[best_nets]
        assert isinstance(model.learner, Nets)
        chosen.insert(0, Student("student", model.representation, model.learner))
    return [_trusting(s) if well_taught and not s.graph else s for s in chosen]


def _trusting(student: Student) -> Student:
    """A teacher with many labels is worth copying on every row, its doubts included."""
    nets = replace(student.nets, mixup=student.nets.mixup or 0.3)
    return replace(student, nets=nets, power=1.5, first_share=1.0)


def student_steps(table: Profile, last_round: bool) -> int:
    """More labels give better pseudo-labels, which are worth learning for longer."""
    return min(max(750 if last_round else 300, table.rows), 1000)


def is_scarce(table: Profile) -> bool:
    """So few labels that only the steady candidates add more than noise and time."""
    return 0 < table.rare < 25 or (table.handful and table.rows <= 500)


def prior(name: str) -> float:
    """A candidate's share of the blend, up to a factor, before a handful of labels tilts it."""
    return 1.0 if name == "cluster_student" else 0.04


@dataclass(frozen=True)
class GraphLesson:
    """The representations of the graph and of its kernel, and the nets that they teach."""

    near: str
    features: str
    representation: str
    nets: Nets
    learns_distances: bool = True


def graph_lesson(table: Profile, effort: float) -> GraphLesson:
    steps = round(750 * max(effort, 0.5))
    nets = replace(_MIXUP, min_steps=steps, max_steps=steps)
    if table.sparse:
        return GraphLesson("topics", "topics", "topics", nets)
    if table.columns < 10:  # Rows of one length would lose too much.
        nets = replace(nets, input_noise=0.05, mixup=0.0)
        return GraphLesson("standard", "standard", "standard", nets, learns_distances=False)
    if table.embedded:
        return GraphLesson("angles_48", "angles_160", "angles_160", nets)
    return GraphLesson("directions_48", "range_160", "range_160", nets)


@dataclass(frozen=True)
class RareLearner:
    """A learner of a rare class that takes `n_common` rows of the pool for the other class.

    If it is `taught`, it also takes the rows that the blend ranks highest for the rare one. Rows
    of the rare class count `emphasis` times.
    """

    name: str
    representation: str
    learner: Learner
    n_common: int = 0
    taught: bool = False
    emphasis: float = 1.0
    graph: bool = False
    stores_rows: bool = False

    @property
    def description(self) -> str:
        return STUDENTS[self.name]


def rare_learners(table: Profile, rare: int) -> list[RareLearner]:
    space = "topics" if table.sparse else "directions_48" if _wide(table) else "standard"
    trees = ExtraTrees(trees=25, column_power=0.5, min_leaf_rows=2)
    return [
        RareLearner("walk", space, AbsorbingWalk(rare), graph=True, stores_rows=True),
        RareLearner("contrast", "unclipped", Contrast(rare), 1500),
        RareLearner(
            "tree_student",
            "gauss_rank" if _narrow(table) else "unclipped",
            trees,
            1200,
            taught=True,
            emphasis=3.0,
        ),
        RareLearner("shape_student", space, ShapedKernel(rare), 450, taught=True, stores_rows=True),
    ]


def describe_representation(name: str) -> str:
    return _DESCRIPTIONS.get(name, name)


def find_representation(representation: Any) -> Any:
    """The transformer that a built-in name stands for; anything else is returned as it is."""
    if isinstance(representation, str) and representation not in REPRESENTATIONS:
        raise InputError(
            f"There is no representation {representation!r}. Use one of "
            f"{', '.join(REPRESENTATIONS)}."
        )
    return REPRESENTATIONS[representation] if isinstance(representation, str) else representation
