"""The index keys under which a conversation is filed, and those that a request looks for.

A mark only proposes a conversation. `compare` decides.
"""

from rotgauge.conversations import summaries
from rotgauge.conversations.history import History
from rotgauge.conversations.identity import KEY_BYTES
from rotgauge.model.context import Context, Message
from rotgauge.model.conversation import Trace
from rotgauge.model.hashing import combine, digest
from rotgauge.model.reply import Reply

_RECENT_REPLIES = 3
_RECENT_MESSAGES = 24
_RECENT_IMAGES = 12
_FIRST_MESSAGES = 16


def of_request(history: History) -> list[int]:
    context = history.context
    marks = [digest(history.keys), digest(history.keys[-KEY_BYTES:]), *history.images[-1:]]
    if len(history) > 1:
        marks += map(as_task, history.opening(1)[0].fact(summaries.opening_endings)[:1])
    return [*marks, combine(context.stored_conversation)] if context.stored_conversation else marks


def of_reply(history: History, trace: Trace, reply: Reply) -> list[int]:
    marks = [combine(reply.id)] if reply.id and history.context.may_be_continued else []
    if trace.reply_keys:
        marks += [_exchange(trace.exact, trace.reply_keys), digest(trace.reply_keys[-KEY_BYTES:])]
        text = reply.text
        marks += summaries.endings(text[-400:])[-1:]
        if history.asks_for_summary:
            marks += [as_summary(ending) for ending in _spread(summaries.endings(text[:20_000])[:40])]
    return marks


def anchor(history: History, opening: int) -> int:
    return digest(history.keys[: (opening + 1) * KEY_BYTES])


def for_chain(context: Context) -> list[int]:
    return [combine(context.previous_response or context.stored_conversation)]


def for_next_turn(history: History) -> list[int]:
    """Finds the conversation whose last turn the request holds unchanged, which is the usual case."""
    return [
        _exchange(history.exact_hash(start), history.keys[start * KEY_BYTES : end * KEY_BYTES])
        for start, end in history.replies(1)
    ]


def for_any_turn(history: History) -> list[int]:
    length = len(history)
    lengths = {length, length - 1, *range(1, min(length, _FIRST_MESSAGES))}
    lengths.update(start for start, _ in history.replies(_RECENT_REPLIES))
    marks = [digest(history.keys[: count * KEY_BYTES]) for count in lengths if count > 0]
    if length > 1:
        marks += [digest(identity.key) for identity in history.keyed[-_RECENT_MESSAGES:] if identity.weight]
    return marks + history.images[-_RECENT_IMAGES:]


def for_summary(history: History) -> list[int]:
    """Finds the conversation whose reply was the summary that the request holds."""
    carriers = history.summary_carriers or history.messages[:2]
    return [as_summary(ending) for message in carriers for ending in message.fact(summaries.opening_endings)]


def for_transcript(history: History) -> list[int]:
    """Finds the conversation that a summary request quotes."""
    return [ending for message in history.messages[-2:] for ending in message.fact(summaries.closing_endings)]


def as_summary(ending: int) -> int:
    return ending ^ 1


def for_task(summary: Message) -> list[int]:
    """Finds the conversations whose first sentence a summary quotes."""
    return [as_task(ending) for ending in summary.fact(summaries.opening_endings)]


def as_task(ending: int) -> int:
    return ending ^ 2


def _exchange(history_hash: int, reply_keys: bytes) -> int:
    return history_hash ^ digest(reply_keys)


def _spread(endings: list[int]) -> list[int]:
    """A client may cut off the reply's start or its end."""
    return endings[:: max(len(endings) // 4, 1)][:5]
