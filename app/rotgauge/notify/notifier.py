"""Gathers new warnings, and posts them from a thread of its own, at most one message in each interval."""

import threading
import time
from collections import Counter
from collections.abc import Callable

import stamina

from rotgauge.model.findings import Code, Severity
from rotgauge.model.record import Capture, Report, TurnRecord
from rotgauge.notify.message import Group, message_for, public_url
from rotgauge.notify.webhook import Webhook, WebhookError
from rotgauge.settings import Settings
from rotgauge.store import Store, StoreError
from rotgauge.web.diagnoses import diagnosis_of

GATHER_SECONDS = 5.0
"""The first warning waits this long for others, since one fault often raises several."""
CLOSING_SECONDS = 5.0
ATTEMPTS = 3
FIRST_RETRY_SECONDS = 1.0
MOST_GROUPS = 100
"""Clients choose the names of agents. Warnings that would start a further group are only counted."""
_STORE_SECONDS = 2.0


class Notifier:
    """`turn` never blocks. `on_failure` gets a sentence for the log, and `on_error` any fault of the code here."""

    def __init__(
        self,
        url: str,
        settings: Settings,
        store: Store,
        on_failure: Callable[[str], None],
        on_error: Callable[[str, BaseException], None],
    ) -> None:
        self._webhook = Webhook(url)
        self._settings = settings
        self._store = store
        self._on_failure = on_failure
        self._on_error = on_error
        self._groups: dict[tuple[str, Code], Group] = {}
        self._ungrouped: Counter[Code] = Counter()
        self._is_closing = False
        self._changed = threading.Condition()
        stamina.instrumentation.set_on_retry_hooks(())  # it would log in a format of its own
        self._thread = threading.Thread(target=self._work, name="rotgauge-notify", daemon=True)
        self._thread.start()

    def turn(self, report: Report) -> None:
        """Adds the turn's new warnings and errors to the next message. A muted finding is `info`."""
        record = report.record
        for finding in record.findings:
            if finding.new and finding.severity is not Severity.INFO and finding.code not in report.repeated:
                with self._changed:
                    self._add(Group.of(record, finding))
                    self._changed.notify()

    def close(self) -> None:
        """Posts what is waiting, and gives that `CLOSING_SECONDS`."""
        with self._changed:
            self._is_closing = True
            self._changed.notify()
        self._thread.join(CLOSING_SECONDS)
        if self._thread.is_alive():
            self._on_failure("The webhook of --notify did not take the last warnings before the stop.")

    def _add(self, group: Group) -> None:
        key = (group.agent, group.finding.code)
        if key in self._groups:
            self._groups[key].count += group.count
        elif len(self._groups) < MOST_GROUPS:
            self._groups[key] = group
        else:
            self._ungrouped[group.finding.code] += group.count

    def _work(self) -> None:
        quiet_until, is_last = 0.0, False
        while not is_last:
            with self._changed:
                self._changed.wait_for(lambda: self._groups or self._is_closing)
                wait = max(GATHER_SECONDS, quiet_until - time.monotonic())
                is_last = self._changed.wait_for(lambda: self._is_closing, wait)
                groups, ungrouped = list(self._groups.values()), self._ungrouped
                self._groups, self._ungrouped = {}, Counter()
            try:
                if groups:
                    self._post(message_for(groups, ungrouped, public_url(self._settings), self._diagnosis))
            except WebhookError as error:
                if error.is_temporary and not is_last:
                    self._put_back(groups, ungrouped)
                    self._on_failure(f"{error} Its warnings wait for the next message.")
                else:
                    lost = sum(group.count for group in groups) + ungrouped.total()
                    self._on_failure(f"{error} Warnings not sent: {lost:,}.")
            except Exception as error:
                self._on_error("notify", error)
            quiet_until = time.monotonic() + self._settings.notify_interval
        self._webhook.close()

    def _post(self, message: dict[str, object]) -> None:
        def is_worth_retrying(error: BaseException) -> bool:
            # A webhook that limits its rate is left alone until the next message.
            return isinstance(error, WebhookError) and error.is_temporary and error.status != 429

        retries = stamina.retry_context(is_worth_retrying, ATTEMPTS, wait_initial=FIRST_RETRY_SECONDS, wait_jitter=0)
        for attempt in retries:
            with attempt:
                self._webhook.post(message)

    def _put_back(self, groups: list[Group], ungrouped: Counter[Code]) -> None:
        with self._changed:
            newer, self._groups = self._groups, {}
            self._ungrouped += ungrouped
            for group in (*groups, *newer.values()):
                self._add(group)

    def _diagnosis(self, conversation: str) -> str:
        """Empty if the store cannot give one, since the warning matters more."""
        try:
            summary = self._store.summary(conversation) if self._store.flush(_STORE_SECONDS) else None
            if summary is None or not (records := self._store.history(summary)):
                return ""
            # Its first turns may have been stored at another capture level, and a diagnosis quotes them.
            if self._settings.capture is Capture.METRICS and any(map(_has_text, records)):
                return ""
            diagnosis = diagnosis_of(self._store, summary, records)
        except StoreError:
            return ""
        return diagnosis.summary


def _has_text(record: TurnRecord) -> bool:
    quotes = (evidence.quote for finding in record.findings for evidence in finding.evidence)
    return any(quotes) or any(rule.text for rule in record.rules)
