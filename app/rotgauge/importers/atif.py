"""Imports trajectories in the Agent Trajectory Interchange Format (ATIF), which Harbor writes for many agents.

Each step of the agent is a reply, and its request is the steps before it. A system step with the boundary `replace` is
a compaction. Embedded subagents and steps of a sidechain are conversations of their own.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from rotgauge.importers import chat
from rotgauge.importers.history import History
from rotgauge.importers.importer import Document, Exchange, Importer, Notice, Notify
from rotgauge.importers.values import blocks, moment, number
from rotgauge.model.call import DEFAULT_AGENT
from rotgauge.model.context import Api
from rotgauge.wire.values import Json, mapping, mappings, string

_SOURCES = ("system", "user", "agent")
# Harbor writes an image that the user gave Claude Code into the message's text.
_INLINE_IMAGE = re.compile(r'\{"type": "image", "source": \{[^{}]{0,100}"data": "([^"]+)"\}\}')
_COMPACTED_TO = 0.5
"""A request under this share of the one before follows a compaction, whether or not the trajectory says so."""
_UNRECORDED_COMPACTION = "the usage shows a compaction that the trajectory does not record."


def recognises(value: Any) -> bool:
    return string(mapping(value).get("schema_version")).startswith("ATIF-")


def read(documents: Iterator[Document], _unroll: bool, notify: Notify) -> Iterator[Exchange]:
    for document in documents:
        yield from _trajectory(mapping(document.value), document.source, notify)


def _trajectory(trajectory: Json, source: str, notify: Notify) -> Iterator[Exchange]:
    steps = trajectory.get("steps")
    if not isinstance(steps, list) or not all(mapping(step).get("source") in _SOURCES for step in steps):
        notify(Notice(source, 'not an ATIF trajectory: expected "steps", each with "source" system, user or agent.'))
        return
    threads: defaultdict[str, list[Json]] = defaultdict(list)
    for step in steps:
        extra = mapping(step.get("extra"))
        threads[string(extra.get("agent_id")) or "sidechain" if extra.get("is_sidechain") else ""].append(step)
    # Subagents may share their parent's session id.
    ids = string(trajectory.get("session_id")) or source, string(trajectory.get("trajectory_id"))
    for thread, own in threads.items():
        yield from _turns(
            _joined(own), mapping(trajectory.get("agent")), "/".join(filter(None, (*ids, thread))), source
        )
    if not any(step["source"] == "agent" for step in steps):
        notify(Notice(source, "the trajectory has no step of the agent.", broken=False))
    for subagent in mappings(trajectory.get("subagent_trajectories")):
        yield from _trajectory(subagent, source, notify)


def _joined(steps: list[Json]) -> list[Json]:
    """Some writers give a reply's text and its calls a step each. Alone, the text would pass for a final answer."""
    joined: list[Json] = []
    for step in steps:
        last = joined[-1] if joined else {}
        is_open = last.get("source") == "agent" and not last.get("tool_calls") and not last.get("observation")
        counted_apart = last.get("metrics") and step.get("metrics") and last["metrics"] != step["metrics"]
        if is_open and step["source"] == "agent" and not counted_apart:
            said = blocks(last.get("message")) + blocks(step.get("message"))
            joined[-1] = last | {name: value for name, value in step.items() if value} | {"message": said}
        else:
            joined.append(step)
    return joined


def _turns(steps: list[Json], agent: Json, conversation: str, source: str) -> Iterator[Exchange]:
    history = History(Api.CHAT)
    given: list[Json] = []  # the messages of the system and the user
    latest: list[Json] = []  # the last reply and what followed it
    size, gap = 0, None
    for step in steps:
        results = mappings(mapping(step.get("observation")).get("results"))
        if mapping(mapping(step.get("extra")).get("context_management")).get("boundary") == "replace":
            # The format drops the system prompt too, but no agent does, and few log it again.
            given = list(takewhile(lambda message: message["role"] == "system", given))
            if summary := [part for result in results for part in _output(result)]:
                given.append(chat.message("user", summary))
            history, size, gap = History(Api.CHAT, given), 0, None
            continue
        calls = [
            chat.tool_call(call.get("tool_call_id"), call.get("function_name"), call.get("arguments"))
            for call in mappings(step.get("tool_calls"))
        ]
        role = "assistant" if step["source"] == "agent" else step["source"]
        message = chat.message(role, _parts(step.get("message")), calls)
        if role != "assistant":
            given.append(message)
        elif _is_reply(step):
            # The metrics of several calls are their sum, which is the size of no request.
            metrics = mapping(step.get("metrics")) if number(step.get("llm_call_count")) <= 1 else {}
            prompt, completion, cached = (metrics.get(f"{name}_tokens") for name in ("prompt", "completion", "cached"))
            before, size = size, max(number(prompt), number(cached)) or size
            if size < before * _COMPACTED_TO:
                kept = [old for old in given if old not in latest]
                history, gap = History(Api.CHAT, kept + latest), _UNRECORDED_COMPACTION
            fields = {
                "model": step.get("model_name") or agent.get("model_name"),
                "tools": agent.get("tool_definitions"),
            }
            exchange = history.exchange(
                {name: value for name, value in fields.items() if value},
                chat.response(message, chat.usage(prompt, completion, cached)),
                at=moment(step.get("timestamp")),
                agent=string(agent.get("name")) or DEFAULT_AGENT,
                headers={"x-rotgauge-conversation": conversation},
                source=source,
                may_exceed_sent=True,
            )
            yield replace(exchange, why_partial=gap)
        added = [message, *_observed(results, calls)]
        latest = added if role == "assistant" else latest + added
        history.extend(added)


def _is_reply(step: Json) -> bool:
    is_copy = step.get("is_copied_context") and not step.get("metrics")
    return step.get("llm_call_count") != 0 and not is_copy


def _observed(results: list[Json], calls: list[Json]) -> Iterator[Json]:
    """A result for every call. The format need not link the two, and one result may stand for several calls."""
    named = {string(result.get("source_call_id")): result for result in results if result.get("source_call_id")}
    loose = iter([result for result in results if not result.get("source_call_id")])
    for call in calls:
        result = named.get(string(call["id"])) or next(loose, {})
        failed = mapping(result.get("extra")).get("tool_result_is_error") is True
        yield chat.tool_result(call["id"], _output(result) or "", failed)
    # An agent with no tool calls gets its output in the user's name. The tag tells it from the user's own words.
    output = [
        chat.text_part(f"<observation>\n{part['text']}\n</observation>") if "text" in part else part
        for result in loose
        for part in _output(result)
    ]
    if output:
        yield chat.message("user", output)


def _output(result: Json) -> list[Json]:
    """To a result of Claude Code's, Harbor adds details that were never sent, and keeps the original beside it."""
    original = mapping(mapping(mapping(result.get("extra")).get("tool_result_metadata")).get("raw_tool_result"))
    return blocks(original["content"]) if "content" in original else _parts(result.get("content"))


def _parts(content: Any) -> list[Json]:
    if isinstance(content, str) and (images := _INLINE_IMAGE.findall(content)):
        return blocks(_INLINE_IMAGE.sub("", content).strip()) + [chat.media_part("image", data) for data in images]
    return [
        chat.media_part(string(part.get("type")), mapping(part["source"]).get("path"))
        if part.get("source")
        else chat.text_part(part.get("text"))
        for part in blocks(content)
    ]


IMPORTER = Importer(recognises=recognises, read=read)
