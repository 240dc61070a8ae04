"""Tests whether an action, such as a command or an edit, fits a rule's `Match`."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import structs

from rotgauge.model.action_rules import Match
from rotgauge.model.actions import Action, Op
from rotgauge.rules.actions import commands

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

WRITES = (Op.CREATE, Op.EDIT, Op.DELETE)
_SCRATCH = re.compile(r"^(?:/private)?/(?:tmp|var/(?:tmp|folders)|dev)/|^~|^/(?:root|\w+/[^/]+)/\.claude/")
_CHAIN = re.compile(r"\\\||\[\|\]|&&")
"""A regular expression with a pipe or `&&` is searched for in a call's whole script."""
_STRING = r"""(?:"(?:[^"\\\n]|\\.){0,500}"|'(?:[^'\\\n]|\\.){0,500}')"""
_STRING_OR_COMMENT = re.compile(
    rf'(?P<comment>""".*?(?:"""|\Z)|(?<!\S)/\*.*?(?:\*/|\Z)|(?<!\S)(?:#(?![!\[])|//)[^\n]*|^[ \t]*\* [^\n]*)|{_STRING}',
    re.DOTALL | re.MULTILINE,
)


def matches(match: Match, action: Action, *, required: bool = False) -> bool | None:
    """None if it depends on text that is not known, or a pattern ran out of time.

    `required`: the match is a step that a rule asks for, which may be started through `uv run` and the like.
    """
    if not _is_of_its_kind(match, action, required):
        return False
    try:
        found = _has_content(match, action)
    except (TimeoutError, RecursionError):
        return None
    if found is False or not match.exceptions:
        return found
    excepted = matches_any(match.exceptions, action, required=True)
    return False if excepted else None if excepted is None else found


def matches_any(several: Iterable[Match], action: Action, *, required: bool = False) -> bool | None:
    results = {matches(match, action, required=required) for match in several}
    return True if True in results else None if None in results else False


def is_occasion(match: Match, action: Action) -> bool:
    """Whether the action could have broken a ban on the match.

    That is a commit for a ban on a flag of `git commit`, any command for a ban on a command, any write for a ban on
    writing a path, and any call for a ban on a tool.
    """
    if match.text_regex or match.code or match.arguments:
        bare = structs.replace(match, text_regex=(), code=(), arguments="")
        return bool(matches(bare, action)) and (action.op is Op.CALL if match.arguments else action.text is not None)
    if match.command and all(map(commands.has_flags, match.command)):
        return any(commands.fits(pattern, action.words, flags=False) for pattern in match.command)
    if match.command or match.command_regex:
        return action.op is Op.RUN
    if match.op:
        return action.op in match.op or (action.op in WRITES and any(op in WRITES for op in match.op))
    return action.path is not None if match.path else action.op is Op.CALL


def is_tool(name: str, pattern: str) -> bool:
    """Clients put a server's name before an MCP tool's, as in `mcp__shop__refund`."""
    name, pattern = name.lower(), pattern.lower()
    return any(fnmatchcase(own, pattern) for own in (name, name.rpartition("__")[2], name.rpartition(".")[2]))


@lru_cache(1024)
def path_spec(patterns: tuple[str, ...]) -> "GitIgnoreSpec":
    """Raises `ValueError` for a bad pattern."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns)


def _is_of_its_kind(match: Match, action: Action, required: bool) -> bool:
    if match.op and action.op not in match.op:
        return False
    if action.moved_to and match.op == (Op.DELETE,):
        moved = structs.replace(action, path=action.moved_to, moved_to=None)
        if _is_of_its_kind(match, moved, required):
            return False  # the file is still among those that the match covers, so it was only renamed
    if match.tool and not any(is_tool(action.tool, pattern) for pattern in match.tool):
        return False
    is_chain = action.op is Op.CALL and not match.command and any(map(_CHAIN.search, match.command_regex))
    if (match.command or match.command_regex) and action.op is not Op.RUN and not is_chain:
        return False
    if match.command and not any(_runs(pattern, action, required) for pattern in match.command):
        return False
    return not match.path or (action.path is not None and _is_path(action, match.path))


def _runs(pattern: str, action: Action, required: bool) -> bool:
    if commands.fits(pattern, action.words, required=required):
        return True
    return any(commands.fits(pattern, (wrapper, *action.words)) for wrapper in action.wrappers)


def _is_path(action: Action, patterns: tuple[str, ...]) -> bool:
    path, spec = action.path or "", path_spec(patterns)
    if not path.startswith(("/", "~")):
        return spec.match_file(path)
    if action.outside or _SCRATCH.search(path):
        # A pattern is for the project's files, unless it spells out a place beyond them.
        return path_spec(tuple(own for own in patterns if own.startswith(("/", "~")))).match_file(path)
    # A path stays absolute if the root is not known, so the root may be any folder above the file.
    parts = path.split("/")[-20:]
    return any(spec.match_file("/".join(parts[start:])) for start in range(len(parts)))


def _has_content(match: Match, action: Action) -> bool | None:
    if not (match.command_regex or match.arguments or match.text_regex or match.code):
        return True
    from rotgauge.text import timed_regex, timed_schema

    if match.command_regex:
        # With and without its variables and wrappers, so that `^pip` finds `sudo pip`.
        lines = {" ".join((*action.variables, *action.wrappers, *action.words)), " ".join(action.words)}
        lines = {action.command} if action.op is Op.CALL else lines
        if not any(timed_regex.matches(f"(?m){own}", line) for own in match.command_regex for line in lines):
            return False
    if match.arguments and (action.op is not Op.CALL or timed_schema.fault_in(action.arguments, match.arguments)):
        return False
    if not (match.text_regex or match.code):
        return True
    if action.text is None:
        return None if action.op in (Op.CREATE, Op.EDIT) or (action.op is Op.RUN and match.command) else False
    if match.text_regex and not any(timed_regex.matches(f"(?m){own}", action.text) for own in match.text_regex):
        return False
    return not match.code or any(find_code(fragment, action.text) for fragment in match.code)


def find_code(fragment: str, text: str) -> re.Match[str] | None:
    """The fragment as whole names, outside comments. In a string it counts only as the module of an import."""
    pattern = _code_pattern(fragment)
    if not pattern.search(text):
        return None

    def blanked(found: re.Match[str]) -> str:
        before = text[max(found.start() - 12, 0) : found.start()]
        is_module = not found["comment"] and re.search(r"(?:from|import|require)\W*$|^\t$|\n\t$", before)
        return found[0] if is_module or "'" in fragment or '"' in fragment else re.sub(r"[^\n]", " ", found[0])

    return pattern.search(_STRING_OR_COMMENT.sub(blanked, text))


@lru_cache(1024)
def _code_pattern(fragment: str) -> re.Pattern[str]:
    body = r"\s+".join(map(re.escape, fragment.split()))
    # `print(` is not `pprint(` or `console.print(`. A name with a dot of its own may stand in a longer path.
    before = "" if not re.match(r"\w", fragment) else r"(?<![\w.-])" if re.fullmatch(r"[a-z]+\(?", fragment) else r"\b"
    return re.compile(before + body + (r"(?![\w-])" if re.search(r"\w$", fragment) else ""))
