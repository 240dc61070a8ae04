"""The three steps of a turn."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from cachetools import LRUCache
from msgspec import structs

from rotgauge import checks, conversations, remedies, rules, tokens, wire
from rotgauge.catalogue import Catalogue
from rotgauge.conversations import Linker, Rewrite, SharedLinker, WriteConflictError
from rotgauge.conversations.images import follow
from rotgauge.engine.active_rules import ActiveRules
from rotgauge.engine.first_seen import FirstSeen, novelty
from rotgauge.engine.guard import ErrorHandler, Guard
from rotgauge.engine.layouts import tools_called
from rotgauge.engine.records import RecordBuilder, RuleLister
from rotgauge.engine.steps import Inspection, ParsedRequest
from rotgauge.engine.tallies import is_slipping, tallied
from rotgauge.model.call import Call, RawResponse
from rotgauge.model.conversation import Archive, Conversation, RuleTally
from rotgauge.model.findings import Code, Finding
from rotgauge.model.images import ImageTrail
from rotgauge.model.originals import Originals
from rotgauge.model.ports import Judge, SharedStore
from rotgauge.model.record import Capture, Group, Remedy, RemedyOutcome, RemedyRecord, Report
from rotgauge.model.reply import Reply
from rotgauge.model.rules import Verdict
from rotgauge.model.turn import Change, Step, Turn
from rotgauge.settings import Settings

_AGENTS_REMEMBERED = 1000
_SCANNED_AHEAD = 8192
"""In a smaller request some checks cannot fire, and the rest scan its text in no time."""
T = TypeVar("T")


class Engine:
    """`read` may run on any thread. `begin` and `finish` keep state, and belong to one.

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
    ) -> None:
        """With `shared`, other processes serve the same conversations, and `begin` and `finish` wait for it."""
        self.is_shared = shared is not None
        self._originals = originals
        self._on_error = on_error
        self._guard = Guard(on_error)
        self._standing = ActiveRules(settings, judge, self._guard)
        self._listing = RuleLister()
        self._settings = settings
        self._reader = wire.Reader(settings.cache_bytes)
        self._catalogue = Catalogue(settings.models)
        room = settings.cache_bytes // 5
        self._linker = SharedLinker(archive, room, shared, self._storable) if shared else Linker(archive, room)
        self._image_limits: LRUCache[str, int] = LRUCache(_AGENTS_REMEMBERED)
        self._pools: LRUCache[tuple[str, str], dict[int, RuleTally]] = LRUCache(_AGENTS_REMEMBERED)
        self._logged_skips: LRUCache[tuple[str, Remedy, str | None], bool] = LRUCache(_AGENTS_REMEMBERED)

    def treats(self, agent: str) -> bool:
        """A request must wait for its remedies. None waits for one in shadow mode."""
        return bool(self._settings.for_agent(agent).live)

    def inspect(self, call: Call, answer: RawResponse | None = None) -> Report | None:
        reading = self.read(call)
        inspection = self.begin(reading) if reading else None
        return self.finish(inspection, answer) if inspection else None

    def knows_most_of(self, call: Call, but: int) -> bool:
        """Whether `read` would meet at most `but` bytes that are new. It costs one hash of the body."""
        return bool(self._guard("read", self._reader.knows_most_of, call.api, call.body, but))

    def read(self, call: Call) -> ParsedRequest | None:
        """All the work that grows with new text. None if the body is not a request."""
        return self._guard("read", self._read, call)

    def begin(self, reading: ParsedRequest) -> Inspection | None:
        return self._guard("link", _retry_on_write_conflict, lambda: self._begin(reading))

    def finish(self, inspection: Inspection, answer: RawResponse | None) -> Report | None:
        return self._guard("report", self._finish, inspection, answer)

    def _read(self, call: Call) -> ParsedRequest | None:
        context = self._reader.request(call.api, call.body)
        if context is None:
            return None
        profile = self._catalogue.profile(context.model)
        new = structs.replace(context, messages=conversations.prepare(context))
        self._guard("rules", rules.prepare, new)
        if len(call.body) >= _SCANNED_AHEAD:
            self._guard("check", checks.prepare, new)
        return ParsedRequest(
            call, context, conversations.sender_of(call, context), profile, tokens.measure(context, profile)
        )

    def _begin(self, reading: ParsedRequest) -> Inspection:
        call, profile = reading.call, reading.profile
        settings = self._settings.for_agent(call.agent)
        link = self._linker.link(call.id, reading.context, reading.sender)
        if settings.holdout and link.conversation.lot is None:
            lot = remedies.draw(call.agent, link.conversation.label, link.context)
            link = structs.replace(link, conversation=structs.replace(link.conversation, lot=lot))
        context, previous = link.context, link.conversation.before
        measure = tokens.measure(context, profile) if context.held else reading.measure
        size = tokens.corrected(measure.tokens, link.conversation.correction, profile)
        trail = previous.images if previous else None
        # As after a rewind, what has gone since the last turn that is known was not lost on this one.
        change = Change(Step.BRANCHED, link.change.first_new) if link.after_gap else link.change
        images = self._guard("images", follow, trail, measure.entries, change, reading.sender.images_total)
        images = images or ImageTrail()
        rewrite = self._guard("link", conversations.rewrite_of, link, measure.entries, settings) or Rewrite()
        book, ledger = self._standing.of(call, link, measure.entries, rewrite.compaction, settings)
        conversation = self._linker.open(
            link, measure.tokens.estimated, size.estimated, images, rewrite.outline, ledger
        )
        if self.is_shared and trail and trail.shown_limit and not link.partial:
            self._image_limits[call.agent] = trail.shown_limit  # another process may have seen it
        turn = Turn(
            id=call.id,
            conversation=conversation.id,
            number=conversation.last.number,
            agent=call.agent,
            context=context,
            entries=measure.entries,
            tokens=size,
            request_bytes=len(call.body),
            profile=profile,
            budget=self._catalogue.budget(context.model, settings),
            upstream_host=call.upstream_host,
            partial=link.partial,
            previous=previous,
            change=link.change,
            compaction=rewrite.compaction,
            was_compacted=rewrite.outline.compacted_at > 0,
            prefix_edit=rewrite.edit,
            edited_at=rewrite.outline.edited_at,
            ledger=ledger,
            sizes=conversation.sizes,
            images=images,
            agent_image_limit=self._image_limits.get(call.agent),
            rulebook=book,
            tallies=conversation.rules,
            pooled=self._pools.get((call.agent, profile.name), {}),
            slipping=conversation.slipping,
        )
        if images.shown_limit and not link.partial:
            self._image_limits[call.agent] = images.shown_limit
        findings = self._check(checks.REQUEST_CHECKS, turn, settings)
        inspection = Inspection(call=call, link=link, turn=turn, counted=measure.tokens.estimated, findings=findings)
        return self._treated(inspection, settings) if settings.remedy or settings.shadow else inspection

    def _treated(self, inspection: Inspection, settings: Settings) -> Inspection:
        group = remedies.group_of(inspection.link.conversation.lot, settings)
        treatment = self._guard(
            "remedy",
            remedies.treat,
            inspection.turn,
            inspection.findings,
            settings,
            inspection.call.body,
            held_out=group is Group.HOLDOUT,
            originals=self._originals,
            on_error=self._on_error,
        )
        treatment = treatment or remedies.Treatment()
        return structs.replace(inspection, remedies=treatment.records, group=group, body=treatment.body)

    def _finish(self, inspection: Inspection, answer: RawResponse | None) -> Report:
        call, turn, findings = inspection.call, inspection.turn, inspection.findings
        settings = self._settings.for_agent(call.agent)
        reply = self._guard("reply", wire.read_reply, call.api, answer.status, answer.body) if answer else None
        if reply:
            turn = self._with_reply(inspection, reply)
            # The judge may have answered while the model did.
            book = self._standing.judged(turn.rulebook, turn.entries, call, settings)
            if has_news := book is not turn.rulebook:
                turn = structs.replace(turn, rulebook=book)
            if cleared := self._guard("link", conversations.cleared_by_provider, turn, reply, settings):
                turn, has_news = structs.replace(turn, compaction=cleared), True
            if has_news or inspection.turn.partial or any(r.verdict is Verdict.BROKEN for r in turn.rulings):
                findings = self._check(checks.REQUEST_CHECKS, turn, settings)
            findings += self._check(checks.REPLY_CHECKS, turn, settings)

        conversation, news = _retry_on_write_conflict(lambda: self._close(inspection, turn, findings, settings))
        pool = (call.agent, turn.profile.name)
        self._pools[pool] = tallied(self._pools.get(pool, {}), turn)

        scribe = RecordBuilder(call, settings.capture, self._listing)
        return Report(
            record=scribe.record(turn, answer, findings, news, inspection.remedies, inspection.group),
            conversation=self._storable(conversation),
            request_body=scribe.body(call.body),
            response_body=scribe.body(answer.body if answer else None),
            repeated=frozenset(map(Code, inspection.link.conversation.last.codes)),
            first_skips=self._first_skips(call.agent, inspection.remedies),
            layout=self._guard("report", scribe.layout, turn, conversation.called),
        )

    def _close(
        self, inspection: Inspection, turn: Turn, findings: tuple[Finding, ...], settings: Settings
    ) -> tuple[Conversation, FirstSeen]:
        """An event is new for whoever first files it with its conversation."""
        link, reply = inspection.link, turn.reply
        repeated = link.conversation.last.codes
        codes = tuple(dict.fromkeys([*repeated, *(finding.code.value for finding in findings)]))
        conversation = self._linker.close(link, reply, codes, whole=not turn.partial)
        news = novelty(findings, turn.number, conversation, repeated)
        correction = conversation.correction
        if reply and not turn.partial and Code.UPSTREAM_TRUNCATED not in codes:
            counted = inspection.counted + turn.added_tokens
            correction = tokens.learn(correction, counted, turn.context, reply, turn.profile)
        conversation = structs.replace(
            conversation,
            occurrences=news.occurrences,
            truncations=news.truncations,
            rules=tallied(conversation.rules, turn),
            slipping=is_slipping(turn, conversation.slipping),
            correction=correction,
            called=tools_called(conversation.called, turn),
            ledger=self._standing.after_reply(inspection.call, link, conversation.ledger, reply, settings),
        )
        self._linker.keep(conversation)
        return conversation, news

    def _storable(self, conversation: Conversation) -> Conversation:
        if self._settings.for_agent(conversation.agent).capture is not Capture.METRICS:
            return conversation
        return structs.replace(conversation, ledger=conversation.ledger.without_text())

    def _with_reply(self, inspection: Inspection, reply: Reply) -> Turn:
        turn, reported = inspection.turn, reply.usage.input
        # A stored conversation may have been empty when it was first seen, which only its usage can show.
        began_here = turn.number == 1 and turn.context.previous_response is None and not inspection.link.after_gap
        nothing_hidden = began_here and reported is not None and reported <= 1.1 * inspection.counted + 10
        return structs.replace(
            turn,
            reply=reply,
            partial=turn.partial and not nothing_hidden,
            tokens=structs.replace(turn.tokens, reported=reported),
            added_tokens=sum(
                record.tokens for record in inspection.remedies if record.outcome is RemedyOutcome.APPLIED
            ),
            rulings=self._guard("rules", rules.verify, turn.rulebook, reply, turn.context) or (),
        )

    def _check(self, listed: Sequence[checks.Check], turn: Turn, settings: Settings) -> tuple[Finding, ...]:
        findings: list[Finding] = []
        disabled = settings.disable
        # A check is a generator, so its code runs inside `extend`. After a fault, the next round takes the rest.
        runs = iter([check.run(turn, settings) for check in listed if check.code not in disabled])
        while self._guard("check", _drained, runs, findings) is None:
            pass
        return tuple(findings)

    def _first_skips(self, agent: str, records: tuple[RemedyRecord, ...]) -> tuple[RemedyRecord, ...]:
        first = []
        for record in records:
            key = (agent, record.name, record.reason)
            if record.outcome is RemedyOutcome.SKIPPED and key not in self._logged_skips:
                self._logged_skips[key] = True
                first.append(record)
        return tuple(first)


def _drained(runs: Iterator[Iterator[Finding]], findings: list[Finding]) -> bool:
    for run in runs:
        findings.extend(run)
    return True


def _retry_on_write_conflict(step: Callable[[], T]) -> T:
    """The linker gives way only a few times in a row."""
    while True:
        with suppress(WriteConflictError):
            return step()
