"""Gathers the statements that bind one turn, and caches the rulebook that they make."""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence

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
_TOKEN_BYTES = 8
_EMPTY = Rulebook()
_BOOKS: SizedCache[Rulebook] = SizedCache()


def in_force(entries: Sequence[Entry], context: Context, settings: Settings) -> Rulebook:
    """The rules that the context states for this turn, and their conflicts."""
    return stated_in(entries, bool(context.toolbox.tools))


def stated_in(entries: Sequence[Entry], has_tools: bool) -> Rulebook:
    """As `in_force`. Most turns add no instruction, and get the same object as the turn before."""
    stretches = stretches_of(entries)
    stating = found_in(stretches, read)
    if not stating:
        return _EMPTY
    # The turn under way runs from the user's last words through the tool loop that they began.
    asked = last_in(stretches, user_speaks)
    begun = asked[0] if asked else 0
    while begun and entries[begun - 1].message.role is not Role.ASSISTANT:
        begun -= 1
    requests = [index for index, _ in stating if index < begun and entries[index].message.role is Role.USER]
    spoken = [index for index, _ in found_in(stretches, user_speaks)] if requests else []
    replies = {index: _final_reply(entries, index, spoken) for index in requests}
    key: list[object] = [has_tools]
    for index, found in stating:
        entry = entries[index]
        reply = replies[index].digest if index in replies else None
        key += found, entry.item, entry.start, entry.tokens, reply
    if (known := _BOOKS.get(tuple(key))) is not None:
        return known
    statements = list(_placed(entries, stating, begun, replies))
    size = size_of(statement.text for _, found in stating for statement in found.all)
    # A statement of a long prompt keeps the sentences around it, which are at most the whole prompt.
    size += sum([_TOKEN_BYTES * entries[index].tokens for index, found in stating if found.all[0].placement])
    return _BOOKS.keep(tuple(key), resolve(_bounded(statements), has_tools), size)


def _final_reply(entries: Sequence[Entry], request: int, spoken: Sequence[int]) -> Message:
    """The model's last message in the past turn of this request. `spoken` has the indexes of the user's own words."""
    first = request + 1
    while entries[first].message.role is not Role.ASSISTANT:
        first += 1
    last = spoken[bisect(spoken, first)]
    while entries[last].message.role is not Role.ASSISTANT:
        last -= 1
    return entries[last].message


def _placed(
    entries: Sequence[Entry], stating: Sequence[tuple[int, Statements]], begun: int, replies: Mapping[int, Message]
) -> Iterator[Statement]:
    for index, found in stating:
        entry, is_past = entries[index], index < begun
        for statement in found.all:
            if not (is_past and statement.once):
                expired = is_past and not statement.standing
                yield replace(
                    statement,
                    message=index,
                    item=entry.item,
                    position=entry.start + int(statement.share * entry.tokens),
                    expired=expired,
                    reply=replies.get(index) if expired else None,
                )


def _bounded(stated: list[Statement]) -> list[Statement]:
    """Over the limit, the oldest orders of past turns go first, and then the middle."""
    if len(stated) <= MOST_STATED:
        return stated
    lapsed = set([index for index, place in enumerate(stated) if place.expired][: len(stated) - MOST_STATED])
    kept = [place for index, place in enumerate(stated) if index not in lapsed]
    return kept if len(kept) <= MOST_STATED else kept[: MOST_STATED // 2] + kept[-MOST_STATED // 2 :]
