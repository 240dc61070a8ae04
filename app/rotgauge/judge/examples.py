"""Runs a compiled rule on one of the judge's examples, through the checker that real replies meet. Nothing is run."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import structs

from rotgauge.model.context import Block, Context, Kind, Message, Role, Toolbox
from rotgauge.model.hashing import digest
from rotgauge.model.reply import Reply, Stop
from rotgauge.model.rules import Rule, Verdict
from rotgauge.model.size import Entry
from rotgauge.model.turn import Turn
from rotgauge.rules.adherence import verify_turn
from rotgauge.settings import Settings

MOST_STEPS = 20
_OPENING = "Here is the next task that I would like you to work on."


def is_broken_by(rule: Rule, steps: object, template: Turn, settings: Settings) -> bool:
    """Whether any reply of the example breaks the rule. Raises `ValueError` for an example that cannot be read.

    `template` supplies the fields of a turn that verdicts do not read.
    """
    if not (isinstance(steps, list) and 0 < len(steps) <= MOST_STEPS and all(isinstance(s, dict) for s in steps)):
        raise ValueError("an example is missing, or is not a list of steps")
    history = [_message(Role.USER, [Block(Kind.TEXT, _OPENING)])]
    for message in _messages(steps):
        if message.role is Role.ASSISTANT:
            calls = any(block.kind is Kind.TOOL_CALL for block in message.blocks)
            reply = Reply(status=200, stop=Stop.TOOL_CALLS if calls else Stop.END, messages=(message,))
            (ruling,) = verify_turn(_turn(template, history), reply, [rule], settings)
            if ruling.verdict is Verdict.BROKEN:
                return True
        history.append(message)
    return False


def _messages(steps: list[dict[str, Any]]) -> Iterator[Message]:
    said: list[Block] = []
    results: list[Block] = []
    for number, step in enumerate(steps, 1):
        if "user" in step:
            yield _message(Role.USER, [Block(Kind.TEXT, str(step["user"]))])
            continue
        if "say" in step:
            said.append(Block(Kind.TEXT, str(step["say"])))
        else:
            name, arguments = _tool_call(step)
            failed = bool(step.get("failed"))
            said.append(Block(Kind.TOOL_CALL, json.dumps(arguments), name, str(number)))
            results.append(Block(Kind.TOOL_RESULT, "Exit code 1" if failed else "ok", name, str(number), failed=failed))
        if not step.get("with_next") or number == len(steps):
            yield _message(Role.ASSISTANT, said)
            yield from (_message(Role.TOOL, [result]) for result in results)
            said, results = [], []


def _tool_call(step: dict[str, Any]) -> tuple[str, object]:
    """The step in Claude Code's tools, which the reader of actions knows."""
    text = step.get("text", "")
    match step:
        case {"run": command}:
            return "Bash", {"command": command}
        case {"read": path}:
            return "Read", {"file_path": path}
        case {"create": path}:
            return "Write", {"file_path": path, "content": text}
        case {"edit": path}:
            return "Edit", {"file_path": path, "old_string": "", "new_string": text}
        case {"call": name}:
            return str(name), step.get("arguments", {})
    raise ValueError("an example has a step of no known kind")


def _message(role: Role, blocks: list[Block]) -> Message:
    return Message(role, tuple(blocks), digest(repr((role, blocks))), 0)


def _turn(template: Turn, history: list[Message]) -> Turn:
    context = Context(api=template.context.api, model="", messages=tuple(history), toolbox=Toolbox())
    entries = tuple(Entry(at, message, at, 1, (1,) * len(message.blocks)) for at, message in enumerate(history))
    return structs.replace(template, context=context, entries=entries, partial=False, was_compacted=False)
