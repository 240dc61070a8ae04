"""Writes the summary and the fix of a diagnosis."""

from collections.abc import Sequence

from rotgauge.diagnosis import coverage
from rotgauge.diagnosis.causes import CAUSES, CauseRole
from rotgauge.diagnosis.curves import SHORT, has_grown, is_lost, turning_point, unaided
from rotgauge.diagnosis.ranking import Explanation
from rotgauge.diagnosis.timeline import Event, RuleTest, Timeline, quoted
from rotgauge.model.advice import with_flags
from rotgauge.model.diagnosis import Shape
from rotgauge.model.findings import Code
from rotgauge.model.record import Remedy

_REMIND = "Restate the rule near the end of the context (--remedy remind), or shorten the context."
_REWORD = "Word the rule more plainly, give an example, or enforce it in code."
_UNSURE = "Restate the rule near the end of the context (--remedy remind), or enforce it in code."
_MOST_ASIDES = 2
_FOUND_LATE = (Code.NEWEST_MESSAGE_DROPPED, Code.HISTORY_DUPLICATED)
"""These may take several wrong turns to be sure of, so the turn before the finding was not always fine."""


def summary(timeline: Timeline, explanation: Explanation) -> str:
    sentences = [
        _of_event(timeline, explanation, explanation.event) if explanation.event else _of_rules(timeline, explanation)
    ]
    sentences += [_won_back(explanation.tests), _false_alarm(timeline, explanation)]
    return " ".join(filter(None, [*sentences, *_asides(timeline, explanation)]))


def pooled_summary(name: str, tests: Sequence[RuleTest], conversations: int, shape: Shape) -> str:
    ordered = sorted(unaided(tests), key=lambda test: (test.size, not test.kept))
    scope = f"Over {conversations:,} conversations, {name}"
    if shape is not Shape.GRADUAL:
        found = (
            _at_any_size(ordered)
            if shape is Shape.FLAT
            else f"was broken in {_score(ordered, False)}. {_open(ordered)}"
        )
        return f"{scope} {found} {_won_back(tests)}".strip()
    point = turning_point(ordered)
    short, long = ordered[:point], ordered[point:]
    held = f"was kept in {_score(short)} up to {short[-1].size:,} tokens, and" if short else "was kept"
    return (
        f"{scope} slips as the context grows: it {held} in {_score(long)} from {long[0].size:,} tokens on. "
        f"{_won_back(tests)}"
    ).strip()


def fix(timelines: Sequence[Timeline], explanation: Explanation) -> str | None:
    if explanation.event:
        return explanation.event.finding.fix
    advice = {code: events[-1].finding.fix for timeline in timelines for code, events in timeline.events.items()}
    if not explanation.rules:
        steps = [advice[code] for code in explanation.causes[:1]]
        if (
            explanation.shape is Shape.UNKNOWN
            and timelines[0].answered
            and not coverage.is_enough(timelines[0].coverage)
        ):
            steps.append(coverage.advice(timelines[0].coverage))
        return " ".join(steps) or None
    remind, unsure = (with_flags(own, Remedy.REMIND, _remind_flags(timelines)) for own in (_REMIND, _UNSURE))
    if explanation.shape is Shape.UNKNOWN:
        others = [code for code in explanation.causes if CAUSES[code].role is not CauseRole.SIZE]
        return advice.get(others[0], unsure) if others else unsure
    if explanation.shape is Shape.FLAT:
        return advice.get(explanation.causes[0], _REWORD) if explanation.causes else _REWORD
    # A reminder treats the symptom, so the advice on the next cause goes with it.
    fixes = [remind if code is Code.INSTRUCTION_DILUTION else advice.get(code) for code in explanation.causes[:2]]
    return " ".join(filter(None, fixes))


def _remind_flags(timelines: Sequence[Timeline]) -> str | None:
    return next((timeline.remind_flags for timeline in reversed(timelines) if timeline.names), "")


def _subject(timeline: Timeline, explanation: Explanation) -> str:
    first, *others = explanation.rules
    return f"one or another of {len(others) + 1:,} rules" if others else timeline.names[first]


def _of_event(timeline: Timeline, explanation: Explanation, event: Event) -> str:
    earlier = _broke_before(timeline, event.turn) or any(
        other.warns and other.turn < event.turn for other in timeline.events_by_turn()
    )
    opening = "" if earlier or event.code in _FOUND_LATE else _fine_until(event.turn)
    text = f"{opening}At turn {event.turn:,} {_happening(event)}"
    if explanation.first_break:
        later = [test for test in explanation.tests if test.turn >= explanation.first_break]
        name = _subject(timeline, explanation)
        if event.code is Code.COMPACTION_LOSS and name.removeprefix("the rule ") in _quotes(event)[:1]:
            name = "that rule"
        text += f" From turn {explanation.first_break:,} on, {name} was broken in {_score(later, False)}."
    return text


def _quotes(event: Event) -> list[str]:
    return [quoted(item.quote) for item in event.finding.evidence if item.quote]


def _happening(event: Event) -> str:
    clause, evidence, quotes = CAUSES[event.code].clause, event.finding.evidence, _quotes(event)
    if event.code is Code.COMPACTION_LOSS and quotes:
        said = evidence[0].turn
        origin = f" from turn {said:,}" if said else ""
        return f"{clause}, and {quotes[0]}{origin} was lost{', among other things' if len(evidence) > 1 else ''}."
    if event.code is Code.INSTRUCTION_CONFLICT and len(quotes) == 2:
        return f"{clause}: {quotes[0]} and {quotes[1]}."
    if event.code in (Code.REQUEST_FAILED, Code.REPLY_TRUNCATED):  # their messages already say what the clause does
        return _with_reason(event).replace("The", "the", 1)
    return f"{clause}. {' '.join(event.finding.message.split())}"


def _with_reason(event: Event) -> str:
    return event.finding.message + "".join(f" The reason given is {quote}." for quote in _quotes(event))


def _of_rules(timeline: Timeline, explanation: Explanation) -> str:
    if explanation.onset is None:
        replies = len({test.turn for tests in timeline.tests.values() for test in tests})
        if not timeline.answered and (failures := timeline.events.get(Code.REQUEST_FAILED)):
            return f"No request was answered. {_with_reason(failures[-1])}"
        if not replies and timeline.muted_rules:
            return "Every rule that was tested is muted."
        if not replies:
            risk = f" The largest risk is {explanation.causes[0]}." if explanation.causes else ""
            if dropped := timeline.events.get(Code.COMPACTION_LOSS):
                quote = "".join(f", such as {quote}" for quote in _quotes(dropped[0])[:1])
                loss = f"From turn {dropped[0].turn:,} a window dropped the user's words{quote}."
                return f"No rule could be tested. {loss}{risk}"
            return f"No rule could be tested, and no loss was seen.{risk}"
        text = f"No rule was broken in the {'reply' if replies == 1 else f'{replies:,} replies'} that could be tested."
        if explanation.shape is Shape.UNKNOWN:
            counts = timeline.coverage
            return f"Only {counts.tested:,} of {counts.rules:,} rules could be tested, too few to judge the run. {text}"
        return text
    name, tests = _subject(timeline, explanation), unaided(explanation.tests)
    if explanation.shape is Shape.FLAT:
        first = next(test.turn for test in tests if not test.kept)
        return f"{name[0].upper()}{name[1:]} {_at_any_size(tests, f', first at turn {first:,}')}"
    before = [test for test in tests if test.turn < explanation.onset]
    after = [test for test in tests if test.turn >= explanation.onset]
    text = f"From turn {explanation.onset:,}, at {after[0].size:,} tokens, {name} was broken in {_score(after, False)}."
    opening = "" if not before or _broke_before(timeline, explanation.onset) else _fine_until(explanation.onset)
    it, slips = ("the rules were", "they slip") if len(explanation.rules) > 1 else ("it was", "it slips")
    held = f"Before that {it} kept in {_score(before)}" if before else ""
    if explanation.shape is Shape.UNKNOWN:
        return f"{opening}{text} {f'{held}. ' if held else ''}{_open(tests)}"
    return f"{opening}{text} {held or 'It was kept in shorter contexts'}, so {slips} as the context grows."


def _broke_before(timeline: Timeline, turn: int) -> bool:
    return any(not test.kept and test.turn < turn for tests in timeline.tests.values() for test in tests)


def _open(tests: Sequence[RuleTest]) -> str:
    """Says why the verdicts can neither blame length nor clear it."""
    if not any(test.kept for test in tests):
        return "It was never tested in a short context, so length may or may not be the cause."
    if is_lost(tests) and not has_grown(tests):
        sizes = [test.size for test in tests]
        return f"The context grew only from {min(sizes):,} to {max(sizes):,} tokens, so look for another change there."
    return "That is too few to tell a rare slip from a fall with length."


def _at_any_size(tests: Sequence[RuleTest], when: str = "") -> str:
    broken = [test.size for test in tests if not test.kept]
    text = f"was broken in {_score(tests, False)}{when}, in a context"
    if max(broken) < SHORT:
        return f"{text} of only {max(broken):,} tokens, which is too short for length to matter."
    text += f" as short as {min(broken):,} tokens"
    if longer := [test for test in tests if test.size > min(broken)]:
        text += f". In longer ones, up to {max(test.size for test in longer):,}, it was kept in {_score(longer)}"
    return f"{text}. Length is not the likely cause."


def _false_alarm(timeline: Timeline, explanation: Explanation) -> str:
    """A warning is raised on its own turn, and later replies may then clear length."""
    warnings = [event for event in timeline.events.get(Code.INSTRUCTION_DILUTION, ()) if event.warns]
    if explanation.shape is not Shape.FLAT or not warnings:
        return ""
    return f"The other replies do not bear out the {Code.INSTRUCTION_DILUTION} warning of turn {warnings[0].turn:,}."


def _won_back(tests: Sequence[RuleTest]) -> str:
    """Compares reminded replies with the others, at the sizes at which the others slip."""
    plain = sorted((test for test in tests if not test.reminded), key=lambda test: (test.size, not test.kept))
    if all(test.kept for test in plain):
        return ""
    plain = plain[turning_point(plain) :]
    reminded = [test for test in tests if test.reminded and test.size >= plain[0].size]
    if not reminded:
        return ""
    helped = sum(t.kept for t in reminded) * len(plain) > sum(t.kept for t in plain) * len(reminded)
    outcome = "won it back" if helped else "did not help"
    return (
        f"A reminder {outcome}: at those sizes it was kept in {_score(reminded)} with one, and {_score(plain)} without."
    )


def _asides(timeline: Timeline, explanation: Explanation) -> list[str]:
    """Sentences about other serious warnings, to follow the main summary."""
    told = {explanation.event.code} if explanation.event else set()
    asides: list[str] = []
    for event in timeline.events_by_turn():
        grave = event.role in (CauseRole.LOSS, CauseRole.DISRUPTION, CauseRole.LOOP) or explanation.onset is None
        if event.warns and grave and event.code not in told:
            told.add(event.code)
            opening = "But" if explanation.onset is None and not asides else "Also,"
            quoted = event.finding.evidence and event.finding.evidence[0].quote
            what = _happening(event) if quoted else f"{CAUSES[event.code].clause}."
            asides.append(f"{opening} at turn {event.turn:,} {what}")
    asides = asides[:_MOST_ASIDES]
    if others := len(timeline.names) - len(explanation.rules):
        rules = f"{others:,} {'other ' if explanation.rules else ''}{'rule was' if others == 1 else 'rules were'}"
        asides.append(f"{rules} broken too.")
    if timeline.has_muted:
        asides.append("This leaves out what is muted.")
    return asides


def _fine_until(onset: int) -> str:
    return f"Fine until turn {onset - 1:,}. " if onset > 1 else ""


def _score(tests: Sequence[RuleTest], kept: bool = True) -> str:
    count = sum(test.kept is kept for test in tests)
    return f"{count:,} of {len(tests):,} {'reply' if len(tests) == 1 else 'replies'}"
