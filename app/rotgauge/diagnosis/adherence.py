"""The share of rules kept against the size of the context, over many conversations, and the budget it suggests."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum

from msgspec import Struct

from rotgauge.diagnosis.statistics import difference, share_kept
from rotgauge.model.diagnosis import Estimate
from rotgauge.model.record import RemedyOutcome, TurnRecord
from rotgauge.model.rules import Verdict

BAND_STARTS = tuple(1000 * 2**power for power in range(11))
"""The context sizes, in tokens, that divide the bands. Band 0 is everything below the first."""
ENOUGH_CONVERSATIONS = 10
"""A band needs this many conversations before it can suggest a budget."""
_MARGIN = 0.1
"""A smaller fall in the share kept is not worth a shorter context."""
_DOUBT = 0.25
"""The trend is `HOLDS` only if the confidence interval rules out a fall this large."""
_POOR = 0.5


class Tally(Struct, frozen=True):
    """The verdicts of one agent and model, in one band of context sizes."""

    agent: str
    model: str
    band: int
    treated: bool
    """A remedy changed these requests."""
    conversations: int
    tested: int
    kept: int
    squares: int
    """The sum of the square of each conversation's number of tests."""
    largest: int
    """The largest context in the band, in tokens."""

    @property
    def rate(self) -> Estimate:
        return share_kept(self.kept, self.tested, self.squares)

    @property
    def is_enough(self) -> bool:
        return self.conversations >= ENOUGH_CONVERSATIONS


class Trend(StrEnum):
    """How adherence changes as the context grows. `THIN` means that there is too little data to tell."""

    FALLS = "falls"
    HOLDS = "holds"
    POOR = "poor"  # the rules are broken in the shortest contexts too
    UNCLEAR = "unclear"  # there is enough to compare, but the intervals allow either answer
    THIN = "thin"


class Curve(Struct, frozen=True):
    """One agent and model's adherence by context size, with its trend and any suggested budget."""

    agent: str
    model: str
    tallies: Sequence[Tally]
    trend: Trend
    short: Tally | None = None
    long: Tally | None = None
    """The two untreated bands that show the trend."""
    budget: int | None = None
    """If it falls: the largest context in the last band that held."""


def curves_of(tallies: Iterable[Tally]) -> list[Curve]:
    """Groups tallies into one curve for each agent and model, worst first."""
    groups: defaultdict[tuple[str, str], list[Tally]] = defaultdict(list)
    for tally in sorted(tallies, key=lambda tally: (tally.band, tally.treated)):
        groups[tally.agent, tally.model].append(tally)
    return sorted((_curve(*owner, group) for owner, group in groups.items()), key=_urgency)


def tallies_of(records: Iterable[TurnRecord]) -> list[Tally]:
    """Tallies turn records in memory, as the store does in SQL."""
    tests: defaultdict[tuple[str, str, int, bool], Counter[str]] = defaultdict(Counter)
    kept, largest = Counter[object](), Counter[object]()
    for record in records:
        if verdicts := [rule.verdict for rule in record.users_rules if rule.verdict is not Verdict.UNCHECKED]:
            size = record.tokens.size(record.partial)
            treated = any(remedy.outcome is RemedyOutcome.APPLIED for remedy in record.remedies)
            key = (record.agent, record.model, bisect_right(BAND_STARTS, size), treated)
            tests[key][record.conversation] += len(verdicts)
            kept[key] += verdicts.count(Verdict.KEPT)
            largest[key] = max(largest[key], size)
    return [
        Tally(*key, len(counts), counts.total(), kept[key], sum(n * n for n in counts.values()), largest[key])
        for key, counts in tests.items()
    ]


def _curve(agent: str, model: str, tallies: Sequence[Tally]) -> Curve:
    solid = [tally for tally in tallies if tally.is_enough and not tally.treated]
    if len(solid) < 2:
        return Curve(agent, model, tallies, Trend.THIN)
    short, held = solid[0], len(solid)
    # From the long end, so that a dip which longer contexts recover from sets no budget.
    while difference(short.rate, solid[held - 1].rate).value >= _MARGIN:
        held -= 1
    for long in solid[held:]:
        if difference(short.rate, long.rate).low > 0:
            return Curve(agent, model, tallies, Trend.FALLS, short, long, solid[held - 1].largest)
    if short.rate.high < _POOR:
        trend = Trend.POOR
    elif held == len(solid) and difference(short.rate, solid[-1].rate).high < _DOUBT:
        trend = Trend.HOLDS
    else:
        trend = Trend.UNCLEAR
    return Curve(agent, model, tallies, trend, short, solid[-1])


def _urgency(curve: Curve) -> tuple[int, float, str, str]:
    kept = sum(tally.kept for tally in curve.tallies) / sum(tally.tested for tally in curve.tallies)
    return {Trend.FALLS: 0, Trend.POOR: 1, Trend.THIN: 3}.get(curve.trend, 2), kept, curve.agent, curve.model
