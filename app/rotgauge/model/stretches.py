"""Cuts a history into stretches, so that a pass over it pays for each stretch once, and not for each message each turn.

A stretch ends at a message whose hash says so. The cuts therefore stay where they are when the history grows, slides or
is edited elsewhere.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple

from msgspec import Struct

if TYPE_CHECKING:
    from rotgauge.model.context import Message

T = TypeVar("T")
Given = TypeVarTuple("Given")

SHORTEST_CUT = 24
"""Of a history. A shorter one is one stretch."""
_ENDS = 15
"""One hash in 16 has none of these bits."""


class Stretch(Struct, frozen=True, eq=False):
    start: int
    """How many messages come before it."""
    messages: Sequence["Message"]
    facts: dict[Hashable, Any] | None = None
    """Kept on its last message. None for one that may yet grow."""

    def fact(self, derive: Callable[[Sequence["Message"], *Given], T], *given: *Given) -> T:
        """`derive(messages, *given)`, worked out once.

        It must not be changed, and must hold no message, which would then outlive the cache.
        """
        facts = self.facts
        if facts is None:
            return derive(self.messages, *given)
        key = (derive, given)
        if key not in facts:
            facts[key] = derive(self.messages, *given)
        known: T = facts[key]
        return known


def cut(messages: Sequence["Message"], start: int = 0) -> list[Stretch]:
    if len(messages) < SHORTEST_CUT:
        return [Stretch(start, messages)]
    digests = [message.digest for message in messages]
    stretches, begun = [], 0
    for end in [place for place, digest in enumerate(digests, 1) if not digest & _ENDS]:
        kept, held = messages[end - 1].facts, digests[begun:end]
        known = kept.get(Stretch)
        if known is None or known[0] != held:
            known = kept[Stretch] = (held, {})
        stretches.append(Stretch(start + begun, messages[begun:end], known[1]))
        begun = end
    return [*stretches, Stretch(start + begun, messages[begun:])]


def found_in(stretches: Sequence[Stretch], derive: Callable[["Message"], T | None]) -> list[tuple[int, T]]:
    """The place of each message whose `fact` is not empty, with it."""
    return [(stretch.start + at, found) for stretch in stretches for at, found in stretch.fact(_found, derive)]


def last_in(stretches: Sequence[Stretch], derive: Callable[["Message"], T | None]) -> tuple[int, T] | None:
    """The last of those. No message before it is looked at."""
    for stretch in reversed(stretches):
        if last := stretch.fact(_last, derive):
            return stretch.start + last[0], last[1]
    return None


def _found(messages: Sequence["Message"], derive: Callable[["Message"], Any]) -> list[tuple[int, Any]]:
    # A fact that is known to be empty costs no call.
    return [(at, found) for at, m in enumerate(messages) if m.facts.get(derive, True) and (found := m.fact(derive))]


def _last(messages: Sequence["Message"], derive: Callable[["Message"], Any]) -> tuple[int, Any] | None:
    for at in reversed(range(len(messages))):
        if found := messages[at].fact(derive):
            return at, found
    return None
