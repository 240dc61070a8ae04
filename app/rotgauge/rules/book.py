"""Builds and caches the `Rulebook` of one turn, from the statements in its messages that still apply."""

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
_RULE_BYTES = 200
_EMPTY = Rulebook()
_RESOLVED: SizedCache[tuple[Rulebook, list[int]]] = SizedCache()
"""By what is stated. Each comes with the index, among all that is stated, of every statement that was compared."""
_BOOKS: SizedCache[Rulebook] = SizedCache()
"""By what is stated, and where."""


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
    what: list[object] = [has_tools]
    where: list[object] = []
    for index, found in stating:
        entry = entries[index]
        is_past = index < begun and entry.message.role in (Role.USER, Role.TOOL)
        what += found.groups, entry.item, is_past, replies[index].digest if index in replies else None
        where += found.offsets, found.length, entry.start, entry.tokens
    if (known := _BOOKS.get(key := (*what, *where))) is not None:
        return known
    # A timestamp moves the rules of a prompt and leaves their conflicts as they were.
    if (resolved := _RESOLVED.get(tuple(what))) is None:
        compared = _bounded(dict(_in_turn(entries, stating, begun, replies)))
        size = size_of(statement.text for _, found in stating for statement in found.all)
        resolved = _RESOLVED.keep(tuple(what), (resolve([*compared.values()], has_tools), [*compared]), size)
    book, indexes = resolved
    positions = [entries[at].start + int(own * entries[at].tokens) for at, found in stating for own in found.shares]
    return _BOOKS.keep(key, _placed(book, [positions[index] for index in indexes]), _RULE_BYTES * len(positions))


def _placed(book: Rulebook, positions: Sequence[int]) -> Rulebook:
    """Gives each rule the position in tokens of the statement whose index it holds."""
    rules = {id(rule): replace(rule, position=positions[rule.position]) for rule in book.rules}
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


def _in_turn(
    entries: Sequence[Entry], stating: Sequence[tuple[int, Statements]], begun: int, replies: Mapping[int, Message]
) -> Iterator[tuple[int, Statement]]:
    """The statements that bear on this turn, each with its index among all, and with its fields for the turn."""
    for at, (index, statement) in enumerate((index, own) for index, found in stating for own in found.all):
        if not (index < begun and statement.once):
            expired = index < begun and not statement.standing
            reply = replies.get(index) if expired else None
            yield at, replace(statement, message=index, item=entries[index].item, expired=expired, reply=reply)


def _bounded(stated: dict[int, Statement]) -> dict[int, Statement]:
    """Over the limit, the oldest orders of past turns go first, and then the middle."""
    lapsed = set([index for index, own in stated.items() if own.expired][: max(len(stated) - MOST_STATED, 0)])
    kept = [pair for pair in stated.items() if pair[0] not in lapsed]
    return dict(kept if len(kept) <= MOST_STATED else kept[: MOST_STATED // 2] + kept[-MOST_STATED // 2 :])
