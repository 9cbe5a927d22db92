"""Which candidates are fitted once for all targets, and which for each."""

from dataclasses import replace

from blindfit.learners.extra_trees import ExtraTrees
from blindfit.learners.gaussian_process import GaussianProcess
from blindfit.learners.linear import Linear
from blindfit.learners.together import Together
from blindfit.search.candidate import Candidate
from blindfit.search.catalogue import CANDIDATES, MIXUP, BuiltIn, is_wide
from blindfit.search.contender import Contender
from blindfit.search.profile import Profile
from blindfit.search.selection import can_run, with_effort
from blindfit.search.state import Search

_MANY_ROWS = 1000
_MIXUP = replace(MIXUP, hidden=(128, 128), dropout=0.2)
_SHARED_KINDS = (Linear, GaussianProcess, ExtraTrees)


def _few(table: Profile) -> bool:
    return table.rows <= _MANY_ROWS and not table.sparse


def _stepped(table: Profile) -> bool:
    return _few(table) and table.columns <= 400


def _wide_classes(table: Profile) -> bool:
    return table.classes > 0 and _stepped(table) and is_wide(table)


# Sharing leaves time for these. In the rules, `classes` counts the targets that are classes, and
# `skewed` says that some number is never negative.
_MORE: dict[str, BuiltIn] = {
    "plain_linear": BuiltIn("unclipped", Linear(), rule=lambda t: not t.sparse),
    "step_kernel": BuiltIn("steps", GaussianProcess(), rule=_stepped),
    "leafy_trees": BuiltIn(
        "unclipped",
        ExtraTrees(trees=100, column_power=0.5, min_leaf_rows=2),
        rule=lambda t: _few(t) and t.columns > 10,
        called="Randomised trees with larger leaves",
    ),
    "root_kernel": BuiltIn(
        "steps",
        GaussianProcess(relevance=0.8),
        rule=lambda t: t.skewed and _stepped(t) and t.columns <= 40,
        called="Square-root Gaussian process",
    ),
    "mixup_nets": BuiltIn(
        "standard", replace(_MIXUP, input_noise=0.7), rule=_wide_classes, called="Row-mixing nets"
    ),
    "step_nets": BuiltIn("steps", _MIXUP, rule=_wide_classes, called="Row-mixing nets"),
}


def shared_contenders(search: Search, table: Profile) -> list[Contender]:
    """Those of the preset's `search.contenders` that can be shared, and some more."""
    found = [
        (contender.candidate, contender.description)
        for contender in search.contenders
        if isinstance(contender.candidate.learner, _SHARED_KINDS)
        or contender.candidate.name == "deep_nets"
    ]
    for name, entry in _MORE.items() if found else ():
        if can_run(entry.learner, search) and entry.rule(table) and not table.mixed:
            learner = with_effort(entry.learner, search.preset.effort)
            found.append((Candidate(name, entry.representation, learner), entry.description))
    return [
        Contender(
            Candidate(
                f"shared_{each.name}",
                each.representation,
                Together(each.learner, on_roots=each.name.startswith("root_")),
            ),
            f"{description}, for all targets",
        )
        for each, description in found
    ]


def runs_alone(name: str, table: Profile, known_share: float) -> bool:
    """Whether the preset's candidate `name` is also worth its time for each single target."""
    entry = CANDIDATES[name]
    if isinstance(entry.learner, _SHARED_KINDS):
        # Where most cells are filled in, the shared ones learn mostly from guesses.
        return name == "ranked_kernel" or (known_share < 0.75 and entry.steady)
    is_for_spectra = table.spectral and not entry.suits(replace(table, spectral=False))
    return is_for_spectra or (name == "lightgbm" and table.rows > _MANY_ROWS)
