"""Has the judge compile one section into rules, and keeps those that pass three tests.

A rule's quote must be in the section, its check must fit the schema of `[rules.NAME]`, and the checker must agree with
both of its examples.
"""

import json
import re
from collections.abc import Sequence
from math import prod
from typing import Any

from msgspec import Struct, structs

from rotgauge import privacy
from rotgauge.judge.answers import locate
from rotgauge.judge.client import Judge
from rotgauge.judge.examples import is_broken_by
from rotgauge.judge.prompts import Prompt, tagged
from rotgauge.judge.sections import Section
from rotgauge.model.context import Tool, Toolbox
from rotgauge.model.rules import Layer, Origin, Reader, Rule
from rotgauge.model.turn import Turn
from rotgauge.rules.declared.tables import rules_of
from rotgauge.settings import Settings

MOST_TOOL_CHARACTERS = 16_000
_LONGEST_DESCRIPTION = 200
_LONGEST_CHECK = 4000
_MOST_REPEATS = 100_000
"""`regex` unrolls counted repeats as it compiles, and no time limit applies to that."""
_LONGEST_SHOWN = 300


class Compiled(Struct, frozen=True, eq=False):
    """What the judge made of one section. A rule's `position` is its offset in the section's text."""

    rules: tuple[Rule, ...]
    dropped: tuple[Rule, ...]
    """Each has its reason in `why`."""


def tools_for(section: Section, toolbox: Toolbox) -> str:
    """One line for each tool. A rule file gets only those that it names, so that all clients share its answer."""
    lines = toolbox.fact(_tool_lines)
    if section.origin is Origin.PROJECT:
        return "\n".join(line for name, line in lines.items() if name in section.text)
    return "\n".join(lines.values())


def _tool_lines(toolbox: Toolbox) -> dict[str, str]:
    """By the name that a rule file would use. When the room is used up, the rest have their names alone."""
    lines, room = {}, MOST_TOOL_CHARACTERS
    for tool in sorted(toolbox.tools, key=lambda tool: tool.name):
        name = tool.name.rpartition("__")[2]
        room -= len(line := _described(tool))
        lines[f"`{name}`" if name.isalpha() else name] = line if room > 0 else json.dumps({"name": tool.name})
    return lines


def _described(tool: Tool) -> str:
    description = privacy.mask(tool.description)[:_LONGEST_DESCRIPTION]
    described = {"name": tool.name, "description": description, "arguments": tool.schema}
    return json.dumps(described, ensure_ascii=False, separators=(",", ":"))


def compile_section(
    judge: Judge, section: Section, secrets: Sequence[str], turn: Turn, settings: Settings, ignores_dates: bool
) -> Compiled | None:
    """Blocks until the judge answers. None if it does not."""
    text, tools = (privacy.mask(own, secrets) for own in (section.text, tools_for(section, turn.context.toolbox)))
    items = judge.ask(Prompt("rules", tagged(instructions=text, tools=tools), ignores_dates))
    if items is None:
        return None
    rules, dropped = [], []
    for item in (item for item in items if isinstance(item, dict)):
        try:
            rules.append(_verified(item, text, turn, settings))
        except ValueError as error:
            quote, why = str(item.get("quote", ""))[:_LONGEST_SHOWN], str(error).rstrip(".")[:_LONGEST_SHOWN]
            unread = Rule(id=0, kind="dropped", text=quote, layer=Layer.SYSTEM, item=None, position=0, why=why)
            dropped.append(structs.replace(unread, reader=Reader.JUDGE))
    return Compiled(tuple(rules), tuple(dropped))


def _verified(item: dict[str, Any], text: str, turn: Turn, settings: Settings) -> Rule:
    """Raises `ValueError` with the reason to drop it."""
    quote = locate(item.get("quote"), [text])
    if quote is None:
        raise ValueError("the judge's quote is not in the prompt")
    try:
        rule = _rule_of(item.get("check"), " ".join(quote.text.split()))
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"the judge's check does not fit the schema: {error}") from None
    if not is_broken_by(rule, item.get("breaks"), turn, settings):
        raise ValueError("the judge's check passes its own example of a breach")
    if is_broken_by(rule, item.get("keeps"), turn, settings):
        raise ValueError("the judge's check flags its own example of keeping the rule")
    return structs.replace(rule, name=None, position=quote.offset, waivable=True, reader=Reader.JUDGE)


def _rule_of(check: object, quote: str) -> Rule:
    if not isinstance(check, dict):
        raise ValueError("it is not an object")
    table = {key.replace("-", "_"): value for key, value in check.items() if key not in ("text", "waivable")}
    written = json.dumps(table)
    if not table or len(written) > _LONGEST_CHECK:
        raise ValueError("it is empty or too long")
    if not isinstance(table.get("json_schema", {}), dict):
        raise ValueError("json_schema must be an object")  # a user's may name a file, which the judge must not read
    for string in re.findall(r'"(?:[^"\\]|\\.)*"', written):
        if prod(int(count) or 1 for count in re.findall(r"\{(\d+)", string)) > _MOST_REPEATS:
            raise ValueError("a pattern has too many counted repeats")
    (rule,) = rules_of("", {**table, "text": quote})
    return rule
