"""Sets each API's own field for JSON output."""

import re

from rotgauge.model.context import Api
from rotgauge.model.edits import JsonOutput
from rotgauge.model.turn import Turn
from rotgauge.wire import spans
from rotgauge.wire.draft import Draft, UnsafeEdit
from rotgauge.wire.spans import is_null
from rotgauge.wire.values import Json, load, mapping

_HOLDERS = {Api.RESPONSES: "text", Api.MESSAGES: "output_config"}
# vLLM's, llama.cpp's and SGLang's own ways to constrain a reply, and OpenAI's spoken one
_CONSTRAINTS = ("guided_json", "guided_regex", "guided_choice", "guided_grammar", "structured_outputs", "grammar")
_OTHER_OUTPUTS = (*_CONSTRAINTS, "json_schema", "regex", "ebnf", "audio")
_CITATIONS = re.compile(rb'"citations"\s*:\s*\{\s*"enabled"\s*:\s*true')
OWN_FORMAT = "the request already sets an output format of its own"


def set_json_output(draft: Draft, edit: JsonOutput, turn: Turn) -> None:
    if any(_is_set(draft, field) for field in _OTHER_OUTPUTS):
        raise UnsafeEdit(OWN_FORMAT)
    if _is_set(draft, "web_search_options") and edit.schema is None:
        raise UnsafeEdit("JSON mode cannot be combined with web search")
    if draft.api is Api.MESSAGES and any(map(_CITATIONS.search, (draft.fields.get("tools", b""), *draft.items))):
        raise UnsafeEdit("the API refuses an output schema beside citations")
    form = spans.encode(_format(draft.api, edit))
    if draft.api is Api.CHAT:
        _replace_plain(draft.fields, "response_format", form)
        return
    name = _HOLDERS[draft.api]
    holder = spans.members(draft.fields[name]) if _is_set(draft, name) else {}
    if holder is None:
        raise UnsafeEdit(OWN_FORMAT)
    _replace_plain(holder, "format", form)
    draft.fields[name] = spans.join_members(holder)


def _is_set(draft: Draft, field: str) -> bool:
    return not is_null(draft.fields.get(field, b"null"))


def _replace_plain(holder: dict[str, spans.Span], field: str, form: bytes) -> None:
    """`text` is only the default, spelt out."""
    given = load(holder.get(field, b"null"))
    if given and mapping(given).get("type") != "text":
        raise UnsafeEdit(OWN_FORMAT)
    holder[field] = form


def _format(api: Api, edit: JsonOutput) -> Json:
    if edit.schema is None:
        return {"type": "json_object"}
    if api is Api.MESSAGES:
        return {"type": "json_schema", "schema": edit.schema}
    named = {"name": "reply", "schema": edit.schema, "strict": edit.strict}
    return {"type": "json_schema"} | ({"json_schema": named} if api is Api.CHAT else named)
