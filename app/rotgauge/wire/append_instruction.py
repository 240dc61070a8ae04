"""Puts an instruction after the history, where the API, the model and its prompt cache allow one.

It is never a new user message: strict templates refuse two in a row, and some backends drop the images before one.
"""

from itertools import takewhile

from rotgauge.model.context import Api, Context, Kind, Role
from rotgauge.model.edits import AppendInstruction
from rotgauge.model.turn import Turn
from rotgauge.wire import spans
from rotgauge.wire.draft import Draft, UnsafeEdit, opened
from rotgauge.wire.spans import is_null, is_string
from rotgauge.wire.values import load, mapping, mappings

_OPENAI_HOSTS = (".openai.com", ".chatgpt.com", ".openai.azure.com")
_OUTPUTS_WITH_TEXT = ("function_call_output", "custom_tool_call_output")


def append_instruction(draft: Draft, edit: AppendInstruction, turn: Turn) -> None:
    require_an_open_end(draft, turn.context)
    role = _role(edit, turn)
    if draft.api is Api.MESSAGES:
        _pin_cache_marker(draft)
    if role is None:
        _merge(draft, edit.text, turn)
    elif draft.api is Api.RESPONSES:
        part = {"type": "input_text", "text": edit.text}
        draft.items.append(spans.encode({"type": "message", "role": role, "content": [part]}))
    else:
        draft.items.append(spans.encode({"role": role, "content": edit.text}))


def require_an_open_end(draft: Draft, context: Context) -> None:
    if context.is_continuation:
        raise UnsafeEdit("the provider stores this history, so added text would pile up in it")
    if not context.messages:
        raise UnsafeEdit("the request has no messages")
    last = context.messages[-1]
    if last.role is Role.ASSISTANT:
        raise UnsafeEdit("the request ends in the assistant's own turn, which the model is to continue")
    if any(block.name == "compaction_trigger" for block in last.blocks if block.kind is Kind.OTHER):
        raise UnsafeEdit("the request ends in a compaction trigger, which must stay last")

    backwards = range(len(context.messages) - 1, -1, -1)
    after = len(list(takewhile(lambda item: context.messages[item].role is not Role.ASSISTANT, backwards)))
    reply = list(takewhile(lambda item: context.messages[item].role is Role.ASSISTANT, backwards[after:]))
    blocks = [block for message in context.messages[-after - len(reply) :] for block in message.blocks]
    answered = {block.call_id for block in blocks if block.kind is Kind.TOOL_RESULT}
    for block in blocks:
        # On Responses a hosted call needs no result.
        needs_result = block.kind is Kind.TOOL_CALL and not (block.hosted and context.api is Api.RESPONSES)
        if needs_result and block.call_id not in answered:
            raise UnsafeEdit("a tool call is still waiting for its result")
    if context.api is Api.MESSAGES and any(_calls_from_code(draft.items[item]) for item in reply):
        raise UnsafeEdit("the provider's code is waiting for these tool results, and takes nothing beside them")


def _calls_from_code(item: spans.Span) -> bool:
    parts = mappings(mapping(load(item)).get("content"))
    return any(mapping(part.get("caller")).get("type", "direct") != "direct" for part in parts)


def _role(edit: AppendInstruction, turn: Turn) -> Role | None:
    """The new message's role, or None to merge the text into the last one."""
    profile, api = turn.profile, turn.context.api
    if edit.place == "merge":
        return None
    if edit.place != "auto" and profile.late_system_role is False:
        raise UnsafeEdit("this model refuses or ignores a system message after the history; set remind_role to auto")
    if api is Api.MESSAGES:
        wanted = edit.place != "auto" or (profile.late_system_role and profile.maker == "anthropic")
        # A system message must follow a user's.
        return Role.SYSTEM if wanted and turn.context.messages[-1].role is Role.USER else None
    if edit.place != "auto":
        return Role(edit.place)
    # Gateways move a system message for Claude to the top, where it voids the cache and reminds of nothing.
    if profile.late_system_role is False or profile.maker == "anthropic":
        return None
    if not profile.late_system_role and not f".{turn.upstream_host}".lower().endswith(_OPENAI_HOSTS):
        # The model's own chat template decides, and many refuse or drop a late system message.
        return None
    # Every gateway knows `system`, but only `developer` is known to spare a cache that is written at the end.
    return Role.DEVELOPER if api is Api.RESPONSES or profile.caches_at_last_message else Role.SYSTEM


def _pin_cache_marker(draft: Draft) -> None:
    """Anthropic's automatic marker would land on the added text, and write a cache entry that nothing reads."""
    marker = draft.fields.get("cache_control", b"null")
    if is_null(marker):
        return
    parts = draft.parts(-1)
    if not parts:
        raise UnsafeEdit("the last message has no block to carry the cache marker")
    last = opened(parts[-1])
    if is_null(last.get("cache_control", b"null")):
        parts[-1] = spans.join_members(last | {"cache_control": marker})
        draft.put(-1, "content", spans.join_elements(parts))
    del draft.fields["cache_control"]


def _merge(draft: Draft, text: str, turn: Turn) -> None:
    last = opened(draft.items[-1])
    marked = any(not is_null(holder.get("cache_control", b"null")) for holder in (last, draft.fields))
    if turn.profile.caches_at_last_message or marked:
        raise UnsafeEdit("the prompt cache is written at the end of the last message, so text added there voids it")
    field = "content"
    if draft.api is Api.RESPONSES and "content" not in last:
        if load(last.get("type", b"null")) not in _OUTPUTS_WITH_TEXT:
            raise UnsafeEdit("the last item cannot hold added text")
        field = "output"
    content = last.get(field, b"null")
    if draft.api is not Api.MESSAGES and (is_string(content) or is_null(content)):
        # A string stays one: some servers take nothing else.
        opening = b'"' if is_null(content) else bytes(content)[:-1] + b"\\n\\n"
        draft.put(-1, field, opening + spans.encode(text)[1:])
    else:
        added = draft.text_part(spans.encode(text if draft.api is Api.MESSAGES else f"\n\n{text}"))
        draft.put(-1, field, spans.join_elements([*draft.parts(-1, field), added]))
