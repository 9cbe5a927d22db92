"""The learners that the pool teaches, with their tuned defaults."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from blindfit.learners.absorbing_walk import AbsorbingWalk
from blindfit.learners.contract import Learner
from blindfit.learners.contrast import Contrast
from blindfit.learners.extra_trees import ExtraTrees
from blindfit.learners.nets import Nets
from blindfit.learners.shaped_kernel import ShapedKernel
from blindfit.search.catalogue import (
    MIRROR,
    MIXUP,
    NETS,
    Preset,
    has_few_labels,
    is_narrow,
    is_wide,
)
from blindfit.search.profile import Profile


@dataclass(frozen=True)
class Student:
    """Nets taught by pseudo-labels, which are the teacher's probabilities raised to `power`.

    With `graph`, they are first smoothed over neighbouring rows. `cycles` has the steps of each
    round, and `first_share` is the share of the rows that it starts with.
    """

    name: str
    representation: str | None
    nets: Nets
    cycles: tuple[int, ...]
    power: float = 1.5
    first_share: float = 0.65
    graph: bool = False


STUDENTS = {
    "student": "Sign-blind nets, self-trained",
    "graph_student": "Nets self-trained along similar rows",
    "mixup_student": "Row-mixing nets, self-trained",
    "cosine_student": "Kernel on the vectors' directions, self-trained",
    "cluster_student": "Nets taught by clusters of similar rows",
    "walk": "Walks from the rare rows to similar ones",
    "contrast": "Linear model against the unlabelled rows",
    "tree_student": "Randomised trees, self-trained",
    "shape_student": "Kernel shaped like the rare class",
}


def students(table: Profile, preset: Preset, shares: Mapping[str, float]) -> list[Student]:
    """`shares` are the candidates' weights in the blend that teaches."""
    wide, few = is_wide(table), has_few_labels(table)
    # More labels give better pseudo-labels, which are worth learning for longer.
    steps = preset.effort * min(max(table.rows / 3, 100), 330)
    cycles = (*[math.ceil(steps)] * (preset.rounds - 1), math.ceil(3.5 * steps))
    smoothed = replace(NETS, hidden=(128, 128, 128), input_noise=0.25, mixup=0.4, weight_decay=0.1)
    space = "topics" if table.sparse else "directions_48" if wide else "whitened"
    chosen = [Student("graph_student", space, smoothed, cycles, power=3.0, graph=True)]
    space, nets = "topics" if table.sparse else "directions_160", MIXUP
    if not wide:
        space, nets = "standard", replace(NETS, input_noise=0.15, mixup=0.3)
    elif not few:
        nets = replace(MIXUP, hidden=(192, 128, 128), activation="silu")
    # A teacher with many labels is worth copying on every row, its doubts included.
    chosen.append(Student("mixup_student", space, nets, cycles, first_share=0.65 if few else 1.0))
    sign_blind = shares.get("mirror_nets", 0) + shares.get("student", 0)
    if sign_blind >= max(shares.values()):
        nets = replace(MIRROR, mixup=0.3, input_noise=0.45)
        mirror = Student("student", "directions_100", nets, cycles * 2, first_share=1.0)
        chosen = [mirror] if sign_blind >= 0.5 else [mirror, *chosen]
    if table.timed:  # The graph would carry what it learns through later rows.
        return [student for student in chosen if not student.graph]
    return chosen[:1] if preset.effort < 1 and few and is_narrow(table) else chosen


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
    nets = replace(MIXUP, min_steps=steps, max_steps=steps)
    if table.sparse:
        return GraphLesson("topics", "topics", "topics", nets)
    if table.columns < 10:  # Rows of one length would lose too much.
        nets = replace(nets, input_noise=0.05, mixup=0.0)
        return GraphLesson("standard", "standard", "standard", nets, learns_distances=False)
    if table.mixed:
        return GraphLesson("mixed_48", "mixed_160", "mixed_160", nets)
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

    @property
    def description(self) -> str:
        return STUDENTS[self.name]


def rare_learners(table: Profile, rare: int) -> list[RareLearner]:
    space = "topics" if table.sparse else "directions_48" if is_wide(table) else "standard"
    trees = ExtraTrees(trees=25, column_power=0.5, min_leaf_rows=2)
    return [
        RareLearner("walk", space, AbsorbingWalk(rare), graph=True),
        RareLearner("contrast", "unclipped", Contrast(rare), 1500),
        RareLearner(
            "tree_student",
            "gauss_rank" if is_narrow(table) else "unclipped",
            trees,
            1200,
            taught=True,
            emphasis=3.0,
        ),
        RareLearner("shape_student", space, ShapedKernel(rare), 450, taught=True),
    ]
