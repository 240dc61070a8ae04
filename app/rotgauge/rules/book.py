"""Builds and caches the `Rulebook` of one turn, from the statements in its messages that still apply."""

from bisect import bisect
from collections.abc import Hashable, Iterator, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from rotgauge.catalogue.clients import user_speaks
from rotgauge.model.context import Context, Message, Role, found_in, last_in
from rotgauge.model.rules import Rulebook
from rotgauge.model.size import Entry, stretches_of
from rotgauge.rules.conflicts import resolve
from rotgauge.rules.extract.statements import Statement, Statements, read
from rotgauge.settings import Settings
from rotgauge.text.caching import SizedCache, size_of

MOST_STATED = 600
_Place = tuple[int, int]
"""The index of a message, and that of a statement in it."""


class _Resolved(Struct, frozen=True, eq=False):
    """A rulebook that holds wherever its statements stand. A rule's `item` is the index of its message."""

    book: Rulebook
    places: list[_Place]
    """Of each rule's last statement."""
    messages: list[int]
    """The index of each message that a rule points to."""
    replies: dict[int, int]
    """The digest of each earlier reply that it depends on, by the index of its request."""


_EMPTY = Rulebook()
_RESOLVED: SizedCache[_Resolved] = SizedCache()
"""By what is stated."""
_BOOKS: SizedCache[Rulebook] = SizedCache()
"""By what is stated, and where."""


def in_force(entries: Sequence[Entry], context: Context, settings: Settings) -> Rulebook:
    """The rules that the context states for this turn, and their conflicts."""
    return stated_in(entries, bool(context.toolbox.tools))


def stated_in(entries: Sequence[Entry], has_tools: bool) -> Rulebook:
    """As `in_force`. Most turns add no instruction, and get the same object as the turn before."""
    stretches = stretches_of(entries)
    every = found_in(stretches, read)
    if not every:
        return _EMPTY
    # The turn under way runs from the user's last words through the tool loop that they began.
    asked = last_in(stretches, user_speaks)
    begun = asked[0] if asked else 0
    while begun and entries[begun - 1].message.role is not Role.ASSISTANT:
        begun -= 1
    stating = _within_reach(every, begun)
    # A timestamp moves the rules of a prompt and leaves their conflicts as they were.
    resolved = _resolved(entries, stating, begun, has_tools)
    held = [(stating[index], entries[index]) for index in resolved.messages]
    key = resolved, *[(found.offsets, found.length, entry.item, entry.start, entry.tokens) for found, entry in held]
    if (known := _BOOKS.get(key)) is not None:
        return known
    return _BOOKS.keep(key, _placed(resolved, entries, stating), size_of(rule.text for rule in resolved.book.rules))


def _resolved(entries: Sequence[Entry], stating: dict[int, Statements], begun: int, has_tools: bool) -> _Resolved:
    key: Hashable = has_tools, *[(at, own.groups, at < begun and own.has_passing) for at, own in stating.items()]
    spoken = cache(lambda: [index for index, _ in found_in(stretches_of(entries), user_speaks)])
    # A past request seldom goes against a rule, and only then does its reply matter. So it joins the key only then.
    while known := _RESOLVED.get(key):
        replies = {request: _final_reply(entries, request, spoken()).digest for request in known.replies}
        if replies == known.replies:
            return known
        key = key, *replies.values()
    replies = {}

    def reply_to(request: int) -> Message:
        reply = _final_reply(entries, request, spoken())
        replies[request] = reply.digest
        return reply

    compared = _bounded(dict(_in_turn(stating, begun)))
    book, order = resolve([*compared.values()], has_tools, reply_to), [*compared]
    places = [order[rule.position] for rule in book.rules]
    messages = sorted({index for index, _ in places} | {rule.item or 0 for rule in book.rules})
    resolved = _Resolved(book, places, messages, replies)
    _RESOLVED.keep(key, resolved, size_of(statement.text for found in stating.values() for statement in found.all))
    return resolved


def _placed(resolved: _Resolved, entries: Sequence[Entry], stating: dict[int, Statements]) -> Rulebook:
    """Gives each rule its position in tokens, and its message's place in the request's list."""
    book, shares = resolved.book, {index: stating[index].shares for index in resolved.messages}
    positions = [entries[at].start + int(shares[at][number] * entries[at].tokens) for at, number in resolved.places]
    rules = {
        id(rule): replace(rule, position=position, item=entries[rule.item or 0].item)
        for rule, position in zip(book.rules, positions, strict=True)
    }
    conflicts = [replace(own, earlier=rules[id(own.earlier)], later=rules[id(own.later)]) for own in book.conflicts]
    return Rulebook(tuple(rules.values()), tuple(conflicts))


def _final_reply(entries: Sequence[Entry], request: int, spoken: Sequence[int]) -> Message:
    """The model's last message in the past turn of this request. `spoken` has the indexes of the user's own words."""
    first = request + 1
    while entries[first].message.role is not Role.ASSISTANT:
        first += 1
    last = spoken[bisect(spoken, first)]
    while entries[last].message.role is not Role.ASSISTANT:
        last -= 1
    return entries[last].message


def _within_reach(stating: list[tuple[int, Statements]], begun: int) -> dict[int, Statements]:
    """Leaves out messages of which `_bounded` is sure to keep nothing, so that a long chat's cost levels off."""
    start, room = len(stating), MOST_STATED
    while start and (room > 0 or stating[start - 1][0] >= begun):
        start -= 1
        room -= stating[start][1].lasting
    # Of the earlier ones only standing rules can be left, and of those only the first and the last.
    earlier = [pair for pair in stating[:start] if pair[1].standing]
    half = MOST_STATED // 2 + 1
    return dict([*earlier[:half], *earlier[half:][-half:], *stating[start:]])


def _in_turn(stating: dict[int, Statements], begun: int) -> Iterator[tuple[_Place, Statement]]:
    """The statements that bear on this turn, with their fields for the turn."""
    for index, found in stating.items():
        for number, own in enumerate(found.all):
            if not (index < begun and own.once):
                yield (index, number), replace(own, message=index, expired=index < begun and not own.standing)


def _bounded(stated: dict[_Place, Statement]) -> dict[_Place, Statement]:
    """Over the limit, the oldest orders of past turns go first, and then the middle."""
    lapsed = set([index for index, own in stated.items() if own.expired][: max(len(stated) - MOST_STATED, 0)])
    kept = [pair for pair in stated.items() if pair[0] not in lapsed]
    return dict(kept if len(kept) <= MOST_STATED else kept[: MOST_STATED // 2] + kept[-MOST_STATED // 2 :])
