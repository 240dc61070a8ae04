"""The index keys under which a conversation is filed, and those that a request looks for.

These keys are called marks. A mark only proposes a conversation, and `matching.compare` decides.
"""

from rotgauge.conversations import step_log, summaries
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
    """The marks under which a turn is filed as it begins."""
    context = history.context
    marks = [digest(history.keys), digest(history.keys[-KEY_BYTES:]), *history.images[-1:]]
    if history.step_log:
        marks += step_log.keys_of(history.step_log)
    if len(history) > 1:
        marks += map(as_task, history.opening(1)[0].fact(summaries.opening_endings)[:1])
    return [*marks, combine(context.stored_conversation)] if context.stored_conversation else marks


def of_reply(history: History, trace: Trace, reply: Reply) -> list[int]:
    """The marks that are added once its reply is known."""
    marks = [combine(reply.id)] if reply.id and history.context.may_be_continued else []
    if trace.reply_keys:
        marks += [_exchange(trace.exact, trace.reply_keys), digest(trace.reply_keys[-KEY_BYTES:])]
        text = reply.text
        marks += summaries.endings(text[-400:])[-1:]
        if history.asks_for_summary:
            marks += [as_summary(ending) for ending in _spread(summaries.endings(text[:20_000])[:40])]
    return marks


def anchor(history: History, opening: int) -> int:
    """The mark of the first exchange, which a rewound or frozen history still holds."""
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
    """Finds the conversations that share a prefix, a recent message, an image or a task with the request."""
    length = len(history)
    lengths = {length, length - 1, *range(1, min(length, _FIRST_MESSAGES))}
    lengths.update(start for start, _ in history.replies(_RECENT_REPLIES))
    marks = [digest(history.keys[: count * KEY_BYTES]) for count in lengths if count > 0]
    if length > 1:
        ends = history.keyed[:2] + history.keyed[max(length - _RECENT_MESSAGES, 2) :]  # a history may be newest first
        marks += [digest(identity.key) for identity in ends if identity.weight]
    if history.step_log and history.step_log.steps:
        marks += step_log.keys_of(history.step_log)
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
