"""Turns a shell script into steps: a `RUN` for each simple command, and an action for each file that it touches."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from rotgauge.actions import programs, syntax
from rotgauge.actions.heredocs import Heredocs
from rotgauge.actions.programs import Command
from rotgauge.actions.steps import Folder, Proof, Step, Unresolved
from rotgauge.model.actions import Action, Op
from rotgauge.text import unicode

if TYPE_CHECKING:
    from tree_sitter import Node

_CHAINS = {"list", "pipeline", "redirected_statement"}
_GROUPS = {"program", "subshell", "compound_statement", "command_substitution", "process_substitution"}
_SIMPLE = {"command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments"}
_STATEMENTS = _CHAINS | _GROUPS | _SIMPLE | {"for_statement"}
_WRITES = {">": Op.CREATE, ">|": Op.CREATE, "&>": Op.CREATE, ">>": Op.EDIT, "&>>": Op.EDIT}
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_ESCAPED = re.compile(r"\\(?:\n|(.))")
_ESCAPED_IN_QUOTES = re.compile(r'\\(?:\n|([$`"\\]))')
_LOOP_VALUES = 10
"""A loop over at most this many values is read once for each."""


def parse_command(text: str) -> tuple[Action, ...]:
    """The actions of a bare shell string, with no `CALL` before them."""
    return tuple(step.action for step in shell_steps(text, Folder()))


def shell_steps(script: str, folder: Folder) -> list[Step]:
    shell = _Shell(folder)
    try:
        shell.run(script, Proof.BOTH)
    except (syntax.Unparsable, RecursionError):
        return [Step(Action(op=Op.UNKNOWN, command=script))]
    return shell.steps


class _Link(Struct):
    """A command or group in a chain."""

    operator: str
    """The one before it: `&&`, `||`, `|`, or nothing."""
    node: "Node | None"
    redirects: list["Node"]


class _Shell:
    """Walks a script in the order in which a shell would run it, and follows its `cd` and its variables."""

    def __init__(self, folder: Folder) -> None:
        self.steps: list[Step] = []
        self._folder = folder
        self._values: dict[str, str] = {}
        self._written: dict[str, str | None] = {}
        self._options: set[str] = set()
        self._outer = Command()
        """Holds the wrappers and variables of an enclosing `sh -c`, and what was exported."""
        self._heredocs = Heredocs()
        self._source = b""
        self._depth = self._commands = self._expanded = 0

    def run(self, script: str, proof: Proof) -> None:
        outer = self._source
        root, self._source = self._heredocs.parse(script)
        self._group(root, proof)
        self._source = outer

    @contextmanager
    def _nested(self, subshell: bool) -> Iterator[None]:
        saved = self._folder, self._outer, dict(self._values), set(self._options)
        self._depth += 1
        if self._depth > syntax.MAX_DEPTH:
            raise syntax.Unparsable
        yield
        self._depth -= 1
        if subshell:
            self._folder, self._outer, self._values, self._options = saved

    def _group(self, node: "Node", proof: Proof) -> str | None:
        """Statements in sequence. Returns what they print, if there is only one and that is known."""
        children = [child for child in node.children if child.type != "comment"]
        places = [at for at, child in enumerate(children) if child.is_named]
        output = None
        with self._nested(subshell=node.type not in ("program", "compound_statement")):
            for at in places:
                links = _links(children[at])
                if at + 1 < len(children) and children[at + 1].type == "&":
                    own = Proof.NONE
                elif at == places[-1]:
                    own = proof
                else:
                    stops = "errexit" in self._options and all(link.operator in ("", "|") for link in links)
                    own = proof & Proof.SUCCESS if stops else Proof.NONE
                output = self._chain(links, own)
        return output if len(places) == 1 else None

    def _chain(self, links: list[_Link], proof: Proof) -> str | None:
        output, joint = None, ""
        for at, link in enumerate(links):
            joint = joint if link.operator == "|" else link.operator
            later = {other.operator for other in links[at + 1 :]}
            own = proof
            if "||" in later or joint == "||":
                own &= ~Proof.SUCCESS
            if "&&" in later:
                own &= ~Proof.FAILURE
            if later and links[at + 1].operator == "|":
                own &= Proof.SUCCESS if "pipefail" in self._options else Proof.NONE
            output = self._link(link, own, output if link.operator == "|" else None)
        return None if joint else output

    def _link(self, link: _Link, proof: Proof, stdin: str | None) -> str | None:
        self._commands += 1
        if self._commands > syntax.MAX_STEPS:
            raise syntax.Unparsable
        node, folder = link.node, self._folder
        redirects = [*(node.children_by_field_name("redirect") if node else ()), *link.redirects]
        spanned = [node, *redirects] if node else redirects
        written = self._source[min(n.start_byte for n in spanned) : max(n.end_byte for n in spanned)]
        written_as = self._heredocs.restored(unicode.decode(written))
        self._spend(written_as)
        more_words: list[Node] = []
        files: list[tuple[Op, str, bool]] = []
        for redirect in redirects:
            operator = next((child.type for child in redirect.children if not child.is_named), "")
            targets = [child for child in redirect.named_children if child.type != "file_descriptor"]
            if not targets:
                continue
            target = self._word(targets[0])
            more_words += targets[1:]  # the parser takes the words after a redirection for more targets
            if operator == "<<<":
                stdin = target
            elif operator == "<":
                stdin = self._heredocs.text(target)
                files += [(Op.READ, target, False)] if stdin is None else []
            elif operator in _WRITES and targets[0].type != "process_substitution":
                files.append((_WRITES[operator], target, not self._text(redirect).startswith("2")))
        output: str | None = ""
        if node is not None and node.type in _SIMPLE:
            output = self._simple(self._command(node, more_words), written_as, proof, stdin)
        elif node is not None:
            output = self._compound(node, proof)
        for op, target, is_output in files:
            if not programs.is_device(target):
                action = Action(op=op, path=folder.path(target), text=output if is_output else None)
                self._add(action, written_as, proof & Proof.SUCCESS)  # a command that fails has still opened its files
        return output

    def _compound(self, node: "Node", proof: Proof) -> str | None:
        if node.type in _GROUPS:
            return self._group(node, proof)
        with self._nested(subshell=False):
            name, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
            if node.type == "for_statement" and name and body:
                values = [self._word(value) for value in node.children_by_field_name("value")]
                for value in values if 0 < len(values) <= _LOOP_VALUES else [Unresolved(f"${self._text(name)}")]:
                    self._values[self._text(name)] = value
                    self._statements_in(body)
            else:
                self._statements_in(node)
        return None

    def _statements_in(self, node: "Node") -> None:
        """Those in a condition, a loop, a function or an expansion, of which the exit status says nothing."""
        waiting = node.named_children[::-1]
        while waiting:
            child = waiting.pop()
            if child.type in _STATEMENTS:
                self._chain(_links(child), Proof.NONE)
            else:
                waiting += child.named_children[::-1]

    def _command(self, node: "Node", more_words: Sequence["Node"]) -> Command:
        children = [node] if node.type == "variable_assignment" else node.children
        words, variables = list[str](), list[str]()
        for child in [*children, *more_words]:
            if not child.type.endswith("_redirect") and child.type != "comment":
                (variables if child.type == "variable_assignment" and not words else words).append(self._word(child))
        if not words or node.type == "declaration_command":
            for word in variables or words[1:]:
                name, equals, value = word.partition("=")
                if equals:
                    self._values[name] = type(word)(value)
        command = Command(tuple(words), self._outer.wrappers, (*self._outer.variables, *variables))
        if words[:1] == ["export"]:
            self._outer = replace(self._outer, variables=(*self._outer.variables, *(w for w in words if "=" in w)))
        return command

    def _simple(self, command: Command, written_as: str, proof: Proof, stdin: str | None) -> str | None:
        command = programs.unwrapped(command)
        if not command.words:
            return None
        if isinstance(command.words[0], Unresolved) and not re.search(r"/[\w.-]+$", command.words[0]):
            self._add(Action(op=Op.UNKNOWN), written_as, proof)
            return None
        if (script := programs.script_of(command, stdin)) is not None:
            with self._nested(subshell=command.program != "eval"):
                self._outer = replace(command, words=())
                self.run(script, proof)
            return None
        run = Action(
            op=Op.RUN,
            words=tuple(map(str, command.words)),
            wrappers=command.wrappers,
            variables=tuple(map(str, command.variables)),
            text=programs.message_of(command, stdin, self._folder, self._written),
        )
        for action in (run, *programs.file_actions(command, stdin, self._folder)):
            self._add(action, written_as, proof)
        for words in programs.commands_of_find(command):
            with self._nested(subshell=True):
                self._simple(replace(command, words=words), written_as, Proof.NONE, None)
        self._follow(command)
        return programs.output_of(command, stdin)

    def _follow(self, command: Command) -> None:
        """Applies a builtin that changes the shell's own state."""
        program, words = command.program, command.words[1:]
        if program in ("cd", "pushd", "popd"):
            self._folder = self._folder.enter(next((word for word in words if not word.startswith("-")), None))
        elif program == "read":
            self._values = {name: value for name, value in self._values.items() if name not in words}
        elif program == "set" and words and words[0].startswith("+"):
            self._options.clear()
        elif program == "set":
            self._options |= {"errexit" if re.match(r"-\w*e", word) else word for word in words}

    def _add(self, action: Action, written_as: str, proof: Proof) -> None:
        if len(self.steps) >= 4 * syntax.MAX_STEPS:
            raise syntax.Unparsable
        if action.path and action.op is not Op.READ:
            self._written[action.path] = action.text if action.op is Op.CREATE else None
        text = None if isinstance(action.text, Unresolved) else action.text
        self.steps.append(Step(replace(action, command=written_as, text=text), proof))

    def _word(self, node: "Node") -> str:
        """A word without its quotes. The commands that are substituted in it become steps."""
        kind, text = node.type, self._text(node)
        self._spend(text)
        if kind == "raw_string":
            return text[1:-1]
        if kind == "ansi_c_string":
            return programs.unescaped(text[2:-1])
        if kind in ("string", "concatenation", "command_name", "variable_assignment"):
            return self._pieces(node)
        if kind == "command_substitution" and (output := self._group(node, Proof.NONE)) is not None:
            return type(output)(output.rstrip("\n"))
        if variable := _VARIABLE.fullmatch(text):
            value = self._values.get(variable[1] or variable[2], Unresolved())
            self._spend(value)
            return Unresolved(text) if isinstance(value, Unresolved) else value
        if kind == "process_substitution":
            self._group(node, Proof.NONE)
        elif not node.named_child_count:
            return _ESCAPED.sub(r"\1", text)
        elif kind != "command_substitution":
            self._statements_in(node)
        return Unresolved(self._heredocs.restored(text))

    def _pieces(self, node: "Node") -> str:
        quoted = node.type == "string"
        escaped = _ESCAPED_IN_QUOTES if quoted else _ESCAPED
        pieces, at = list[str](), node.start_byte + quoted
        for child in node.named_children:
            if child.type != "string_content":
                # In quotes, the parser counts the space before an expansion as part of it.
                start = child.end_byte - len(self._source[child.start_byte : child.end_byte].lstrip())
                pieces += [escaped.sub(r"\1", unicode.decode(self._source[at:start])), self._word(child)]
                at = child.end_byte
        pieces.append(escaped.sub(r"\1", unicode.decode(self._source[at : node.end_byte - quoted])))
        return programs.joined(pieces)

    def _spend(self, text: str) -> None:
        """Bounds the work, since loops and variables can multiply a short script."""
        self._expanded += len(text)
        if self._expanded > 10 * syntax.MAX_BYTES:
            raise syntax.Unparsable

    def _text(self, node: "Node") -> str:
        return syntax.text_of(node, self._source).lstrip()


def _links(statement: "Node") -> list[_Link]:
    """A chain's commands from left to right. The parser hangs a redirection on the whole chain before it."""
    links, operator, waiting = list[_Link](), "", [statement]
    while waiting:
        node = waiting.pop()
        if node.type in _CHAINS:
            if node.type == "redirected_statement" and not node.child_by_field_name("body"):
                links.append(_Link(operator, None, []))
            waiting += node.children[::-1]
        elif node.type == "heredoc_redirect" or len(links) > syntax.MAX_STEPS:
            raise syntax.Unparsable
        elif node.type.endswith("_redirect"):
            links[-1].redirects.append(node)
        elif not node.is_named:
            operator = node.type.replace("|&", "|")
        elif node.type != "comment":
            links.append(_Link(operator, node, []))
    return links
