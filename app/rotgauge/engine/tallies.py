"""Adds a reply's verdicts to what is known of each rule."""

from msgspec import structs

from rotgauge.model.conversation import RuleTally
from rotgauge.model.rules import Verdict
from rotgauge.model.turn import Turn

_RULES_REMEMBERED = 500


def tallied(tallies: dict[int, RuleTally], turn: Turn) -> dict[int, RuleTally]:
    tested = [ruling for ruling in turn.rulings if ruling.verdict is not Verdict.UNCHECKED]
    if not tested:
        return tallies
    tallies = dict(tallies) if len(tallies) <= _RULES_REMEMBERED else dict(list(tallies.items())[-_RULES_REMEMBERED:])
    size = turn.tokens.size(turn.partial)
    for ruling in tested:
        old = tallies.pop(ruling.rule.id, RuleTally())
        if ruling.verdict is Verdict.KEPT:
            new = structs.replace(old, kept=old.kept + 1, shortest_kept=min(size, old.shortest_kept or size))
        else:
            new = structs.replace(old, broken=old.broken + 1, first_broken_turn=old.first_broken_turn or turn.number)
        tallies[ruling.rule.id] = new
    return tallies


def is_slipping(turn: Turn, was_slipping: bool) -> bool:
    """The last reply that could be tested broke a rule."""
    verdicts = {ruling.verdict for ruling in turn.rulings} - {Verdict.UNCHECKED}
    return Verdict.BROKEN in verdicts if verdicts else was_slipping
