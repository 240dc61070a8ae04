"""The interface of an importer, and the values that it reads and yields."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct, structs

from rotgauge.model.call import Call, RawResponse
from rotgauge.model.log_history import LogRequest


class Document(Struct, frozen=True):
    """One JSON value of a file."""

    value: Any
    source: str
    """The file, and the line on which the value begins."""


class Exchange(Struct, frozen=True):
    """One recorded request, with its response if that was recorded."""

    call: Call
    answer: RawResponse | None = None
    why_partial: str | None = None
    """Set if the recording has only a part of the request, as when a tracer cut it."""
    parts: LogRequest | None = None
    """Of a request that was rebuilt from a log. Its call's body has no messages until `with_body` joins them."""

    def with_body(self) -> "Exchange":
        if self.parts is None:
            return self
        return structs.replace(self, call=structs.replace(self.call, body=self.parts.history.body(self.parts)))


class Notice(Struct, frozen=True):
    """Why a part of the input gave no turn. It holds no text from the input."""

    source: str
    cause: str
    broken: bool = True
    """False for a sound record that is not a turn, such as a call for embeddings."""


Notify = Callable[[Notice], None]


class Importer(Struct, frozen=True):
    """Recognises and reads one file format."""

    recognises: Callable[[Any], bool]
    """Whether a file with this value at or near its start is in its format."""
    read: Callable[[Iterator[Document], bool, Notify], Iterator[Exchange]]
    """Takes all of one file's documents, and whether to unroll."""
