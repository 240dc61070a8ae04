"""What the wording kinds share: their topics, the texts that other rules require, and the test of a count."""

import re
from abc import abstractmethod
from collections.abc import Hashable, Iterable
from typing import TypeVar

from rotgauge.model.rules import Boundary, Constraint
from rotgauge.rules.grammar import Scope
from rotgauge.rules.kinds.base import KEPT, C, Conflicting, Result, RuleKind, broken
from rotgauge.rules.kinds.boundary import pieces_of
from rotgauge.rules.kinds.wording.constraints import Choice, Contains, Counted, Words
from rotgauge.rules.reply_text import ReplyText

N = TypeVar("N", bound=Counted)
URL = r"(?:https?://|www\.)[^\s<>)\]]{1,2000}"
_NOT_PROSE = re.compile(rf"`[^`\n]{{1,400}}`|{URL}")


class WordingKind(RuleKind[C]):
    # The parser takes an unknown object, such as a keyword, for another subject. `demands.is_general` decides instead.
    scopes = frozenset(Scope)

    def topics(self, constraint: C) -> Iterable[Hashable]:
        return ("wording", "starts-with", "ends-with")


class CountingKind(WordingKind[N]):
    @abstractmethod
    def count(self, constraint: N, text: str) -> int:
        """How often the thing surely occurs in the text."""

    def is_same_thing(self, constraint: N, other: N) -> bool:
        return True

    def conflicts(self, constraint: N, other: Constraint) -> Conflicting:
        if constraint.most is None:
            return Conflicting.NO
        if isinstance(other, type(constraint)) and self.is_same_thing(constraint, other):
            return Conflicting.YES if other.floor > constraint.most else Conflicting.NO
        for choices in required_texts(other):
            if all(self.count(constraint, text) > constraint.most for text in choices):
                return Conflicting.YES
        return Conflicting.NO


def required_texts(constraint: Constraint) -> list[tuple[str, ...]]:
    """The texts that a rule puts into every reply: one from each tuple."""
    if isinstance(constraint, Boundary) and not constraint.forbidden:
        return [tuple(" ".join(template) for template in constraint.templates)]
    if isinstance(constraint, Contains) and constraint.phrases and not constraint.forbidden:
        return [tuple(" ".join(pieces_of(phrase)) for phrase in constraint.phrases)]
    if isinstance(constraint, Choice):
        return [constraint.options]
    if isinstance(constraint, Words) and constraint.floor:
        return [constraint.words] if constraint.either else [(word,) for word in constraint.words]
    return []


def prose_of(answer: ReplyText) -> str:
    """Code and addresses have a spelling of their own."""
    return _NOT_PROSE.sub(" ", answer.without_code)


def judge(constraint: Counted, found: int, what: str) -> Result:
    if constraint.most is not None and found > constraint.most:
        allowed = f"at most {constraint.most}" if constraint.most else "none"
        return broken(f"it has {found} {what}, and may have {allowed}")
    return broken(f"it has {found} {what}, and needs at least {constraint.floor}") if found < constraint.floor else KEPT


def plural(count: int, noun: str) -> str:
    return noun if count == 1 else noun + ("es" if noun.endswith("sh") else "s")
