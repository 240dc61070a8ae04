"""The `enforce-format` remedy: turns on the API's JSON mode or schema when the prompt only asks for JSON.

It skips:

- on Anthropic, with no schema, a recursive or free-form one, or citations;
- on OpenAI's APIs, for a schema whose root is not an object;
- on Gemini's API, with tools or `cachedContent`, which may hold some;
- in JSON mode, for an array, JSON Lines or web search;
- with tools, for another maker's model behind the API, since other servers refuse or stop calling tools;
- anywhere, for a model too old for the feature, a prefill, or another output format.

OpenAI gets the schema unchanged, with `strict` where the schema allows it. Anthropic gets it with objects closed and
bounds removed, though replies are tested against the original. JSON mode needs the word JSON in a message, so on
Responses "Answer in JSON." may be added.
"""

import re
from collections.abc import Sequence

from rotgauge.checks.format_not_enforced import unenforced_json
from rotgauge.model.context import Api, Message, Role
from rotgauge.model.edits import JsonOutput, Plan, Skip
from rotgauge.model.findings import Finding
from rotgauge.model.record import EditRecord
from rotgauge.model.rules import Rule, Schema
from rotgauge.model.size import entries_with
from rotgauge.model.stored_prefix import has_stored_prefix
from rotgauge.model.turn import Turn
from rotgauge.remedies.json_shape import wants_one_object
from rotgauge.remedies.notes import defeated, plain, postscript, revives
from rotgauge.remedies.schemas import fitted
from rotgauge.settings import Settings
from rotgauge.tokens import count_text

HINT = "Answer in JSON."
_SET_MODE = EditRecord(item=None, what="turned JSON mode on", tokens=0)
# Closed lists: every later model of these makers has the feature.
_NO_JSON_MODE = re.compile(
    r"(?:^|/)(?:gpt-4(?:-32k)?(?:-0[36]1[34])?$|gpt-3\.5-turbo-(?:16k|0[36])|o1-(?:mini|preview))"
)
_NO_SCHEMA = re.compile(
    r"gpt-3\.?5|gpt-4-|gpt-4o-2024-05|chatgpt-4o|claude-(?:[23]|instant)"
    r"|claude-(?:opus|sonnet)-4(?:[-.][01])?(?:$|[-@]2025|-latest)"
)


def plan(turn: Turn, findings: Sequence[Finding], settings: Settings) -> Plan | Skip | None:
    context = turn.context
    if context.json_mode or context.output_schema is not None or context.forces_tool or context.is_cache_warmup:
        return None
    schemas = [rule for rule in turn.rulebook.rules if rule.kind == "json-schema"]
    asked = unenforced_json(turn) or next((rule for rule in schemas if _is_in_force(rule, turn)), None)
    if asked is None:
        return Skip("a schema is declared, but no instruction in force asks for JSON") if schemas else None
    if reason := _obstacle(turn):
        return Skip(reason)
    if len({rule.id for rule in schemas}) > 1:
        return Skip("several schemas are declared for this agent, and the API takes one")
    schema = next((rule.constraint.json_schema for rule in schemas if isinstance(rule.constraint, Schema)), None)
    if schema and not _NO_SCHEMA.search(context.model.lower()):
        return _with_schema(schema, turn)
    if schema and fitted(schema).whole.get("type") != "object":
        return Skip("this model takes no output schema, and JSON mode gives only an object")
    if context.api is Api.MESSAGES or turn.profile.maker == "anthropic":
        need = "this model takes none" if schemas else "declare one as a rule's json_schema"
        return Skip(f"Anthropic has no JSON mode without a schema; {need}")
    return _with_json_mode(asked, turn, settings)


def _is_in_force(declared: Rule, turn: Turn) -> bool:
    return declared.stated and not revives(plain(declared.text), defeated(turn.rulebook))


def _obstacle(turn: Turn) -> str | None:
    context, model = turn.context, turn.context.model.lower()
    if context.messages and context.messages[-1].role is Role.ASSISTANT:
        return "the request ends in the assistant's own turn, which the model is to continue"
    if _NO_JSON_MODE.search(model):
        return "this model has no JSON mode"
    if context.api is Api.GEMINI and (context.toolbox.tools or has_stored_prefix(context)):
        return "the request may have tools, and only some Gemini models take them beside a JSON output"
    own_maker = "anthropic" if context.api is Api.MESSAGES else "openai"
    if context.toolbox.tools and (turn.profile.maker != own_maker or "gpt-oss" in model):
        return "the request has tools, and many servers refuse them or stop calling them once JSON is enforced"
    return None


def _with_schema(text: str, turn: Turn) -> Plan | Skip:
    schema = fitted(text)
    tokens = count_text(text, turn.profile)
    changes = (EditRecord(item=None, what="set the declared schema", tokens=tokens),)
    if turn.context.api is Api.MESSAGES or turn.profile.maker == "anthropic":
        if schema.closed is None:
            return Skip("Anthropic cannot enforce a schema that is recursive, or has parts of no fixed shape")
        return Plan((JsonOutput(schema.closed, schema.strict),), tokens, changes)
    if schema.whole.get("type") != "object" and turn.context.api is not Api.GEMINI:
        return Skip("the API takes only a schema whose type is object")
    return Plan((JsonOutput(schema.whole, schema.strict),), tokens, changes)


def _with_json_mode(asked: Rule, turn: Turn, settings: Settings) -> Plan | Skip:
    if not wants_one_object(asked, turn):
        return Skip("JSON mode gives one object, and the prompt asks for an array or another shape")
    if any(tool.hosted and "web_search" in tool.name for tool in turn.context.toolbox.tools):
        return Skip("JSON mode cannot be combined with web search")
    if turn.context.api is Api.GEMINI or any(
        entry.item is not None for entry, _ in entries_with(turn.entries, _names_json)
    ):
        return Plan((JsonOutput(),), 0, (_SET_MODE,))
    # OpenAI refuses JSON mode unless a message has the word, and `instructions` is not one.
    hint = postscript(HINT, "added the word JSON, which JSON mode needs", turn, settings)
    return (
        hint if isinstance(hint, Skip) else Plan((JsonOutput(), *hint.edits), hint.tokens, (_SET_MODE, *hint.changes))
    )


def _names_json(message: Message) -> bool:
    return message.role is not Role.ASSISTANT and "json" in message.text.lower()
