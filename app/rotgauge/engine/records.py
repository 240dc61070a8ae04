"""Builds a turn's record for the store, the metrics and the log, with only the text that the capture level allows."""

import re
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from functools import cached_property

from cachetools import LRUCache
from msgspec import structs

from rotgauge import privacy
from rotgauge.conversations.sender import client_id_of
from rotgauge.engine import layouts, prompts, spans
from rotgauge.engine.first_seen import FirstSeen
from rotgauge.model.call import Call, RawResponse
from rotgauge.model.findings import Code, Evidence, Finding
from rotgauge.model.hashing import combine
from rotgauge.model.images import Sign
from rotgauge.model.layout import short
from rotgauge.model.ledger import Topic
from rotgauge.model.mutes import MutedFinding
from rotgauge.model.prompt import Sentence
from rotgauge.model.record import MOST_IMAGE_IDS, Capture, FindingRecord, Group, RemedyRecord, RuleRecord, TurnRecord
from rotgauge.model.rules import UNTESTED_KINDS, Origin, Rule, Verdict
from rotgauge.model.span import SpanDetails
from rotgauge.model.turn import Turn

MOST_UNCHECKED = 30
_MOST_LEFT_OUT = 500
_LISTED_EVERY = 100
_REMEMBERED = 4096


class RuleLister:
    """Chooses the rules that a record lists, and caches their masked text between turns."""

    def __init__(self) -> None:
        self._masked: LRUCache[Hashable, dict[str, str | None]] = LRUCache(32)
        self._turns: LRUCache[int, int] = LRUCache(_REMEMBERED)

    def of(self, turn: Turn, quote: Callable[[str], str | None], cache_key: Hashable) -> tuple[RuleRecord, ...]:
        """Every tested rule, and the most important untested ones. `cache_key` covers all that `quote` depends on."""
        rules: Sequence[Rule] = turn.rulebook.rules
        if not rules:
            return ()
        untested = Verdict.UNCHECKED
        verdicts = {ruling.rule.id: ruling.verdict for ruling in turn.rulings if ruling.verdict is not untested}
        if len(rules) - len(verdicts) > MOST_UNCHECKED:
            rest = sorted((rule for rule in rules if rule.id not in verdicts), key=_priority)
            # One sentence can give many rules of a kind, whose records would all be alike.
            distinct: dict[tuple[str, str], int] = {}
            for rule in rest:
                if len(distinct) == MOST_UNCHECKED:
                    break
                distinct.setdefault((rule.kind, rule.text), rule.id)
            listed = {*verdicts, *distinct.values()}
            rules = [rule for rule in rules if rule.id in listed]
        reasons = {ruling.rule.id: ruling.detail for ruling in turn.rulings}
        end = turn.entries[-1].start + turn.entries[-1].tokens if turn.entries else 0
        texts = self._masked.get(cache_key)
        if texts is None or len(texts) > _REMEMBERED:
            texts = self._masked[cache_key] = {}
        return tuple(
            RuleRecord(
                kind=rule.kind,
                text=texts[rule.text] if rule.text in texts else texts.setdefault(rule.text, quote(rule.text)),
                layer=rule.layer,
                item=rule.item,
                verdict=verdicts.get(rule.id, untested),
                id=f"{rule.id:016x}",
                distance=max(end - rule.position, 0) if rule.id in verdicts else None,
                restated=rule.restated,
                name=rule.name,
                origin=rule.origin,
                reader=rule.reader,
                muted=rule.id in turn.muted_rules,
                why=None if rule.id in verdicts else rule.why_untested or reasons.get(rule.id) or "there is no reply",
                untestable=rule.id not in verdicts and not rule.is_tested,
            )
            for rule in rules
        )

    def left_out(
        self, turn: Turn, listed: Sequence[RuleRecord], quote: Callable[[str], str | None]
    ) -> tuple[RuleRecord, ...]:
        """The user's rules that `listed` lacks, on the first of every `_LISTED_EVERY` turns that have these rules."""
        if len(listed) == len(turn.rulebook.rules):
            return ()
        users = [rule for rule in turn.rulebook.rules if rule.origin is not Origin.CLIENT and rule.standing]
        key = hash((turn.agent, *[rule.id for rule in users]))
        self._turns[key] = count = self._turns.get(key, -1) + 1
        if count % _LISTED_EVERY:
            return ()
        shown = {rule.id for rule in listed}
        reasons = {ruling.rule.id: ruling.detail for ruling in turn.rulings}
        rest = {(rule.text, rule.is_tested): rule for rule in users if f"{rule.id:016x}" not in shown}
        return tuple(
            RuleRecord(
                kind=rule.kind,
                text=quote(rule.text),
                layer=rule.layer,
                item=rule.item,
                verdict=Verdict.UNCHECKED,
                id=f"{rule.id:016x}",
                name=rule.name,
                origin=rule.origin,
                why=rule.why_untested or reasons.get(rule.id) or "there is no reply",
                untestable=not rule.is_tested,
            )
            for rule in list(rest.values())[:_MOST_LEFT_OUT]
        )


def _priority(rule: Rule) -> int:
    if rule.origin is Origin.CLIENT:
        return 5
    if rule.overruled or rule.origin is Origin.DECLARED:
        return 0
    return 1 + rule.conditional + 2 * (rule.kind in UNTESTED_KINDS)


def _images_missing(turn: Turn) -> int | None:
    now, before = turn.images, turn.previous.images if turn.previous else None
    if now.loss is None or now.loss.sign is not Sign.HEADER or before is None:
        return None
    return (now.total or 0) - (before.total or 0) - now.came


QUOTE_LENGTH = 200
TITLE_LENGTH = 100
_TAG = re.compile(r"(?m)^\s*<[a-z][\w-]*>|</[a-z][\w-]*>")
"""Markup around a task, as `<task>`."""
_NAME_LENGTH = 200


class RecordBuilder:
    """Builds one turn's record, bodies and layout. It masks secrets in all text that leaves the engine."""

    def __init__(self, call: Call, capture: Capture, listing: RuleLister) -> None:
        self._listing = listing
        self._call = call
        self._capture = capture

    @cached_property
    def _secrets(self) -> tuple[str, ...]:
        return privacy.secrets_of(self._call)

    def body(self, body: bytes | None) -> bytes | None:
        return privacy.mask_body(body, self._secrets) if body and self._capture is Capture.FULL else None

    def layout(self, turn: Turn, called: tuple[int, ...]) -> bytes:
        return layouts.pack(turn, called, self._capture, self._secrets)

    def instructions(self, turn: Turn, lister: prompts.SentenceLister) -> tuple[Sentence, ...]:
        return lister.of(turn, self._capture, self._secrets, self._quote)

    def span(self, turn: Turn, answer: RawResponse | None, with_text: bool) -> SpanDetails:
        return spans.details_of(self._call, turn, answer, self._masked, with_text and self._capture is Capture.FULL)

    def record(
        self,
        turn: Turn,
        answer: RawResponse | None,
        findings: Sequence[Finding],
        first_seen: FirstSeen,
        remedies: tuple[RemedyRecord, ...],
        group: Group | None,
    ) -> TurnRecord:
        cache_key = combine(self._capture, *self._secrets)
        rules = self._listing.of(turn, self._quote, cache_key)
        users = [
            own for own in turn.rulebook.rules if own.origin is not Origin.CLIENT and (own.standing or own.is_tested)
        ]
        dated = sorted(zip(findings, first_seen.since, strict=True), key=lambda pair: -pair[0].severity.rank)
        return TurnRecord(
            id=turn.id,
            conversation=turn.conversation,
            turn=turn.number,
            source=self._call.source,
            time=self._call.at,
            agent=self._masked(turn.agent)[:_NAME_LENGTH],
            protocol=turn.context.api,
            model=self._masked(turn.context.model)[:_NAME_LENGTH],
            partial=turn.partial,
            unlinked=turn.unlinked,
            skimmed=self._call.skim,
            step=turn.change.step,
            status=answer.status if answer else None,
            tokens=turn.tokens,
            budget=turn.budget,
            images=len(turn.images.ids),
            image_ids=tuple(f"{short(image):08x}" for image in turn.images.ids[-MOST_IMAGE_IDS:]),
            findings=tuple(self._finding(finding, since, turn.number) for finding, since in dated),
            rules=rules,
            rules_omitted=len(turn.rulebook.rules) - len(rules),
            instructions=len({rule.text for rule in users}),
            testable=len({rule.text for rule in users if rule.is_tested}),
            remedies=remedies,
            group=group,
            truncations=first_seen.events,
            cost=turn.cost,
            prompt_version=prompts.version_of(turn),
            usage=turn.reply.usage if turn.reply and turn.reply.usage.input else None,
            more_rules=self._listing.left_out(turn, rules, self._quote),
            title=self._title(turn),
            client_id=self._quote(client_id_of(self._call, turn.context)),
            trace_id=spans.trace_id_of(self._call),
            images_missing=_images_missing(turn),
            images_late=turn.images.loss is not None and turn.images.loss.sign is Sign.LATE,
        )

    def _title(self, turn: Turn) -> str | None:
        """The ledger's text is already masked."""
        task = next((note.text for note in turn.ledger.notes if note.topic is Topic.TASK), None)
        if task is None or self._capture is Capture.METRICS:
            return None
        words = " ".join(_TAG.sub(" ", task[: 5 * TITLE_LENGTH]).split())
        return (words if len(words) <= TITLE_LENGTH else words[: TITLE_LENGTH - 1].rstrip() + "…") or None

    def reviewed(self, record: TurnRecord, review: Future[tuple[Finding, ...] | None]) -> Future[TurnRecord]:
        """The record with the judge's findings, once they have come. Each is about this turn alone, and so is new."""
        amended: Future[TurnRecord] = Future()

        def amend(done: Future[tuple[Finding, ...] | None]) -> None:
            findings = list(record.findings)
            try:
                findings += (self._finding(found, record.turn, record.turn) for found in done.result() or ())
                findings.sort(key=lambda finding: -finding.severity.rank)
            finally:  # later reports wait for this one
                amended.set_result(structs.replace(record, findings=tuple(findings)))

        review.add_done_callback(amend)
        return amended

    def _finding(self, finding: Finding, since: int, number: int) -> FindingRecord:
        return FindingRecord(
            code=finding.code,
            severity=finding.severity,
            new=since == number,
            since=since,
            message=self._masked(finding.message),
            evidence=tuple(Evidence(one.item, self._quote(one.quote), one.turn) for one in finding.evidence),
            fix=finding.fix,
            rule=f"{finding.subject:016x}" if finding.code is Code.RULE_BROKEN and not finding.judged else None,
            muted=isinstance(finding, MutedFinding),
            mute_reason=finding.reason if isinstance(finding, MutedFinding) else None,
            usd=finding.usd,
            judged=finding.judged,
        )

    def _masked(self, text: str) -> str:
        return privacy.mask(text, self._secrets)

    def _quote(self, text: str | None) -> str | None:
        if text is None or self._capture is Capture.METRICS:
            return None
        # Masking comes before the cut, since half a key matches no pattern.
        text = self._masked(text[: 20 * QUOTE_LENGTH]).strip()
        return text if len(text) <= QUOTE_LENGTH else text[: QUOTE_LENGTH - 1] + "…"
