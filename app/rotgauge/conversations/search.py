"""Chooses the conversation that a request belongs to."""

from collections.abc import Iterable

from msgspec import Struct, structs

from rotgauge.conversations import marks
from rotgauge.conversations.compare import Bond, Match, compare
from rotgauge.conversations.history import History
from rotgauge.conversations.identity import from_model, split
from rotgauge.conversations.index import Index
from rotgauge.conversations.persona import same_persona
from rotgauge.conversations.sender import Sender
from rotgauge.model.conversation import Conversation
from rotgauge.model.hashing import digest
from rotgauge.model.turn import Change, Step


class Found(Struct, frozen=True):
    conversation: Conversation
    match: Match


class Search:
    """One request's search. `origin` is left set when it holds the history of another persona's conversation."""

    def __init__(self, index: Index, history: History, sender: Sender) -> None:
        self._index = index
        self._history = history
        self._sender = sender
        self._scope = digest(sender.agent)
        self.origin: str | None = None

    def scoped(self, unscoped: Iterable[int]) -> list[int]:
        """Agents share no marks."""
        return [mark ^ self._scope for mark in unscoped]

    def by_chain(self, owner: str | None) -> Conversation | None:
        wanted = self.scoped(marks.for_chain(self._history.context))
        known = self._index.get(owner) if owner else None
        candidates = [known] if known else self._index.recent(wanted) or self._index.archived(wanted)
        for candidate in candidates:
            holds_last_turn = self._history.context.previous_response is not None and wanted[0] in candidate.marks
            if candidate.agent == self._sender.agent and (self._owns(candidate) or holds_last_turn):
                return candidate
        return None

    def by_history(self) -> Found | None:
        history, sender = self._history, self._sender
        next_turn = self.scoped(marks.for_next_turn(history))
        best = self._best(self._index.recent(next_turn))
        if best and best.match.bond is Bond.WHOLE:
            return best
        wanted = next_turn + self.scoped([*marks.for_any_turn(history), *filter(None, [sender.label])])
        candidates = self._index.recent(wanted)
        best = self._best(candidates)
        could_go_on = len(history) > 1 or history.images or sender.label
        if could_go_on and (best is None or best.match.bond < Bond.REQUEST):
            best = self._best(candidates + self._index.archived(wanted))
        if best is None or best.match.bond < Bond.SUMMARY:
            best = self._by_summary() or best
        if best is None and self.origin is None and history.asks_for_summary:
            quoted = self._lookup(marks.for_transcript(history))
            self.origin = next((candidate.id for candidate in quoted if self._owns(candidate)), None)
        return best

    def _lookup(self, unscoped: list[int]) -> list[Conversation]:
        wanted = self.scoped(unscoped)
        return self._index.recent(wanted) or self._index.archived(wanted)

    def _owns(self, candidate: Conversation) -> bool:
        sender = self._sender
        other_label = sender.label and candidate.label and sender.label != candidate.label
        return candidate.credential == sender.credential and not other_label

    def _best(self, candidates: list[Conversation]) -> Found | None:
        matches = [Found(candidate, match) for candidate in candidates if (match := self._match(candidate))]
        return max(matches, key=self._rank, default=None)

    def _rank(self, found: Found) -> tuple[object, ...]:
        conversation = found.conversation
        same_prompt = conversation.persona == self._history.persona
        same_key = conversation.credential == self._sender.credential
        return found.match.bond, same_key, found.match.weight, same_prompt, conversation.last.turn_id

    def _match(self, candidate: Conversation) -> Match | None:
        sender = self._sender
        if sender.label and candidate.label and sender.label != candidate.label:
            return None
        match = self._repeat(candidate) if candidate.last.request == self._history.request else self._step(candidate)
        # Login tokens rotate, but only the owner of a conversation can hold its whole last turn.
        if match.bond is Bond.NONE or (candidate.credential != sender.credential and match.bond is not Bond.WHOLE):
            return None
        if not same_persona(candidate.persona, self._history.persona, goes_on=match.bond >= Bond.TAIL):
            if match.bond >= Bond.REWIND:
                self.origin = candidate.id
            return None
        return match

    def _repeat(self, candidate: Conversation) -> Match:
        last, before, sender = candidate.last, candidate.before, self._sender
        change = compare(self._history, before, candidate.opening).change if before else Change()
        if last.answered is False or (last.answered is None and sender.retrying):
            return Match(Bond.RETRY, change)
        # The same first request again is another run of the task, unless the client says otherwise.
        labelled = sender.insists and sender.label == candidate.label
        return Match(Bond.REPEAT if before or labelled else Bond.NONE, change)

    def _step(self, candidate: Conversation) -> Match:
        history, last = self._history, candidate.last
        match = compare(history, last, candidate.opening)
        if match.bond is not Bond.NONE:
            return match
        had_replies = any(map(from_model, split(last.keys)))
        if last.images.ids and len(history.images) >= len(last.images.ids) and not (had_replies or history.has_replies):
            shared = len(set(history.images) & set(last.images.ids))
            if 2 * shared >= len(set(last.images.ids)):
                return structs.replace(match, bond=Bond.IMAGES, weight=shared)
        if self._sender.label and self._sender.label == candidate.label and self._label_suffices(candidate):
            return structs.replace(match, bond=Bond.LABEL)
        return match

    def _label_suffices(self, candidate: Conversation) -> bool:
        history = self._history
        if history.has_replies or history.summary_carriers:
            return True
        # A fresh task while the conversation waits for a tool is that tool's subagent.
        return self._sender.insists and not candidate.last.awaits_results

    def _by_summary(self) -> Found | None:
        history = self._history
        if not history.summary_carriers and len(history) < 2:
            return None
        for summariser in self._lookup(marks.for_summary(history)):
            origin = self._index.get(summariser.origin) if summariser.origin else None
            for candidate in (origin, summariser if summariser.before else None):
                if (
                    candidate
                    and self._owns(candidate)
                    and same_persona(candidate.persona, history.persona, goes_on=True)
                ):
                    change = compare(history, candidate.last, candidate.opening).change
                    gone = sum(key not in history.positions for key in split(candidate.last.keys))
                    return Found(candidate, Match(Bond.SUMMARY, Change(Step.SHRANK, change.first_new, gone)))
        return None
