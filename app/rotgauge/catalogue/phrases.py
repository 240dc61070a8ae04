"""Loads the English, Polish and Russian phrases in `data/phrases.toml`, for use in regular expressions."""

import tomllib
from functools import cache
from importlib.resources import files


@cache
def _tables() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(files(__package__).joinpath("data/phrases.toml").read_text("utf-8"))


def any_of(name: str) -> str:
    """A pattern that matches any phrase in the table of this name, in any of its languages."""
    return f"(?:{'|'.join(phrase for phrases in _tables()[name].values() for phrase in phrases)})"
