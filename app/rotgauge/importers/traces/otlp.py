"""Decodes the spans in OTLP's JSON, as a collector's file exporter, Jaeger's API v3 or Tempo writes it."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from rotgauge.importers.importer import Document
from rotgauge.importers.values import epoch, number
from rotgauge.wire.values import Json, mapping, mappings, string

SpanId = tuple[str, str]
"""The trace's id and the span's, in hex."""

_RESOURCES = ("resourceSpans", "batches", "resourceLogs", "resourceMetrics")
_SCOPES = ("scopeSpans", "instrumentationLibrarySpans", "scopeLogs")
_ENVELOPES = ("trace", "result")  # of Tempo's API v2, and of Jaeger's
_HEX_ID = re.compile(r"[0-9a-fA-F]{16}|[0-9a-fA-F]{32}")
_ERROR = (2, "STATUS_CODE_ERROR")


class Span(Struct, frozen=True, kw_only=True):
    """A span with its events' attributes among its own, or a log record."""

    id: SpanId
    parent: SpanId
    start: float
    seconds: float | None
    attributes: Json
    dropped: int
    """How many attributes the tracer left out."""
    error: str | None
    """The message of an error status, which may be empty."""
    service: str
    source: str

    def merged(self, other: "Span") -> "Span":
        whole = self if self.seconds is not None else other
        return replace(whole, attributes=self.attributes | other.attributes, dropped=max(self.dropped, other.dropped))


def recognises(value: Any) -> bool:
    return any(isinstance(_export(value).get(name), list) for name in _RESOURCES)


def spans_in(document: Document) -> Iterator[Span]:
    for resource in _listed(_export(document.value), _RESOURCES):
        service = string(_attributes(mapping(resource.get("resource")).get("attributes")).get("service.name"))
        for scope in _listed(resource, _SCOPES):
            for span in _listed(scope, ("spans", "logRecords")):
                yield _span(span, service, document.source)


def _export(value: Any) -> Json:
    export = mapping(value)
    return next((export[name] for name in _ENVELOPES if isinstance(export.get(name), dict)), export)


def _listed(holder: Json, names: tuple[str, ...]) -> Iterator[Json]:
    return (member for name in names for member in mappings(holder.get(name)))


def _span(span: Json, service: str, source: str) -> Span:
    attributes: Json = {}
    for holder in (*mappings(span.get("events")), span):
        attributes |= _attributes(holder.get("attributes"))
    trace, status = _hex(span.get("traceId")), mapping(span.get("status"))
    began = span.get("startTimeUnixNano") or span.get("timeUnixNano") or span.get("observedTimeUnixNano")
    start, ended = epoch(began, 10**9), span.get("endTimeUnixNano")
    return Span(
        id=(trace, _hex(span.get("spanId")) or str(start)),
        parent=(trace, _hex(span.get("parentSpanId"))),
        start=start,
        seconds=max(epoch(ended, 10**9) - start, 0) if ended else None,
        attributes=attributes,
        dropped=number(span.get("droppedAttributesCount")),
        error=string(status.get("message")) if status.get("code") in _ERROR else None,
        service=service,
        source=source,
    )


def _hex(identifier: Any) -> str:
    """OTLP asks for hex, but Tempo and protobuf's own JSON writer give base64."""
    if not _HEX_ID.fullmatch(string(identifier)):
        with suppress(ValueError):
            return base64.b64decode(string(identifier), validate=True).hex()
    return string(identifier).lower()


def _attributes(pairs: Any) -> Json:
    return {string(pair.get("key")): _value(mapping(pair.get("value"))) for pair in mappings(pairs)}


def _value(value: Json) -> Any:
    if "arrayValue" in value:
        return [_value(member) for member in mappings(mapping(value["arrayValue"]).get("values"))]
    if "kvlistValue" in value:
        return _attributes(mapping(value["kvlistValue"]).get("values"))
    if "intValue" in value:  # written as a string, since it has 64 bits
        with suppress(TypeError, ValueError, OverflowError):
            return int(value["intValue"])
    return next(iter(value.values()), None)
