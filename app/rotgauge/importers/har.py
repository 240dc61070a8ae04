"""Imports HAR files, as browsers and debugging proxies export them. Entries that are not model calls are skipped."""

import base64
import json
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from rotgauge.importers import records
from rotgauge.importers.importer import Document, Exchange, Importer, Notice, Notify
from rotgauge.importers.values import moment
from rotgauge.text import unicode
from rotgauge.wire import api_for
from rotgauge.wire.encoding import TooLargeError, decode
from rotgauge.wire.values import mapping, mappings, string

_LARGEST_BODY = 128 * 1024 * 1024
_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
# Any web application may post to its own /messages or /responses.
_SURE_PATHS = ("/chat/completions", "/v1/messages", "/v1/responses", "enerateContent")


class _BodyError(Exception):
    pass


def recognises(value: Any) -> bool:
    request = mapping(mapping(value).get("request"))
    return {"method", "url"} <= request.keys() or "entries" in mapping(mapping(value).get("log"))


def read(documents: Iterator[Document], _unroll: bool, notify: Notify) -> Iterator[Exchange]:
    for document in documents:
        whole = mapping(document.value).get("log")
        for entry in mappings(mapping(whole).get("entries")) if whole else [mapping(document.value)]:
            try:
                yield from _exchanges(entry, document.source, notify)
            except _BodyError as error:
                notify(Notice(document.source, str(error)))


def _exchanges(entry: dict[str, Any], source: str, notify: Notify) -> Iterator[Exchange]:
    request, response = mapping(entry.get("request")), mapping(entry.get("response"))
    url = string(request.get("url"))
    if not url:
        raise _BodyError('not an entry of an HTTP archive: it has no "request" with a "url".')
    body = None
    if string(request.get("method")).upper() == "POST" and api_for(url):
        is_sure = url.partition("?")[0].rstrip("/").endswith(_SURE_PATHS)
        try:
            body = _request(mapping(request.get("postData")))
        except _BodyError:
            if is_sure:
                raise
        if not is_sure and "model" not in mapping(body):
            body = None
    if body is None:
        notify(Notice(source, "the entry is not a model turn.", broken=False))
        return
    record = {
        "request": body,
        "path": url,
        "headers": {string(header.get("name")): header.get("value") for header in mappings(request.get("headers"))},
        # A request that got no answer has status 0, or -1.
        "status": None if response.get("status") in (0, -1) else response.get("status"),
        "response": _text(mapping(response.get("content")), "response", _is_brotli(response)) or None,
    }
    for exchange in records.read(iter([Document(record, source)]), False, notify):
        yield replace(exchange, call=replace(exchange.call, at=moment(entry.get("startedDateTime"))))


def _request(content: dict[str, Any]) -> Any:
    body = _text(content, "request")
    if not body:
        raise _BodyError("the request's body was not saved. Export the archive with its content.")
    try:
        return json.loads(body.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        raise _BodyError("the request's body is not JSON. The exporter may have cut it short.") from None


def _is_brotli(response: dict[str, Any]) -> bool:
    headers = {string(header.get("name")).lower(): header.get("value") for header in mappings(response.get("headers"))}
    return headers.get("content-encoding") == "br"


def _text(content: dict[str, Any], side: str, is_brotli: bool = False) -> str:
    body = string(content.get("text"))
    if string(content.get("encoding") or content.get("_encoding")).lower() != "base64":
        return body
    try:
        # Polly.JS keeps the chunks in which a compressed body came, as a JSON array.
        chunks = json.loads(body) if body.lstrip().startswith("[") else [body]
        raw = b"".join(base64.b64decode("".join(chunk.split()), validate=True) for chunk in chunks)
        # The format asks for decoded bodies, but some proxies save them as they were sent.
        if packing := next((name for magic, name in _MAGIC.items() if raw.startswith(magic)), None):
            decoded = decode(raw, packing, _LARGEST_BODY)
        else:  # Brotli has no magic number, and its header stays on a body that was decoded
            decoded = (is_brotli and decode(raw, "br", _LARGEST_BODY)) or raw
    except (ValueError, AttributeError, TooLargeError):
        decoded = None
    if decoded is None:
        raise _BodyError(f"the {side}'s body is marked as base64, but cannot be decoded.")
    return unicode.decode(decoded)


IMPORTER = Importer(recognises=recognises, read=read)
