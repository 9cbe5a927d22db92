"""The learners that the pool teaches, with their tuned defaults."""

from dataclasses import dataclass, replace

from blindfit.learners.absorbing_walk import AbsorbingWalk
from blindfit.learners.contract import Learner
from blindfit.learners.contrast import Contrast
from blindfit.learners.extra_trees import ExtraTrees
from blindfit.learners.nets import Nets
from blindfit.learners.shaped_kernel import ShapedKernel
from blindfit.search.catalogue import CANDIDATES, MIXUP, NETS, is_narrow, is_wide
from blindfit.search.profile import Profile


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
    "cosine_student": "Kernel on the vectors' directions, self-trained",
    "cluster_student": "Nets taught by clusters of similar rows",
    "walk": "Walks from the rare rows to similar ones",
    "contrast": "Linear model against the unlabelled rows",
    "tree_student": "Randomised trees, self-trained",
    "shape_student": "Kernel shaped like the rare class",
}


def students(table: Profile, best_nets: str | None) -> list[Student]:
    """`best_nets` names the best of the candidates that teach."""
    wide, well_taught = is_wide(table), table.rows > 500
    smoothed = replace(NETS, hidden=(128, 128, 128), input_noise=0.25, mixup=0.4, weight_decay=0.1)
    space = "topics" if table.sparse else "directions_48" if wide else "whitened"
    chosen = [Student("graph_student", space, smoothed, power=3.0, rounds=0.5, graph=True)]
    if wide and not table.sparse:
        nets = replace(MIXUP, hidden=(192, 128, 128), activation="silu") if well_taught else MIXUP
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
    stores_rows: bool = False

    @property
    def description(self) -> str:
        return STUDENTS[self.name]


def rare_learners(table: Profile, rare: int) -> list[RareLearner]:
    space = "topics" if table.sparse else "directions_48" if is_wide(table) else "standard"
    trees = ExtraTrees(trees=25, column_power=0.5, min_leaf_rows=2)
    return [
        RareLearner("walk", space, AbsorbingWalk(rare), graph=True, stores_rows=True),
        RareLearner("contrast", "unclipped", Contrast(rare), 1500),
        RareLearner(
            "tree_student",
            "gauss_rank" if is_narrow(table) else "unclipped",
            trees,
            1200,
            taught=True,
            emphasis=3.0,
        ),
        RareLearner("shape_student", space, ShapedKernel(rare), 450, taught=True, stores_rows=True),
    ]
