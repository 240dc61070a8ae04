"""Simulates agents with many rules, to measure how well a planted break is placed and how often a fall is invented.

Turns are correlated in three ways. A broken rule stays broken on its next occasion with the chance `STICKY`, each
conversation has its own rate of slips, and a bad conversation is bad for all of its rules.
"""

from collections.abc import Iterator
from random import Random

from bench.corpus import Corpus, Figure, at_least, at_most
from rotgauge.diagnosis import Trend, curves_of, diagnose, ruled_turns
from rotgauge.model.context import Api
from rotgauge.model.diagnosis import Shape
from rotgauge.model.record import RuleRecord, TurnRecord
from rotgauge.model.rules import Layer, Verdict
from rotgauge.model.size import Basis, Budget, Tokens

TRIALS = 200
RULES = 12
STICKY = 0.5
_RECORDS = [
    [
        RuleRecord(kind="action", text=f"Rule {number}.", layer=Layer.SYSTEM, item=0, verdict=verdict)
        for verdict in (Verdict.KEPT, Verdict.BROKEN)
    ]
    for number in range(RULES)
]
_BUDGET = Budget(usable=100_000, nominal=200_000, basis=Basis.GUESS)


def traffic(rng: Random, conversations: int, planted: int | None = None, lost: float = 0.8) -> list[TurnRecord]:
    """Conversations of 10 to 50 turns. Past `planted` tokens, the first rule is broken with the chance `lost`."""
    occasions = [0.8, *(rng.choice((0.1, 0.3, 1)) for _ in range(RULES - 1))]
    slips = [rng.choice((0, 0.005, 0.02, 0.05)) for _ in range(RULES)]
    records = []
    for conversation in range(conversations):
        size, difficulty, broken = rng.randint(1000, 3000), rng.expovariate(1), [False] * RULES
        for turn in range(1, rng.randint(10, 50) + 1):
            size += round(rng.expovariate(1 / 700))
            tested = [rule for rule in range(RULES) if rng.random() < occasions[rule]]
            for rule in tested:
                chance = lost if rule == 0 and planted and size > planted else slips[rule] * difficulty
                broken[rule] = (broken[rule] and rng.random() < STICKY) or rng.random() < chance
            records.append(
                TurnRecord(
                    id=f"{conversation}-{turn}",
                    conversation=str(conversation),
                    turn=turn,
                    time=0,
                    agent="agent",
                    protocol=Api.CHAT,
                    model="model",
                    tokens=Tokens(size),
                    budget=_BUDGET,
                    rules=tuple(_RECORDS[rule][broken[rule]] for rule in tested),
                )
            )
    return records


def measure(corpus: Corpus) -> Iterator[Figure]:
    for conversations, lost, is_gated in ((30, 0.8, True), (30, 0.3, True), (12, 0.8, False)):
        placed = covered = 0
        for trial in range(TRIALS):
            rng = Random(f"planted {conversations} {lost} {trial}")
            planted = rng.randint(5000, 20_000)
            (curve,) = curves_of(ruled_turns(traffic(rng, conversations, planted, lost)))
            if (budget := curve.worst.budget) and curve.worst.rule == "Rule 0.":
                placed += abs(budget.value - planted) <= planted / 10
                covered += budget.low <= planted <= budget.high
        case = f"{conversations} conversations, {lost:.0%} broken"
        figure = at_least(f"break placed within 10%, {case}", placed / TRIALS, 0.9, ".1%")
        yield figure if is_gated else Figure(figure.name, figure.value)
        yield Figure(f"break found and inside its interval, {case}", f"{covered / TRIALS:.1%}")
    for conversations in (12, 30, 100):
        rngs = (Random(f"none {conversations} {trial}") for trial in range(TRIALS))
        falls = sum(curves_of(ruled_turns(traffic(rng, conversations)))[0].worst.trend is Trend.FALLS for rng in rngs)
        yield at_most(f"fall claimed where there is none, {conversations} conversations", falls / TRIALS, 0.05, ".1%")
    yield from _one_conversation()


def _one_conversation() -> Iterator[Figure]:
    trials = 5 * TRIALS
    gradual = sum(diagnose(traffic(Random(f"one {n}"), 1)).shape is Shape.GRADUAL for n in range(trials))
    yield at_most("one conversation called gradual where there is no fall", gradual / trials, 0.05, ".1%")
    runs = [traffic(Random(f"one planted {n}"), 1, 12_000) for n in range(trials)]
    past = [run for run in runs if sum(record.tokens.estimated > 12_000 for record in run) >= 8]
    found = sum(diagnose(run).shape is Shape.GRADUAL for run in past)
    yield Figure("one conversation called gradual, 8 turns or more past a break", f"{found / len(past):.1%}")
