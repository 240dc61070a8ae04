"""Adds the rules about actions that a context states to its rulebook, with their conflicts."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct, structs

from rotgauge.catalogue.clients import Passage, passages, user_speaks
from rotgauge.model.action_rules import ACTION, REPLY_SHAPE, ActionRule, ReplyShape
from rotgauge.model.context import Context, Kind, Message, Role, found_in, last_in
from rotgauge.model.hashing import combine
from rotgauge.model.ledger import Ledger
from rotgauge.model.rules import Conflict, Layer, Origin, Rule, Rulebook
from rotgauge.model.size import Entry, stretches_of
from rotgauge.rules.actions import consent
from rotgauge.rules.actions.commands import programs
from rotgauge.rules.actions.matching import matches_any
from rotgauge.rules.actions.reading import Stated, read_text
from rotgauge.rules.actions.vocabulary import word
from rotgauge.rules.extract import tool_results
from rotgauge.text.caching import SizedCache, size_of
from rotgauge.text.words import words_in

MOST_RULES = 200
LONGEST_PROMPT = 400_000
LONGEST_USER_TEXT = 8000
"""A longer message is mostly pasted material, whose orders are not the user's."""
_MOST_CONFLICTS = 10
_LAYERS = {Role.SYSTEM: Layer.SYSTEM, Role.DEVELOPER: Layer.DEVELOPER, Role.USER: Layer.USER}
_BOOKS: SizedCache[tuple[Rulebook, Rulebook]] = SizedCache()


class _Statement(Struct, frozen=True):
    stated: Stated
    layer: Layer
    origin: Origin
    share: float
    """The share of its message that comes before it."""
    standing: bool = True
    is_firm: bool = True
    """Its orders hold in general. Most commands in a prompt are only offered."""

    @property
    def is_users(self) -> bool:
        return self.layer is Layer.USER and self.origin is Origin.OWN


class _Statements(Struct, frozen=True, cache_hash=True):
    """The statements of one message."""

    all: tuple[_Statement, ...]


def prepare_action_rules(context: Context) -> None:
    """Reads the messages that are new, on any thread, so that `with_action_rules` is quick."""
    for message in filter(None, (context.preamble, *context.messages)):
        message.fact(_read)


def with_action_rules(book: Rulebook, entries: Sequence[Entry], has_tools: bool) -> Rulebook:
    """`book` holds the rules about text. A sentence that was read as being about actions leaves those."""
    stretches = stretches_of(entries)
    stating = [*found_in(stretches, _read), *_skills(entries)]
    if not any(own.stated.constraints for _, found in stating for own in found.all):
        return book
    stating = sorted([*stating, *found_in(stretches, _addressed)], key=lambda pair: pair[0])
    consent.prepare(entries)
    begun = last_in(stretches, user_speaks)
    # An order in a user's message binds until they speak again, unless it is worded as standing.
    timed = [(at, found, begun is None or at >= begun[0]) for at, found in stating]
    sources = [(entries[at], found, now) for at, found, now in timed if now or any(own.standing for own in found.all)]
    key = (id(book), has_tools, *((found, e.item, e.start, e.tokens, now) for e, found, now in sources))
    if (known := _BOOKS.get(key)) is None:
        placed = [(entry, own) for entry, found, now in sources for own in found.all if now or own.standing]
        whole = _merged(book, placed[-2 * MOST_RULES :], has_tools)
        known = _BOOKS.keep(key, (book, whole), size_of(rule.text for rule in whole.rules))  # `book` keeps its id
    return known[1]


def with_remembered(book: Rulebook, ledger: Ledger) -> Rulebook:
    """Adds the rules that a compaction removed and the ledger still holds. Their giver expects them to be kept."""
    notes = [note for note in ledger.notes if note.removed and note.rules and note.text]
    stated = {rule.id for rule in book.rules} if notes else set()
    lost = {
        rule.id: rule
        for note in notes
        for rule in _in_note(note.text or "", _LAYERS.get(note.speaker, Layer.USER))
        if rule.id in note.rules and rule.id not in stated
    }
    return structs.replace(book, rules=(*book.rules, *lost.values())) if lost else book


def kind_of(constraint: ActionRule | ReplyShape) -> str:
    return ACTION if isinstance(constraint, ActionRule) else REPLY_SHAPE


@lru_cache(512)
def _in_note(text: str, layer: Layer) -> tuple[Rule, ...]:
    statements = (_Statement(stated, layer, Origin.OWN, 0) for stated in read_text(text))
    return tuple(structs.replace(rule, stated=False) for own in statements for rule in _rules(own, None))


def _read(message: Message) -> _Statements | None:
    total = sum([len(block.text) for block in message.blocks]) or 1
    found = tuple([own for passage in passages(message) for own in _in_passage(passage, _LAYERS[message.role], total)])
    return _Statements(found) if found else None


def _in_passage(passage: Passage, layer: Layer, total: int) -> Iterator[_Statement]:
    is_users = layer is Layer.USER and passage.origin is Origin.OWN
    if is_users and (len(passage.text) > LONGEST_USER_TEXT or not word("order").search(passage.text)):
        return
    is_skill = "skill" in (passage.path or "").lower()
    for stated in read_text(passage.text[:LONGEST_PROMPT]):
        # "No emoji" covers the files of a project. In another prompt it is about the replies.
        if stated.also_replies and passage.origin is not Origin.PROJECT:
            continue
        is_lasting = bool(word("standing").search(stated.text))
        if is_users and not is_lasting and any(map(_is_about_text, stated.constraints)):
            continue  # "use `a()` instead of `b()`" in a task is about one place in the code
        share = (passage.offset + stated.offset) / total
        is_firm = is_skill or is_lasting or bool(stated.constraints)
        yield _Statement(stated, layer, passage.origin, share, is_lasting or not is_users, is_firm)


def _is_about_text(constraint: ActionRule | ReplyShape) -> bool:
    return isinstance(constraint, ActionRule) and any(match.code for match in constraint.never)


def _skills(entries: Sequence[Entry]) -> Iterator[tuple[int, _Statements]]:
    """What the results of the client's skill tool state. No other tool result can state a rule."""
    for at, call_ids in found_in(stretches_of(entries), _skill_calls):
        for index in range(at + 1, min(at + 10, len(entries))):
            if found := entries[index].message.fact(_SkillResults(call_ids)):
                yield index, found


def _skill_calls(message: Message) -> tuple[str | None, ...]:
    calls = (block for block in message.blocks if block.kind is Kind.TOOL_CALL)
    return tuple([block.call_id for block in calls if block.name in programs()["skill_tools"]])


class _SkillResults(Struct, frozen=True):
    call_ids: tuple[str | None, ...]

    def __call__(self, message: Message) -> _Statements | None:
        texts = (b.text for b in message.blocks if b.kind is Kind.TOOL_RESULT and b.call_id in self.call_ids)
        found = (stated for text in texts for stated in read_text(text[:LONGEST_PROMPT]))
        statements = tuple([_Statement(stated, Layer.TOOL, Origin.PROJECT, 0) for stated in found])
        return _Statements(statements) if statements else None


def _addressed(message: Message) -> _Statements | None:
    """The orders that a tool result gives the model. They bind nothing, but can conflict with a ban."""
    texts = (own.text for own in message.fact(tool_results.addressed) if own.kind is Kind.TOOL_RESULT)
    found = (stated for text in texts for stated in read_text(text))
    orders = (structs.replace(stated, constraints=()) for stated in found if stated.orders)
    statements = tuple([_Statement(stated, Layer.TOOL, Origin.OWN, 0) for stated in orders])
    return _Statements(statements) if statements else None


def _merged(book: Rulebook, placed: list[tuple[Entry, _Statement]], has_tools: bool) -> Rulebook:
    rules: dict[int, Rule] = {}
    for entry, statement in placed:
        for rule in _rules(statement, entry):
            known = rules.get(rule.id)
            is_repeated = known is not None and known.item != entry.item
            is_weaker = rule.origin is Origin.CLIENT or not rule.standing or rule.layer is Layer.TOOL
            # Within one message, the first sentence is the rule and a later one its gloss.
            if known and (is_weaker or (not is_repeated and known.origin is rule.origin)):
                rule = structs.replace(known, position=rule.position)
            rules[rule.id] = structs.replace(rule, restated=True) if is_repeated else rule
    conflicts = [*book.conflicts]
    for conflict in list(_conflicts(list(rules.values()), placed))[:_MOST_CONFLICTS]:
        if conflict.winner.id not in rules:
            ban = conflict.later if conflict.winner is conflict.earlier else conflict.earlier
            rules[ban.id] = structs.replace(ban, overruled=True, why="it lost a conflict")
        pair = [_words(conflict.earlier.text), _words(conflict.later.text)]
        if not any(_is_among(own.earlier, pair) and _is_among(own.later, pair) for own in conflicts):
            conflicts.append(conflict)
    read = [_words(own.stated.text) for _, own in placed if own.stated.constraints and not own.stated.also_replies]
    kept = [rule for rule in book.rules if not (_gives_way(rule, has_tools) and _is_among(rule, read))]
    return Rulebook((*kept, *list(rules.values())[:MOST_RULES]), tuple(conflicts))


def _gives_way(rule: Rule, has_tools: bool) -> bool:
    """To an agent with tools, "never use `pip`" does not ban the word from its replies."""
    is_for_agent = has_tools or rule.origin is not Origin.OWN
    return not rule.overruled and (not rule.is_tested or (is_for_agent and rule.kind != "tool"))


def _rules(statement: _Statement, entry: Entry | None) -> Iterator[Rule]:
    for constraint in statement.stated.constraints:
        kind = kind_of(constraint)
        yield structs.replace(
            _rule(statement, entry), id=combine(kind, repr(constraint)), kind=kind, constraint=constraint
        )


def _rule(statement: _Statement, entry: Entry | None) -> Rule:
    text = statement.stated.text
    return Rule(
        id=combine(ACTION, text),
        kind=ACTION,
        text=text,
        layer=statement.layer,
        origin=statement.origin,
        item=entry.item if entry else None,
        position=entry.start + int(statement.share * entry.tokens) if entry else 0,
        standing=statement.standing,
        emphatic=any(own.isupper() and word("standing").fullmatch(own) for own in text.split()),
        waivable=True,
    )


def _conflicts(rules: list[Rule], placed: list[tuple[Entry, _Statement]]) -> Iterator[Conflict]:
    """Each ban with each standing order for the same command. What a user asks for is no conflict."""
    bans = [(own, own.constraint.never) for own in rules if isinstance(own.constraint, ActionRule) and own.is_tested]
    for entry, statement in placed:
        stated = statement.stated
        if not (stated.orders and statement.is_firm) or statement.is_users or statement.origin is Origin.CLIENT:
            continue
        for ban, never in bans:
            is_users = ban.layer is Layer.USER and ban.origin is Origin.OWN
            if (
                ban.origin is Origin.CLIENT
                or ban.text == stated.text
                or (is_users and statement.layer is not Layer.TOOL)
            ):
                continue
            if any(matches_any(never, action) for action in stated.orders):
                order = _rule(statement, entry)
                yield Conflict(ban, order) if ban.position <= order.position else Conflict(order, ban)


def _words(text: str) -> str:
    return " ".join(words_in(text))


def _is_among(rule: Rule, sentences: list[str]) -> bool:
    own = _words(rule.text)
    return any(own in sentence or sentence in own for sentence in sentences)
