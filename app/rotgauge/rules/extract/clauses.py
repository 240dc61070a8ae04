"""Parses a sentence for each kind of rule that may find a constraint in it."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from rotgauge.rules.grammar import Clause, Sentence, Token, parse, tokenise
from rotgauge.rules.grammar.tokens import possible_tags, tags_of
from rotgauge.rules.kinds.base import RuleKind
from rotgauge.rules.registry import READERS

_CUES = frozenset().union(*(kind.cues | kind.also_cues for kind in READERS))


def is_cued(text: str, *assumed: str) -> bool:
    """A kind may find something in the text, if it is taken to have these tags too. Most sentences fail this."""
    return bool(_cued_by(possible_tags(text).union(assumed) & _CUES))


def clauses_by_kind(sentence: Sentence, tokens: tuple[Token, ...] = ()) -> Iterator[tuple[RuleKind[Any], Clause]]:
    """Each clause, with each kind that may read it. `tokens` are parsed in place of the sentence's own."""
    language, own = tokenise(sentence.text)
    tokens = tokens or own
    parsed: dict[object, list[Clause]] = {}
    for kind in _cued_by(tags_of(tokens) & _CUES):
        if kind.recast not in parsed:
            recast = kind.recast(tokens) if kind.recast else tokens
            parsed[kind.recast] = parse(sentence, (language, recast)) if recast else []
        yield from ((kind, clause) for clause in parsed[kind.recast] if clause.scope in kind.scopes)


@lru_cache(1024)
def _cued_by(tags: frozenset[str]) -> tuple[RuleKind[Any], ...]:
    return tuple(kind for kind in READERS if kind.cues & tags and (kind.also_cues & tags or not kind.also_cues))
