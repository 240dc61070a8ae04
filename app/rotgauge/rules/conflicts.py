"""Merges one turn's statements into rules, and finds which of them conflict, lose or cannot be tested."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from rotgauge.model.context import Api, Context, Message
from rotgauge.model.hashing import combine
from rotgauge.model.reply import Reply, Stop
from rotgauge.model.rules import Conflict, Constraint, Layer, Origin, Rule, Rulebook, Verdict
from rotgauge.rules.extract.orders import is_emphatic
from rotgauge.rules.extract.statements import Statement, Why
from rotgauge.rules.grammar import Scope, tags_in
from rotgauge.rules.kinds.base import Conflicting
from rotgauge.rules.registry import BY_NAME
from rotgauge.rules.reply_text import ReplyText
from rotgauge.rules.stances import Scoped, Setting, Stance

MOST_CONFLICTS = 20
MOST_UNTESTED = 40
"""Stances and settings that a rulebook lists, besides those in a conflict."""
_MOST_RIVALS = 50
_NO_CONTEXT = Context(api=Api.CHAT, model="", messages=())


class _Draft(Struct, eq=False):
    """A rule, while it is compared with the others."""

    best: Statement
    """Its statement of the highest authority, and among those the last."""
    position: int
    standing: bool
    doubt: Why | None = None
    """Why its own wording may not bind every reply."""
    untested: Why | None = None
    """Why its place, or another rule, keeps it from being tested."""
    excused: bool = False
    """Another rule states an exception to it."""
    lost: Why | None = None
    withdrawn: bool = False

    @property
    def layer(self) -> Layer:
        return self.best.layer

    @property
    def scoped(self) -> Scoped | None:
        """Its constraint, if it is a stance or a setting, which weigh their own conditions."""
        return self.best.constraint if isinstance(self.best.constraint, Scoped) else None

    @property
    def sentence(self) -> tuple[int, str]:
        return self.best.message, self.best.text

    @property
    def is_firm(self) -> bool:
        return not (self.doubt or self.excused)

    def rule(self) -> Rule:
        best = self.best
        unsure = self.doubt or (Why.EXCEPTION if self.excused else self.untested)
        return Rule(
            id=combine(best.id, "conditional") if self.doubt else best.id,
            kind=best.kind,
            text=best.text,
            layer=best.layer,
            origin=best.origin,
            item=best.message,
            position=self.position,
            standing=self.standing,
            overruled=self.lost is not None,
            constraint=best.constraint,
            conditional=unsure is not None,
            emphatic=is_emphatic(best.text),
            why=str(self.lost or (Why.NO_TEST if self.scoped else unsure) or ""),
        )


_Pair = tuple[_Draft, _Draft]
_ReplyTo = Callable[[int], Message]
"""Gives the reply that ended the past turn of the message with this index."""


def resolve(statements: Sequence[Statement], has_tools: bool, reply_to: _ReplyTo) -> Rulebook:
    """The rulebook that these statements make. They are in the order of the context.

    A rule's `position` is the index of its last statement, and its `item` that of its message. So the result holds
    wherever the statements stand.
    """
    stated = [statement for statement in statements if not statement.inline]
    drafts = _merged(statements, has_tools)
    # Two sentences are one conflict, in however many ways they disagree.
    pairs: dict[frozenset[tuple[int, str]], _Pair] = {}
    for earlier, later in _conflicts(drafts):
        pairs.setdefault(frozenset((earlier.sentence, later.sentence)), (earlier, later))
    for rule, request in list(_requests_against_rules(drafts, statements, has_tools, reply_to)):
        if pairs.setdefault(frozenset((rule.sentence, request.sentence)), (rule, request))[1] is request:
            drafts.append(request)
    reported = list(pairs.values())[:MOST_CONFLICTS]
    # A tool result has no authority, so its instructions matter only where they go against one that has.
    left = [draft for draft in drafts if not draft.withdrawn and (draft.layer is not Layer.TOOL or draft.lost)]
    testable = {(own.message, own.text) for own in stated if not isinstance(own.constraint, Scoped)}
    shown = {*_worth_listing(left, testable), *(draft for pair in reported for draft in pair)}
    rules = {draft: draft.rule() for draft in left if draft in shown or not draft.scoped}
    conflicts = (Conflict(rules[one], rules[other], _is_default(one.best, other.best)) for one, other in reported)
    return Rulebook(tuple(rules.values()), tuple(conflicts))


def _merged(statements: Sequence[Statement], has_tools: bool) -> list[_Draft]:
    """One draft for each constraint, in the order in which their authority last stated them."""
    drafts: dict[tuple[int, bool], _Draft] = {}
    users: dict[Hashable, list[_Draft]] = defaultdict(list)
    for position, statement in enumerate(statements):
        if statement.inline:
            continue
        # With tools at hand, the poem or report that was asked for may well go into a file.
        doubt = statement.doubt or (Why.OTHER_WORK if has_tools and statement.scope is Scope.WORK else None)
        key = (statement.id, doubt is not None)
        if statement.waives:
            _waive(drafts, statement)
        elif statement.expired:
            for topic in _topics(statement) if users and statement.by_user else ():
                _after_request(users.get(topic, [])[-_MOST_RIVALS:], statement)
        elif key not in drafts:
            untested = Why.ONE_SUBJECT if statement.subject else None
            drafts[key] = _Draft(statement, position, statement.standing, doubt, untested)
            for topic in _topics(statement) if statement.by_user else ():
                users[topic].append(drafts[key])
        elif statement.layer is not Layer.TOOL and _restate(drafts[key], statement, position):
            drafts[key] = drafts.pop(key)
    return list(drafts.values())


def _restate(draft: _Draft, statement: Statement, position: int) -> bool:
    """Adds a further statement of the rule. True if it is now the rule's best."""
    draft.position, draft.withdrawn = position, False
    draft.standing |= statement.standing
    if not statement.subject:
        draft.untested = None
    # A rule is the user's or the project's even if the client says it too, and stays the project's if the user does.
    has_authority = not draft.layer.outranks(statement.layer)
    if loser := _overridden(draft.best, statement):
        has_authority = (loser is draft.best) == (loser.origin is Origin.CLIENT)
    if has_authority and (draft.untested or not statement.subject):
        draft.best = statement
    return draft.best is statement


def _after_request(drafts: Sequence[_Draft], request: Statement) -> None:
    """Weakens the user's standing rules that a request of an earlier turn went against."""
    for draft in drafts:
        if draft.best.by_user and _conflicting(draft.best, request) is Conflicting.YES:
            draft.untested = Why.CHANGED
            # "Now commit" ends "don't commit", but may be a single exception to "never commit".
            draft.withdrawn |= draft.scoped is not None and not draft.scoped.firm


def _waive(drafts: dict[tuple[int, bool], _Draft], waiver: Statement) -> None:
    for key, draft in list(drafts.items()):
        rule = draft.best
        if loser := _overridden(rule, waiver):
            draft.lost = Why.OVERRIDDEN if loser is rule and rule.id == waiver.id else draft.lost
        elif rule.kind == waiver.kind and not rule.layer.outranks(waiver.layer):
            is_meant = rule.id == waiver.id or (rule.by_user and _conflicting(rule, waiver) is not Conflicting.YES)
            if is_meant:
                del drafts[key]


def _overridden(one: Statement, other: Statement) -> Statement | None:
    """The one that gives way with no conflict: a client's to anyone's, and a project's to the user's."""
    for loser, winner in ((one, other), (other, one)):
        is_clients = loser.origin is Origin.CLIENT and winner.origin is not Origin.CLIENT
        if (is_clients and winner.layer is not Layer.TOOL) or (loser.origin is Origin.PROJECT and winner.by_user):
            return loser
    return None


def _conflicts(drafts: Sequence[_Draft]) -> Iterator[_Pair]:
    """The pairs to report. It also marks the rules that lose, or that cannot be tested."""
    # A testable rule that binds reads a sentence more closely than a stance does.
    binding = {draft.sentence for draft in drafts if not (draft.scoped or draft.doubt)}
    rivals = [own for own in _rivals(drafts) if not (own[0].scoped and {own[0].sentence, own[1].sentence} <= binding)]
    for earlier, later, conflicting in rivals:
        _note_changes_and_exceptions(earlier, later, conflicting)
    for earlier, later, conflicting in rivals:
        if earlier.withdrawn or later.withdrawn or earlier.layer is later.layer is Layer.TOOL:
            continue
        is_sure = conflicting is Conflicting.YES and (earlier.scoped or _both_apply(earlier, later))
        if overridden := _overridden(earlier.best, later.best):
            loser, winner = (earlier, later) if overridden is earlier.best else (later, earlier)
            if conflicting is Conflicting.YES and not (winner.doubt or winner.untested):
                loser.lost = Why.OVERRIDDEN
            loser.untested = loser.untested or Why.UNCLEAR
        elif is_sure and not earlier.best.origin is later.best.origin is Origin.CLIENT:
            (later if earlier.layer.outranks(later.layer) else earlier).lost = Why.LOST
            yield earlier, later
        elif Layer.TOOL not in (earlier.layer, later.layer):
            earlier.untested, later.untested = earlier.untested or Why.UNCLEAR, later.untested or Why.UNCLEAR


def _note_changes_and_exceptions(earlier: _Draft, later: _Draft, conflicting: Conflicting) -> None:
    is_change = earlier.best.by_user and later.best.by_user and earlier.best.message != later.best.message
    if is_change and (later.scoped or not later.doubt) and conflicting is Conflicting.YES:
        earlier.withdrawn = True
    if not _overridden(earlier.best, later.best):
        for default, exception in ((earlier, later), (later, earlier)):
            default.excused |= bool(exception.doubt) and not (default.scoped or default.layer.outranks(exception.layer))


def _both_apply(earlier: _Draft, later: _Draft) -> bool:
    # A user has no authority to make an exception to the prompt, so "use commas where needed" goes against a ban.
    is_against_prompt = later.best.scope is Scope.REPLY and later.best.by_user and earlier.layer.outranks(later.layer)
    return earlier.is_firm and (later.is_firm or is_against_prompt)


def _is_default(rule: Statement, request: Statement) -> bool:
    """A user asks for more or less detail than the prompt's "be concise", which is not worded as a hard rule."""
    is_hard = is_emphatic(rule.text) or "standing" in tags_in(rule.text)
    return rule.kind == "detail" and request.by_user and rule.layer.outranks(Layer.USER) and not is_hard


def _requests_against_rules(
    drafts: list[_Draft], statements: Sequence[Statement], has_tools: bool, reply_to: _ReplyTo
) -> Iterator[_Pair]:
    """Each firm rule of a prompt that an inline request goes against, or an earlier request that the model obeyed."""
    rules = [
        draft for draft in drafts if draft.is_firm and not (draft.scoped or draft.lost) and _is_general(draft.best)
    ]
    reported = {draft.best.id for draft in drafts if draft.lost}
    for position, request in enumerate(statements if rules else ()):
        is_past = request.expired and request.by_user and not (request.doubt or request.subject)
        # With tools at hand, what is asked for may well go into a file.
        if (
            not (request.inline or is_past)
            or (has_tools and request.scope is not Scope.REPLY)
            or request.id in reported
        ):
            continue
        rule = next((own for own in rules[:_MOST_RIVALS] if _conflicting(own.best, request) is Conflicting.YES), None)
        if rule is None or (is_past and not _was_obeyed(request, rule.best, reply_to)):
            continue
        if not _overridden(rule.best, request):
            own = (
                replace(request, id=combine(request.kind, repr(request.constraint), "passing"))
                if request.inline
                else request
            )
            reported.update([request.id] if is_past else [])
            yield rule, _Draft(own, position, standing=False, lost=Why.LOST)
        elif request.inline:
            rule.lost = Why.OVERRIDDEN


def _is_general(rule: Statement) -> bool:
    """It is a prompt's or a project's rule for every reply."""
    is_limited = rule.scope is Scope.WORK or rule.section or (rule.placement and rule.placement.scene)
    return (rule.layer.outranks(Layer.USER) or rule.origin is Origin.PROJECT) and not is_limited


def _was_obeyed(request: Statement, rule: Statement, reply_to: _ReplyTo) -> bool:
    """The reply to the request kept it and broke the rule, and so stands in the context as a model to follow."""
    if rule.message >= request.message or _may_differ_in_scope(rule, request):
        return False
    reply = ReplyText(Reply(status=200, stop=Stop.END, messages=(reply_to(request.message),)), _NO_CONTEXT)
    verdicts = (BY_NAME[own.kind].verify(own.constraint, reply).verdict for own in (request, rule))
    return bool(reply.text) and not reply.calls_tools and tuple(verdicts) == (Verdict.KEPT, Verdict.BROKEN)


def _worth_listing(drafts: Sequence[_Draft], testable: set[tuple[int, str]]) -> list[_Draft]:
    """One stance or setting for each standing sentence that has no testable rule, and of those the most stressed."""
    left_out = testable | {draft.sentence for draft in drafts if draft.lost is Why.LOST}
    ranked: dict[tuple[int, str], tuple[tuple[bool, ...], _Draft]] = {}
    for draft in drafts:
        constraint, best = draft.scoped, draft.best
        if constraint and draft.standing and draft.sentence not in left_out and (constraint.marked or not draft.doubt):
            is_plain = not (constraint.marked or isinstance(constraint, Setting))
            rank = (
                best.origin is Origin.CLIENT,
                not is_emphatic(best.text),
                not best.by_user,
                not constraint.firm,
                is_plain,
            )
            ranked.setdefault(draft.sentence, (rank, draft))
    return [draft for _, draft in sorted(ranked.values(), key=lambda entry: entry[0])[:MOST_UNTESTED]]


def _rivals(drafts: Sequence[_Draft]) -> Iterator[tuple[_Draft, _Draft, Conflicting]]:
    """Each pair that does or may conflict. Only rules that share a topic are compared."""
    by_topic: dict[Hashable, list[_Draft]] = defaultdict(list)
    for later in drafts:
        topics = _topics(later.best)
        # A stance can only go against one of the other side, so duties are never compared with duties.
        side = later.scoped.forbidden if isinstance(later.scoped, Stance) else None
        sought = None if side is None else not side
        for earlier in dict.fromkeys(draft for topic in topics for draft in by_topic[topic, sought][:_MOST_RIVALS]):
            found = _conflicting(earlier.best, later.best)
            if found is Conflicting.MAYBE and later.scoped:
                # A prompt may make an exception to its own ban, but neither a user nor a tool result may.
                ban, duty = (later, earlier) if side else (earlier, later)
                is_allowed = not ban.layer.outranks(duty.layer) or duty.layer.outranks(Layer.USER)
                found = Conflicting.NO if is_allowed or duty.best.origin is Origin.PROJECT else Conflicting.YES
            # A sentence whose stances contradict each other has been misread.
            if found and not (later.scoped and earlier.sentence == later.sentence):
                yield earlier, later, Conflicting.MAYBE if _may_differ_in_scope(earlier.best, later.best) else found
        for topic in topics:
            by_topic[topic, side].append(later)


def _topics(statement: Statement) -> tuple[Hashable, ...]:
    return _topics_of(statement.kind, statement.constraint)


@lru_cache(4096)
def _topics_of(kind: str, constraint: Constraint) -> tuple[Hashable, ...]:
    return tuple(BY_NAME[kind].topics(constraint))


def _conflicting(one: Statement, other: Statement) -> Conflicting:
    if set(_topics(one)).isdisjoint(_topics(other)):
        return Conflicting.NO
    return max(BY_NAME[a.kind].conflicts(a.constraint, b.constraint) for a, b in ((one, other), (other, one)))


def _may_differ_in_scope(one: Statement, other: Statement) -> bool:
    if Layer.TOOL not in (one.layer, other.layer) and any(
        own.placement and own.placement.scene for own in (one, other)
    ):
        return True
    if one.message == other.message and one.origin is other.origin:
        # The parts of one sentence are more likely about different things than at odds.
        if _may_be_exception(one, other) or one.text == other.text or one.subject != other.subject:
            return True
        if one.section and other.section and one.section != other.section:
            return True
        is_one_thing = Scope.REPLY in (one.scope, other.scope) or (one.names_piece and other.names_piece)
        if one.by_user and not is_one_thing and not (one.standing and other.standing):
            return True  # one request can ask for several things
    elif any(own.by_user and own.subject for own in (one, other)):
        return True
    return any(own.scope is Scope.WORK and not BY_NAME[own.kind].work_conflicts for own in (one, other))


def _may_be_exception(one: Statement, other: Statement) -> bool:
    """Two orders of a long prompt must be about the very same thing, unless one of them is sweeping."""
    if not (one.placement and other.placement):
        return False
    first, second = one.constraint, other.constraint
    differ = isinstance(first, Scoped) and isinstance(second, Scoped) and first.matter != second.matter
    is_sweeping = any(isinstance(own, Stance) and own.sweeping for own in (first, second))
    return (differ and not is_sweeping) or one.placement.stands_apart(other.placement)
