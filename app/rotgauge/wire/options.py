"""Reads a request's options, such as its output format, tool choice and session id."""

import re
from typing import Any, TypedDict

from rotgauge.wire.values import Json, load, mapping, optional, string

_SESSION_SUFFIX = re.compile(r"_session_([\w-]{8,128})$")
SESSION_KEYS = ("session_id", "conversation_id", "thread_id", "chat_id", "litellm_session_id")
_LONGEST_ID = 256


class Options(TypedDict, total=False):
    """The fields of `Context` that come from a request's options."""

    max_output: int | None
    json_mode: bool
    output_schema: Any
    forces_tool: bool
    has_stop_sequences: bool
    previous_response: str | None
    stored_conversation: str | None
    may_be_continued: bool
    provider_edits: bool


def output_format(value: Any) -> Options:
    form = mapping(value)
    schema = (mapping(form.get("json_schema")) or form).get("schema")
    return {"json_mode": form.get("type") in ("json_object", "json_schema"), "output_schema": schema}


def forces_tool(choice: Any) -> bool:
    if isinstance(choice, dict):
        if choice.get("type") == "allowed_tools":
            return (mapping(choice.get("allowed_tools")) or choice).get("mode") == "required"
        return bool(choice) and choice.get("type") not in ("auto", "none")
    return choice in ("required", "any")


def client_id(body: Json) -> str | None:
    """Only what names a conversation: `user` names a person, and a whole project may share a `prompt_cache_key`."""
    metadata = mapping(body.get("metadata"))
    user = string(metadata.get("user_id"))
    packed = mapping(load(user.encode())) if user.startswith("{") else {}
    for holder in (packed, metadata, mapping(body.get("client_metadata")), body):
        for key in SESSION_KEYS:
            if found := optional(holder.get(key)):
                return found[:_LONGEST_ID]
    suffix = _SESSION_SUFFIX.search(user[-_LONGEST_ID:])
    return suffix[1] if suffix else None
