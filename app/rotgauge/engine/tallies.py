"""The stages that count how often each rule was kept and broken, by conversation and by agent."""

from cachetools import LRUCache
from msgspec import structs

from rotgauge.checks.detectors import slips
from rotgauge.engine.state import AGENTS_REMEMBERED, ReplyState, RequestState
from rotgauge.model.conversation import RuleTally
from rotgauge.model.rules import Origin, Verdict
from rotgauge.model.turn import Turn

_RULES_REMEMBERED = 500


def count_verdicts(state: ReplyState) -> None:
    """Adds the reply's verdicts to the conversation's counts."""
    if state.turn.rulings:
        old = state.conversation
        state.update_conversation(
            rules=_tallied(old.rules, state.turn),
            slipping=_is_slipping(state.turn, old.slipping),
            recent_tests=slips.recent_tests(state.turn),
        )


class AgentTallies:
    """The counts over all conversations of one agent and model, kept in memory."""

    def __init__(self) -> None:
        self._pools: LRUCache[tuple[str, str], dict[int, RuleTally]] = LRUCache(AGENTS_REMEMBERED)

    def add_to_turn(self, state: RequestState) -> None:
        if pooled := self._pools.get((state.turn.agent, state.turn.profile.name)):
            state.update_turn(pooled=pooled)

    def count_verdicts(self, state: ReplyState) -> None:
        key = (state.turn.agent, state.turn.profile.name)
        self._pools[key] = _tallied(self._pools.get(key, {}), state.turn)


def _tallied(tallies: dict[int, RuleTally], turn: Turn) -> dict[int, RuleTally]:
    tested = [ruling for ruling in turn.rulings if ruling.verdict is not Verdict.UNCHECKED]
    if not tested:
        return tallies
    tallies = dict(tallies) if len(tallies) <= _RULES_REMEMBERED else dict(list(tallies.items())[-_RULES_REMEMBERED:])
    size = turn.tokens.size(turn.partial)
    for ruling in tested:
        old = tallies.pop(ruling.rule.id, RuleTally())
        if ruling.verdict is Verdict.KEPT:
            shortest, longest = min(size, old.shortest_kept or size), max(size, old.longest_kept)
            new = structs.replace(old, kept=old.kept + 1, shortest_kept=shortest, longest_kept=longest)
        else:
            first, shortest = old.first_broken_turn or turn.number, min(size, old.shortest_broken or size)
            new = structs.replace(old, broken=old.broken + 1, first_broken_turn=first, shortest_broken=shortest)
        tallies[ruling.rule.id] = new
    return tallies


def _is_slipping(turn: Turn, was_slipping: bool) -> bool:
    """Whether the last reply that could be tested broke a rule."""
    verdicts = {ruling.verdict for ruling in turn.rulings if ruling.rule.origin is not Origin.CLIENT} - {
        Verdict.UNCHECKED
    }
    return Verdict.BROKEN in verdicts if verdicts else was_slipping
