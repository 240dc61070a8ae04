"""Chooses the messages that the `cut-history` arm drops, so that the request stays valid."""

from rotgauge.model.context import Kind, Role
from rotgauge.model.size import Entry
from rotgauge.model.turn import Turn


def oldest_exchanges(turn: Turn, excess: int) -> list[Entry]:
    """Returns the oldest exchanges that together hold `excess` tokens.

    An exchange is a reply and all that answers it, so calls keep their results and the roles still alternate. The
    opening, the instructions, the last question and the last exchange always stay.
    """
    exchanges = _exchanges([entry for entry in turn.entries if entry.item is not None])
    asked = max((at for at, entries in enumerate(exchanges) if any(map(_is_users, entries))), default=0)
    dropped: list[Entry] = []
    for at, entries in enumerate(exchanges[1:-1], 1):
        if excess > 0 and at != asked and not any(map(_must_stay, entries)):
            dropped += entries
            excess -= sum(entry.tokens for entry in entries)
    return dropped


def _exchanges(entries: list[Entry]) -> list[list[Entry]]:
    exchanges: list[list[Entry]] = [[]]
    waiting: set[str | None] = set()
    was_reply = False
    for entry in entries:
        is_reply = entry.message.role is Role.ASSISTANT
        if is_reply and not was_reply and not waiting:
            exchanges.append([])
        exchanges[-1].append(entry)
        was_reply = is_reply
        blocks = [block for block in entry.message.blocks if not block.hosted]
        waiting |= {block.call_id for block in blocks if block.kind is Kind.TOOL_CALL}
        waiting -= {block.call_id for block in blocks if block.kind is Kind.TOOL_RESULT}
    return exchanges


def _is_users(entry: Entry) -> bool:
    return entry.message.role is Role.USER and bool(entry.message.text.strip())


def _must_stay(entry: Entry) -> bool:
    message = entry.message
    return message.role in (Role.SYSTEM, Role.DEVELOPER) or any(b.kind is Kind.COMPACTION for b in message.blocks)
