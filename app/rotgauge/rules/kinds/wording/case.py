"""Reads and tests rules on letter case: all lower, all upper, and how many words are in capitals."""

import re
from collections.abc import Iterator

from rotgauge.model.rules import Constraint
from rotgauge.rules.grammar import Clause, Scope, Token
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, broken, conflict_if, unchecked
from rotgauge.rules.kinds.boundary import CapitalBoundary
from rotgauge.rules.kinds.wording.base import (
    NONE,
    SOME,
    CountingKind,
    WordingKind,
    bounds_of,
    forbids,
    governor,
    places,
    plural,
    prose_of,
    required_texts,
    verify_count,
)
from rotgauge.rules.kinds.wording.constraints import CapitalWords, Case, Choice
from rotgauge.rules.reply_text import ReplyText

_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_WORDS = ("term.words", "term.word")
_LINKS = ("preposition", "subordinator.relative", "copula", "comma")
_BETWEEN = (*_LINKS, "determiner", "whole", "only", "verb.write", "written")
_FEWEST_LETTERS = 20
_LONGEST_ACRONYM = 5


def _without_participle(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """Russian puts commas in "words, written in capitals, must…", which would cut the subject off from its verb."""
    at = next(
        (at for at, token in enumerate(tokens[:-1]) if token.has("written") and tokens[at + 1].has("casing")), None
    )
    if at is None:
        return tokens
    return tuple(t for i, t in enumerate(tokens) if i != at and not (i in (at - 1, at + 2) and t.has("comma")))


class CaseKind(WordingKind[Case]):
    """Kind `case`, as in "write in all lowercase"."""

    name = "case"
    cues = frozenset({"casing"})
    tests_json = False

    def read(self, clause: Clause) -> Iterator[Case]:
        for at in places(clause, "casing"):
            if _words_beside(clause, at) is not None and not clause.at(at, "casing.lower"):
                continue
            forbidden = forbids(clause, at, at)
            if forbidden is None:
                continue
            if clause.has("times", "number") and bounds_of(clause, at, at, forbidden) not in (SOME, NONE):
                continue
            if case := _case(clause, at, forbidden):
                yield case

    def conflicts(self, constraint: Case, other: Constraint) -> Conflicting:
        if constraint.forbidden:
            return Conflicting.NO
        if isinstance(other, Case):
            return conflict_if((other.letters == constraint.letters) == other.forbidden)
        if isinstance(other, CapitalWords) and constraint.letters == "upper" and other.most is not None:
            return Conflicting.YES  # the limit is on stress, and not on the length of the reply
        if constraint.letters != "lower":
            return Conflicting.NO
        if isinstance(other, CapitalWords):
            return conflict_if(other.floor)
        if isinstance(other, CapitalBoundary) and not other.forbidden:
            return Conflicting.YES
        if any(all(map(_capital_words, texts)) for texts in required_texts(other)):
            return Conflicting.MAYBE if isinstance(other, Choice) else Conflicting.YES
        return Conflicting.NO

    def verify(self, constraint: Case, reply: ReplyText) -> Result:
        text = prose_of(reply)
        upper, lower = sum(map(str.isupper, text)), sum(map(str.islower, text))
        if not upper + lower:
            return unchecked("the reply has no prose with letter case")
        if constraint.forbidden or constraint.letters == "mixed":
            if upper and lower:
                return KEPT
            letters = "upper" if upper else "lower"
            if constraint.letters == ("lower" if upper else "upper"):
                return KEPT
            if upper + lower < _FEWEST_LETTERS or (constraint.forbidden and constraint.letters == "mixed"):
                return unchecked("the reply is too short to show its letter case")
            return broken(f"it is all in {letters} case")
        wrong, what = (upper, "capital letter") if constraint.letters == "lower" else (lower, "lower-case letter")
        return broken(f"it has {wrong} {plural(wrong, what)}") if wrong else KEPT


class CapitalWordsKind(CountingKind[CapitalWords]):
    """Kind `capital-words`, as in "use at most 2 words in all caps"."""

    name = "capital-words"
    cues = frozenset({"casing.upper"})
    recast = staticmethod(_without_participle)

    def read(self, clause: Clause) -> Iterator[CapitalWords]:
        for at in places(clause, "casing.upper"):
            words = _words_beside(clause, at)
            if words is None or clause.at(words - 1, "determiner.every"):
                continue
            first, last = min(at, words), max(at, words)
            first -= clause.at(first - 1, "all_of")
            forbidden = forbids(clause, first, last)
            bounds = None if forbidden is None else bounds_of(clause, first, last, forbidden)
            if bounds and (bounds.most is not None or not clause.has("only")):
                yield CapitalWords(least=bounds.least, most=bounds.most)

    def count(self, constraint: CapitalWords, text: str) -> int:
        return len(_capital_words(text))

    def verify(self, constraint: CapitalWords, reply: ReplyText) -> Result:
        words = [word for word in _WORD.findall(prose_of(reply)) if word.isupper()]
        # Whether "I" counts is open, and nobody who bans shouting means "API".
        sure = sum(len(word) > (_LONGEST_ACRONYM if constraint.most == 0 else 1) for word in words)
        low, high = (verify_count(constraint, n, f"{plural(n, 'word')} in capitals") for n in (sure, len(words)))
        return low if low.verdict is high.verdict else unchecked("it depends on whether short words in capitals count")


def _case(clause: Clause, at: int, forbidden: bool) -> Case | None:
    """To ban capitals is to ask for lower case, but to ban "all capitals" is not."""
    lead = clause.tokens[max(governor(clause, at), 0) : at]
    wholly = clause.at(at, "in_capitals") or any_has(lead, "all_of", "preposition.in", "only", "whole")
    is_lower = clause.at(at, "casing.lower")
    if clause.at(at, "casing.mixed"):
        return None if forbidden else Case("mixed")
    if forbidden:
        return Case("lower" if is_lower == wholly else "upper", forbidden=wholly)
    if is_lower:
        return None if clause.has("casing.upper") and not clause.has("only", "all_of") else Case("lower")
    is_meant = wholly or clause.has("only", "whole") or (clause.scope is Scope.REPLY and clause.verb is None)
    return Case("upper") if is_meant else None


def _capital_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if len(word) > 1 and word.isupper()]


def _words_beside(clause: Clause, at: int) -> int | None:
    """The noun of "words in all capitals" or "uppercase words"."""
    if clause.at(at + 1, *_WORDS):
        return at + 1
    before = clause.skip(at - 1, *_BETWEEN, step=-1)
    counts_length = clause.at(before - 1, "number") and any_has(clause.tokens[before:at], "comma")
    return before if clause.at(before, *_WORDS) and not counts_length else None
