"""The copy of an answer that is kept while it streams by. It is decoded and read once, at the end."""

import re
from time import perf_counter

from rotgauge.model.call import Answer
from rotgauge.model.context import Api
from rotgauge.proxy.encoding import TooLargeError, decode, is_encoded
from rotgauge.proxy.headers import is_event_stream, value_of
from rotgauge.upstream import Headers
from rotgauge.wire import read_reply

CLIENT_LEFT = 499

# Anchored to a line's start, where a model's own text cannot be: JSON escapes its line breaks.
_LAST_EVENT = re.compile(
    rb'\n(?:data: ?\[DONE\]|(?:event: ?|data: ?\{"type": ?")'
    rb'(?:message_stop|error|response\.(?:completed|incomplete|failed))["\r\n])'
)
_OVERLAP = 48


class Recording:
    """Written on the event loop until the turn ends, and only then read by the analysis."""

    def __init__(self, limit: int) -> None:
        self.status = CLIENT_LEFT
        self.size = 0
        self.client_left = False
        self.overhead = 0.0
        """Seconds for which the proxy itself held the request and the answer."""
        self.seconds: float | None = None
        self.first_byte_seconds: float | None = None
        self._limit = limit
        self._sent_at = perf_counter()
        self._chunks: list[bytes] = []
        self._encoding = ""
        self._watching = False
        self._in_last_event = False
        self._tail = b"\n"

    def sent(self) -> None:
        now = perf_counter()
        self.overhead, self._sent_at = now - self._sent_at, now

    def opened(self, status: int, headers: Headers) -> None:
        self.status = status
        self.first_byte_seconds = perf_counter() - self._sent_at
        self._encoding = value_of(headers, b"content-encoding").decode("latin-1")
        self._watching = is_event_stream(headers) and not is_encoded(self._encoding)

    def add(self, chunk: bytes) -> bool:
        """Whether the stream's last event is now whole. A client may act on it long before the connection ends."""
        self.size += len(chunk)
        if self.size <= self._limit:
            self._chunks.append(chunk)
        else:
            self._chunks.clear()
        if not self._watching:
            return False
        window = self._tail + chunk
        self._tail = window[-_OVERLAP:]
        if not self._in_last_event:
            found = _LAST_EVENT.search(window)
            if found is None:
                return False
            self._in_last_event = True
            window = window[found.start() + 1 :]
        return b"\n\n" in window or b"\n\r\n" in window

    def ended(self) -> None:
        self.seconds = perf_counter() - self._sent_at

    def answer(self, api: Api) -> Answer | None:
        """None if the body cannot be decoded. Raises `TooLargeError` if it was not kept."""
        if self.size > self._limit:
            raise TooLargeError
        body = decode(b"".join(self._chunks), self._encoding, self._limit)
        if body is None:
            return None
        if self.client_left and self.status < 400 and read_reply(api, self.status, body).failed:
            self.status = CLIENT_LEFT
        return Answer(status=self.status, body=body, seconds=self.seconds, first_byte_seconds=self.first_byte_seconds)
