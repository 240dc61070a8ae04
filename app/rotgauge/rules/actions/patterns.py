"""Turns a literal of a sentence into the `Match` that it stands for."""

import re
from itertools import takewhile

from msgspec import structs

from rotgauge.actions import parse_command
from rotgauge.model.action_rules import Match
from rotgauge.model.actions import Op
from rotgauge.rules.actions.commands import Words, launched, programs
from rotgauge.rules.actions.literals import Literal
from rotgauge.rules.actions.tables import matches_of
from rotgauge.rules.actions.vocabulary import data, with_lists

_PLACEHOLDER = re.compile(r"<[^<>]*>|\{[^{}]*\}|\[[^\[\]]*\]|\.\.\.|…")
_SUBCOMMAND = re.compile(r"[a-z][\w:-]*")
# These live in comments, where a ban on other code does not look.
_DIRECTIVE = re.compile(r"^(?:#|//|/\*|<!--|@ts-)|\b(?:noqa|nolint|pragma|eslint-|biome-|type: |TODO|FIXME)|^[\w-]+:$")
# A glob, the name of a script as `build:all`, or a sentence.
_NOT_CODE = re.compile(r"[\w-]\*|\*\w|^[a-z]+(?::[a-z-]+)+$|^\w+(?: [\w-]+){3,}")
_NOT_STEPS = frozenset({"cd", "echo", "export", "source", "tail", "head", "grep"})
_MOST_SUBCOMMANDS = 2


def commands_in(text: str) -> list[Words]:
    """The commands of a literal, without placeholders such as `<name>`."""
    found = [action for action in parse_command(_PLACEHOLDER.sub("", text)) if action.op is Op.RUN]
    words = [(*action.wrappers[:1], *action.words) if "sudo" in action.wrappers else action.words for action in found]
    return [own for own in words if own]


def banned_commands(literals: list[Literal]) -> tuple[str, ...]:
    """A flag after a command belongs to it, as in "`git push` with `--force`". Alone, it is any program's."""
    flags = [own.text for own in literals if own.type == "flag"]
    commands = [pattern for own in literals if own.type in ("command", "action") for pattern in _as_pattern(own)]
    if flags and len(commands) == 1 and literals[0].type != "flag":
        return tuple(f"{commands[0]} {flag}" for flag in flags)
    plain = [pattern for own in literals if own.type == "command" for pattern in _as_pattern(own)]
    return (*plain, *(f"* {flag}" for flag in flags if flag.startswith("--")))


def _as_pattern(literal: Literal) -> list[str]:
    if literal.thing:
        return list(literal.thing.match.command) if literal.thing.match else []
    chain = commands_in(literal.text)
    # A ban on a chain or a pipe does not ban each of its commands.
    return [" ".join(chain[0])] if len(chain) == 1 and not any(" " in word for word in chain[0]) else []


def steps(literal: Literal) -> list[Match]:
    """What a rule asks to have run. Flags and files are left out, so `pytest -x a.py` will do for `pytest tests/`."""
    if literal.type == "tool":
        return [Match(tool=(literal.text,))]
    if literal.thing:
        return [literal.thing.match] if literal.thing.match else []
    return [Match(command=(_step(words),)) for words in commands_in(literal.text) if words[0] not in _NOT_STEPS]


def _step(words: Words) -> str:
    while inner := launched(words):
        words = inner
    program, *rest = words
    if program in programs()["plain"]:
        return program
    subcommands = list(takewhile(_SUBCOMMAND.fullmatch, rest))[: _MOST_SUBCOMMANDS if "run" in rest[:1] else 1]
    # In `nox -s lint`, the flag's value names the task.
    return " ".join([program, *(subcommands or (rest[:2] if _SUBCOMMAND.fullmatch("".join(rest[1:2])) else []))])


def paths(literals: list[Literal]) -> tuple[str, ...]:
    """Each as a line of `.gitignore`."""
    found = (own.text.removeprefix("./") for own in literals if own.type == "path")
    return tuple(_PLACEHOLDER.sub("*", path) for path in found)


def written(literals: list[Literal], in_message: bool) -> list[Match]:
    """Matches for a text that holds any of the literals. In code, a name in a comment does not count."""
    fragments = [own.text for own in literals if own.type in ("code", "tool")]
    if in_message:
        plain = tuple(f"(?i){re.escape(fixed)}" for own in fragments if (fixed := _fixed_start(own)))
        return [Match(text_regex=plain)] if plain else []
    directives = tuple(
        re.escape(_fixed_start(own)).replace(r"\ ", r"\s*")
        for own in fragments
        if _DIRECTIVE.search(own) and _fixed_start(own)
    )
    code = tuple(fragment for own in fragments if not _DIRECTIVE.search(own) and (fragment := _fragment(own)))
    # A plain word, such as `any`, means something else in a YAML file or a script.
    where = {"path": "@source"} if all(map(str.isalpha, code)) else {"except": {"path": "@prose"}}
    tables: list[dict[str, object]] = (
        [{"text_regex": list(directives), "except": {"path": "@prose"}}] if directives else []
    )
    tables += [{"code": list(code), **where}] if code else []
    return [matches_of("never", with_lists({"op": ["create", "edit"], **table}))[0] for table in tables]


def _fixed_start(text: str) -> str:
    """What stands before the first placeholder, as `Refs:` of `Refs: <ticket>`."""
    start = re.split(r"<\w[^<>]*>|\.\.\.|…", text)[0].strip()
    return start if re.search(r"\w", start) else ""


def _fragment(code: str) -> str:
    """`print()` and `Optional[str]` stand for any call and any subscript. A part of a name cannot be searched for."""
    code = re.sub(r"(?<=[\w!][(\[]).*[)\]];?$", "", _fixed_start(code) if "..." in code else code).strip()
    return "" if code.endswith("_") or _NOT_CODE.search(code) or len(re.findall(r"\w", code)) < 3 else code


def placed(match: Match, place: Match) -> Match | None:
    """A ban on text, narrowed to some files or to the message of a command."""
    if match.command:
        return match
    if match.path and place.command:  # comments are banned in source files, and no commit message is one
        return None
    path = match.path if match.path and not place.path else place.path
    return structs.replace(match, op=place.op, command=place.command, path=path, exceptions=place.exceptions)


def rival_installers(wanted: str) -> tuple[Match, ...]:
    """The install commands that a project bans by naming its one package manager."""
    managers = data("things")["package_managers"]
    rivals = [own for group in managers["groups"] if wanted in group for own in group if own != wanted]
    return (Match(command=(f"{'|'.join(rivals)} {managers['subcommands']}",)),) if rivals else ()
