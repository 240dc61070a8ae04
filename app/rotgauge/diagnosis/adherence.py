"""How often each rule is kept, by context size, over many conversations, and the budget that this suggests.

`Curve` and its parts are public JSON: add fields; never rename one.

The conclusions are:

- A suggested budget: breaks grow significantly with size, and the rule is kept at least 10 points less past the change
  point. The test is a one-sided, cluster-robust score test with Bonferroni's correction, of each rule and of all
  together. The budget is rounded down, and on a steady slope it lies partway down.
- Broken in short contexts too: the rule is kept under half the time before the change point, or in the shorter half of
  its contexts.
- No fall: with at least 10 conversations, the longer half is under 10 points lower, and a fall of 25 is ruled out.
- Too little data: anything else.

Intervals are Wilson's. A broken rule's rate is also split by its distance and by compaction. Both go with size, so they
are leads and not causes.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import pairwise
from operator import attrgetter, itemgetter
from statistics import median_low

from msgspec import Struct, structs

from rotgauge.diagnosis.change_point import Series, combined, is_rise
from rotgauge.diagnosis.coverage import tested_rules
from rotgauge.diagnosis.statistics import difference, share_kept
from rotgauge.model.diagnosis import Estimate
from rotgauge.model.findings import Code
from rotgauge.model.record import RemedyOutcome, RuleRecord, TurnRecord
from rotgauge.model.rules import Verdict
from rotgauge.model.turn import CLEARLY_LARGER

BAND_STARTS = tuple(1000 * 2**power for power in range(11))
"""The context sizes, in tokens, that divide a chart's bands. Band 0 is everything below the first."""
ENOUGH_CONVERSATIONS = 10
"""With fewer, only a significant fall is reported."""
_MARGIN = 0.1
"""A smaller fall in the share kept is not worth a shorter context."""
_DOUBT = 0.25
"""The trend is `HOLDS` only if a fall this large is ruled out."""
_POOR = 0.5
_FEW_BREAKS = 5


class RuledTurn(Struct, frozen=True, gc=False):
    """What adherence needs of one turn."""

    agent: str
    model: str
    conversation: str
    size: int
    treated: bool
    """A remedy changed the request."""
    compacted: bool
    """The history was compacted on this turn or an earlier one."""
    rules: dict[str, RuleRecord]
    """As `tested_rules` gives them."""


class Tally(Struct, frozen=True, kw_only=True):
    """The verdicts in one range of context sizes."""

    smallest: int
    largest: int
    conversations: int
    tested: int
    kept: int
    rate: Estimate
    treated: bool = False

    @property
    def band(self) -> int:
        return bisect_right(BAND_STARTS, self.largest)

    @property
    def is_enough(self) -> bool:
        return self.conversations >= ENOUGH_CONVERSATIONS


class Trend(StrEnum):
    """How adherence changes as the context grows, from the most urgent to the least."""

    FALLS = "falls"
    POOR = "poor"  # the rule is broken in the shortest contexts too
    UNCLEAR = "unclear"  # there is enough to compare, but the intervals allow either answer
    HOLDS = "holds"
    THIN = "thin"  # too few conversations, or all of about one size


class Sides(Struct, frozen=True):
    """Adherence before and after some point."""

    before: Tally
    after: Tally
    fall: Estimate
    """The first rate less the second."""
    at: int | None = None
    """For a distance: the most tokens from the rule that count as before."""


class RuleCurve(Struct, frozen=True, kw_only=True):
    """One rule's adherence. All but `tallies` leave out the replies that a remedy treated."""

    rule: str | None
    """Its sentence. None stands for the rules together, less those whose trend is `POOR`."""
    trend: Trend
    tallies: Sequence[Tally]
    """For each band of sizes, untreated and treated."""
    size: Sides | None = None
    """Up to the change point and past it, if it falls. Otherwise the shorter and the longer half."""
    budget: Estimate | None = None
    """If it falls: the largest context before the change point, and the interval of that point."""
    distance: Sides | None = None
    compaction: Sides | None = None

    @property
    def kept(self) -> int:
        return sum(tally.kept for tally in self.tallies)

    @property
    def tested(self) -> int:
        return sum(tally.tested for tally in self.tallies)


class Curve(Struct, frozen=True):
    """One agent and model's adherence."""

    agent: str
    model: str
    overall: RuleCurve
    rules: Sequence[RuleCurve]
    """The most urgent first."""

    @property
    def worst(self) -> RuleCurve:
        """The curve to report: a rule's, unless it is in no doubt or only all the rules together show a fall."""
        first = self.rules[0]
        if len(self.rules) == 1 or first.trend is Trend.FALLS:
            return first
        is_notable = first.trend is Trend.POOR or (first.trend is Trend.UNCLEAR and first.kept < first.tested)
        return first if is_notable and self.overall.trend is not Trend.FALLS else self.overall


_RANKS = {trend: rank for rank, trend in enumerate(Trend)}
_Test = tuple[RuledTurn, RuleRecord]


def ruled_turns(records: Iterable[TurnRecord]) -> Iterator[RuledTurn]:
    """Reads turn records in memory, as the store does in SQL. Each conversation's must be in order."""
    compacted = set()
    for record in records:
        if any(finding.code is Code.HISTORY_COMPACTED for finding in record.findings):
            compacted.add(record.conversation)
        if rules := tested_rules(record.rules):
            treated = any(remedy.outcome is RemedyOutcome.APPLIED for remedy in record.remedies)
            size, was_compacted = record.tokens.size(record.partial), record.conversation in compacted
            yield RuledTurn(record.agent, record.model, record.conversation, size, treated, was_compacted, rules)


def curves_of(turns: Iterable[RuledTurn]) -> list[Curve]:
    """One curve for each agent and model, the most urgent first."""
    groups: defaultdict[tuple[str, str], list[RuledTurn]] = defaultdict(list)
    for turn in sorted(turns, key=attrgetter("size")):
        if turn.rules:
            groups[turn.agent, turn.model].append(turn)
    curves = [_curve(*owner, group) for owner, group in sorted(groups.items(), key=itemgetter(0))]
    return sorted(curves, key=lambda curve: _urgency(curve.worst))


def _curve(agent: str, model: str, turns: Sequence[RuledTurn]) -> Curve:
    by_rule: defaultdict[str, list[_Test]] = defaultdict(list)
    for turn in turns:
        for sentence, rule in turn.rules.items():
            by_rule[sentence].append((turn, rule))
    verdicts = {sentence: _Verdicts(tests) for sentence, tests in by_rule.items()}
    scores = {sentence: own.untreated.scores() for sentence, own in verdicts.items()}
    # A rule with only a few breaks cannot reach significance, so it does not count against the others.
    comparisons = 1 + sum(own.untreated.breaks() >= _FEW_BREAKS for own in verdicts.values())
    rules = [
        structs.replace(own.curve(sentence, is_rise(scores[sentence], comparisons)), **own.contrasts())
        for sentence, own in verdicts.items()
    ]
    # No budget mends a rule that is broken in short contexts too, so it must not set one through the sum.
    held = {rule.rule for rule in rules if rule.trend is not Trend.POOR} or set(by_rule)
    together = _Verdicts([(turn, rule) for turn in turns for sentence, rule in turn.rules.items() if sentence in held])
    overall = together.curve(None, is_rise(combined(own for name, own in scores.items() if name in held), comparisons))
    return Curve(agent, model, overall, sorted(rules, key=_urgency))


def _urgency(curve: RuleCurve) -> tuple[int, float]:
    return _RANKS[curve.trend], curve.budget.value if curve.budget else curve.kept / curve.tested


class _Verdicts:
    """The tests of one rule, or of all together, in the order of their contexts' sizes."""

    def __init__(self, tests: Sequence[_Test]) -> None:
        self._plain = [test for test in tests if not test[0].treated]
        self.untreated = _series(self._plain)
        self._treated = _series([test for test in tests if test[0].treated])

    def curve(self, rule: str | None, is_significant: bool) -> RuleCurve:
        tallies = [*_bands(self.untreated), *(structs.replace(one, treated=True) for one in _bands(self._treated))]
        tallies.sort(key=attrgetter("band"))
        series = self.untreated
        split = series.split()
        if split and is_significant and (sides := _sides_at(series, split)).fall.value >= _MARGIN:
            if sides.before.rate.value < _POOR:
                return RuleCurve(rule=rule, trend=Trend.POOR, tallies=tallies, size=sides)
            budget = Estimate(sides.before.largest, *series.split_interval(split))
            return RuleCurve(rule=rule, trend=Trend.FALLS, tallies=tallies, size=sides, budget=budget)
        if len(set(series.clusters)) < ENOUGH_CONVERSATIONS:
            return RuleCurve(rule=rule, trend=Trend.THIN, tallies=tallies)
        middle = median_low(series.sizes)
        half = bisect_right(series.sizes, middle) if middle < series.sizes[-1] else bisect_left(series.sizes, middle)
        halves = _sides_at(series, half) if half else None
        if (halves.before if halves else tallies[0]).rate.value < _POOR:
            trend = Trend.POOR
        elif halves is None or series.sizes[-1] < series.sizes[0] * CLEARLY_LARGER:
            trend = Trend.THIN
        elif split and series.breaks(split) >= _FEW_BREAKS and (sides := _sides_at(series, split)).fall.value >= _DOUBT:
            # The halves would hide a fall that only the longest few conversations reach.
            trend, halves = Trend.UNCLEAR, sides
        else:
            trend = Trend.HOLDS if halves.fall.value < _MARGIN and halves.fall.high < _DOUBT else Trend.UNCLEAR
        return RuleCurve(rule=rule, trend=trend, tallies=tallies, size=halves)

    def contrasts(self) -> dict[str, Sides | None]:
        """Adherence by distance from the rule and by compaction. A rule that was always kept has neither."""
        if not self.untreated.breaks():
            return {}
        distances = [rule.distance or 0 for _, rule in self._plain]
        middle = median_low(distances)
        return {
            "distance": self._sides_by([distance > middle for distance in distances], middle),
            "compaction": self._sides_by([turn.compacted for turn, _ in self._plain]),
        }

    def _sides_by(self, is_after: Sequence[bool], at: int | None = None) -> Sides | None:
        if all(is_after) or not any(is_after):
            return None
        pairs = list(zip(self._plain, is_after, strict=True))
        before, after = (_tally(_series([test for test, own in pairs if own is side])) for side in (False, True))
        return Sides(before, after, difference(before.rate, after.rate), at)


def _series(tests: Sequence[_Test]) -> Series:
    broken = Verdict.BROKEN
    return Series(
        [turn.size for turn, _ in tests],
        [rule.verdict is broken for _, rule in tests],
        [turn.conversation for turn, _ in tests],
    )


def _tally(series: Series, start: int = 0, end: int | None = None) -> Tally:
    counts: Counter[Hashable] = Counter(series.clusters[start:end])
    tested = counts.total()
    kept = tested - series.breaks(start, end)
    return Tally(
        smallest=series.sizes[start],
        largest=series.sizes[start + tested - 1],
        conversations=len(counts),
        tested=tested,
        kept=kept,
        rate=share_kept(kept, tested, sum(count * count for count in counts.values())),
    )


def _sides_at(series: Series, split: int) -> Sides:
    before, after = _tally(series, 0, split), _tally(series, split)
    return Sides(before, after, difference(before.rate, after.rate))


def _bands(series: Series) -> list[Tally]:
    edges = [0, *(bisect_left(series.sizes, start) for start in BAND_STARTS), len(series.sizes)]
    return [_tally(series, start, end) for start, end in pairwise(edges) if start < end]
