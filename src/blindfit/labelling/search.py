"""Finding rows by their words, whatever the case and the accents."""

import re

import numpy as np
import polars as pl

from blindfit.arrays import Array

# Letters that have no accent to take off.
_PLAIN = dict(zip("øłđ\u0131ς\u2019", "oldi\u03c3'", strict=True)) | {
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
}
_TERM = re.compile('["“”„«]([^"“”»]*)["“”»]?|(\\S+)')
_BEFORE, _LENGTH = 30, 140  # characters of a row that are shown with its match


class Search:
    """`texts` has one for each row. Words in quotes are a phrase."""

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
