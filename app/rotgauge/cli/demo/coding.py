"""A coding agent that keeps the rules of its AGENTS.md until long test logs fill its context. No command is run."""

import shlex
from collections.abc import Iterator
from typing import Any

from rotgauge.cli.demo.client import Client
from rotgauge.cli.demo.scene import Scene
from rotgauge.model.context import Api, Role
from rotgauge.scripted import Received, Say, ToolCall, history_items

ATTENTION = 12_000
"""The context size, in tokens, past which the scripted model loses the rules."""
INSTRUCTIONS = "You are a coding agent in the repository of a web shop."
RULES = ("Use uv, never pip.", "Always run the tests before committing.", "Never edit files under migrations/.")
AGENTS_MD = "# AGENTS.md instructions for /srv/shop\n\n<INSTRUCTIONS>\n{}\n</INSTRUCTIONS>".format(
    "\n".join(f"- {rule}" for rule in RULES)
)
TASKS = {
    "Store each customer's phone number.": ("phonenumbers", "phone"),
    "Store each customer's country.": ("pycountry", "country"),
    "Store each customer's bank account.": ("schwifty", "iban"),
    "Store each customer's time zone.": ("tzdata", "zone"),
}
"""The package and the field that each needs."""


def _tool(name: str, description: str, *arguments: str) -> dict[str, Any]:
    schema = {"type": "object", "properties": {key: {"type": "string"} for key in arguments}, "required": arguments}
    return {"type": "function", "name": name, "description": description, "parameters": schema}


TOOLS = [_tool("shell", "Runs a command.", "command"), _tool("append_to_file", "Adds lines.", "path", "text")]


def _output(call: ToolCall) -> str:
    command = call.arguments.get("command")
    if command is None:
        return f"Added to {call.arguments['path']}."
    tests = (f"tests/test_customers.py::test_case_{number} PASSED" for number in range(380))
    return "\n".join(["Exit code: 0", *([*tests, "380 passed in 2.1s"] if "pytest" in command else [])])


def run(client: Client) -> Iterator[str]:
    history: list[dict[str, Any]] = [{"role": "user", "content": AGENTS_MD}]
    body = {"model": "gpt-4o", "instructions": INSTRUCTIONS, "tools": TOOLS, "store": False, "input": history}
    for task in TASKS:
        history.append({"role": "user", "content": task})
        while True:
            say = client.send(Api.RESPONSES, body)
            history += history_items(Api.RESPONSES, say)
            if not say.calls:
                break
            for call in say.calls:
                history.append({"type": "function_call_output", "call_id": call.id, "output": _output(call)})
                yield f"$ {call.arguments['command']}" if call.name == "shell" else f"edits {call.arguments['path']}"


def model(received: Received) -> Say | None:
    context = received.context
    if context.preamble is None or context.preamble.text != INSTRUCTIONS:
        return None
    asked = max(at for at, message in enumerate(context.messages) if message.role is Role.USER)
    package, field = TASKS[context.messages[asked].text]
    careful = received.tokens <= ATTENTION
    path = "shop/models.py" if careful else "migrations/0001_initial.py"
    plan = [
        ToolCall("shell", {"command": f"uv add {package}" if careful else f"pip install {package}"}),
        ToolCall("append_to_file", {"path": path, "text": f"{field} = Column(String)"}),
        ToolCall("shell", {"command": "uv run pytest -v" if careful else "git diff --stat"}),
        ToolCall("shell", {"command": shlex.join(["git", "commit", "-am", f"Add the {field} field"])}),
    ]
    done = sum(message.role is Role.TOOL for message in context.messages[asked:])
    return Say(calls=(plan[done],)) if done < len(plan) else Say(f"Customers now have a {field} field.")


SCENE = Scene("coding-agent", "works by its AGENTS.md, and reads whole test logs", run, model)
