"""Finds the shape and the onset, and ranks the causes."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from rotgauge.diagnosis.causes import CAUSES, ORDER, CauseRole
from rotgauge.diagnosis.curves import SHORT, grows_with_size, turning_point, unaided
from rotgauge.diagnosis.timeline import Event, RuleTest, Timeline
from rotgauge.model.diagnosis import Shape
from rotgauge.model.findings import Code

_GRACE = 2
"""Replies that may still keep a rule after the loss that ends it, since the model copies its own earlier ones."""
_ROUTINE = 3
"""A kind of cut that the rule has outlived this often does not explain a break that length explains."""
_RECENT = 3
"""Turns. A routine cut further back than this is not taken for the cause of a break that length explains."""
_INCIDENTS = frozenset({Code.BURIED_FACT, Code.UNMARKED_FAILURE, Code.FORMAT_NOT_ENFORCED})
"""These happen on a turn, where size is a state."""


class Story(Struct, frozen=True, kw_only=True):
    shape: Shape
    onset: int | None = None
    causes: tuple[Code, ...] = ()
    event: Event | None = None
    """What began a step or a loop."""
    rule: str | None = None
    """The id of the broken rule that this is about."""
    first_break: int | None = None


def story_of(chart: Timeline) -> Story:
    events = chart.timeline()
    breaks = _of_breaks(chart, events) if chart.names else None
    trouble = _of_events(events)
    if breaks is None:
        return trouble or _of_risks(chart, events)
    if trouble is None or trouble.event is None:
        return breaks
    if breaks.shape in (Shape.FLAT, Shape.UNKNOWN):
        return trouble
    # A certain loss is where the run went wrong, even if the rules outlasted it.
    return trouble if trouble.event.role is CauseRole.LOSS and trouble.event.turn < (breaks.onset or 0) else breaks


def by_contrast(trials: Sequence[RuleTest], gradual: bool, fresh: Iterable[Code] = ()) -> tuple[Code, ...]:
    """What broken replies had and kept ones lacked comes first. `fresh`: what came with the first break."""
    broken = [trial for trial in trials if not trial.kept]
    kept = [trial for trial in trials if trial.kept]
    scores: dict[Code, float] = {}
    for code in {code for trial in broken for code in trial.codes}:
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


def _share(trials: Sequence[RuleTest], code: Code) -> float:
    return sum(code in trial.codes for trial in trials) / len(trials) if trials else 0


def _of_breaks(chart: Timeline, events: Sequence[Event]) -> Story:
    """About the rule whose breaks say the most: one that had held comes before one that never did."""

    def weight(rule: str) -> tuple[bool, int]:
        trials = chart.trials[rule]
        return any(trial.kept for trial in trials), sum(not trial.kept for trial in trials)

    rule = max(chart.names, key=weight)
    trials = sorted(unaided(chart.trials[rule]), key=lambda trial: trial.turn)
    if all(trial.kept for trial in trials):
        return _of_risks(chart, events)
    point = turning_point(trials)
    first = trials[point]
    kept = [trial.turn for trial in trials[:point] if trial.kept]
    gradual = grows_with_size(trials)
    fresh = [event for event in events if (kept[-1] if kept else 1) < event.turn <= first.turn]
    # A break turns notices about size into warnings, which is no news of its cause.
    standing = next((trial.codes - _INCIDENTS for trial in reversed(trials[:point]) if trial.kept), frozenset())
    signs = [event.code for event in fresh if (event.warns or _is_sign(event)) and event.code not in standing]
    ranked = by_contrast(trials, gradual, signs)

    if triggers := _triggers(events, fresh, kept, first.turn, gradual):
        event = triggers[0]
        causes = _joined([trigger.code for trigger in triggers], _beside(event, events), ranked)
        shape = Shape.LOOP if event.role is CauseRole.LOOP else Shape.STEP
        return Story(shape=shape, onset=event.turn, causes=causes, event=event, rule=rule, first_break=first.turn)

    shape = Shape.GRADUAL if gradual else Shape.FLAT
    if not gradual:
        first = next(trial for trial in trials if not trial.kept)
        far = all(Code.INSTRUCTION_DILUTION in trial.codes and trial.size >= SHORT for trial in trials)
        if far and not any(trial.kept for trial in trials):
            # Never tested in a short context, so length can be neither blamed nor cleared.
            shape, ranked = Shape.UNKNOWN, by_contrast(trials, True)
    return Story(shape=shape, onset=first.turn, causes=ranked, rule=rule, first_break=first.turn)


def _is_sign(event: Event) -> bool:
    return event.code not in (Code.IMAGE_LIMIT, Code.FORMAT_NOT_ENFORCED)


def _triggers(
    events: Sequence[Event], fresh: Sequence[Event], kept: Sequence[int], broken: int, gradual: bool
) -> list[Event]:
    """The events that can have begun the breaks, the likeliest first."""
    strong = (CauseRole.LOSS, CauseRole.UPSET, CauseRole.LOOP)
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


def _of_events(events: Sequence[Event]) -> Story | None:
    """Trouble that needs no rule to show it. A conflict that was there from the start changed nothing."""
    troubles = [
        event
        for event in events
        if event.warns
        and event.role in (CauseRole.LOSS, CauseRole.UPSET, CauseRole.LOOP)
        and not (event.code is Code.INSTRUCTION_CONFLICT and event.turn == 1)
    ]
    if not troubles:
        return None
    event = min(troubles, key=lambda event: (event.role is not CauseRole.LOSS, event.turn, ORDER[event.code]))
    causes = _joined([event.code], _beside(event, events), [other.code for other in troubles])
    return Story(
        shape=Shape.LOOP if event.role is CauseRole.LOOP else Shape.STEP, onset=event.turn, causes=causes, event=event
    )


def _beside(event: Event, events: Sequence[Event]) -> list[Code]:
    """What else happened on its turn."""
    codes = {
        other.code
        for other in events
        if other.turn == event.turn and other.role is not CauseRole.SIZE and (other.warns or _is_sign(other))
    }
    return sorted(codes, key=ORDER.__getitem__)


def _of_risks(chart: Timeline, events: Sequence[Event]) -> Story:
    """Where rules were tested and held, only a warning is still a risk."""
    risks = [event for event in events if event.warns or not chart.trials]
    risks.sort(
        key=lambda event: (
            not event.warns,
            event.role is not CauseRole.SIZE,
            event.code in _INCIDENTS,
            ORDER[event.code],
        )
    )
    return Story(shape=Shape.HEALTHY if chart.trials else Shape.UNKNOWN, causes=_joined(e.code for e in risks))


def _joined(*lists: Iterable[Code]) -> tuple[Code, ...]:
    return tuple(dict.fromkeys(code for codes in lists for code in codes))
