"""Matches a request's history with one earlier turn, and rates the evidence that it goes on from that turn."""

from enum import IntEnum

from msgspec import Struct

from rotgauge.conversations.difference import common_start
from rotgauge.conversations.history import History
from rotgauge.conversations.identity import CERTAIN, KEY_BYTES, from_model, split
from rotgauge.conversations.phrases import word_hashes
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
    STEP_LOG = 7  # no history, but the last request's task and a longer list of steps
    TAIL = 8  # the end of the last turn, after a history that was edited, cut or reordered
    REQUEST = 9  # the whole last request, whose reply is not known
    RETRY = 10
    WHOLE = 11  # the whole last turn, reply included
    CHAIN = 12


class Match(Struct, frozen=True):
    """How strongly a request continues an earlier turn, and what changed since."""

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
    if not sent and trace.reply_keys and history.keys[KEY_BYTES:] == trace.reply_keys:
        return Match(Bond.TAIL, Change(Step.GREW, history.entry_index(0)))  # the first question came after its reply
    return _compare_edited(history, trace, opening)


def has_foreign_replies(history: History, trace: Trace, count: int) -> bool:
    """The history has that many replies, and the earlier turn held or gave none of the latest."""
    replies, seen = history.replies(count), set(split(trace.keys + trace.reply_keys))
    return len(replies) == count and not any(history.keyed[end - 1].key in seen for _, end in replies)


def _compare_edited(history: History, trace: Trace, opening: int) -> Match:
    positions, sent, reply = history.positions, split(trace.keys), split(trace.reply_keys)
    common = common_start(sent + reply, split(history.keys))
    examples = min(common, opening - 1)
    shared = {key for key in sent[max(examples, 0) :] + reply if key in positions}
    weight = sum(history.keyed[positions[key]].weight for key in shared)
    gone = history.lacks(trace.keys)

    resumed = _resumed_at(history, sent, reply, common)
    is_own = resumed is not None and _holds_nothing_else(history, trace)
    if is_own and any(from_model(one.key) for one in history.keyed[history.positions[reply[-1]] + 1 :]):
        # Older replies stand after the latest, so the history is out of order, and at most its last message is new.
        first_new = history.entry_index(len(history) - 1)
        return Match(Bond.TAIL, Change(Step.SHRANK if gone else Step.GREW, first_new, len(gone)), weight)
    if resumed is not None:
        # Agents rewrite old observations in place, and put notes on the last input that the next turn leaves out.
        last_reply = max((n for n, key in enumerate(sent) if from_model(key)), default=-1)
        is_shorter = bool(gone) or len(history) <= len(sent + reply)
        lost = (resumed < len(sent) and common <= last_reply and is_shorter) or any(map(from_model, gone))
        removed = max(len(gone), len(sent) - resumed) if lost else 0
        change = Change(Step.SHRANK if lost else Step.GREW, history.entry_index(resumed), removed)
        # Only a window that slides keeps its length and opens with what was the end of the last turn.
        slid = lost and len(history) == len(sent) and history.keys.startswith(_end(sent, resumed, reply))
        holds_all = bool(reply) and trace.keys + trace.reply_keys in history.keys
        is_certain = is_own or weight + (slid or holds_all) >= CERTAIN
        return Match(Bond.TAIL if is_certain else Bond.NONE, change, weight)

    summarised = any(history.messages.index(message) >= common for message in history.summary_carriers)
    rewound = common > opening
    if summarised or not common:
        change = Change(Step.SHRANK, history.entry_index(common), len(gone))
    elif any(map(from_model, sent)):
        change = Change(Step.BRANCHED, history.entry_index(common))
    else:
        change = Change(Step.SHRANK, history.entry_index(min(common, len(history) - 1)), len(gone))
    return Match(Bond.REWIND if rewound else Bond.NONE, change, common)


def _holds_nothing_else(history: History, trace: Trace) -> bool:
    """The history has the turn's reply and a message that led to it, in any order, and none from elsewhere.

    That is enough even for short messages. The turn's question may have lost the document that it came with.
    """
    sent, reply, keyed = set(split(trace.keys)), split(trace.reply_keys), history.keyed
    if not reply or reply[-1] in sent or reply[-1] not in history.positions:
        return False
    end = max(at for at, identity in enumerate(keyed) if from_model(identity.key))
    foreign = [at for at in range(end) if keyed[at].key not in sent and keyed[at].key not in reply]
    if not foreign:
        return any(key in history.positions and not from_model(key) for key in sent)
    if foreign == [len(keyed) - 2] and end > 1:
        return True  # the new question stands before the reply
    if len(foreign) > 1 or not trace.assembly.documents:
        return False
    words = word_hashes(history.messages[foreign[0]].text[:2000])
    return bool(words) and set(words) <= set(trace.assembly.question)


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
