"""What one simple command does, from its words: its wrappers, the files that it touches, its message and its output."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from rotgauge.actions.patches import patch_actions
from rotgauge.actions.steps import Folder, Unresolved
from rotgauge.actions.syntax import MAX_DEPTH, Unparsable
from rotgauge.catalogue.tools import Program, known_programs
from rotgauge.model.actions import Action, Op

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_ESCAPE = re.compile(r"\\([nt\\'\"])")
_FOUND = Unresolved("{}")
"""Stands for the files that `xargs` or `find` supplies."""


class Command(Struct, frozen=True):
    """One simple command, without its wrappers (`sudo`, `env`) and its `NAME=value` settings."""

    words: tuple[str, ...] = ()
    wrappers: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()

    @property
    def program(self) -> str:
        return posixpath.basename(self.words[0]) if self.words else ""


class _Arguments(Struct, frozen=True):
    options: list[tuple[str, str]]
    operands: list[str]

    def has(self, names: frozenset[str]) -> bool:
        return any(name in names for name, _ in self.options)

    def values(self, names: frozenset[str] | set[str]) -> list[str]:
        return [value for name, value in self.options if name in names]


def unwrapped(command: Command) -> Command:
    """Takes `sudo`, `env` and the like off the front. A wrapper with no command after it is the command."""
    while wrapper := known_programs().wrappers.get(command.program):
        if len(command.wrappers) > MAX_DEPTH:
            raise Unparsable
        arguments = _arguments(command.words[1:], wrapper.values, options_first=True)
        rest = arguments.operands[wrapper.skip :]
        start = next((at for at, word in enumerate(rest) if not _ASSIGNMENT.match(word)), None)
        if start is None or arguments.has(wrapper.unless):
            break
        command = Command(
            tuple(rest[start:]), (*command.wrappers, command.program), (*command.variables, *rest[:start])
        )
    return command


def script_of(command: Command, stdin: str | None) -> str | None:
    """The shell text that `sh -c`, `eval`, or a shell with a heredoc runs."""
    if command.program == "eval":
        return joined(command.words[1:], " ")
    if command.program not in known_programs().shells:
        return None
    arguments = _arguments(command.words[1:], frozenset({"-o", "-O"}), options_first=True)
    if arguments.has(frozenset({"-n"})):  # only checks the syntax
        return None
    if arguments.has(frozenset({"-c"})):
        return next(iter(arguments.operands), None)
    return None if arguments.operands else stdin


def commands_of_find(command: Command) -> Iterator[tuple[str, ...]]:
    """The words of each `-exec`."""
    words: list[str] | None = None
    for word in command.words if command.program == "find" else ():
        if words is None:
            words = [] if word in ("-exec", "-execdir") else None
        elif word in (";", "+"):
            yield tuple(words)
            words = None
        else:
            words.append(Unresolved(word) if _FOUND in word else word)


def file_actions(command: Command, stdin: str | None, folder: Folder) -> Iterator[Action]:
    if command.program == "find" and "-delete" in command.words:
        yield Action(op=Op.DELETE)
    program, arguments, folder = _look_up(command, known_programs().files, folder)
    does = "edit" if arguments.has(program.edits) else program.does
    if does is None or arguments.has(program.unless):
        return
    files = [operand for operand in arguments.operands if operand not in ("", "-")]
    if program.script and not arguments.has(program.script):
        files = files[1:]
    if "xargs" in command.wrappers:
        files = [_FOUND, *(file for file in files if _FOUND not in file)]
    if does == "patch":
        patch = next((file for file in files if "\n" in file), stdin)
        yield from patch_actions(patch, folder) if patch else [Action(op=Op.EDIT)]
    elif does in ("copy", "move"):
        yield from _copies(files, arguments.values(program.values), folder, moves=does == "move")
    else:
        text = {"tee": stdin, "touch": ""}.get(command.program)
        yield from (Action(op=Op(does), path=folder.path(file), text=text) for file in files if not is_device(file))


def message_of(command: Command, stdin: str | None, folder: Folder, written: Mapping[str, str | None]) -> str | None:
    """A commit's message, or a pull request's title and body. `written` has the files that the script has made."""
    program, arguments, folder = _look_up(command, known_programs().messages, folder)
    title = arguments.values(program.title)[-1:]
    files = arguments.values(program.file)
    parts = [*title, *(stdin if f in ("-", "/dev/stdin") else written.get(folder.path(f) or "") for f in files)]
    parts += arguments.values(program.body)
    if not parts or (program.title and not title) or any(p is None or isinstance(p, Unresolved) for p in parts):
        return None
    return "\n\n".join(part.strip("\n") for part in parts if part)


def output_of(command: Command, stdin: str | None) -> str | None:
    """What `echo`, `printf`, `cat` or `tee` prints, where that is plain."""
    program, words = command.program, command.words[1:]
    if program == "tee" or (program == "cat" and not words):
        return stdin
    if program not in ("echo", "printf") or any(isinstance(word, Unresolved) for word in words):
        return None
    if program == "echo":
        flags = words[0] if words and re.fullmatch("-[neE]+", words[0]) else ""
        text = " ".join(words[bool(flags) :])
        return unescaped(text) if "e" in flags else text
    if len(words) == 1:
        return unescaped(words[0]).replace("%%", "%")
    if words and words[0].count("%") == words[0].count("%s") == 1 and len(words[0]) < 100:
        return "".join(unescaped(words[0]).replace("%s", word) for word in words[1:])
    return None


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: {"n": "\n", "t": "\t"}.get(match[1], match[1]), text)


def joined(parts: Sequence[str], separator: str = "") -> str:
    """Like `str.join`, but unresolved if any part is."""
    text = separator.join(parts)
    return Unresolved(text) if any(isinstance(part, Unresolved) for part in parts) else text


def is_device(path: str) -> bool:
    return path.startswith("/dev/")


def _copies(files: list[str], into: list[str], folder: Folder, moves: bool) -> Iterator[Action]:
    *sources, target = [*files, *into] or [""]
    is_folder = bool(into) or len(sources) > 1 or posixpath.basename(target) in ("", ".", "..")
    for source in sources:
        name = source if isinstance(source, Unresolved) else posixpath.basename(source.rstrip("/"))
        path = folder.enter(target).path(name) if is_folder else folder.path(target)
        if moves:
            yield Action(op=Op.DELETE, path=folder.path(source), moved_to=path)
        if not is_device(target):
            yield Action(op=Op.CREATE, path=path)


def _look_up(command: Command, table: Mapping[str, Program], folder: Folder) -> tuple[Program, _Arguments, Folder]:
    """The entry for a program and its subcommands, the arguments after them, and the folder that `git -C` chose."""
    name, words = command.program, list(command.words[1:])
    if values := known_programs().global_values.get(name):
        leading = _arguments(words, values, options_first=True)
        words = leading.operands
        for directory in leading.values({"-C"}):
            folder = folder.enter(directory)
    for count in range(3):
        if program := table.get(" ".join([name, *words[:count]])):
            values = program.values | program.title | program.body | program.file
            return program, _arguments(words[count:], values, ends_group=program.edits), folder
    return Program(), _Arguments([], []), folder


def _arguments(
    words: Sequence[str], values: frozenset[str], options_first: bool = False, ends_group: frozenset[str] = frozenset()
) -> _Arguments:
    """Splits words as getopt does. What follows an option of `ends_group` in its word is a suffix, as in `-i.bak`."""
    found, rest = _Arguments([], []), iter(words)
    for word in rest:
        same = type(word)  # a part of an unresolved word is unresolved
        if word == "--":
            found.operands.extend(rest)
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            found.options.append((name, same(value) if equals or name not in values else next(rest, "")))
        elif word.startswith("-") and word != "-":
            for end, letter in enumerate(word[1:], 2):
                name = f"-{letter}"
                found.options.append((name, same(word[end:]) or next(rest, "") if name in values else ""))
                if name in values or name in ends_group:
                    break
        else:
            found.operands.extend([word, *rest] if options_first else [word])
    return found
