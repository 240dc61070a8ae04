"""Adds the judge's conflicts to a rulebook. No rule and no verdict changes."""

from collections.abc import Sequence

from msgspec import structs

from rotgauge import privacy, rules
from rotgauge.model.call import Call
from rotgauge.model.hashing import combine
from rotgauge.model.ports import InstructionText, Judge, Quote
from rotgauge.model.rules import JUDGED, Conflict, Layer, Rule, Rulebook
from rotgauge.model.size import Entry


def judged(judge: Judge, book: Rulebook, entries: Sequence[Entry], call: Call) -> Rulebook:
    # Agents repeat a reminder on every turn, which makes no new set of instructions.
    distinct: dict[tuple[Layer, str], InstructionText] = {}
    for passage in rules.instructions(entries):
        distinct.setdefault((passage.layer, passage.text), passage)
    if not distinct:
        return book
    passages = list(distinct.values())

    def masked() -> list[InstructionText]:
        secrets = privacy.secrets_of(call)
        return [structs.replace(passage, text=privacy.mask(passage.text, secrets)) for passage in passages]

    conflicts = list(book.conflicts)
    # Python keeps a string's hash, so a prompt that is sent again is not read again.
    for earlier, later in judge.claims(hash(tuple(distinct)), masked):
        conflict = Conflict(_rule(earlier, passages), _rule(later, passages))
        is_change = conflict.earlier.layer is conflict.later.layer is Layer.USER and earlier.passage != later.passage
        if not is_change and not any(_is_same(conflict, known) for known in conflicts):
            conflicts.append(conflict)
    return book if len(conflicts) == len(book.conflicts) else structs.replace(book, conflicts=tuple(conflicts))


def _rule(quote: Quote, passages: Sequence[InstructionText]) -> Rule:
    passage = passages[quote.passage]
    return Rule(
        id=combine(JUDGED, quote.text),
        kind=JUDGED,
        text=quote.text,
        layer=passage.layer,
        item=passage.item,
        position=passage.position,
    )


def _is_same(one: Conflict, other: Conflict) -> bool:
    orders = ((other.earlier, other.later), (other.later, other.earlier))
    return any(_overlap(one.earlier, first) and _overlap(one.later, second) for first, second in orders)


def _overlap(one: Rule, other: Rule) -> bool:
    first, second = one.text.rstrip(".!"), other.text.rstrip(".!")
    return first in second or second in first
