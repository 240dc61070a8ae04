"""Tells whether a tool result is a failure, and whether it says so plainly."""

import ast
import json
import re
from http import HTTPStatus
from typing import Any

from msgspec import Struct

from rotgauge.checks.detectors.words import WORDS, any_of
from rotgauge.model.context import Block, Kind, Message

_EDGE = 400
"""A result states its outcome at its start or its end. What stands between is content."""
_LONGEST_MESSAGE = 2000
_LONGEST_BODY = 200_000
_REFUSALS = frozenset(status.value for status in HTTPStatus if status >= HTTPStatus.BAD_REQUEST)
_PHRASES = "|".join(f"{status.value}:? {status.phrase}" for status in HTTPStatus if status.value in _REFUSALS)

_LABEL = re.compile(r"\s*(?:<(?!tool_use_error|returncode)\w[^<>\n]{0,200}>|[^\n:{<]{1,80}:\]?)\s*")
_MARK = re.compile(
    r"[\s\[(<*#❌⚠️]{0,8}(?:tool_use_error>|traceback \(most recent call last\)"
    r"|(?:(?:tool|command|call|request|attempt|execution|action) ){0,2}"
    r"(?:[\w.]{0,40}(?:error|exception)|failed|failure|fatal|rejected|denied)"
    r"(?: [a-z]{1,12}| \d{3,5})?\*{0,2}(?:[:\]>!]| [-—] |\.?\Z)"
    rf"|{any_of('failure_label')}(?: [^\W\d]{{1,20}}| \d{{3,5}}){{0,2}}(?:[:\]!]|\.?\Z)|{any_of('failure_opening')})",
    re.IGNORECASE,
)
_LOG_LINE = re.compile(r"\n\[?(?:INFO|DEBUG)\b")
_EXIT = re.compile(
    r"^[\[(<]?(?:(?:the )?(?:command|process|script|program) )?"
    rf"{any_of('exit_code')}"
    r" ?[:=>]? ?(-?\d{1,10})\.?(?:[\])]|</\w+>)?\.?[ \r]*$",
    re.IGNORECASE | re.MULTILINE,
)
_HTTP = re.compile(
    rf"\s*(?:(?:HTTP(?:/[\d.]+)?|(?:HTTP )?status(?:[ _]code)? ?[:=]) ?(?=[45]\d\d\b)|(?={_PHRASES})"
    rf"|(?:<!doctype[^>]*>\s*)?<html[^>]*>\s*(?:<head>\s*)?<title>(?={_PHRASES}))(\d{{3}})",
    re.IGNORECASE,
)
_FLAGS, _ERRORS, _STATES = WORDS["success_fields"], WORDS["error_fields"], WORDS["status_fields"]
_CODES = ("statuscode", "httpstatus", "httpcode", "status", "code", "errorcode")
_OUTCOME_KEY = re.compile(rf"""(?:{"|".join([*_FLAGS, *_ERRORS, *_STATES])}|code|\\u\w{{4}})["']\s*:""")
_EXPLANATIONS = frozenset({*_ERRORS, *WORDS["reason_fields"]})
_ENVELOPE = _EXPLANATIONS | {*_FLAGS, *_STATES, *_CODES, "data", "type", "requestid", "timestamp", "headers", "url"}
_ERROR_STATES = frozenset(_ERRORS) - {"errors"}
_BAD_STATES = frozenset(WORDS["failed_states"])
_NO_ERROR = ("", "0", "none", "null", "ok", "false", "no error")


class Failure(Struct, frozen=True):
    """A tool result that reports a failure."""

    block: int
    """Its index in the message."""
    reason: str
    """What shows it, with no text from the result, such as "exit code 2"."""
    quote: str
    marked: bool
    """The API's flag or its opening words say that it failed."""


def failures(message: Message) -> tuple[Failure, ...]:
    """The failed tool results in a message. Use it through `Message.fact`."""
    found = (_failure(at, block) for at, block in enumerate(message.blocks) if block.kind is Kind.TOOL_RESULT)
    return tuple(filter(None, found))


def _failure(at: int, block: Block) -> Failure | None:
    text = block.text.strip()
    if block.failed:
        return Failure(at, "the error flag", text[:_EDGE], marked=True)
    if block.pasted and not _MARK.match(text) and (label := _LABEL.match(text)):
        text = text[label.end() :]
    exit_line = _exit_line(text)
    if exit_line and int(exit_line[1]) == 0:
        return None
    sign = _body_sign(text)
    # A text that opens with an error may be a file that was read, unless something else shows a failure.
    if _MARK.match(text[:_EDGE]) and (exit_line or (len(text) <= _LONGEST_MESSAGE and not _LOG_LINE.search(text))):
        return Failure(at, "an error message", text[:_EDGE], marked=True)
    if sign:
        return Failure(at, sign[0], text[:_EDGE], marked=sign[1])
    # A shell tool gives -1 for a command that is still running.
    if exit_line and int(exit_line[1]) != -1:
        return Failure(at, f"exit code {int(exit_line[1])}", exit_line[0].strip(), marked=False)
    if (status := _HTTP.match(text[:_EDGE])) and int(status[1]) in _REFUSALS:
        return Failure(at, f"HTTP status {status[1]}", text[:_EDGE], marked=False)
    return None


def _exit_line(text: str) -> re.Match[str] | None:
    """A line that gives an exit code, among the last lines or the first."""
    if len(text) <= 2 * _EDGE:
        edges = text
    else:
        edges = text[:_EDGE].rpartition("\n")[0] + "\n" + text[-_EDGE:].partition("\n")[2]
    lines = [line for line in edges.split("\n") if line.strip()]
    return next(filter(None, map(_EXIT.match, [*lines[:-5:-1], *lines[:3]])), None)


def _body_sign(text: str) -> tuple[str, bool] | None:
    """What shows that a JSON result is a failure, and whether it says so plainly.

    Only the outer object counts, since the records inside it have states of their own.
    """
    if not text.startswith("{") or len(text) > _LONGEST_BODY:
        return None
    if not _OUTCOME_KEY.search((text[:_EDGE] + text[-_EDGE:]).lower()):
        return None
    body = _fields(_parsed(text))
    for key in _FLAGS:
        if body.get(key) is False:
            return f'"{key}": false', False
    if body.get("iserror") is True:
        return "an error flag in its body", False
    for fields in (body, _fields(body.get("metadata"))):
        code = fields.get("exitcode", fields.get("returncode"))
        if type(code) is int and code != -1 and abs(code) < 2**32:
            return (f"exit code {code}", False) if code else None
    if any(body.get(key) is True for key in _FLAGS):
        return None
    is_envelope = body.keys() <= _ENVELOPE
    if status := _status(body, is_envelope) or _status(_fields(body.get("error")), True):
        return f"HTTP status {status}", False
    states = {value.lower() for key in _STATES if isinstance(value := body.get(key), str)}
    if states & _ERROR_STATES or (is_envelope and states & _BAD_STATES):
        return "a failed status", False
    if is_envelope and not body.get("data") and any(_is_error(body.get(key)) for key in _ERRORS):
        return "an error field", next(iter(body)) in _ERRORS
    return None


def _parsed(text: str) -> object:
    try:
        # Agents often pass on `str(result)`. Without escapes, reading that cannot raise a syntax warning.
        if text.startswith("{'") and len(text) <= _LONGEST_MESSAGE:
            return ast.literal_eval(text.replace("\\'", "").replace("\\", ""))
        return json.JSONDecoder(strict=False).raw_decode(text)[0]
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def _fields(value: object) -> dict[str, Any]:
    return {str(key).lower().replace("_", ""): item for key, item in value.items()} if isinstance(value, dict) else {}


def _status(body: dict[str, Any], is_envelope: bool) -> int | None:
    """An HTTP error status. A bare `code` of 404 may be a room or a product, so it needs an explanation beside it."""
    for key in _CODES:
        value = str(body.get(key))
        if len(value) == 3 and value.isdecimal() and int(value) in _REFUSALS:
            is_explained = key == "status" and not _EXPLANATIONS.isdisjoint(body)
            if is_envelope or is_explained or key not in ("code", "status"):
                return int(value)
    return None


def _is_error(value: object) -> bool:
    return value.lower() not in _NO_ERROR if isinstance(value, str) else value is True or _is_filled(value)


def _is_filled(value: object) -> bool:
    return isinstance(value, dict | list) and bool(value)
