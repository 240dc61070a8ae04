"""Loads what is known about agents' tools (`data/tools.toml`) and shell programs (`data/programs.toml`)."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from rotgauge.model.actions import Op
from rotgauge.settings.tools import ToolKind

T = TypeVar("T")


class Blocks(Struct, frozen=True):
    """How an agent without tool calls writes commands in fenced blocks, and how their results come back."""

    languages: frozenset[str]
    prompt: re.Pattern[str]
    result: re.Pattern[str]


class Tools(Struct, frozen=True):
    """The contents of `data/tools.toml`: which tools run commands or change files, and by which arguments."""

    reports_failure: frozenset[str]
    roots: tuple[re.Pattern[str], ...]
    kinds: dict[ToolKind, frozenset[str]]
    guesses: dict[ToolKind, re.Pattern[str]]
    arguments: dict[str, tuple[str, ...]]
    operations: dict[str, Op]
    blocks: Blocks
    results: dict[str, dict[str, re.Pattern[str]]]


class Program(Struct, frozen=True, forbid_unknown_fields=True):
    """How to read one shell program's arguments. `data/programs.toml` explains the keys."""

    values: frozenset[str] = frozenset()
    skip: int = 0
    unless: frozenset[str] = frozenset()
    does: Literal["read", "create", "edit", "delete", "copy", "move", "patch"] | None = None
    script: frozenset[str] = frozenset()
    edits: frozenset[str] = frozenset()
    title: frozenset[str] = frozenset()
    body: frozenset[str] = frozenset()
    file: frozenset[str] = frozenset()


class Programs(Struct, frozen=True):
    """The contents of `data/programs.toml`: shells, wrappers, and programs that touch files or take a message."""

    shells: frozenset[str]
    wrappers: dict[str, Program]
    global_values: dict[str, frozenset[str]]
    files: dict[str, Program]
    messages: dict[str, Program]


@cache
def known_tools() -> Tools:
    return _load("tools", Tools)


@cache
def known_programs() -> Programs:
    return _load("programs", Programs)


def _load(name: str, form: type[T]) -> T:
    text = files(__package__).joinpath(f"data/{name}.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), form, dec_hook=_pattern)


def _pattern(_: type, text: Any) -> re.Pattern[str]:
    return re.compile(text, re.MULTILINE)
