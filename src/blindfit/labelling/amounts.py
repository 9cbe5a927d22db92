"""A number as a person types it, and as the page shows it."""

import math
import re
import unicodedata
from collections.abc import Iterable

from blindfit.errors import InputError
from blindfit.labelling.source import label_text
from blindfit.tables.cells import shown

_PLAIN = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
# Groups of three digits, or of two as in India; a decimal mark must be another mark.
_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([ ',.])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,](\d+))?")
_LOOKALIKES = str.maketrans("\u2212\u2019", "-'")


class TwoMeaningsError(InputError):
    """`readings` holds each meaning, with a spelling that has no other."""

    def __init__(self, text: str, numbers: list[float]) -> None:
        super().__init__(f"{shown(text)} has two meanings.")
        self.readings = [(label_text(number), f"{number:.4f}") for number in numbers]


def typed_amount(text: str, others: Iterable[str]) -> str:
    """The label that `text` means. The other labels' sizes may tell 23.900 from 23,900.

    >>> typed_amount("1,234.5", []), typed_amount("23.900", ["18000", "41500"])
    ('1234.5', '23900')
    """
    typed = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES).strip()
    numbers = [float(typed.replace(",", "."))] if _PLAIN.fullmatch(typed) else []
    if grouped := _GROUPED.fullmatch(typed):
        numbers.append(float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"))
    if not numbers or abs(numbers[-1]) > 1e100:
        raise InputError(f"{shown(text.strip())} is not a number.")
    if len(numbers) == 1:
        return label_text(numbers[0])
    sizes = [_size(number) for number in map(float, others) if number]
    if sizes:
        low, high = min(sizes), max(sizes)
        (near, number), (far, _) = sorted(
            (max(low - _size(number), _size(number) - high, 0), number) for number in numbers
        )
        if near <= 1 <= far - near:
            return label_text(number)
    raise TwoMeaningsError(typed, numbers)


def rounded(value: float, error: float) -> float:
    """To the place of the error's second digit.

    >>> rounded(1013.2718, 1.04), rounded(23871.3, 1500)
    (1013.3, 23900.0)
    """
    error = max(error, 1e-9 * abs(value))
    return round(value, 1 - math.floor(_size(error))) + 0.0 if error else 0.0


def _size(number: float) -> float:
    return math.log10(abs(number))
