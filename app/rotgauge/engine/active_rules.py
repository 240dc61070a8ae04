"""The stages that collect the rules in force on a turn, test the reply against them, and update the ledger."""

from msgspec import structs

from rotgauge import privacy, rules
from rotgauge.actions import ActionReader
from rotgauge.catalogue import clients
from rotgauge.conversations.ledger import Keeper, revived
from rotgauge.engine.state import ReplyState, RequestState, TurnState
from rotgauge.model.action_rules import ACTION
from rotgauge.model.ledger import Ledger, Topic
from rotgauge.model.rules import Ruling, Verdict
from rotgauge.model.turn import Step
from rotgauge.rules import verify_turn, with_action_rules, with_remembered
from rotgauge.settings import Settings


def note_unread_prose(state: RequestState) -> None:
    """Remembers where skimmed turns left off, so that the ledger catches up on the next turn that is read.

    If unread messages may have left the context, they may have replaced any note, so the ledger starts again.
    """
    turn, unread = state.turn, state.conversation.unread_from
    if unread is None and not state.call.skim:
        return
    if turn.change.step in (Step.FIRST, Step.GREW) and not turn.compaction:
        unread = turn.change.first_new if unread is None else min(unread, turn.change.first_new)
    else:
        unread = 0
        task = Ledger(tuple(note for note in turn.ledger.notes if note.topic is Topic.TASK))
        state.update_turn(ledger=task)
        state.update_conversation(ledger=task)
    state.unread_from = unread
    state.update_conversation(unread_from=unread if state.call.skim else None)


def read_rules(state: RequestState) -> None:
    """Starts the rulebook with the rules that the request's messages state."""
    turn = state.turn
    book = rules.in_force(turn.entries, turn.context, state.settings)
    book = with_action_rules(book, turn.entries, has_tools=bool(turn.context.toolbox.tools))
    state.update_turn(rulebook=book)
    state.rules_were_read = True


def add_request_to_ledger(state: RequestState) -> None:
    """Adds the request's new rules and decisions to the ledger, and marks those that left the context."""
    if not state.rules_were_read:  # every rule would seem to have been withdrawn
        return
    turn = state.turn
    change = turn.change if state.unread_from is None else structs.replace(turn.change, first_new=state.unread_from)
    ledger = _keeper(state).after_request(turn.entries, change, turn.compaction, turn.rulebook, partial=turn.partial)
    state.update_turn(ledger=ledger)


def add_remembered_rules(state: RequestState) -> None:
    """Adds the rules that have left the context but are still in the ledger."""
    turn = state.turn
    book, ledger = revived(turn.rulebook, turn.ledger, turn.entries, turn.context, state.settings)
    state.update_turn(rulebook=with_remembered(book, ledger), ledger=ledger)


class DeclaredRules:
    """Adds the rules that the settings declare for the turn's agent."""

    def __init__(self, settings: Settings) -> None:
        self._default = rules.Declared(settings)
        self._by_agent = {name: rules.Declared(settings.for_agent(name)) for name in settings.agents}

    def add(self, state: RequestState) -> None:
        declared = self._by_agent.get(state.call.agent, self._default)
        state.update_turn(rulebook=declared.added_to(state.turn.rulebook, state.turn.entries))


def mark_restated_rules(state: RequestState) -> None:
    """Marks the rules that a later message repeats."""
    state.update_turn(rulebook=rules.restated(state.turn.rulebook, state.turn.entries))


def verify_reply(state: ReplyState) -> None:
    """Gives each rule its verdict on the reply."""
    turn = state.turn
    if clients.asks_for_summary(turn.context.messages):
        why = "the request asks for a summary of the conversation"
        state.update_turn(rulings=tuple(Ruling(rule, Verdict.UNCHECKED, why) for rule in turn.rulebook.rules))
    elif turn.reply and turn.rulebook.rules:
        if any(rule.kind == ACTION for rule in turn.rulebook.rules):
            ActionReader(state.settings).prepare(turn.entries, offers_tools=bool(turn.context.toolbox.tools))
        state.update_turn(rulings=verify_turn(turn, turn.reply, turn.rulebook.rules, state.settings))


def add_reply_to_ledger(state: ReplyState) -> None:
    """Adds the reply's decisions now, since the next request may be a compacted one that no longer holds it."""
    reply = state.turn.reply
    if reply and not reply.failed and not state.link.history.asks_for_summary:
        state.update_conversation(ledger=_keeper(state).after_reply(reply.messages))


def _keeper(state: TurnState) -> Keeper:
    call = state.call

    def mask(text: str) -> str:
        return privacy.mask(text, privacy.secrets_of(call))

    return Keeper(state.conversation.ledger, state.turn.number, mask, state.settings.checks.decision_patterns)
