"""Gathers the statements that bind one turn."""

from collections.abc import Sequence

from rotgauge.model.context import Context, Role
from rotgauge.model.rules import Rulebook
from rotgauge.model.size import Entry
from rotgauge.rules.conflicts import Stated, settle
from rotgauge.rules.reading import Reading, read
from rotgauge.rules.recent import Recent, weight_of
from rotgauge.settings import Settings

MOST_STATED = 600
_EMPTY = Rulebook()
_BOOKS: Recent[Rulebook] = Recent()
# A reading, its message's item, start and tokens, and whether it belongs to the turn under way.
_Source = tuple[Reading, int | None, int, int, bool]


def in_force(entries: Sequence[Entry], context: Context, settings: Settings) -> Rulebook:
    return stated_in(entries, bool(context.toolbox.tools))


def stated_in(entries: Sequence[Entry], has_tools: bool) -> Rulebook:
    sources: list[_Source] = []
    asked, current = False, True
    # Backwards, since the turn under way runs from the user's last words through the tool loop that they began.
    for entry in reversed(entries):
        message = entry.message
        if message.role is Role.ASSISTANT:
            current = not asked
            continue
        reading = message.fact(read)
        if reading.asks:
            asked = True
        if reading.statements:
            sources.append((reading, entry.item, entry.start, entry.tokens, current and message.role is Role.USER))
    return _rulebook(tuple(sources), has_tools) if sources else _EMPTY


def _rulebook(sources: tuple[_Source, ...], has_tools: bool) -> Rulebook:
    """Most turns add no instruction, and get the same rulebook as the turn before."""
    if (known := _BOOKS.get((sources, has_tools))) is not None:
        return known
    stated = [
        Stated(statement, order, item, start + int(statement.place * tokens), not (current or statement.standing))
        for order, (reading, item, start, tokens, current) in enumerate(reversed(sources))
        for statement in reading.statements
        if current or not statement.once
    ]
    weight = weight_of(statement.text for source in sources for statement in source[0].statements)
    return _BOOKS.keep((sources, has_tools), settle(_bounded(stated), has_tools), weight)


def _bounded(stated: list[Stated]) -> list[Stated]:
    """Over the limit, the oldest orders of past turns go first, and then the middle."""
    if len(stated) <= MOST_STATED:
        return stated
    lapsed = set([index for index, place in enumerate(stated) if place.expired][: len(stated) - MOST_STATED])
    kept = [place for index, place in enumerate(stated) if index not in lapsed]
    return kept if len(kept) <= MOST_STATED else kept[: MOST_STATED // 2] + kept[-MOST_STATED // 2 :]
