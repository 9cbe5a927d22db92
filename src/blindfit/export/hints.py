"""The rule of `HintReader` as regular expressions in a graph. They are RE2's, without lookahead."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from blindfit.onnx_graph import Graph
from blindfit.tables.cells import level_key
from blindfit.tables.hints import NEGATIONS, WRAPPING, HintReader, is_numeral

REGEX_OPSET = 20
_GAP, _WITH_A_DIGIT = r"[^\pL\pN]+", r"[\pL\pN]*\p{Nd}[\pL\pN]*"


def hinted_class(g: Graph, hints: str, classes: Sequence[str]) -> str:
    """The code of the class that each hint names, or NaN."""

    def matches(pattern: str) -> str:
        return g.node("RegexFullMatch", hints, pattern=pattern)

    def contains(pattern: str) -> str:
        return matches(f"(?is)(?:.*{_GAP})?(?:{pattern})(?:{_GAP}.*)?")

    reader, code = HintReader(classes), g.constant(math.nan)
    found = {phrase: contains(_words(phrase)) for phrase in (*reader.phrases, *NEGATIONS)}
    n_found = g.node("Sum", *map(g.double, found.values()))
    for phrase, own in reader.phrases.items():
        # Where "not spam" is found, so are "not" and "spam". They must not also stand beside it.
        inner = [_words(other) for other in found if other != phrase and other in phrase]
        is_clear = g.node("And", found[phrase], g.node("Equal", n_found, len(inner) + 1))
        if others := "|".join(inner + [_WITH_A_DIGIT] * is_numeral(phrase)):
            name, between = _words(phrase), f"{_GAP}(?:.*{_GAP})?"
            is_beside = contains(f"{name}{between}(?:{others})|(?:{others}){between}{name}")
            is_clear = g.node("And", is_clear, g.node("Not", is_beside))
        code = g.node("Where", is_clear, own, code)
    wrapping = rf"[\s\p{{Z}}{re.escape(WRAPPING)}]*"
    for own, name in enumerate(classes):
        key = level_key(name)
        bare = f"(?i:{_any_of([name, key])})" if key in reader.loose else _any_of([name])
        code = g.node("Where", matches(wrapping + bare + wrapping), own, code)
    return code


def _words(phrase: str) -> str:
    return _GAP.join(_any_of([word, word.replace("ss", "ß")]) for word in phrase.split())


def _any_of(texts: Iterable[str]) -> str:
    """The graph cannot normalise a hint, so each text comes with its accents joined and apart."""
    forms = {unicodedata.normalize(form, text) for text in texts for form in ("NFC", "NFD")}
    return f"(?:{'|'.join(map(re.escape, sorted(forms)))})"
