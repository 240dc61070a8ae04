"""Chooses the conversation that a request belongs to.

The evidence, strongest first, is:

1. A `previous_response_id` or `conversation` chain.
2. A conversation's whole last turn, reply included. Cache markers, reasoning and masked results are ignored.
3. The end of that turn, after a history that was cut or edited. Short messages are enough if the request holds the last
   reply and nothing from elsewhere, in any order, so a reversed, doubled or pruned history links too.
4. The same task with a longer list of steps, for an agent that rebuilds one message each turn (`step_log.py`).
5. A summary that passed through as a reply.
6. The conversation's beginning, as after a rewind or in a window that keeps its oldest messages.
7. Most of the same images, for agents that send no history.
8. The `x-rotgauge-conversation` header, or a client's own session id. Two different ids never link.

Another agent name, system prompt or tool set makes another conversation, so planners and subagents stay apart. A date
or retrieved text in the prompt does not, nor does a prompt that is gone altogether. Another credential links only with
the whole last turn, since login tokens rotate. A request that is repeated after a failure is the same turn.
"""

from collections.abc import Iterable

from msgspec import Struct, structs

from rotgauge.catalogue.markers import Meaning, find
from rotgauge.conversations import index_keys, step_log
from rotgauge.conversations.history import History
from rotgauge.conversations.identity import KEY_BYTES, from_model, split
from rotgauge.conversations.index import Index
from rotgauge.conversations.matching import Bond, Match, compare, has_foreign_replies
from rotgauge.conversations.prompt_identity import same_persona
from rotgauge.conversations.sender import Sender
from rotgauge.model.call import is_later
from rotgauge.model.conversation import Conversation
from rotgauge.model.hashing import digest
from rotgauge.model.turn import Change, Step

_LINED_UP = 1 << 20
"""More than any number of shared images, and the same for all: of several runs over one deck, the latest goes on."""
_PER_STEP = 1000
"""A shared step says more than shared images, which decide between parallel runs that took the same steps."""


class Found(Struct, frozen=True):
    """A conversation that a request may belong to, with the evidence."""

    conversation: Conversation
    match: Match


class Search:
    """Looks up and ranks the candidate conversations for one request.

    `origin` is set if the request holds another agent's history, as a summariser's or a subagent's does.
    """

    def __init__(self, index: Index, history: History, sender: Sender, delayed: str | None = None) -> None:
        """`delayed` is the turn's id, if the index may hold turns that arrived after it."""
        self._delayed = delayed
        self._index = index
        self._history = history
        self._sender = sender
        self._scope = digest(sender.agent)
        self.origin: str | None = None
        self.outgrown = False
        """The request goes on from some conversation's last turn, but by more than one turn."""
        self.samples = 0
        """On a second turn, how often the first request was sent. Each time began a conversation of its own."""

    def scoped(self, unscoped: Iterable[int]) -> list[int]:
        """Mixes the agent's name into the marks, so that two agents never share a conversation."""
        return [mark ^ self._scope for mark in unscoped]

    def by_chain(self, owner: str | None) -> Conversation | None:
        wanted = self.scoped(index_keys.for_chain(self._history.context))
        known = self._index.get(owner) if owner else None
        candidates = [known] if known else self._index.recent(wanted) or self._index.archived(wanted)
        for candidate in candidates:
            holds_last_turn = self._history.context.previous_response is not None and wanted[0] in candidate.marks
            if candidate.agent == self._sender.agent and (self._owns(candidate) or holds_last_turn):
                return candidate
        return None

    def by_history(self) -> Found | None:
        history, sender = self._history, self._sender
        next_turn = self.scoped(index_keys.for_next_turn(history))
        best = self._best(self._index.recent(next_turn))
        if best and best.match.bond is Bond.WHOLE:
            self.samples = self._count_samples(best.conversation)
            return best
        wanted = next_turn + self.scoped([*index_keys.for_any_turn(history), *filter(None, [sender.label])])
        candidates = self._index.recent(wanted)
        best = self._best(candidates)
        could_go_on = (
            len(history) > 1 or history.images or sender.label or (history.step_log and history.step_log.steps)
        )
        if could_go_on and (best is None or best.match.bond < Bond.REQUEST):
            best = self._best(candidates + self._index.archived(wanted))
        if best is None or best.match.bond < Bond.SUMMARY:
            best = self._by_summary() or best or self._by_task()
        if best is None and self.origin is None and history.asks_for_summary:
            quoted = self._lookup(index_keys.for_transcript(history))
            self.origin = next((candidate.id for candidate in quoted if self._owns(candidate)), None)
        return best

    def _count_samples(self, found: Conversation) -> int:
        alike = [] if found.before else self._index.recent(self.scoped([digest(found.last.keys)]))
        return sum(one.last.request == found.last.request and self._owns(one) for one in alike)

    def _lookup(self, unscoped: list[int]) -> list[Conversation]:
        wanted = self.scoped(unscoped)
        return self._index.recent(wanted) or self._index.archived(wanted)

    def _owns(self, candidate: Conversation) -> bool:
        sender = self._sender
        other_label = sender.label and candidate.label and sender.label != candidate.label
        return candidate.credential == sender.credential and not other_label

    def _best(self, candidates: list[Conversation]) -> Found | None:
        matches = [Found(candidate, match) for candidate in candidates if (match := self._match(candidate))]
        best = max(matches, key=self._rank, default=None)
        if best is None or best.match.bond is not Bond.REPEAT:
            return best
        # An identical rerun reaches the request at which the earlier run ended, perhaps with calls that it wrote.
        recency = self._index.recency
        since = recency(best.conversation.id)
        reruns = [one for one in matches if one.match.bond is Bond.WHOLE and recency(one.conversation.id) > since]
        return max(reruns, key=self._rank, default=best)

    def _rank(self, found: Found) -> tuple[object, ...]:
        conversation = found.conversation
        same_prompt = conversation.persona == self._history.persona
        same_key = conversation.credential == self._sender.credential
        bond, weight = found.match.bond, found.match.weight
        if bond is Bond.REPEAT and self._history.images and not self._history.has_replies:
            bond, weight = Bond.IMAGES, _LINED_UP  # a later run over the same images reaches the same request
        elif bond in (Bond.WHOLE, Bond.REQUEST) and self._skips_turns(conversation):
            bond = Bond.OTHER_REPLY  # perhaps another run that began alike, and stopped early
            self.outgrown = True
        return bond, same_key, weight, same_prompt, self._index.recency(conversation.id), conversation.last.turn_id

    def _skips_turns(self, candidate: Conversation) -> bool:
        return any(start * KEY_BYTES > len(candidate.last.keys) for start, _ in self._history.replies(1))

    def _match(self, candidate: Conversation) -> Match | None:
        sender = self._sender
        if sender.label and candidate.label and sender.label != candidate.label:
            return None
        match = self._repeat(candidate) if candidate.last.request == self._history.request else self._step(candidate)
        # Login tokens rotate, but only the owner of a conversation can hold its whole last turn.
        if match.bond is Bond.NONE or (candidate.credential != sender.credential and match.bond is not Bond.WHOLE):
            return None
        old, new = candidate.persona, self._history.persona
        # A careless window slides over the system prompt too, and some agents send it only once.
        lost_prompt = not new.words and old.tools == new.tools and match.bond >= Bond.TAIL
        lost_prompt = lost_prompt and (match.change.removed > 0 or not self._history.asks_about_itself)
        if not lost_prompt and not same_persona(old, new, goes_on=match.bond >= Bond.TAIL):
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
        if self._runs_late(candidate):
            return structs.replace(match, bond=Bond.TAIL)
        # An agent that sends no history starts every request afresh, so the same words again are no rewind.
        afresh = Change(Step.SHRANK, history.entry_index(0), len(history.lacks(last.keys)))
        steps = step_log.shared_steps(last.step_log, history.step_log) if last.step_log and history.step_log else None
        if steps is not None:
            weight = steps * _PER_STEP + len(set(history.images).intersection(last.images.ids))
            return Match(Bond.STEP_LOG, structs.replace(afresh, logged_step=True), weight)
        if not step_log.is_another_run(last.step_log, history.step_log) and (weight := self._image_weight(candidate)):
            return Match(Bond.IMAGES, afresh if match.change.step is Step.BRANCHED else match.change, weight)
        if self._sender.label and self._sender.label == candidate.label and self._label_suffices(candidate):
            return structs.replace(match, bond=Bond.LABEL)
        return match

    def _runs_late(self, candidate: Conversation) -> bool:
        """The request has the last turn's question, and the reply before it, which that turn still lacked."""
        late = candidate.before.reply_keys[-KEY_BYTES:] if candidate.before else b""
        wanted = (late, candidate.last.keys[-KEY_BYTES:])
        return all(key in self._history.positions for key in wanted) and late not in split(candidate.last.keys)

    def _image_weight(self, candidate: Conversation) -> int:
        """How well the images of a request with no history go on from the conversation's; 0 if they do not."""
        history, last = self._history, candidate.last
        before, now = last.images.ids, tuple(history.images)
        if not before or len(now) < len(before) or history.has_replies:
            return 0
        shared = len(set(now) & set(before))
        if 2 * shared < len(set(before)):
            return 0
        lined_up = _lines_up(before, now) or _lines_up(before[::-1], now[::-1])
        if any(map(from_model, split(last.keys))):
            # After a tool loop, the same images are another run of the task, unless the agent is known to resend them.
            finished = last.answered is not False and not last.awaits_results
            if not (finished and lined_up and (now != before or last.images.listed)):
                return 0
        return _LINED_UP if lined_up else shared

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
        for summariser in self._lookup(index_keys.for_summary(history)):
            if self._came_later(summariser):
                continue
            origin = self._index.get(summariser.origin) if summariser.origin else None
            for candidate in (origin, summariser if summariser.before else None):
                if (
                    candidate
                    and self._owns(candidate)
                    and same_persona(candidate.persona, history.persona, goes_on=True)
                    # The summary and its acknowledgement may be replies. Any other would be the conversation's own.
                    and not has_foreign_replies(history, candidate.last, 3)
                ):
                    return self._summarised(candidate)
        return None

    def _by_task(self) -> Found | None:
        """A client's marked summary that was written elsewhere, and quotes the task of exactly one conversation."""
        history = self._history
        if history.has_replies:
            return None
        marked = [m for m in history.summary_carriers if find(m.text[:2000], Meaning.COMPACTED)]
        candidates = [
            candidate
            for candidate in (self._lookup(index_keys.for_task(marked[0])) if marked else ())
            if self._owns(candidate)
            and not self._came_later(candidate)
            and same_persona(candidate.persona, history.persona, goes_on=False)
        ]
        return self._summarised(candidates[0]) if len(candidates) == 1 else None

    def _came_later(self, candidate: Conversation) -> bool:
        """Its last turn arrived after this request, which therefore holds no summary of it."""
        return self._delayed is not None and is_later(candidate.last.turn_id, self._delayed)

    def _summarised(self, candidate: Conversation) -> Found:
        change = compare(self._history, candidate.last, candidate.opening).change
        gone = len(self._history.lacks(candidate.last.keys))
        return Found(candidate, Match(Bond.SUMMARY, Change(Step.SHRANK, change.first_new, gone)))


def _lines_up(before: tuple[int, ...], now: tuple[int, ...]) -> bool:
    """The list stayed as it was, grew at its end, or slid."""
    return any(before[start:] == now[: len(before) - start] for start, one in enumerate(before) if one == now[0])
