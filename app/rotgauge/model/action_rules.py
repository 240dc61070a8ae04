"""Constraints on what a reply does. `[rules.NAME]` declares them under the same keys, and the readers produce them.

Their `repr` leaves out defaults, so that a new key does not change the ids of stored rules.
"""

from enum import StrEnum

from msgspec import Struct, field

from rotgauge.model.actions import Op
from rotgauge.model.rules import Constraint

ACTION = "action"
REPLY_SHAPE = "reply-shape"
"""The `kind` of a rule with an `ActionRule`, and of one with a `ReplyShape`."""


class Match(Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    """Picks out actions. Every key that is given must hold, and any one of a key's values will do."""

    op: tuple[Op, ...] = ()
    tool: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    path: tuple[str, ...] = ()
    command_regex: tuple[str, ...] = ()
    text_regex: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    """Names or fragments in the written text, outside its comments."""
    arguments: str = ""
    """A JSON Schema, as JSON text."""
    exceptions: tuple["Match", ...] = field(default=(), name="except")


class ActionRule(Constraint, frozen=True, omit_defaults=True, repr_omit_defaults=True):
    """Either `never`, or `when` with one of `must`, `before`, `after` and `confirmed`.

    All the matches of `before` and `after` are needed. Of the others, any one will do.
    """

    never: tuple[Match, ...] = ()
    when: tuple[Match, ...] = ()
    must: tuple[Match, ...] = ()
    before: tuple[Match, ...] = ()
    since: tuple[Match, ...] = ()
    same_path: bool = False
    """The `before` action must be on the file of the `when` action."""
    after: tuple[Match, ...] = ()
    any_order: bool = False
    """The `after` action may as well come first, as when two files must change together."""
    confirmed: bool = False


class ReplyForm(StrEnum):
    """The demands that a rule can make on the shape of a reply."""

    ONE_CALL = "one-call"
    NO_TEXT_BESIDE_CALL = "no-text-beside-call"
    ONE_SHELL_BLOCK = "one-shell-block"


class ReplyShape(Constraint, frozen=True):
    """How calls and text may be combined in one reply."""

    reply: ReplyForm
