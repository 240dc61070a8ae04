"""The prompt asks for JSON, but the request has no schema and no JSON mode.

It is `info` until a reply breaks the format, and then a warning.

Why it matters: a format that is only asked for fades like any other rule, and your parser fails late in a long run.

Fix: have the API enforce it, with a schema or JSON mode.

Not reported: a forced tool call, or JSON that is wanted only under a condition or for part of the reply.
"""

from collections.abc import Iterator

from rotgauge.model.context import Api
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.rules import Format, Layer, Rule, Verdict
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings

_JSON = Format(("json",))
_FIELDS = {
    Api.CHAT: "response_format",
    Api.RESPONSES: "text.format",
    Api.MESSAGES: "output_config.format",
    Api.GEMINI: "generationConfig.responseJsonSchema",
}


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    rule = unenforced_json(turn)
    if rule is None:
        return
    tally = turn.tallies.get(rule.id)
    if any(ruling.verdict is Verdict.BROKEN and ruling.rule.id == rule.id for ruling in turn.rulings):
        outcome = " This reply broke it."
    elif tally and tally.broken:
        outcome = f" The reply of turn {tally.first_broken_turn} broke it."
    else:
        outcome = ""
    yield Finding(
        Code.FORMAT_NOT_ENFORCED,
        Severity.WARNING if outcome else Severity.INFO,
        f"JSON is asked for in prose, but the request has no schema and no JSON mode.{outcome}",
        f"Set {_FIELDS[turn.context.api]} to a JSON schema, so that the API enforces it.",
        (Evidence(rule.item, rule.text),),
    )


def unenforced_json(turn: Turn) -> Rule | None:
    """The rule that wants the whole reply in JSON. JSON mode would be wrong for a part of it, or under a condition."""
    context = turn.context
    if context.json_mode or context.output_schema is not None or context.forces_tool or context.is_cache_warmup:
        return None
    for rule in turn.rulebook.rules:
        if rule.constraint == _JSON and rule.is_tested and rule.stated and rule.layer is not Layer.TOOL:
            return rule
    return None
