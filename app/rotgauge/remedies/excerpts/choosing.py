"""Chooses the rows of a result that an excerpt keeps: its start, end, errors, and those that are asked about."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, takewhile

from rotgauge.catalogue.phrases import any_of

Terms = Sequence[re.Pattern[str]]

_GAP = 24
"""About the characters that it takes to say what was left out beside a row."""
_ERROR = re.compile(
    rf"{any_of('error_word')}(?!\w)"
    r"""(?!["']?\s?[:=]\s?(?:null|none|false|0\b|""|\[\]|\{\}))|"(?:ok|success)": ?false|^e {3}"""
)
_DIGITS = re.compile(r"\d+")


def choose(rows: Sequence[str], room: int, terms: Terms, longest: int) -> list[int]:
    """Their places, in order. A row counts for at most `longest` characters, since the caller shortens it."""
    lower = [row.lower() for row in rows]
    chosen: set[int] = set()

    def take(places: Iterable[int], allowed: int, gap: int) -> int:
        """Takes rows until the room is used, and gives what is left of it."""
        for at in places:
            if at not in chosen:
                cost = min(len(rows[at]), longest) + gap
                if cost > allowed:
                    break
                chosen.add(at)
                allowed -= cost
        return allowed

    take(_named(lower, terms, room, longest), room, _GAP)
    share = room * 2 // 5
    left = room - share + take(_errors(lower), share, _GAP)
    left = left // 2 + take(range(len(rows)), left // 2, 1)
    take(reversed(range(len(rows))), left, 1)
    return sorted(chosen | {0, len(rows) - 1})


def _named(rows: Sequence[str], terms: Terms, room: int, longest: int) -> Iterable[int]:
    """The rarest term's rows first. A term with more rows than would fit names none of them, but to narrow another."""
    found = sorted(([at for at, row in enumerate(rows) if term.search(row)] for term in terms), key=len)
    found = [places for places in found if places]
    shared = sorted(set(found[0]).intersection(*found[1:])) if found else []

    def fits(places: list[int]) -> bool:
        return sum(min(len(rows[at]), longest) + _GAP for at in places) <= room

    rare = list(takewhile(fits, found))
    return chain(shared if fits(shared) else (), *rare, shared if len(shared) < len(rows) // 2 else ())


def _errors(rows: Sequence[str]) -> Iterable[int]:
    """One of each kind, from both ends: the first is often the cause, and the last the outcome."""
    kinds: dict[str, int] = {}
    repeats = []
    for at, row in enumerate(rows):
        if _ERROR.search(row) and kinds.setdefault(_DIGITS.sub("", row), at) != at:
            repeats.append(at)
    places = list(kinds.values())
    return chain(chain.from_iterable(zip(places, reversed(places), strict=True)), repeats)
