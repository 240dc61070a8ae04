"""Reads one message into statements: the demands that it makes, wherever it stands in a context."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from msgspec import Struct

from rotgauge.model.context import Context, Kind, Message, Role
from rotgauge.model.hashing import combine
from rotgauge.model.rules import Constraint, Layer
from rotgauge.rules import stances
from rotgauge.rules.extract import inline
from rotgauge.rules.extract.prompt_scope import Footing
from rotgauge.rules.extract.sentence_scope import own_words, subject_of
from rotgauge.rules.extract.tool_results import passages
from rotgauge.rules.grammar import Clause, Force, Scope, Sentence, Token, parse, sentences, tags_in, tokenise
from rotgauge.rules.grammar.labels import as_setting
from rotgauge.rules.grammar.lexicon import SHAPE_HINTS
from rotgauge.rules.grammar.scope import is_topical
from rotgauge.rules.grammar.segments import LONG_PROMPT
from rotgauge.rules.grammar.spotting import Spotter, is_bare_question
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.rules.kinds import READERS
from rotgauge.rules.kinds.base import RuleKind

MOST_STATEMENTS = 300
LONGEST_PROMPT = 400_000
LONGEST_USER_TEXT = 40_000
_LONGEST_REQUEST = 600
_LAYERS = {Role.SYSTEM: Layer.SYSTEM, Role.DEVELOPER: Layer.DEVELOPER, Role.USER: Layer.USER}
_CUES = frozenset().union(*(kind.cues for kind in READERS))
_SOUGHT = _CUES.union(*(kind.also_cues | kind.more_cues for kind in READERS))
_SPOTTER = Spotter(_SOUGHT)
_USER_SPOTTER = Spotter(_SOUGHT | inline.TAGS)
_ASKING_SENTENCES = 6
_BATCH = 300
_DEVICES = ("layout", "format.table")
_Cued = tuple[RuleKind[Any], Clause]
_Stand = Callable[[Sentence, bool], Footing]
_Spotted = dict[str, frozenset[str]]


class Statement(Struct, frozen=True, kw_only=True, gc=False):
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
    passing: bool = False
    """A user said it inside a task. It counts only against a firm rule of a higher layer."""
    local: str = ""
    """The heading, label or sentence whose subject alone it may be for. It is then not tested."""
    footing: Footing | None = None
    """Where it stands, if that is in a long prompt."""


class MessageStatements(Struct, frozen=True, eq=False):
    statements: tuple[Statement, ...] = ()
    asks: bool = False
    """A user speaks in it, so it begins a turn."""


_NOTHING = MessageStatements()
_ONLY_ASKS = MessageStatements(asks=True)


def prepare(context: Context) -> None:
    """Reads every message that has not been read, so that `in_force` is quick."""
    if context.preamble is not None:
        context.preamble.fact(read)
    for message in (*context.held, *context.messages):
        message.fact(read)


def read(message: Message) -> MessageStatements:
    if message.role is Role.ASSISTANT:
        return _NOTHING
    layer = _LAYERS.get(message.role, Layer.TOOL)
    total = sum([len(block.text) for block in message.blocks]) or 1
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
    return MessageStatements(tuple(statements[:MOST_STATEMENTS]), asks)


def _ends(text: str, longest: int) -> list[tuple[int, str]]:
    """A text beyond the limit is mostly pasted material, and what is asked stands before or after that."""
    if len(text) <= longest:
        return [(0, text)]
    head = text[: longest // 2].rpartition("\n")[0] or text[: longest // 2].rpartition(". ")[0]
    # Where the material ends is not known, so only the last paragraph counts, or else the last line or sentence.
    end = text[-longest // 2 :].rstrip()
    tail = next((end.rpartition(gap)[2] for gap in ("\n\n", "\n", ". ") if gap in end), "")
    return [(0, head), (len(text) - len(tail), tail)]


def _statements(text: str, layer: Layer, before: int, total: int) -> Iterator[Statement]:
    """The typed rules, and then the stances, which a limit on their number should cut first."""
    if is_bare_question(text):
        return
    found = list(sentences(text))
    spoken = own_words(found, text) if layer is Layer.USER else found
    settings = list(map(as_setting, spoken))
    spot = (_USER_SPOTTER if layer is Layer.USER else _SPOTTER).tags_in
    spotted = {own.text: spot(own.text) for own in settings}
    # Each step takes a batch of sentences, which keeps its code and tables in the processor's cache.
    starts = range(0, len(spoken), _BATCH)
    stand: _Stand | None = None
    if spoken and len(text) > LONG_PROMPT and layer.outranks(Layer.USER):
        stand = partial(Footing.of, text, frozenset(spoken[0].frames).intersection(spoken[-1].frames))
    for start in starts:
        if clauses := _clauses(settings[start : start + _BATCH], spotted):
            has_sections = any(own.section != spoken[0].section for own in spoken)
            yield from _typed(clauses, text, layer, before, total, has_sections, stand)
    for start in starts:
        for demand in stances.demands(spoken[start : start + _BATCH]):
            yield Statement(
                id=combine(demand.kind, repr(demand.constraint)),
                kind=demand.kind,
                constraint=demand.constraint,
                text=demand.text,
                layer=layer,
                place=(before + demand.sentence.start) / total,
                standing=demand.standing or layer is not Layer.USER,
                once=False,
                force=demand.force,
                scope=Scope.OTHER,
                section=_subject(demand.sentence),
                footing=stand(demand.sentence, demand.constraint.firm) if stand else None,
            )
    if layer is Layer.USER:
        yield from _remarks(text if len(spoken) == len(found) else "", spoken, spotted, before, total)


def _typed(
    clauses: list[_Cued], text: str, layer: Layer, before: int, total: int, has_sections: bool, stand: _Stand | None
) -> Iterator[Statement]:
    is_user, is_prompt = layer is Layer.USER, layer.outranks(Layer.USER)
    about_code: bool | None = None
    # A long prompt covers many sorts of work, and a demand on one of them does not bind every reply.
    has_many_tasks = not is_user and len(text) > LONG_PROMPT
    for kind, clause in clauses:
        if layer in (Layer.USER, Layer.TOOL) and clause.has("described"):
            continue  # "your answers are in French" is a complaint
        for constraint in kind.read(clause):
            if about_code is None:
                about_code = is_user and "noun.code" in tags_in(text)
            force = kind.force(clause, constraint)
            if force is Force.BINDING and _may_be_about_other_work(clause, is_user, about_code, has_many_tasks):
                force = Force.CONDITIONAL
            if force is Force.BINDING and clause.refers_back and not (is_user and _asks_for_prose(text)):
                force = Force.CONDITIONAL
            if force is Force.BINDING:
                kind.prepare()
            footing = stand(clause.sentence, clause.standing) if stand else None
            closes = footing is not None and footing.closes
            local = subject_of(clause, text, has_sections, closes) if is_prompt and not kind.tests_calls else ""
            if footing and not local and force is Force.BINDING:
                local = footing.limit(names_reply=clause.scope is Scope.REPLY or kind.tests_calls)
            yield Statement(
                id=combine(kind.name, repr(constraint)),
                kind=kind.name,
                constraint=constraint,
                text=kind.quote(clause),
                layer=layer,
                place=(before + clause.sentence.start) / total,
                standing=clause.standing or force is Force.WAIVED or not is_user,
                once=clause.has("once") or clause.at(0, "once"),
                force=force,
                scope=kind.scope(clause),
                section=_subject(clause.sentence),
                local=local,
                footing=footing,
            )


def _remarks(text: str, spoken: list[Sentence], spotted: _Spotted, before: int, total: int) -> Iterator[Statement]:
    """What is asked stands at the start or the end of a message, so a long one costs no more than a short one."""
    closing: list[Sentence] = []
    if len(spoken) != 1 or spoken[0].text != text:
        ends = (*spoken[:_ASKING_SENTENCES], *spoken[-_ASKING_SENTENCES:])
        closing += inline.closing_sentences(text, {own.text for own in ends})
        spoken = list({sentence.text: sentence for sentence in (*ends, *closing)}.values())
    for sentence in spoken:
        if sentence.text not in spotted:
            spotted[sentence.text] = _USER_SPOTTER.tags_in(sentence.text)
        if not spotted[sentence.text]:
            continue
        found = list(inline.remarks(sentence, spotted[sentence.text]))
        if closing and sentence in closing:
            found += [
                inline.Remark(kind.name, constraint, clause.scope is Scope.REPLY)
                for kind, clause in _clauses([sentence], spotted)
                if clause.force is Force.BINDING and kind.work_conflicts
                for constraint in kind.read(clause)
            ]
        for kind, constraint, names_reply in found:
            yield Statement(
                id=combine(kind, repr(constraint), "passing"),
                kind=kind,
                constraint=constraint,
                text=sentence.text,
                layer=Layer.USER,
                place=(before + sentence.start) / total,
                standing=False,
                once=True,
                force=Force.BINDING,
                scope=Scope.REPLY if names_reply else Scope.WORK,
                section="",
                passing=True,
            )


def _subject(sentence: Sentence) -> str:
    return sentence.section if is_topical(sentence.section) else ""


def _clauses(batch: list[Sentence], spotted: _Spotted) -> list[_Cued]:
    """Each clause for each kind that may find something in it. A sentence is tokenised at most once."""
    hinted = [(own, tags) for own in batch if not (tags := spotted[own.text]).isdisjoint(_CUES)]
    if not hinted:
        return []
    cued = [(own, kinds, tags, tokenise(own.text)) for own, tags in hinted if (kinds := _readers(own.text, tags))]
    return [found for one in cued for found in _parsed(*one)]


def _parsed(
    sentence: Sentence, kinds: list[RuleKind[Any]], tags: frozenset[str], tokenised: tuple[str, tuple[Token, ...]]
) -> Iterator[_Cued]:
    language, tokens = tokenised
    # The first look sees into quotations and names, and takes any language. The tokens show what is really there.
    present = frozenset().union(*{token.tags for token in tokens}, tags & SHAPE_HINTS)
    parsed: dict[object, list[Clause]] = {}
    kinds = [kind for kind in kinds if not kind.cues.isdisjoint(present) and kind.may_read(sentence.text, present)]
    for kind in kinds:
        if kind.recast not in parsed:
            own = kind.recast(tokens) if kind.recast else tokens
            parsed[kind.recast] = parse(sentence, (language, own), _verbs(tuple(kinds), kind.recast)) if own else []
        yield from ((kind, clause) for clause in parsed[kind.recast] if clause.scope in kind.scopes)


@lru_cache(512)
def _verbs(kinds: tuple[RuleKind[Any], ...], recast: object) -> frozenset[str] | None:
    """Those that the kinds which share a parse can read, or None if one of them reads any."""
    own = [kind.verbs for kind in kinds if kind.recast == recast]
    return frozenset().union(*own) if all(own) else None


@lru_cache(1024)
def _cued(cues: frozenset[str]) -> tuple[RuleKind[Any], ...]:
    return tuple([kind for kind in READERS if not cues.isdisjoint(kind.cues)])


def _readers(text: str, tags: frozenset[str]) -> list[RuleKind[Any]]:
    return [
        kind
        for kind in _cued(tags & _CUES)
        if (not kind.also_cues or not tags.isdisjoint(kind.also_cues)) and kind.may_read(text, tags)
    ]


def _asks_for_prose(text: str) -> bool:
    """It is a short request for a piece of writing, and names nothing else that "it" is likely to be."""
    if len(text) > _LONGEST_REQUEST or not tags_in(text).isdisjoint(("noun.artifact", "noun.code")):
        return False
    asked = (clause for sentence in islice(sentences(text), 1) for clause in parse(sentence))
    return any(clause.scope is Scope.WORK and clause.verb_has("verb.write") for clause in asked)


def _may_be_about_other_work(clause: Clause, is_user: bool, about_code: bool, has_many_tasks: bool) -> bool:
    target = clause.tokens[clause.target.start : clause.target.stop]
    if has_many_tasks and clause.has("described") and not clause.has("own"):
        return True
    is_bare = clause.scope is not Scope.REPLY and not clause.standing
    if has_many_tasks and is_bare and not all(map(clause.forbids, clause.find(*_DEVICES))):
        return True  # "use bullet points" means where there is a list
    if clause.scope is Scope.IMPLIED:
        # In a request for code, a bare "return JSON" is about what the code does.
        return about_code and clause.verb_has("verb.give")
    if clause.scope is not Scope.WORK:
        # So is "the output should be JSON".
        return about_code and clause.verb is None and any_has(target, "anyones") and not any_has(target, "own")
    if is_user:
        return about_code and any_has(target, "pronoun") and not clause.verb_has("verb.tell")
    # "Explain errors in plain text" holds when there is an error to explain.
    return has_many_tasks or (clause.verb_has("verb.tell") and not any_has(target, "determiner", "pronoun", "pointer"))
