"""Builds each conversation's diagnosis, pooling verdicts across the conversations of one agent and model."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, structs

from rotgauge.diagnosis import wording
from rotgauge.diagnosis.curves import curve, shape_of, turning_point, unaided
from rotgauge.diagnosis.ranking import Explanation, by_contrast, explanation_of
from rotgauge.diagnosis.timeline import RuleTest, Timeline
from rotgauge.model.diagnosis import Diagnosis, Shape
from rotgauge.model.record import TurnRecord

_Key = tuple[str, str, str]
"""An agent, a model and a rule."""


class Diagnosed(Struct, frozen=True):
    """A diagnosis, and the conversation or series of one-turn conversations that it covers."""

    conversations: tuple[str, ...]
    diagnosis: Diagnosis


class _Pool(Struct, frozen=True):
    """The diagnosis of one rule over several conversations."""

    diagnosis: Diagnosis
    slips_from: int
    """The context size, in tokens, from which the rule is broken."""


class Diagnoser:
    """Collects turn records and diagnoses their conversations.

    It keeps only a summary of each record, so a large log fits in memory.
    """

    def __init__(self, records: Iterable[TurnRecord] = ()) -> None:
        self._timelines: dict[str, Timeline] = {}
        self._owners: dict[str, tuple[str, str]] = {}
        self._explanations: dict[str, Explanation] = {}
        self._members: dict[_Key, list[str]] = {}
        self._pools: dict[_Key, _Pool | None] = {}
        for record in records:
            self.add(record)

    def add(self, record: TurnRecord) -> None:
        if record.conversation not in self._timelines:
            self._timelines[record.conversation] = Timeline()
        self._timelines[record.conversation].add(record)
        self._owners[record.conversation] = (record.agent, record.model)
        self._explanations.clear()

    def diagnosis(self, conversation: str) -> Diagnosis:
        self._read()
        timeline, explanation = self._timelines[conversation], self._explanations[conversation]
        if (key := self._pool_key(conversation)) and (pool := self._pool(key)):
            longest = max(test.size for test in timeline.tests[key[2]])
            if (pool.diagnosis.shape is Shape.GRADUAL and longest >= pool.slips_from) or (
                pool.diagnosis.shape is Shape.FLAT and explanation.shape is Shape.UNKNOWN and explanation.rules
            ):
                return structs.replace(pool.diagnosis, onset_turn=explanation.onset, coverage=timeline.coverage)
        return Diagnosis(
            shape=explanation.shape,
            onset_turn=explanation.onset,
            causes=explanation.causes,
            summary=wording.summary(timeline, explanation),
            fix=wording.fix([timeline], explanation),
            curve=curve(explanation.tests or max(timeline.tests.values(), key=len, default=[])),
            coverage=timeline.coverage,
        )

    def cases(self) -> Iterator[Diagnosed]:
        """Yields diagnoses that cover every conversation once, in the order in which they began."""
        self._read()
        groups: dict[_Key | str, list[str]] = {}
        for conversation, timeline in self._timelines.items():
            key = self._pool_key(conversation) if timeline.turns == 1 else None
            groups.setdefault(key or conversation, []).append(conversation)
        for group, members in groups.items():
            pool = self._pool(group) if isinstance(group, tuple) and len(members) > 1 else None
            if pool and any(self._explanations[member].rules for member in members):
                yield Diagnosed(tuple(members), pool.diagnosis)
            else:
                yield from (Diagnosed((member,), self.diagnosis(member)) for member in members)

    def _read(self) -> None:
        if self._explanations:
            return
        self._explanations = {
            conversation: explanation_of(timeline) for conversation, timeline in self._timelines.items()
        }
        self._members, self._pools = {}, {}
        for conversation, timeline in self._timelines.items():
            # Breaks that an event explains say nothing about length.
            if self._explanations[conversation].event is None:
                for rule in timeline.tests:
                    self._members.setdefault((*self._owners[conversation], rule), []).append(conversation)

    def _pool_key(self, conversation: str) -> _Key | None:
        """The key of a pool to diagnose from, if this conversation has too few verdicts of its own."""
        timeline, explanation, owner = (
            self._timelines[conversation],
            self._explanations[conversation],
            self._owners[conversation],
        )
        if explanation.event or explanation.shape is Shape.GRADUAL:
            return None
        if explanation.rules:
            rules = [] if any(test.kept for test in unaided(explanation.tests)) else list(explanation.rules)
        else:
            rules = list(timeline.tests) if timeline.turns == 1 and not explanation.causes else []
        return next((key for rule in rules if self._pool(key := (*owner, rule))), None)

    def _pool(self, key: _Key) -> _Pool | None:
        """None unless several conversations tested the rule, and one broke it."""
        if key not in self._pools:
            timelines = [self._timelines[member] for member in self._members.get(key, ())]
            name = next((timeline.names[key[2]] for timeline in timelines if key[2] in timeline.names), None)
            self._pools[key] = _pooled(timelines, key[2], name) if name and len(timelines) > 1 else None
        return self._pools[key]


def _pooled(timelines: Sequence[Timeline], rule: str, name: str) -> _Pool | None:
    everything: list[RuleTest] = [test for timeline in timelines for test in timeline.tests[rule]]
    tests = sorted(unaided(everything), key=lambda test: (test.size, not test.kept))
    if all(test.kept for test in tests):
        return None
    coverage = max((timeline.coverage for timeline in timelines), key=lambda own: (own.tested, own.rules))
    shape = shape_of(tests, coverage.tested)
    explanation = Explanation(shape=shape, causes=by_contrast(tests, shape is Shape.GRADUAL), rules=(rule,))
    diagnosis = Diagnosis(
        shape=explanation.shape,
        causes=explanation.causes,
        summary=wording.pooled_summary(name, everything, len(timelines), shape),
        fix=wording.fix(timelines, explanation),
        curve=curve(everything),
        pooled=len(timelines),
        coverage=coverage,
    )
    return _Pool(diagnosis, tests[turning_point(tests)].size)


def diagnose(records: Sequence[TurnRecord], peers: Iterable[TurnRecord] = ()) -> Diagnosis:
    """Diagnoses the conversation of the last of `records`. `peers` are records of other conversations to pool with."""
    if not records:
        return Diagnosis(shape=Shape.UNKNOWN, summary="There are no turns.")
    return Diagnoser([*peers, *records]).diagnosis(records[-1].conversation)
