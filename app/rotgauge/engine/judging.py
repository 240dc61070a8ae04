"""The stages that use the judge model. With no judge, they do nothing."""

from cachetools import LRUCache

from rotgauge import privacy
from rotgauge.catalogue import markers
from rotgauge.engine.state import AGENTS_REMEMBERED, ReplyState, TurnState
from rotgauge.judge import reviews
from rotgauge.judge.client import Judge
from rotgauge.judge.conflicts import with_conflicts
from rotgauge.judge.prompts import MARK
from rotgauge.judge.rulebook import with_compiled
from rotgauge.judge.sampling import Priority, Sampler, priority_of
from rotgauge.model.context import Role
from rotgauge.model.findings import Code, Finding
from rotgauge.model.ledger import Ledger
from rotgauge.model.turn import Turn

_OPENING_MESSAGES = 8
_MOST_SUMMARIES = 256


class Judging:
    """Gives the judge its work, and adds what it has answered so far to the turn."""

    def __init__(self, judge: Judge | None) -> None:
        self._judge = judge
        self._samplers: LRUCache[str, Sampler] = LRUCache(AGENTS_REMEMBERED)
        self._summarised: LRUCache[str, Ledger] = LRUCache(_MOST_SUMMARIES)
        """For each turn under way that has a new summary, the ledger from before it."""

    def add_to_rulebook(self, state: TurnState) -> None:
        """Adds the conflicts that the judge found, and the rules that it compiled."""
        judge, settings = self._judge, state.settings
        if judge is None or _is_judges_own(state.turn):
            return
        if Code.INSTRUCTION_CONFLICT not in settings.disable:
            book = with_conflicts(judge, state.turn.rulebook, state.turn.entries, state.call, settings.judge_compiles)
            state.update_turn(rulebook=book)
        if settings.judge_compiles:
            state.update_turn(rulebook=with_compiled(judge, state.turn, privacy.secrets_of(state.call), settings))

    def note_summary(self, state: TurnState) -> None:
        """Keeps the notes that a new summary replaces, since the ledger is about to drop some of them."""
        is_wanted = state.settings.judge_replies and Code.COMPACTION_LOSS not in state.settings.disable
        if self._judge and is_wanted and reviews.has_new_summary(state.turn):
            self._summarised[state.turn.id] = state.conversation.ledger

    def start_review(self, state: ReplyState) -> None:
        """Has a sample of replies and summaries tested by meaning. The findings arrive in `state.review`."""
        judge, turn, settings, known = self._judge, state.turn, state.settings, state.findings
        if judge is None or not settings.judge_replies or _asks_for_summary(turn) or _is_judges_own(turn):
            return
        sampler = self._samplers.setdefault(turn.agent, Sampler(settings.judge_replies))
        has_reply = reviews.is_final(turn.reply) and not settings.disable >= reviews.REPLY_CODES
        before = self._summarised.pop(turn.id, None)
        before = before if before and sampler.takes(Priority.SUMMARY) else None
        reply = turn.reply if has_reply and sampler.takes(priority_of(turn)) else None
        secrets = privacy.secrets_of(state.call)

        def review() -> tuple[Finding, ...]:
            of_summary = reviews.review_summary(judge, turn, before, secrets) if before else None
            of_reply = reviews.review_reply(judge, turn, reply, secrets, settings) if reply else None
            return reviews.unreported([*(of_summary or ()), *(of_reply or ())], known, settings)

        if before or reply:
            state.review = judge.start(review)
            if judge.waits:
                judge.drain()


def _asks_for_summary(turn: Turn) -> bool:
    """The reply to a client's request for a summary is not for the user."""
    return any(markers.find(entry.message.text, markers.Meaning.SUMMARY_REQUEST) for entry in turn.entries[-1:])


def _is_judges_own(turn: Turn) -> bool:
    """A judge command whose own settings point at the proxy would otherwise be asked about its own prompt."""
    messages = [entry.message for entry in turn.entries[: _OPENING_MESSAGES + 1]]
    if len(messages) > _OPENING_MESSAGES or any(message.role is Role.ASSISTANT for message in messages):
        return False
    return any(block.text.startswith(MARK) for message in messages for block in message.blocks)
