"""Brings the ways of writing a setting into the one form that the parser reads, `Output format: JSON`."""

import re

from msgspec.structs import replace

from rotgauge.rules.grammar.segments import Sentence
from rotgauge.rules.grammar.tokens import any_has, tokenise
from rotgauge.text.caching import short_cache

_LONGEST_VALUE = 40
_LONGEST_NAME = 4
_PAIR = re.compile(r"""["']?([^\W\d][\w-]{1,40})["']? ?[:=] ?["']?([^"'\n]{1,40}?)["']?,?""")


def as_setting(sentence: Sentence) -> Sentence:
    """For `output_format = "json"`, and for a bare value under a heading or in a tag that names a setting."""
    text = sentence.text
    if len(text) > 2 * _LONGEST_VALUE:
        return sentence
    if (pair := _PAIR.fullmatch(text)) and _names_setting(name := re.sub("[_-]", " ", pair[1])):
        return (
            sentence
            if name == pair[1] and text.startswith(f"{name}: {pair[2]}")
            else replace(sentence, text=f"{name}: {pair[2]}")
        )
    if len(text) <= _LONGEST_VALUE and sentence.frames and ":" not in text and text != sentence.frames[-1]:
        name = sentence.frames[-1].strip("*: ")
        if _names_setting(name):
            value = tokenise(text)[1]
            if value and all(t.has("format", "language", "noun.setting", "modifier", "stop", "only") for t in value):
                return replace(sentence, text=f"{name}: {text}")
    return sentence


@short_cache(1024)
def _names_setting(name: str) -> bool:
    words = tokenise(name)[1] if len(name) <= _LONGEST_VALUE else ()
    if len(words) > _LONGEST_NAME or not all(word.tags for word in words):
        return False
    return any_has(words, "noun.setting") or (any_has(words, "bound") and any_has(words, "unit"))
