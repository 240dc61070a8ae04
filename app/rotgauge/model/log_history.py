"""Keeps the history of a log parsed from turn to turn, so that `check` pays only for each turn's new messages.

The proxy has to find out from a request's bytes what is new, and must hold little for each of many conversations. A log
says what is new, and is read one at a time. So its messages stay in memory, in a few long stretches.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar, TypeVarTuple

from msgspec import Struct, structs

from rotgauge.model.context import Context, Message, Stretch, Stretched

_SHORTEST = 16
_MERGED = 4
"""This many stretches of one length become one, so the number of stretches grows with the logarithm of the history."""

T = TypeVar("T")
Given = TypeVarTuple("Given")
Parse = Callable[[bytes], Message]
_Run = tuple[list[Message], dict[Hashable, Any]]
"""A closed stretch's messages and facts."""


class LogHistory:
    """A list of messages that only grows. Its requests must be parsed in order."""

    def __init__(self) -> None:
        self._encoded: list[bytes] = []
        self._size = 0
        self._messages: list[Message] = []
        self._runs: list[_Run] = []
        self._last: dict[bytes, Message] = {}

    def add(self, encoded: bytes) -> None:
        self._encoded.append(encoded)
        self._size += len(encoded)

    def request(self, empty: bytes, last: bytes | None) -> "LogRequest":
        """The request with the messages so far, and then `last`. `empty` is its body, and ends with their list."""
        commas = max(len(self._encoded) + bool(last) - 1, 0)
        return LogRequest(empty, self, len(self._encoded), last, len(empty) + self._size + len(last or b"") + commas)

    def body(self, request: "LogRequest") -> bytes:
        listed = b",".join(filter(None, [*self._encoded[: request.count], request.last]))
        return b"".join((request.empty.removesuffix(b"]}"), listed, b"]}"))

    def context(self, request: "LogRequest", empty: Context, parse: Parse) -> Context:
        """`empty` is the request's context with no messages."""
        new = self._encoded[len(self._messages) : request.count]
        self._messages += [self._last.get(encoded) or parse(encoded) for encoded in new]
        self._last = {request.last: parse(request.last)} if request.last else {}
        self._close_stretches()
        stretches: list[Stretch] = []
        first, begun = empty.preamble is not None, 0
        for messages, facts in self._runs:
            stretches.append(_LogStretch(first + begun, messages, facts))
            begun += len(messages)
        stretches.append(Stretch(first + begun, [*self._messages[begun:], *self._last.values()]))
        return structs.replace(empty, messages=Stretched(stretches))

    def _close_stretches(self) -> None:
        runs = self._runs
        closed = sum([len(messages) for messages, _ in runs])
        for end in range(closed + _SHORTEST, len(self._messages) + 1, _SHORTEST):
            length = _SHORTEST
            while len(runs) >= _MERGED - 1 and len(runs[1 - _MERGED][0]) == length:
                del runs[1 - _MERGED :]
                length *= _MERGED
            runs.append((self._messages[end - length : end], {}))


class LogRequest(Struct, frozen=True):
    """A request in parts, as an importer built it."""

    empty: bytes
    """Its body with no messages."""
    history: LogHistory
    count: int
    """How many of the history's messages it has."""
    last: bytes | None
    """A final message that is not in the history yet, since it may still grow."""
    size: int
    """Of its whole body."""


class _LogStretch(Stretch, frozen=True, eq=False):
    """A stretch that lives as long as its messages, so its facts need no packing, and may hold them."""

    packed_fact = Stretch.fact

    def unpacked(self, build: Callable[[Sequence[Message], *Given], T], *given: *Given) -> T:
        """Keeps the latest result."""
        assert self.facts is not None
        known: tuple[object, T] | None = self.facts.get(build)
        if known is None or known[0] != given:
            known = self.facts[build] = given, build(self.messages, *given)
        return known[1]
