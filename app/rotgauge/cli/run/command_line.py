"""Finds a known client, and its options, in a command line."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

_LAUNCHERS = ("npx", "bunx", "pnpx", "pnpm", "node", "env", "timeout", "time", "nice")


def after_program(command: Sequence[str], name: str) -> int | None:
    """The index of the program's first argument, if it is the command or follows a launcher. `name` is a regex."""
    words = command if Path(command[0]).stem in _LAUNCHERS else command[:1]
    program = re.compile(rf"(.*[/\\])?{name}(\.(exe|cmd|js))?(@[^/]+)?")
    return next((index + 1 for index, word in enumerate(words) if program.fullmatch(word)), None)


def option_values(command: Sequence[str], start: int, long: str, short: str | None = None) -> Iterator[tuple[int, str]]:
    """Each value of an option, with the index after it."""
    for index in range(start, len(command)):
        word = command[index]
        if word == "--":
            return
        if word in (short, long):
            if index + 1 < len(command):
                yield index + 2, command[index + 1]
        elif word.startswith(f"{long}="):
            yield index + 1, word.removeprefix(f"{long}=")
        elif short and word.startswith(short):
            yield index + 1, word.removeprefix(short).removeprefix("=")


def text_of(path: Path) -> str:
    """A client's configuration file, or nothing if it cannot be read."""
    try:
        return path.read_text("utf-8-sig", "replace")
    except OSError:
        return ""
