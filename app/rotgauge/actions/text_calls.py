"""Finds the calls that an agent without native tools writes in its text: XML elements and fenced shell blocks.

A fenced shell block is an action only if the agent has no tools, and its system prompt or the results in its history
show that blocks are run.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from rotgauge.catalogue.tools import known_tools

# Cline writes <execute_command><command>…, and OpenHands <function=terminal><parameter=command>….
_CALL = re.compile(r"^[ \t]*<(?:(function)=([\w.-]{1,80})|(\w{1,80}))>(?=\s*<)|^ {0,3}(```)", re.MULTILINE)
_ARGUMENT = re.compile(r"<(?:(parameter)=([\w.-]{1,80})|(\w{1,80}))>")
_FENCE = re.compile(r"^ {0,3}(`{3,20})([\w-]*)[^\n`]*\n", re.MULTILINE)
# The commands of SWE-agent's own editor, which are not shell.
_EDIT = re.compile(r"edit \d+:\d+\n(.*)\nend_of_edit", re.DOTALL)
_OPEN = re.compile(r"(open|create) (\S+)(?: \d+)?")


def xml_calls(text: str, own_tools: Collection[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """The name and arguments of each. An element in a code block is only shown, not called."""
    at, in_fence = 0, False
    while opening := _CALL.search(text, at):
        at, name = opening.end(), opening[2] or opening[3]
        if opening[4]:
            in_fence = not in_fence
        elif not in_fence and (opening[1] or name in own_tools or _is_xml_tool(name)):
            # OpenHands makes the closing tag a stop word, so it may be missing.
            end = text.find(f"</{opening[1] or name}>", at)
            end = len(text) if end < 0 else end
            yield name, dict(_xml_arguments(text[at:end]))
            at = end


def shell_blocks(text: str) -> list[str]:
    """Those marked as shell. Failing that, the last block, if it has no language."""
    blocks, at = list[tuple[str, str]](), 0
    while opening := _FENCE.search(text, at):
        closing = re.compile(rf"^ {{0,3}}{opening[1]}[ \r]*$", re.MULTILINE).search(text, opening.end())
        if closing is None:
            break
        blocks.append((opening[2].lower(), text[opening.end() : closing.start()].strip()))
        at = closing.end()
    marked = [script for language, script in blocks if language in known_tools().blocks.languages]
    return marked or [script for language, script in blocks[-1:] if not language]


def block_call(script: str) -> tuple[str, Any]:
    """The name and arguments of the call that a block stands for. A shell block has no name."""
    if edit := _EDIT.fullmatch(script):
        return "edit", {"path": "", "text": edit[1]}  # of the open file, which it does not name
    if opened := _OPEN.fullmatch(script):
        return "editor", {"command": opened[1].replace("open", "view"), "path": opened[2], "text": ""}
    return "", {"command": script}


def _is_xml_tool(name: str) -> bool:
    """Names such as `view` and `patch` are ordinary elements too."""
    return "_" in name and any(name in names for names in known_tools().kinds.values())


def _xml_arguments(body: str) -> Iterator[tuple[str, str]]:
    at = 0
    while opening := _ARGUMENT.search(body, at):
        name = opening[2] or opening[3]
        # A file's content may hold its own closing tag.
        end = (body.rfind if opening[3] == "content" else body.find)(f"</{opening[1] or name}>", opening.end())
        if end < 0:
            return
        yield name, body[opening.end() : end].strip("\n")
        at = end
