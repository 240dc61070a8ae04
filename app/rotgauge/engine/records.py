"""Writes a turn down, with no more of its text than the capture level allows."""

from collections.abc import Sequence
from functools import cached_property

from rotgauge import privacy
from rotgauge.engine import layouts
from rotgauge.engine.listing import Listing
from rotgauge.engine.novelty import Novelty
from rotgauge.model.call import Answer, Call
from rotgauge.model.findings import Evidence, Finding
from rotgauge.model.hashing import combine
from rotgauge.model.layout import short
from rotgauge.model.record import MOST_IMAGE_IDS, Capture, FindingRecord, Group, RemedyRecord, TurnRecord
from rotgauge.model.turn import Turn

QUOTE_LENGTH = 200
_NAME_LENGTH = 200


class Scribe:
    """All text that leaves the engine passes through here."""

    def __init__(self, call: Call, capture: Capture, listing: Listing) -> None:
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

    def record(
        self,
        turn: Turn,
        answer: Answer | None,
        findings: Sequence[Finding],
        novelty: Novelty,
        remedies: tuple[RemedyRecord, ...],
        group: Group | None,
    ) -> TurnRecord:
        manner = combine(self._capture, *self._secrets)
        rules = self._listing.of(turn, self._quote, manner)
        dated = sorted(zip(findings, novelty.since, strict=True), key=lambda pair: -pair[0].severity.rank)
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
            step=turn.change.step,
            status=answer.status if answer else None,
            tokens=turn.tokens,
            budget=turn.budget,
            images=len(turn.images.ids),
            image_ids=tuple(f"{short(image):08x}" for image in turn.images.ids[-MOST_IMAGE_IDS:]),
            findings=tuple(self._finding(finding, since, turn.number) for finding, since in dated),
            rules=rules,
            rules_omitted=len(turn.rulebook.rules) - len(rules),
            remedies=remedies,
            group=group,
            truncations=novelty.events,
        )

    def _finding(self, finding: Finding, since: int, number: int) -> FindingRecord:
        return FindingRecord(
            code=finding.code,
            severity=finding.severity,
            new=since == number,
            since=since,
            message=self._masked(finding.message),
            evidence=tuple(Evidence(one.item, self._quote(one.quote), one.turn) for one in finding.evidence),
            fix=finding.fix,
        )

    def _masked(self, text: str) -> str:
        return privacy.mask(text, self._secrets)

    def _quote(self, text: str | None) -> str | None:
        if text is None or self._capture is Capture.METRICS:
            return None
        # Masking comes before the cut, since half a key matches no pattern.
        text = self._masked(text[: 20 * QUOTE_LENGTH]).strip()
        return text if len(text) <= QUOTE_LENGTH else text[: QUOTE_LENGTH - 1] + "…"
