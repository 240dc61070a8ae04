"""Makes the remedies' edits in a Gemini request.

A thought signature covers only its own part, and must return on it, so no part that has one is touched. New user text
would end the model's turn and drop its thinking, so inside a tool loop all added text goes into a function's response.
"""

from collections.abc import Callable
from typing import Any

from rotgauge.model.context import Kind
from rotgauge.model.edits import AppendInstruction, DropImages, Edit, JsonOutput
from rotgauge.model.originals import FAILURE_LEAD, MarkResult, ReplaceResult
from rotgauge.model.turn import Turn
from rotgauge.wire import gemini, spans
from rotgauge.wire.append_instruction import require_an_open_end
from rotgauge.wire.draft import Draft, UnsafeEdit, opened
from rotgauge.wire.json_output import OWN_FORMAT
from rotgauge.wire.results import MOVED
from rotgauge.wire.spans import Span
from rotgauge.wire.values import load, string

_Fields = dict[str, Span]
_NOTE_KEY = "note"


def _append_instruction(draft: Draft, edit: AppendInstruction, turn: Turn) -> None:
    require_an_open_end(draft, turn.context)
    if edit.place not in ("auto", "merge"):
        raise UnsafeEdit("Gemini's API has no system message after the history; set remind_role to auto")
    parts = _parts(opened(draft.items[-1]))
    if results := _results(parts):
        parts[results[-1]] = _with_result(parts[results[-1]], lambda result: _with_note(result, edit.text))
    else:
        parts.append(spans.encode({"text": f"\n\n{edit.text}"}))
    draft.put(-1, "parts", spans.join_elements(parts))


def _mark_result(draft: Draft, edit: MarkResult, turn: Turn) -> None:
    _rewrite_result(draft, edit, turn, lambda text: f"{edit.line}\n{text}")


def _replace_result(draft: Draft, edit: ReplaceResult, turn: Turn) -> None:
    was_marked = turn.context.messages[edit.item].blocks[edit.block].text.startswith(FAILURE_LEAD)

    def replaced(text: str) -> str:
        is_marked = text.startswith(FAILURE_LEAD) and not was_marked
        return text.partition("\n")[0] + "\n" + edit.text if is_marked else edit.text

    _rewrite_result(draft, edit, turn, replaced)


def _rewrite_result(draft: Draft, edit: MarkResult | ReplaceResult, turn: Turn, change: Callable[[str], str]) -> None:
    blocks, parts = turn.context.messages[edit.item].blocks, _parts(opened(draft.items[edit.item]))
    before = blocks[: edit.block]

    def rewritten(result: _Fields) -> _Fields:
        key, text = gemini.result_text(load(result.get("response", b"null")))
        return result | {"response": spans.encode({key: change(text)})}

    if blocks[edit.block].pasted:
        old = blocks[edit.block].text.lstrip()
        _splice(parts, old, change(old), sum(b.text.count(old) for b in before if b.pasted or b.kind is Kind.TEXT))
    elif results := _results(parts)[sum(b.kind is Kind.TOOL_RESULT and not (b.pasted or b.hosted) for b in before) :]:
        parts[results[0]] = _with_result(parts[results[0]], rewritten)
    else:
        raise UnsafeEdit(MOVED)
    draft.put(edit.item, "parts", spans.join_elements(parts))


def _splice(parts: list[Span], old: str, new: str, skip: int) -> None:
    """Replaces a result that was pasted into a text, after `skip` earlier copies of it."""
    for at, part in enumerate(parts):
        fields = spans.members(part) or {}
        pieces = string(load(fields.get("text", b"null"))).split(old)
        if skip < len(pieces) - 1:
            text = old.join(pieces[: skip + 1]) + new + old.join(pieces[skip + 1 :])
            parts[at] = spans.join_members(fields | {"text": spans.encode(text)})
            return
        skip -= len(pieces) - 1
    raise UnsafeEdit(MOVED)


def _drop_images(draft: Draft, edit: DropImages, turn: Turn) -> None:
    parts, left = _parts(opened(draft.items[edit.item])), edit.count

    def without_images(result: _Fields) -> _Fields:
        nonlocal left
        inner = _parts(result)
        gone = [at for at, part in enumerate(inner) if _is_image(part)][:left]
        if not gone:
            return result
        if b'"$ref"' in bytes(result.get("response", b"")):
            raise UnsafeEdit("a function's response refers to its images by name")
        left -= len(gone)
        kept = spans.join_elements(part for at, part in enumerate(inner) if at not in gone)
        return _with_note(result | {"parts": kept}, "\n".join([edit.note] * len(gone)))

    results = _results(parts)
    for at, part in enumerate(parts):
        if left and at in results:
            parts[at] = _with_result(part, without_images)
        elif left and _is_image(part):
            if _key(opened(part), "thoughtSignature") in opened(part):
                raise UnsafeEdit("an old image carries a thought signature, which must return with it")
            parts[at], left = spans.encode({"text": edit.note}), left - 1
    if left:
        raise UnsafeEdit("an old image is in a reply that was sent in pieces")
    draft.put(edit.item, "parts", spans.join_elements(parts))


def _set_json_output(draft: Draft, edit: JsonOutput, turn: Turn) -> None:
    name = _key(draft.fields, "generationConfig")
    config = spans.members(draft.fields.get(name, b"{}")) or {}
    kind = _key(config, "responseMimeType")
    modalities = load(config.get(_key(config, "responseModalities"), b"null"))
    if load(config.get(kind, b"null")) not in (None, "text/plain") or modalities not in (None, [], ["TEXT"]):
        raise UnsafeEdit(OWN_FORMAT)
    config[kind] = b'"application/json"'
    if edit.schema is not None:
        config[_key(config, "responseJsonSchema")] = spans.encode(edit.schema)
    draft.fields[name] = spans.join_members(config)


WRITERS: dict[type[Edit], Callable[[Draft, Any, Turn], None]] = {
    AppendInstruction: _append_instruction,
    MarkResult: _mark_result,
    ReplaceResult: _replace_result,
    DropImages: _drop_images,
    JsonOutput: _set_json_output,
}
"""The other edits are those of experiments, which send no Gemini request."""


def _key(fields: _Fields, name: str) -> str:
    """A field's name, as this object spells it."""
    return gemini.snake(name) if gemini.snake(name) in fields and name not in fields else name


def _parts(holder: _Fields) -> list[Span]:
    parts = holder.get("parts", b"null")
    if spans.is_string(parts):
        return [spans.join_members({"text": parts})]
    found = [] if spans.is_null(parts) else spans.elements(parts)
    return [parts] if found is None else found


def _has(part: Span, name: str) -> bool:
    fields = spans.members(part) or {}
    return not spans.is_null(fields.get(_key(fields, name), b"null"))


def _results(parts: list[Span]) -> list[int]:
    return [at for at, part in enumerate(parts) if _has(part, "functionResponse")]


def _with_result(part: Span, change: Callable[[_Fields], _Fields]) -> Span:
    fields = opened(part)
    name = _key(fields, "functionResponse")
    return spans.join_members(fields | {name: spans.join_members(change(opened(fields[name])))})


def _with_note(result: _Fields, note: str) -> _Fields:
    """After the response's one string, or as one more of its members."""
    response = spans.members(result.get("response", b"{}"))
    if response is None:
        raise UnsafeEdit("a function's response is not a JSON object")
    key = next(iter(response)) if len(response) == 1 and all(map(spans.is_string, response.values())) else _NOTE_KEY
    if key not in response:
        response[key] = spans.encode(note)
    elif spans.is_string(response[key]):
        response[key] = bytes(response[key])[:-1] + b"\\n\\n" + spans.encode(note)[1:]
    else:
        raise UnsafeEdit("a function's response has no place for added text")
    return result | {"response": spans.join_members(response)}


def _is_image(part: Span) -> bool:
    """By its type alone, which spares decoding megabytes on every turn."""
    fields = spans.members(part) or {}
    for name in ("inlineData", "fileData"):
        if holder := spans.members(fields.get(_key(fields, name), b"null")):
            return string(load(holder.get(_key(holder, "mimeType"), b"null"))).lower().startswith("image/")
    return False
