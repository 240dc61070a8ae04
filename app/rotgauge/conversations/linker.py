"""Assigns a request to its conversation, and records the reply there once it is known."""

from msgspec import Struct, structs

from rotgauge.conversations import index_keys
from rotgauge.conversations.chains import Chain, Chains
from rotgauge.conversations.history import History
from rotgauge.conversations.identity import identify
from rotgauge.conversations.index import Index
from rotgauge.conversations.matching import Bond, Match, compare
from rotgauge.conversations.provider_summary import from_provider_summary
from rotgauge.conversations.search import Found, Search
from rotgauge.conversations.sender import Sender
from rotgauge.model.call import new_id
from rotgauge.model.compaction import Outline
from rotgauge.model.context import Context
from rotgauge.model.conversation import Archive, Conversation, Trace
from rotgauge.model.hashing import digest
from rotgauge.model.images import ImageTrail
from rotgauge.model.ledger import Ledger
from rotgauge.model.ports import Gap
from rotgauge.model.reply import Reply
from rotgauge.model.stored_prefix import has_stored_prefix
from rotgauge.model.turn import Change, Step

_SIZES_KEPT = 12


class Link(Struct, frozen=True, kw_only=True):
    """The result of linking a request. `conversation` already has it as its last turn."""

    conversation: Conversation
    history: History
    change: Change
    bond: Bond
    persona_changed: bool
    partial: bool
    standing_marks: tuple[int, ...]
    """The index keys that do not depend on the reply."""
    found: Conversation | None = None
    """The conversation as it was before this request."""
    outgrown: bool = False
    """It goes on from some conversation's last turn by more than one turn. That need not be the one found."""
    samples: int = 0
    """On a second turn, how often the first request was sent."""
    after_gap: bool = False
    """The turn before may have gone through another process unseen, so what changed since is not known."""
    late: bool = False
    """Another process has linked the turn after it already."""
    unlinked: bool = False
    """Another process may have its previous turn, or its whole conversation."""
    after_outage: bool = False
    """What that process has counted may not be in the store."""

    @property
    def context(self) -> Context:
        """With the history that the provider holds."""
        return self.history.context


class Linker:
    """Assigns each request to a conversation. It keeps state, so only one thread may use it."""

    _is_in_order = True

    def __init__(self, archive: Archive | None, capacity_bytes: int) -> None:
        self._index = Index(archive, capacity_bytes)
        self._chains = Chains(capacity_bytes)

    def link(self, turn_id: str, context: Context, sender: Sender, gap: Gap = Gap.DOUBT) -> Link:
        """`gap` matters only where several processes share the conversations."""
        chain = self._chain(context) if context.is_continuation else None
        if chain:
            context = from_provider_summary(structs.replace(context, held=chain.messages))
        history = History(context, sender.images_total)
        search = Search(self._index, history, sender, None if self._is_in_order else turn_id)
        if context.is_continuation:
            owner = search.by_chain(chain.conversation if chain else None)
            found = Found(owner, _continuing(owner, history)) if owner else None
        else:
            found = search.by_history()

        trace = Trace(
            number=1,
            turn_id=turn_id,
            request=history.request,
            keys=history.keys,
            exact=digest(history.exact),
            step_log=history.step_log,
        )
        if found is None:
            conversation = Conversation(
                id=new_id("c"),
                agent=sender.agent,
                credential=sender.credential,
                persona=history.persona,
                last=trace,
                label=sender.label,
                origin=search.origin,
                opening=len(history),
            )
        else:
            conversation = _advance(found, trace, history, sender)
        standing = [*index_keys.of_request(history), *filter(None, (conversation.anchor, conversation.label))]
        if context.previous_response:
            standing += index_keys.for_chain(context)  # so that a retry still finds its way
        return Link(
            conversation=conversation,
            history=history,
            change=found.match.change if found else Change(),
            bond=found.match.bond if found else Bond.NONE,
            persona_changed=found is not None and found.conversation.persona.words != history.persona.words,
            partial=(context.is_continuation and not (chain and chain.whole)) or has_stored_prefix(context),
            standing_marks=tuple(dict.fromkeys(search.scoped(standing))),
            found=found.conversation if found else None,
            outgrown=search.outgrown,
            samples=search.samples,
        )

    def _chain(self, context: Context) -> Chain | None:
        chain = self._chains.before(context)
        return None if chain is None or self._index.is_deleted(chain.conversation) else chain

    def open(
        self, link: Link, counted: int, estimated: int, images: ImageTrail, outline: Outline, ledger: Ledger
    ) -> Conversation:
        """Files the turn, so that the next one finds it even before its reply is read."""
        conversation = link.conversation
        trace = structs.replace(conversation.last, counted=counted, estimated=estimated, images=images, outline=outline)
        conversation = structs.replace(conversation, last=trace, marks=link.standing_marks, ledger=ledger)
        if not link.late:
            self._index.put(conversation)
        return conversation

    def close(self, link: Link, reply: Reply | None, codes: tuple[str, ...], *, whole: bool) -> Conversation:
        """The conversation as it now is, with this turn's reply. Pass it to `keep`."""
        conversation = self._index.get(link.conversation.id) or link.conversation
        if reply and not reply.failed and (link.context.may_be_continued or link.context.stored_conversation):
            self._chains.extend(conversation.id, link.context, reply, whole=whole)
        if conversation.last.turn_id != link.conversation.last.turn_id:
            return conversation  # a later request came first
        if reply is None or reply.failed:
            return structs.replace(
                conversation, last=structs.replace(conversation.last, answered=not reply, codes=codes)
            )
        trace = structs.replace(
            conversation.last,
            answered=True,
            codes=codes,
            reported=reply.usage.input,
            reply_keys=b"".join([message.fact(identify).key for message in reply.messages]),
            awaits_results=bool(reply.tools_called),
        )
        scope = digest(conversation.agent)
        replied = [mark ^ scope for mark in index_keys.of_reply(link.history, trace, reply)]
        return structs.replace(conversation, last=trace, marks=tuple(dict.fromkeys([*link.standing_marks, *replied])))

    def keep(self, conversation: Conversation) -> None:
        self._index.put(conversation)


def _continuing(owner: Conversation, history: History) -> Match:
    """The provider's chain is certain, so only the kind of step is left to tell."""
    repeated = owner.last.request == history.request
    parent = owner.before if repeated else owner.last
    if parent is None:
        change = Change()
    elif history.context.held:
        change = compare(history, parent, owner.opening).change
        change = change if change.step is Step.GREW else Change(Step.BRANCHED, change.first_new)
    else:
        change = Change(Step.GREW, history.entry_index(0))
    return Match(Bond.CHAIN if not repeated else Bond.REPEAT if owner.last.answered else Bond.RETRY, change)


def _advance(found: Found, trace: Trace, history: History, sender: Sender) -> Conversation:
    old, bond = found.conversation, found.match.bond
    repeated = bond in (Bond.RETRY, Bond.REPEAT)
    if bond is Bond.RETRY:
        trace = structs.replace(trace, number=old.last.number, codes=old.last.codes)
    else:
        trace = structs.replace(trace, number=old.last.number + 1)
    opening, anchor = old.opening, old.anchor
    if found.match.change.step is Step.SHRANK and not repeated:
        opening, anchor = min(opening, len(history)), 0
    if not anchor and len(history) > opening:
        anchor = index_keys.anchor(history, opening)
    return structs.replace(
        old,
        credential=sender.credential,
        label=sender.label or old.label,
        persona=history.persona,
        last=trace,
        before=old.before if repeated else old.last,
        opening=opening,
        anchor=anchor,
        sizes=old.sizes if repeated else (*old.sizes[1 - _SIZES_KEPT :], old.last.estimated),
    )
