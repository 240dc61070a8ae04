"""Sends turns beyond the proxy: warnings to a webhook, and spans to OpenTelemetry. Each is loaded only if it is set."""

import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from rotgauge.model.record import Report
from rotgauge.proxy import Outputs
from rotgauge.settings import Settings
from rotgauge.store import Store
from rotgauge.telemetry.otel.variables import export_in

if TYPE_CHECKING:
    from rotgauge.telemetry.otel.tracer import Tracer


class Exports:
    """Hands each report to the tracer, the store and the notifier, in that order, since each needs the one before.

    `on_failure` gets a stage, a sentence, and whether to log it.
    """

    def __init__(self, store: Store, outputs: Outputs, on_failure: Callable[[str, str, bool], None]) -> None:
        self.wants_text = False
        """Whether the engine should put a turn's messages into its report."""
        self._store = store
        self._outputs = outputs
        self._on_failure = on_failure
        self._tracer: Tracer | None = None
        self._parts = ExitStack()
        outputs.listen("store", self._save)

    def start(self, settings: Settings) -> None:
        """One that cannot be set up is logged and left out. `OTEL_*` may well have been set for other programs."""
        try:
            self._start_tracer()
        except ValueError as error:
            self._on_failure("otel", f"{str(error).rstrip('.')}. No spans are exported.", True)
        if settings.notify:
            from rotgauge.notify.notifier import Notifier
            from rotgauge.notify.webhook import WebhookError

            def failed(message: str) -> None:
                self._on_failure("notify", message, True)

            try:
                notifier = Notifier(
                    settings.notify.get_secret_value(), settings, self._store, failed, self._outputs.fault
                )
            except WebhookError as error:
                failed(str(error))
            else:
                self._outputs.listen("notify", self._parts.enter_context(closing(notifier)).turn)

    @property
    def wants_spans(self) -> bool:
        return self._tracer is not None

    def close(self) -> None:
        self._parts.close()

    def _start_tracer(self) -> None:
        if export := export_in(os.environ):
            from rotgauge.telemetry.otel.tracer import Tracer

            tracer = Tracer(export, lambda message, is_due: self._on_failure("otel", message, is_due))
            self._tracer = self._parts.enter_context(closing(tracer))
            self.wants_text = export.text_on_spans

    def _save(self, report: Report) -> None:
        try:
            report = self._tracer.turn(report) if self._tracer else report
        except Exception as error:
            self._outputs.fault("otel", error)
        self._store.save(report)
