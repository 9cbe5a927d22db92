"""Noticing a column that wants an encoder and was given none."""

from blindfit.arrays import Array
from blindfit.tables.encoders.pictures import SUFFIXES

_SAMPLE, _FEWEST_CELLS = 200, 6
_FEWEST_WORDS, _FEWEST_UNSPACED_LETTERS = 3, 8


def encoder_advice(name: str, cells: Array) -> str | None:
    """What to tell the user, if the cells are sentences or pictures and most of them differ."""
    sample = cells[:: len(cells) // _SAMPLE + 1]
    texts = [text for cell in sample if isinstance(cell, str) and (text := cell.strip())]
    if len(texts) < _FEWEST_CELLS or 2 * len(set(texts)) <= len(texts):
        return None
    if 2 * sum(text.lower().endswith(SUFFIXES) for text in texts) > len(texts):
        what, flag, encoder = "names pictures", "--image", "ImageEncoder"
    elif 2 * sum(map(_is_sentence, texts)) > len(texts):
        what, flag, encoder = "holds sentences", "--text", "TextEncoder"
    else:
        return None
    word = name if name.isidentifier() else f'"{name}"'
    return (
        f"Column {name!r} {what}. To learn from them, give {flag} {word}, or in Python "
        f"encoders={{{name!r}: {encoder}()}}."
    )


def _is_sentence(text: str) -> bool:
    start = text[:200]
    words = sum(any(map(str.isalpha, word)) for word in start.split())
    # Thai, Chinese and Japanese put no spaces between words.
    unspaced = sum("\u0e00" <= c <= "\u0e7f" or "\u3040" <= c <= "\u9fff" for c in start)
    return words >= _FEWEST_WORDS or unspaced >= _FEWEST_UNSPACED_LETTERS
