"""The three steps of a turn: `read` parses the request, `begin` checks it, and `finish` checks the reply."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from cachetools import LRUCache
from msgspec import structs

from rotgauge import checks, conversations, rules, tokens, wire
from rotgauge.catalogue import Catalogue
from rotgauge.conversations import WriteConflictError
from rotgauge.engine.checking import fit_advice
from rotgauge.engine.first_seen import repeated_codes
from rotgauge.engine.guard import ErrorHandler, Guard
from rotgauge.engine.linking import Conversations
from rotgauge.engine.muting import StoredMutes
from rotgauge.engine.pipeline import Pipeline
from rotgauge.engine.prompts import SentenceLister
from rotgauge.engine.records import RecordBuilder, RuleLister
from rotgauge.engine.state import AGENTS_REMEMBERED, Inspection, ParsedRequest, ReplyState
from rotgauge.judge.client import Judge
from rotgauge.model.call import Call, RawResponse
from rotgauge.model.conversation import Archive
from rotgauge.model.log_history import LogRequest
from rotgauge.model.originals import Originals
from rotgauge.model.ports import Gap, SharedStore
from rotgauge.model.record import Remedy, RemedyOutcome, RemedyRecord, Report
from rotgauge.rules import prepare_action_rules
from rotgauge.settings import Settings
from rotgauge.wire.cache import CacheStats

_SCANNED_AHEAD = 8192
"""In a smaller request some checks cannot fire, and the rest scan its text in no time."""
T = TypeVar("T")


class Engine:
    """Analyses turns. `read` may run on any thread; `begin` and `finish` keep state, and must share one thread.

    A fault in a stage goes to `on_error`, and the turn goes on without that stage. With no handler, it is raised.
    """

    def __init__(
        self,
        settings: Settings,
        archive: Archive | None = None,
        on_error: ErrorHandler | None = None,
        judge: Judge | None = None,
        originals: Originals | None = None,
        shared: SharedStore | None = None,
        stored_mutes: StoredMutes = tuple,
        spans: bool = False,
        span_text: bool = False,
        for_pages: bool = True,
    ) -> None:
        """With `shared`, other processes serve the same conversations, and `begin` and `finish` wait for that store.

        With `spans`, a report has what its span needs: with `span_text` and at `full` capture, the new messages too.
        Without `for_pages`, it lacks the layout and the bodies, which take a pass over the whole history.
        """
        self.is_shared = shared is not None
        self._settings = settings
        self._spans, self._span_text = spans, span_text
        self._for_pages = for_pages
        self._guard = Guard(on_error)
        self._reader = wire.Reader(settings.cache_bytes)
        self._catalogue = Catalogue(settings.models)
        self._conversations = Conversations(settings, self._catalogue, archive, shared)
        self._pipeline = Pipeline(settings, self._conversations, judge, originals, on_error, stored_mutes)
        self._rule_lister = RuleLister()
        self._sentence_lister = SentenceLister()
        self._logged_skips: LRUCache[tuple[str, Remedy, str | None], bool] = LRUCache(AGENTS_REMEMBERED)

    def cache_stats(self) -> CacheStats:
        return self._reader.stats

    def treats(self, agent: str) -> bool:
        """Whether this agent's requests must wait for a remedy. One in shadow mode delays nothing."""
        return bool(self._settings.for_agent(agent).live)

    def inspect(self, call: Call, answer: RawResponse | None = None) -> Report | None:
        """Runs all three steps on a recorded call."""
        request = self.read(call)
        inspection = self.begin(request) if request else None
        return self.finish(inspection, answer) if inspection else None

    def knows_most_of(self, call: Call, but: int) -> bool:
        """Whether at most `but` bytes of the body are missing from the message cache, judging by samples."""
        return bool(self._guard("read", self._reader.knows_most_of, call.api, call.body, but))

    def read(self, call: Call, parts: LogRequest | None = None) -> ParsedRequest | None:
        """Parses, counts and scans the messages that are new. None if the body is not a request."""
        return self._guard("read", self._read, call, parts)

    def begin(self, request: ParsedRequest, gap: Gap = Gap.DOUBT) -> Inspection | None:
        """Links the request to its conversation, checks it, and applies remedies. `Gap.WAIT` lets it raise."""
        return self._guard("link", _retry_on_write_conflict, lambda: self._begin(request, gap))

    def finish(self, inspection: Inspection, answer: RawResponse | None) -> Report | None:
        """Checks the reply, saves the conversation, and builds the turn's record."""
        return self._guard("report", self._finish, inspection, answer)

    def _read(self, call: Call, parts: LogRequest | None) -> ParsedRequest | None:
        context = self._reader.request(call.api, call.body, call.path, parts)
        if context is None:
            return None
        context = conversations.from_provider_summary(context)
        if call.may_exceed_sent:
            context = structs.replace(context, provider_edits=True)
        profile = self._catalogue.profile(context.model)
        new = structs.replace(context, messages=conversations.prepare(context, skim=call.skim))
        if not call.skim:
            self._guard("rules", rules.prepare, new)
            self._guard("rules", prepare_action_rules, new)
        size = parts.size if parts else len(call.body)
        if size >= _SCANNED_AHEAD:
            self._guard("check", checks.prepare, new, skim=call.skim)
        return ParsedRequest(
            call, context, conversations.sender_of(call, context), profile, tokens.measure(context, profile), size
        )

    def _begin(self, request: ParsedRequest, gap: Gap) -> Inspection:
        state, call = self._conversations.link(request, gap), request.call
        self._guard.run(self._pipeline.request, state, call.skim)
        return Inspection(
            call=call,
            link=state.link,
            turn=state.turn,
            counted=state.counted,
            findings=state.findings,
            remedies=state.remedies,
            group=state.group,
            body=state.body,
            kept_edits=state.kept_edits,
        )

    def _finish(self, inspection: Inspection, answer: RawResponse | None) -> Report:
        call = inspection.call
        state = ReplyState(
            call=call,
            settings=self._settings.for_agent(call.agent),
            link=inspection.link,
            conversation=inspection.link.conversation,
            turn=inspection.turn,
            counted=inspection.counted,
            findings=inspection.findings,
            remedies=inspection.remedies,
            request_turn=inspection.turn,
        )
        if answer and (reply := self._guard("reply", wire.read_reply, call.api, answer.status, answer.body)):
            state.update_turn(reply=reply)
            self._guard.run(self._pipeline.reply, state, call.skim)
        _retry_on_write_conflict(lambda: self._guard.run(self._pipeline.save, state, call.skim))

        if state.turn.reply:
            self._guard("reply", self._reader.expect, state.turn.reply.messages)

        builder = RecordBuilder(call, state.settings.capture, self._rule_lister)
        turn = state.turn
        self._guard("remedy", fit_advice, state)
        record = builder.record(turn, answer, state.findings, state.first_seen, state.remedies, inspection.group)
        report = Report(
            record=structs.replace(record, remind_flags=state.remind_flags),
            conversation=self._conversations.storable(state.conversation),
            request_body=builder.body(call.body) if self._for_pages else None,
            response_body=builder.body(answer.body if answer and self._for_pages else None),
            repeated=repeated_codes(state.findings, inspection.link.conversation),
            first_skips=self._first_skips(call.agent, state.remedies),
            span=self._guard("report", builder.span, turn, answer, self._span_text) if self._spans else None,
            layout=self._guard("report", builder.layout, turn, state.conversation.called) if self._for_pages else None,
            instructions=self._guard("report", builder.instructions, turn, self._sentence_lister),
        )
        if state.review is None:
            return report
        report = structs.replace(report, reviewed=builder.reviewed(report.record, state.review))
        return report.settled() if report.reviewed and report.reviewed.done() else report

    def _first_skips(self, agent: str, records: tuple[RemedyRecord, ...]) -> tuple[RemedyRecord, ...]:
        """The skipped remedies whose reason has not been logged for this agent yet."""
        first = []
        for record in records:
            key = (agent, record.name, record.reason)
            if record.outcome is RemedyOutcome.SKIPPED and key not in self._logged_skips:
                self._logged_skips[key] = True
                first.append(record)
        return tuple(first)


def _retry_on_write_conflict(step: Callable[[], T]) -> T:
    """Repeats the step if another replica updated the conversation first. The linker limits the repeats."""
    while True:
        with suppress(WriteConflictError):
            return step()
