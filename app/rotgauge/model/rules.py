"""Instructions, read into rules."""

from enum import StrEnum

from msgspec import Struct


class Layer(StrEnum):
    """In order of authority."""

    SYSTEM = "system"
    DEVELOPER = "developer"
    USER = "user"
    TOOL = "tool"


class Verdict(StrEnum):
    KEPT = "kept"
    BROKEN = "broken"
    UNCHECKED = "unchecked"


class Rule(Struct, frozen=True, kw_only=True):
    id: int
    """The same for the same demand, wherever and however often it is stated."""
    kind: str
    text: str
    layer: Layer
    item: int | None
    position: int
    """Tokens before the place where it was last stated."""
    standing: bool = True
    """It binds every reply, not only the next."""
    overruled: bool = False
    """It lost a conflict."""


class Conflict(Struct, frozen=True):
    earlier: Rule
    later: Rule


class Rulebook(Struct, frozen=True):
    """The rules in force on one turn."""

    rules: tuple[Rule, ...] = ()
    conflicts: tuple[Conflict, ...] = ()


class Ruling(Struct, frozen=True):
    """One rule, tested on one reply."""

    rule: Rule
    verdict: Verdict
    detail: str = ""
    """What was measured, with no text from the prompt or the reply."""
