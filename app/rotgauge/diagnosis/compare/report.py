"""Builds the side-by-side report. Its types are public JSON: add fields, and never rename one."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from rotgauge.diagnosis.compare.segments import Segment, Segments, commonest
from rotgauge.diagnosis.compare.significance import Change, RateOnBothSides, level_for
from rotgauge.model.diagnosis import Estimate
from rotgauge.model.findings import Code
from rotgauge.model.prompt import Sentence

_MOST_NAMES = 20
_ORDER = (Change.WORSE, Change.BETTER, Change.UNCLEAR, Change.TOO_FEW, Change.ONE_SIDED)


class Outcome(StrEnum):
    """Whether the second side is worse than the first, over all rules."""

    REGRESSION = "regression"
    IMPROVEMENT = "improvement"
    NO_REGRESSION = "no-regression"
    UNTESTED = "untested"  # no rule could be compared


class Side(Struct, frozen=True, kw_only=True):
    """The extent, size and cost of one side."""

    label: str
    conversations: int
    turns: int
    capped: bool
    """Older conversations matched too, and were left out."""
    agents: list[str]
    models: list[str]
    prompt_versions: list[str]
    """Those with the most turns come first, here and in the two lists above."""
    mean_tokens: int | None
    peak_tokens: int | None
    priced_turns: int
    usd: float | None
    usd_per_turn: float | None
    usd_per_conversation: float | None
    """Over the turns, and the conversations, that have a price."""


class Share(Struct, frozen=True):
    """A rule's verdicts on one side."""

    kept: int
    tested: int
    conversations: int


class RuleRow(Struct, frozen=True, kw_only=True):
    """One rule's adherence on both sides."""

    id: str
    kind: str
    text: str | None
    before: Share | None
    after: Share | None
    difference: Estimate | None
    """The share kept after, less that before, with its 95% interval."""
    change: Change


class FindingRow(Struct, frozen=True, kw_only=True):
    """The conversations on each side that had a warning or an error of one code."""

    code: str
    before: int
    after: int
    difference: Estimate | None
    change: Change


class Edits(Struct, frozen=True, kw_only=True):
    """The sentences in which the sides' commonest prompt versions differ. One whose text was not kept is None."""

    before: str
    after: str
    removed: list[str | None]
    added: list[str | None]


class SideBySide(Struct, frozen=True, kw_only=True):
    """The whole report, as `compare --format json` prints it."""

    outcome: Outcome
    summary: str
    before: Side
    after: Side
    instructions: Edits | None
    """None if a side has no prompt version."""
    rules: list[RuleRow]
    findings: list[FindingRow]


def compare(before: Segments, after: Segments, labels: tuple[str, str], *, may_overlap: bool = True) -> SideBySide:
    """A segment that is on both sides is left out of both. Two logs can use one id for different conversations."""
    shared = {segment.key for segment in before} & {segment.key for segment in after if may_overlap}
    groups = [[segment for segment in side if segment.key not in shared] for side in (before, after)]
    first, second = _side(labels[0], groups[0], before.is_capped), _side(labels[1], groups[1], after.is_capped)

    names = {id: count for group in groups for segment in group for id, count in segment.rules.items()}
    verdicts = [_verdicts(group) for group in groups]
    rules = {id: RateOnBothSides(verdicts[0].get(id, []), verdicts[1].get(id, [])) for id in names}
    warned = [_warned(group) for group in groups]
    # Broken rules are compared one by one. A version with more rules has more of them to break, and is no worse for it.
    codes = sorted({code for side in warned for codes in side for code in codes} - {Code.RULE_BROKEN.value})
    findings = {
        code: RateOnBothSides(*([(code not in codes, 1) for codes in side] for side in warned)) for code in codes
    }
    level = level_for([*rules.values(), *findings.values()])

    rule_rows = [
        RuleRow(
            id=id,
            kind=names[id].kind,
            text=names[id].text,
            before=_share(verdicts[0].get(id)),
            after=_share(verdicts[1].get(id)),
            difference=contrast.difference,
            change=contrast.change(level),
        )
        for id, contrast in rules.items()
    ]
    finding_rows = [
        FindingRow(
            code=code,
            before=sum(code in codes for codes in warned[0]),
            after=sum(code in codes for codes in warned[1]),
            difference=(gap := contrast.difference) and Estimate(0 - gap.value, 0 - gap.high, 0 - gap.low),
            change=contrast.change(level),
        )
        for code, contrast in findings.items()
    ]
    rule_rows.sort(key=lambda row: (_ORDER.index(row.change), row.difference.value if row.difference else 0))
    finding_rows.sort(key=lambda row: (_ORDER.index(row.change), -row.difference.value if row.difference else 0))
    outcome, summary = _conclusion(first, second, rule_rows, finding_rows)
    if shared:
        summary += f" Left out, as matching both sides: {_counted(len({key[0] for key in shared}), 'conversation')}."
    return SideBySide(
        outcome=outcome,
        summary=summary,
        before=first,
        after=second,
        instructions=_edits(before, after, first.prompt_versions, second.prompt_versions),
        rules=rule_rows,
        findings=finding_rows,
    )


def _side(label: str, segments: Sequence[Segment], capped: bool) -> Side:
    turns, priced = sum(each.turns for each in segments), sum(each.priced_turns for each in segments)
    usd, paying = sum(each.usd for each in segments), {each.conversation for each in segments if each.priced_turns}
    return Side(
        label=label,
        conversations=len({each.conversation for each in segments}),
        turns=turns,
        capped=capped,
        agents=commonest(segments, "agent")[:_MOST_NAMES],
        models=commonest(segments, "model")[:_MOST_NAMES],
        prompt_versions=commonest(segments, "prompt_version")[:_MOST_NAMES],
        mean_tokens=round(sum(each.tokens for each in segments) / turns) if turns else None,
        peak_tokens=max((each.peak_tokens for each in segments), default=None),
        priced_turns=priced,
        usd=round(usd, 9) if priced else None,
        usd_per_turn=round(usd / priced, 9) if priced else None,
        usd_per_conversation=round(usd / len(paying), 9) if priced else None,
    )


def _verdicts(segments: Sequence[Segment]) -> dict[str, list[tuple[int, int]]]:
    """For each rule, the times that each conversation kept and tested it."""
    found: dict[str, dict[str, tuple[int, int]]] = {}
    for segment in segments:
        for id, count in segment.rules.items():
            conversations = found.setdefault(id, {})
            kept, tested = conversations.get(segment.conversation, (0, 0))
            conversations[segment.conversation] = kept + count.kept, tested + count.kept + count.broken
    return {id: list(conversations.values()) for id, conversations in found.items()}


def _warned(segments: Sequence[Segment]) -> list[set[str]]:
    """The codes of each conversation's warnings."""
    found: dict[str, set[str]] = {}
    for segment in segments:
        found.setdefault(segment.conversation, set()).update(segment.warned)
    return list(found.values())


def _share(sample: Sequence[tuple[int, int]] | None) -> Share | None:
    return Share(sum(kept for kept, _ in sample), sum(tested for _, tested in sample), len(sample)) if sample else None


def _edits(before: Segments, after: Segments, first: Sequence[str], second: Sequence[str]) -> Edits | None:
    def only_in(one: Sequence[Sentence], other: Sequence[Sentence]) -> list[str | None]:
        keys = {sentence.key for sentence in other}
        return list({sentence.key: sentence.text for sentence in one if sentence.key not in keys}.values())

    if not (first and second and first[0] in before.instructions and second[0] in after.instructions):
        return None
    old, new = before.instructions[first[0]], after.instructions[second[0]]
    return Edits(before=first[0], after=second[0], removed=only_in(old, new), added=only_in(new, old))


def _conclusion(
    before: Side, after: Side, rules: Sequence[RuleRow], findings: Sequence[FindingRow]
) -> tuple[Outcome, str]:
    def moved(change: Change, rule_verb: str, finding_verb: str) -> str:
        parts = (
            (sum(row.change is change for row in rules), "rule", rule_verb),
            (sum(row.change is change for row in findings), "warning", finding_verb),
        )
        return ", and ".join(f"{_counted(n, noun)} {'is' if n == 1 else 'are'} {verb}" for n, noun, verb in parts if n)

    if worse := moved(Change.WORSE, "kept less often", "more common"):
        return Outcome.REGRESSION, f"Regression: {worse}."
    compared = [row for row in rules if row.change in (Change.BETTER, Change.UNCLEAR)]
    if not compared:
        return Outcome.UNTESTED, f"No rule could be compared: {_why_untested(before, after, rules)}"
    scope = f"{len(compared):,} of the {_counted(len(rules), 'tested rule')} could be compared."
    if (fall := -min(row.difference.low for row in compared if row.difference)) >= 0.005:
        scope += f" A fall of up to {fall * 100:.0f} points in one of them is not ruled out."
    if fell := sum(row.difference.high < 0 for row in rules if row.difference):
        scope += f" {_counted(fell, 'rule')} seemed to fall, which more conversations would confirm or clear."
    if better := moved(Change.BETTER, "kept more often", "rarer"):
        return Outcome.IMPROVEMENT, f"Improvement: {better}. {scope}"
    return Outcome.NO_REGRESSION, f"No regression shown. {scope}"


def _why_untested(before: Side, after: Side, rules: Sequence[RuleRow]) -> str:
    for side in (before, after):
        if not side.conversations:
            return f"no conversation belongs to {side.label} alone."
    if any(row.change is Change.TOO_FEW for row in rules):
        return (
            "too few conversations tested one. The turns of a conversation are alike, so they count as one trial. "
            "A rule needs at least 4 on each side, and 30 or more to show a moderate change."
        )
    if rules:
        return "none was tested on both sides. To hold both to the same rules, declare them or give --rules."
    return "neither side tested one. `rotgauge rules` says why, and --rules adds a rule file that a log lacks."


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
