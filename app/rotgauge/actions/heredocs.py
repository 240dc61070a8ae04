"""Takes the heredocs out of a shell script, since tree-sitter-bash misreads much of what may share their first line.

`python - <<EOF 2>&1 | tail` becomes `python - <PLACEHOLDER 2>&1 | tail`, which it reads correctly.
"""

import re
from typing import TYPE_CHECKING

from msgspec import Struct

from rotgauge.actions import syntax
from rotgauge.text import unicode

if TYPE_CHECKING:
    from tree_sitter import Node

_OPENING = re.compile(rb"""(?<!<)<<(-?)[ \t]*(?:'([^'\n]+)'|"([^"\n]+)"|\\?([^\s<>|&;()'"]+))""")
_MARK = "__rotgauge_heredoc_"
_PLACEHOLDER = re.compile(rf"<{_MARK}(\d{{1,4}})_")
_PASSES = 4
"""A misread heredoc can hide the next one from the parser."""


class _Heredoc(Struct, frozen=True):
    opening: str
    lines: str
    """As written, with the closing delimiter."""
    text: str


class Heredocs:
    """Parses a script with its heredocs replaced by placeholders, and keeps their text."""

    def __init__(self) -> None:
        self._found: list[_Heredoc] = []

    def parse(self, script: str) -> tuple["Node", bytes]:
        """The tree and the source of a script without its heredocs. Raises `Unparsable`."""
        source = syntax.encoded(script)
        for _ in range(_PASSES):
            root = syntax.parse("bash", source)
            shorter = self._extract(root, source)
            if shorter == source and not root.has_error:
                return root, source
            if shorter == source:
                break
            source = shorter
        raise syntax.Unparsable

    def text(self, word: str) -> str | None:
        """The content of the heredoc that a word stands for, if it is a placeholder."""
        heredoc = self._of(_PLACEHOLDER.fullmatch(f"<{word}"))
        return heredoc.text if heredoc else None

    def restored(self, command: str) -> str:
        """A part of the source, as it was written."""
        if _MARK not in command:
            return command
        lines = []
        for line in command.split("\n"):
            lines.append(_PLACEHOLDER.sub(lambda match: h.opening if (h := self._of(match)) else match[0], line))
            lines += [h.lines for match in _PLACEHOLDER.finditer(line) if (h := self._of(match))]
        return "\n".join(lines)

    def _of(self, match: re.Match[str] | None) -> _Heredoc | None:
        return self._found[int(match[1])] if match and int(match[1]) < len(self._found) else None

    def _extract(self, root: "Node", source: bytes) -> bytes:
        pieces, at = [], 0
        for opening in _OPENING.finditer(source):
            start = opening.start()
            node = root.descendant_for_byte_range(start, start + 2) if start >= at else None
            if node is None or node.type not in ("<<", "<<-") or _is_shift(node):
                continue
            body = source.find(b"\n", opening.end())
            while body > 0 and source[body - 1 : body] == b"\\":
                body = source.find(b"\n", body + 1)
            if body < 0 or len(self._found) >= syntax.MAX_STEPS:
                raise syntax.Unparsable
            delimiter = re.escape(opening[2] or opening[3] or opening[4])
            indent = rb"\t*" if opening[1] else b""
            closing = re.compile(rb"\n%b%b(?=\r?\n|\)|\Z)" % (indent, delimiter)).search(source, body)
            if closing is None:
                raise syntax.Unparsable
            text = re.sub(rb"(?m)^" + indent, b"", source[body + 1 : closing.start()])
            placeholder = f"<{_MARK}{len(self._found)}_".encode()
            parts = opening[0], source[body + 1 : closing.end()], text
            self._found.append(_Heredoc(*(unicode.decode(part) for part in parts)))
            pieces += [source[at:start], placeholder, source[opening.end() : body]]
            at = closing.end()
        return b"".join([*pieces, source[at:]])


def _is_shift(node: "Node") -> bool:
    return node.parent is not None and node.parent.type == "binary_expression"
