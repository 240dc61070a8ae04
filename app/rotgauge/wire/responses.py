"""Parses the requests, replies and streams of OpenAI's Responses API."""

from collections.abc import Iterator

from msgspec.structs import replace

from rotgauge.model import hashing
from rotgauge.model.context import Block, Kind, Message, Role
from rotgauge.model.reply import Reply, Stop, Usage
from rotgauge.wire import content, images, in_effect, options, sse, tools
from rotgauge.wire.values import Json, canonical, count, mapping, mappings, optional, string

LIST = "input"
PREAMBLE = "instructions"

_TERMINAL = ("response.completed", "response.incomplete", "response.failed", "response.done", "response.cancelled")
_INCOMPLETE = {
    "max_output_tokens": Stop.LENGTH,
    "max_tokens": Stop.LENGTH,
    "content_filter": Stop.REFUSAL,
    "max_messages": Stop.INCOMPLETE,
    "reasoning_deadline_exceeded": Stop.INCOMPLETE,
}
# The provider runs these, and one item holds both the call and its result.
_HOSTED = {"mcp_call", "code_interpreter_call", "file_search_call", "web_search_call", "image_generation_call"}
# Each of these has an `_output` item too.
_CALLS = {
    *("function_call", "custom_tool_call", "computer_call", "local_shell_call", "shell_call", "apply_patch_call"),
    *("tool_search_call", "clock_call", "program", "video_metadata_call", "video_read_call", "multi_agent_call"),
}
_FROM_CLIENT = {
    "additional_tools",
    "compaction_trigger",
    "configuration_update",
    "current_time_reminder",
    "mcp_approval_response",
    "reasoning_deadline",
}
_KNOWN = {
    *(*_HOSTED, *_CALLS, *(f"{call}_output" for call in _CALLS), *_FROM_CLIENT, "tool_search_output", "reasoning"),
    *("compaction", "compaction_summary", "item_reference", "mcp_list_tools", "mcp_approval_request"),
}
_ARGUMENTS = ("arguments", "input", "action", "actions", "operation", "code", "queries")


def read_message(item: Json, digest: int) -> Message:
    kind = string(item.get("type")) or ("message" if "role" in item or "content" in item else "item_reference")
    if kind == "message":
        return content.message(content.role_of(item), content.parts(item.get("content")), digest)
    if kind == "agent_message":
        return content.message(Role.USER, _from_agent(item), digest)
    if kind not in _KNOWN:
        role = content.role_of(item) if "role" in item or kind.endswith("_output") else Role.ASSISTANT
        return content.message(role, [content.unknown(kind, item)], digest)
    if kind.endswith("_output"):
        return content.message(Role.TOOL, _output(kind, item), digest)
    return content.message(Role.DEVELOPER if kind in _FROM_CLIENT else Role.ASSISTANT, _item(kind, item), digest)


def _from_agent(item: Json) -> Iterator[Block]:
    """Another agent's words are neither the user's nor this model's."""
    for block in content.parts(item.get("content")):
        yield Block(Kind.OTHER, block.text, "agent_message") if block.kind is Kind.TEXT else block


def _item(kind: str, item: Json) -> Iterator[Block]:
    if kind.endswith("_call") or kind == "program":
        hosted = kind in _HOSTED or item.get("execution") == "server" or ("call_id" not in item and "name" not in item)
        call_id = item.get("call_id") or item.get("id")
        name = item.get("name") or kind.removesuffix("_call")
        arguments = next((item[key] for key in _ARGUMENTS if item.get(key)), None)
        yield content.call(name, arguments, call_id, hosted=hosted)
        if kind in _HOSTED:
            output = item.get("output") or item.get("outputs") or content.readable(item.get("results"))
            failed = bool(item.get("error")) or item.get("status") == "failed"
            output = output or content.readable(item.get("error"))
            yield from content.result(output, call_id, name, failed=failed, hosted=True)
        if kind == "image_generation_call" and (data := string(item.get("result"))):
            yield Block(Kind.IMAGE, call_id=optional(call_id), image=images.from_base64(data))
    elif kind == "reasoning":
        yield Block(Kind.REASONING, content.readable(item.get("content")) or content.readable(item.get("summary")))
    elif kind.startswith("compaction") and kind != "compaction_trigger":
        sealed = string(item.get("encrypted_content"))
        yield Block(
            Kind.COMPACTION, content.readable(item.get("content")), file_id=hashing.digest(sealed) if sealed else 0
        )
    elif kind == "configuration_update":
        yield Block(Kind.OTHER, tools.listed_in(item), kind)
        if form := mapping(mapping(item.get("text")).get("format")):
            yield Block(Kind.OTHER, "" if form.get("type") == "text" else canonical(form), in_effect.OUTPUT_FORMAT)
    else:
        yield Block(Kind.OTHER, tools.listed_in(item) if "tools" in item else content.readable(item), kind)


def _output(kind: str, item: Json) -> list[Block]:
    output = item.get("output", item.get("result"))
    if "tools" in item:
        output = tools.listed_in(item)
    elif kind == "shell_call_output":
        output = [_shell_text(run) for run in mappings(output)] or output
    elif kind.startswith("video"):
        holders = [item, mapping(output), *mappings(output)]
        frames = [frame | {"type": "image"} for holder in holders for frame in mappings(holder.get("frames"))]
        output = frames or output
    return content.result(
        output,
        item.get("call_id") or item.get("id"),
        item.get("name"),
        failed=item.get("status") == "failed",
        hosted=item.get("execution") == "server",
    )


def _shell_text(run: Json) -> str:
    outcome = mapping(run.get("outcome"))
    ending = f"exit code {outcome['exit_code']}" if outcome.get("exit_code") else ""
    ending = "timed out" if outcome.get("type") == "timeout" else ending
    return "\n".join(filter(None, (string(run.get("stdout")), string(run.get("stderr")), ending)))


def read_options(body: Json) -> options.Options:
    conversation = optional(body.get("conversation")) or optional(mapping(body.get("conversation")).get("id"))
    form = options.output_format(mapping(body.get("text")).get("format"))
    chosen: options.Options = {
        "max_output": count(body.get("max_output_tokens")),
        "forces_tool": options.forces_tool(body.get("tool_choice")),
        "previous_response": optional(body.get("previous_response_id")),
        "stored_conversation": conversation,
        "may_be_continued": body.get("store") is not False or conversation is not None,
        "provider_edits": body.get("truncation") == "auto" or bool(body.get("context_management")),
    }
    return form | chosen


def read_reply(body: Json, status: int, digest: int) -> Reply:
    items = mappings(body.get("output"))
    usage = mapping(body.get("usage"))
    details = mapping(usage.get("input_tokens_details"))
    cached, written = count(details.get("cached_tokens")), count(details.get("cache_write_tokens"))
    messages = [read_message({"role": "assistant"} | item, hashing.combine(digest, n)) for n, item in enumerate(items)]
    removed = [string(change.get("reason")) for change in mappings(body.get("input_transformations"))]
    return Reply(
        status=status,
        stop=_stop(body, items),
        messages=_with_hosted_calls(messages),
        id=optional(body.get("id")),
        usage=Usage(
            count(usage.get("input_tokens")) or None, cached or 0, count(usage.get("output_tokens")), written or 0
        ),
        reasoning_dropped=tuple(reason for reason in removed if reason != "turn_boundary"),
        pending=body.get("status") in ("queued", "in_progress"),
    )


def _with_hosted_calls(messages: list[Message]) -> tuple[Message, ...]:
    """A call whose result is in the same reply was run by the provider, whatever its type."""
    answered = {block.call_id for message in messages for block in message.blocks if block.kind is Kind.TOOL_RESULT}
    answered.discard(None)
    if answered:
        for message in messages:
            message.parsed = tuple(replace(b, hosted=True) if b.call_id in answered else b for b in message.blocks)
    return tuple(messages)


def _stop(body: Json, items: list[Json]) -> Stop:
    state = body.get("status") or ("completed" if items else None)
    if state == "incomplete":
        return _INCOMPLETE.get(string(mapping(body.get("incomplete_details")).get("reason")), Stop.OTHER)
    if state in ("completed", "complete"):
        refused = any(part.get("type") == "refusal" for item in items for part in mappings(item.get("content")))
        return Stop.REFUSAL if refused else Stop.END
    return Stop.ERROR if state == "failed" else Stop.BROKEN if state == "cancelled" else Stop.OTHER


def assemble(stream: bytes) -> tuple[Json, bool]:
    """The body that the same answer has unstreamed, and whether the stream reached its end."""
    last = sse.last_event(stream)
    if last.get("type") in ("response.completed", "response.incomplete") and mapping(last.get("response")).get(
        "output"
    ):
        return _ended(last), True
    # The stream broke, or its server leaves the output out of the last event, as ChatGPT's does.
    body: Json = {}
    done: list[Json] = []
    text: list[str] = []
    error = None
    whole = False
    for event in sse.events(stream):
        kind = event.get("type")
        if kind == "response.output_text.delta":
            text.append(string(event.get("delta")))
        elif kind == "response.output_item.done":
            done.append(mapping(event.get("item")))
            text = [] if done[-1].get("type") == "message" else text
        elif kind in _TERMINAL:
            body, whole = body | _ended(event), True
        elif kind == "error" or event.get("error"):
            error = event.get("error") or event
        elif "response" in event:
            body = {"id": mapping(event["response"]).get("id")} | body
    if text:
        done.append({"type": "message", "content": "".join(text)})
    return body | {"output": body.get("output") or done, "error": body.get("error") or error}, whole


def _ended(event: Json) -> Json:
    state = string(event.get("type")).removeprefix("response.").replace("done", "completed")
    return {"status": state} | mapping(event.get("response"))
