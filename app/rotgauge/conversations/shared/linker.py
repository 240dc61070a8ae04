"""Links turns when the one before may have gone through another process."""

from collections.abc import Callable
from enum import Enum, auto
from itertools import groupby

from cachetools import LRUCache
from msgspec import structs

from rotgauge.conversations.chains import Chain
from rotgauge.conversations.identity import from_model, split
from rotgauge.conversations.linker import Link, Linker
from rotgauge.conversations.matching import Bond
from rotgauge.conversations.sender import Sender
from rotgauge.conversations.shared.index import SharedIndex
from rotgauge.conversations.shared.wait_budget import WaitBudget
from rotgauge.model.context import Context
from rotgauge.model.conversation import Archive, Conversation
from rotgauge.model.ports import SharedStore
from rotgauge.model.reply import Reply
from rotgauge.model.turn import Step

_TURNS_REMEMBERED = 50_000
_GOES_ON = (Bond.WHOLE, Bond.REQUEST, Bond.OTHER_REPLY, Bond.TAIL)


class Lack(Enum):
    """What another process may not have written yet."""

    TURN = auto()
    PERHAPS_A_TURN = auto()
    """There is another explanation, which holds if the turn does not come."""
    REPLY = auto()
    CONVERSATION = auto()


class SharedLinker(Linker):
    """A `Linker` that waits briefly for turns that another process has not stored yet.

    `open` and `keep` raise `WriteConflictError`; the caller then starts again from `link` or `close`.
    """

    _index: SharedIndex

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
        # One budget each, since requests with examples always seem to lack their conversation, and use theirs up.
        self._wait_budgets = {lack: WaitBudget() for lack in Lack}

    def link(self, turn_id: str, context: Context, sender: Sender) -> Link:
        self._own_turns[turn_id] = True
        link, lack = self._look(turn_id, context, sender)
        waited: set[Lack] = set()
        while lack and lack not in waited:
            waited.add(awaited := lack)
            for _ in self._wait_budgets[awaited].pauses():
                link, lack = self._look(turn_id, context, sender)
                if lack is not awaited:
                    break
        if self._is_late(link):
            trace = structs.replace(link.conversation.last, number=link.conversation.last.number - 1)
            link = structs.replace(link, conversation=structs.replace(link.conversation, last=trace), late=True)
        if link.late or lack is Lack.TURN or (self._index.is_blind and not self._is_beyond_doubt(link)):
            return structs.replace(link, partial=True, after_gap=True)
        return link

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

    def _look(self, turn_id: str, context: Context, sender: Sender) -> tuple[Link, Lack | None]:
        self._index.look_afresh()
        link = super().link(turn_id, context, sender)
        return link, None if self._index.is_blind else self._lack(link)

    def _lack(self, link: Link) -> Lack | None:
        history, found = link.history, link.found
        if found is None:
            goes_on = history.has_replies or history.summary_carriers or link.context.previous_response
            return Lack.CONVERSATION if goes_on else None
        if _skips_a_turn(link):
            return Lack.PERHAPS_A_TURN if _last_skipped_too(found) else Lack.TURN
        if link.outgrown and link.bond < Bond.REQUEST:
            return Lack.PERHAPS_A_TURN  # its own conversation may lag, and so have lost to one with the same replies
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

    def _is_beyond_doubt(self, link: Link) -> bool:
        """No other process can have had a turn between the last one in memory and this."""
        if link.found is None:
            return not link.history.has_replies
        return link.bond >= Bond.TAIL and not _skips_a_turn(link)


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
    return sum(is_reply for is_reply, _ in groupby(split(last.keys[len(before.keys) :]), from_model)) > 1
