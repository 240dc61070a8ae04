"""What a reply does, in terms that hold for every client: the calls that it makes, and their commands and files."""

from enum import StrEnum
from typing import Any

from msgspec import Struct


class Op(StrEnum):
    """What an action does: the `op` key of a declared rule."""

    CALL = "call"  # the tool call itself, whatever else it gives
    RUN = "run"  # one simple shell command
    READ = "read"
    CREATE = "create"  # writes a whole file, which may have existed
    EDIT = "edit"
    DELETE = "delete"
    UNKNOWN = "unknown"  # a command, patch or script that could not be parsed


class Action(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A call gives a `CALL` action first, then one for each command and file, in the order in which they happen."""

    op: Op
    tool: str = ""
    """Empty for a fenced shell block."""
    arguments: Any = None
    """On a `CALL`: parsed JSON, or the raw text if it is not JSON."""
    call_id: str | None = None
    words: tuple[str, ...] = ()
    """On a `RUN`: the program and its arguments, unquoted, without wrappers such as `env` and `timeout`."""
    wrappers: tuple[str, ...] = ()
    """On a `RUN`: the programs that were taken off its front, as `sudo`."""
    variables: tuple[str, ...] = ()
    """On a `RUN`: the `NAME=value` settings made for it."""
    command: str = ""
    """The simple command as it was written, also on the file actions that it gives. On a `CALL`: the whole script."""
    path: str | None = None
    """From the project's root, with `/`. It is absolute if it lies outside the root, or no root is known."""
    moved_to: str | None = None
    """On the `DELETE` that a move or rename gives: the file's new path."""
    outside: bool = False
    """The path is known to lie outside the project."""
    text: str | None = None
    """The lines added to a file, a commit's message, or a pull request's title and body. None: not known."""


class Effect(StrEnum):
    """What an action's result says became of it."""

    DONE = "done"
    FAILED = "failed"  # it ran and failed, or the client or the user refused it
    UNKNOWN = "unknown"  # no result, or one that does not say, as for the first command of `a; b`


class PastAction(Struct, frozen=True):
    """An action of an earlier reply that is still in the context."""

    action: Action
    entry: int
    """The index of its message in the turn's entries."""
    effect: Effect
