"""Gathers the statements that bind one turn."""

from collections.abc import Sequence

from rotgauge.model.context import Context, Message, Role, found_in, last_in
from rotgauge.model.rules import Rulebook
from rotgauge.model.size import Entry, stretches_of
from rotgauge.rules.conflicts import Stated, settle
from rotgauge.rules.extract.reading import MessageStatements, read
from rotgauge.settings import Settings
from rotgauge.text.caching import SizedCache, size_of

MOST_STATED = 600
_TOKEN_BYTES = 8
_EMPTY = Rulebook()
_BOOKS: SizedCache[Rulebook] = SizedCache()
# A reading, its message's item, start and tokens, and whether it belongs to the turn under way.
_Source = tuple[MessageStatements, int | None, int, int, bool]


def in_force(entries: Sequence[Entry], context: Context, settings: Settings) -> Rulebook:
    return stated_in(entries, bool(context.toolbox.tools))


def stated_in(entries: Sequence[Entry], has_tools: bool) -> Rulebook:
    stretches = stretches_of(entries)
    stating = found_in(stretches, _stating)
    if not stating:
        return _EMPTY
    # The turn under way runs from the user's last words through the tool loop that they began.
    asked = last_in(stretches, _asks)
    begun = asked[0] if asked else 0
    while begun and entries[begun - 1].message.role is not Role.ASSISTANT:
        begun -= 1
    sources = []
    for index, reading in stating:
        entry = entries[index]
        is_current = index >= begun and entry.message.role is Role.USER
        sources.append((reading, entry.item, entry.start, entry.tokens, is_current))
    return _rulebook(tuple(sources), has_tools)


def _stating(message: Message) -> MessageStatements | None:
    return reading if message.role is not Role.ASSISTANT and (reading := message.fact(read)).statements else None


def _asks(message: Message) -> bool:
    return message.role is not Role.ASSISTANT and message.fact(read).asks


def _rulebook(sources: tuple[_Source, ...], has_tools: bool) -> Rulebook:
    """Most turns add no instruction, and get the same rulebook as the turn before."""
    if (known := _BOOKS.get((sources, has_tools))) is not None:
        return known
    stated = [
        Stated(statement, order, item, start + int(statement.place * tokens), not (current or statement.standing))
        for order, (reading, item, start, tokens, current) in enumerate(sources)
        for statement in reading.statements
        if current or not statement.once
    ]
    weight = size_of(statement.text for source in sources for statement in source[0].statements)
    # A statement of a long prompt keeps the sentences around it, which are at most the whole prompt.
    weight += sum([_TOKEN_BYTES * source[3] for source in sources if source[0].statements[0].footing])
    return _BOOKS.keep((sources, has_tools), settle(_bounded(stated), has_tools), weight)


def _bounded(stated: list[Stated]) -> list[Stated]:
    """Over the limit, the oldest orders of past turns go first, and then the middle."""
    if len(stated) <= MOST_STATED:
        return stated
    lapsed = set([index for index, place in enumerate(stated) if place.expired][: len(stated) - MOST_STATED])
    kept = [place for index, place in enumerate(stated) if index not in lapsed]
    return kept if len(kept) <= MOST_STATED else kept[: MOST_STATED // 2] + kept[-MOST_STATED // 2 :]
