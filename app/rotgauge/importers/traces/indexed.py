"""Converts messages that are flattened into an attribute for each field, as `llm.input_messages.0.message.role`.

OpenInference writes them so, and older gen_ai instrumentations did, as `gen_ai.prompt.0.role`.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rotgauge.importers import chat
from rotgauge.importers.traces import gen_ai
from rotgauge.wire.values import Json, load, string


def members(attributes: Json, prefix: str) -> list[Json]:
    """The members of the list at `prefix`, in order, each with the rest of its attributes' names."""
    found: dict[int, Json] = {}
    for name, value in attributes.items():
        if name.startswith(f"{prefix}."):
            index, _, rest = name[len(prefix) + 1 :].partition(".")
            with suppress(ValueError):
                found.setdefault(int(index), {})[rest] = value
    return [found[index] for index in sorted(found)]


def messages(listed: list[Json]) -> Iterator[Json]:
    for member in listed:
        fields = {name.removeprefix("message."): value for name, value in member.items()}
        said = _content(fields.get("content")) + [part for one in members(fields, "contents") for part in _part(one)]
        calls = [_call(call) for call in members(fields, "tool_calls")]
        if "tool_call_id" in fields:
            yield chat.tool_result(fields["tool_call_id"], said)
        elif fields.get("role") and (said or calls):
            yield chat.message(string(fields["role"]), said, calls)


def _content(content: Any) -> list[Json]:
    """The older form keeps a list of the API's parts as JSON."""
    parts = load(content.encode(errors="replace")) if string(content).startswith('[{"type"') else None
    return gen_ai.content(parts or string(content))


def _part(fields: Json) -> Iterator[Json]:
    if url := fields.get("message_content.image.image.url"):
        yield chat.media_part("image", url)
    elif fields.get("message_content.type", "text") == "text" and "message_content.text" in fields:
        yield chat.text_part(fields["message_content.text"])


def _call(fields: Json) -> Json:
    named = {name.rpartition(".")[2]: value for name, value in fields.items()}
    return chat.tool_call(named.get("id"), named.get("name"), named.get("arguments"))
