"""The largest tables that blindfit accepts."""

from blindfit.errors import InputError
from blindfit.runtime.memory import require_memory

MAX_COLUMNS = 100_000
MAX_CELL_CHARACTERS = 100_000
MAX_LINE_BYTES = 16 * 2**20
MAX_UNPACKED_BYTES = 2**31
MAX_LEVELS = 1_000  # that a model knows in one column
MAX_INDICATORS = 64  # of them that it tells apart


def check_width(n_columns: int, place: str) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"{place} has {n_columns:,} columns and the limit is {MAX_COLUMNS:,}. "
            "If samples are in columns, transpose it (--transpose); otherwise keep fewer columns."
        )


def check_unpacked(size: int, name: str) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name} unpacks to {size:,} bytes and the limit is {MAX_UNPACKED_BYTES:,}. "
            "Save the table as Parquet or CSV."
        )


def check_memory(n_bytes: int, what: str) -> None:
    """Refuse an allocation that is larger than the free memory, before making it."""
    if n_bytes >= 2**27:
        require_memory(n_bytes, what, "Use fewer rows or columns.")
