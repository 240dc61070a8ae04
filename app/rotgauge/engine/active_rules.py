"""What binds a turn: the rules that are stated, declared or remembered, and the conversation's ledger."""

from collections.abc import Sequence

from rotgauge import privacy, rules
from rotgauge.conversations import Link
from rotgauge.conversations.ledger import Keeper, revived
from rotgauge.engine.guard import Guard
from rotgauge.judge.conflicts import judged
from rotgauge.model.call import Call
from rotgauge.model.compaction import Compaction
from rotgauge.model.findings import Code
from rotgauge.model.ledger import Ledger
from rotgauge.model.ports import Judge
from rotgauge.model.reply import Reply
from rotgauge.model.rules import Rulebook
from rotgauge.model.size import Entry
from rotgauge.settings import Settings


class ActiveRules:
    def __init__(self, settings: Settings, judge: Judge | None, guard: Guard) -> None:
        self._judge = judge
        self._guard = guard
        self._declared = rules.Declared(settings)
        self._declared_by_agent = {name: rules.Declared(settings.for_agent(name)) for name in settings.agents}

    def of(
        self, call: Call, link: Link, entries: Sequence[Entry], compaction: Compaction | None, settings: Settings
    ) -> tuple[Rulebook, Ledger]:
        guard, context, ledger = self._guard, link.context, link.conversation.ledger
        book = guard("rules", rules.in_force, entries, context, settings)
        if book is not None:  # or every rule would seem to have been withdrawn
            update = _keeper(call, ledger, link, settings).after_request
            ledger = guard("link", update, entries, link.change, compaction, book, partial=link.partial) or ledger
        book = book or Rulebook()
        book, ledger = guard("rules", revived, book, ledger, entries, context, settings) or (book, ledger)
        declared = self._declared_by_agent.get(call.agent, self._declared)
        book = guard("rules", declared.added_to, book, entries) or book
        book = guard("rules", rules.restated, book, entries) or book
        return self.judged(book, entries, call, settings), ledger

    def judged(self, book: Rulebook, entries: Sequence[Entry], call: Call, settings: Settings) -> Rulebook:
        if self._judge is None or Code.INSTRUCTION_CONFLICT in settings.disable:
            return book
        return self._guard("judge", judged, self._judge, book, entries, call) or book

    def after_reply(self, call: Call, link: Link, ledger: Ledger, reply: Reply | None, settings: Settings) -> Ledger:
        """The next request may be the compacted one, which no longer holds this reply."""
        if reply is None or reply.failed or link.history.asks_for_summary:
            return ledger
        return self._guard("link", _keeper(call, ledger, link, settings).after_reply, reply.messages) or ledger


def _keeper(call: Call, ledger: Ledger, link: Link, settings: Settings) -> Keeper:
    def mask(text: str) -> str:
        return privacy.mask(text, privacy.secrets_of(call))

    return Keeper(ledger, link.conversation.last.number, mask, settings.checks.decision_patterns)
