"""Compares the statements of one turn, and decides which rules hold, which lose and which cannot be tested."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from msgspec import Struct

from rotgauge.model.hashing import combine
from rotgauge.model.rules import Conflict, Layer, Rule, Rulebook
from rotgauge.rules.grammar import Force, Scope
from rotgauge.rules.kinds import BY_NAME
from rotgauge.rules.kinds.base import Clash
from rotgauge.rules.reading import Statement

MOST_CONFLICTS = 20
_MOST_RIVALS = 50


class Stated(Struct, frozen=True):
    """A statement at its place in a context."""

    statement: Statement
    message: int
    item: int | None
    position: int
    expired: bool
    """It bound an earlier turn."""


class _Draft(Struct, eq=False):
    """A rule, while its standing among the others is worked out."""

    best: Stated
    """Its statement of the highest authority, and among those the last."""
    last: Stated
    standing: bool
    hedged: bool
    """It was itself worded with a condition."""
    untestable: bool = False
    excused: bool = False
    """Another rule states an exception to it."""
    overruled: bool = False
    withdrawn: bool = False

    @property
    def layer(self) -> Layer:
        return self.best.statement.layer

    def rule(self) -> Rule:
        statement = self.best.statement
        return Rule(
            id=combine(statement.id, "conditional") if self.hedged else statement.id,
            kind=statement.kind,
            text=statement.text,
            layer=statement.layer,
            item=self.best.item,
            position=self.last.position,
            standing=self.standing,
            overruled=self.overruled,
            constraint=statement.constraint,
            conditional=self.hedged or self.untestable or self.excused,
        )


def settle(stated: Sequence[Stated], has_tools: bool) -> Rulebook:
    drafts = _merged(stated, has_tools)
    clashes = list(_clashes(drafts))
    for earlier, later, clash in clashes:
        is_change = earlier.layer is later.layer is Layer.USER and earlier.best.message != later.best.message
        if is_change and not later.hedged and clash is Clash.YES:
            earlier.withdrawn = True
        for default, exception in ((earlier, later), (later, earlier)):
            if exception.hedged and not default.layer.outranks(exception.layer):
                default.excused = True
    pairs = []
    for earlier, later, clash in clashes:
        if earlier.withdrawn or later.withdrawn or earlier.layer is later.layer is Layer.TOOL:
            continue
        loser = later if earlier.layer.outranks(later.layer) else earlier
        if clash is Clash.YES and not any(draft.hedged or draft.excused for draft in (earlier, later)):
            loser.overruled = True
            pairs.append((earlier, later))
        elif loser.layer is not Layer.TOOL:
            # Which of the two the model should follow is not known.
            earlier.untestable = later.untestable = True
    # A tool result has no authority, so its instructions matter only where they go against one that has.
    rules = {d: d.rule() for d in drafts if not d.withdrawn and (d.layer is not Layer.TOOL or d.overruled)}
    return Rulebook(tuple(rules.values()), tuple(Conflict(rules[a], rules[b]) for a, b in pairs[:MOST_CONFLICTS]))


def _merged(stated: Sequence[Stated], has_tools: bool) -> list[_Draft]:
    """One draft for each demand, in the order in which their authority last stated them."""
    drafts: dict[tuple[int, bool], _Draft] = {}
    for place in stated:
        statement = place.statement
        if statement.force is Force.WAIVED:
            _waive(drafts, statement)
            continue
        if place.expired:
            # After "in English, please" a model may well stay with English, whatever the user asked for before.
            for own in [draft for draft in drafts.values() if draft.layer is Layer.USER][-_MOST_RIVALS:]:
                own.untestable |= _clash(own.best.statement, statement) is Clash.YES
            continue
        # With tools at hand, the poem or report that was asked for may well go into a file.
        hedged = statement.force is Force.CONDITIONAL or (has_tools and statement.scope is Scope.WORK)
        key = (statement.id, hedged)
        draft = drafts.get(key)
        if draft is None:
            drafts[key] = _Draft(place, place, statement.standing, hedged)
        elif statement.layer is not Layer.TOOL:
            draft.last, draft.untestable = place, False
            draft.standing |= statement.standing
            if not draft.layer.outranks(statement.layer):
                draft.best = place
                drafts[key] = drafts.pop(key)
    return list(drafts.values())


def _waive(drafts: dict[tuple[int, bool], _Draft], waiver: Statement) -> None:
    for key, draft in list(drafts.items()):
        if draft.best.statement.kind == waiver.kind and not draft.layer.outranks(waiver.layer):
            is_same = draft.best.statement.id == waiver.id
            if is_same or (draft.layer is Layer.USER and _clash(draft.best.statement, waiver) is not Clash.YES):
                del drafts[key]


def _clashes(drafts: Sequence[_Draft]) -> Iterator[tuple[_Draft, _Draft, Clash]]:
    by_topic: dict[Hashable, list[_Draft]] = defaultdict(list)
    for later in drafts:
        statement = later.best.statement
        topics = _topics(statement)
        rivals = dict.fromkeys(draft for topic in topics for draft in by_topic[topic][:_MOST_RIVALS])
        for earlier in rivals:
            if clash := _clash(earlier.best.statement, statement):
                yield earlier, later, Clash.MAYBE if _may_differ_in_scope(earlier.best, later.best) else clash
        for topic in topics:
            by_topic[topic].append(later)


def _topics(statement: Statement) -> tuple[Hashable, ...]:
    return tuple(BY_NAME[statement.kind].topics(statement.constraint))


def _clash(one: Statement, other: Statement) -> Clash:
    if set(_topics(one)).isdisjoint(_topics(other)):
        return Clash.NO
    return max(
        BY_NAME[one.kind].clash(one.constraint, other.constraint),
        BY_NAME[other.kind].clash(other.constraint, one.constraint),
    )


def _may_differ_in_scope(earlier: Stated, later: Stated) -> bool:
    one, other = earlier.statement, later.statement
    if earlier.message == later.message:
        if one.section and other.section and one.section != other.section:
            return True
        if one.layer is Layer.USER and Scope.REPLY not in (one.scope, other.scope):
            return True  # one request can ask for several things
    return any(side.scope is Scope.WORK and not BY_NAME[side.kind].work_conflicts for side in (one, other))
