"""Lists the remedies, and runs those that are on for a turn."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from msgspec import Struct, structs

from rotgauge.model.edits import Plan, Skip
from rotgauge.model.findings import Finding
from rotgauge.model.originals import UNKEPT, Originals
from rotgauge.model.record import Remedy, RemedyOutcome, RemedyRecord
from rotgauge.model.signed import KeptEdit, SignedHistory
from rotgauge.model.turn import Turn
from rotgauge.remedies import cap_images, enforce_format, ledger, mark_failures, remind, trim
from rotgauge.remedies.composing import Composition
from rotgauge.remedies.signed import has_fresh_reminder, kept_edits, lines_given, new_part
from rotgauge.settings import Settings
from rotgauge.wire import Revision

T = TypeVar("T")
OnError = Callable[[str, BaseException], None]

REMEDIES: dict[Remedy, Callable[[Turn, Sequence[Finding], Settings], Plan | Skip | None]] = {
    Remedy.MARK_FAILURES: mark_failures.plan,
    Remedy.TRIM: trim.plan,
    Remedy.CAP_IMAGES: cap_images.plan,
    Remedy.ENFORCE_FORMAT: enforce_format.plan,
    Remedy.LEDGER: ledger.plan,
    Remedy.REMIND: remind.plan,
}
"""In the order in which they edit. Each plans from the client's request, and gives None where it is not called for."""


class Treatment(Struct, frozen=True):
    """The result of a turn's remedies: the edited request, and a record for each remedy."""

    body: bytes | None = None
    """The edited request; None if the client's goes on unchanged."""
    records: tuple[RemedyRecord, ...] = ()
    kept_edits: tuple[KeptEdit, ...] = ()


def treat(
    turn: Turn,
    findings: Sequence[Finding],
    settings: Settings,
    body: bytes,
    *,
    held_out: bool = False,
    originals: Originals | None = UNKEPT,
    signed: SignedHistory | None = None,
    on_error: OnError | None = None,
) -> Treatment:
    """A fault in one remedy goes to `on_error`, and the others go on. With no handler, it is raised.

    With the default `originals` nothing is stored, so the body is only for showing. None means that there is no store.
    With `signed`, the caller puts every edit back on later turns, so a model that signs its history may be edited too.
    """
    acting = frozenset[Remedy]() if held_out else settings.live
    planners = dict(REMEDIES)
    if Remedy.TRIM in acting:
        planners[Remedy.TRIM] = partial(_trim_into, originals)
    if signed and signed.open_from is not None:
        turn = structs.replace(turn, profile=structs.replace(turn.profile, signs_prefix=False))
        planners[Remedy.REMIND] = partial(remind.plan, is_fresh=has_fresh_reminder(turn, signed, settings))
        planners[Remedy.LEDGER] = partial(ledger.plan, given=lines_given(signed))
    plans: dict[Remedy, Plan | Skip] = {}
    for name, planner in planners.items():
        if name not in settings.remedy and name not in settings.shadow:
            continue
        plan = _contained(on_error, planner, turn, findings, settings)
        if signed and settings.signed_edits == "keep":
            plan = new_part(name, plan, signed)
        if plan:
            plans[name] = plan
    live = {name: plan for name, plan in plans.items() if name in acting}
    untouched = Composition(turn, Revision(turn, body))
    edited, results = _composed(untouched, live, on_error)
    if len(live) < len(plans):
        # The rest are tried beside the live ones, on a copy that goes nowhere.
        failed = {name: result for name, result in results.items() if isinstance(result, Skip)}
        results = _composed(untouched, plans | failed, on_error)[1] | results

    def outcome(name: Remedy) -> RemedyOutcome:
        return (
            RemedyOutcome.APPLIED
            if name in live
            else RemedyOutcome.SHADOW
            if name in settings.shadow
            else RemedyOutcome.HELD_OUT
        )

    records = tuple(_record(name, results[name], outcome(name)) for name in plans)
    kept = tuple(edit for name in live for edit in kept_edits(name, results[name], turn)) if signed else ()
    return Treatment(None if edited is untouched else edited.encode(), records, kept)


def _trim_into(
    originals: Originals | None, turn: Turn, findings: Sequence[Finding], settings: Settings
) -> Plan | Skip | None:
    if originals is None:
        return trim.plan(turn, findings, settings) and Skip("there is no store for the originals")
    return trim.plan(turn, findings, settings, originals)


def _composed(
    composition: Composition, plans: Mapping[Remedy, Plan | Skip], on_error: OnError | None
) -> tuple[Composition, dict[Remedy, Plan | Skip]]:
    results: dict[Remedy, Plan | Skip] = {}
    for name, plan in plans.items():
        result = _contained(on_error, composition.plus, plan) if isinstance(plan, Plan) else plan
        if isinstance(result, Skip):
            results[name] = result
        else:
            composition, results[name] = result
    return composition, results


def _contained(on_error: OnError | None, step: Callable[..., T], *arguments: object) -> T | Skip:
    try:
        return step(*arguments)
    except Exception as error:
        if on_error is None:
            raise
        on_error("remedy", error)
        return Skip("an internal error stopped it")


def _record(name: Remedy, result: Plan | Skip, outcome: RemedyOutcome) -> RemedyRecord:
    if isinstance(result, Skip):
        return RemedyRecord(name=name, outcome=RemedyOutcome.SKIPPED, reason=result.reason)
    return RemedyRecord(name=name, outcome=outcome, tokens=result.tokens, edits=result.changes)
