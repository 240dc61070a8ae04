"""The stages that link a turn to its conversation, find what was rewritten, and save the conversation."""

from msgspec import structs

from rotgauge import remedies, tokens
from rotgauge.catalogue import Catalogue
from rotgauge.conversations import Linker, SharedLinker, cleared_by_provider, review, rewrite_of
from rotgauge.engine.first_seen import first_seen
from rotgauge.engine.state import ParsedRequest, ReplyState, RequestState
from rotgauge.model.conversation import Archive, Conversation
from rotgauge.model.ports import Gap, SharedStore
from rotgauge.model.record import Capture
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings


class Conversations:
    """Owns the linker. Its `save_` methods raise `WriteConflictError` if another replica wrote first."""

    def __init__(
        self, settings: Settings, catalogue: Catalogue, archive: Archive | None, shared: SharedStore | None
    ) -> None:
        self.is_shared = shared is not None
        self._settings = settings
        self._catalogue = catalogue
        room = settings.cache_bytes // 6
        self._linker = SharedLinker(archive, room, shared, self.storable) if shared else Linker(archive, room)

    def link(self, request: ParsedRequest, gap: Gap) -> RequestState:
        """Finds or starts the request's conversation, and returns the state that the first stage gets."""
        call, profile = request.call, request.profile
        settings = self._settings.for_agent(call.agent)
        link = self._linker.link(call.id, request.context, request.sender, gap)
        if request.is_cut:
            link = structs.replace(link, partial=True, after_gap=True)
        if settings.holdout and link.conversation.lot is None:
            lot = remedies.draw(call.agent, link.conversation.label, link.context)
            link = structs.replace(link, conversation=structs.replace(link.conversation, lot=lot))
        context, conversation = link.context, link.conversation
        measure = tokens.measure(context, profile) if context.held else request.measure
        turn = Turn(
            id=call.id,
            conversation=conversation.id,
            number=conversation.last.number,
            agent=call.agent,
            context=context,
            entries=measure.entries,
            tokens=tokens.corrected(measure.tokens, conversation.correction, profile),
            request_bytes=request.size,
            profile=profile,
            budget=self._catalogue.budget(context.model, settings),
            upstream_host=call.upstream_host,
            partial=link.partial,
            unlinked=link.unlinked,
            previous=conversation.before,
            change=link.change,
            ledger=conversation.ledger,
            sizes=conversation.sizes,
            tools_called=conversation.called,
            tallies=conversation.rules,
            slipping=conversation.slipping,
            recent_tests=conversation.recent_tests,
            failed_requests=conversation.failed_requests,
        )
        return RequestState(
            call=call,
            settings=settings,
            link=link,
            conversation=conversation,
            turn=turn,
            counted=measure.tokens.estimated,
            sender=request.sender,
        )

    def save_request(self, state: RequestState) -> None:
        """Saves the turn now, so that the next request finds it even before this reply has been read."""
        turn = state.turn
        if state.conversation is not state.link.conversation:
            state.link = structs.replace(state.link, conversation=state.conversation)
        state.conversation = self._linker.open(
            state.link, state.counted, turn.tokens.estimated, turn.images, state.outline, turn.ledger
        )

    def close_turn(self, state: ReplyState) -> None:
        """Loads the conversation as it now is, and adds the reply and the findings to it.

        With several replicas, a finding is new for the one that saves it first.
        """
        link, turn = state.link, state.turn
        repeated = link.conversation.last.codes
        codes = tuple(dict.fromkeys([*repeated, *(finding.code.value for finding in state.findings)]))
        state.conversation = self._linker.close(link, turn.reply, codes, whole=not turn.partial)
        seen = state.first_seen = first_seen(
            state.findings, turn.number, state.conversation, repeated, link.after_outage
        )
        state.update_conversation(occurrences=seen.occurrences, truncations=seen.truncations)

    def save_reply(self, state: ReplyState) -> None:
        self._linker.keep(state.conversation)

    def storable(self, conversation: Conversation) -> Conversation:
        """The conversation without its ledger's text, if the capture level allows no text."""
        if self._settings.for_agent(conversation.agent).capture is not Capture.METRICS:
            return conversation
        return structs.replace(conversation, ledger=conversation.ledger.without_text())


def find_rewrite(state: RequestState) -> None:
    """Finds a compaction, or an edit that voids the prompt cache, since the previous turn."""
    rewrite = rewrite_of(state.link, state.turn.entries, state.settings)
    state.outline = rewrite.outline
    state.update_turn(
        compaction=rewrite.compaction,
        was_compacted=rewrite.outline.compacted_at > 0,
        prefix_edit=rewrite.edit,
        edited_at=rewrite.outline.edited_at,
    )


def review_assembly(state: RequestState) -> None:
    """Finds mistakes in how the agent put the request together, such as a window that keeps its oldest messages."""
    assembly, faults = review(state.link, state.turn)
    state.update_turn(faults=faults)
    state.update_conversation(last=structs.replace(state.conversation.last, assembly=assembly))


def find_provider_compaction(state: ReplyState) -> None:
    """Finds a compaction that the provider made, which only the reply shows."""
    turn = state.turn
    if turn.reply and (cleared := cleared_by_provider(turn, turn.reply, state.settings)):
        state.update_turn(compaction=cleared)
