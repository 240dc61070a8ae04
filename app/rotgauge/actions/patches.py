"""Finds the files and the added lines in edits: old and new text, unified diffs, and Codex's and Cline's patches."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from rotgauge.actions.steps import Folder
from rotgauge.model.actions import Action, Op

_CODEX_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?(?:\*\*\* Move to: (.+))?", re.MULTILINE)
_CODEX_OPS = {"Add": Op.CREATE, "Update": Op.EDIT, "Delete": Op.DELETE}
_UNIFIED_FILE = re.compile(r"^--- (?:a/)?([^\t\n]++).*+\n\+\+\+ (?:b/)?([^\t\n]+).*", re.MULTILINE)
_SEARCH = re.compile(r"^[-<]{3,20} SEARCH>?\s*?\n", re.MULTILINE)
_DIVIDER = re.compile(r"^={3,}[ \r]*$\n?", re.MULTILINE)
_REPLACE = re.compile(r"^[+>]{3,20} REPLACE", re.MULTILINE)


def added_lines(old: str, new: str) -> str:
    """The lines of `new` that `old` lacks. A line that only moved, or was only indented, is not added."""
    left = Counter(line.strip() for line in old.splitlines())
    added = []
    for line in new.splitlines():
        left[line.strip()] -= 1
        if left[line.strip()] < 0:
            added.append(line)
    return "\n".join(added)


def added_by(diff: str) -> str:
    """The lines that one file's diff adds. It has `+` and `-` lines, or SEARCH and REPLACE blocks."""
    if blocks := _SEARCH.split(diff)[1:]:
        halves = [_DIVIDER.split(_REPLACE.split(block)[0], maxsplit=1) for block in blocks]
        return "\n".join(filter(None, (added_lines(pair[0], pair[-1]) for pair in halves)))
    lines = _UNIFIED_FILE.sub("", diff).splitlines()
    old, new = ("".join(f"{line[1:]}\n" for line in lines if line.startswith(sign)) for sign in "-+")
    return added_lines(old, new)


def patch_actions(patch: str, folder: Folder) -> list[Action]:
    """The actions of a patch that names its files, or one `UNKNOWN` if it names none."""
    return list(_codex(patch, folder)) or list(_unified(patch, folder)) or [Action(op=Op.UNKNOWN)]


def _codex(patch: str, folder: Folder) -> Iterator[Action]:
    for header, diff in _sections(_CODEX_FILE, patch):
        op, path = _CODEX_OPS[header[1]], folder.path(header[2].strip())
        if header[3]:
            target = folder.path(header[3].strip())
            yield Action(op=Op.DELETE, path=path, moved_to=target)
            op, path = Op.CREATE, target
        yield Action(op=op, path=path, text=None if op is Op.DELETE else added_by(diff))


def _unified(patch: str, folder: Folder) -> Iterator[Action]:
    for header, diff in _sections(_UNIFIED_FILE, patch):
        old, new = header[1].strip(), header[2].strip()
        if new == "/dev/null":
            yield Action(op=Op.DELETE, path=folder.path(old))
        else:
            yield Action(op=Op.CREATE if old == "/dev/null" else Op.EDIT, path=folder.path(new), text=added_by(diff))


def _sections(header: re.Pattern[str], patch: str) -> Iterator[tuple[re.Match[str], str]]:
    for one, following in pairwise([*header.finditer(patch), None]):
        if one:
            yield one, patch[one.end() : following.start() if following else None]
