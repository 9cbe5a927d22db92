"""Numbers, classes and decisions as the terminal shows them."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from blindfit.cli.terminal import section, show_table

if TYPE_CHECKING:
    from blindfit.model.class_table import ClassTable
    from blindfit.model.decision import Decision
    from blindfit.problem.estimate import Estimate

_MOST_CLASSES, _MOST_PAIRS = 12, 3


def figure(value: float, sign: str = "") -> str:
    return "" if math.isnan(value) else f"{value:{sign}#.4g}".rstrip(".")


def interval(low: float, high: float, sign: str = "") -> str:
    return "" if math.isnan(low) else f"{figure(low, sign)} to {figure(high, sign)}"


def percent(share: float) -> str:
    return f"{100 * share:.2g}%" if 0 < share < 0.01 else f"{share:.1%}"


def show_classes(table: "ClassTable") -> None:
    def cells(rate: "Estimate") -> list[str]:
        if math.isnan(rate.value):
            return ["-", ""]
        return [f"{rate.value:.0%}", f"{rate.low:.0%} to {rate.high:.0%}"]

    shown, n_classes = table.worst(_MOST_CLASSES), len(table.per_class)
    some = f"The {len(shown)} of {n_classes:,} classes that are found least often"
    mistakes = (
        f"{pair.label!r} taken for {pair.taken_for!r} ({pair.n_rows:,} of {pair.n_labels:,})"
        for pair in table.confused[:_MOST_PAIRS]
    )
    show_table(
        "Each class" if len(shown) == n_classes else some,
        ["class", ">labels", ">precision", ">95% interval", ">recall", ">95% interval"],
        ([str(c.label), f"{c.n_labels:,}", *cells(c.precision), *cells(c.recall)] for c in shown),
        [
            "Precision: how often the model is right when it names the class.",
            "Recall: how many of the class's rows it finds.",
            *([f"Commonest mistakes: {'; '.join(mistakes)}."] if table.confused else []),
        ],
    )


def show_decision(decision: "Decision", positive: object, title: str) -> None:
    def cells(found: "Estimate") -> list[str]:
        spelled = figure if found.metric == "cost" else percent
        return [
            found.metric,
            spelled(found.value),
            f"{spelled(found.low)} to {spelled(found.high)}",
        ]

    section("Decision", [decision.in_words(positive)])
    rows = ([*cells(found), meaning] for found, meaning in decision.figures(positive))
    show_table(title, ["figure", ">value", ">95% interval", ""], rows)


def classes_as_json(table: "ClassTable | None", decision: "Decision | None") -> dict[str, Any]:
    found = asdict(table) if table else {"per_class": None, "confused": None}
    return found | {"decision": decision and asdict(decision)}
