"""Diagnoses conversations, each with the help of the others of its agent and model."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, structs

from rotgauge.diagnosis import wording
from rotgauge.diagnosis.curves import curve, grows_with_size, turning_point, unaided
from rotgauge.diagnosis.ranking import Story, by_contrast, story_of
from rotgauge.diagnosis.timeline import RuleTest, Timeline
from rotgauge.model.diagnosis import Diagnosis, Shape
from rotgauge.model.record import TurnRecord

_Key = tuple[str, str, str]
"""An agent, a model and a rule."""


class Diagnosed(Struct, frozen=True):
    """One conversation, or a series of one-turn conversations that test the same rule."""

    conversations: tuple[str, ...]
    diagnosis: Diagnosis


class _Pool(Struct, frozen=True):
    diagnosis: Diagnosis
    slips_from: int
    """Tokens."""


class Diagnoser:
    """Takes records in any number, and keeps little of each."""

    def __init__(self, records: Iterable[TurnRecord] = ()) -> None:
        self._charts: dict[str, Timeline] = {}
        self._owners: dict[str, tuple[str, str]] = {}
        self._stories: dict[str, Story] = {}
        self._members: dict[_Key, list[str]] = {}
        self._pools: dict[_Key, _Pool | None] = {}
        for record in records:
            self.add(record)

    def add(self, record: TurnRecord) -> None:
        if record.conversation not in self._charts:
            self._charts[record.conversation] = Timeline()
        self._charts[record.conversation].add(record)
        self._owners[record.conversation] = (record.agent, record.model)
        self._stories.clear()

    def diagnosis(self, conversation: str) -> Diagnosis:
        self._read()
        chart, story = self._charts[conversation], self._stories[conversation]
        if (key := self._borrowed(conversation)) and (pool := self._pool(key)):
            longest = max(trial.size for trial in chart.trials[key[2]])
            if pool.diagnosis.shape is Shape.GRADUAL and longest >= pool.slips_from:
                return structs.replace(pool.diagnosis, onset_turn=story.onset)
            if pool.diagnosis.shape is Shape.FLAT and story.shape is Shape.UNKNOWN:
                return structs.replace(pool.diagnosis, onset_turn=story.onset)
        rule = story.rule or max(chart.trials, key=lambda rule: len(chart.trials[rule]), default=None)
        return Diagnosis(
            shape=story.shape,
            onset_turn=story.onset,
            causes=story.causes,
            summary=wording.summary(chart, story),
            fix=wording.fix([chart], story),
            curve=curve(chart.trials[rule]) if rule else (),
        )

    def cases(self) -> Iterator[Diagnosed]:
        """Every conversation once, in the order in which they began."""
        self._read()
        groups: dict[_Key | str, list[str]] = {}
        for conversation, chart in self._charts.items():
            key = self._borrowed(conversation) if chart.turns == 1 else None
            groups.setdefault(key or conversation, []).append(conversation)
        for group, members in groups.items():
            pool = self._pool(group) if isinstance(group, tuple) and len(members) > 1 else None
            if pool and any(self._stories[member].rule for member in members):
                yield Diagnosed(tuple(members), pool.diagnosis)
            else:
                yield from (Diagnosed((member,), self.diagnosis(member)) for member in members)

    def _read(self) -> None:
        if self._stories:
            return
        self._stories = {conversation: story_of(chart) for conversation, chart in self._charts.items()}
        self._members, self._pools = {}, {}
        for conversation, chart in self._charts.items():
            # Breaks that an event explains say nothing about length.
            if self._stories[conversation].event is None:
                for rule in chart.trials:
                    self._members.setdefault((*self._owners[conversation], rule), []).append(conversation)

    def _borrowed(self, conversation: str) -> _Key | None:
        """The pool that may say more than this conversation can by itself."""
        chart, story, owner = self._charts[conversation], self._stories[conversation], self._owners[conversation]
        if story.event or story.shape is Shape.GRADUAL:
            return None
        if story.rule:
            rules = [] if any(trial.kept for trial in unaided(chart.trials[story.rule])) else [story.rule]
        else:
            rules = list(chart.trials) if chart.turns == 1 and not story.causes else []
        return next((key for rule in rules if self._pool(key := (*owner, rule))), None)

    def _pool(self, key: _Key) -> _Pool | None:
        """None unless several conversations tested the rule, and one broke it."""
        if key not in self._pools:
            charts = [self._charts[member] for member in self._members.get(key, ())]
            name = next((chart.names[key[2]] for chart in charts if key[2] in chart.names), None)
            self._pools[key] = _pooled(charts, key[2], name) if name and len(charts) > 1 else None
        return self._pools[key]


def _pooled(charts: Sequence[Timeline], rule: str, name: str) -> _Pool | None:
    everything: list[RuleTest] = [trial for chart in charts for trial in chart.trials[rule]]
    trials = sorted(unaided(everything), key=lambda trial: (trial.size, not trial.kept))
    if all(trial.kept for trial in trials):
        return None
    gradual = grows_with_size(trials)
    story = Story(shape=Shape.GRADUAL if gradual else Shape.FLAT, causes=by_contrast(trials, gradual), rule=rule)
    diagnosis = Diagnosis(
        shape=story.shape,
        causes=story.causes,
        summary=wording.pooled_summary(name, everything, len(charts), gradual),
        fix=wording.fix(charts, story),
        curve=curve(everything),
        pooled=len(charts),
    )
    return _Pool(diagnosis, trials[turning_point(trials)].size)


def diagnose(records: Sequence[TurnRecord], peers: Iterable[TurnRecord] = ()) -> Diagnosis:
    """`records` are one conversation's, in order; of several, the last one's is diagnosed. `peers` are of others."""
    if not records:
        return Diagnosis(shape=Shape.UNKNOWN, summary="There are no turns.")
    return Diagnoser([*peers, *records]).diagnosis(records[-1].conversation)
