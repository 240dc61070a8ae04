"""Searches for lists of words in any case, about three times as fast as `re.IGNORECASE` does.

`re` skips a choice by its first letter only when case matters. So the text is put in lower case, and the pattern too.
"""

import re
from collections.abc import Callable

_CAPITAL = re.compile(r"(?<!\\)(?<!\(\?)[^\W\d_a-z]")


def caseless(text: str) -> str:
    """The text in lower case and of the same length, with the Latin letters that `re.IGNORECASE` takes for i and s."""
    return text.lower() if text.isascii() else text.replace("İ", "i").lower().replace("ı", "i").replace("ſ", "s")


class Caseless:
    """A regular expression that ignores case. Its matches hold lower-case text, at the offsets of the original."""

    def __init__(self, source: str) -> None:
        self._pattern = re.compile(_CAPITAL.sub(lambda letter: letter[0].lower(), source))

    def search(self, text: str, start: int = 0) -> re.Match[str] | None:
        return self._pattern.search(caseless(text), start)

    def match(self, text: str) -> re.Match[str] | None:
        return self._pattern.match(caseless(text))

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return self._pattern.fullmatch(caseless(text))

    def sub(self, replacement: Callable[[re.Match[str], str], str], text: str) -> str:
        """`replacement` gets each match, and its text as it was written. The rest keeps its case."""
        parts, done = list[str](), 0
        for match in self._pattern.finditer(caseless(text)):
            parts += text[done : match.start()], replacement(match, text[match.start() : match.end()])
            done = match.end()
        return "".join(parts) + text[done:]
