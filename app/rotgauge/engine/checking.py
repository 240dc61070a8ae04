"""The stages that run the checks, and the remedies for what they find."""

from collections.abc import Iterator, Sequence

from rotgauge import checks, remedies
from rotgauge.engine.guard import ErrorHandler, Guard
from rotgauge.engine.state import ReplyState, RequestState, TurnState
from rotgauge.model.findings import Finding
from rotgauge.model.originals import Originals
from rotgauge.model.record import Group, Remedy
from rotgauge.model.rules import Verdict

_ORDER = {check.code: at for at, check in enumerate(checks.REQUEST_CHECKS)}
_READ_VERDICTS = tuple(check for check in checks.REQUEST_CHECKS if check.verdicts)
_VERDICT_CODES = {check.code for check in _READ_VERDICTS}


class Checks:
    """Runs the checks that are not disabled. A fault in one does not stop the others."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard

    def check_request(self, state: TurnState) -> None:
        state.findings = self._run(checks.REQUEST_CHECKS, state)

    def recheck_request(self, state: ReplyState) -> None:
        """Runs the request's checks again if the reply's stages changed something that those checks read."""
        before, turn = state.request_turn, state.turn
        if before.partial or turn.rulebook is not before.rulebook or turn.compaction is not before.compaction:
            self.check_request(state)
        elif any(ruling.verdict is Verdict.BROKEN for ruling in turn.rulings):
            findings = [finding for finding in state.findings if finding.code not in _VERDICT_CODES]
            findings += self._run(_READ_VERDICTS, state)
            state.findings = tuple(sorted(findings, key=lambda finding: _ORDER[finding.code]))

    def check_reply(self, state: ReplyState) -> None:
        state.findings += self._run(checks.AFTER_REPLY, state)

    def _run(self, listed: Sequence[checks.Check], state: TurnState) -> tuple[Finding, ...]:
        findings: list[Finding] = []
        turn, settings = state.turn, state.settings
        if state.call.skim:
            listed = [check for check in listed if not check.prose]
        # A check is a generator, so its code runs inside `extend`. After a fault, the next round takes the rest.
        runs = iter([check.run(turn, settings) for check in listed if check.code not in settings.disable])
        while self._guard("check", _collect, runs, findings) is None:
            pass
        return tuple(findings)


def _collect(runs: Iterator[Iterator[Finding]], findings: list[Finding]) -> bool:
    for run in runs:
        findings.extend(run)
    return True


class Remedies:
    """Applies the remedies that are on, and records what those in shadow mode would have done."""

    def __init__(self, originals: Originals | None, on_error: ErrorHandler | None) -> None:
        self._originals = originals
        self._on_error = on_error

    def apply(self, state: RequestState) -> None:
        settings = state.settings
        if not settings.remedy and not settings.shadow:
            return
        state.group = remedies.group_of(state.conversation.lot, settings)
        treatment = remedies.treat(
            state.turn,
            state.findings,
            settings,
            state.call.body,
            held_out=state.group is Group.HOLDOUT,
            originals=self._originals,
            signed=state.call.signed,
            on_error=self._on_error,
        )
        state.remedies, state.body, state.kept_edits = treatment.records, treatment.body, treatment.kept_edits


def fit_advice(state: ReplyState) -> None:
    """Takes out of each fix a remedy that is on or cannot act, or names the setting that it lacks."""
    given = state.turn, state.settings, state.remedies
    state.findings = tuple([remedies.fitted(finding, *given) for finding in state.findings])
    state.remind_flags = remedies.flags_for(Remedy.REMIND, *given)
