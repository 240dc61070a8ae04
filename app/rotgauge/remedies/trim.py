"""The `trim` remedy: replaces a large tool result by an excerpt, and a handle that fetches all of it.

An excerpt depends only on the result and on what came before it, so it is the same on every later turn.

The start, the end and the error lines get about 30% of `trim_tokens`, and rows that the user names get as much again.
JSON stays valid, with the note in a `_trimmed` member. Output pasted into a user message is trimmed too. Images, the
results of hosted tools, loaded tool definitions and the result of a fetch are not.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from rotgauge.checks.detectors import Question, latest_question
from rotgauge.model.context import Block, Kind, Message, Role, found_in
from rotgauge.model.edits import Plan, Skip
from rotgauge.model.findings import Finding
from rotgauge.model.originals import HANDLE, UNKEPT, Originals, ReplaceResult
from rotgauge.model.record import EditRecord
from rotgauge.model.size import stretches_of
from rotgauge.model.turn import Turn
from rotgauge.remedies.excerpts import excerpt
from rotgauge.settings import Settings
from rotgauge.tokens import count_text

_EXCERPT_SHARE = 0.3
"""Of the limit. The rows that a question names may take as much again."""
_LEAST_SAVING = 0.2
_DEFINES_TOOLS = "tool_search"
_MOST_REMEMBERED = 64
_NUMBER = re.compile(r"(?<![\w.])\d{2,12}(?!\w|\.\d)")
_MOST_NUMBERS = 6


class _Trimmed(Struct, frozen=True):
    handle: str
    text: str
    saved: int


def plan(
    turn: Turn, findings: Sequence[Finding], settings: Settings, originals: Originals = UNKEPT
) -> Plan | Skip | None:
    """The originals of the planned edits are committed by the time this returns."""
    if turn.profile.signs_prefix:  # no edit will be made, so there is nothing to keep
        originals = UNKEPT
    found: list[tuple[int, int, _Trimmed]] = []
    texts: dict[str, str] = {}
    for position, at in _large_results(turn, settings.trim_tokens):
        entry = turn.entries[position]
        asked = latest_question(turn.entries, position + 1)
        question = asked[1] if asked else None
        block, known = entry.message.blocks[at], _excerpts(turn, position)
        key = (at, question and question.text, settings.trim_tokens, turn.profile.counting, originals)
        if key not in known:
            if len(known) >= _MOST_REMEMBERED + len(entry.message.blocks):
                known.clear()
            known[key] = _trimmed(block, entry.block_tokens[at], question, turn, settings.trim_tokens, originals)
        if (trimmed := known[key]) and entry.item is not None:
            found.append((entry.item, at, trimmed))
            texts[trimmed.handle] = block.text
    if not found:
        return None
    kept = originals.keep(turn.conversation, texts)
    found = [(item, at, trimmed) for item, at, trimmed in found if trimmed.handle in kept]
    if not found:
        return Skip("the original could not be stored")
    edits = tuple(ReplaceResult(item, at, trimmed.text) for item, at, trimmed in reversed(found))
    changes = tuple(EditRecord(item=item, what="trimmed a tool result", tokens=-one.saved) for item, _, one in found)
    return Plan(edits, sum(change.tokens for change in changes), changes)


def _large_results(turn: Turn, limit: int) -> Iterator[tuple[int, int]]:
    """The entry and block of each, but for what the model asked to have whole."""
    whole: set[str | None] = set()
    just_fetched = False
    fetching = dict(found_in(stretches_of(turn.entries), _fetches))
    for position, entry in enumerate(turn.entries):
        message = entry.message
        if message.role is Role.ASSISTANT:
            calls, just_fetched = fetching.get(position, (frozenset(), False))
            if whole or calls:
                # Some clients give every call the same id.
                whole = whole.difference(message.fact(_call_ids)) | calls
        elif entry.tokens > limit and entry.item is not None:
            for at, block in enumerate(message.blocks):
                is_large = block.kind is Kind.TOOL_RESULT and not block.hosted and entry.block_tokens[at] > limit
                if is_large and not (just_fetched if block.pasted else block.call_id in whole):
                    yield position, at


def _fetches(message: Message) -> tuple[frozenset[str | None], bool] | None:
    """The calls that name a handle or load tools, and whether the message names a handle at all."""
    if message.role is not Role.ASSISTANT:
        return None
    naming = [b for b in message.blocks if b.kind in (Kind.TEXT, Kind.TOOL_CALL) and HANDLE.search(b.text)]
    loading = [block for block in message.blocks if block.name == _DEFINES_TOOLS]
    calls = frozenset(block.call_id for block in naming + loading if block.kind is Kind.TOOL_CALL)
    return (calls, bool(naming)) if calls or naming else None


def _excerpts(turn: Turn, position: int) -> dict[object, _Trimmed | None]:
    """Those made of a message so far. Its stretch keeps them too, since they are slow to make again."""
    message = turn.entries[position].message
    facts = next(own.facts for own in reversed(stretches_of(turn.entries)) if own.start <= position)
    known = message.fact(_remembered)
    return known if facts is None else facts.setdefault((_remembered, message.digest), known)


def _call_ids(message: Message) -> tuple[str | None, ...]:
    return tuple([block.call_id for block in message.blocks if block.kind is Kind.TOOL_CALL])


def _remembered(message: Message) -> dict[object, _Trimmed | None]:
    return {}


def _trimmed(
    block: Block, tokens: int, question: Question | None, turn: Turn, limit: int, originals: Originals
) -> _Trimmed | None:
    handle = originals.handle(block.text)
    room = int(limit * _EXCERPT_SHARE * len(block.text) / tokens)
    text = excerpt(block.text, room, _named(question) if question else (), handle)
    saved = tokens - count_text(text, turn.profile)
    return _Trimmed(handle, text, saved) if saved >= tokens * _LEAST_SAVING else None


def _named(question: Question) -> list[re.Pattern[str]]:
    """A pattern for each id, name and number in it, to search lower-case text with."""
    endings = {term.needle: r"\w{0,4}" if term.inflects else "" for term in question.terms}
    endings |= dict.fromkeys(_NUMBER.findall(question.text)[-_MOST_NUMBERS:], "")
    return [
        # The boundary is tested after the word, so that the search can skip to its first letter.
        re.compile(rf"{re.escape(needle)}(?<![^\W_].{{{len(needle)}}}){ending}(?![^\W_])")
        for needle, ending in endings.items()
    ]
