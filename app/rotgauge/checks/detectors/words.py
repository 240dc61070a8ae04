"""Loads `words.toml`, the words and phrases that the detectors look for."""

import re
import tomllib
from importlib.resources import files

WORDS: dict[str, list[str]] = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))


def any_of(name: str) -> str:
    """A regular expression for any entry of one list."""
    return f"(?:{'|'.join(WORDS[name])})"


def pattern(name: str, before: str = "", after: str = "") -> re.Pattern[str]:
    """The same, compiled to ignore case."""
    return re.compile(before + any_of(name) + after, re.IGNORECASE)
