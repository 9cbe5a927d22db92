"""Whether a target's values are classes or amounts."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from blindfit.errors import InputError

Task = Literal["classification", "regression"]
_MOST_NUMBERED_CLASSES = 20


def guess_task(numbers: Sequence[float] | None, *, is_shown: bool) -> tuple[Task, str]:
    """The task and the reason for it, from the labels; None stands for labels that are text.

    A guess that `is_shown` to the user can be corrected, so it may be bold. A silent one keeps to
    simpler rules, and refuses where they leave a doubt.

    >>> guess_task([0, 1, 1, 2, 30], is_shown=True)
    ('regression', '4 different whole numbers in 5 rows')
    """
    if numbers is None:
        return "classification", "the labels are text"
    counts = Counter(numbers)
    count, rows = len(counts), len(numbers)
    if is_shown and count == 2:
        return "classification", "there are two values"
    if not all(float(number).is_integer() for number in counts):
        return "regression", "the values have fractions"
    few, reason = count <= _MOST_NUMBERED_CLASSES, f"{count:,} different whole numbers"
    if not is_shown:
        if few:
            return "classification", reason
        raise InputError(
            f"y holds {reason}, which could be classes or amounts. Give task='classification' or "
            "task='regression'."
        )
    numbered = min(counts) in (0, 1) and max(counts) - min(counts) + 1 == count
    even = max(counts.values()) <= 3.5 * rows / count
    are_classes = rows >= 3 * count and (few or (numbered and even))
    return "classification" if are_classes else "regression", f"{reason} in {rows:,} rows"
