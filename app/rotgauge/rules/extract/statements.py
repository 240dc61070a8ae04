"""Reads one message into statements. Each is a constraint, with who stated it, for how long and about what."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from rotgauge.catalogue import clients
from rotgauge.model.context import Context, Message, Role
from rotgauge.model.hashing import combine
from rotgauge.model.rules import Constraint, Layer, Origin
from rotgauge.rules import stances
from rotgauge.rules.extract import inline, tool_results
from rotgauge.rules.extract.clauses import clauses_by_kind, is_cued
from rotgauge.rules.extract.context import Placement, is_about_listed_subject, subject_of, without_citations
from rotgauge.rules.grammar import Clause, Force, Scope, Sentence, Token, parse, sentences, tags_in, tokenise
from rotgauge.rules.grammar.rewrites import as_setting
from rotgauge.rules.grammar.scope import is_topical
from rotgauge.rules.grammar.segments import LONG_PROMPT, Prose, prose_in
from rotgauge.rules.grammar.tokens import any_has, possible_tags
from rotgauge.rules.kinds.base import RuleKind
from rotgauge.text.caching import size_of
from rotgauge.text.markdown import PARSED

MOST_STATEMENTS = 300
LONGEST_PROMPT = 400_000
LONGEST_USER_TEXT = 40_000
LAYERS = {Role.SYSTEM: Layer.SYSTEM, Role.DEVELOPER: Layer.DEVELOPER, Role.USER: Layer.USER}
_LONGEST_REQUEST = 600
_ASKING_SENTENCES = 6
_EDGE = 400
"""The characters at each end of a long prompt that speak of the whole job."""
_THE_REPLY = frozenset({"noun", "noun.reply", "noun.reply.one", "piece"})


class Why(StrEnum):
    """The reasons for which a rule is not tested."""

    CONDITION = "it has a condition or an exception, or is only a preference"
    OTHER_WORK = "it may be about other work than the reply, such as code or a file"
    ONE_SUBJECT = "it may hold only for the heading, list or case that it stands under"
    EXCEPTION = "another instruction makes an exception to it"
    UNCLEAR = "another instruction may go against it, and it is not clear which applies"
    CHANGED = "the user asked for something else since, and the model may have kept to that"
    LOST = "it lost a conflict"
    OVERRIDDEN = "an instruction of the user or the project overrides it"
    NO_TEST = "there is no test for this kind of instruction, so it is read for conflicts only"


class Statement(Struct, frozen=True, kw_only=True, gc=False):
    """One statement of a constraint. A rule is all the statements of the same constraint."""

    id: int
    kind: str
    constraint: Constraint
    text: str
    layer: Layer
    origin: Origin
    start: int
    """Characters before its line, from the start of its `Group`."""
    standing: bool = False
    once: bool = False
    """It is worded for one reply alone: "this time"."""
    waives: bool = False
    """It lifts the rule: "you no longer need to…"."""
    doubt: Why | None = None
    """Why its own wording may not bind every reply."""
    scope: Scope = Scope.OTHER
    section: str = ""
    """Its heading, if that names a subject which may limit it."""
    inline: bool = False
    """A user said it inside a task. It is never tested, and counts only against a prompt's rule."""
    subject: str = ""
    """The heading, label or sentence that alone it may be for. It is then not tested."""
    names_piece: bool = False
    """It is about the one piece of writing that its message asks for."""
    placement: Placement | None = None
    """Where it stands, if that is in a long prompt."""

    # The rest depends on the turn, and is filled in by `rules.book`.
    message: int = 0
    expired: bool = False
    """It bound an earlier turn."""

    @property
    def by_user(self) -> bool:
        """The user typed it. A rule file or a client's note only travels in the user's message."""
        return self.layer is Layer.USER and self.origin is Origin.OWN


class Group(Struct, frozen=True, cache_hash=True):
    """Statements from one section of a text. Every message that holds the same section of a prompt shares them."""

    statements: tuple[Statement, ...]


class Statements(Struct, frozen=True, cache_hash=True):
    """The statements of one message."""

    groups: tuple[Group, ...]
    offsets: tuple[int, ...]
    """Characters before each group."""
    length: int
    """Characters in the message."""
    lasting: int
    """How many still count after their turn, if only as what was once asked."""
    standing: int
    """How many of those still bind then."""
    has_passing: bool
    """Some bind for their own turn alone."""

    @property
    def all(self) -> list[Statement]:
        return [statement for group in self.groups for statement in group.statements]

    @property
    def shares(self) -> list[float]:
        """For each of `all`, the share of the message that comes before it."""
        placed = zip(self.offsets, self.groups, strict=True)
        return [(offset + own.start) / self.length for offset, group in placed for own in group.statements]


def prepare(context: Context) -> None:
    """Reads every message that has not been read, so that `in_force` is quick."""
    for message in (context.preamble, *context.held, *context.messages):
        if message is not None:
            message.fact(read)


def read(message: Message) -> Statements | None:
    """None if the message states nothing."""
    if message.role is Role.ASSISTANT:
        return None
    groups, offsets, room = [], [], MOST_STATEMENTS
    for offset, group in _groups(message):
        if found := group.statements:
            groups.append(group if len(found) <= room else Group(found[:room]))
            offsets.append(offset)
            if (room := room - len(found)) <= 0:
                break
    if not groups:
        return None
    lasting = [own.standing for group in groups for own in group.statements if not own.once]
    length, standing = sum([len(block.text) for block in message.blocks]), sum(lasting)
    has_passing = standing < sum([len(group.statements) for group in groups])
    return Statements(tuple(groups), tuple(offsets), length, len(lasting), standing, has_passing)


def _groups(message: Message) -> Iterator[tuple[int, Group]]:
    """Each with its offset. A text's testable statements come first, so that the limit cuts its stances."""
    for passage in clients.passages(message):
        layer, origin = LAYERS[message.role], passage.origin
        if layer is not Layer.USER or origin is Origin.PROJECT:
            for offset, text in _ends(passage.text, LONGEST_PROMPT):
                yield from ((passage.offset + offset + at, own) for at, own in _in_prompt(text, layer, origin))
        else:
            for offset, text in _ends(passage.text, LONGEST_USER_TEXT):
                yield passage.offset + offset, _in_request(text, layer, origin)
    for own in message.fact(tool_results.addressed):
        yield own.offset, _in_request(own.text, Layer.TOOL, Origin.OWN)


def _in_prompt(text: str, layer: Layer, origin: Origin) -> Iterator[tuple[int, Group]]:
    """Reads the sections of a prompt or a rule file that are not cached."""
    found = list(prose_in(text))
    if not found:
        return
    first, last = found[0][1].sentences[0], found[-1][1].sentences[-1]
    titles = frozenset(first.frames).intersection(last.frames) if len(text) > LONG_PROMPT else None
    has_sections = any(own.section != first.section for _, prose in found for own in prose.sentences)
    for reader in (_Text.testable, _Text.untested):
        for start, prose in found:
            opening, closing = text[start:_EDGE], max(min(len(text) - _EDGE - start, len(prose.text)), -1)
            place = _Place(titles, has_sections, start == 0, opening, closing)
            yield start, PARSED.call(partial(_size, prose), _in_section, reader, prose, layer, origin, place)


def _in_section(
    reader: Callable[["_Text"], Iterator[Statement]], prose: Prose, layer: Layer, origin: Origin, place: "_Place"
) -> Group:
    return Group(tuple(islice(reader(_Text(prose.text, prose.sentences, layer, origin, place)), MOST_STATEMENTS)))


def _size(prose: Prose, group: Group) -> int:
    return size_of([prose.text, *(own.text for own in group.statements)])


def _in_request(text: str, layer: Layer, origin: Origin) -> Group:
    """Reads a user's words, a client's note or a passage of a tool result."""
    found = list(sentences(text))
    own = _Text(text, without_citations(found, text) if layer is Layer.USER else found, layer, origin, None)
    is_users = layer is Layer.USER and origin is Origin.OWN
    asked = own.inline(cites=len(own.sentences) < len(found)) if is_users else ()
    return Group(tuple(islice(chain(own.testable(), own.untested(), asked), MOST_STATEMENTS)))


def _ends(text: str, longest: int) -> list[tuple[int, str]]:
    """A text beyond the limit is mostly pasted material, and what is asked stands before or after that."""
    if len(text) <= longest:
        return [(0, text)]
    head = text[: longest // 2].rpartition("\n")[0] or text[: longest // 2].rpartition(". ")[0]
    # Where the material ends is not known, so only the last paragraph counts, or else the last line or sentence.
    end = text[-longest // 2 :].rstrip()
    tail = next((end.rpartition(gap)[2] for gap in ("\n\n", "\n", ". ") if gap in end), "")
    return [(0, head), (len(text) - len(tail), tail)]


class _Place(Struct, frozen=True):
    """All that the reading of a section needs to know about the rest of its prompt."""

    titles: frozenset[str] | None
    """The headings over the whole prompt. None if the prompt is not long."""
    has_sections: bool
    is_first: bool
    opening: str
    """As much of the prompt's opening as stands from the section's start on."""
    closing: int
    """The last offset in the section that is not among the prompt's closing words."""

    def of(self, sentence: Sentence, firm: bool) -> Placement | None:
        if self.titles is None:
            return None
        opens = sentence.start < len(self.opening) and sentence.text[:40] in self.opening
        return Placement(sentence, firm, self.titles, opens, closes=sentence.start > self.closing and sentence.spaced)


class _Text:
    """A request, or a section of a prompt, with its author. Only a prompt's has a `place`."""

    def __init__(
        self, text: str, found: Sequence[Sentence], layer: Layer, origin: Origin, place: _Place | None
    ) -> None:
        self._text, self.sentences, self._layer, self._origin, self._place = text, found, layer, origin, place
        self._is_request = layer is Layer.USER and not place

    def testable(self) -> Iterator[Statement]:
        for sentence in map(as_setting, self.sentences):
            may_name_piece = self._is_request and sentence is not self.sentences[0] and "the" in sentence.text.lower()
            piece = self._piece if may_name_piece else ""
            if not is_cued(sentence.text, *(_THE_REPLY if piece else ())):
                continue
            for kind, clause in clauses_by_kind(sentence, _with_piece_as_reply(sentence, piece)):
                # "Your answers are in French" is a complaint, unless a prompt says it.
                if self._place or not clause.has("described"):
                    yield from (self._testable(kind, clause, constraint) for constraint in kind.read(clause))

    def untested(self) -> Iterator[Statement]:
        for sentence in self.sentences:
            for kind_name, scoped, order in stances.read(sentence):
                statement = self._statement(sentence, kind_name, scoped, scoped.firm)
                doubt = Why.CONDITION if order.is_hedged else None
                yield replace(statement, text=order.wording, standing=statement.standing or order.standing, doubt=doubt)

    def _statement(self, sentence: Sentence, kind: str, constraint: Constraint, firm: bool = False) -> Statement:
        return Statement(
            id=combine(kind, repr(constraint)),
            kind=kind,
            constraint=constraint,
            text=sentence.text,
            layer=self._layer,
            origin=self._origin,
            start=sentence.start,
            standing=not self._is_request,
            section=sentence.section if is_topical(sentence.section) else "",
            placement=self._place.of(sentence, firm) if self._place else None,
        )

    def _testable(self, kind: RuleKind[Any], clause: Clause, constraint: Constraint) -> Statement:
        statement = self._statement(clause.sentence, kind.name, constraint, clause.standing)
        force, names_piece = kind.force(clause, constraint), clause.has("piece")
        doubt = Why.CONDITION if force is Force.CONDITIONAL else None
        if force is Force.BINDING and self._may_be_about_other_work(clause):
            doubt = Why.OTHER_WORK
        if not doubt:
            kind.prepare()
        return replace(
            statement,
            text=kind.quote(clause),
            standing=statement.standing or clause.standing or force is Force.WAIVED,
            once=self._is_request and (clause.has("once") or clause.at(0, "once")),
            waives=force is Force.WAIVED,
            doubt=doubt,
            scope=Scope.WORK if names_piece else kind.scope(clause),
            names_piece=names_piece,
            subject=self._subject(kind, clause, None if doubt else statement.placement),
        )

    def _subject(self, kind: RuleKind[Any], clause: Clause, placement: Placement | None) -> str:
        subject = ""
        if self._is_request and is_about_listed_subject(clause):
            subject = clause.sentence.frames[-1]
        elif self._place and not kind.tests_calls:
            is_first, closes = self._place.is_first and not clause.sentence.start, bool(placement and placement.closes)
            subject = subject_of(clause, self._text, self._place.has_sections, is_first, closes)
        if placement and not subject:
            return placement.limit(names_reply=clause.scope is Scope.REPLY or kind.tests_calls)
        return subject

    def inline(self, cites: bool) -> Iterator[Statement]:
        """What is asked stands at the start or the end of a message, so a long one costs no more than a short one."""
        ends = {own.text: own for own in (*self.sentences[:_ASKING_SENTENCES], *self.sentences[-_ASKING_SENTENCES:])}
        closing = [] if cites else list(inline.closing_sentences(self._text, ends))
        for sentence in (*ends.values(), *closing):
            found = list(inline.constraints(sentence))
            for kind, clause in clauses_by_kind(sentence) if sentence in closing else ():
                if clause.force is Force.BINDING and kind.work_conflicts:
                    found += [(kind.name, own, clause.scope is Scope.REPLY) for own in kind.read(clause)]
            for name, constraint, names_reply in found:
                statement = self._statement(sentence, name, constraint)
                yield replace(statement, once=True, inline=True, scope=Scope.REPLY if names_reply else Scope.WORK)

    def _may_be_about_other_work(self, clause: Clause) -> bool:
        if clause.refers_back and not (
            self._asked_for and len(self._text) <= _LONGEST_REQUEST and not self._names_files
        ):
            return True
        if self._is_request:
            return "noun.code" in self._tags and _may_be_about_code(clause)
        if self._place and self._place.titles is not None and _may_be_for_one_task(clause):
            return True
        # "Explain errors in plain text" holds when there is an error to explain.
        tells = clause.scope is Scope.WORK and clause.verb_has("verb.tell")
        return tells and not any_has(clause.object, "determiner", "pronoun", "pointer")

    @cached_property
    def _asked_for(self) -> tuple[Token, ...]:
        """The object of "write a letter", if the message opens by asking for a piece of writing."""
        clauses = parse(self.sentences[0]) if self._is_request else []
        return next((own.object for own in clauses if own.scope is Scope.WORK and own.verb_has("verb.write")), ())

    @cached_property
    def _piece(self) -> str:
        """The word for that piece, if it is a new one."""
        if "noun.work" not in possible_tags(self.sentences[0].text):
            return ""
        words = self._asked_for if any_has(self._asked_for[:1], "determiner.a") else ()
        return next((word.text for word in reversed(words) if word.has("noun.work")), "")

    @cached_property
    def _tags(self) -> frozenset[str]:
        return tags_in(self._text)

    @property
    def _names_files(self) -> bool:
        return not self._tags.isdisjoint(("noun.artifact", "noun.code"))


def _with_piece_as_reply(sentence: Sentence, piece: str) -> tuple[Token, ...]:
    """The sentence's tokens. After "write a letter", "the letter" is the reply."""
    tokens = list(tokenise(sentence.text)[1])
    for at in range(1, len(tokens)) if piece else ():
        ends_phrase = all(token.is_known and not token.has("quote") for token in tokens[at + 1 : at + 2])
        if tokens[at].text == piece and tokens[at - 1].text == "the" and ends_phrase:
            tokens[at] = replace(tokens[at], tags=_THE_REPLY)
    return tuple(tokens)


def _may_be_about_code(clause: Clause) -> bool:
    """In a request for code, "return JSON" and "the output should be JSON" are about what the code does."""
    if clause.scope is Scope.IMPLIED:
        return clause.verb_has("verb.give")
    if clause.scope is Scope.WORK:
        return any_has(clause.object, "pronoun") and not clause.verb_has("verb.tell")
    return clause.verb is None and any_has(clause.object, "anyones") and not any_has(clause.object, "own")


def _may_be_for_one_task(clause: Clause) -> bool:
    """A long prompt covers many sorts of work. There, "use bullet points" means where there is a list."""
    if clause.scope is Scope.WORK or (clause.has("described") and not clause.has("own")):
        return True
    is_bare = clause.scope is not Scope.REPLY and not clause.standing
    return is_bare and not all(map(clause.forbids, clause.find("layout", "format.table")))
