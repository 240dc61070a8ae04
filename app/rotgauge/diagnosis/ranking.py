"""Finds the shape and the onset, and ranks the causes."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from rotgauge.diagnosis.causes import CAUSES, ORDER, CauseRole
from rotgauge.diagnosis.curves import SHORT, grows_with_size, turning_point, unaided
from rotgauge.diagnosis.timeline import Event, RuleTest, Timeline, is_evidence
from rotgauge.model.diagnosis import Shape
from rotgauge.model.findings import Code

_GRACE = 2
"""Replies that may still keep a rule after the loss that ends it, since the model copies its own earlier ones."""
_ROUTINE = 3
"""Once a rule has survived this many cuts of one kind, the next is not blamed for a break that length explains."""
_RECENT = 3
"""Turns. A routine cut further back than this is not taken for the cause of a break that length explains."""
_INCIDENTS = frozenset({Code.BURIED_FACT, Code.UNMARKED_FAILURE, Code.FORMAT_NOT_ENFORCED})
"""Findings that arise on a particular turn, unlike those about size, which last."""


class Explanation(Struct, frozen=True, kw_only=True):
    """A diagnosis before it is put into words: the shape, the onset and the ranked causes."""

    shape: Shape
    onset: int | None = None
    causes: tuple[Code, ...] = ()
    event: Event | None = None
    """What began a step or a loop."""
    rule: str | None = None
    """The id of the broken rule that this is about."""
    first_break: int | None = None


def explanation_of(timeline: Timeline) -> Explanation:
    """Explains a conversation by its broken rules or by its losses, whichever accounts for it better."""
    events = timeline.events_by_turn()
    breaks = _of_breaks(timeline, events) if timeline.names else None
    trouble = _of_events(events)
    if breaks is None:
        return trouble or _of_risks(timeline, events)
    if trouble is None or trouble.event is None:
        return breaks
    if breaks.shape in (Shape.FLAT, Shape.UNKNOWN) and is_evidence(trouble.event.finding):
        return trouble
    # A certain loss is where the run went wrong, even if the rules outlasted it.
    return trouble if trouble.event.role is CauseRole.LOSS and trouble.event.turn < (breaks.onset or 0) else breaks


def by_contrast(tests: Sequence[RuleTest], gradual: bool, fresh: Iterable[Code] = ()) -> tuple[Code, ...]:
    """Ranks causes by how much more often broken replies had them than kept ones.

    `fresh` has the codes that first appeared with the first break.
    """
    broken = [test for test in tests if not test.kept]
    kept = [test for test in tests if test.kept]
    scores: dict[Code, float] = {}
    for code in {code for test in broken for code in test.codes}:
        if CAUSES[code].role is not CauseRole.SIZE or gradual:
            # What both sides had may still add to the load, so it is marked down and not ruled out.
            scores[code] = _share(broken, code) - _share(kept, code) / 2
    for code in fresh:
        if CAUSES[code].role is not CauseRole.SIZE or gradual:
            # Length is the explanation of last resort, so what happened just then outranks it.
            scores[code] = 2 if code in _INCIDENTS else max(scores.get(code, 0), 1)
    # Cuts and failures stay in the history long after they mattered.
    lingering = [code for code in scores if CAUSES[code].role is CauseRole.CUT or code is Code.UNMARKED_FAILURE]
    for code in set(lingering) - set(fresh):
        del scores[code]
    if gradual:
        scores[Code.INSTRUCTION_DILUTION] = 1
    return tuple(sorted(scores, key=lambda code: (-scores[code], CAUSES[code].role is CauseRole.CUT, ORDER[code])))


def _share(tests: Sequence[RuleTest], code: Code) -> float:
    return sum(code in test.codes for test in tests) / len(tests) if tests else 0


def _of_breaks(timeline: Timeline, events: Sequence[Event]) -> Explanation:
    """Explains the most informative broken rule: one that used to hold, and then the most often broken."""

    def weight(rule: str) -> tuple[bool, int]:
        tests = timeline.tests[rule]
        return any(test.kept for test in tests), sum(not test.kept for test in tests)

    rule = max(timeline.names, key=weight)
    tests = sorted(unaided(timeline.tests[rule]), key=lambda test: test.turn)
    if all(test.kept for test in tests):
        return _of_risks(timeline, events)
    events = [event for event in events if is_evidence(event.finding)]
    point = turning_point(tests)
    first = tests[point]
    kept = [test.turn for test in tests[:point] if test.kept]
    gradual = grows_with_size(tests)
    fresh = [event for event in events if (kept[-1] if kept else 1) < event.turn <= first.turn]
    # A break itself raises findings about size to warnings, so those are no evidence of its cause.
    standing = next((test.codes - _INCIDENTS for test in reversed(tests[:point]) if test.kept), frozenset())
    signs = [event.code for event in fresh if event.code not in standing]
    ranked = by_contrast(tests, gradual, signs)

    if triggers := _triggers(events, fresh, kept, first.turn, gradual):
        event = triggers[0]
        causes = _joined([trigger.code for trigger in triggers], _beside(event, events), ranked)
        shape = Shape.LOOP if event.role is CauseRole.LOOP else Shape.STEP
        return Explanation(shape=shape, onset=event.turn, causes=causes, event=event, rule=rule, first_break=first.turn)

    shape = Shape.GRADUAL if gradual else Shape.FLAT
    if not gradual:
        first = next(test for test in tests if not test.kept)
        far = all(Code.INSTRUCTION_DILUTION in test.codes and test.size >= SHORT for test in tests)
        if far and not any(test.kept for test in tests):
            # Never tested in a short context, so length can be neither blamed nor cleared.
            shape, ranked = Shape.UNKNOWN, by_contrast(tests, True)
    return Explanation(shape=shape, onset=first.turn, causes=ranked, rule=rule, first_break=first.turn)


def _triggers(
    events: Sequence[Event], fresh: Sequence[Event], kept: Sequence[int], broken: int, gradual: bool
) -> list[Event]:
    """The events that can have begun the breaks, the likeliest first."""
    strong = (CauseRole.LOSS, CauseRole.DISRUPTION, CauseRole.LOOP)
    found = [event for event in fresh if event.role in strong and event.warns]
    if found:
        return sorted(found, key=lambda event: (event.role is not CauseRole.LOSS, -event.turn, ORDER[event.code]))
    if not kept:
        return []
    for event in reversed(fresh):
        outlived = sum(other.code is event.code and other.turn <= kept[-1] for other in events)
        telling = outlived < _ROUTINE and (broken - event.turn < _RECENT or event.code is Code.HISTORY_COMPACTED)
        if event.role is CauseRole.CUT and (telling or not gradual):
            found.append(event)
    since = kept[-_GRACE - 1] if len(kept) > _GRACE else kept[0]
    lagging = [
        event
        for event in reversed(events)
        if since < event.turn <= kept[-1] and (event.role is CauseRole.LOSS or event.code is Code.INSTRUCTION_CONFLICT)
    ]
    failures = [event for event in reversed(fresh) if event.code is Code.UNMARKED_FAILURE and not gradual]
    return sorted(found, key=lambda event: ORDER[event.code]) + lagging + failures


def _of_events(events: Sequence[Event]) -> Explanation | None:
    """Explains a conversation by a loss, a conflict or a loop alone. A conflict on turn 1 is not a change."""
    troubles = [
        event
        for event in events
        if event.warns
        and event.role in (CauseRole.LOSS, CauseRole.DISRUPTION, CauseRole.LOOP)
        and not (event.code is Code.INSTRUCTION_CONFLICT and event.turn == 1)
    ]
    if not troubles:
        return None
    event = min(
        troubles, key=lambda e: (e.role is not CauseRole.LOSS, e.code is Code.REQUEST_FAILED, e.turn, ORDER[e.code])
    )
    causes = _joined([event.code], _beside(event, events), [other.code for other in troubles])
    return Explanation(
        shape=Shape.LOOP if event.role is CauseRole.LOOP else Shape.STEP, onset=event.turn, causes=causes, event=event
    )


def _beside(event: Event, events: Sequence[Event]) -> list[Code]:
    """The codes of the other events on the same turn."""
    codes = {
        other.code
        for other in events
        if other.turn == event.turn and other.role is not CauseRole.SIZE and is_evidence(other.finding)
    }
    return sorted(codes, key=ORDER.__getitem__)


def _of_risks(timeline: Timeline, events: Sequence[Event]) -> Explanation:
    """Lists the risks of a conversation in which nothing went wrong. If rules were tested, only warnings count."""
    risks = [event for event in events if event.warns or not timeline.tests]
    risks.sort(
        key=lambda event: (
            not event.warns,
            event.role is not CauseRole.SIZE,
            event.code in _INCIDENTS,
            ORDER[event.code],
        )
    )
    return Explanation(shape=Shape.HEALTHY if timeline.tests else Shape.UNKNOWN, causes=_joined(e.code for e in risks))


def _joined(*lists: Iterable[Code]) -> tuple[Code, ...]:
    return tuple(dict.fromkeys(code for codes in lists for code in codes))
