"""Reads and tests rules on how many words, code blocks, highlights or placeholders a reply has."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar, cast, get_args

from rotgauge.model.rules import Constraint, Format
from rotgauge.rules.grammar import Clause, Quantity, Scope, quantity_before, tags_in
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, RuleKind, broken, conflict_if, unchecked
from rotgauge.rules.kinds.measures import counting
from rotgauge.rules.kinds.measures.amounts import amounts_in, merge_amounts
from rotgauge.rules.kinds.measures.constraints import CodeBlocks, Highlights, Length, Range, Unit
from rotgauge.rules.kinds.measures.layout import demanded
from rotgauge.rules.reply_text import ReplyText

R = TypeVar("R", bound=Range)

ABOUT = 0.25
"""How far a reply may stray from "about 200 words"."""
_UNITS = get_args(Unit)
_DIVIDER = re.compile(r"(?<![\w*=-])(?:\*{3}|-{3}|={3})(?![\w*=-])")
_LABEL = re.compile(r"\b([^\W\d_]{3,12}):? [XN\u0425]\b")
# The fewest of the first unit that one of the second takes.
_TAKES = {
    ("characters", "words"): 2,
    ("characters", "sentences"): 8,
    ("characters", "paragraphs"): 20,
    ("characters", "sections"): 20,
    ("characters", "bullets"): 4,
    ("words", "sentences"): 2,
    ("words", "paragraphs"): 5,
    ("words", "sections"): 3,
    ("words", "bullets"): 1,
    ("words", "items"): 1,
    ("words", "lines"): 1,
    ("sentences", "paragraphs"): 1,
    ("sentences", "sections"): 1,
    ("lines", "paragraphs"): 1,
    ("lines", "sections"): 1,
    ("lines", "bullets"): 1,
    ("paragraphs", "sections"): 1,
    ("items", "bullets"): 1,
}
# The most of the first unit that one of the second holds in any natural text.
_HOLDS = {("words", "sentences"): 80, ("characters", "sentences"): 600, ("characters", "words"): 25}


class _Counted(RuleKind[R]):
    cues = frozenset({"unit"})
    recast = staticmethod(merge_amounts)


class LengthKind(_Counted[Length]):
    """Kind `length`, as in "keep answers under 100 words"."""

    name = "length"

    def read(self, clause: Clause) -> Iterator[Length]:
        for _, unit, quantity in amounts_in(clause):
            if unit in _UNITS:
                least, most = limits(quantity)
                divider = _divider(clause, unit) if unit in ("paragraphs", "sections") else ""
                yield Length(unit=cast(Unit, unit), least=least, most=most, divider=divider)

    def topics(self, constraint: Length) -> Iterable[Hashable]:
        return (self.name, "format") if constraint.unit == "bullets" else (self.name,)

    def conflicts(self, constraint: Length, other: Constraint) -> Conflicting:
        if isinstance(other, Format):
            return against_format(other) if constraint.unit == "bullets" and constraint.least else Conflicting.NO
        if not isinstance(other, Length):
            return Conflicting.NO
        if constraint.unit == other.unit:
            return _apart(constraint, other)
        pair = (constraint.unit, other.unit)
        if constraint.most is not None and constraint.most < other.least * _TAKES.get(pair, 0):
            return Conflicting.YES
        if other.most is not None and constraint.least > other.most * _HOLDS.get(pair, math.inf):
            return Conflicting.YES
        return Conflicting.NO

    def verify(self, constraint: Length, reply: ReplyText) -> Result:
        if reply.is_enforced_json or reply.is_json:
            return unchecked("the reply is JSON, where a length may be that of one field")
        if constraint.divider.endswith(" X"):
            return verify_count(
                constraint, counting.labelled(reply, constraint.divider[:-2]), f"labelled {constraint.unit}"
            )
        if constraint.divider:
            return verify_count(
                constraint, counting.divided(reply, constraint.divider), f"{constraint.unit} between dividers"
            )
        return verify_count(constraint, counting.COUNTERS[constraint.unit](reply), constraint.unit)


class CountKind(_Counted[R]):
    """Kinds `code-blocks`, `highlights` and `placeholders`, which each count the thing that they are named for."""

    tests_json = False

    def __init__(self, name: str, constraint: type[R]) -> None:
        self.name = name
        self.constraint = constraint

    def read(self, clause: Clause) -> Iterator[R]:
        for _, unit, quantity in amounts_in(clause):
            if unit == self.name:
                least, most = limits(quantity)
                yield self.constraint(least=least, most=most)

    def topics(self, constraint: R) -> Iterable[Hashable]:
        return (self.name, "format", "length")

    def conflicts(self, constraint: R, other: Constraint) -> Conflicting:
        if isinstance(other, Length):
            is_full = other.unit == "words" and other.most is not None and other.most < constraint.least
            return conflict_if(is_full)
        if isinstance(other, Format) and constraint.least and isinstance(constraint, CodeBlocks | Highlights):
            if other.names == (("markdown",) if other.forbidden else ("plain",)):
                return Conflicting.YES
            return min(against_format(other), Conflicting.MAYBE if constraint.least == 1 else Conflicting.YES)
        return _apart(constraint, other) if isinstance(other, self.constraint) else Conflicting.NO

    def verify(self, constraint: R, reply: ReplyText) -> Result:
        return verify_count(constraint, counting.COUNTERS[self.name](reply), self.name.replace("-", " "))


class BulletsReader(LengthKind):
    """Reads "use bullet points" and "no bullet points", which state no number, as lengths."""

    cues = frozenset({"layout.bullets"})
    recast = None  # type: ignore[assignment]
    scopes = frozenset(Scope)

    def read(self, clause: Clause) -> Iterator[Length]:
        if (wanted := demanded(clause, "layout.bullets")) is not None:
            yield Length(unit="bullets", least=int(wanted), most=None if wanted else 0)


class AnswersReader(LengthKind):
    """Reads "give two different answers"."""

    cues = frozenset({"alternative"})
    recast = None  # type: ignore[assignment]
    scopes = frozenset(Scope)

    def read(self, clause: Clause) -> Iterator[Length]:
        if clause.negated or clause.verb is None or not clause.verb_has("verb.give", "verb.write", "verb.add"):
            return
        for at in clause.find("alternative"):
            quantity = quantity_before(clause.tokens, at)
            is_object = quantity and clause.skip(clause.verb + 1, "speaker", "only") == quantity.first
            if quantity and is_object and clause.at(at + 1, "noun.reply") and not clause.has("apiece"):
                yield Length(unit="answers", least=quantity.least, most=quantity.most)


class CodeBlocksReader(CountKind[CodeBlocks]):
    """Reads "no code blocks" and "answer in a code block"."""

    cues = frozenset({"layout.code-blocks"})
    recast = None  # type: ignore[assignment]
    scopes = frozenset(Scope)

    def read(self, clause: Clause) -> Iterator[CodeBlocks]:
        wanted = demanded(clause, "layout.code-blocks")
        # "Use code blocks" means for code, if there is any.
        if wanted is False or (wanted and clause.scope is Scope.REPLY and clause.has("determiner.a")):
            yield CodeBlocks(least=int(wanted), most=None if wanted else 0)


def against_format(other: Format) -> Conflicting:
    """Whether a rule that needs Markdown's layout conflicts with a format, as it does with bare JSON or XML."""
    return conflict_if(other.whole and not other.forbidden and set(other.names) <= {"json", "xml"})


def verify_count(allowed: Range, counts: counting.Counts, unit: str) -> Result:
    """Kept if any way of counting is in the range."""
    if not counts:
        return unchecked(f"its {unit} cannot be counted")
    most = math.inf if allowed.most is None else allowed.most
    if any(allowed.least <= count <= most for count in counts):
        return KEPT
    if min(counts) < allowed.least and max(counts) > most:
        return unchecked(f"it depends on how its {unit} are counted")
    limit = f"at least {allowed.least:,}" if counts[0] < allowed.least else f"at most {allowed.most:,}"
    wanted = f"exactly {allowed.least:,}" if allowed.least == allowed.most else limit
    return broken(f"its count of {unit} is {counts[0]:,}, and must be {wanted}")


def limits(quantity: Quantity) -> tuple[int, int | None]:
    """The least and the most that a quantity allows, with room for "about"."""
    slack = ABOUT if quantity.about else 0
    most = None if quantity.most is None else math.ceil(quantity.most * (1 + slack))
    return math.floor(quantity.least * (1 - slack)), most


def _apart(one: Range, other: Range) -> Conflicting:
    return conflict_if(one.most is not None and one.most < other.least)


def _divider(clause: Clause, unit: str) -> str:
    for text in (clause.sentence.text, clause.sentence.after):
        if unit == "sections" and (label := _LABEL.search(text)) and "unit.sections" in tags_in(label[1]):
            return f"{label[1]} X"
        if (mark := _DIVIDER.search(text)) and "division" in tags_in(text):
            return mark[0]
    return ""
