"""Keeps credentials out of what is stored, and a prompt's control codes out of what is printed."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote, unquote_plus

from rotgauge.model.call import Call
from rotgauge.model.hashing import digest
from rotgauge.privacy.patterns import Span, secret_spans
from rotgauge.text import unicode
from rotgauge.text.caching import short_cache

MASK = "[masked]"

_AUTH_NAME = re.compile(r"auth(?!or(?:ity)?$)|key|token(?!s)|secret|passw|credential|signature|cookie|jwt|^sig$|^code$")
_HARMLESS_NAME = re.compile(r"idempoten|websocket|cache|^x-rotgauge-|^x-stainless-")
_IDENTITY_NAME = re.compile(r"^authorization$|api[-_]?key$|^key$|subscription-key$")
_CHANGING_NAME = re.compile(r"cookie|sig")
_SIGNED_BY = re.compile(r"Credential=([^/,\s]+)")
_WORDLIKE = re.compile(r".{0,5}|[A-Za-z][a-z]{0,15}|[A-Z]{1,16}|[a-z]{1,9}(?:[-_ ][a-z]{1,9}){1,2}|[0-9.]{1,7}")
_LONG_SECRET = 16
_IS = r"""[\\"']{0,4}[ \t]{0,4}[:=][ \t]{0,4}[\\"']{0,4}"""

_STRING = re.compile(r'("[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?)')
_BINARY = re.compile(r"(?:data:[\w/+.;=-]{0,100},)?[A-Za-z0-9+/]{64}[A-Za-z0-9+/=\r\n]*+")
# Google's SDK writes bytes in the URL-safe alphabet, which keys have too. So only the field and the length tell.
_BINARY_FIELDS = ('"data"', '"thoughtSignature"', '"thought_signature"')
_URL_SAFE_BINARY = re.compile(r"[A-Za-z0-9_-]{256,}+=*+")
_SECRET_FIELD = re.compile(
    r'(?i)"(?:[\w-]{0,30}[_-])?(?:authorization|api[_-]?key|passw(?:or)?d|(?:client)?secret|cookie'
    r'|(?:secret|access|private)[_-]?key|(?:access|refresh|auth|authorization|session|bearer|id)[_-]?token)"'
)
# A tool's schema may describe an argument that is called `headers`.
_SCHEMA_WORDS = frozenset(f'"{word}"' for word in ("type", "description", "title", "format", "$ref", "default"))
_DELTA_FIELDS = frozenset(
    f'"{word}"'
    for word in ("content", "text", "delta", "arguments", "partial_json", "thinking", "reasoning", "reasoning_content")
)
_EVENT_STREAM = re.compile(r"\ufeff?\s*+(?:data|event|id|retry)?:")
_JSON = re.compile(r"\ufeff?\s*+[\[{]")
_ARRAY = re.compile(r"\s*+\[")
_BREAKS = re.compile(r"[\t-\r\x85\u2028\u2029]+")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_decoder = json.JSONDecoder(strict=False)
_MAX_CLEAN = 18_000
_clean: set[int] = set()
"""Hashes of strings in which no pattern matched. Agents resend their history, and it is scanned once."""


def secrets_of(call: Call) -> tuple[str, ...]:
    """The credentials in a call's headers and query string, in each form in which they may be echoed."""
    return _secrets(call.headers, call.query)


def mask_name(name: str, headers: Mapping[str, str], query: str) -> str:
    """An agent's name without a key in it. Short credentials stay, since a local server's is often just that name."""
    return name if len(name) < _LONG_SECRET else mask(name, _unmistakable(_secrets(headers, query)))


def credential_of(call: Call) -> int:
    """A hash of the caller's credential, or 0 for none. It is stored, so it is one-way and must never change."""
    stable = [
        (name, value) for name, value in _credentials(call.headers, call.query) if not _CHANGING_NAME.search(name)
    ]
    values = [value for name, value in stable if _IDENTITY_NAME.search(name)] or [value for _, value in stable]
    if not values:
        return 0
    # An AWS signature differs on every request, but its key id does not.
    keys = {found[1] if (found := _SIGNED_BY.search(value)) else value.rpartition(" ")[2] for value in values}
    hashed = hashlib.blake2b(unicode.encode_exact("\n".join(sorted(keys))), digest_size=8)
    return int.from_bytes(hashed.digest()) >> 1


def mask(text: str, secrets: Sequence[str] = ()) -> str:
    """`text` without these secrets or anything shaped like a key, and safe to encode."""
    spans = _spans(text, secrets)
    return unicode.well_formed(_cut(text, spans) if spans else text)


def mask_body(body: bytes, secrets: Sequence[str] = ()) -> bytes:
    """Masks inside the strings of JSON or of an event stream, and leaves every other byte as it was."""
    text = unicode.escape_exact(body)
    streamed = _EVENT_STREAM.match(text) is not None
    if streamed or _JSON.match(text):
        # Strings land at the odd indices. No parser is used, so a cut-off or deeply nested body is masked too.
        parts = _STRING.split(text)
        if streamed or _ARRAY.match(text):  # Gemini streams a JSON array too
            _mask_deltas(parts, secrets)
        _mask_strings(parts, secrets)
        text = "".join(parts)
        # A comment line, or an error in plain text, lies outside any string.
        text = _cut(text, _own_spans(text, _unmistakable(secrets)))
    else:
        text = _cut(text, _spans(text, secrets))
    return unicode.unescape_exact(text)


def printable(text: str) -> str:
    """One line, with nothing that a terminal would act on."""
    return text if text.isprintable() else _CONTROLS.sub("\ufffd", _BREAKS.sub(" ", text))


@short_cache(512, longest=100)
def _is_auth_name(name: str) -> bool:
    return _AUTH_NAME.search(name) is not None and _HARMLESS_NAME.search(name) is None


def _secrets(headers: Mapping[str, str], query: str) -> tuple[str, ...]:
    found = (secret for name, value in _credentials(headers, query) for secret in _forms(name, value))
    return tuple(dict.fromkeys(filter(None, found)))


def _credentials(headers: Mapping[str, str], query: str) -> list[tuple[str, str]]:
    pairs = list(headers.items())
    if query:
        pairs += [(unquote(name).lower(), value) for name, _, value in (p.partition("=") for p in query.split("&"))]
    return [(name, value.strip()) for name, value in pairs if value and _is_auth_name(name)]


def _forms(name: str, value: str) -> Iterator[str]:
    if "cookie" in name:
        # Short cookies are preferences, such as a language.
        yield from (v for pair in value.split(";") if len(v := pair.partition("=")[2].strip('" ')) >= 12)
        return
    scheme, _, rest = value.partition(" ")
    if "auth" in name and rest:
        value = rest.strip()
        if scheme.lower() == "basic":
            with suppress(ValueError):
                user, _, password = base64.b64decode(value).decode().partition(":")
                yield password or user
    yield value
    if "%" in value:
        yield unquote(value)
        yield unquote_plus(value)


def _unmistakable(secrets: Sequence[str]) -> list[str]:
    """The secrets that could not occur by chance in an image, a number or JSON's own syntax."""
    long = (secret for secret in secrets if len(secret) >= _LONG_SECRET)
    return [s for s in long if not (_WORDLIKE.fullmatch(s) or s.isdigit() or '"' in s or "\\" in s)]


def _own_spans(text: str, secrets: Sequence[str]) -> Iterator[Span]:
    for secret in secrets:
        if not secret or secret not in text:
            continue
        literal = re.escape(secret)
        if _WORDLIKE.fullmatch(secret):
            # "ollama" or "not-needed" is a credential only where the text says that it is one.
            pattern = rf"(?i:bearer |(?:key|token|password)(?: provided)?{_IS})({literal})(?![\w-])"
        elif len(secret) < 12:
            pattern = rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))({literal})(?![A-Za-z0-9])"
        else:
            pattern = f"({literal})"
        yield from (found.span(1) for found in re.finditer(pattern, text))


def _spans(text: str, secrets: Sequence[str]) -> list[Span]:
    spans = list(_own_spans(text, secrets)) if secrets else []
    if len(text) >= 7 and (key := digest(text)) not in _clean:
        if shaped := secret_spans(text):
            return spans + shaped
        if len(_clean) >= _MAX_CLEAN:
            _clean.clear()
        _clean.add(key)
    return spans


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _cut(text: str, spans: Iterable[Span]) -> str:
    kept, position = [], 0
    for start, end in _merged(spans):
        kept.append(text[position:start])
        position = end
    return MASK.join([*kept, text[position:]])


def _value(string: str) -> str:
    if "\\" in string:
        with suppress(ValueError):
            return str(_decoder.raw_decode(string)[0])
    return string[1:].removesuffix('"')


def _mask_strings(parts: list[str], secrets: Sequence[str]) -> None:
    in_headers = False
    for index in range(1, len(parts), 2):
        before = parts[index - 1].strip()
        field = parts[index - 2] if before.startswith(":") else ""
        if "{" in before or "}" in before:
            in_headers = field.lower().endswith('headers"') and before[1:].strip() == "{"
        if before == ":" and (_SECRET_FIELD.fullmatch(field) or (in_headers and field not in _SCHEMA_WORDS)):
            if parts[index] != '""':
                parts[index] = f'"{MASK}"'
            continue
        value = _value(parts[index])
        if len(value) >= 64 and (
            _BINARY.fullmatch(value) or (field in _BINARY_FIELDS and _URL_SAFE_BINARY.fullmatch(value))
        ):
            spans = list(_own_spans(value, _unmistakable(secrets)))
        else:
            spans = _spans(value, secrets)
        if spans:
            parts[index] = json.dumps(_cut(value, spans))


def _mask_deltas(parts: list[str], secrets: Sequence[str]) -> None:
    """A model streams a key a few characters at a time, so each field's pieces are searched as one text."""
    fields: dict[str, list[int]] = {}
    for index in range(3, len(parts), 2):
        if parts[index - 2] in _DELTA_FIELDS and parts[index - 1].strip() == ":":
            fields.setdefault(parts[index - 2], []).append(index)
    for indices in fields.values():
        pieces = [_value(parts[index]) for index in indices]
        spans = _merged(_spans("".join(pieces), secrets))[::-1]
        offset = 0
        for index, piece in zip(indices, pieces, strict=True):
            limit, kept, position = offset + len(piece), [], 0
            while spans and spans[-1][0] < limit:
                start, end = spans[-1]
                kept.append(piece[position : start - offset] + MASK if start >= offset else "")
                position = end - offset
                if end > limit:
                    break
                spans.pop()
            if kept:
                parts[index] = json.dumps("".join(kept) + piece[position:])
            offset = limit
