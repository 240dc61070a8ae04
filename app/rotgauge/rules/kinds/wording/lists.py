"""Reads a list of words or phrases, quoted or not, out of a clause."""

import re
from typing import NamedTuple

from rotgauge.rules.grammar import Clause
from rotgauge.rules.grammar.tokens import QUOTE

MOST_ITEMS = 60
_JOINS = ("comma", "conjunction.and", "conjunction.or", "conjunction.also")
_ENDS_ITEM = (*_JOINS, "mark", "symbol", "modal", "bound", "times", "number", "place", "whatsoever", "condition")
_QUOTED = re.compile(QUOTE)
_ITEM = re.compile(r"\s{0,8}(?:[-*•]|\d{1,2}[.)])\s")
_LONGEST_ITEM = 5


class Listed(NamedTuple):
    items: tuple[str, ...]
    last: int
    """The index of its last token."""
    quoted: bool
    either: bool
    """Its items are joined by "or"."""


def quoted_list(clause: Clause, at: int) -> Listed | None:
    tokens = clause.tokens
    if clause.at(at, "placeholder") and clause.source(at, at).startswith("["):
        inside = clause.source(at, at)[1:-1]
        items = [quote[1:-1] for quote in _QUOTED.findall(inside)] or (inside.split(",") if "," in inside else [])
        return _listed(items, at, quoted=True, either=False)
    at += at < len(tokens) and tokens[at].text in "[("
    items, last, either = [], at, False
    while clause.at(at, "quote") and len(items) < MOST_ITEMS:
        items.append(clause.source(at, at)[1:-1])
        last, at = at, clause.skip(at + 1, *_JOINS)
        at += at < len(tokens) and tokens[at].text in "/|;"
        either |= clause.at(at, "quote") and (clause.at(at - 1, "conjunction.or") or tokens[at - 1].text in "/|")
    last += last + 1 < len(tokens) and tokens[last + 1].text in "])"
    # American style puts the comma inside the marks.
    return _listed([item.rstrip(",") or item for item in items], last, quoted=True, either=either)


def bare_list(clause: Clause, at: int, announced: bool) -> Listed | None:
    """Single words. After a colon nothing else can follow, so an item may have several."""
    tokens = clause.tokens
    items: list[str] = []
    last, either = at, False
    while at < len(tokens) and not clause.at(at, "mark", "symbol", "quote") and len(items) < MOST_ITEMS:
        end = at + 1
        while end < len(tokens) and _goes_on(clause, end, announced):
            end += 1
        closes = end == len(tokens) or clause.at(end, *_ENDS_ITEM, "preposition", "verb.occur", "negation", "only")
        if not closes or end - at > _LONGEST_ITEM or (not announced and clause.at(at, "determiner", "preposition")):
            break
        items.append(clause.source(at, end - 1))
        either |= len(items) > 1 and (clause.at(at - 1, "conjunction.or") or tokens[at - 1].text in "/|")
        last, at = end - 1, clause.skip(end, *_JOINS)
        at += at < len(tokens) and tokens[at].text in "/|"
        if at == end:
            break
    return _listed(items, last, quoted=False, either=either)


def list_below(clause: Clause) -> Listed | None:
    """The list on the line after a colon. Of one that takes several lines, only the first is seen."""
    line = clause.sentence.after
    if bullet := _ITEM.match(line):
        line = line[bullet.end() :]
    items = [quote[1:-1] for quote in _QUOTED.findall(line)] or line.rstrip(".").split(",")
    if any(len(item.split()) > _LONGEST_ITEM or ":" in item for item in items):
        return None
    return _listed(items[:MOST_ITEMS], len(clause.tokens) - 1, quoted=True, either=False)


def _goes_on(clause: Clause, at: int, announced: bool) -> bool:
    if clause.sentence.text[clause.tokens[at - 1].end : clause.tokens[at].start] == "-":
        return True
    return announced and not clause.at(at, *_JOINS, "mark", "symbol")


def _listed(items: list[str], last: int, *, quoted: bool, either: bool) -> Listed | None:
    kept = tuple(dict.fromkeys(item.strip() for item in items if item.strip()))
    return Listed(kept, last, quoted, either) if kept else None
