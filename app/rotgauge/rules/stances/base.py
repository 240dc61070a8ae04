"""The base classes of stances and settings, which are read only to find conflicts."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import TypeVar

from rotgauge.model.rules import Constraint
from rotgauge.rules.kinds.base import Result, RuleKind, unchecked
from rotgauge.rules.reply_text import ReplyText
from rotgauge.rules.stances.orders import Order

_UNTESTED = unchecked("no reply is tested against this kind of rule")


class Scoped(Constraint, frozen=True, kw_only=True, gc=False):
    """A constraint with its conditions and firmness, since two rules conflict only if both apply to one case."""

    case: tuple[str, ...] = ()
    """The terms of its conditions."""
    under: tuple[str, ...] = ()
    """The terms of its label or lead-in."""
    loose: bool = False
    """It has an exception or is only a suggestion, so it conflicts with nothing."""
    mild: bool = False
    """It is a preference, which yields to a plain order, though not to another preference or a marked one."""
    marked: bool = False
    """A word such as "should" or "do not" shows that it is an order."""
    firm: bool = False
    """It says "always", "never" or "must"."""
    always: bool = False

    @property
    def matter(self) -> frozenset[str]:
        """The terms of all that it is about."""
        return frozenset(self.case)

    def may_meet(self, other: "Scoped") -> bool:
        if self.mild != other.mild and not (other if self.mild else self).marked:
            return False
        return not (self.loose or other.loose or (self.under and other.under and self.under != other.under))

    def shares_case(self, other: "Scoped") -> bool:
        return self.may_meet(other) and self.case == other.case and self.case not in (("if",), ("sequel",))


S = TypeVar("S", bound=Scoped)


class UntestedKind(RuleKind[S]):
    """A kind that is read from an `Order`, and whose verdict is always `unchecked`."""

    @abstractmethod
    def constraints(self, order: Order) -> Iterator[S]:
        """The constraints that an order states."""

    def verify(self, constraint: S, reply: ReplyText) -> Result:
        return _UNTESTED
