"""A raw request and its response as they reach the engine, from the proxy or from a file."""

import os
import time
from collections.abc import Mapping

from msgspec import Struct, field

from rotgauge.model.context import Api
from rotgauge.model.signed import SignedHistory

DEFAULT_AGENT = "default"
_RANDOM_BYTES = 5


def new_id(prefix: str) -> str:
    """An id that sorts by time."""
    return f"{prefix}_{time.time_ns() // 1_000_000:011x}{os.urandom(_RANDOM_BYTES).hex()}"


def is_later(one: str, other: str) -> bool:
    """Of two ids with one prefix. Neither is later within a millisecond."""
    return one[: -2 * _RANDOM_BYTES] > other[: -2 * _RANDOM_BYTES]


class Call(Struct, frozen=True, kw_only=True):
    """One HTTP request to a model's API, before it is parsed."""

    api: Api
    body: bytes
    """After decompression."""
    id: str = field(default_factory=lambda: new_id("t"))
    at: float = field(default_factory=time.time)
    agent: str = DEFAULT_AGENT
    path: str = ""
    """Without the query string."""
    headers: Mapping[str, str] = {}
    """The client's, with lower-case names. They hold credentials: never store or log them."""
    query: str = ""
    """It can hold a key too."""
    upstream_host: str | None = None
    upstream_port: int | None = None
    source: str | None = None
    """The file and line of a recorded call."""
    may_exceed_sent: bool = False
    """It was rebuilt from a log that keeps what the client had cleared, so the upstream may have got less."""
    signed: SignedHistory | None = None
    """The edits that the proxy puts back into this request, if its model signs its history."""
    skim: bool = False
    """The proxy is overloaded: the turn is to be linked, counted and checked for losses, with its prose unread."""

    def __repr__(self) -> str:
        return f"Call({self.id}, {self.api}, {len(self.body)} bytes)"


class RawResponse(Struct, frozen=True, kw_only=True):
    """The upstream's response to a `Call`, before it is parsed."""

    status: int
    """The upstream's; 502 or 504 where it gave none, and 499 where the client left first."""
    body: bytes = b""
    """JSON or a whole event stream, after decompression."""
    seconds: float | None = None
    first_byte_seconds: float | None = None
