"""Parses a message's content parts into `Block`s. One table serves all APIs, since gateways mix their spellings."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from rotgauge.model import hashing
from rotgauge.model.context import Block, Image, Kind, Message, Role
from rotgauge.wire import images, pasted, tools
from rotgauge.wire.values import Json, canonical, load, mapping, mappings, optional, string

_ROLES = {role.value: role for role in Role} | {
    "function": Role.TOOL,
    "ipython": Role.TOOL,
    "model": Role.ASSISTANT,
    "ai": Role.ASSISTANT,
}
_IMAGES = {"image", "image_url", "input_image", "output_image", "computer_screenshot"}
_FILES = {"file", "input_file", "container_upload", "audio", "input_audio", "output_audio", "audio_url"}
_FILES |= {"video", "video_url", "input_video", "input_video_reference", "document_url"}
_TOOL_LISTS = {"tool_addition", "mcp_tool_listing"}
_CONTROL = {"tool_removal", "tool_reference", "browser_state", "fallback", "encrypted_content"}
_CONTROL |= {"summary_text", "reasoning_text", "reference", "content_part_buffer_reference"}
_PADDING = 8
_OPAQUE = {"type", "id", "status", "call_id", "tool_use_id", "cache_control", "signature", "file_data"}


def role_of(item: Json) -> Role:
    return _ROLES.get(string(item.get("role")).lower(), Role.USER)


def message(role: Role, blocks: Iterable[Block], digest: int, name: str | None = None) -> Message:
    if role is Role.USER:
        blocks = pasted.separate(blocks)
    elif role is Role.ASSISTANT:
        blocks = _as_answered(blocks)
    held = tuple(blocks)
    size = sum(len(block.text) if block.text.isascii() else 2 * len(block.text) for block in held)
    return Message(role, held, digest, size, name)


def parts(content: Any) -> Iterator[Block]:
    """Empty text gives no block: a client may send back "", null or nothing for the same reply."""
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict):
            yield from _part(part)
        elif part is not None and part != "":
            yield Block(Kind.TEXT, part if isinstance(part, str) else canonical(part))


def call(name: Any, arguments: Any, call_id: Any, *, hosted: bool = False) -> Block:
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        parsed = load(arguments.encode())
        arguments = arguments if parsed is None else parsed
    text = arguments if isinstance(arguments, str) else "" if arguments is None else canonical(arguments)
    return Block(Kind.TOOL_CALL, text or "{}", optional(name), optional(call_id), hosted=hosted)


def result(content: Any, call_id: Any, name: Any = None, *, failed: bool = False, hosted: bool = False) -> list[Block]:
    """One block for all of its text, then its images and files."""
    inner = list(parts(content))
    call_id = optional(call_id)
    text = "\n".join(block.text for block in inner if block.text)
    media = [replace(block, text="", call_id=call_id) for block in inner if _is_media(block)]
    return [Block(Kind.TOOL_RESULT, text, optional(name), call_id, failed=failed, hosted=hosted), *media]


def picture(part: Json) -> Block:
    return Block(Kind.IMAGE, image=_image(part))


def unknown(kind: str, value: Any = None) -> Block:
    """Stands for an item or part of an unknown type, with the text by which it is counted."""
    return Block(Kind.OTHER, readable(value), kind, unknown=True)


def readable(value: Any) -> str:
    """The text in a structure of unknown shape, without its ids and its encoded or encrypted data."""
    if isinstance(value, dict):
        value = [member for key, member in value.items() if key not in _OPAQUE and not key.startswith("encrypted")]
    if isinstance(value, list):
        return "\n".join(filter(None, map(readable, value)))
    text = string(value)
    is_encoded = text.startswith("data:") or (len(text) > 256 and text.isascii() and len(text[:256].split()) == 1)
    return "" if is_encoded else text


def _as_answered(blocks: Iterable[Block]) -> Iterator[Block]:
    """Without what differs between a reply and its copy in a history: inline reasoning, and padding."""
    for block in blocks:
        if block.kind is Kind.TEXT and block.text.lstrip().startswith("<think>"):
            thought, _, rest = block.text.lstrip().removeprefix("<think>").partition("</think>")
            yield Block(Kind.REASONING, thought.strip(), name="think")
            block = Block(Kind.TEXT, rest.lstrip())
        if block.kind is not Kind.TEXT or len(block.text) > _PADDING or block.text.strip():
            yield block


def _is_media(block: Block) -> bool:
    return block.kind is Kind.IMAGE or (block.kind is Kind.FILE and not block.text)


def _part(part: Json) -> Iterator[Block]:
    kind = string(part.get("type"))
    if kind in ("text", "input_text", "output_text") or (not kind and isinstance(part.get("text"), str)):
        yield from parts(string(part.get("text")))
    elif kind in _IMAGES or (not kind and "image_url" in part):
        yield picture(part)
    elif kind == "refusal":
        yield from parts(string(part.get("refusal")))
    elif kind == "tool_use" or kind.endswith("_tool_use"):
        yield call(part.get("name"), part.get("input"), part.get("id"), hosted=kind != "tool_use")
    elif kind == "tool_result" or kind.endswith("_tool_result"):
        failed = part.get("is_error") is True or part.get("status") == "failed"
        failed |= string(mapping(part.get("content")).get("type")).endswith("_error")
        yield from result(part.get("content"), part.get("tool_use_id"), failed=failed, hosted=kind != "tool_result")
    elif kind in ("thinking", "redacted_thinking", "reasoning"):
        yield Block(Kind.REASONING, readable(part.get("thinking") or part.get("text")))
    elif kind == "compaction":
        if summary := string(part.get("content")):  # one that failed has none, and changes nothing
            yield Block(Kind.COMPACTION, summary)
    elif kind in ("document", "search_result"):
        yield from _document(part)
    elif kind in _FILES:
        yield _file(part)
    elif kind in _TOOL_LISTS:
        yield Block(Kind.OTHER, tools.listed_in(part), kind)
    elif kind:
        yield Block(Kind.OTHER, readable(part), kind) if kind in _CONTROL else unknown(kind, part)
    else:  # a tool's own object, sent without being made a string
        yield Block(Kind.TEXT, canonical(part))


def _image(part: Json) -> Image:
    holder = mapping(part.get("image_url")) or mapping(part.get("source")) or part
    detail = optional(holder.get("detail")) or optional(part.get("detail"))
    if data := string(holder.get("data")):
        return images.from_base64(data, detail)
    if url := string(holder.get("url")) or string(part.get("image_url")) or string(part.get("image")):
        return images.from_url(url, detail)
    return images.from_file_id(string(holder.get("file_id")), detail)


def _file(part: Json) -> Block:
    file = mapping(part.get("file")) or part
    data = string(file.get("file_data"))
    if data.startswith("data:image/"):
        return Block(Kind.IMAGE, image=images.from_url(data))
    name = optional(file.get("filename"))
    return Block(Kind.FILE, name=name, file_id=_file_id(data, file.get("file_id"), file.get("file_url")))


def _file_id(*sources: Any) -> int:
    """A hash of the first source that is given. A link's query may hold a signature that changes."""
    source = next(filter(None, map(string, sources)), "")
    return hashing.digest(source.partition("?")[0] if source.startswith("http") else source) if source else 0


def _document(part: Json) -> Iterator[Block]:
    source = mapping(part.get("source"))
    content = source.get("data") if source.get("type") == "text" else source.get("content") or part.get("content")
    inner = list(parts(mappings(content) or string(content)))
    text = "\n".join(block.text for block in inner if block.text)
    file_id = _file_id(text, source.get("data"), source.get("file_id"), source.get("url"))
    yield Block(Kind.FILE, text, optional(part.get("title")), file_id=file_id)
    yield from (block for block in inner if block.kind is Kind.IMAGE)
