"""Imports Cline's `api_conversation_history.json`, a list of messages for the Messages API.

The file may keep a call's result as plain text, as "[read_file for 'a.py'] Result:", or not at all. No provider would
take that, so each call gets its result here before the list is read as any other.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from rotgauge.importers import records
from rotgauge.importers.importer import Document, Exchange, Importer, Notify
from rotgauge.importers.values import blocks
from rotgauge.wire.values import Json, mapping, mappings, string

_LABEL = re.compile(r"\s*\[\w.{0,2000}?\] Result:(?P<alone>\s*\Z)?", re.DOTALL)
_OWN_TAG = "<environment_details>"


def recognises(value: Any) -> bool:
    said = (string(block.get("text")) for message in mappings(value) for block in blocks(message.get("content")))
    return any(_OWN_TAG in words or _LABEL.match(words) for words in said)


def read(documents: Iterator[Document], unroll: bool, notify: Notify) -> Iterator[Exchange]:
    return records.read((replace(one, value=_paired(one.value)) for one in documents), unroll, notify)


def _paired(messages: Any) -> Any:
    if not isinstance(messages, list):
        return messages
    paired = messages[:1]
    for before, message in pairwise(messages):
        calls = [block for block in blocks(mapping(before).get("content")) if block.get("type") == "tool_use"]
        is_answer = calls and mapping(message).get("role") == "user"
        paired.append(message | {"content": _answered(calls, blocks(message.get("content")))} if is_answer else message)
    return paired


def _answered(calls: list[Json], content: list[Json]) -> list[Json]:
    answered = [block.get("tool_use_id") for block in content]
    results, rest = [], list(content)
    for call in calls:
        if call.get("id") not in answered:
            results.append({"type": "tool_result", "tool_use_id": call.get("id"), "content": _take_result(rest)})
    return results + rest


def _take_result(content: list[Json]) -> list[Json]:
    """Removes the first labelled result, since results are in the order of their calls."""
    for index, block in enumerate(content):
        if label := _LABEL.match(string(block.get("text"))):
            end = index + (1 if label["alone"] is None else 2)  # the output may be a block of its own
            taken, content[index:end] = content[index:end], []
            return taken
    return []


IMPORTER = Importer(recognises=recognises, read=read)
