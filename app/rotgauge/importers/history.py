"""Holds the history that a log builds up, and writes the request for each of its turns."""

from collections.abc import Iterable
from typing import Any

from rotgauge.importers.importer import Exchange
from rotgauge.model.call import Call, RawResponse
from rotgauge.model.context import Api
from rotgauge.model.log_history import LogHistory
from rotgauge.text import unicode
from rotgauge.wire.apis import DIALECTS
from rotgauge.wire.values import Json


class History:
    """A list of one API's messages that only grows. Each is encoded once, and the engine parses it once."""

    def __init__(self, api: Api, messages: Iterable[Any] = ()) -> None:
        self._api = api
        self._listed = LogHistory()
        self.extend(messages)

    def extend(self, messages: Iterable[Any]) -> None:
        """Takes JSON values, or their bytes."""
        for message in messages:
            self._listed.add(message if isinstance(message, bytes) else unicode.encode_json(message))

    def exchange(
        self, fields: Json, answer: RawResponse | None = None, last: bytes | None = None, **details: Any
    ) -> Exchange:
        """The turn that sends `fields`, these messages, and then `last`. `details` are the rest of its `Call`."""
        empty = unicode.encode_json(fields | {DIALECTS[self._api].LIST: []})
        return Exchange(Call(api=self._api, body=empty, **details), answer, parts=self._listed.request(empty, last))
