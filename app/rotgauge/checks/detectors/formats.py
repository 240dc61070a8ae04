"""Finds JSON that a request asks for, and does not enforce."""

from rotgauge.model.rules import Format, Layer, Rule
from rotgauge.model.turn import Turn

_JSON = Format(("json",))


def unenforced_json(turn: Turn) -> Rule | None:
    """The rule that wants the whole reply in JSON. JSON mode would be wrong for a part of it, or under a condition."""
    context = turn.context
    if context.json_mode or context.output_schema is not None or context.forces_tool or context.is_cache_warmup:
        return None
    for rule in turn.rulebook.rules:
        if rule.constraint == _JSON and rule.is_tested and rule.stated and rule.layer is not Layer.TOOL:
            return rule
    return None
