"""Holds the history that a log builds up, and writes the request for each of its turns."""

from collections.abc import Iterable
from typing import Any

from rotgauge.importers.values import Json
from rotgauge.model.call import Call
from rotgauge.model.context import Api
from rotgauge.text import unicode
from rotgauge.wire.apis import DIALECTS


class History:
    """A list of one API's messages that only grows. Each is encoded once, so a request costs one copy of the bytes."""

    def __init__(self, api: Api, messages: Iterable[Any] = ()) -> None:
        self._api = api
        self._encoded = bytearray()
        self.extend(messages)

    def extend(self, messages: Iterable[Any]) -> None:
        """Takes JSON values, or their bytes."""
        for message in messages:
            self._encoded += self._next(message)

    def body(self, fields: Json, last: bytes | None = None) -> bytes:
        """The request with `fields` and these messages, and after them `last`."""
        opening = unicode.encode_json(fields | {DIALECTS[self._api].LIST: []}).removesuffix(b"]}")
        return b"".join((opening, self._encoded, self._next(last) if last else b"", b"]}"))

    def call(self, fields: Json, last: bytes | None = None, **details: Any) -> Call:
        """`details` are the other fields of a `Call`."""
        return Call(api=self._api, body=self.body(fields, last), **details)

    def _next(self, message: Any) -> bytes:
        encoded = message if isinstance(message, bytes) else unicode.encode_json(message)
        return b"," + encoded if self._encoded else encoded
