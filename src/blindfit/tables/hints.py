"""Which class a hint names, however a language model has spelled it."""

import re
from collections import Counter
from collections.abc import Sequence

from blindfit.tables.cells import as_level, level_key

_WORDS = re.compile(r"[^\W_]+")
_WRAPPING = "\"'`*.!\u2018\u2019\u201c\u201d\u3002[]() \n"
_NEGATIONS = (" no ", " not ", " non ")


class HintReader:
    """Case and punctuation do not count. A longer answer counts if it names just one class.

    >>> read = HintReader(["billing", "late_delivery", "delivery"])
    >>> read("Billing."), read("**Late delivery**"), read("The class is: delivery")
    (0, 1, 2)
    >>> read("billing or delivery"), read("Not billing"), read("I cannot tell")
    (None, None, None)
    """

    def __init__(self, classes: Sequence[str]) -> None:
        self._exact = {name: code for code, name in enumerate(classes)}
        self._loose = _unique([level_key(name) for name in classes])
        self._phrases = _unique([_phrase(name) for name in classes])
        self._phrases.pop(_phrase(""), None)

    def __call__(self, hint: str) -> int | None:
        for form in (hint, as_level(hint.strip(_WRAPPING)) or ""):
            if (code := self._exact.get(form, self._loose.get(level_key(form)))) is not None:
                return code
        answer = _phrase(hint)
        if not (named := [phrase for phrase in self._phrases if phrase in answer]):
            return None
        longest = max(named, key=len)
        rest = answer.replace(longest, " ")
        is_unclear = any(phrase in rest for phrase in (*named, *_NEGATIONS))
        # In "0.75" or "1 in 3", a digit is not a class.
        is_number = not any(map(str.isalpha, longest)) and any(map(str.isdigit, rest))
        return None if is_unclear or is_number else self._phrases[longest]


def _phrase(text: str) -> str:
    return f" {' '.join(_WORDS.findall(level_key(text)))} "


def _unique(keys: list[str]) -> dict[str, int]:
    counts = Counter(keys)
    return {key: code for code, key in enumerate(keys) if counts[key] == 1}
