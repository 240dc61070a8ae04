"""Reads the user's own prompt and filler."""

import gzip
import json
import zlib
from collections.abc import Iterable
from pathlib import Path

from rotgauge.experiments import ExperimentError
from rotgauge.model.call import Call
from rotgauge.model.context import Kind, Role
from rotgauge.wire import Reader

_CACHE_BYTES = 64 * 1024 * 1024


def read_text(path: Path) -> str:
    """UTF-8, or UTF-16 as Windows saves it, gzipped or not."""
    try:
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise ExperimentError(f"{path}: cannot read it: {getattr(error, 'strerror', None) or error}.") from None
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ExperimentError(f"{path}:{line}: the text is not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise ExperimentError(f"{path}: it holds a NUL, so is not text.")
    if not text.strip():
        raise ExperimentError(f"{path}: it is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def texts_of(calls: Iterable[Call]) -> list[str]:
    """A conversation's distinct tool results, or what the user and the assistant said if it used no tool."""
    reader = Reader(_CACHE_BYTES)
    results: dict[str, None] = {}
    talk: dict[str, None] = {}
    for call in calls:
        context = reader.request(call.api, call.body)
        for message in context.messages if context else ():
            for block in message.blocks:
                if not block.text.strip():
                    continue
                if block.kind is Kind.TOOL_RESULT:
                    results[block.text] = None
                elif block.kind is Kind.TEXT and message.role in (Role.USER, Role.ASSISTANT):
                    talk[block.text] = None
    return list(results or talk)
