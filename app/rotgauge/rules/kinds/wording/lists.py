"""Reads a list of words or phrases, quoted or not, out of a clause."""

import re
from typing import NamedTuple

from rotgauge.rules.grammar import Clause
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.text.sentences import QUOTE

MOST_ITEMS = 60
_JOINS = ("comma", "conjunction.and", "conjunction.or", "conjunction.also")
_ENDS_ITEM = (*_JOINS, "mark", "symbol", "modal", "bound", "times", "number", "place", "whatsoever", "condition")
_QUOTED = re.compile(QUOTE)
_SEPARATOR = pattern("or", ",? {} |[,;/|]")
_LONGEST_ITEM = 5


class WordList(NamedTuple):
    """The items of a list in a sentence."""

    items: tuple[str, ...]
    last: int
    """The index of its last token."""
    quoted: bool
    either: bool
    """Its items are joined by "or"."""


def quoted_list(clause: Clause, at: int) -> WordList | None:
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


def bare_list(clause: Clause, at: int, announced: bool) -> WordList | None:
    """A list with no quotation marks. Its items are single words, unless a colon announces it."""
    tokens = clause.tokens
    items: list[str] = []
    last, either = at, False
    while at < len(tokens) and not clause.at(at, "mark", "symbol", "quote") and len(items) < MOST_ITEMS:
        end = at + 1
        while end < len(tokens) and _goes_on(clause, end, announced):
            end += 1
        closes = end == len(tokens) or clause.at(end, *_ENDS_ITEM, "preposition", "verb.occur", "negation", "only")
        is_word = not announced and clause.at(at, "determiner", "preposition") and clause.source(at, at) != "A"
        if not closes or end - at > _LONGEST_ITEM or is_word:
            break
        items.append(clause.source(at, end - 1))
        either |= len(items) > 1 and (clause.at(at - 1, "conjunction.or") or tokens[at - 1].text in "/|")
        last, at = end - 1, clause.skip(end, *_JOINS)
        at += at < len(tokens) and tokens[at].text in "/|"
        if at == end:
            break
    return _listed(items, last, quoted=False, either=either)


def rest_as_list(clause: Clause, at: int) -> WordList | None:
    """All that follows a colon, whatever its words and signs: "a), b), c)", "I agree or I don't"."""
    if at >= len(clause.tokens):
        return None
    items = _SEPARATOR.split(clause.sentence.text[clause.tokens[at].start :].rstrip(". "))
    if len(items) < 2 or any(len(item.split()) > _LONGEST_ITEM for item in items):
        return None
    return _listed(items[:MOST_ITEMS], len(clause.tokens) - 1, quoted=False, either=True)


def list_below(clause: Clause) -> WordList | None:
    """The list after a colon: on the next line, or one item a line."""
    items: list[str] = []
    lines = clause.sentence.items or (clause.sentence.after,)
    for line in lines:
        entry = line.rstrip(".,;")
        items += [quote[1:-1] for quote in _QUOTED.findall(entry)] or (entry.split(",") if len(lines) == 1 else [entry])
    if any(len(item.split()) > _LONGEST_ITEM or ":" in item for item in items):
        return None
    return _listed(items[:MOST_ITEMS], len(clause.tokens) - 1, quoted=True, either=False)


def _goes_on(clause: Clause, at: int, announced: bool) -> bool:
    if clause.sentence.text[clause.tokens[at - 1].end : clause.tokens[at].start] == "-":
        return True
    return announced and not clause.at(at, *_JOINS, "mark", "symbol")


def _listed(items: list[str], last: int, *, quoted: bool, either: bool) -> WordList | None:
    kept = tuple(dict.fromkeys(item.strip() for item in items if item.strip()))
    return WordList(kept, last, quoted, either) if kept else None
