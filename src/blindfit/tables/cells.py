"""What one cell means: missing, a number or a category's level."""

import math
import re
import unicodedata
from datetime import time, timedelta
from decimal import Decimal
from numbers import Real

import numpy as np

from blindfit.errors import InputError

# Missing in a column of numbers or dates. In a column of words, "NA" or "none" is a level.
MISSING_SPELLINGS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "missing", "<na>", "\\n"}
    | {"?", ".", "..", "-", "--", "---", "\u2013", "\u2014", "(blank)", "(null)"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"}
    | {"#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!", "#error!"}
    | {"#getting_data", "#python!", "#external!", "#timeout!"}
)
TRUTH = {"true": 1.0, "false": 0.0}
_WHOLE_WITH_ZEROS = re.compile(r"(-?\d+)[.,]0+")


class CellError(InputError):
    """A bad cell. A file reader catches it to give the file's own line in place of `row`."""

    def __init__(self, column: str, row: int, problem: str) -> None:
        super().__init__(column, row, problem)
        self.column, self.row, self.problem = column, row, problem

    def __str__(self) -> str:
        return f"Column {self.column!r}, row {self.row} (counting from 0): {self.problem}"

    def at(self, place: str) -> InputError:
        return InputError(f"{place}, column {self.column!r}: {self.problem}")


class CellTypeError(CellError, TypeError):
    """A cell that holds some other Python object."""


def shown(value: object) -> str:
    """A user's value for a message: quoted, escaped and short."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 60 else text[:57] + "..."


def is_missing(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.floating | Decimal):
        return math.isnan(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return bool(np.isnat(value))
    # By name, so that pandas need not be imported.
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_spelled_missing(value: object) -> bool:
    if isinstance(value, str):
        return value.strip().lower() in MISSING_SPELLINGS
    return is_missing(value)


def as_number(value: object) -> float | None:
    """The cell as a number, NaN if it is missing, None if it is something else."""
    if is_spelled_missing(value):
        return math.nan
    if isinstance(value, str):
        try:
            # Python alone reads "1_2" as twelve.
            return None if "_" in value else float(value)
        except ValueError:
            return TRUTH.get(value.strip().lower())
    if isinstance(value, timedelta | np.timedelta64):
        return float(np.timedelta64(value) / np.timedelta64(1, "s"))
    if isinstance(value, Real | Decimal | np.bool_):
        return float(value)
    if isinstance(value, time):
        return value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    return None


def as_level(value: object) -> str | None:
    """The level that a category cell stands for; None if it is missing.

    >>> as_level(2), as_level(2.0), as_level(" 2.0"), as_level("02")
    ('2', '2', '2', '02')
    """
    if is_missing(value):
        return None
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    text = unicodedata.normalize("NFC", text.strip()).replace("\r\n", "\n")
    if text.lower() in TRUTH:
        return text.lower()
    whole = _WHOLE_WITH_ZEROS.fullmatch(text)
    return whole[1] if whole else text


def level_key(level: str) -> str:
    """What a level has in common with itself in another case or width, or as 0 and 1."""
    key = unicodedata.normalize("NFKC", level).casefold()
    return {"false": "0", "true": "1"}.get(key, key)


def name_key(name: str) -> str:
    """What two spellings of one column's name have in common.

    >>> name_key("1101") == name_key("1101,0"), name_key(" Dose") == name_key("dose")
    (True, True)
    """
    try:
        return repr(float(name.replace(",", ".").replace("_", " ")))
    except ValueError:
        return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
