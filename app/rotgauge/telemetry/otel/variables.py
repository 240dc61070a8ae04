"""Reads the standard `OTEL_*` variables that say whether to export, and with what text. The SDK reads the rest."""

from collections.abc import Mapping
from typing import NamedTuple

from rotgauge.settings.values import base_url
from rotgauge.upstream import Target

CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_PROTOCOL = "http/protobuf"
# Whether text may go on spans, and in events. The switch used to take true or false.
_CONTENT = {
    "no_content": (False, False),
    "span_only": (True, False),
    "event_only": (False, True),
    "span_and_event": (True, True),
    "false": (False, False),
    "true": (True, True),
}


class VariableError(ValueError):
    """A variable asks for something that cannot be done. The message names it, and holds no URL."""


class Export(NamedTuple):
    """Where spans and log records go, as origins that are safe to show, and which of them may hold text."""

    traces: str
    logs: str | None
    text_on_spans: bool
    text_in_events: bool


def export_in(environment: Mapping[str, str]) -> Export | None:
    """None unless an endpoint for traces is set, and neither the SDK nor their exporter is turned off."""
    variables = {name: text.strip() for name, text in environment.items() if name.startswith("OTEL_") and text.strip()}
    if variables.get("OTEL_SDK_DISABLED", "").lower() == "true" or not (traces := _origin(variables, "TRACES")):
        return None
    content = _CONTENT.get(variables.get(CONTENT_VARIABLE, "no_content").lower())
    if content is None:
        raise VariableError(f"{CONTENT_VARIABLE} must be NO_CONTENT, SPAN_ONLY, EVENT_ONLY or SPAN_AND_EVENT.")
    return Export(traces, _origin(variables, "LOGS"), *content)


def _origin(variables: Mapping[str, str], signal: str) -> str | None:
    def chosen(option: str) -> str | None:
        names = (f"OTEL_EXPORTER_OTLP_{signal}_{option}", f"OTEL_EXPORTER_OTLP_{option}")
        return next((name for name in names if name in variables), None)

    exporters = {name.strip() for name in variables.get(f"OTEL_{signal}_EXPORTER", "otlp").lower().split(",")}
    if (endpoint := chosen("ENDPOINT")) is None or "none" in exporters:
        return None
    if "otlp" not in exporters:
        raise VariableError(f"OTEL_{signal}_EXPORTER must be otlp or none, since no other exporter is installed.")
    if (protocol := chosen("PROTOCOL")) and variables[protocol].lower() != _PROTOCOL:
        raise VariableError(
            f"{protocol} is {variables[protocol][:30]!r}, but only {_PROTOCOL} is installed. "
            "Set it to that, with the collector's HTTP port, which is usually 4318."
        )
    try:
        return Target.parse(base_url(variables[endpoint])).origin
    except ValueError:
        raise VariableError(f"{endpoint} must be an http:// or https:// URL, as http://localhost:4318.") from None
