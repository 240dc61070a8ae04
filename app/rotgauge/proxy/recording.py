"""Keeps a copy of a response while it streams to the client, so that it can be analysed when it ends."""

from time import perf_counter

from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.proxy.headers import is_event_stream, value_of
from rotgauge.text import unicode
from rotgauge.upstream.relay_client import Headers
from rotgauge.wire import EndWatch, read_reply
from rotgauge.wire.encoding import TooLargeError, decode, is_encoded

CLIENT_LEFT = 499


class Recording:
    """One response's status, chunks and timings.

    Written on the event loop until the turn ends, and only then read by the analysis.
    """

    def __init__(self, limit: int) -> None:
        self.status = CLIENT_LEFT
        self.broken_off: int | None = None
        """502 or 504, if the upstream failed after it had sent its own status."""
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
        self._watch: EndWatch | None = None

    def sent(self) -> None:
        now = perf_counter()
        self.overhead, self._sent_at = now - self._sent_at, now

    def opened(self, status: int, headers: Headers) -> None:
        self.status = status
        self.first_byte_seconds = perf_counter() - self._sent_at
        self._encoding = unicode.decode(value_of(headers, b"content-encoding"))
        self._watch = EndWatch() if is_event_stream(headers) and not is_encoded(self._encoding) else None

    def add(self, chunk: bytes) -> bool:
        """Whether the stream's last event is now whole. A client may act on it long before the connection ends."""
        self.size += len(chunk)
        if self.size <= self._limit:
            self._chunks.append(chunk)
        else:
            self._chunks.clear()
        return self._watch is not None and self._watch.ends_with(chunk)

    def ended(self) -> None:
        self.seconds = perf_counter() - self._sent_at

    def answer(self, api: Api) -> RawResponse | None:
        """None if the body cannot be decoded. Raises `TooLargeError` if it was not kept."""
        if self.size > self._limit:
            raise TooLargeError
        body = decode(b"".join(self._chunks), self._encoding, self._limit)
        if body is None:
            return None
        if self.client_left and self.status < 400 and read_reply(api, self.status, body).failed:
            self.status = CLIENT_LEFT
        return RawResponse(
            status=self.status, body=body, seconds=self.seconds, first_byte_seconds=self.first_byte_seconds
        )
