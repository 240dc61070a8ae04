"""A request as a provider reads it: one flat list of blocks.

Nothing in this folder parses a request with rotgauge's code, so a mistake there cannot hide itself here.
"""

import json
from dataclasses import dataclass

HEAD = -1
"""The item number of what precedes the message list."""
_KINDS = {
    "input_text": "text",
    "output_text": "text",
    "image_url": "image",
    "input_image": "image",
    "tool_use": "call",
    "tool_result": "result",
    "reasoning": "thinking",
}


class Refusal(Exception):
    """A provider would answer 400, or would silently lose part of the request."""


@dataclass(frozen=True, slots=True)
class Block:
    item: int
    role: str
    kind: str
    text: str
    """What the model reads: JSON formatting, key order and cache markers leave no trace in it."""
    call: str | None = None
    marked: bool = False
    signature: str | None = None


def blocks_of(api, body):
    schema = format_of(api, body).get("json_schema" if api == "chat" else "schema")
    blocks = [
        Block(HEAD, "system", "tools", _canonical(body.get("tools"))),
        Block(HEAD, "system", "schema", _canonical(schema)),
    ]
    blocks += _parts(HEAD, "system", body.get("instructions") or body.get("system"))
    for number, item in enumerate(items_of(api, body)):
        blocks += _item(api, number, item)
    return blocks


def items_of(api, body):
    items = body["input" if api == "responses" else "messages"]
    return [{"role": "user", "content": items}] if isinstance(items, str) else items


def format_of(api, body):
    if api == "chat":
        return body.get("response_format") or {}
    return (body.get("text" if api == "responses" else "output_config") or {}).get("format") or {}


def roles_of(blocks):
    """One for each item of the message list."""
    return list({block.item: block.role for block in blocks if block.item != HEAD}.values())


def _item(api, number, item):
    kind = item.get("type", "message")
    if kind == "function_call":
        return [Block(number, "assistant", "call", _canonical(item), item["call_id"])]
    if kind == "reasoning":
        return _parts(number, "assistant", [item])
    if kind == "function_call_output" or item["role"] == "tool":
        call = item["call_id" if api == "responses" else "tool_call_id"]
        content = item["output" if api == "responses" else "content"]
        return [Block(number, "tool", "result", call, call), *_parts(number, "tool", content, api)]
    blocks = _parts(number, item["role"], item.get("thinking_blocks"))
    blocks += _parts(number, item["role"], item.get("content"), api)
    blocks += [Block(number, "assistant", "call", _canonical(call), call["id"]) for call in item.get("tool_calls", ())]
    if not blocks:
        raise Refusal(f"messages.{number}: the content must not be empty")
    return blocks


def _parts(number, role, content, api=None):
    if isinstance(content, str):
        return [Block(number, role, "text", content)]
    blocks = []
    for part in content or ():
        name = part["type"]
        if api and name.endswith("text") and (name == "text") == (api == "responses"):
            raise Refusal(f"messages.{number}: invalid part type {name!r}")
        kind, marked = _KINDS.get(name, name), bool(part.get("cache_control"))
        if kind == "text":
            text = part["text"]
        elif kind == "result":
            inner = [block.text for block in _parts(number, role, part.get("content"), api)]
            text = "\n".join([part["tool_use_id"], str(part.get("is_error", False)), *inner])
        else:
            text = _canonical({key: value for key, value in part.items() if key not in ("cache_control", "signature")})
        call = part.get("tool_use_id") or part.get("id") if kind in ("call", "result") else None
        blocks.append(Block(number, role, kind, text, call, marked, part.get("signature")))
    return blocks


def _canonical(value):
    return json.dumps(value, sort_keys=True)
