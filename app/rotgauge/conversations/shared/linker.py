"""Links turns when the one before may have gone through another process."""

from collections.abc import Callable
from enum import Enum, auto
from itertools import groupby, takewhile

from cachetools import LRUCache
from msgspec import structs

from rotgauge.conversations import index_keys
from rotgauge.conversations.chains import Chain
from rotgauge.conversations.identity import KEY_BYTES, from_model, split
from rotgauge.conversations.linker import Link, Linker
from rotgauge.conversations.matching import Bond, has_foreign_replies
from rotgauge.conversations.sender import Sender
from rotgauge.conversations.shared.index import SharedIndex
from rotgauge.model.context import Context
from rotgauge.model.conversation import Archive, Conversation
from rotgauge.model.images import ImageTrail
from rotgauge.model.ports import Gap, SharedStore
from rotgauge.model.reply import Reply
from rotgauge.model.turn import Step

_TURNS_REMEMBERED = 50_000
_EXAMPLES_REMEMBERED = 1000
_GOES_ON = (Bond.WHOLE, Bond.REQUEST, Bond.OTHER_REPLY, Bond.TAIL)


class Lack(Enum):
    """What another process may not have written yet."""

    TURN = auto()
    PERHAPS_A_TURN = auto()
    """There is another explanation, which holds if the turn does not come."""
    REPLY = auto()
    CONVERSATION = auto()


class MissingTurnError(Exception):
    """The request goes on from a turn that is not in the store, and that another process may be about to write."""

    def __init__(self, *, is_reply: bool) -> None:
        self.is_reply = is_reply
        """The turn may well be there, with only its reply missing."""


class SharedLinker(Linker):
    """A `Linker` that notices when a request's previous turn is one that another process has not stored yet.

    `open` and `keep` raise `WriteConflictError`; the caller then starts again from `link` or `close`.
    """

    _index: SharedIndex
    _is_in_order = False

    def __init__(
        self,
        archive: Archive | None,
        capacity_bytes: int,
        shared: SharedStore,
        storable: Callable[[Conversation], Conversation],
    ) -> None:
        super().__init__(archive, capacity_bytes)
        self._index = SharedIndex(archive, capacity_bytes, shared, storable)
        self._own_turns: LRUCache[str, bool] = LRUCache(_TURNS_REMEMBERED)
        self._examples: LRUCache[int, bool] = LRUCache(_EXAMPLES_REMEMBERED)
        """Histories that no process had seen. An agent's few-shot examples are waited for only once."""

    def link(self, turn_id: str, context: Context, sender: Sender, gap: Gap = Gap.DOUBT) -> Link:
        index = self._index
        self._own_turns[turn_id] = True
        index.look_afresh()
        link = super().link(turn_id, context, sender)
        if self._is_late(link):
            return _unlinked(structs.replace(link, late=True), -_replies_ahead(link), index.had_outage)
        lack = self._lack(link, sender)
        if index.is_blind:
            return link if _is_beyond_doubt(link) else _unlinked(link, 1 + _turns_skipped(link), True)
        if lack and gap is Gap.WAIT:
            # A summary finds its conversation only through the reply that gave it.
            awaits_summary = lack is Lack.CONVERSATION and bool(link.history.summary_carriers)
            raise MissingTurnError(is_reply=lack is Lack.REPLY or awaits_summary)
        if lack is None or lack is Lack.REPLY:
            return link
        if gap is Gap.ACCEPT and not index.had_outage:
            if lack is Lack.CONVERSATION:
                self._examples.update(dict.fromkeys(index_keys.for_next_turn(link.history), True))
            return link
        if lack is Lack.TURN:
            return _unlinked(link, 1 + _turns_skipped(link), index.had_outage)
        return structs.replace(link, unlinked=True, after_outage=index.had_outage)

    def close(self, link: Link, reply: Reply | None, codes: tuple[str, ...], *, whole: bool) -> Conversation:
        self._index.look_afresh()
        return super().close(link, reply, codes, whole=whole)

    def keep(self, conversation: Conversation) -> None:
        if not self._index.was_deleted(conversation.id):
            super().keep(conversation)

    def _chain(self, context: Context) -> Chain | None:
        chain = super()._chain(context)
        if chain is None or context.previous_response:
            return chain
        # A stored conversation keeps its id as it grows, so what is held here may lack the turns that went elsewhere.
        owner = self._index.get(chain.conversation)
        return chain if owner and owner.last.turn_id in self._own_turns and not self._index.is_blind else None

    def _lack(self, link: Link, sender: Sender) -> Lack | None:
        history, found = link.history, link.found
        if found is None:
            if any(mark in self._examples for mark in index_keys.for_next_turn(history)):
                return None
            goes_on = history.has_replies or history.summary_carriers or link.context.previous_response
            has_steps = history.step_log and history.step_log.steps
            return Lack.CONVERSATION if goes_on or has_steps or _skips_images(link, sender) else None
        if _skips_a_turn(link):
            return Lack.PERHAPS_A_TURN if _last_skipped_too(found) else Lack.TURN
        if link.outgrown and link.bond < Bond.REQUEST:
            return Lack.PERHAPS_A_TURN  # its own conversation may lag, and so have lost to one with the same replies
        if _holds_unseen_reply(link, found) if history.has_replies else _skips_images(link, sender):
            return Lack.PERHAPS_A_TURN
        if found.last.answered is None and found.last.turn_id not in self._own_turns:
            return Lack.REPLY
        return None

    def _is_late(self, link: Link) -> bool:
        """It looks like a rewind only because the turn after it was linked first."""
        if link.found is None or link.bond is not Bond.REWIND or link.change.step is not Step.BRANCHED:
            return False
        last = link.found.last
        is_later = last.turn_id > link.conversation.last.turn_id and last.turn_id not in self._own_turns
        return is_later and last.keys.startswith(link.history.keys)


def _unlinked(link: Link, turns_on: int, after_outage: bool) -> Link:
    """The link as one in doubt, numbered this many turns on from the last that is known."""
    conversation = link.conversation
    if link.found and conversation.last.number != link.found.last.number:  # a retry keeps its number
        last = structs.replace(conversation.last, number=max(link.found.last.number + turns_on, 1))
        conversation = structs.replace(conversation, last=last)
    return structs.replace(
        link, conversation=conversation, partial=True, after_gap=True, unlinked=True, after_outage=after_outage
    )


def _is_beyond_doubt(link: Link) -> bool:
    """No other process can have had a turn between the last one in memory and this."""
    if link.found is None:
        return not link.history.has_replies
    return link.bond >= Bond.TAIL and not _skips_a_turn(link)


def _holds_unseen_reply(link: Link, found: Conversation) -> bool:
    """It has a reply that the conversation never gave, and was linked by less than the whole last request."""
    if link.bond is Bond.TAIL:
        # The latest may be rewritten, or not filed yet. Two runs of a task can have the same observations.
        return has_foreign_replies(link.history, found.last, 2)
    return link.bond < Bond.OTHER_REPLY and has_foreign_replies(link.history, found.last, 1)


def _skips_images(link: Link, sender: Sender) -> bool:
    """More images are new than one turn brings. For an agent that sends no history, that is the only sign of a gap."""
    trail = link.found.last.images if link.found else ImageTrail()
    new = max(len(set(link.history.images).difference(trail.ids)), (sender.images_total or 0) - (trail.total or 0))
    return new > max(trail.habits.batch, 1)


def _turns_skipped(link: Link) -> int:
    """Each reply that is new in the history, but for the first, answered a request that was not seen."""
    if not _skips_a_turn(link):
        return 0
    history, first_new = link.history, link.change.first_new
    new = takewhile(lambda reply: history.entry_index(reply[0]) >= first_new, history.replies(len(history)))
    return len(list(new)) - 1


def _replies_ahead(link: Link) -> int:
    """How many more replies the conversation's last request holds than this one, which came late."""
    assert link.found is not None
    return _replies_in(link.found.last.keys[len(link.history) * KEY_BYTES :])


def _replies_in(keys: bytes) -> int:
    return sum(is_reply for is_reply, _ in groupby(split(keys), from_model))


def _skips_a_turn(link: Link) -> bool:
    """Two replies are new in the history, so the request that got the second was not seen."""
    replies = link.history.replies(2) if link.bond in _GOES_ON else []
    if len(replies) < 2 or link.found is None or link.history.entry_index(replies[1][0]) < link.change.first_new:
        return False
    # A history that is reversed or doubled has only messages that were seen.
    last = link.found.last
    seen = set(split(last.keys + last.reply_keys))
    return any(one.key not in seen for one in link.history.keyed[replies[1][0] : replies[0][1]])


def _last_skipped_too(conversation: Conversation) -> bool:
    """Some clients write replies of their own into every request."""
    last, before = conversation.last, conversation.before
    if before is None or not last.keys.startswith(before.keys):
        return False
    return _replies_in(last.keys[len(before.keys) :]) > 1
