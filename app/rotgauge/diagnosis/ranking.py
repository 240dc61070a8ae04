"""Finds the shape and the onset, and ranks the causes.

A certain loss, such as `upstream-truncated` or a `compaction-loss` warning, is always a step. A routine event, such as
`history-compacted`, is one only if it falls between the last reply that kept a rule and the first that broke it. A
failed request or a change of language is never given as the cause of a broken rule. A passing failure is left out,
unless no request of the conversation was answered.
"""

from collections.abc import Iterable, Sequence

from msgspec import Struct, structs

from rotgauge.diagnosis.causes import CAUSES, ORDER, CauseRole
from rotgauge.diagnosis.coverage import is_enough
from rotgauge.diagnosis.curves import is_lost, shape_of, slips, turning_point, unaided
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
    rules: tuple[str, ...] = ()
    """The broken rule that this is about, or several that slipped together."""
    tests: Sequence[RuleTest] = ()
    """Their verdicts, one for each reply."""
    first_break: int | None = None


def explanation_of(timeline: Timeline) -> Explanation:
    """Explains a conversation by its broken rules or by its losses, whichever accounts for it better."""
    events = timeline.events_by_turn()
    breaks = _of_breaks(timeline, [event for event in events if is_evidence(event.finding)])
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


def _of_breaks(timeline: Timeline, events: Sequence[Event]) -> Explanation | None:
    """Explains the most telling broken rule, or the rules together if only their sum shows a change."""
    if not timeline.names:
        return None
    clean = [test for test in unaided(timeline.together(timeline.tests)) if test.kept]
    runs = {rule: slips(timeline.tests[rule]) for rule in timeline.names}

    def explain(rules: tuple[str, ...], tests: Sequence[RuleTest]) -> Explanation:
        other_slips = sum(count for rule, count in runs.items() if rule not in rules)
        first = next(test.turn for test in tests if not test.kept)
        largest_clean = max((test.size for test in clean if test.turn < first), default=0)
        shape = shape_of(unaided(tests), len(timeline.tests), largest_clean, other_slips)
        return structs.replace(_of_tests(unaided(tests), shape, events), rules=rules, tests=tests)

    best = max((explain((rule,), timeline.together([rule])) for rule in timeline.names), key=_weight)
    # A rule about actions has few occasions, so a model may lose many rules and break each only once.
    # One that never held is left out, since its breaks come whenever its occasions do.
    held = [rule for rule, tests in timeline.tests.items() if tests[0].kept or len(tests) == 1]
    slipped = tuple(rule for rule in held if rule in timeline.names)
    if len(slipped) > 1 and not (best.tests[0].kept and is_lost(best.tests)):
        together = explain(slipped, timeline.together(held))
        if is_lost(together.tests) or (together.shape is Shape.GRADUAL and best.shape is not Shape.GRADUAL):
            return together
    return best


def _weight(explanation: Explanation) -> tuple[int, ...]:
    """A rule that held and stays broken comes first, then one whose breaks have a cause, then the most often broken."""
    tests = explanation.tests
    held = any(test.kept for test in tests)
    has_cause = explanation.shape not in (Shape.FLAT, Shape.UNKNOWN)
    return held and is_lost(tests), has_cause, held and not tests[-1].kept, sum(not test.kept for test in tests)


def _of_tests(tests: Sequence[RuleTest], shape: Shape, events: Sequence[Event]) -> Explanation:
    """Finds the onset and causes of these breaks. An event that began them outranks the `shape` that sizes gave."""
    point = turning_point(tests)
    first = tests[point]
    kept = [test.turn for test in tests[:point] if test.kept]
    gradual = shape is Shape.GRADUAL
    fresh = [event for event in events if (kept[-1] if kept else 1) < event.turn <= first.turn]
    # A break itself raises findings about size to warnings, so those are no evidence of its cause.
    standing = next((test.codes - _INCIDENTS for test in reversed(tests[:point]) if test.kept), frozenset())
    signs = [event.code for event in fresh if event.code not in standing]
    ranked = by_contrast(tests, gradual, signs)

    triggers = _triggers(events, fresh, kept, first.turn, gradual)
    if len(tests) > _GRACE and all(test.kept for test in tests[-_GRACE:]):
        # A slip that passed is not put down to a routine event.
        triggers = [trigger for trigger in triggers if trigger.warns]
    if triggers:
        event = triggers[0]
        causes = _joined([trigger.code for trigger in triggers], _beside(event, events), ranked)
        shape = Shape.LOOP if event.role is CauseRole.LOOP else Shape.STEP
        return Explanation(shape=shape, onset=event.turn, causes=causes, event=event, first_break=first.turn)
    if not gradual and not is_lost(tests):
        first = next(test for test in tests if not test.kept)
    if shape is Shape.UNKNOWN:
        # Length is neither blamed nor cleared, so the findings about size that came with the breaks stay listed.
        seen = {code for test in tests if not test.kept for code in test.codes}
        ranked = _joined(ranked, (code for code in by_contrast(tests, True, signs) if code in seen))
    return Explanation(shape=shape, onset=first.turn, causes=ranked, first_break=first.turn)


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
    """Lists the risks of a conversation in which nothing went wrong. If it is healthy, only warnings count."""
    is_healthy = bool(timeline.tests) and is_enough(timeline.coverage)
    risks = [event for event in events if event.warns or not is_healthy]
    risks.sort(
        key=lambda event: (
            not event.warns,
            event.role is not CauseRole.SIZE,
            event.code in _INCIDENTS,
            ORDER[event.code],
        )
    )
    return Explanation(shape=Shape.HEALTHY if is_healthy else Shape.UNKNOWN, causes=_joined(e.code for e in risks))


def _joined(*lists: Iterable[Code]) -> tuple[Code, ...]:
    return tuple(dict.fromkeys(code for codes in lists for code in codes))
