"""Splits text into JSON values: one a line, pretty-printed, or in one array. It holds about one value at a time."""

import json
import re
import zlib
from collections.abc import Iterator
from typing import Any, TextIO

from rotgauge.importers.importer import Document, Notice, Notify

_CHUNK = 1 << 20
# Joined files bring their byte-order marks along; JSON text sequences and DOS add a control character each.
_GAP = re.compile(r"[\s,\ufeff\x1a]*")
_FOREIGN_BYTE = re.compile("[\udc80-\udcff]")
_OPENS_WITH_MESSAGE_KEY = re.compile(r'\{\s*"(?:role|content|type)"')
# What marks a record or a log's line, though it has a "type" as a Responses item does.
_RECORD_KEYS = ("request", "messages", "payload", "sessionId", "parentUuid", "leafUuid", "snapshot")
_DECODER = json.JSONDecoder()
_CUT_SHORT = "not valid JSON: the record ends before it is complete."


class _BrokenError(Exception):
    def __init__(self, cause: str, position: int) -> None:
        self.cause = cause
        self.position = position


def is_message(value: Any) -> bool:
    """Whether a value is one message or Responses item, and not a record that holds several."""
    if not isinstance(value, dict) or any(key in value for key in _RECORD_KEYS):
        return False
    return "role" in value or "type" in value


class Splitter:
    """Yields the JSON values in a text stream, each with its line number.

    A broken value is reported, and reading resumes at the next line that opens a value with no more indentation.
    """

    def __init__(self, stream: TextIO, name: str, notify: Notify) -> None:
        self._stream = stream
        self._name = name
        self._notify = notify
        self._text = ""
        self._at = 0
        self._line = 1
        self._column = 0
        self._ended = False
        self._fault: str | None = None
        self._array_line: int | None = None
        self._in_archive = False
        self.complained = False

    def __iter__(self) -> Iterator[Document]:
        while self._skip_gap():
            first = self._text[self._at]
            if self._array_line is None and first == "[" and self._opens_records():
                self._array_line = self._line
                self._advance(self._at + 1)
            elif self._array_line is not None and first == "]":
                self._array_line = None
                self._advance(self._at + 1)
                self._leave_archive()
            elif self._array_line is None and (entries := self._archive_entries()):
                self._advance(entries)
                self._array_line, self._in_archive = self._line, True
            else:
                yield from self._document()
        if self._fault:
            self._complain(self._line, self._fault)
        elif self._array_line is not None and not self.complained:
            self._complain(self._array_line, "not valid JSON: the array that opens here is never closed.")

    def _document(self) -> Iterator[Document]:
        try:
            value, end = self._decode(self._at)
        except _BrokenError as broken:
            self._recover(broken)
            return
        foreign = None if self._text.isascii() else _FOREIGN_BYTE.search(self._text, self._at, end)
        if foreign:
            self._complain(self._line_of(foreign.start()), "the text is not UTF-8. Save the file as UTF-8.")
        else:
            yield Document(value, f"{self._name}:{self._line}")
        self._advance(end)

    def _opens_records(self) -> bool:
        """Whether this array holds records, to read one by one. A bare list of messages is itself one record."""
        start = self._after_gap(self._at + 1)
        if not self._text.startswith(("{", "["), start):
            return False
        try:
            return not is_message(self._decode(start)[0])
        except _BrokenError:
            return not _OPENS_WITH_MESSAGE_KEY.match(self._text, start)

    def _archive_entries(self) -> int | None:
        """Where the `entries` array of a HAR file begins, or None if this is not a HAR file."""
        position = self._at
        for token in ("{", '"log"', ":", "{"):
            position = self._after_gap(position)
            if not self._text.startswith(token, position):
                return None
            position += len(token)
        try:
            position = self._after_members(position, until="entries")
        except _BrokenError:
            return None
        return position + 1 if self._text.startswith("[", position) else None

    def _leave_archive(self) -> None:
        if not self._in_archive:
            return
        self._in_archive = False
        try:
            for _ in ("log", "archive"):
                position = self._after_members(self._at)
                if not self._text.startswith("}", position):
                    raise _BrokenError(_CUT_SHORT, position)
                self._advance(position + 1)
        except _BrokenError as broken:
            self._recover(broken)

    def _after_members(self, position: int, until: str | None = None) -> int:
        """Skips an object's members, and returns their end or the start of the value named `until`."""
        while (position := self._after_gap(position)) < len(self._text) and self._text[position] == '"':
            key, position = self._decode(position)
            position = self._after_gap(position)
            if not self._text.startswith(":", position):
                raise _BrokenError("not valid JSON: a name has no colon after it.", position)
            position = self._after_gap(position + 1)
            if key == until:
                break
            position = self._decode(position)[1]
        return position

    def _decode(self, start: int) -> tuple[Any, int]:
        while True:
            try:
                return _DECODER.raw_decode(self._text, start)
            except json.JSONDecodeError as error:
                # No token spans lines, so a fault before the end of whole lines is not for want of more text.
                wants_more = error.pos >= len(self._text) or not self._text.endswith("\n")
                # Doubling keeps the attempts on a long value linear.
                if not (wants_more and self._read(len(self._text) - start)):
                    raise _BrokenError(self._cause(error), error.pos) from None
            except RecursionError:
                raise _BrokenError("the record is nested too deeply to read.", start) from None
            except ValueError:
                raise _BrokenError("the record holds a number too long to read.", start) from None

    def _cause(self, error: json.JSONDecodeError) -> str:
        if error.pos >= len(self._text) or error.msg.startswith("Unterminated"):
            return _CUT_SHORT
        if self._text[error.pos] == "\n":
            return "not valid JSON: the line ends inside a string."
        message = error.msg.removesuffix(" at")
        return f"not valid JSON: {message[0].lower()}{message[1:]} at column {self._column_of(error.pos) + 1}."

    def _recover(self, broken: _BrokenError) -> None:
        began, line, cause = self._line, self._line_of(broken.position), broken.cause
        inline = self._array_line == began
        if inline:
            self._array_line = None
            cause += " The rest of that line's array is skipped."
        depth = 0 if inline else self._column
        closing = "" if self._array_line is None else rf"|\n[ \t]{{0,{max(depth - 1, 0)}}}\]"
        opening = re.compile(rf"\n[ \t\ufeff]{{0,{depth}}}[{{\[]{closing}")
        while not (found := opening.search(self._text, self._at)):
            # The last line break stays, since the next line may be the one.
            last_break = self._text.rfind("\n", self._at)
            self._advance(last_break if last_break >= 0 else len(self._text))
            self._drop_read()
            if not self._read(1):
                break
        self._advance(found.start() + 1 if found else len(self._text))
        # A record that was cut off swallows the next ones before the parser objects.
        if broken.cause == _CUT_SHORT or (found and self._line <= line):
            line, cause = began, _CUT_SHORT
        self._complain(line, cause)

    def _skip_gap(self) -> bool:
        self._advance(self._after_gap(self._at))
        self._drop_read()
        return self._at < len(self._text)

    def _after_gap(self, position: int) -> int:
        while True:
            gap = _GAP.match(self._text, position)
            position = gap.end() if gap else position
            if position < len(self._text) or not self._read(1):
                return position

    def _drop_read(self) -> None:
        if self._at * 2 > len(self._text):
            self._text, self._at = self._text[self._at :], 0

    def _read(self, at_least: int) -> bool:
        """Reads more text, a line at a time, so that a record from a pipe is seen as soon as it is whole."""
        lines: list[str] = []
        while not self._ended and (at_least > 0 or not lines):
            try:
                line = self._stream.readline(_CHUNK)
            except (OSError, EOFError, zlib.error) as error:
                line = ""
                self._fault = f"cannot read on from here: {getattr(error, 'strerror', None) or error}."
            self._ended = not line
            lines.append(line)
            at_least -= len(line)
        self._text += "".join(lines)
        return any(lines)

    def _line_of(self, position: int) -> int:
        return self._line + self._text.count("\n", self._at, position)

    def _column_of(self, position: int) -> int:
        last_break = self._text.rfind("\n", self._at, position)
        return self._column + position - self._at if last_break < 0 else position - last_break - 1

    def _advance(self, position: int) -> None:
        self._line, self._column, self._at = self._line_of(position), self._column_of(position), position

    def _complain(self, line: int, cause: str) -> None:
        self.complained = True
        self._notify(Notice(f"{self._name}:{line}", cause))
