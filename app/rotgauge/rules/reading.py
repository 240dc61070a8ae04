"""Reads one message into statements: the demands that it makes, wherever it stands in a context."""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from rotgauge.model.context import Context, Kind, Message, Role
from rotgauge.model.hashing import combine
from rotgauge.model.rules import Constraint, Layer
from rotgauge.rules.addressed import passages
from rotgauge.rules.grammar import Force, Scope, parse, sentences, tags_in
from rotgauge.rules.grammar.scope import is_topical
from rotgauge.rules.kinds import KINDS

MOST_STATEMENTS = 300
LONGEST_PROMPT = 400_000
LONGEST_USER_TEXT = 40_000
_SURELY_CUED = 4000
_LAYERS = {Role.SYSTEM: Layer.SYSTEM, Role.DEVELOPER: Layer.DEVELOPER, Role.USER: Layer.USER}
_CUES = frozenset().union(*(kind.cues for kind in KINDS))


class Statement(Struct, frozen=True, kw_only=True):
    id: int
    kind: str
    constraint: Constraint
    text: str
    layer: Layer
    place: float
    """The share of the message that comes before it."""
    standing: bool
    once: bool
    """It is worded for one reply alone: "this time"."""
    force: Force
    scope: Scope
    section: str
    """Its heading, if that names a subject which may limit it."""


class Reading(Struct, frozen=True, eq=False):
    statements: tuple[Statement, ...] = ()
    asks: bool = False
    """A user speaks in it, so it begins a turn."""


_NOTHING = Reading()
_ONLY_ASKS = Reading(asks=True)


def prepare(context: Context) -> None:
    """Reads every message that has not been read, so that `in_force` is quick."""
    if context.preamble is not None:
        context.preamble.fact(read)
    for message in (*context.held, *context.messages):
        message.fact(read)


def read(message: Message) -> Reading:
    if message.role is Role.ASSISTANT:
        return _NOTHING
    layer = _LAYERS.get(message.role, Layer.TOOL)
    total = sum(len(block.text) for block in message.blocks) or 1
    statements: list[Statement] = []
    before = 0
    asks = False
    for block in message.blocks:
        if block.kind is Kind.TOOL_RESULT or (block.kind is Kind.TEXT and layer is Layer.TOOL):
            for passage in passages(block.text):
                statements += _statements(passage, Layer.TOOL, before, total)
        elif block.kind is Kind.TEXT:
            asks |= layer is Layer.USER and not block.text.lstrip().startswith("<system-reminder>")
            for offset, text in _ends(block.text, LONGEST_USER_TEXT if layer is Layer.USER else LONGEST_PROMPT):
                statements += islice(_statements(text, layer, before + offset, total), MOST_STATEMENTS)
        before += len(block.text)
    if not statements:
        return _ONLY_ASKS if asks else _NOTHING
    return Reading(tuple(statements[:MOST_STATEMENTS]), asks)


def _ends(text: str, longest: int) -> list[tuple[int, str]]:
    """A text beyond the limit is mostly pasted material, and what is asked stands before or after that."""
    if len(text) <= longest:
        return [(0, text)]
    head = text[: longest // 2].rpartition("\n")[0] or text[: longest // 2].rpartition(". ")[0]
    # Where the material ends is not known, so only the last paragraph counts.
    tail = text[-longest // 2 :].rstrip().rpartition("\n\n")
    return [(0, head), (len(text) - len(tail[2]), tail[2] if tail[1] else "")]


def _statements(text: str, layer: Layer, before: int, total: int) -> Iterator[Statement]:
    # A long prompt nearly always has some cue, so looking for one first would only read it twice.
    present = tags_in(text) if layer is Layer.USER or len(text) < _SURELY_CUED else _CUES
    if present.isdisjoint(_CUES):
        return
    # In a request for code, a bare "return JSON" is about what the code does.
    about_code = layer is Layer.USER and "noun.code" in present
    for sentence in sentences(text):
        tags = tags_in(sentence.text)
        kinds = [kind for kind in KINDS if not kind.cues.isdisjoint(tags)]
        for clause in parse(sentence) if kinds else ():
            force = clause.force
            if about_code and clause.scope is Scope.IMPLIED and force is Force.BINDING and clause.verb_has("verb.give"):
                force = Force.CONDITIONAL
            for kind in kinds:
                for constraint in kind.read(clause) if clause.scope in kind.scopes else ():
                    yield Statement(
                        id=combine(kind.name, repr(constraint)),
                        kind=kind.name,
                        constraint=constraint,
                        text=kind.quote(clause),
                        layer=layer,
                        place=(before + sentence.start) / total,
                        standing=clause.standing or force is Force.WAIVED or layer is not Layer.USER,
                        once=clause.has("once") or clause.at(0, "once"),
                        force=force,
                        scope=clause.scope,
                        section=sentence.section if is_topical(sentence.section) else "",
                    )
