"""Imports OpenTelemetry traces in OTLP's JSON encoding. Each span of a call to a model is a turn.

`otlp` decodes the spans, `gen_ai` and `indexed` read the two ways in which attributes list messages, and `turns` makes
a request and a response of them. Spans are exported in any order, so a whole file is read before its first turn.
"""

from collections.abc import Iterator

from rotgauge.importers.importer import Document, Exchange, Importer, Notice, Notify
from rotgauge.importers.traces import otlp
from rotgauge.importers.traces.turns import NoContentError, Turns, has_content, is_model_call

_OWN_SPAN = "rotgauge.turn.id"
_ONLY_NEW_MESSAGES = "the span is rotgauge's own, which holds only a turn's new messages."


def read(documents: Iterator[Document], _unroll: bool, notify: Notify) -> Iterator[Exchange]:
    spans: dict[otlp.SpanId, otlp.Span] = {}
    source = ""
    for document in documents:
        source = source or document.source
        if not otlp.recognises(document.value):
            notify(Notice(document.source, 'not an OTLP export: expected "resourceSpans" or "batches".'))
        for span in otlp.spans_in(document):
            if _OWN_SPAN in span.attributes:
                notify(Notice(span.source, _ONLY_NEW_MESSAGES, broken=False))
            elif is_model_call(span):
                # A log record adds its content to its span, and an exporter may send a span twice.
                spans[span.id] = spans[span.id].merged(span) if span.id in spans else span
    if not spans:
        cause = "no span has the attributes of a call to a model, in the gen_ai or OpenInference conventions."
        notify(Notice(source, cause, broken=False))
    turns = Turns(spans.values())
    for span in sorted(_one_for_each_call(spans), key=lambda span: span.start):
        try:
            yield turns.exchange(span)
        except NoContentError as error:
            notify(Notice(span.source, str(error), broken=False))


def _one_for_each_call(spans: dict[otlp.SpanId, otlp.Span]) -> Iterator[otlp.Span]:
    """A framework and the SDK under it may both trace a call. The inner span counts, unless it has no content."""
    nested = [span for span in spans.values() if span.parent in spans]
    repeats = {span.parent if has_content(span) else span.id for span in nested}
    return (span for span in spans.values() if span.id not in repeats)


IMPORTER = Importer(recognises=otlp.recognises, read=read)
