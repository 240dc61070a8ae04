"""Reads the images of a request, as values that equal the bytes, paths or URLs that a test holds."""

import base64
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

from rotgauge.privacy import mask
from rotgauge.testing.mismatch import explain
from rotgauge.wire import gemini

Source = bytes | bytearray | str | os.PathLike[str]

_IMAGE_PARTS = ("image_url", "input_image", "image", "computer_screenshot")
_LONGEST_NAME = 80


@dataclass(frozen=True, eq=False, repr=False)
class SentImage:
    """An image in a request. It equals the same picture as bytes, a path, base64, a data URL, a URL or a file id."""

    content: bytes | str
    """The picture's bytes, or the URL or file id that stood for it."""

    def __eq__(self, other: object) -> bool:
        if isinstance(other, SentImage):
            return self.content == other.content
        if not isinstance(other, bytes | bytearray | str | os.PathLike):
            return NotImplemented
        if isinstance(other, str):
            return self.content == other or self.content == _content(other)
        return self.content == (Path(other).read_bytes() if isinstance(other, os.PathLike) else other)

    def __hash__(self) -> int:
        return hash(self.content)

    def __repr__(self) -> str:
        return f"<image {_name(self.content)}>"


def images_in(body: dict[str, Any]) -> list[SentImage]:
    """In the order in which the model reads them, those in tool results included."""
    return [
        SentImage(content) for content in _contents(body.get("messages") or body.get("input") or body.get("contents"))
    ]


def _contents(value: Any) -> Iterator[bytes | str]:
    if isinstance(value, list):
        for item in value:
            yield from _contents(item)
    elif isinstance(value, dict) and value.get("type") in _IMAGE_PARTS:
        holder = next(h for h in (value.get("image_url"), value.get("source"), value) if isinstance(h, dict))
        text = str(next(filter(None, map(holder.get, ("data", "url", "image_url", "image", "file_id"))), ""))
        yield text if text == holder.get("file_id") else _decoded(text)
    elif blob := gemini.field(value, "inlineData") or gemini.field(value, "fileData"):
        if str(gemini.field(blob, "mimeType")).startswith("image/"):
            yield gemini.field(blob, "fileUri") or _decoded(str(gemini.field(blob, "data")))
    elif isinstance(value, dict):
        for key in ("content", "output", "source", "parts", "functionResponse", "function_response"):
            yield from _contents(value.get(key))


def _content(text: str) -> bytes | str:
    return Path(text).read_bytes() if os.path.isfile(text) else _decoded(text)


def _decoded(text: str) -> bytes | str:
    data = text
    if text[:5].lower() == "data:":
        head, _, data = text.partition(",")
        if not head.lower().endswith(";base64"):
            return unquote_to_bytes(data)
    try:
        return base64.b64decode(_padded("".join(unquote(data).split()).rstrip("=")), b"-_", validate=True)
    except ValueError:
        return text


def _padded(data: str) -> str:
    return data + "=" * (-len(data) % 4)


def _name(source: "Source | SentImage") -> str:
    if isinstance(source, SentImage):
        return _name(source.content)
    if isinstance(source, bytes | bytearray):
        return f"{len(source):,} bytes, sha256 {sha256(source).hexdigest()[:8]}"
    text = os.fspath(source)
    if os.path.isfile(text):
        return Path(text).name
    if len(text) > _LONGEST_NAME and isinstance(content := _decoded(text), bytes):
        return _name(content)
    return mask(text)


def difference(sent: Sequence[SentImage], expected: Sequence[Source], known: Sequence[Source]) -> str | None:
    """Why the two differ, or None. An image of `known`, which is oldest first, is named by its place there."""
    if list(sent) == list(expected):
        return None

    def label(image: "Source | SentImage") -> str:
        place = next((n for n, source in enumerate(known) if image == source), None)
        if place is not None:
            return f"#{place + 1} ({_name(known[place])})"
        return _name(next((source for source in expected if image == source), image))

    return explain("images", list(sent), list(expected), list(known), label)
