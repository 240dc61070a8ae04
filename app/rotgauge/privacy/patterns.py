"""Finds the secrets that `patterns.toml` describes: keys of a well-known shape, and values after a label."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

Span = tuple[int, int]

# Every key that is known by its prefix has such a run, and most prose has none.
_KEY_CHARACTERS = bytes(re.match(rb"[\w.~+/%-]", bytes([byte])) is not None for byte in range(256))
_SHORTEST_KEY = b"\1" * 16
_RANDOM = re.compile(rb"[0-9]|[a-z][A-Z]|[A-Z]{16}")
_AFTER_LITERAL = re.compile(rb"[^\w:/;-]")
_PIECE = re.compile(r"<([A-Z_]+)>")


class _Labelled(NamedTuple):
    start: bytes
    """The literal with which `find` starts. Testing for it is several times quicker than a search."""
    find: re.Pattern[bytes]
    case: bool
    needs: re.Pattern[bytes]
    unless: re.Pattern[bytes]


def secret_spans(text: str) -> list[Span]:
    # One byte for each character, so the spans hold for the text.
    plain = text.encode("ascii", "replace")
    lower = plain.lower()
    prefixed, labelled = _patterns()
    spans: list[Span] = []
    if _SHORTEST_KEY in plain.translate(_KEY_CHARACTERS):
        spans += [found.span() for shape in prefixed for found in shape.finditer(plain) if _RANDOM.search(found[0])]
    for literal, find, case, needs, unless in labelled:
        source = plain if case else lower
        for found in find.finditer(source) if literal in source else ():
            start, end = found.span(found.lastindex or 0)
            if needs.search(value := lower[start:end]) and not unless.fullmatch(value):
                spans.append((start, end))
    return spans


@cache
def _patterns() -> tuple[list[re.Pattern[bytes]], list[_Labelled]]:
    data = tomllib.loads(files(__package__).joinpath("patterns.toml").read_text(encoding="utf-8"))

    def compiled(pattern: str) -> re.Pattern[bytes]:
        return re.compile(_PIECE.sub(lambda piece: data["pieces"][piece[1]], pattern).encode(), re.VERBOSE | re.DOTALL)

    # The look-behinds follow the prefix so that the search for the prefix stays a fast one. They allow a key straight
    # after an escape, as in JSON inside a string or in a URL.
    prefixed = [
        compiled(rf"{start}(?:(?<![A-Za-z0-9]{start})|(?<=\\[nrt]{start})|(?<=%..{start})){rest}")
        for start, rest in zip(map(re.escape, data["prefixes"]), data["prefixes"].values(), strict=True)
    ]
    labelled = [
        _Labelled(
            _AFTER_LITERAL.split(find.pattern.lstrip())[0],
            find,
            "case" in row,
            compiled(row.get("needs", "")),
            compiled(row.get("unless", "")),
        )
        for row in data["labelled"]
        for find in map(compiled, row["find"] if isinstance(row["find"], list) else [row["find"]])
    ]
    return prefixed, labelled
