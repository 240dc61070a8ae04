"""A request or reply holds an item or block of a type that rotgauge does not know. It is always `info`.

Its text counts towards the context's size, and no other check looks into it. A reply that ends in one is not tested as
a final answer.

Why it matters: a rule, a result or an image inside it may be missed.

Fix: nothing in the agent. A newer rotgauge may know the type.
"""

from collections.abc import Iterator

from rotgauge.model.context import Message
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.hashing import digest
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_MOST_TYPES = 5


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    new = [(entry.item, entry.message) for entry in turn.entries[turn.change.first_new :]]
    replied = [(None, message) for message in (turn.reply.messages if turn.reply else ())]
    places = {name: item for item, message in (*replied, *new) for name in message.fact(_unknown_types)}
    for name, item in list(places.items())[:_MOST_TYPES]:
        yield Finding(
            Code.UNKNOWN_CONTENT,
            Severity.INFO,
            "An item or block has a type that is not known here. Its text is counted, and not checked.",
            "Nothing in the agent. A newer rotgauge may know the type.",
            (Evidence(item, name),),
            subject=digest(name),
        )


def _unknown_types(message: Message) -> tuple[str, ...]:
    return tuple(block.name or "" for block in message.blocks if block.unknown)
