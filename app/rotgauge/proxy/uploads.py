"""Reads request bodies, and bounds the bytes that are held between their arrival and their sending upstream.

A body's whole `content-length` is reserved before its first byte is read. No upload therefore waits for room while it
holds some, and half-read uploads cannot deadlock. A body of unknown length is refused if it outgrows the room.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable

from starlette.types import Receive

from rotgauge.wire.encoding import TooLargeError

WAIT_SECONDS = 5.0
"""For room."""
STALL_SECONDS = 30.0
"""For a body's next bytes."""
FREE_BYTES = 64 * 1024
"""The server buffers this much for each connection anyway, so such a body needs no room and never waits."""
_SLICE = 512 * 1024


class NoRoomError(Exception):
    """Other requests' bodies fill the limit."""


class StalledError(Exception):
    """The client stopped sending in the middle of its body."""


class Uploads:
    """A FIFO semaphore over bytes, for the event loop. A body that is larger than the limit may pass alone."""

    def __init__(self, limit: int, on_change: Callable[[int], None]) -> None:
        self._limit = limit
        self._on_change = on_change
        self._held = 0
        self._waiting: deque[tuple[Upload, int, asyncio.Future[None]]] = deque()

    async def reserve(self, upload: "Upload", size: int) -> None:
        """Gives the upload `size` bytes in all. Only one that has none yet may wait for them."""
        if (upload.reserved or not self._waiting) and self._take(upload, size):
            return
        if upload.reserved:
            raise NoRoomError
        granted = asyncio.get_running_loop().create_future()
        self._waiting.append((upload, size, granted))
        try:
            await asyncio.wait_for(granted, WAIT_SECONDS)
        except TimeoutError:
            raise NoRoomError from None
        finally:
            self._grant()

    def release(self, upload: "Upload") -> None:
        self._held -= upload.reserved
        upload.reserved = 0
        self._on_change(self._held)
        self._grant()

    def _take(self, upload: "Upload", size: int) -> bool:
        others = self._held - upload.reserved
        if others and others + size > self._limit:
            return False
        self._held, upload.reserved = others + size, size
        self._on_change(self._held)
        return True

    def _grant(self) -> None:
        while self._waiting:
            upload, size, granted = self._waiting[0]
            if not granted.done():
                if not self._take(upload, size):
                    return
                granted.set_result(None)
            self._waiting.popleft()


class Upload:
    """One request's body. Callers keep no reference to `body`, so that `release` frees it."""

    __slots__ = ("_uploads", "body", "reserved")

    def __init__(self, uploads: Uploads) -> None:
        self._uploads = uploads
        self.body = b""
        self.reserved = 0

    async def read(self, receive: Receive, length: int, limit: int) -> bool:
        """False if the client left before it had sent all. `length` is 0 if it is not known."""
        if length > limit:
            raise TooLargeError
        if length > FREE_BYTES:
            await self._uploads.reserve(self, length)
        pieces, size = [], 0
        while True:
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise StalledError from None
            if message["type"] != "http.request":
                return False
            pieces.append(message.get("body", b""))
            size += len(pieces[-1])
            if size > limit:
                raise TooLargeError
            if size > max(self.reserved, FREE_BYTES):
                await self._uploads.reserve(self, size)
            if not message.get("more_body"):
                self.body = b"".join(pieces)
                return True

    def replace(self, edited: bytes | None) -> bool:
        """Puts an edited body in place of the client's. False if there is none."""
        self.body = edited or self.body
        return edited is not None

    @property
    def is_large(self) -> bool:
        return len(self.body) > FREE_BYTES

    def outgoing(self) -> bytes | AsyncIterator[bytes]:
        """The body for the upstream. A large one is released as soon as it is written, long before the reply."""
        return self._slices() if self.is_large else self.body

    def release(self) -> None:
        self.body = b""
        if self.reserved:
            self._uploads.release(self)

    async def _slices(self) -> AsyncIterator[bytes]:
        """Written in steps, so that other requests get their turn."""
        for start in range(0, len(self.body), _SLICE):
            yield self.body[start : start + _SLICE]
        self.release()
