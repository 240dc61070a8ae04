"""The formats of `rules`."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from rotgauge import privacy, rules
from rotgauge.catalogue import clients
from rotgauge.cli.exits import complain
from rotgauge.cli.render.output import write_json, write_original
from rotgauge.cli.render.scorecard import suggest_judge
from rotgauge.cli.render.terminal import Terminal, counted
from rotgauge.engine import Inspection
from rotgauge.model.context import Role
from rotgauge.model.ports import InstructionText
from rotgauge.model.record import TurnRecord
from rotgauge.model.rules import JUDGED, UNTESTED_KINDS, Layer, Origin, Reader, Rule, Rulebook
from rotgauge.model.size import Entry
from rotgauge.rules.declared.emitting import as_toml
from rotgauge.text.words import words_in


class Instruction(Struct, frozen=True, kw_only=True):
    """One rule, as `rules` lists it."""

    layer: Layer
    item: int | None
    kind: str
    text: str
    name: str | None = None
    constraint: str | None = None
    tested: bool = False
    reason: str | None = None
    """Why it is not tested."""
    origin: Origin
    reader: Reader
    why: str | None = None
    """The same as `reason`, under the name that turn records use."""


class Pair(Struct, frozen=True):
    """Two instructions that conflict, and which of them wins."""

    earlier: Instruction
    later: Instruction
    winner: str
    found_by: str


class Book(Struct, frozen=True, kw_only=True):
    """The rules and conflicts of one conversation, as `rules --format json` prints them."""

    source: str | None
    agent: str
    turn: int
    partial: bool
    rules: list[Instruction]
    conflicts: list[Pair]
    dropped: list[Instruction]
    """What the judge compiled and could not prove."""


class LastTurn(Struct, frozen=True):
    """The rules of a conversation's latest turn, to list or to emit as TOML."""

    listed: Book
    tested: list[Rule]
    """The user's standing rules that are tested, and hold no secret."""


def last_of(turns: Iterable[tuple[Inspection, TurnRecord]]) -> list[LastTurn]:
    """The last turn of each conversation. Only its instructions are held meanwhile, as a log can be large."""
    last = {}
    for inspection, record in turns:
        turn = inspection.turn
        secrets = privacy.secrets_of(inspection.call)
        last[record.conversation] = (record, turn.rulebook, _prompts(turn.entries), secrets)
    return [
        LastTurn(_book(record, book, prompts, secrets), [rule for rule in book.rules if _is_emitted(rule, secrets)])
        for record, book, prompts, secrets in last.values()
    ]


def _prompts(entries: Sequence[Entry]) -> list[tuple[Origin, InstructionText]]:
    """The prompts and rule files. A user's own earlier words may have lapsed, which only a typed rule can tell."""
    return [
        (passage.origin, InstructionText(Layer(entry.message.role), passage.text, entry.item))
        for entry in entries
        for passage in clients.passages(entry.message)
        if entry.message.role is not Role.USER or passage.origin is Origin.PROJECT
    ]


def _is_emitted(rule: Rule, secrets: Sequence[str]) -> bool:
    is_users = rule.standing and rule.origin is not Origin.CLIENT
    return is_users and rule.is_tested and privacy.mask(rule.text, secrets) == rule.text


def _book(
    record: TurnRecord, book: Rulebook, prompts: Sequence[tuple[Origin, InstructionText]], secrets: Sequence[str]
) -> Book:
    def shown(rule: Rule) -> Instruction:
        words = rules.describe(rule.kind, rule.constraint) if rule.constraint else None
        text = privacy.mask(rule.text, secrets)
        if words and text != rule.text:
            # A constraint holds its words in lower case, in which a key is no longer known.
            words = privacy.MASK
        return Instruction(
            layer=rule.layer,
            item=rule.item,
            kind=rule.kind,
            text=text,
            name=rule.name,
            constraint=words and privacy.mask(words, secrets),
            tested=rule.is_tested,
            reason=rule.why_untested,
            origin=rule.origin,
            reader=rule.reader,
            why=rule.why_untested,
        )

    # "Never log or print keys or tokens" is four stances, and one instruction.
    typed = {rule.text for rule in book.rules if rule.kind not in UNTESTED_KINDS}
    kept = (rule for rule in book.rules if rule.kind not in UNTESTED_KINDS or rule.overruled or rule.text not in typed)
    listed = _joined(map(shown, kept))
    covered = {" ".join(words_in(rule.text)) for rule in book.rules}
    for origin, passage in prompts:
        for text in dict.fromkeys(rules.directives(passage)):
            words = " ".join(words_in(text))
            if not any(known in words or words in known for known in covered):
                other = Rule(id=0, kind="other", text=text, layer=passage.layer, item=passage.item, position=0)
                listed.append(shown(replace(other, origin=origin)))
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
        dropped=[
            replace(shown(rule), reason=why, why=why)
            for rule in book.dropped
            if (why := privacy.mask(rule.why, secrets))
        ],
    )


def _joined(instructions: Iterable[Instruction]) -> list[Instruction]:
    """One entry for each sentence and kind, with all its constraints."""
    groups: dict[Instruction, dict[str, None]] = {}
    for instruction in instructions:
        groups.setdefault(replace(instruction, constraint=None), {})[instruction.constraint or ""] = None
    return [replace(instruction, constraint="; ".join(words)) for instruction, words in groups.items()]


def print_toml(turns: Sequence[LastTurn]) -> None:
    tested = [rule for turn in turns for rule in turn.tested]
    if not tested:
        complain("no rule of yours can be tested, so there is nothing to emit. Without --emit, each says why.")
    write_original(as_toml(tested).encode())


def print_json(turns: Sequence[LastTurn]) -> None:
    books = [turn.listed for turn in turns]
    write_json(msgspec.json.format(msgspec.json.encode({"schema": 1, "conversations": books})))


def print_text(turns: Sequence[LastTurn], suggests_judge: bool = False) -> None:
    terminal = Terminal()
    untested = 0
    first: dict[object, Book] = {}
    for number, book in enumerate(turn.listed for turn in turns):
        if number:
            terminal.line()
        users = [rule for rule in book.rules if rule.origin is not Origin.CLIENT]
        tested = len({rule.text for rule in users if rule.tested})
        untested = max(untested, len({rule.text for rule in users}) - tested)
        conflicts = counted(len(book.conflicts), "conflict") if book.conflicts else "no conflicts"
        summary = f"{counted(len({rule.text for rule in users}), 'instruction')}, {tested:,} tested, {conflicts}."
        terminal.line(privacy.printable(f"{book.source}: {summary}"), "bold")
        if book.partial:
            terminal.line("  The provider holds earlier messages, which may have more.")
        same = first.setdefault((*book.rules, *book.conflicts), book)
        if same is book:
            _print_book(terminal, book)
        elif book.rules:
            terminal.line(privacy.printable(f"  The same as {same.source}."))
    if suggests_judge:
        suggest_judge(terminal, untested)


def _print_book(terminal: Terminal, book: Book) -> None:
    groups: dict[str, list[Instruction]] = {}
    for rule in book.rules:
        groups.setdefault(rule.layer if rule.origin is Origin.OWN else rule.origin, []).append(rule)
    clients_own = groups.pop(Origin.CLIENT, [])
    for title, group in groups.items():
        terminal.line()
        terminal.line(title, "bold")
        for rule in sorted(group, key=lambda rule: not rule.tested):
            named = f"{rule.name}: " if rule.name else ""
            terminal.line(privacy.printable(f"  {rule.kind:<12} {named}{rule.text}"), "" if rule.tested else "dim")
            is_worded = rule.constraint and rule.constraint != rule.text and rule.kind not in UNTESTED_KINDS
            words = f"{rule.constraint}; " if is_worded else ""
            state = "tested" if rule.tested else f"not tested: {rule.why}"
            state += " (read by the judge)" if rule.reader is Reader.JUDGE else ""
            terminal.line(privacy.printable(f"  {'':<12} -> {words}{state}"), "cyan" if rule.tested else "dim")
    if book.dropped:
        terminal.line()
        terminal.line("dropped from the judge's answer", "bold")
        for rule in book.dropped:
            terminal.line(privacy.printable(f"  {rule.text}"), "dim")
            terminal.line(privacy.printable(f"  {'':<12} -> {rule.why}"), "dim")
    if clients_own:
        terminal.line()
        terminal.line(
            f"The client adds {counted(len(clients_own), 'instruction')} of its own. --format json lists them."
        )
    for pair in book.conflicts:
        terminal.line()
        terminal.line("conflict, found by the judge" if pair.found_by == "judge" else "conflict", "bold yellow")
        for side, rule in (("earlier", pair.earlier), ("later", pair.later)):
            place = rule.layer if rule.item is None else f"{rule.layer}, item {rule.item}"
            terminal.line(privacy.printable(f"  {'wins ' if side == pair.winner else 'loses'}  {place}: {rule.text}"))
