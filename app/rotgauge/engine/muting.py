"""The stages that apply mutes. A muted finding becomes `info`, and its losses of context are not counted."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future

from msgspec import structs

from rotgauge import privacy
from rotgauge.engine.state import ReplyState, TurnState
from rotgauge.model.findings import Code, Finding, Severity
from rotgauge.model.mutes import Mute, MutedFinding
from rotgauge.model.rules import Rule
from rotgauge.settings import Settings

StoredMutes = Callable[[], Sequence[Mute]]
"""Gives the mutes that were made on the pages or through the API. It must answer from memory."""

_SEARCHED = 4000
"""Characters of each piece of evidence."""


class Mutes:
    """The mutes of the settings and of the store."""

    def __init__(self, settings: Settings, stored: StoredMutes) -> None:
        self._configured = [table.as_mute() for table in settings.mute]
        self._stored = stored

    def mark_rules(self, state: ReplyState) -> None:
        """Notes the rules whose verdicts on this reply are muted, so that they raise no other warning either."""
        if mutes := [mute for mute in self._in_force(state) if mute.code is Code.RULE_BROKEN]:
            rulings = state.turn.rulings
            muted = (r.rule.id for r in rulings if _first_match(mutes, state, (r.rule.text, r.quote), r.rule))
            state.update_turn(muted_rules=frozenset(muted))

    def lower_findings(self, state: TurnState) -> None:
        if mutes := self._in_force(state):
            state.findings = tuple(_lowered(finding, mutes, state) for finding in state.findings)

    def lower_review(self, state: ReplyState) -> None:
        """Does the same for the judge's findings, which arrive later."""
        if state.review is None or not (mutes := self._in_force(state)):
            return
        lowered: Future[tuple[Finding, ...] | None] = Future()

        def pass_on(review: Future[tuple[Finding, ...] | None]) -> None:
            found = None if review.cancelled() or review.exception() else review.result()
            lowered.set_result(found and tuple(_lowered(finding, mutes, state) for finding in found))

        review, state.review = state.review, lowered
        review.add_done_callback(pass_on)

    def _in_force(self, state: TurnState) -> list[Mute]:
        # By the clock and not the turn's time, so that a mute also ends for an old log that CI checks again.
        mutes = (*self._configured, *self._stored())
        return [mute for mute in mutes if mute.agent in (None, state.turn.agent) and not mute.has_ended(time.time())]


def _lowered(finding: Finding, mutes: Sequence[Mute], state: TurnState) -> Finding:
    own = [mute for mute in mutes if mute.code is finding.code]
    if not own or isinstance(finding, MutedFinding):
        return finding
    rule = next((ruling.rule for ruling in state.turn.rulings if ruling.rule.id == finding.subject), None)
    mute = _first_match(own, state, (evidence.quote for evidence in finding.evidence), rule)
    if mute is None:
        return finding
    lowered = structs.replace(finding, severity=Severity.INFO, truncations=())
    return MutedFinding(**structs.asdict(lowered), reason=mute.reason)


def _first_match(
    mutes: Sequence[Mute], state: TurnState, quotes: Iterable[str | None], rule: Rule | None
) -> Mute | None:
    # Masked, as users see the evidence that they quote.
    secrets = privacy.secrets_of(state.call)
    masked = [privacy.mask(quote[:_SEARCHED], secrets) for quote in quotes if quote]
    names = (f"{rule.id:016x}", rule.name) if rule else ()
    return next((mute for mute in mutes if mute.matches(masked, names)), None)
