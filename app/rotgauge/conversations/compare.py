"""How a request's history stands to one earlier turn, and how much that says."""

from enum import IntEnum

from msgspec import Struct

from rotgauge.conversations.history import History
from rotgauge.conversations.identity import CERTAIN, KEY_BYTES, from_model, split
from rotgauge.model.conversation import Trace
from rotgauge.model.turn import Change, Step


class Bond(IntEnum):
    """The evidence that a request belongs to a conversation, weakest first."""

    NONE = 0
    LABEL = 1
    IMAGES = 2
    REWIND = 3
    SUMMARY = 4
    OTHER_REPLY = 5  # the whole last request, followed by a reply that was not the one seen
    REPEAT = 6
    TAIL = 7  # the end of the last turn, after a history that was edited or cut
    REQUEST = 8  # the whole last request, whose reply is not known
    RETRY = 9
    WHOLE = 10  # the whole last turn, reply included
    CHAIN = 11


class Match(Struct, frozen=True):
    bond: Bond
    change: Change
    weight: int = 0
    """Decides between equal bonds."""


def compare(history: History, trace: Trace, opening: int) -> Match:
    """`opening`: how many messages the conversation began with. They may be examples that others share."""
    sent = len(trace.keys) // KEY_BYTES
    if sent and len(history) > sent and history.keys.startswith(trace.keys):
        exact = history.exact_hash(sent) == trace.exact
        if not trace.reply_keys:
            bond = Bond.REQUEST
        else:
            bond = Bond.WHOLE if history.keys.startswith(trace.reply_keys, len(trace.keys)) else Bond.OTHER_REPLY
        return Match(bond, Change(Step.GREW, history.entry_index(sent)), 2 * sent + exact)
    return _compare_edited(history, split(trace.keys), split(trace.reply_keys), opening)


def _compare_edited(history: History, sent: list[bytes], reply: list[bytes], opening: int) -> Match:
    positions = history.positions
    pairs = zip(sent + reply, history.keyed, strict=False)
    common = next((n for n, (old, new) in enumerate(pairs) if old != new.key), min(len(sent + reply), len(history)))
    examples = min(common, opening - 1)
    shared = {key for key in sent[max(examples, 0) :] + reply if key in positions}
    weight = sum(history.keyed[positions[key]].weight for key in shared)
    gone = [key for key in sent if key not in positions]

    resumed = _resumed_at(history, sent, reply, common)
    if resumed is not None:
        # Agents rewrite old observations in place, and put notes on the last input that the next turn leaves out.
        last_reply = max((n for n, key in enumerate(sent) if from_model(key)), default=-1)
        lost = (resumed < len(sent) and common <= last_reply) or any(map(from_model, gone))
        removed = max(len(gone), len(sent) - resumed) if lost else 0
        change = Change(Step.SHRANK if lost else Step.GREW, history.entry_index(resumed), removed)
        # Only a window that slides keeps its length and opens with what was the end of the last turn.
        slid = lost and len(history) == len(sent) and history.keys.startswith(_end(sent, resumed, reply))
        return Match(Bond.TAIL if weight + slid >= CERTAIN else Bond.NONE, change, weight)

    summarised = any(history.messages.index(message) >= common for message in history.summary_carriers)
    rewound = common > opening
    if summarised or not common:
        change = Change(Step.SHRANK, history.entry_index(common), len(gone))
    elif any(map(from_model, sent)):
        change = Change(Step.BRANCHED, history.entry_index(common))
    else:
        change = Change(Step.SHRANK, history.entry_index(min(common, len(history) - 1)), len(gone))
    return Match(Bond.REWIND if rewound else Bond.NONE, change, common)


def _end(sent: list[bytes], count: int, reply: list[bytes]) -> bytes:
    return b"".join(sent[max(len(sent) - count, 0) :] + reply)


def _resumed_at(history: History, sent: list[bytes], reply: list[bytes], common: int) -> int | None:
    """The position that follows the earlier request's last message, if the history goes on from that turn."""
    keys = [identity.key for identity in history.keyed]
    # A stock reply stands in a history many times, so the search is for the longest run of the turn's last messages.
    for tail in (sent[-3:], sent[-1:], []):
        wanted = tail + reply
        if not wanted:
            continue
        lowest = max(common - len(wanted) + 1, 0)
        starts = [n for n in range(lowest, len(keys) - len(wanted)) if keys[n : n + len(wanted)] == wanted]
        if starts and (tail or wanted[-1] not in sent):
            return starts[-1] + len(tail)
    # The client may have rewritten the reply.
    last_input = history.positions.get(sent[-1], -1) if sent and sent[-1] not in sent[:-1] else -1
    return last_input + 1 if common <= last_input < len(keys) - 1 else None
