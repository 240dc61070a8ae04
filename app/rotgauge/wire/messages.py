"""Parses the requests, replies and streams of Anthropic's Messages API."""

from rotgauge.model.context import Block, Kind, Message, Role
from rotgauge.model.reply import Reply, Stop, Usage
from rotgauge.wire import content, in_effect, options, sse
from rotgauge.wire.values import Json, count, mapping, mappings, optional, string

LIST = "messages"
PREAMBLE = "system"

_STOPS = {
    "end_turn": Stop.END,
    "stop_sequence": Stop.END,
    "tool_use": Stop.TOOL_CALLS,
    "max_tokens": Stop.LENGTH,
    "server_timeout": Stop.INCOMPLETE,
    "schema_enforcement_failed": Stop.INCOMPLETE,
    "refusal": Stop.REFUSAL,
    # The window filled during the answer, so a higher output limit would not help.
    "model_context_window_exceeded": Stop.OVERFLOW,
}
# Each kind of delta: the field that holds its text, and the field of the block that it extends.
_DELTAS = {
    "text_delta": ("text", "text"),
    "thinking_delta": ("thinking", "thinking"),
    "input_json_delta": ("partial_json", "input"),
    "compaction_delta": ("content", "content"),
}


def read_message(item: Json, digest: int) -> Message:
    blocks = list(content.parts(item.get("content")))
    if item.get("clear_at") == "next_user_message":
        blocks.append(Block(Kind.OTHER, name=in_effect.CLEARED_BY_USER))
    return content.message(content.role_of(item), blocks, digest)


def read_options(body: Json) -> options.Options:
    thread = mapping(body.get("thread"))
    form = mapping(body.get("output_config")).get("format") or body.get("output_format")
    return options.output_format(form) | {
        "max_output": count(body.get("max_tokens")),
        "has_stop_sequences": bool(body.get("stop_sequences")),
        "forces_tool": options.forces_tool(body.get("tool_choice")),
        "previous_response": optional(thread.get("previous_message_id")),
        "may_be_continued": bool(thread),
        "provider_edits": _may_cut_text(mapping(body.get("context_management")).get("edits"))
        or bool(body.get("compaction")),
    }


def _may_cut_text(edits: object) -> bool:
    """Clearing thinking, which Claude Code always asks for, leaves every message and result in place."""
    return any(not string(edit.get("type")).startswith("clear_thinking") for edit in mappings(edits))


def read_reply(body: Json, status: int, digest: int) -> Reply:
    answer = body.get("content")
    usage = mapping(body.get("usage"))
    dropped = [step for step in mappings(body.get("input_transformations")) if step.get("type") == "thinking_dropped"]
    return Reply(
        status=status,
        stop=_STOPS.get(string(body.get("stop_reason")) or ("end_turn" if answer else ""), Stop.OTHER),
        messages=(content.message(Role.ASSISTANT, content.parts(answer), digest),) if answer else (),
        id=optional(body.get("id")),
        usage=_usage(usage),
        used_hosted_tools=any(mapping(usage.get("server_tool_use")).values()),
        provider_edited=bool(dropped or mapping(body.get("context_management")).get("applied_edits")),
        reasoning_dropped=tuple(string(step.get("reason")) for step in dropped),
    )


def _usage(usage: Json) -> Usage:
    # With several iterations the top level is a bill; the last message's figures are the size of the context.
    steps = [step for step in mappings(usage.get("iterations")) if step.get("type") in ("message", "fallback_message")]
    last = steps[-1] if steps else usage
    cached = count(last.get("cache_read_input_tokens")) or 0
    written = count(last.get("cache_creation_input_tokens")) or 0
    for_an_hour = count(mapping(last.get("cache_creation")).get("ephemeral_1h_input_tokens")) or 0
    whole = cached + (count(last.get("input_tokens")) or 0) + written
    return Usage(whole or None, cached, count(usage.get("output_tokens")), written, min(for_an_hour, written))


def assemble(stream: bytes) -> tuple[Json, bool]:
    """The body that the same answer has unstreamed, and whether the stream reached its end."""
    body: Json = {}
    usage: Json = {}
    blocks: dict[int | None, Json] = {}
    pieces: dict[tuple[int | None, str], list[str]] = {}
    stopped = False
    for event in sse.events(stream):
        kind = event.get("type")
        if kind == "content_block_delta":
            delta = mapping(event.get("delta"))
            if fields := _DELTAS.get(string(delta.get("type"))):
                pieces.setdefault((count(event.get("index")), fields[1]), []).append(string(delta.get(fields[0])))
        elif kind == "content_block_start":
            blocks[count(event.get("index"))] = mapping(event.get("content_block"))
        elif kind == "message_start":
            body |= mapping(event.get("message"))
            usage |= mapping(body.get("usage"))
        elif kind == "message_delta":
            body |= event | mapping(event.get("delta"))
            # The counts are cumulative, and a null means no change.
            usage |= {key: value for key, value in mapping(event.get("usage")).items() if value}
        elif kind == "message_stop":
            stopped = True
        elif kind == "error" or event.get("error"):
            body["error"] = event.get("error") or event
    for (index, field), texts in pieces.items():
        block = blocks.setdefault(index, {"type": "text"})
        block[field] = string(block.get(field)) + "".join(texts) or block.get(field)
    body |= {"content": [*mappings(body.get("content")), *blocks.values()], "usage": usage}
    return body, stopped or bool(body.get("stop_reason"))
