"""The formats of `rules`."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from rotgauge import privacy, rules
from rotgauge.cli.render.output import write_json
from rotgauge.cli.render.terminal import Terminal, counted
from rotgauge.engine import Inspection
from rotgauge.model.ports import InstructionText
from rotgauge.model.record import TurnRecord
from rotgauge.model.rules import JUDGED, UNTESTED_KINDS, Layer, Rule, Rulebook


class Instruction(Struct, frozen=True, kw_only=True):
    layer: Layer
    item: int | None
    kind: str
    text: str
    name: str | None = None
    constraint: str | None = None
    tested: bool = False
    reason: str | None = None
    """Why it is not tested."""


class Pair(Struct, frozen=True):
    earlier: Instruction
    later: Instruction
    winner: str
    found_by: str


class Book(Struct, frozen=True, kw_only=True):
    source: str | None
    agent: str
    turn: int
    partial: bool
    rules: list[Instruction]
    conflicts: list[Pair]


def last_of(turns: Iterable[tuple[Inspection, TurnRecord]]) -> list[Book]:
    """The last turn of each conversation. Only its instructions are held meanwhile, as a log can be large."""
    last = {}
    for inspection, record in turns:
        turn = inspection.turn
        secrets = privacy.secrets_of(inspection.call)
        last[record.conversation] = (record, turn.rulebook, rules.instructions(turn.entries), secrets)
    return [_book(*held) for held in last.values()]


def _book(record: TurnRecord, book: Rulebook, passages: Sequence[InstructionText], secrets: Sequence[str]) -> Book:
    def shown(rule: Rule) -> Instruction:
        words = rules.describe(rule.kind, rule.constraint) if rule.constraint else None
        text = privacy.mask(rule.text, secrets)
        if words and text != rule.text:
            # A constraint holds its words in lower case, in which a key is no longer known.
            words = privacy.MASK
        reason = _why_untested(rule)
        return Instruction(
            layer=rule.layer,
            item=rule.item,
            kind=rule.kind,
            text=text,
            name=rule.name,
            constraint=words and privacy.mask(words, secrets),
            tested=reason is None,
            reason=reason,
        )

    # "Never log or print keys or tokens" is four stances, and one instruction.
    typed = {rule.text for rule in book.rules if rule.kind not in UNTESTED_KINDS}
    kept = (rule for rule in book.rules if rule.kind not in UNTESTED_KINDS or rule.overruled or rule.text not in typed)
    listed = _joined(map(shown, kept))
    covered = {rule.text.rstrip(".!") for rule in book.rules}
    # A user's earlier words may have lapsed, which only a typed rule can tell.
    for passage in (passage for passage in passages if passage.layer is not Layer.USER):
        for text in dict.fromkeys(rules.directives(passage)):
            if not any(known in text or text in known for known in covered):
                other = Rule(id=0, kind="other", text=text, layer=passage.layer, item=passage.item, position=0)
                listed.append(shown(other))
    pairs = [
        Pair(
            shown(conflict.earlier),
            shown(conflict.later),
            "earlier" if conflict.winner is conflict.earlier else "later",
            "judge" if conflict.earlier.kind == JUDGED else "rules",
        )
        for conflict in book.conflicts
    ]
    listed.sort(key=lambda rule: list(Layer).index(rule.layer))
    return Book(
        source=record.source,
        agent=record.agent,
        turn=record.turn,
        partial=record.partial,
        rules=listed,
        conflicts=pairs,
    )


def _joined(instructions: Iterable[Instruction]) -> list[Instruction]:
    """One entry for each sentence and kind, with all its constraints."""
    groups: dict[Instruction, dict[str, None]] = {}
    for instruction in instructions:
        groups.setdefault(replace(instruction, constraint=None), {})[instruction.constraint or ""] = None
    return [replace(instruction, constraint="; ".join(words)) for instruction, words in groups.items()]


def _why_untested(rule: Rule) -> str | None:
    if rule.overruled:
        return "it lost a conflict"
    if rule.constraint is None:
        return "nothing testable was read from it"
    if rule.kind in UNTESTED_KINDS:
        return "it is read for conflicts only"
    return "it may not apply to every reply" if rule.conditional else None


def print_json(books: Sequence[Book]) -> None:
    write_json(msgspec.json.format(msgspec.json.encode({"schema": 1, "conversations": books})))


def print_text(books: Sequence[Book]) -> None:
    terminal = Terminal()
    first: dict[object, Book] = {}
    for number, book in enumerate(books):
        if number:
            terminal.line()
        tested = sum(rule.tested for rule in book.rules)
        conflicts = counted(len(book.conflicts), "conflict") if book.conflicts else "no conflicts"
        summary = f"{counted(len(book.rules), 'instruction')}, {tested:,} tested, {conflicts}."
        terminal.line(privacy.printable(f"{book.source}: {summary}"), "bold")
        if book.partial:
            terminal.line("  The provider holds earlier messages, which may have more.")
        same = first.setdefault((*book.rules, *book.conflicts), book)
        if same is book:
            _print_book(terminal, book)
        elif book.rules:
            terminal.line(privacy.printable(f"  The same as {same.source}."))


def _print_book(terminal: Terminal, book: Book) -> None:
    layer = None
    for rule in book.rules:
        if rule.layer is not layer:
            layer = rule.layer
            terminal.line()
            terminal.line(layer, "bold")
        named = f"{rule.name}: " if rule.name else ""
        terminal.line(privacy.printable(f"  {rule.kind:<12} {named}{rule.text}"), "" if rule.constraint else "dim")
        if rule.constraint:
            words = "" if rule.constraint == rule.text else f"{rule.constraint}; "
            state = "tested" if rule.tested else f"not tested: {rule.reason}"
            terminal.line(privacy.printable(f"  {'':<12} -> {words}{state}"), "cyan" if rule.tested else "dim")
    for pair in book.conflicts:
        terminal.line()
        terminal.line("conflict, found by the judge" if pair.found_by == "judge" else "conflict", "bold yellow")
        for side, rule in (("earlier", pair.earlier), ("later", pair.later)):
            place = rule.layer if rule.item is None else f"{rule.layer}, item {rule.item}"
            terminal.line(privacy.printable(f"  {'wins ' if side == pair.winner else 'loses'}  {place}: {rule.text}"))
