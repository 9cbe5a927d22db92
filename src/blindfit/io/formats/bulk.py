"""The middle of a long, regular text file, which polars can split without a look at each line."""

import io
from typing import IO

import numpy as np
import polars as pl

from blindfit.io.formats.grid import JOINT
from blindfit.tables.limits import MAX_CELL_CHARACTERS, check_memory

EDGE_LINES = 400  # More than the searches for a header and for a footer look at.
_BLOCK = 2**18


def read_bulk(
    text: IO[str], separator: str, width: int, name: str
) -> tuple[pl.DataFrame, list[str]] | None:
    """The rest of `text`: its cells, as `CellGrid.columns` gives them, and its last lines.

    None if a line needs a closer look, such as one with a quotation mark or too few cells.
    """
    content, n_lines, n_separators, n_others, checked = io.BytesIO(), 0, 0, 0, 0
    content.write(separator.join(map(str, range(width))).encode() + b"\n")
    while block := text.read(_BLOCK):
        block += text.readline(MAX_CELL_CHARACTERS + 1)
        codes = np.frombuffer(block.encode(), np.int8)  # Beyond ASCII, they are negative.
        ends = np.flatnonzero(codes == ord("\n"))
        longest = np.diff(ends, prepend=0, append=len(codes)).max()
        if longest > MAX_CELL_CHARACTERS or any(mark in block for mark in ('"', "\0", JOINT)):
            return None
        content.write(codes.data)
        n_lines += len(ends)
        n_separators += int(np.count_nonzero(codes == ord(separator)))
        n_others += int(np.count_nonzero(codes <= ord(" ")))
        if (size := content.tell() + 50 * n_lines) > 2 * checked:
            check_memory(7 * (checked := size), f"Reading {name} beyond line {n_lines:,}")
    if n_lines < 2 * EDGE_LINES:
        return None
    data, cut = content.getvalue(), content.tell()
    for _ in range(EDGE_LINES + 1):
        cut = data.rfind(b"\n", 0, cut)
    last, n_rows = data[cut + 1 :].decode(), n_lines - EDGE_LINES
    del data  # So that it is cut in place.
    content.truncate(cut + 1)
    if n_separators - last.count(separator) != n_rows * (width - 1):
        return None
    try:
        cells = pl.read_csv(
            content.getvalue(), separator=separator, quote_char=None, infer_schema=False
        )
    except pl.exceptions.PolarsError:  # A line has too many cells.
        return None
    if n_others > n_lines + n_separators * (separator == "\t"):  # There may be white space.
        cells = cells.select(pl.all().str.strip_chars().replace("", None))
    if len(cells) != n_rows or cells.select(pl.all_horizontal(pl.all().is_null()).any()).item():
        return None
    return cells, list(io.StringIO(last))
