"""The built-in candidates, each with its traits and its tuned defaults, and the presets."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from blindfit.learners.boosting import Boosting
from blindfit.learners.contract import Learner
from blindfit.learners.extra_trees import ExtraTrees
from blindfit.learners.gaussian_process import GaussianProcess
from blindfit.learners.linear import Linear
from blindfit.learners.nets import Nets
from blindfit.learners.spectra import FilterRidge, PartialLeastSquares
from blindfit.learners.views import WeighedViews
from blindfit.learners.wrappers import Screened, SquareRootTarget
from blindfit.problem.stand_ins import FEWEST_ROWS
from blindfit.search.profile import Profile
from blindfit.search.traits import CandidateSpec, Condition, always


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


def _nets_with_effort(nets: Nets, effort: float) -> Nets:
    return replace(
        nets,
        epochs=math.ceil(effort * nets.epochs),
        min_steps=math.ceil(effort * nets.min_steps),
        max_steps=nets.max_steps and math.ceil(effort * nets.max_steps),
    )


def _boosting_with_effort(trees: Boosting, effort: float) -> Boosting:
    rounds = math.ceil(effort * trees.rounds)
    return replace(trees, rounds=rounds, learning_rate=trees.learning_rate / effort)


def _kernel_with_effort(kernel: GaussianProcess, effort: float) -> GaussianProcess:
    if effort >= 1:
        return kernel
    iterations = math.ceil(effort * kernel.iterations)
    return replace(kernel, iterations=iterations, tuning_share=math.sqrt(effort))


# The families of candidates, with the traits that their members have in common.
_linear = partial(
    CandidateSpec, description="Linear model", suits_very_few_labels=True, shareable=True
)
_trees = partial(
    CandidateSpec,
    description="Randomised trees",
    suits_very_few_labels=True,
    shareable=True,
    with_effort=lambda trees, effort: replace(trees, trees=math.ceil(effort * trees.trees)),
    varied=lambda trees, a, b, c: replace(
        trees, column_power=min(1.0, trees.column_power * a**0.5)
    ),
)
_boosting = partial(
    CandidateSpec,
    description="Boosted trees",
    requires="lightgbm",
    with_effort=_boosting_with_effort,
    varied=lambda trees, a, b, c: replace(
        trees,
        column_share=min(1.0, trees.column_share * a),
        min_leaf_rows=round(trees.min_leaf_rows * b),
        random_splits=c > 1,
    ),
)
_nets = partial(
    CandidateSpec,
    description="Neural nets",
    on_vectors=lambda p: not p.few_labels,
    with_effort=_nets_with_effort,
    varied=lambda nets, a, b, c: replace(
        nets,
        input_noise=nets.input_noise * a**0.5,
        weight_decay=nets.weight_decay * b,
        learning_rate=nets.learning_rate * c,
    ),
)
_any_kernel = partial(
    CandidateSpec,
    description="Gaussian process",
    suits_very_few_labels=True,
    shareable=True,
    fewest_rows=FEWEST_ROWS,  # to make up its centres from
    with_effort=_kernel_with_effort,
)


def _kernel(
    representation: str | None,
    learner: Learner,
    preset: str | None = "balanced",
    when: Condition = always,
    **traits: Any,
) -> CandidateSpec:
    """A kernel solves on a bounded sample, so on many rows the other learners pass it."""
    return _any_kernel(
        representation, learner, preset, lambda p: p.rows <= 6000 and when(p), **traits
    )


def _mixed(profile: Profile) -> bool:
    return profile.mixed


def _long(profile: Profile) -> bool:
    """Enough labels, and few enough columns, for deep nets on the columns themselves."""
    return profile.rows > 1000 and profile.columns <= 1000


def _wide_with_classes(profile: Profile) -> bool:
    return profile.wide and profile.classes > 0


def _spectra(profile: Profile) -> bool:
    return profile.spectral


def _affordable_trees(profile: Profile) -> bool:
    """Boosting grows a tree for each class in each round."""
    trees = profile.classes if profile.classes > 2 else 1
    most = 150 if profile.few_labels and not profile.sparse else 600
    return trees * profile.columns <= most and trees * profile.rows <= 60_000


def _lines_fail(skills: Mapping[str, float]) -> bool:
    """Where a row's sign means nothing, a linear model learns little."""
    return skills["linear"] <= 0.5 * max(0, *skills.values())


_chemometric = partial(
    CandidateSpec,
    when=lambda p: p.spectral and not p.classes,
    description="Ridge regressions over filters",
    per_target=always,
)
_SPARSE, _ANY = ("sparse",), ("dense", "sparse")
_KERNEL, _SCALES = GaussianProcess(), GaussianProcess(relevance=0.8)
_SOME_SCALES = GaussianProcess(relevance=0.5)

# In order of promise for the time they take, which matters under a time limit.
CANDIDATES: dict[str, CandidateSpec] = {
    "linear": _linear("standard", Linear(), "fast", on_vectors=always),
    "tf_idf_linear": _linear("tf_idf", Linear(), "fast", forms=_SPARSE),
    "sparse_linear": _linear(None, Linear(), "fast", forms=_SPARSE),
    "cosine_kernel": _kernel(None, _KERNEL, "fast", lambda p: p.unit_rows, on_vectors=always),
    "text_views": CandidateSpec(
        None,
        WeighedViews(),
        "fast",
        lambda p: p.views,
        description="Gaussian process on several views of each text",
        on_vectors=always,
        suits_very_few_labels=True,
        shareable=True,
    ),
    "slope_kernel": _kernel("slope_48", _KERNEL, "fast", _spectra),
    "snv_kernel": _kernel("snv_slope_48", _KERNEL, "fast", _spectra),
    "filter_ridge": _chemometric(None, FilterRidge(), "fast"),
    "msc_ridge": _chemometric("msc", FilterRidge(), "fast"),
    "vector_kernel": _kernel("vectors", _KERNEL, "fast", _mixed, on_vectors=always),
    "mixed_linear": _linear("mixed", Linear(), "fast", _mixed, on_vectors=always),
    "column_kernel": _kernel("columns_first", _SCALES, "fast", _mixed, on_vectors=always),
    "column_trees": _trees("columns_first", ExtraTrees(), "fast", _mixed, on_vectors=always),
    "topic_nets": _nets("topics", _NOISY, "fast", forms=_SPARSE),
    "topic_kernel": _kernel("topics", _KERNEL, forms=_SPARSE),
    "kernel": _kernel("directions_48", _KERNEL, "fast", lambda p: p.wide),
    "scaled_kernel": _kernel("standard", _SCALES, "fast", lambda p: p.narrow),
    "extra_trees": _trees("unclipped", ExtraTrees(), "fast", forms=_ANY),
    "mirror_nets": _nets(
        "directions_100",
        MIRROR,
        when=_wide_with_classes,
        description="Sign-blind nets",
        needed_if=_lines_fail,
        sign_blind=True,
    ),
    "whitened_kernel": _kernel("whitened", _SOME_SCALES, "fast"),
    "ranked_kernel": _any_kernel(
        "gauss_rank", _SCALES, "fast", lambda p: p.narrow, per_target=always
    ),
    "wide_kernel": _kernel("range", GaussianProcess(relevance=0.3), None),
    "leading_kernel": _kernel(
        "leading_6", _SOME_SCALES, "fast", lambda p: p.columns > 20, suits_very_few_labels=False
    ),
    "root_kernel": _kernel(
        "standard",
        SquareRootTarget(_SCALES),
        "fast",
        lambda p: p.skewed and p.narrow,
        description="Square-root Gaussian process",
        suits_very_few_labels=False,
        shareable=False,
        with_effort=lambda root, effort: SquareRootTarget(
            _kernel_with_effort(root.learner, effort)
        ),
    ),
    "lightgbm": _boosting(
        "unclipped",
        Boosting(),
        "fast",
        _affordable_trees,
        forms=_ANY,
        per_target=lambda p: p.rows > 1000,
    ),
    "derivative_kernel": _kernel("derivative", _KERNEL, None),
    "pls": _chemometric(
        "unclipped", PartialLeastSquares(), None, description="Partial least squares"
    ),
    "screened_kernel": _kernel(
        "standard",
        Screened(_SCALES),
        None,
        description="Column-picking Gaussian process",
        with_effort=None,
    ),
    "mixup_nets": _nets(
        "directions_160",
        replace(MIXUP, input_noise=0.7, dropout=0.2),
        when=_wide_with_classes,
        preset_for_few_labels="best",
        description="Row-mixing nets",
    ),
    "whitened_nets": _nets(
        "whitened", replace(NETS, input_noise=0.2), "fast", preset_for_few_labels="balanced"
    ),
    "nets": _nets(
        "standard",
        replace(NETS, input_noise=0.15, column_gates=2e-3),
        when=lambda p: p.columns <= 1000,
        preset_for_few_labels="best",
    ),
    "periodic_nets": _nets(
        "robust",
        _PERIODIC,
        when=lambda p: p.columns <= 60,
        preset_for_few_labels="best",
        description="Periodic nets",
    ),
    "deep_nets": _nets("standard", _DEEP, "fast", _long, description="Deep nets", shareable=True),
    "decayed_nets": _nets(
        "standard", replace(_DEEP, weight_decay=0.3), when=_long, description="Restrained deep nets"
    ),
    "sparse_filtering_nets": _nets("sparse_filtering", _NOISY, None),
    "autoencoder_nets": _nets("autoencoder", _NOISY, None),
    "projected_nets": _nets("random_projection", _NOISY, None),
}


def _small(profile: Profile) -> bool:
    return profile.rows <= 1000 and profile.columns <= 400


# Sharing one fit between several targets leaves time for these. In their conditions, `classes`
# counts the targets that are classes, and `skewed` says that some number is never negative.
SHARED_ONLY: dict[str, CandidateSpec] = {
    "plain_linear": _linear("unclipped", Linear()),
    "step_kernel": _kernel("steps", _KERNEL, when=_small),
    "root_kernel": _kernel(
        "steps",
        _SCALES,
        when=lambda p: p.skewed and _small(p) and not p.wide,
        description="Square-root Gaussian process",
        on_roots=True,
    ),
    "mixup_nets": _nets(
        "standard",
        replace(MIXUP, hidden=(128, 128), dropout=0.2, input_noise=0.7),
        when=lambda p: _small(p) and _wide_with_classes(p),
        description="Row-mixing nets",
    ),
}
