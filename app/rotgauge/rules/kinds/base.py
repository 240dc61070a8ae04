"""The base class of the kinds of rule. Layers, turns, conditions and skipped replies are handled elsewhere."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from enum import IntEnum
from typing import Generic, NamedTuple, TypeVar

from rotgauge.model.rules import Constraint, Verdict
from rotgauge.rules.grammar import Clause, Force, Scope, Token
from rotgauge.rules.reply_text import ReplyText

C = TypeVar("C", bound=Constraint)


class Conflicting(IntEnum):
    """Whether no reply can keep both of two constraints."""

    NO = 0
    MAYBE = 1  # nothing is reported, and neither rule is tested
    YES = 2


def conflict_if(condition: object) -> Conflicting:
    return Conflicting.YES if condition else Conflicting.NO


class Result(NamedTuple):
    """The outcome of testing one constraint on one reply."""

    verdict: Verdict
    detail: str = ""
    """What was measured, as a clause that holds no text of the prompt or the reply."""


KEPT = Result(Verdict.KEPT)


def broken(detail: str) -> Result:
    return Result(Verdict.BROKEN, detail)


def unchecked(detail: str) -> Result:
    return Result(Verdict.UNCHECKED, detail)


class RuleKind(ABC, Generic[C]):
    """Reads one kind of constraint from a clause, compares it with others, and tests a reply against it."""

    name: str
    """Public: it is the `kind` of the turn record's rules."""
    cues: frozenset[str] = frozenset()
    """Only a sentence that has one of these tags is parsed for this kind. The rarer they are, the faster."""
    also_cues: frozenset[str] = frozenset()
    """If there are any, the sentence needs one of these too."""
    recast: Callable[[tuple[Token, ...]], tuple[Token, ...]] | None = None
    """Changes a sentence's tokens before they are parsed for this kind. With none left, the sentence is skipped."""
    scopes: frozenset[Scope] = frozenset({Scope.REPLY, Scope.IMPLIED, Scope.WORK})
    """Only clauses about these reach `read`."""
    work_conflicts: bool = True
    """Whether a demand on a thing asked for ("write a poem in…") can conflict with one on the whole reply."""
    tests_calls: bool = False
    """Whether replies that call tools are tested. Text beside a call is a remark on the way, not the answer."""
    tests_json: bool = True
    """Whether a reply is tested when the request enforces JSON."""

    def read(self, clause: Clause) -> Iterator[C]:
        """The constraints that an order states."""
        return iter(())

    def force(self, clause: Clause, constraint: C) -> Force:
        """How strongly the constraint binds, if the kind knows better than the parser."""
        return clause.force

    def scope(self, clause: Clause) -> Scope:
        """What the constraint is about, if the kind knows better than the parser."""
        return clause.scope

    def prepare(self) -> None:
        """Loads what `verify` will need. Called when a rule of the kind is read, which is off the ordered thread."""

    def quote(self, clause: Clause) -> str:
        """The rule's text, as findings quote it and reminders repeat it."""
        return clause.wording

    def topics(self, constraint: C) -> Iterable[Hashable]:
        """Two constraints, of any kinds, are compared only if they share a topic."""
        return (self.name,)

    def conflicts(self, constraint: C, other: Constraint) -> Conflicting:
        """Whether no reply can keep both. Each pair is asked both ways round, and the stronger answer counts."""
        return Conflicting.NO

    @abstractmethod
    def verify(self, constraint: C, reply: ReplyText) -> Result:
        """When unsure, the result is `unchecked`."""
