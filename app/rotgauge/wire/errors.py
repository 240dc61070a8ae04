"""Reads an upstream's error body, and writes the proxy's own errors in each API's shape."""

import re
from typing import Any

from msgspec.structs import replace

from rotgauge.model.context import Api
from rotgauge.model.reply import Reply, Stop
from rotgauge.wire.spans import encode
from rotgauge.wire.values import count, mapping, mappings, string

_LONGEST = 4000
_OVERFLOW_CODES = ("context_length_exceeded", "exceed_context_size_error", "request_too_large")
_OVERFLOW = re.compile(
    r"context[_ ](?:length|window|size|limit)[_ ](?:has been |was |is )?exceeded|exceeded model token limit"
    r"|(?:prompt|input) (?:is )?too long|maximum (?:context|prompt) length|input tokens exceed"
    r"|(?:exceeds?|exceeded|longer than|greater than|larger than) (?:[\w']+ ){0,4}context (?:length|window|size|limit)"
    r"|context length is only|exceeds the maximum number of tokens allowed|reduce the length of the messages"
    r"|longer than the maximum model length|prompt token count of \d+ exceeds|context (?:window exceeds|overflows)"
    r"|`inputs` tokens \+ `max_new_tokens` must be"
)
_N = r"(\d[\d,]{0,14})"
# "At least N input tokens" is only a bound, so no pattern takes it.
_TOKENS = re.compile(
    rf"(?:resulted in|request has|request contains|you passed|prompt contains|too long:|context limit:|count of) {_N}"
    rf"|(?:request|input|input length|prompt|token count|\(length) \(?{_N}(?: tokens)?\)"
    rf"|\({_N} (?:in the messages|in your prompt|of text input)"
)
_LIMIT = re.compile(
    rf"(?:(?:context|prompt|model) (?:length|size|window)(?: is| of)?(?: only)?|limit of|tokens allowed) \(?{_N}"
    rf"|\d(?: tokens)? > {_N}|{_N} maximum context"
)
_ANTHROPIC_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
}


def with_error(reply: Reply, error: Any) -> Reply:
    """The reply as a failure. `error` is a whole error body, the object inside it, or plain text."""
    error = next(iter(mappings(error)), error)  # Gemini wraps it in a list
    error = mapping(error).get("error") or mapping(error).get("detail") or error
    fields = mapping(error)
    message = (string(error) or string(fields.get("message"))).strip()[:_LONGEST]
    # A gateway quotes its own upstream's error beside a message that says nothing.
    said = f"{message} {string(mapping(fields.get('metadata')).get('raw'))[:_LONGEST]}".lower()
    coded = fields.get("code") in _OVERFLOW_CODES or fields.get("type") in _OVERFLOW_CODES
    # A limit on tokens a minute is worded much like one on the context.
    throttled = reply.status == 429 or "per min" in said
    if throttled or not (coded or _OVERFLOW.search(said)):
        return replace(reply, stop=Stop.ERROR, error=message or None)
    return replace(
        reply,
        stop=Stop.OVERFLOW,
        error=message or None,
        stated_tokens=count(fields.get("n_prompt_tokens")) or _number(_TOKENS, said),
        stated_limit=count(fields.get("n_ctx")) or _number(_LIMIT, said),
    )


def error_body(api: Api | None, status: int, message: str) -> bytes:
    """In the shape that the API's own clients parse; OpenAI's where the API is not known."""
    kind = "api_error" if status >= 500 else "invalid_request_error"
    if api is Api.MESSAGES:
        return encode({"type": "error", "error": {"type": _ANTHROPIC_TYPES.get(status, kind), "message": message}})
    if api is Api.GEMINI:
        name = "INVALID_ARGUMENT" if status < 500 else "DEADLINE_EXCEEDED" if status == 504 else "UNAVAILABLE"
        return encode({"error": {"code": status, "message": message, "status": name}})
    return encode({"error": {"message": message, "type": kind, "param": None, "code": None}})


def _number(pattern: re.Pattern[str], text: str) -> int | None:
    match = pattern.search(text)
    return int(match[match.lastindex or 0].replace(",", "")) if match else None
