"""A fit's plans as plain data, and in plain words."""

from dataclasses import dataclass
from typing import Any

from blindfit.findings.blocks import Section

TRAITS = {
    "rare": "One class is rare.",
    "handful": "Each class has only a handful of labels.",
    "chosen": "The labelled rows seem harder than the others, as suggested rows are.",
    "named": "The classes' names give a first guess.",
    "hinted": "Hints teach on the unlabelled rows, and help on new rows that have them.",
    "timed": "Each fold trains on earlier rows and scores later ones.",
    "sparse": "The table is sparse.",
    "spectral": "The columns are points along a spectrum.",
    "vectors": "The rows are an encoder's vectors.",
    "mixed": "Texts or pictures stand beside other columns.",
}
_BLENDS = {
    "mean": "a weighted mean, with weights chosen on the held-out predictions",
    "log_odds": "a sum of log odds, with weights that the labels tilt away from equal ones",
}
_ESTIMATES = {
    "held_out": "Estimate the {metric} on new rows from the held-out labelled rows.",
    "random_rows": "Estimate the {metric} on new rows from the rows that were drawn at random.",
    "chosen_rows": "Only guess the {metric} on new rows: the labelled rows are no random sample.",
    "from_pool": "Only guess the {metric} on new rows, from the model's confidence on the "
    "unlabelled rows: the labelled ones are no random sample.",
    "none": "Give no estimate: no label can be spared to test on.",
}


@dataclass(frozen=True, repr=False)
class Outline:
    """What a fit would do. Print it, or read it as plain data.

    Attributes:
        shared: The candidates that are fitted once for all targets, if there are several.
        targets: For each target its counts, candidates, students, blend and kind of estimate.
    """

    shared: list[dict[str, Any]]
    targets: list[dict[str, Any]]

    def sections(self) -> list[Section]:
        found = []
        if self.shared:
            found.append(Section("Plan for all targets", ["Train once:", *_lines(self.shared)]))
        for own in self.targets:
            heading = "Plan" if own["target"] is None else f"Plan for {own['target']!r}"
            found.append(Section(heading, _steps(own, bool(self.shared))))
        return found

    def __repr__(self) -> str:
        return "\n\n".join("\n  ".join([each.title, *each.lines]) for each in self.sections())


def _steps(own: dict[str, Any], has_shared: bool) -> list[str]:
    rows = f"Learn from {own['n_labelled']:,} labelled rows"
    if own["n_unlabeled"]:
        some = f"{own['n_pool']:,} of the " * (own["n_pool"] < own["n_unlabeled"])
        rows += f" and {some}{own['n_unlabeled']:,} unlabelled ones"
    lines = [f"{rows}.", *(TRAITS[trait] for trait in own["traits"])]
    if own["candidates"]:
        compared = f" in {own['n_folds']} folds, and compare by {own['compared_by']}"
        lines += [f"Train{compared if own['n_folds'] else ''}:", *_lines(own["candidates"])]
    if own["students"]:
        start = "Then train" if own["candidates"] else "Train"
        lines += [f"{start} these on the unlabelled rows too:", *_lines(own["students"])]
    elif own["n_pool"]:
        lines.append("The unlabelled rows serve only to prepare the columns.")
    if own["refines"]:
        lines.append("Spend the time that is left on further seeds and settings.")
    pull = ", and pulled toward those that suit all targets" * own["pools_weights"]
    lines.append(f"Blend them{' and the shared ones' * has_shared}: {_BLENDS[own['blend']]}{pull}.")
    return [*lines, _ESTIMATES[own["estimate"]].format(metric=own["metric"]), *own["notices"]]


def _lines(candidates: list[dict[str, Any]]) -> list[str]:
    return [
        (
            f"- {each['description']} ({each['name']})"
            if each["description"]
            else f"- {each['name']}"
        )
        + ", if the first results call for it" * each["waits"]
        for each in candidates
    ]
