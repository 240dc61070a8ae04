"""A story, in a few sentences."""

from collections.abc import Sequence

from rotgauge.diagnosis.causes import CAUSES, CauseRole
from rotgauge.diagnosis.curves import turning_point, unaided
from rotgauge.diagnosis.ranking import Story
from rotgauge.diagnosis.timeline import Event, RuleTest, Timeline, quoted
from rotgauge.model.diagnosis import Shape
from rotgauge.model.findings import Code

_REMIND = "Restate the rule near the end of the context (--remedy remind), or shorten the context."
_REWORD = "Word the rule more plainly, give an example, or enforce it in code."
_MOST_ASIDES = 2


def summary(chart: Timeline, story: Story) -> str:
    sentences = [_of_event(chart, story, story.event) if story.event else _of_rules(chart, story)]
    if story.rule:
        sentences.append(_won_back(chart.trials[story.rule]))
    return " ".join(filter(None, [*sentences, *_asides(chart, story)]))


def pooled_summary(name: str, trials: Sequence[RuleTest], conversations: int, gradual: bool) -> str:
    ordered = sorted(unaided(trials), key=lambda trial: (trial.size, not trial.kept))
    scope = f"Over {conversations:,} conversations, {name}"
    if not gradual:
        return f"{scope} {_at_any_size(ordered)} {_won_back(trials)}".strip()
    point = turning_point(ordered)
    short, long = ordered[:point], ordered[point:]
    held = f"was kept in {_score(short)} up to {short[-1].size:,} tokens, and" if short else "was kept"
    return (
        f"{scope} slips as the context grows: it {held} in {_score(long)} from {long[0].size:,} tokens on. "
        f"{_won_back(trials)}"
    ).strip()


def fix(charts: Sequence[Timeline], story: Story) -> str | None:
    if story.event:
        return story.event.finding.fix
    advice = {code: events[-1].finding.fix for chart in charts for code, events in chart.events.items()}
    if story.rule is None:
        return advice[story.causes[0]] if story.causes else None
    if story.shape is Shape.FLAT:
        return advice.get(story.causes[0], _REWORD) if story.causes else _REWORD
    # A reminder treats the symptom, so the advice on the next cause goes with it.
    fixes = [_REMIND if code is Code.INSTRUCTION_DILUTION else advice.get(code) for code in story.causes[:2]]
    return " ".join(filter(None, fixes))


def _of_event(chart: Timeline, story: Story, event: Event) -> str:
    earlier = any(not t.kept and t.turn < event.turn for trials in chart.trials.values() for t in trials) or any(
        other.warns and other.turn < event.turn for other in chart.timeline()
    )
    text = f"{'' if earlier else _fine_until(event.turn)}At turn {event.turn:,} {_happening(event)}"
    if story.rule and story.first_break:
        later = [trial for trial in chart.trials[story.rule] if trial.turn >= story.first_break]
        name = chart.names[story.rule]
        if event.code is Code.COMPACTION_LOSS and name.removeprefix("the rule ") in _quotes(event)[:1]:
            name = "that rule"
        text += f" From turn {story.first_break:,} on, {name} was broken in {_score(later, False)}."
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
    return f"{clause}. {' '.join(event.finding.message.split())}"


def _of_rules(chart: Timeline, story: Story) -> str:
    if story.rule is None or story.onset is None:
        replies = len({trial.turn for trials in chart.trials.values() for trial in trials})
        if not replies:
            risk = f" The largest risk is {story.causes[0]}." if story.causes else ""
            return f"No rule could be tested, and no loss was seen.{risk}"
        return f"No rule was broken in the {'reply' if replies == 1 else f'{replies:,} replies'} that could be tested."
    name, trials = chart.names[story.rule], unaided(chart.trials[story.rule])
    if story.shape is Shape.FLAT:
        return f"From turn {story.onset:,}, {name} {_at_any_size(trials)}"
    before = [trial for trial in trials if trial.turn < story.onset]
    after = [trial for trial in trials if trial.turn >= story.onset]
    text = f"From turn {story.onset:,}, at {after[0].size:,} tokens, {name} was broken in {_score(after, False)}."
    if story.shape is Shape.UNKNOWN:
        return f"{text} It was never tested in a short context, so length may or may not be the cause."
    opening = _fine_until(story.onset) if before and all(trial.kept for trial in before) else ""
    held = f"Before that it was kept in {_score(before)}" if before else "It was kept in shorter contexts"
    return f"{opening}{text} {held}, so it slips as the context grows."


def _at_any_size(trials: Sequence[RuleTest]) -> str:
    shortest = min(trial.size for trial in trials if not trial.kept)
    text = f"was broken in {_score(trials, False)}, in a context as short as {shortest:,} tokens"
    longest = max((trial.size for trial in trials if trial.kept), default=0)
    return f"{text}{f', and kept at {longest:,}' if longest > shortest else ''}. Length is not the likely cause."


def _won_back(trials: Sequence[RuleTest]) -> str:
    """Compares reminded replies with the others, at the sizes at which the others slip."""
    plain = sorted((trial for trial in trials if not trial.reminded), key=lambda trial: (trial.size, not trial.kept))
    if all(trial.kept for trial in plain):
        return ""
    plain = plain[turning_point(plain) :]
    reminded = [trial for trial in trials if trial.reminded and trial.size >= plain[0].size]
    if not reminded:
        return ""
    helped = sum(t.kept for t in reminded) * len(plain) > sum(t.kept for t in plain) * len(reminded)
    outcome = "won it back" if helped else "did not help"
    return (
        f"A reminder {outcome}: at those sizes it was kept in {_score(reminded)} with one, and {_score(plain)} without."
    )


def _asides(chart: Timeline, story: Story) -> list[str]:
    """The other warnings that a reader must not miss."""
    told = {story.event.code} if story.event else set()
    asides: list[str] = []
    for event in chart.timeline():
        grave = event.role in (CauseRole.LOSS, CauseRole.UPSET, CauseRole.LOOP) or story.onset is None
        if event.warns and grave and event.code not in told:
            told.add(event.code)
            opening = "But" if story.onset is None and not asides else "Also,"
            quoted = event.finding.evidence and event.finding.evidence[0].quote
            what = _happening(event) if quoted else f"{CAUSES[event.code].clause}."
            asides.append(f"{opening} at turn {event.turn:,} {what}")
    asides = asides[:_MOST_ASIDES]
    if others := len(chart.names) - (story.rule is not None):
        rules = f"{others:,} {'other ' if story.rule else ''}{'rule was' if others == 1 else 'rules were'}"
        asides.append(f"{rules} broken too.")
    return asides


def _fine_until(onset: int) -> str:
    return f"Fine until turn {onset - 1:,}. " if onset > 1 else ""


def _score(trials: Sequence[RuleTest], kept: bool = True) -> str:
    count = sum(trial.kept is kept for trial in trials)
    return f"{count:,} of {len(trials):,} {'reply' if len(trials) == 1 else 'replies'}"
