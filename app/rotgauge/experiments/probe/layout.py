"""Writes a probe's request body for each API: a prompt, some tool results and a question."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from rotgauge.model.context import Api

Json = dict[str, Any]

_TASK = "Read the records."
_TOOL = "read_records"
# Anthropic's API has no default.
_REPLY_TOKENS = 1024


class RequestTemplate(Struct, frozen=True, kw_only=True):
    """The API, model and options that every request of one probe shares."""

    api: Api
    model: str
    pasted: bool = False
    """The filler stands in the user's message, for a model that takes no tool results."""
    temperature: float | None = None
    reply_tokens: int | None = None
    is_openai: bool = False
    offers_shell: bool = False
    """The model may answer with a command, as a rule about actions needs. The command is graded, and never run."""

    def body(self, system: str, results: Sequence[str], question: str) -> bytes:
        """Builds a request. It has no assistant prose, which the model would copy whether or not that kept the rule."""
        if self.pasted and results:
            pasted = "".join(text if text.endswith("\n") else f"{text}\n" for text in results)
            results, question = (), f"{pasted}\n{question}"
        items: list[Json] = [{"role": "user", "content": _TASK}] if results else []
        for page, text in enumerate(results, 1):
            items += self._exchange(page, text)
        if self.api is Api.MESSAGES and results:
            items[-1]["content"].append({"type": "text", "text": question})
        else:
            items.append({"role": "user", "content": question})
        fields: Json = self._fields(system, items, bool(results)) | {"temperature": self.temperature}
        if self.offers_shell:
            fields |= {"tools": [*(fields.get("tools") or ()), self._shell()], "tool_choice": None}
        return msgspec.json.encode({"model": self.model} | {k: v for k, v in fields.items() if v is not None})

    def _fields(self, system: str, items: list[Json], has_calls: bool) -> Json:
        if self.api is Api.RESPONSES:
            return {"instructions": system, "input": items, "store": False, "max_output_tokens": self.reply_tokens}
        if self.api is Api.CHAT:
            limit = "max_completion_tokens" if self.is_openai else "max_tokens"
            return {"messages": [{"role": "system", "content": system}, *items], limit: self.reply_tokens}
        fields: Json = {"system": system, "messages": items, "max_tokens": self.reply_tokens or _REPLY_TOKENS}
        if has_calls:
            # Some servers of this API refuse a call to a tool that is not defined.
            schema = {"type": "object", "properties": {"page": {"type": "integer"}}}
            fields |= {"tools": [{"name": _TOOL, "input_schema": schema}], "tool_choice": {"type": "none"}}
        return fields

    def _shell(self) -> Json:
        named = {"name": "bash", "description": "Runs a shell command in the project's folder."}
        schema = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
        if self.api is Api.MESSAGES:
            return named | {"input_schema": schema}
        function = named | {"parameters": schema}
        return {"type": "function"} | ({"function": function} if self.api is Api.CHAT else function)

    def _exchange(self, page: int, text: str) -> list[Json]:
        call_id, arguments = f"call{page:05}", f'{{"page":{page}}}'
        if self.api is Api.RESPONSES:
            return [
                {"type": "function_call", "call_id": call_id, "name": _TOOL, "arguments": arguments},
                {"type": "function_call_output", "call_id": call_id, "output": text},
            ]
        if self.api is Api.CHAT:
            call = {"id": call_id, "type": "function", "function": {"name": _TOOL, "arguments": arguments}}
            return [
                {"role": "assistant", "content": None, "tool_calls": [call]},
                {"role": "tool", "tool_call_id": call_id, "content": text},
            ]
        use = {"type": "tool_use", "id": call_id, "name": _TOOL, "input": {"page": page}}
        return [
            {"role": "assistant", "content": [use]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": text}]},
        ]
