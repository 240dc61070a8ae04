"""Loads the English, Polish and Russian phrases of `phrases.toml`, and reduces a text to hashes of its words."""

import re
import tomllib
from functools import cache
from importlib.resources import files

from rotgauge.model.hashing import digest
from rotgauge.text.words import stems


@cache
def phrases() -> dict[str, str]:
    """Each key's regular expression, for all the languages at once."""
    languages = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text(encoding="utf-8")).values()
    return {key: "(?:{})".format("|".join(words[key] for words in languages)) for key in next(iter(languages))}


@cache
def pattern(template: str) -> re.Pattern[str]:
    """Compiles a regular expression in which `%(key)s` stands for a phrase. It ignores case, and `^` is any line."""
    return re.compile(template % phrases(), re.IGNORECASE | re.MULTILINE)


def word_hashes(text: str) -> tuple[int, ...]:
    """Two-byte hashes of the stems that carry meaning. They can be stored where text cannot."""
    return tuple(sorted({digest(stem) & 0xFFFF for stem in stems(text)}))
