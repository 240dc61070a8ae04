"""Sums up how each of an agent's rules fared over many turns. The structs are public JSON: never rename a field."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from rotgauge.diagnosis.coverage import sentence_of
from rotgauge.diagnosis.statistics import difference, share_kept
from rotgauge.model.diagnosis import Estimate
from rotgauge.model.findings import Code
from rotgauge.model.record import RuleRecord, TurnRecord
from rotgauge.model.rules import Layer, Origin, Verdict

_PERIODS = 12
_LEAST_FOR_TREND = 4
_ORIGINS = (Origin.DECLARED, Origin.PROJECT, Origin.OWN, None, Origin.CLIENT)


class Status(StrEnum):
    """Whether a rule was ever broken, always kept, or never tested."""

    BROKEN = "broken"
    KEPT = "kept"
    UNTESTED = "untested"  # no reply gave a verdict
    UNTESTABLE = "untestable"  # none can


class Direction(StrEnum):
    """Which way a rule's adherence has moved."""

    WORSE = "worse"
    BETTER = "better"
    UNCLEAR = "unclear"  # the interval of the difference includes zero


class Period(Struct, frozen=True):
    """A rule's counts over one half of its occasions."""

    occasions: int
    breaks: int


class RuleTrend(Struct, frozen=True):
    """The share kept on the later half of a rule's occasions, against the earlier half."""

    direction: Direction
    earlier: Estimate
    later: Estimate
    periods: list[Period]
    """The occasions in order of time, in groups of about equal size."""


class Break(Struct, frozen=True, kw_only=True):
    """A reply that broke a rule."""

    conversation: str
    turn: int
    turn_id: str
    time: float
    quote: str | None
    """The offending action or words, if they were captured."""


class RuleSummary(Struct, frozen=True, kw_only=True):
    """One sentence of the instructions, which may give several constraints."""

    id: str
    text: str | None
    name: str | None
    kind: str
    layer: Layer
    origin: Origin | None
    status: Status
    occasions: int
    breaks: int
    conversations: int
    """Those in which it had an occasion."""
    trend: RuleTrend | None
    latest_break: Break | None
    why: str | None
    """For a rule with no occasion, the commonest reason."""


class AgentRules(Struct, frozen=True, kw_only=True):
    """All the rules of one agent, over its latest turns."""

    agent: str
    turns: int
    since: float
    rules: list[RuleSummary]
    """The user's, the most broken first."""
    client_rules: list[RuleSummary]
    rules_omitted: int
    """At least this many more were in force, and none of these turns' records lists them."""


class _Occasion(NamedTuple):
    record: TurnRecord
    rule: RuleRecord


class _Seen(Struct):
    """What the turns said of one sentence."""

    rule: RuleRecord
    occasions: list[_Occasion] = []
    reasons: dict[str | None, int] = {}
    is_testable: bool = False


def rules_by_agent(records: Iterable[TurnRecord]) -> list[AgentRules]:
    """Agents with more breaks come first."""
    agents: defaultdict[str, list[TurnRecord]] = defaultdict(list)
    for record in sorted(records, key=lambda record: record.time):
        agents[record.agent].append(record)
    found = [_agent_rules(own) for own in agents.values()]
    return sorted(found, key=lambda one: (-sum(rule.breaks for rule in one.rules), one.agent))


def _agent_rules(records: Sequence[TurnRecord]) -> AgentRules:
    sentences: dict[tuple[bool, str], _Seen] = {}
    untested = Counter[RuleRecord]()
    for record in records:
        untested.update([rule for rule in record.rules if rule.verdict is Verdict.UNCHECKED])
        untested.update(record.more_rules)
        for rule in [rule for rule in record.rules if rule.verdict is not Verdict.UNCHECKED]:
            occasions = _seen(sentences, rule).occasions
            if not occasions or occasions[-1].record is not record:
                occasions.append(_Occasion(record, rule))
            elif rule.verdict is Verdict.BROKEN:
                occasions[-1] = _Occasion(record, rule)
    # A sentence's testable constraints come first, since their reasons are the ones that count.
    for rule, count in sorted(untested.items(), key=lambda pair: pair[0].untestable):
        seen = _seen(sentences, rule)
        seen.is_testable |= not rule.untestable
        if not (seen.is_testable and rule.untestable):
            seen.reasons[rule.why] = seen.reasons.get(rule.why, 0) + count
    summaries = sorted(map(_summary, sentences.values()), key=_priority)
    users = [summary for summary in summaries if summary.origin is not Origin.CLIENT]
    return AgentRules(
        agent=records[0].agent,
        turns=len(records),
        since=records[0].time,
        rules=users,
        client_rules=[summary for summary in summaries if summary.origin is Origin.CLIENT],
        rules_omitted=max(max(record.instructions for record in records) - len(users), 0),
    )


def _seen(sentences: dict[tuple[bool, str], _Seen], rule: RuleRecord) -> _Seen:
    key = (rule.origin is Origin.CLIENT, sentence_of(rule))
    return sentences.get(key) or sentences.setdefault(key, _Seen(rule))


def _summary(seen: _Seen) -> RuleSummary:
    occasions = seen.occasions
    breaks = [one for one in occasions if one.rule.verdict is Verdict.BROKEN]
    rule = (breaks or occasions)[-1].rule if occasions else seen.rule
    if occasions:
        status = Status.BROKEN if breaks else Status.KEPT
    else:
        status = Status.UNTESTED if seen.is_testable else Status.UNTESTABLE
    return RuleSummary(
        id=rule.id,
        text=rule.text,
        name=rule.name,
        kind=rule.kind,
        layer=rule.layer,
        origin=rule.origin,
        status=status,
        occasions=len(occasions),
        breaks=len(breaks),
        conversations=len({one.record.conversation for one in occasions}),
        trend=_trend(occasions) if len(occasions) >= _LEAST_FOR_TREND else None,
        latest_break=_break(*breaks[-1]) if breaks else None,
        why=None if occasions else max(seen.reasons, key=seen.reasons.__getitem__),
    )


def _priority(summary: RuleSummary) -> tuple[int, int, int, int, bool]:
    return (
        list(Status).index(summary.status),
        -summary.breaks,
        -summary.occasions,
        _ORIGINS.index(summary.origin),
        summary.layer is Layer.USER,
    )


def _trend(occasions: Sequence[_Occasion]) -> RuleTrend:
    total, count = len(occasions), min(len(occasions), _PERIODS)
    earlier, later = _kept(occasions[: total // 2]), _kept(occasions[total // 2 :])
    change = difference(later, earlier)
    direction = Direction.WORSE if change.high < 0 else Direction.BETTER if change.low > 0 else Direction.UNCLEAR
    groups = (occasions[total * at // count : total * (at + 1) // count] for at in range(count))
    return RuleTrend(direction, earlier, later, [Period(len(group), _breaks(group)) for group in groups])


def _breaks(occasions: Sequence[_Occasion]) -> int:
    return [one.rule.verdict for one in occasions].count(Verdict.BROKEN)


def _kept(occasions: Sequence[_Occasion]) -> Estimate:
    sizes = Counter([one.record.conversation for one in occasions]).values()
    return share_kept(len(occasions) - _breaks(occasions), len(occasions), sum(size * size for size in sizes))


def _break(record: TurnRecord, rule: RuleRecord) -> Break:
    """A `rule-broken` finding quotes the rule first, and then what broke it."""
    cited = (finding.evidence for finding in record.findings if finding.code is Code.RULE_BROKEN)
    quote = next(
        (evidence[1].quote for evidence in cited if len(evidence) > 1 and evidence[0].quote == rule.text), None
    )
    return Break(conversation=record.conversation, turn=record.turn, turn_id=record.id, time=record.time, quote=quote)
