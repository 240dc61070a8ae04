"""Prepares a recorded request to be sent again by an experiment."""

from rotgauge.model.context import Api
from rotgauge.wire import spans
from rotgauge.wire.draft import Draft
from rotgauge.wire.values import load, mapping, mappings

_SIGNED = ("thinking", "redacted_thinking")


def for_sampling(api: Api, body: bytes, model: str | None = None) -> bytes:
    """Without its seed, which would make every sample the same one, and for another model if one is given."""
    draft = Draft(api, body)
    draft.fields.pop("seed", None)
    if model:
        draft.fields["model"] = spans.encode(model)
    return draft.encode()


def without_signed_reasoning(api: Api, body: bytes) -> bytes:
    """A signature can cover everything before it, so an edited request is taken only without it."""
    draft = Draft(api, body)
    items: list[spans.Span] = []
    for span in draft.items:
        item = mapping(load(span))
        rest = {key: value for key, value in item.items() if key not in ("thinking_blocks", "reasoning_details")}
        parts = mappings(item.get("content"))
        unsigned = [part for part in parts if part.get("type") not in _SIGNED]
        if item.get("type") == "reasoning" or (parts and not unsigned and not item.get("tool_calls")):
            continue
        if len(unsigned) < len(parts):
            rest["content"] = unsigned or None
        items.append(span if rest == item else spans.encode(rest))
    draft.items = items
    return draft.encode()


def without_last_cache_marker(api: Api, body: bytes) -> bytes:
    """Without the markers that cover the last message as a whole, and so forbid text to be merged into it."""
    draft = Draft(api, body)
    draft.fields.pop("cache_control", None)
    last = spans.members(draft.items[-1]) if draft.items else None
    if last and last.pop("cache_control", None):
        draft.items[-1] = spans.join_members(last)
    return draft.encode()
