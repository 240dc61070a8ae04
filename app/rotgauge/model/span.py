"""What a turn's OpenTelemetry span needs beyond its record. It is never stored."""

from msgspec import Struct

from rotgauge.model.reply import Stop

FINISH_REASONS = {
    Stop.END: "stop",
    Stop.TOOL_CALLS: "tool_call",
    Stop.REFUSAL: "content_filter",
    Stop.OVERFLOW: "error",
    Stop.BROKEN: "error",
}
"""The GenAI conventions' names, where they differ from ours."""


class SpanDetails(Struct, frozen=True, kw_only=True):
    """The caller's trace context, the request's options, and the response's timing."""

    context: dict[str, str]
    """The headers `traceparent` and `tracestate`, if the request had them."""
    host: str | None
    port: int | None
    stream: bool
    max_output: int | None
    json_mode: bool
    was_compacted: bool
    response_id: str | None
    stop: Stop | None
    seconds: float | None
    first_byte_seconds: float | None
    messages: dict[str, str]
    """Masked JSON under the name of its GenAI attribute. Empty unless text may be exported."""
