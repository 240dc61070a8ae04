"""Parses server-sent events from the bytes of a whole or broken stream."""

import re
from collections.abc import Iterator
from typing import Any, TypedDict

import msgspec

from rotgauge.wire.values import Json, load

_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:data|event|id|retry)?:")
_DONE = re.compile(rb"data: ?\[DONE\]")
_NEAR_THE_END = 512
# Anchored to a line's start, where a model's own text cannot be: JSON escapes its line breaks.
_LAST_EVENT = re.compile(
    rb'\n(?:data: ?\[DONE\]|(?:event: ?|data: ?\{"type": ?")'
    rb'(?:message_stop|error|response\.(?:completed|incomplete|failed))["\r\n])'
)
_OVERLAP = 48


class _Event(TypedDict, total=False):
    """The fields that any API's reader uses. Skipping the rest, which every chunk repeats, saves much of the time."""

    type: Any
    id: Any
    index: Any
    choices: Any
    usage: Any
    x_groq: Any
    delta: Any
    message: Any
    content_block: Any
    context_management: Any
    input_transformations: Any
    response: Any
    item: Any
    error: Any
    code: Any
    object: Any
    candidates: Any
    usageMetadata: Any
    promptFeedback: Any
    responseId: Any


_decode_all = msgspec.json.Decoder(list[_Event]).decode


class EndWatch:
    """Finds a stream's last event, in any of the APIs, while its chunks go by."""

    def __init__(self) -> None:
        self._in_last_event = False
        self._tail = b"\n"

    def ends_with(self, chunk: bytes) -> bool:
        """Whether this next chunk makes the last event whole."""
        window = self._tail + chunk
        self._tail = window[-_OVERLAP:]
        if not self._in_last_event:
            found = _LAST_EVENT.search(window)
            if found is None:
                return False
            self._in_last_event = True
            window = window[found.start() + 1 :]
            self._tail = window[-_OVERLAP:]  # without the empty line that ended the event before
        return b"\n\n" in window or b"\n\r\n" in window


def is_stream(body: bytes) -> bool:
    return _START.match(body) is not None


def says_done(body: bytes) -> bool:
    return any(_DONE.match(line) for line in body[-_NEAR_THE_END:].splitlines())


def last_event(body: bytes) -> Json:
    """Without reading those before it."""
    found = events(body[body.rfind(b"\ndata: {") + 1 :])
    return found[-1] if found else {}


def events(body: bytes) -> list[Json]:
    """Each event's data. Halves of a surrogate pair are left as they are, since the next event may complete one."""
    # Unlike a string's, the lines of bytes end only at CR and LF, and never at U+2028.
    lines = body.removeprefix(b"\xef\xbb\xbf").splitlines()
    data = [line[5:] for line in lines if line and line[:5] == b"data:"]
    if data and data[-1].strip() == b"[DONE]":
        data.pop()
    try:
        decoded: list[Any] = _decode_all(b"[" + b",".join(data) + b"]")
    except (ValueError, RecursionError):
        decoded = [value for value in _one_by_one(lines) if isinstance(value, dict)]
    return decoded


def _one_by_one(lines: list[bytes]) -> Iterator[Any]:
    data: list[bytes] = []
    for line in (*lines, b""):
        if line.startswith(b"data:"):
            data.append(line[5:])
        elif not line and data:
            value = load(b"\n".join(data), mend=False)
            if value is None and len(data) > 1:  # some servers leave out the empty line between events
                yield from (load(piece, mend=False) for piece in data)
            yield value
            data = []
