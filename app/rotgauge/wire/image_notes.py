"""Replaces images in a request by short text notes, in the order in which `content` reads them."""

from itertools import takewhile

from rotgauge.model.context import Api, Kind, Role
from rotgauge.model.edits import DropImages
from rotgauge.model.turn import Turn
from rotgauge.wire import content, spans
from rotgauge.wire.draft import REMOVED, Draft, UnsafeEdit, opened
from rotgauge.wire.spans import Span
from rotgauge.wire.values import load, string

_CONTAINERS = ("tool_result", "document", "search_result")
_NEED_NO_ID = ("message", "function_call", "custom_tool_call")
_CACHE_MARKERS = ("cache_control", "prompt_cache_breakpoint")


def drop_images(draft: Draft, edit: DropImages, turn: Turn) -> None:
    item = opened(draft.items[edit.item])
    kind = _type(item)
    if kind == "computer_call_output":
        _drop_screenshot(draft, edit, turn)
        return
    text_type = "text"
    if draft.api is Api.RESPONSES:
        text_type = "output_text" if turn.context.messages[edit.item].role is Role.ASSISTANT else "input_text"
    dropper = _Dropper(edit, text_type)
    field = "output" if kind.endswith("_output") else "content"
    if field in item and not kind.startswith("video"):
        draft.put(edit.item, field, dropper.within(item[field]))
    if dropper.left and draft.api is Api.CHAT and (listed := spans.elements(item.get("images", b"null"))):
        # Some gateways list a reply's images beside its content.
        gone = listed[: dropper.left]
        draft.put(edit.item, "images", spans.join_elements(listed[len(gone) :]))
        notes = [dropper.note({}) for _ in gone]
        draft.put(edit.item, "content", spans.join_elements([*draft.parts(edit.item), *notes]))
    if dropper.left:
        raise UnsafeEdit("an old image is in an item that cannot hold a note in its place")


def _drop_screenshot(draft: Draft, edit: DropImages, turn: Turn) -> None:
    """A computer call's output must be a screenshot, so the pair becomes a function call whose output is the note.

    The API ties a reasoning item to the ids of the items that follow it, so that reply loses both.
    """
    messages, call_id = turn.context.messages, opened(draft.items[edit.item]).get("call_id", b"null")
    wanted = (Kind.TOOL_CALL, load(call_id))
    earlier = range(edit.item - 1, -1, -1)
    at = next((at for at in earlier if any((b.kind, b.call_id) == wanted for b in messages[at].blocks)), None)
    if at is None:
        raise UnsafeEdit("the provider holds the computer call, and takes nothing but a screenshot as its output")
    (action,) = (block.text for block in messages[at].blocks if block.kind is Kind.TOOL_CALL)
    pair = {"call_id": load(call_id)}
    draft.items[at] = spans.encode({"type": "function_call", **pair, "name": "computer", "arguments": action or "{}"})
    draft.items[edit.item] = spans.encode({"type": "function_call_output", **pair, "output": edit.note})
    for indexes in (range(at - 1, -1, -1), range(at + 1, edit.item)):
        for index in takewhile(lambda index: messages[index].role is Role.ASSISTANT, indexes):
            fields = opened(draft.items[index])
            if _type(fields) == "reasoning":
                draft.items[index] = REMOVED
            elif _type(fields) in _NEED_NO_ID and "id" in fields:
                del fields["id"]
                draft.items[index] = spans.join_members(fields)


class _Dropper:
    def __init__(self, edit: DropImages, text_type: str) -> None:
        self.left = edit.count
        self._note: dict[str, Span] = {"type": spans.encode(text_type), "text": spans.encode(edit.note)}

    def note(self, image: dict[str, Span]) -> bytes:
        self.left -= 1
        return spans.join_members(self._note | {key: image[key] for key in _CACHE_MARKERS if key in image})

    def within(self, value: Span) -> Span:
        """`value` is a list of parts, one part, or text."""
        before = self.left
        parts = spans.elements(value) if bytes(memoryview(value)[:1]) == b"[" else None
        edited = self._part(value) if parts is None else spans.join_elements([self._part(part) for part in parts])
        return value if self.left == before else edited

    def _part(self, part: Span) -> Span:
        fields = spans.members(part) if self.left and not spans.is_string(part) else None
        if fields is None:
            return part
        kind, before = _type(fields), self.left
        if kind not in _CONTAINERS:
            return self.note(fields) if _is_image(kind, part) else part
        source = spans.members(fields.get("source", b"{}")) or {}
        if "content" in source:
            fields["source"] = spans.join_members(source | {"content": self.within(source["content"])})
        elif "content" in fields:
            fields["content"] = self.within(fields["content"])
        return part if self.left == before else spans.join_members(fields)


def _type(fields: dict[str, Span]) -> str:
    return string(load(fields.get("type", b"null")))


def _is_image(kind: str, part: Span) -> bool:
    # The type alone mostly tells, which spares decoding megabytes on every turn.
    found = [block.kind for block in content.parts({"type": kind})]
    if not kind or found == [Kind.FILE]:
        found = [block.kind for block in content.parts(load(part))]
    return found == [Kind.IMAGE]
