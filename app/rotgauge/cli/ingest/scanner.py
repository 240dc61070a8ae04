"""Finds the truncation warnings in a log that arrives in pieces.

A pattern that takes over 0.1 seconds on a line is turned off with a warning.
"""

import codecs
import json
import re
from collections.abc import Callable, Iterator, Sequence

import regex

from rotgauge.cli.ingest.patterns import kind_of
from rotgauge.model.findings import TruncationKind
from rotgauge.text.ansi import strip_ansi

MAX_LINE = 8192
"""The characters of a line that are read. All of it is copied."""
PATTERN_SECONDS = 0.1
IGNORE = "ignore"
_HEAD_BYTES = 4
_BREAK = re.compile(r"[\r\n]")
_GZIP = b"\x1f\x8b"


class Scanner:
    """Splits a log into lines, and gives each at most one kind: `ignore` first, then the user's patterns in order."""

    def __init__(self, patterns: Sequence[tuple[str, str]], defaults: bool, warn: Callable[[str], None]) -> None:
        ordered = sorted(patterns, key=lambda pair: pair[0] != IGNORE)
        self._patterns = [(kind, regex.compile(text, regex.IGNORECASE)) for kind, text in ordered]
        self._defaults = defaults
        self._warn = warn
        self._decoder: codecs.IncrementalDecoder | None = None
        self._head = b""
        self._open_line = ""

    def feed(self, chunk: bytes) -> Iterator[TruncationKind]:
        """Scans the next bytes of the log. An empty chunk ends it."""
        ended = not chunk
        if self._decoder is None:
            self._head += chunk
            if len(self._head) < _HEAD_BYTES and not ended:
                return
            chunk = self._head
            if chunk.startswith(_GZIP):
                self._warn("the log is gzipped, so it is copied but not read. Pipe it through zcat.")
            self._decoder = codecs.getincrementaldecoder(json.detect_encoding(chunk))("replace")
        lines = _BREAK.split(self._open_line + self._decoder.decode(chunk, ended))
        self._open_line = "" if ended else lines.pop()[:MAX_LINE]
        for line in filter(None, lines):
            if kind := self._kind(strip_ansi(line[:MAX_LINE])):
                yield kind

    def _kind(self, line: str) -> TruncationKind | None:
        for kind, pattern in tuple(self._patterns):
            try:
                if pattern.search(line, timeout=PATTERN_SECONDS):
                    return None if kind == IGNORE else TruncationKind(kind)
            except TimeoutError:
                self._patterns.remove((kind, pattern))
                self._warn(f"the pattern {pattern.pattern!r} is too slow, and is off from here on. Simplify it.")
        return kind_of(line) if self._defaults else None
