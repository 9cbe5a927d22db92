"""What a labelling job knows so far, in sentences."""

from dataclasses import dataclass

from blindfit.findings.estimate import Estimate

COUNTS_ARE_GUESSES = (
    "No labelled row was drawn at random yet, so the counts are the model's guess. Label the rows "
    "from suggest(100, at_random=True)."
)
TABLE_HAS_GROWN = (
    "The table has grown since its random rows were drawn, so they are drawn again from all its "
    "rows. Every label still teaches the model."
)


@dataclass(frozen=True)
class RunningEstimate(Estimate):
    """An estimate during labelling, and what it rests on.

    Attributes:
        is_measured: False while the random rows are too few, and the value is a guess.
        n_random: The labelled rows that were drawn at random.
        n_skipped: Further rows that were drawn, and skipped. An accuracy's interval allows for
            the model being right on all of them, or on none.
    """

    is_measured: bool
    n_random: int
    n_skipped: int


def skipped_random_rows(n_skipped: int, n_random: int) -> str:
    return (
        f"{n_skipped:,} of the {n_skipped + n_random:,} rows drawn at random "
        f"{'was' if n_skipped == 1 else 'were'} skipped, so the score describes only rows like "
        "those that got a label. Label them, if need be with a class such as 'unclear'."
    )


def may_be_amounts(n_numbers: int) -> str:
    return (
        f"The labels are {n_numbers:,} different whole numbers, and are taken as classes. If they "
        "are amounts, give them as floats, or start with task='regression'."
    )


def rows_have_changed(n_labels: int) -> str:
    return (
        f"{n_labels:,} label(s) in the labels file are for rows that have changed or are not in X, "
        "and are not used. They stay in the file."
    )
