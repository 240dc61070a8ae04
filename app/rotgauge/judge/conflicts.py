"""Adds the judge's conflicts to a rulebook. A conflict counts only if both quotes are in the instructions.

It changes no verdict of a rule that the grammar read.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec import structs

from rotgauge import privacy, rules
from rotgauge.catalogue.clients import own_words
from rotgauge.judge.answers import Quote, locate, overlap
from rotgauge.judge.client import Judge
from rotgauge.judge.prompts import Prompt, clipped, is_outdated, tagged, undated_digest
from rotgauge.judge.sections import standing_passages
from rotgauge.model.call import Call
from rotgauge.model.context import Role
from rotgauge.model.hashing import combine
from rotgauge.model.ports import InstructionText
from rotgauge.model.rules import JUDGED, Conflict, Layer, Reader, Rule, Rulebook
from rotgauge.model.size import Entry, entries_with

MOST_CHARACTERS = 100_000
MOST_CONFLICTS = 20

Pair = tuple[Quote, Quote]
"""Two instructions that cannot both hold, the earlier first."""


def with_conflicts(judge: Judge, book: Rulebook, entries: Sequence[Entry], call: Call, reads: bool) -> Rulebook:
    """`reads`: the judge may read rule files, and it is then spared the client's own prompt."""
    # Agents repeat a reminder on every turn, which makes no new set of instructions.
    distinct: dict[tuple[Layer, int], InstructionText] = {}
    for passage in _users_instructions(entries) if reads else rules.instructions(entries):
        distinct.setdefault((passage.layer, undated_digest(passage.text)), passage)
    if not distinct:
        return book
    passages, key = list(distinct.values()), tuple(distinct)

    def ask() -> tuple[Pair, ...] | None:
        secrets = privacy.secrets_of(call)
        masked = [structs.replace(passage, text=privacy.mask(passage.text, secrets)) for passage in passages]
        items = judge.ask(prompt_for(masked))
        return None if items is None else pairs_in(items, masked)

    conflicts = list(book.conflicts)
    for earlier, later in judge.results({key: ask}).get(key, ()):
        conflict = Conflict(_rule(earlier, passages), _rule(later, passages))
        is_change = conflict.earlier.layer is conflict.later.layer is Layer.USER and earlier.source != later.source
        is_old = any(is_outdated(quote.text, passages[quote.source].text) for quote in (earlier, later))
        if not (is_change or is_old or any(_is_same(conflict, known) for known in conflicts)):
            conflicts.append(conflict)
    return book if len(conflicts) == len(book.conflicts) else structs.replace(book, conflicts=tuple(conflicts))


def prompt_for(passages: Sequence[InstructionText]) -> Prompt:
    shown = "\n\n".join(tagged(**{passage.layer.value: passage.text}) for passage in passages)
    return Prompt("conflicts", clipped(shown, MOST_CHARACTERS), ignores_dates=True)


def pairs_in(items: Sequence[Any], passages: Sequence[InstructionText]) -> tuple[Pair, ...]:
    """The conflicts whose two quotes are found at different places."""
    texts = [passage.text for passage in passages]
    pairs: dict[Pair, None] = {}
    for item in items:
        quotes = [quote for text in islice(_strings(item), 6) if (quote := locate(text, texts))]
        if len(quotes) >= 2:
            first, second = sorted(quotes[:2])
            if first.source != second.source or first.offset + len(first.text) <= second.offset:
                pairs[first, second] = None
    return tuple(pairs)[:MOST_CONFLICTS]


def _users_instructions(entries: Sequence[Entry]) -> list[InstructionText]:
    """Prompts and rule files whole, and the user's standing orders, in their order."""
    found = [
        InstructionText(Layer(entry.message.role), passage.text.strip(), entry.item, entry.start)
        for entry, passages in entries_with(entries, standing_passages)
        for passage in passages
    ]
    for entry in (entry for entry in entries if entry.message.role is Role.USER):
        for passage in rules.instructions([entry]):
            own = own_words(entry.message)
            if lines := [line for line in passage.text.split("\n") if line in own]:
                found.append(structs.replace(passage, text="\n".join(lines)))
    return sorted(found, key=lambda passage: passage.position)


def _strings(item: dict[str, Any] | list[Any]) -> Iterator[str]:
    """Yields an item's strings under any keys, since small models rename them."""
    if isinstance(item, dict) and "first" in item and "second" in item:
        item = [item["first"], item["second"]]
    for value in item.values() if isinstance(item, dict) else item:
        yield from (text for text in (value if isinstance(value, list) else [value]) if isinstance(text, str))


def _rule(quote: Quote, passages: Sequence[InstructionText]) -> Rule:
    passage = passages[quote.source]
    return Rule(
        id=combine(JUDGED, quote.text),
        kind=JUDGED,
        text=quote.text,
        layer=passage.layer,
        item=passage.item,
        position=passage.position,
        reader=Reader.JUDGE,
    )


def _is_same(one: Conflict, other: Conflict) -> bool:
    orders = ((other.earlier, other.later), (other.later, other.earlier))
    return any(overlap(one.earlier.text, a.text) and overlap(one.later.text, b.text) for a, b in orders)
