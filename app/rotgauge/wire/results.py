"""Replaces or marks the text of a tool result, wherever its API or its agent put it."""

from collections.abc import Callable

from rotgauge.model.context import Api, Block, Kind, Role
from rotgauge.model.originals import FAILURE_LEAD, MarkResult, ReplaceResult
from rotgauge.model.turn import Turn
from rotgauge.wire import spans
from rotgauge.wire.draft import Draft, UnsafeEdit, opened
from rotgauge.wire.spans import Span
from rotgauge.wire.values import canonical, load, mapping, string

_TEXTS = ("text", "input_text", "output_text")
_CACHE_MARKERS = ("cache_control", "prompt_cache_breakpoint")
_MARKED = spans.encode(FAILURE_LEAD)[:-1]
MOVED = "a tool result is not where the request had it"


def mark_result(draft: Draft, edit: MarkResult, turn: Turn) -> None:
    blocks = turn.context.messages[edit.item].blocks
    if blocks[edit.block].pasted:
        _splice(draft, edit, blocks, f"{edit.line}\n{blocks[edit.block].text.lstrip()}")
    else:
        _change(draft, edit, turn, lambda content: _marked(draft, content, edit.line))


def replace_result(draft: Draft, edit: ReplaceResult, turn: Turn) -> None:
    blocks = turn.context.messages[edit.item].blocks
    old = blocks[edit.block].text
    if not blocks[edit.block].pasted:
        _change(draft, edit, turn, lambda content: _replaced(draft, content, old, edit.text))
    else:
        _splice(draft, edit, blocks, edit.text.lstrip())


def _splice(draft: Draft, edit: MarkResult | ReplaceResult, blocks: tuple[Block, ...], new: str) -> None:
    """Replaces a pasted result, after its leading space. The same output may have been pasted more than once."""
    old = blocks[edit.block].text.lstrip()
    earlier = sum(block.text.count(old) for block in blocks[: edit.block] if block.pasted or block.kind is Kind.TEXT)

    def spliced(content: Span) -> Span:
        parts = _listed(content)
        skip = earlier
        for at, part in enumerate(parts):
            pieces = (_text_of(part) or "").split(old)
            if skip < len(pieces) - 1:
                parts[at] = _with_text(part, old.join(pieces[: skip + 1]) + new + old.join(pieces[skip + 1 :]))
                return _like(content, parts)
            skip -= len(pieces) - 1
        raise UnsafeEdit(MOVED)

    item = draft.items[edit.item]
    if spans.is_string(item):
        draft.items[edit.item] = spliced(item)
    else:
        draft.put(edit.item, "content", spliced(opened(item).get("content", b"null")))


def _change(draft: Draft, edit: MarkResult | ReplaceResult, turn: Turn, change: Callable[[Span], Span]) -> None:
    message = turn.context.messages[edit.item]
    fields = opened(draft.items[edit.item])
    if message.role is Role.TOOL:
        names = ("output", "result", "content") if draft.api is Api.RESPONSES else ("content",)
        if name := next((name for name in names if name in fields), None):
            draft.put(edit.item, name, change(fields[name]))
            return
    skip = sum(block.kind is Kind.TOOL_RESULT and not block.pasted for block in message.blocks[: edit.block])
    content = fields.get("content", b"null")
    parts = _listed(content)
    results = [at for at, part in enumerate(parts) if _type_of(part).endswith("tool_result")]
    if skip >= len(results):
        raise UnsafeEdit(MOVED)
    result = opened(parts[results[skip]])
    parts[results[skip]] = spans.join_members(result | {"content": change(result.get("content", b'""'))})
    draft.put(edit.item, "content", _like(content, parts))


def _marked(draft: Draft, content: Span, line: str) -> Span:
    parts = _listed(content)
    text = _text_of(parts[0]) if parts else None
    if text is None:
        return spans.join_elements([draft.text_part(spans.encode(line)), *parts])
    return _like(content, [_with_text(parts[0], f"{line}\n{text}"), *parts[1:]])


def _replaced(draft: Draft, content: Span, old: str, new: str) -> Span:
    """The last part that holds text gets all of it, since that is where a client puts its cache marker."""
    # This runs for every trimmed result on every turn, so the usual case decodes nothing.
    if spans.is_string(content) and bytes(memoryview(content)[: len(_MARKED)]) != _MARKED:
        return spans.encode(new)
    parts = _listed(content)
    opening = (_text_of(parts[0]) if parts else None) or ""
    if opening.startswith(FAILURE_LEAD) and not old.startswith(FAILURE_LEAD):
        new = opening.partition("\n")[0] + "\n" + new
    if spans.is_string(content):
        return spans.encode(new)
    held = [at for at, part in enumerate(parts) if _text_of(part) is not None or _is_source(part)]
    if not held:
        return content
    if "stdout" in (spans.members(parts[0]) or {}):
        # Each command keeps its entry and its outcome.
        emptied = [spans.join_members(opened(run) | {"stdout": b'""', "stderr": b'""'}) for run in parts]
        return spans.join_elements([_with_text(emptied[0], new), *emptied[1:]])
    members = [spans.members(parts[at]) or {} for at in held]
    markers = {key: fields[key] for fields in members for key in _CACHE_MARKERS if key in fields}
    last = parts[held[-1]]
    kept = draft.text_part(spans.encode(new)) if _is_source(last) else _with_text(last, new)
    parts[held[-1]] = spans.join_members(opened(kept) | markers) if markers and not spans.is_string(kept) else kept
    dropped = set(held[:-1])
    return _like(content, [part for at, part in enumerate(parts) if at not in dropped])


def _listed(content: Span) -> list[Span]:
    found = None if spans.is_string(content) else spans.elements(content)
    return [content] if found is None else found


def _like(content: Span, parts: list[Span]) -> Span:
    """The parts in the form that the content had: a list, or one bare value."""
    return spans.join_elements(parts) if bytes(memoryview(content)[:1]) == b"[" else parts[0]


def _type_of(part: Span) -> str:
    return string(load((spans.members(part) or {}).get("type", b"null")))


def _text_field(part: Span) -> str | None:
    fields, kind = spans.members(part) or {}, _type_of(part)
    if "text" in fields and (kind in _TEXTS or (not kind and spans.is_string(fields["text"]))):
        return "text"
    return "stdout" if "stdout" in fields and "outcome" in fields else None


def _text_of(part: Span) -> str | None:
    """None for a part that is not text. A tool's own object, sent without being made a string, counts as text."""
    if spans.is_string(part):
        return string(load(part))
    if field := _text_field(part):
        return string(load(opened(part)[field]))
    return None if _type_of(part) or "image_url" in (spans.members(part) or {}) else canonical(load(part))


def _with_text(part: Span, text: str) -> Span:
    field = None if spans.is_string(part) else _text_field(part)
    return spans.join_members(opened(part) | {field: spans.encode(text)}) if field else spans.encode(text)


def _is_source(part: Span) -> bool:
    """A search result or a plain document, whose text is part of the result's."""
    kind = _type_of(part)
    return kind == "search_result" or (
        kind == "document" and mapping(load(opened(part).get("source", b"null"))).get("type") == "text"
    )
