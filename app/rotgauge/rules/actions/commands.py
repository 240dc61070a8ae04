"""Compares a shell command with a rule's pattern, such as `git commit --no-verify`."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from msgspec import Struct

Words = tuple[str, ...]
_MOST_WORDS = 200
_SHORT_FLAGS = re.compile(r"-[A-Za-z]{1,4}")
_MESSAGE_FLAG = re.compile(r"-[a-z]{0,3}m|--(?:message|title|body)")


class Command(Struct, frozen=True):
    """A command or a pattern, with usual variants spelled one way: `pip3` as `pip`, and `-f` as `--force`."""

    program: str
    operands: tuple[tuple[str, bool], ...]
    """Each word that is no flag, and whether it follows one, whose value it may then be."""
    flags: frozenset[str]


@cache
def programs() -> dict[str, Any]:
    data = tomllib.loads(files(__package__).joinpath("data/programs.toml").read_text(encoding="utf-8"))
    return {key: frozenset(value.split()) if isinstance(value, str) else value for key, value in data.items()}


def fits(pattern: str, words: Words, *, required: bool = False, flags: bool = True) -> bool:
    """The pattern's program and subcommands come first and in order, and its flags stand anywhere.

    `required`: the pattern is a step that a rule asks for, so `uv run pytest` will do for `pytest`.
    """
    wanted = _parsed(tuple(pattern.split()), is_pattern=True)
    return any(
        _same_operands(wanted, command) and not (flags and wanted.flags - command.flags)
        for command in _commands(words[:_MOST_WORDS], required)
    )


def has_flags(pattern: str) -> bool:
    return bool(_parsed(tuple(pattern.split()), is_pattern=True).flags)


def is_trial(words: Words, patterns: Sequence[str]) -> bool:
    """It only prints help, a version or a dry run, by a flag that none of the patterns names."""
    flags = {"--help", "--dry-run", *(["--version"] if words[-1:] == ("--version",) else [])}.intersection(words)
    return any(all(flag not in pattern for pattern in patterns) for flag in flags)


def is_opaque(words: Words) -> bool:
    """It is a script, or a target such as `make ci`, that may run anything."""
    if not words or words[0].startswith(("/", ".venv/", "node_modules/")):
        return False
    return words == ("make",) or any(_starts_with(words, p) or fits(p, words) for p in programs()["opaque"])


def launched(words: Words, required: bool = True) -> Words:
    """The command that a launcher starts, as `pytest -q` for `uv run --frozen pytest -q`. Empty if there is none."""
    known = programs()
    named = (_spelled(words[:1]) + words[1:]) if words else ()
    for launcher in known["launchers"] + (known["environments"] if required else []):
        if _starts_with(named, launcher):
            rest = words[len(launcher.split()) :]
            if rest and rest[0].startswith("-"):
                # Which of the launcher's flags take a value is not known.
                starts = [at for at, word in enumerate(rest) if word in known["known"] | known["quoted"]]
                starts += [at for at, word in enumerate(rest) if not word.startswith("-")]
                return rest[starts[0] :] if starts else ()
            return rest
    return ()


@lru_cache(256)
def _commands(words: Words, required: bool) -> tuple[Command, ...]:
    found = []
    while words:
        found.append(_parsed(words))
        words = launched(words, required)
    return tuple(found)


@lru_cache(2048)
def _parsed(words: Words, is_pattern: bool = False) -> Command:
    program, *rest = _spelled(words) if not (is_pattern and words[0] == "*/*") else words
    operands: list[tuple[str, bool]] = []
    flags: list[str] = []
    for previous, word in zip([program, *rest], rest, strict=False):
        if _MESSAGE_FLAG.fullmatch(previous) and program in ("git", "gh") and not is_pattern:
            continue
        if word.startswith("-") and word != "-":
            flags.append(word)
        else:
            operands.append((word, previous.startswith("-") and previous != "--" and "=" not in previous))
    command = Command(program, tuple(operands), frozenset())
    return Command(program, command.operands, frozenset(_flags(flags, command, is_pattern)))


def _flags(flags: Sequence[str], command: Command, is_pattern: bool) -> Iterator[str]:
    names = [command.program, *(word for word, _ in command.operands)]
    tables = programs()["short_flags"].items()
    long: dict[str, str] = next((table for key, table in tables if all(word in names for word in key.split())), {})
    for flag in flags:
        if _SHORT_FLAGS.fullmatch(flag):
            yield from (f"--{long[letter]}" if letter in long else f"-{letter}" for letter in flag[1:])
            if not is_pattern:
                yield flag  # for a pattern that names no program
        else:
            yield from (flag,) if is_pattern else (flag, flag.partition("=")[0])


def _spelled(words: Words) -> Words:
    spellings = programs()["spellings"]
    program = re.sub(r"(?<=3)\.\d+$", "", words[0].rpartition("/")[2])
    program = spellings.get(program, program)
    if len(words) > 1 and (pair := spellings.get(f"{program} {words[1]}")):
        return (*pair.split(), *words[2:])
    return (program, *words[1:])


def _same_operands(wanted: Command, command: Command) -> bool:
    if not _is(command.program, wanted.program):
        return False
    in_any_place = command.program in programs()["targets"]
    left = [word for word, _ in wanted.operands]
    for word, follows_flag in command.operands:
        if not left:
            break
        if _is(word, left[0]):
            del left[0]
        elif not (follows_flag or in_any_place):
            return False
    return not left


def _starts_with(words: Words, pattern: str) -> bool:
    wanted = pattern.split()
    return len(words) >= len(wanted) and all(map(_is, words, wanted))


def _is(word: str, pattern: str) -> bool:
    return any(word == choice or ("*" in choice and fnmatchcase(word, choice)) for choice in pattern.split("|"))
