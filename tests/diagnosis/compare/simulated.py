"""Seeded conversations whose verdicts are correlated, for the tests and figures of `compare`."""

from rotgauge.diagnosis.compare import Segments
from rotgauge.diagnosis.compare.segments import RuleCount, Segment


def side(name, verdicts, **fields):
    """`verdicts` has a dict for each conversation: the times that each rule was kept and broken."""
    return Segments(
        [
            Segment(
                conversation=f"{name}{number}",
                rules={rule: RuleCount("words", rule, *counts) for rule, counts in rules.items()},
                **{"agent": "a", "model": "m", "prompt_version": None, "started": 0, "turns": 1} | fields,
            )
            for number, rules in enumerate(verdicts)
        ]
    )


def drawn(chance, name, conversations, rates, correlation, longest=40):
    """Each conversation has its own chance of keeping each rule, which averages `rates[rule]`."""

    def counts(rate, tests):
        if correlation == 1:
            own = chance.random() < rate
        else:
            spread = 1 / correlation - 1
            own = chance.betavariate(rate * spread, (1 - rate) * spread)
        kept = sum(chance.random() < own for _ in range(tests))
        return kept, tests - kept

    lengths = [chance.randint(1, longest) for _ in range(conversations)]
    return side(name, [{rule: counts(rate, tests) for rule, rate in rates.items()} for tests in lengths])
