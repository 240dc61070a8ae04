"""Turns one tool call into steps, by the kind of its tool and the names of its arguments."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from rotgauge.actions import javascript
from rotgauge.actions.patches import added_by, added_lines, patch_actions
from rotgauge.actions.shell import shell_steps
from rotgauge.actions.steps import Folder, Proof, Step, is_absolute
from rotgauge.actions.syntax import Unparsable
from rotgauge.catalogue.tools import known_tools
from rotgauge.model.actions import Action, Op
from rotgauge.settings.tools import ToolSettings

_OTHER = ToolSettings(kind="other")
_UNREAD = Step(Action(op=Op.UNKNOWN))
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[-. ]")


class ParsedCall(Struct, frozen=True):
    """One parsed tool call, with the commands and file changes that it makes."""

    steps: tuple[Step, ...]
    """The `CALL` action comes first."""
    tool: ToolSettings = _OTHER
    asks_about: str | None = None
    """The id of a running command, whose outcome this call's result may give."""


class _Arguments:
    """A call's arguments, looked up by their role: `command`, `path` and so on."""

    def __init__(self, given: Any, tool: ToolSettings) -> None:
        self.given = given if isinstance(given, dict) else {}
        self._tool = tool
        self._by_plain_name = {key.lower().replace("_", ""): value for key, value in self.given.items()}

    def __getitem__(self, role: str) -> Any:
        if name := getattr(self._tool, role, None):
            return self.given.get(name)
        found = (self._by_plain_name.get(name) for name in known_tools().arguments[role])
        return next((value for value in found if value is not None), None)


def read_call(
    name: str, arguments: Any, call_id: str | None, root: str | None, own: Mapping[str, ToolSettings]
) -> ParsedCall:
    """`arguments` is parsed JSON or raw text, and `own` has the user's `[tools]` tables."""
    tool = tool_named(name, own)
    if tool.kind == "javascript" and isinstance(arguments, dict) and not tool.command:
        tool = ToolSettings(kind="shell")  # other clients call their shell `exec`
    named = _Arguments(arguments, tool)
    process, script = named["process"], ""
    steps: list[Step]
    if tool.kind == "javascript":
        calls = _script_calls(named["command"] if named.given else arguments, call_id, root, own)
        steps = [step for call in calls for step in call.steps]
        process = calls[0].asks_about if len(calls) == 1 else None
    elif tool.kind == "other":
        steps = []
    elif tool.kind == "shell" and isinstance(arguments, dict):
        scripts = _scripts(named)
        steps, script = _shell_steps(scripts, named["directory"], root), "\n".join(filter(None, scripts))
    elif isinstance(arguments, dict):
        steps = [Step(action) for action in _file_actions(tool, named, Folder(root))]
    elif tool.kind == "patch" and isinstance(arguments, str):
        steps = [Step(action) for action in patch_actions(arguments, Folder(root))]
    elif tool.kind == "shell" and isinstance(arguments, str) and not arguments.lstrip().startswith("{"):
        steps, script = shell_steps(arguments, Folder(root)), arguments
    else:
        steps = [_UNREAD]
    steps.insert(0, Step(Action(op=Op.CALL, arguments=_plain(arguments), command=script)))
    steps = [Step(_completed(step.action, name, call_id, root), step.proof) for step in steps]
    return ParsedCall(tuple(steps), tool, str(process) if isinstance(process, str | int) else None)


def tool_named(name: str, own: Mapping[str, ToolSettings]) -> ToolSettings:
    bare = name.rpartition("__")[2].removeprefix("functions.")
    if tool := own.get(name) or own.get(bare):
        return tool
    known, plain = known_tools(), bare.lower()
    if not name or plain in known.kinds["shell"]:
        return ToolSettings(kind="shell", reports_failure=plain in known.reports_failure)
    snake = _WORD_BREAK.sub("_", bare[:100]).lower()
    kinds = [kind for kind, names in known.kinds.items() if plain in names]
    kinds += [kind for kind, pattern in known.guesses.items() if pattern.search(snake)]
    return ToolSettings(kind=kinds[0]) if kinds else _OTHER


def _completed(action: Action, tool: str, call_id: str | None, root: str | None) -> Action:
    path = action.path or ""
    outside = path.startswith(("~", "../")) or (root is not None and is_absolute(path))
    return replace(action, tool=action.tool or tool, call_id=call_id, outside=outside)


def _script_calls(
    script: Any, call_id: str | None, root: str | None, own: Mapping[str, ToolSettings]
) -> list[ParsedCall]:
    try:
        found = javascript.tool_calls(script) if isinstance(script, str) else []
    except Unparsable:
        return [ParsedCall((_UNREAD,))]
    if any(tool_named(name, own).kind == "javascript" for name, _ in found):
        return [ParsedCall((_UNREAD,))]
    calls = [read_call(name, arguments, call_id, root, own) for name, arguments in found]
    if len(calls) == 1:
        return calls
    # Which of several calls failed is not known.
    return [replace(c, steps=tuple(Step(s.action, s.proof & Proof.SUCCESS) for s in c.steps)) for c in calls]


def _scripts(arguments: _Arguments) -> list[str | None]:
    """None stands for one that is not text. A list is one command's words, unless it is named `commands`."""
    given = arguments["command"]
    if given is None or arguments["keystrokes"] in (True, "true"):
        return []
    listed = given if isinstance(given, list) and "commands" in arguments.given else [given]
    return [
        shlex.join(one) if isinstance(one, list) and all(isinstance(word, str) for word in one) else _text(one)
        for one in listed
    ]


def _shell_steps(scripts: list[str | None], directory: Any, root: str | None) -> list[Step]:
    if root is None and isinstance(directory, str) and is_absolute(directory):
        root = directory
    folder = Folder(root).enter(_text(directory)) if directory else Folder(root)
    steps: list[Step] = []
    for script in scripts:
        # The result ends with the last script's exit code.
        steps = [Step(step.action, Proof.NONE) for step in steps]
        steps += [_UNREAD] if script is None else shell_steps(script, folder)
    return steps


def _file_actions(tool: ToolSettings, arguments: _Arguments, folder: Folder) -> Iterator[Action]:
    given, patch = arguments["path"], arguments["patch"]
    if given is None:
        if tool.kind == "patch" and patch is not None:
            yield from patch_actions(_text(patch) or "", folder)
        return
    usual = Op.EDIT if tool.kind == "patch" else Op(tool.kind)
    op = known_tools().operations.get(_text(arguments["operation"]) or "", usual) if usual is Op.EDIT else usual
    text = _added(arguments, tool) if op in (Op.CREATE, Op.EDIT) else None
    for path in given if isinstance(given, list) else [given]:
        path = _Arguments(path, tool)["path"] if isinstance(path, dict) else path
        yield Action(op=op, path=folder.path(_text(path)), text=text)


def _added(arguments: _Arguments, tool: ToolSettings) -> str | None:
    if (diff := _text(arguments["patch"])) is not None:
        return added_by(diff)
    edits = arguments["edits"]
    parts = []
    for edit in [_Arguments(edit, tool) for edit in edits] if isinstance(edits, list) else [arguments]:
        old, new = edit["old"], edit["text"]
        if (old is None and new is None) or not all(isinstance(part, str | None) for part in (old, new)):
            return None
        parts.append(added_lines(old, new or "") if old else new)
    return "\n".join(filter(None, parts))


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _plain(arguments: Any) -> Any:
    """A script's arguments with one that is not known are not known as a whole."""
    waiting, seen = [arguments], set[int]()
    while waiting:
        value = waiting.pop()
        if value is javascript.UNKNOWN:
            return None
        if isinstance(value, dict | list) and id(value) not in seen:
            seen.add(id(value))
            waiting += value.values() if isinstance(value, dict) else value
    return arguments
