"""Parses shell and JavaScript with tree-sitter, within limits on size and time.

- A call is unreadable if it is malformed, is over 200 KB, holds over 500 commands or 2,000 `|` characters, or takes its
  program's name from a variable that it does not set.
- In JavaScript, constants, template strings and loops over a literal list are followed. Any other value is unknown.
"""

import time
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from rotgauge.text import unicode

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_BYTES = 200_000
MAX_STEPS = 500
"""Commands or calls in one script."""
MAX_DEPTH = 20
_SECONDS = 0.2
_CHUNK = 1024
_MAX_PIPES = 2000
"""An error after a pipeline takes time that grows with the square of its length, and cannot be interrupted."""


class Unparsable(Exception):
    """The text is malformed, or too large or deeply nested to read."""


def parse(language: Literal["bash", "javascript"], source: bytes) -> "Node":
    """The tree's root, which may hold errors. Each call has its own parser, so any thread may call this."""
    from tree_sitter import Parser

    if len(source) > MAX_BYTES or source.count(b"|") > _MAX_PIPES:
        raise Unparsable
    grammar = _grammar(language)
    deadline = time.thread_time() + _SECONDS

    def read(offset: int, _: object) -> bytes:
        # Recovery from errors can take quadratic time. Ending the input early stops it.
        return source[offset : offset + _CHUNK] if time.thread_time() < deadline else b""

    root = Parser(grammar).parse(source if len(source) <= _CHUNK else read).root_node
    if time.thread_time() >= deadline:
        raise Unparsable
    return root


def encoded(text: str) -> bytes:
    return unicode.encode(text)


def text_of(node: "Node", source: bytes) -> str:
    return unicode.decode(source[node.start_byte : node.end_byte])


@cache
def _grammar(language: str) -> "Language":
    from tree_sitter import Language

    return Language(import_module(f"tree_sitter_{language}").language())
