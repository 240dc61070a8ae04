"""Compares the statements of one turn, and decides which rules hold, which lose and which cannot be tested."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from rotgauge.model.hashing import combine
from rotgauge.model.rules import Conflict, Constraint, Layer, Rule, Rulebook
from rotgauge.rules.emphasis import is_emphatic
from rotgauge.rules.extract.reading import Statement
from rotgauge.rules.grammar import Force, Scope
from rotgauge.rules.kinds import BY_NAME
from rotgauge.rules.kinds.base import Clash
from rotgauge.rules.stances import Scoped, Setting, Stance

MOST_CONFLICTS = 20
MOST_UNTESTED = 40
"""Stances and settings that a rulebook lists, besides those in a conflict."""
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

    @property
    def scoped(self) -> Scoped | None:
        """Its constraint, if it is a stance or a setting, which weigh their own conditions."""
        constraint = self.best.statement.constraint
        return constraint if isinstance(constraint, Scoped) else None

    @property
    def sentence(self) -> tuple[int, str]:
        return self.best.message, self.best.statement.text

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
            emphatic=is_emphatic(statement.text),
        )


def settle(stated: Sequence[Stated], has_tools: bool) -> Rulebook:
    remarks = [place for place in stated if place.statement.passing]
    stated = [place for place in stated if not place.statement.passing] if remarks else stated
    drafts = _merged(stated, has_tools)
    typed = {(place.message, place.statement.text) for place in stated if not _is_scoped(place.statement)}
    # A typed rule that binds reads a sentence more closely than a stance does.
    binding = {draft.sentence for draft in drafts if not (draft.scoped or draft.hedged)}
    clashes = [c for c in _clashes(drafts) if not (c[0].scoped and {c[0].sentence, c[1].sentence} <= binding)]
    for earlier, later, clash in clashes:
        is_change = earlier.layer is later.layer is Layer.USER and earlier.best.message != later.best.message
        if is_change and (later.scoped or not later.hedged) and clash is Clash.YES:
            earlier.withdrawn = True
        for default, exception in ((earlier, later), (later, earlier)):
            if exception.hedged and not default.scoped and not default.layer.outranks(exception.layer):
                default.excused = True
    pairs: dict[frozenset[tuple[int, str]], tuple[_Draft, _Draft]] = {}
    for earlier, later, clash in clashes:
        if earlier.withdrawn or later.withdrawn or earlier.layer is later.layer is Layer.TOOL:
            continue
        loser = later if earlier.layer.outranks(later.layer) else earlier
        if clash is Clash.YES and (earlier.scoped or _both_apply(earlier, later)):
            loser.overruled = True
            # Two sentences are one conflict, in however many ways they disagree.
            pairs.setdefault(frozenset((earlier.sentence, later.sentence)), (earlier, later))
        elif loser.layer is not Layer.TOOL:
            # Which of the two the model should follow is not known.
            earlier.untestable = later.untestable = True
    for earlier, later in _gainsaid(drafts, remarks, has_tools) if remarks else ():
        # The closer reading of the two sentences comes first.
        if pairs.setdefault(frozenset((earlier.sentence, later.sentence)), (earlier, later))[1] is later:
            drafts.append(later)
    reported = list(pairs.values())[:MOST_CONFLICTS]
    # A tool result has no authority, so its instructions matter only where they go against one that has.
    left = [d for d in drafts if not d.withdrawn and (d.layer is not Layer.TOOL or d.overruled)]
    shown = {*_worth_listing(left, typed), *(draft for pair in reported for draft in pair)}
    rules = {draft: draft.rule() for draft in left if draft in shown or not draft.scoped}
    return Rulebook(tuple(rules.values()), tuple(Conflict(rules[a], rules[b]) for a, b in reported))


def _gainsaid(drafts: Sequence[_Draft], remarks: Sequence[Stated], has_tools: bool) -> Iterator[tuple[_Draft, _Draft]]:
    """Each firm rule of a higher layer that the user goes against in passing, with what the user said."""
    firm = [
        draft
        for draft in drafts
        if draft.layer.outranks(Layer.USER) and not (draft.scoped or draft.hedged or draft.excused or draft.overruled)
    ][:_MOST_RIVALS]
    reported = {draft.best.statement.id for draft in drafts if draft.overruled}
    for place in remarks:
        remark = place.statement
        # With tools at hand, what is asked for may well go into a file.
        if (has_tools and remark.scope is not Scope.REPLY) or combine(remark.kind, repr(remark.constraint)) in reported:
            continue
        for draft in firm:
            rule = draft.best.statement
            is_general = rule.scope is not Scope.WORK and not rule.section
            if is_general and _clash(rule, remark) is Clash.YES and not (rule.footing and rule.footing.scene):
                yield draft, _Draft(place, place, standing=False, hedged=False, overruled=True)
                break


def _both_apply(earlier: _Draft, later: _Draft) -> bool:
    if earlier.hedged or earlier.excused:
        return False
    # A user has no authority to make an exception to the prompt, so "use commas where needed" goes against a ban.
    statement = later.best.statement
    is_about_reply = statement.scope is Scope.REPLY and statement.layer is Layer.USER
    return not (later.hedged or later.excused) or (is_about_reply and earlier.layer.outranks(later.layer))


def _worth_listing(drafts: Sequence[_Draft], typed: set[tuple[int, str]]) -> list[_Draft]:
    """One stance or setting for each standing sentence that has no typed rule, and of those the most stressed."""
    retracted = {draft.sentence for draft in drafts if draft.overruled}
    ranked: dict[tuple[int, str], tuple[tuple[bool, ...], _Draft]] = {}
    for draft in drafts:
        constraint, sentence = draft.scoped, draft.sentence
        if not constraint or not draft.standing or sentence in typed or sentence in retracted or sentence in ranked:
            continue
        if constraint.marked or not draft.hedged:
            is_plain = not (constraint.marked or isinstance(constraint, Setting))
            stressed = is_emphatic(draft.best.statement.text)
            ranked[sentence] = (not stressed, draft.layer is not Layer.USER, not constraint.firm, is_plain), draft
    return [draft for _, draft in sorted(ranked.values(), key=lambda entry: entry[0])[:MOST_UNTESTED]]


def _is_scoped(statement: Statement) -> bool:
    return isinstance(statement.constraint, Scoped)


def _merged(stated: Sequence[Stated], has_tools: bool) -> list[_Draft]:
    """One draft for each demand, in the order in which their authority last stated them."""
    drafts: dict[tuple[int, bool], _Draft] = {}
    users: dict[Hashable, list[_Draft]] = defaultdict(list)
    for place in stated:
        statement = place.statement
        if statement.force is Force.WAIVED:
            _waive(drafts, statement)
            continue
        if place.expired:
            for topic in _topics(statement) if users else ():
                _unsettle(users.get(topic, [])[-_MOST_RIVALS:], statement)
            continue
        # With tools at hand, the poem or report that was asked for may well go into a file.
        hedged = statement.force is Force.CONDITIONAL or (has_tools and statement.scope is Scope.WORK)
        key = (statement.id, hedged)
        draft = drafts.get(key)
        if draft is None:
            drafts[key] = draft = _Draft(place, place, statement.standing, hedged, untestable=bool(statement.local))
            for topic in _topics(statement) if statement.layer is Layer.USER else ():
                users[topic].append(draft)
        elif statement.layer is not Layer.TOOL:
            draft.last, draft.withdrawn = place, False
            draft.untestable &= bool(statement.local)
            draft.standing |= statement.standing
            if not draft.layer.outranks(statement.layer) and (draft.untestable or not statement.local):
                draft.best = place
                drafts[key] = drafts.pop(key)
    return list(drafts.values())


def _unsettle(drafts: Sequence[_Draft], request: Statement) -> None:
    """What a request of an earlier turn leaves of the user's standing rules that it went against."""
    for draft in drafts:
        if draft.layer is Layer.USER and _clash(draft.best.statement, request) is Clash.YES:
            # After "in English, please" a model may well stay with English, whatever the user asked for before.
            draft.untestable = True
            # "Now commit" ends "don't commit", but may be a single exception to "never commit".
            draft.withdrawn |= draft.scoped is not None and not draft.scoped.firm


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
        # A stance can only go against one of the other side, so duties are never compared with duties.
        side = statement.constraint.forbidden if isinstance(statement.constraint, Stance) else None
        sought = None if side is None else not side
        rivals = dict.fromkeys(draft for topic in topics for draft in by_topic[topic, sought][:_MOST_RIVALS])
        for earlier in rivals:
            clash = _compare(earlier.best.statement, statement)
            if clash is Clash.MAYBE and later.scoped:
                clash = _over_exception(earlier, later)
            # A sentence whose stances gainsay each other has been misread.
            if clash and not (later.scoped and earlier.sentence == later.sentence):
                yield earlier, later, Clash.MAYBE if _may_differ_in_scope(earlier.best, later.best) else clash
        for topic in topics:
            by_topic[topic, side].append(later)


def _over_exception(earlier: _Draft, later: _Draft) -> Clash:
    """A prompt may make an exception to its own ban, but neither a user nor a tool result may."""
    is_ban_first = getattr(earlier.scoped, "forbidden", False)
    ban, duty = (earlier, later) if is_ban_first else (later, earlier)
    return Clash.YES if ban.layer.outranks(duty.layer) and not duty.layer.outranks(Layer.USER) else Clash.NO


def _topics(statement: Statement) -> tuple[Hashable, ...]:
    return _topics_of(statement.kind, statement.constraint)


@lru_cache(4096)
def _topics_of(kind: str, constraint: Constraint) -> tuple[Hashable, ...]:
    return tuple(BY_NAME[kind].topics(constraint))


def _clash(one: Statement, other: Statement) -> Clash:
    return Clash.NO if set(_topics(one)).isdisjoint(_topics(other)) else _compare(one, other)


def _compare(one: Statement, other: Statement) -> Clash:
    return max(
        BY_NAME[one.kind].clash(one.constraint, other.constraint),
        BY_NAME[other.kind].clash(other.constraint, one.constraint),
    )


def _may_be_exception(one: Statement, other: Statement) -> bool:
    """Two orders of a long prompt must be about the very same thing, unless one of them is sweeping."""
    if not (one.footing and other.footing):
        return False
    first, second = one.constraint, other.constraint
    if isinstance(first, Scoped) and isinstance(second, Scoped):
        is_sweeping = any(isinstance(own, Stance) and own.sweeping for own in (first, second))
        if first.matter != second.matter and not is_sweeping:
            return True
    return one.footing.stands_apart(other.footing)


def _may_differ_in_scope(earlier: Stated, later: Stated) -> bool:
    one, other = earlier.statement, later.statement
    if Layer.TOOL not in (one.layer, other.layer) and any(own.footing and own.footing.scene for own in (one, other)):
        return True
    if earlier.message == later.message:
        if _may_be_exception(one, other):
            return True
        if one.text == other.text:
            return True  # its parts are more likely about different things than at odds
        if one.local != other.local:
            return True
        if one.section and other.section and one.section != other.section:
            return not any(getattr(side.constraint, "absolute", False) for side in (one, other))
        is_standing = one.standing and other.standing
        if one.layer is Layer.USER and Scope.REPLY not in (one.scope, other.scope) and not is_standing:
            return True  # one request can ask for several things
    return any(side.scope is Scope.WORK and not BY_NAME[side.kind].work_conflicts for side in (one, other))
