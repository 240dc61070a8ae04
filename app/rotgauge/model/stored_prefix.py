"""Marks a request that follows a prefix which the provider stores and the proxy never saw: Gemini's `cachedContent`.

Unlike a continuation, such a request still resends its own growing history, and is linked by that.
"""

from rotgauge.model.context import Block, Context, Kind, Message, Role
from rotgauge.model.hashing import combine

_MARK = Block(Kind.OTHER, name="cachedContent")


def stored_prefix(name: str, preamble: Message | None) -> Message:
    """The preamble of such a request, which stands for the prefix."""
    blocks, digest, size = (preamble.blocks, preamble.digest, preamble.size) if preamble else ((), 0, 0)
    return Message(Role.SYSTEM, (_MARK, *blocks), combine(name, digest), size)


def has_stored_prefix(context: Context) -> bool:
    return context.preamble is not None and context.preamble.blocks[:1] == (_MARK,)
