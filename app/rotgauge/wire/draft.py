"""A request being edited. It is held as pieces of the original, so what no edit touches keeps its bytes."""

from copy import copy
from operator import is_

from rotgauge.model.context import Api
from rotgauge.wire import spans
from rotgauge.wire.apis import DIALECTS
from rotgauge.wire.spans import Span, is_null, is_string

REMOVED = b'{"removed":true}'
"""Stands for an item that an edit took out. It is known by identity, so no client's item is mistaken for it."""


class UnsafeEdit(Exception):
    """The edit could harm the conversation. The argument says how."""


class Draft:
    """A request body, split into its top-level fields and its messages, each still as raw JSON."""

    def __init__(self, api: Api, body: bytes) -> None:
        self.api = api
        self.fields = opened(body)
        """The top level."""
        listed = self.fields.get(DIALECTS[api].LIST, b"[]")
        if is_string(listed):
            listed = spans.join_elements([spans.join_members({"role": b'"user"', "content": listed})])
        self.items = [listed] if spans.is_object(listed) else spans.elements(listed) or []
        """The message list, in the order of `Context.messages`. One that is set to `REMOVED` keeps its index."""
        self._as_sent = tuple(self.items)

    def fork(self) -> "Draft":
        """A draft whose edits leave this one as it is."""
        other = copy(self)
        other.fields, other.items = dict(self.fields), list(self.items)
        return other

    def parts(self, item: int, field: str = "content") -> list[Span]:
        """An item's content as a list, which is the same to the model as the string that it may have been."""
        content = opened(self.items[item]).get(field, b"null")
        if is_null(content) or bytes(memoryview(content)[:3]) == b'""':
            return []
        found = [self.text_part(content)] if is_string(content) else spans.elements(content)
        if found is None:
            raise UnsafeEdit("the message's content is neither text nor a list of parts")
        return found

    def put(self, item: int, field: str, value: Span) -> None:
        self.items[item] = spans.join_members(opened(self.items[item]) | {field: value})

    def text_part(self, text: Span) -> bytes:
        """`text` is a JSON string."""
        return spans.join_members({"type": b'"input_text"' if self.api is Api.RESPONSES else b'"text"', "text": text})

    def encode(self) -> bytes:
        if len(self.items) == len(self._as_sent) and all(map(is_, self.items, self._as_sent)):
            return spans.join_members(self.fields)
        kept = (item for item in self.items if item is not REMOVED)
        return spans.join_members(self.fields | {DIALECTS[self.api].LIST: spans.join_elements(kept)})


def opened(span: Span) -> dict[str, Span]:
    found = spans.members(span)
    if found is None:
        raise UnsafeEdit("the message is not a JSON object")
    return found
