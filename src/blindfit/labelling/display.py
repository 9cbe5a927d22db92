"""What a person sees of a row (texts, pictures, a spectrum or fields), and the search for words."""

import math
import re
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from blindfit.arrays import Array
from blindfit.problem.rows import sample_positions, sample_rows
from blindfit.problem.spectrum import is_spectrum, spectrum_axis
from blindfit.tables.columns import Column
from blindfit.tables.schema import Schema

# Letters that have no accent to take off.
_PLAIN = dict(zip("øłđ\u0131ς\u2019", "oldi\u03c3'", strict=True)) | {
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
}
_TERM = re.compile('["“”„«]([^"“”»]*)["“”»]?|(\\S+)')
_BEFORE, _LENGTH = 30, 140  # characters of a row that are shown with its match

_MOST_FIELDS, _EXCERPT, _EXCERPT_FIELDS, _SPECTRUM_POINTS = 60, 100, 4, 600
_SENTENCE = 30  # characters
_PIXEL = re.compile(r"pixel[_ ]?(\d+)(?:_(\d+))?", re.IGNORECASE)


class TextSearch:
    """Finds rows by their words, whatever the case and the accents.

    `texts` has one for each row. Words in quotes are a phrase.
    """

    def __init__(self, texts: pl.Series) -> None:
        self._texts = texts.str.replace_all(r"[\s\p{Cc}]+", " ")
        self._folded = _folded(self._texts)

    def rows(self, query: str) -> Array:
        """The row of that number, then rows with all the terms: as whole words first."""
        terms, number = _terms(query), query.strip().replace(",", "")
        found, ranks = np.full(len(self._texts), bool(terms)), np.ones(len(self._texts), int)
        for term in terms:
            found &= self._folded.str.contains(term, literal=True).to_numpy()
        texts = self._folded.filter(found)
        for term in [*terms, " ".join(terms)] if terms else ():
            for pattern in _patterns(term):
                ranks[found] += texts.str.contains(pattern).to_numpy()
        ranks *= found
        if number.isdecimal() and 0 < int(number) <= len(ranks):
            ranks[int(number) - 1] = ranks.max() + 1
        return np.argsort(-ranks, kind="stable")[: np.count_nonzero(ranks)]

    def match(self, row: int, query: str) -> list[str]:
        """The text around the best match, in parts of which every second matches."""
        text: str = self._texts[row]
        letters = _folded(pl.Series(list(text), dtype=pl.String))
        folded = "".join(letters)
        places = np.repeat(np.arange(len(text)), letters.str.len_chars().to_numpy())
        places, spans = np.append(places, len(text)), list[tuple[int, int]]()
        terms = _terms(query)
        for term in [" ".join(terms), *terms] if terms else ():
            found = (list(re.finditer(pattern, folded)) for pattern in _patterns(term))
            spans += [(places[m.start()], places[m.end()]) for m in next(filter(None, found), [])]
        if not spans:
            return []
        start = max(spans[0][0] - _BEFORE, 0)
        if start:
            start = text.find(" ", start, spans[0][0]) + 1 or start
        end = max(start + _LENGTH, spans[0][1])
        marked = np.zeros(len(text), bool)
        for low, high in spans:
            marked[low:high] = True
        edges = start + np.flatnonzero(np.diff(marked[start:end], prepend=False, append=False))
        parts = [text[a:b] for a, b in zip([start, *edges], [*edges, end], strict=True)]
        parts[0] = "…" + parts[0].lstrip("· ") if start else parts[0]
        parts[-1] += "…" * bool(end < len(text))
        return parts


def _folded(texts: pl.Series) -> pl.Series:
    plain = texts.str.normalize("NFKD").str.to_lowercase().str.replace_all("[\u0300-\u036f]", "")
    return plain.str.replace_many(_PLAIN)


def _terms(query: str) -> list[str]:
    found = _TERM.findall(_folded(pl.Series([query]))[0])
    return [term for phrase, word in found if (term := word or " ".join(phrase.split()))]


def _patterns(term: str) -> list[str]:
    """As a whole word, as the start of one, and anywhere."""
    start, end = (r"\b" * edge.isalnum() for edge in (term[0], term[-1]))
    return [start + re.escape(term) + end, start + re.escape(term), re.escape(term)]


class RowDisplay:
    """`cells` are as the file has them, and `rows` as `schema` encodes them.

    Columns that the model leaves out are shown too: a text beside its embedding, say. Hints are
    not, since they would sway the labels that are to judge them.
    """

    def __init__(self, cells: pl.DataFrame, schema: Schema, rows: Array) -> None:
        roles, self.cells = schema.roles, cells
        self.ids = _as_text(cells[roles.id]) if roles.id else None
        self.pictures = list(roles.image)
        self.pixels, drawn = _pixels(schema, rows)
        self.spectra, self.axis, drawn = (None, None, drawn) if drawn else _spectra(schema, rows)
        if self.spectra is not None:
            sample = sample_rows(self.spectra, 500).astype(float)
            self.band = np.nanpercentile(np.nan_to_num(sample), [10, 90], axis=0)
        lists = {column.name for column in schema.columns if column.length and not column.encoder}
        aside = {roles.id, *roles.text, *roles.image, *roles.hints, *drawn, *lists}
        others = [c.name for c in cells if c.name not in aside and not c.dtype.is_nested()]
        numbers = {column.name for column in schema.columns if column.kind == "number"}
        self.texts = [*roles.text, *(n for n in others if n not in numbers and _is_prose(cells[n]))]
        fields = [name for name in others if name not in self.texts]
        # Hundreds of numbers beside a text or a picture are its embedding.
        has_vector = len(fields) > _MOST_FIELDS and bool(self.texts or self.pictures)
        kept = [name for name in fields if not (has_vector and name in numbers)][:_MOST_FIELDS]
        self.fields, self.more_fields = kept, len(fields) - len(kept)
        self._numbers = numbers
        self._fallback = (drawn or list(lists))[:_EXCERPT_FIELDS]

    @property
    def columns(self) -> list[str]:
        """Those that a person can read, in the file's order."""
        shown = {*self.texts, *self.pictures, *self.fields, self.ids is not None and self.ids.name}
        return [name for name in self.cells.columns if name in shown]

    def row(self, row: int) -> dict[str, Any]:
        def cells(names: list[str]) -> list[tuple[str, str]]:
            return [(name, _cell_text(self.cells[row, name])) for name in names]

        return {
            "id": None if self.ids is None else self.ids[row],
            "texts": cells(self.texts),
            "pictures": [text for _, text in cells(self.pictures)],
            "pixels": None if self.pixels is None else self.pixels[row].tolist(),
            "spectrum": None if self.spectra is None else self._spectrum(self.spectra[row]),
            "fields": cells(self.fields),
            "more_fields": self.more_fields,
        }

    def entry(self, row: int) -> dict[str, Any]:
        """The row in a list."""
        return {
            "excerpt": self.excerpts[row],
            "has_picture": bool(self.pictures and self.cells[row, self.pictures[0]]),
            "pixels": None if self.pixels is None else self.pixels[row].tolist(),
        }

    @cached_property
    def excerpts(self) -> pl.Series:
        """For each row, a line to know it by."""
        if named := [*self.texts, *self.pictures]:
            parts = [_as_text(self.cells[name]) for name in named]
        else:
            parts = [] if self.ids is None else [self.ids]
            names = self.fields[:_EXCERPT_FIELDS] or ([] if parts else self._fallback)
            flat = (self.cells[name] for name in names if not self.cells[name].dtype.is_nested())
            parts += [f"{column.name}: " + _as_text(column) for column in flat]
        line = self._joined([part.str.head(2 * _EXCERPT) for part in parts], " · ")
        return line.str.replace_all(r"[\s\p{Cc}]+", " ").str.head(_EXCERPT).str.strip_chars()

    @cached_property
    def search(self) -> TextSearch:
        columns = (self.cells[name] for name in self.columns if name not in self._numbers)
        return TextSearch(self._joined(list(map(_as_text, columns)), " · "))

    def _joined(self, parts: list[pl.Series], separator: str) -> pl.Series:
        if not parts:
            return pl.Series([""] * self.cells.height)
        return pl.select(pl.concat_str(parts, separator=separator, ignore_nulls=True)).to_series()

    def _spectrum(self, values: Array) -> list[Any]:
        """Points of x, y, and the band that holds most rows. A missing y is sent as null."""
        return list(np.column_stack([self.axis, values, *self.band]).tolist())  # type: ignore[list-item]


def _pixels(schema: Schema, rows: Array) -> tuple[Array | None, list[str]]:
    """Columns named like pixel_3_7, or pixel0 to pixel783, as grey pictures."""
    matches = [_PIXEL.fullmatch(name) for name in schema.feature_names]
    found = sorted((int(m[1]), int(m[2] or 0), at) for at, m in enumerate(matches) if m)
    width = len({column for _, column, _ in found})
    width = width if width > 1 else math.isqrt(len(found))
    if width < 4 or len(found) % width or (len(found) != width**2 and not found[-1][1]):
        return None, []
    positions = [at for _, _, at in found]
    values = np.nan_to_num(rows[:, positions]).astype(np.float32)
    values = (values - values.min()) * (255 / (np.ptp(values) or 1))
    names = [schema.feature_names[at] for at in positions]
    return np.rint(values).astype(np.uint8).reshape(len(rows), -1, width), names


def _spectra(schema: Schema, rows: Array) -> tuple[Array | None, Array | None, list[str]]:
    """The values, their axis and their columns: those named by numbers, all numbers, or a list."""
    ends = np.cumsum([column.width for column in schema.columns])
    spans = {c: range(end - c.width, end) for c, end in zip(schema.columns, ends, strict=True)}
    numbers = [column for column in schema.columns if column.kind == "number"]
    groups: list[list[Column]] = [[c for c in numbers if c.name[:1].isdigit()], numbers]
    groups += [[column] for column in schema.columns if column.length and not column.encoder]
    for group in filter(None, groups):
        part = Schema(tuple(group), named=True)
        positions = np.array([at for column in group for at in spans[column]])
        if is_spectrum(part, sample_rows(rows, 500)[:, positions]):
            axis, kept = spectrum_axis(part), sample_positions(len(positions), _SPECTRUM_POINTS)
            axis = np.arange(1, len(positions) + 1) if axis is None else axis
            return rows[:, positions[kept]], axis[kept], [column.name for column in group]
    return None, None, []


def _is_prose(column: pl.Series) -> bool:
    sample = column.drop_nulls().head(200)
    if column.dtype != pl.String or sample.is_empty():
        return False
    is_long = (sample.str.len_bytes() >= _SENTENCE) & sample.str.contains(r"\s|[^\x00-\x7f]")
    return bool(3 * is_long.sum() > len(sample))


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column
    return pl.Series(column.name, [_cell_text(cell) or None for cell in column], pl.String)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:.0f}" if cell.is_integer() else f"{cell:.7g}"
    return "" if cell is None else str(cell)
