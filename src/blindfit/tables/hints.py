"""Which class a hint names, however a language model has spelled it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from blindfit.tables.cells import as_level, level_key

WRAPPING = "\"'`*.!\u2018\u2019\u201c\u201d\u3002[]() \n"
NEGATIONS = (" no ", " not ", " non ")
_WORDS = re.compile(r"[^\W_]+")


class HintReader:
    """Case and punctuation do not count. A longer answer counts if it names just one class.

    `export/hints.py` puts the same rule into a graph.

    Attributes:
        loose: The code for each `level_key` that only one class has.
        phrases: The same for each name's words, with a space around each word.

    >>> read = HintReader(["billing", "late_delivery", "delivery"])
    >>> read("Billing."), read("**Late delivery**"), read("The class is: delivery")
    (0, 1, 2)
    >>> read("billing or delivery"), read("Not billing"), read("I cannot tell")
    (None, None, None)
    >>> HintReader(["false", "true"])("That is True")
    1
    """

    def __init__(self, classes: Sequence[str]) -> None:
        self._exact = {name: code for code, name in enumerate(classes)}
        self.loose = _unique([level_key(name) for name in classes])
        self.phrases = _unique([_phrase(name) for name in classes])
        self.phrases.pop(_phrase(""), None)

    def __call__(self, hint: str) -> int | None:
        for form in (hint, as_level(hint.strip(WRAPPING)) or ""):
            if (code := self._exact.get(form, self.loose.get(level_key(form)))) is not None:
                return code
        answer = _phrase(hint)
        if not (named := [phrase for phrase in self.phrases if phrase in answer]):
            return None
        longest = max(named, key=len)
        rest = answer.replace(longest, " | ", 1)
        others = {phrase for phrase in (*named, *NEGATIONS) if phrase in answer} - {longest}
        is_unclear = any(phrase not in longest or phrase in rest for phrase in others)
        is_number = is_numeral(longest) and any(map(str.isdecimal, rest))
        return None if is_unclear or is_number else self.phrases[longest]


def is_numeral(phrase: str) -> bool:
    """Such a name is no class beside other digits, as in "0.75" or "1 in 3"."""
    return not any(map(str.isalpha, phrase))


def _phrase(text: str) -> str:
    return f" {' '.join(_WORDS.findall(unicodedata.normalize('NFKC', text).casefold()))} "


def _unique(keys: list[str]) -> dict[str, int]:
    counts = Counter(keys)
    return {key: code for code, key in enumerate(keys) if counts[key] == 1}
