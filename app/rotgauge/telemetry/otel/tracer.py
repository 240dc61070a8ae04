"""Turns a finished turn into a span and evaluation results, as OpenTelemetry's GenAI conventions define them."""

from collections import Counter
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from msgspec import structs
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode, format_trace_id, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from rotgauge.model.findings import Severity
from rotgauge.model.record import FindingRecord, Report, RuleRecord, TurnRecord
from rotgauge.model.reply import Stop, Usage
from rotgauge.model.rules import Verdict
from rotgauge.model.span import FINISH_REASONS, SpanDetails
from rotgauge.telemetry.otel import exporting
from rotgauge.telemetry.otel.variables import Export

EVALUATION = "gen_ai.evaluation.result"
_NANOSECONDS = 1_000_000_000
_LARGEST_INTEGER = 2**63 - 1
"""One larger value, which a request or a reply may state, would lose its whole batch."""
# The provider is a guess from the API.
_OPERATIONS = {"messages": ("chat", "anthropic"), "gemini": ("generate_content", "gcp.gen_ai")}

Attributes = dict[str, Any]


class Tracer:
    """Queues each turn for the SDK's exporters, which have their own threads and bounded queues.

    It sets none of OpenTelemetry's globals. `on_failure` is as for `exporting.Signal`.
    """

    def __init__(self, export: Export, on_failure: Callable[[str, bool], None]) -> None:
        self._export = export
        release = version("rotgauge")
        resource = Resource.create({"service.name": "rotgauge", "service.version": release})
        resource = resource.merge(OTELResourceDetector().detect())  # the user's name for the service comes first

        spans, exporter = TracerProvider(resource=resource, shutdown_on_exit=False), OTLPSpanExporter()
        spans.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = spans.get_tracer("rotgauge", release)
        failure = f"The OpenTelemetry collector at {export.traces} did not take a batch of spans."
        self._signals = [exporting.Signal(exporter, spans.shutdown, failure, on_failure)]

        self._logger = None
        if export.logs:
            logs, log_exporter = LoggerProvider(resource=resource, shutdown_on_exit=False), OTLPLogExporter()
            logs.add_log_record_processor(BatchLogRecordProcessor(log_exporter))
            self._logger = logs.get_logger("rotgauge", release)
            failure = f"The OpenTelemetry collector at {export.logs} did not take a batch of evaluation results."
            failure += " If it takes no logs, set OTEL_LOGS_EXPORTER=none."
            self._signals.append(exporting.Signal(log_exporter, logs.shutdown, failure, on_failure))

    def turn(self, report: Report) -> Report:
        """Exports the turn if it is sampled. Returns its report, with the id of the trace."""
        record, details = report.record, report.span
        if details is None:
            return report
        operation, provider = _OPERATIONS.get(record.protocol, ("chat", "openai"))
        # A sampler sees only what the span starts with.
        request = {"gen_ai.operation.name": operation, "gen_ai.provider.name": provider} | _request(record, details)
        start = int(record.time * _NANOSECONDS)
        end = start + int((details.seconds or 0) * _NANOSECONDS)
        parent = TraceContextTextMapPropagator().extract(details.context, Context())
        name = f"{operation} {record.model}".strip()
        span = self._tracer.start_span(name, parent, SpanKind.CLIENT, _given(request), start_time=start)
        if not span.is_recording():
            return structs.replace(report, span=None)
        span.set_attributes(_given(_response(record, details) | _analysis(record) | details.messages))
        if details.stop in (Stop.ERROR, Stop.OVERFLOW, Stop.BROKEN) or record.failed:
            span.set_attribute("error.type", str(record.status) if (record.status or 0) >= 400 else "broken_reply")
            span.set_status(StatusCode.ERROR)
        # The conventions want log records, but many tools that show traces take none. So findings are on the span too.
        for finding in record.findings:
            span.add_event(EVALUATION, _given(_finding(finding, self._export.text_on_spans)), end)
        span.end(end)
        if self._logger:
            with_text, context = self._export.text_in_events, set_span_in_context(span, parent)
            results = [_finding(finding, with_text) for finding in record.findings]
            for result in results + [_verdict(rule, with_text) for rule in _tested(record)]:
                attributes = _given(result | {"gen_ai.response.id": details.response_id})
                self._logger.emit(timestamp=end, context=context, attributes=attributes, event_name=EVALUATION)
        record = structs.replace(record, trace_id=format_trace_id(span.get_span_context().trace_id))
        return structs.replace(report, record=record, span=None)

    def close(self) -> None:
        exporting.close(self._signals)


def _given(attributes: Attributes) -> Attributes:
    return {
        name: value
        for name, value in attributes.items()
        if value is not None and not (isinstance(value, int) and abs(value) > _LARGEST_INTEGER)
    }


def _request(record: TurnRecord, details: SpanDetails) -> Attributes:
    return {
        "gen_ai.request.model": record.model or None,
        "gen_ai.request.stream": details.stream or None,
        "gen_ai.request.max_tokens": details.max_output,
        "gen_ai.output.type": "json" if details.json_mode else None,
        # The conventions allow only the client's own id here.
        "gen_ai.conversation.id": record.client_id,
        "gen_ai.conversation.compacted": details.was_compacted or None,
        "server.address": details.host,
        "server.port": details.port,
    }


def _response(record: TurnRecord, details: SpanDetails) -> Attributes:
    usage, stop = record.usage or Usage(), details.stop
    return {
        "gen_ai.response.id": details.response_id,
        "gen_ai.response.finish_reasons": [FINISH_REASONS.get(stop, stop.value)] if stop else None,
        "gen_ai.response.time_to_first_chunk": details.first_byte_seconds if details.stream else None,
        "gen_ai.usage.input_tokens": usage.input,
        "gen_ai.usage.cache_read.input_tokens": usage.cached or None,
        "gen_ai.usage.cache_write.input_tokens": usage.cache_written or None,
        "gen_ai.usage.output_tokens": usage.output,
    }


def _analysis(record: TurnRecord) -> Attributes:
    verdicts = Counter(rule.verdict for rule in _tested(record))
    warnings = [finding.code.value for finding in record.findings if finding.severity is not Severity.INFO]
    return {
        "rotgauge.agent": record.agent,
        "rotgauge.conversation.id": record.conversation,
        "rotgauge.turn.id": record.id,
        "rotgauge.turn.number": record.turn,
        "rotgauge.prompt.version": record.prompt_version,
        "rotgauge.context.tokens": record.tokens.size(record.partial),
        "rotgauge.context.usable_tokens": record.budget.usable,
        "rotgauge.cost.usd": record.cost.usd if record.cost else None,
        "rotgauge.warnings": list(dict.fromkeys(warnings)) or None,
        "rotgauge.rules.kept": verdicts[Verdict.KEPT],
        "rotgauge.rules.broken": verdicts[Verdict.BROKEN],
    }


def _tested(record: TurnRecord) -> list[RuleRecord]:
    return [rule for rule in record.users_rules if rule.verdict is not Verdict.UNCHECKED and not rule.muted]


def _finding(finding: FindingRecord, with_text: bool) -> Attributes:
    quotes = [f"“{evidence.quote}”" for evidence in finding.evidence if evidence.quote and with_text]
    return {
        "gen_ai.evaluation.name": finding.code.value,
        "gen_ai.evaluation.score.label": finding.severity.value,
        "gen_ai.evaluation.explanation": "\n".join([finding.message, *quotes, f"Fix: {finding.fix}"]),
        "rotgauge.finding.since": finding.since,
        "rotgauge.finding.muted": finding.muted or None,
        "rotgauge.rule.id": finding.rule,
    }


def _verdict(rule: RuleRecord, with_text: bool) -> Attributes:
    is_kept = rule.verdict is Verdict.KEPT
    return {
        "gen_ai.evaluation.name": f"rule {rule.name or rule.id}",
        "gen_ai.evaluation.score.label": "pass" if is_kept else "fail",
        "gen_ai.evaluation.score.value": float(is_kept),
        "gen_ai.evaluation.explanation": rule.text if with_text else None,
        "rotgauge.rule.id": rule.id,
        "rotgauge.rule.kind": rule.kind,
    }
