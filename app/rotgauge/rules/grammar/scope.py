"""Works out what a clause is about, and what its headings add to it."""

from collections.abc import Sequence

from msgspec import Struct

from rotgauge.rules.grammar.clause import Scope
from rotgauge.rules.grammar.tokens import Token, any_has, tokenise
from rotgauge.text.caching import short_cache

_LONGEST_PHRASE = 12
_ENDS_PHRASE = (
    "preposition",
    "mark",
    "quote",
    "conjunction",
    "subordinator",
    "condition",
    "without",
    "place",
    "holding",
    "manner",
)
_NOT_A_TOPIC = ("mark", "number", "symbol", "determiner", "filler", "conjunction", "preposition", "generic", "standing")
_OF_ANY_PROMPT = (*_NOT_A_TOPIC, "noun.reply", "noun.setting", "verb.reply", "you", "pointer")
_OF_CONDUCT = (
    "conduct",
    "negation",
    "negative_heading",
    "modal",
    "opener",
    "preamble",
    "permitted",
    "bound",
    "unit",
    "sign",
    "emoji",
)


class Frame(Struct, frozen=True):
    """What headings and lead-ins say about the directives under them."""

    conditional: bool = False
    negated: bool = False
    standing: bool = False
    scope: Scope | None = None


def phrase_at(tokens: Sequence[Token], start: int, stop: int) -> range:
    """The noun phrase that begins here."""
    stop = min(stop, start + _LONGEST_PHRASE)
    while start < stop and tokens[start].has("speaker", "only", "filler"):
        start += 1
    at = start
    while at < stop and (not tokens[at].has(*_ENDS_PHRASE) or tokens[at].has("preposition.of")):
        if tokens[at].has("noun.literal") and _introduces_literal(tokens, start, at):
            break
        at += 1
    return range(start, at)


def _introduces_literal(tokens: Sequence[Token], start: int, at: int) -> bool:
    """As "line" does in "add the line 'Bye'", and not in "start each line with"."""
    if any_has(tokens[start:at], "noun.reply", "noun.work"):
        return not any_has(tokens[at - 1 : at], "preposition.of")
    return any_has(tokens[at + 1 : at + 2], "quote", "colon") and not any_has(tokens[start:at], "determiner.every")


def scope_named(phrase: Sequence[Token]) -> Scope | None:
    """None if the phrase names nothing, as "valid JSON" or "it" does."""
    names_format = any_has(phrase, "format")
    if any_has(phrase, "noun.artifact", "noun.code", "name"):
        return Scope.OTHER
    if any_has(phrase, "noun.part") and not names_format:
        return Scope.PART
    if any_has(phrase, "noun.reply"):
        return Scope.PART if any_has(phrase, "ordinal") else Scope.REPLY
    if any_has(phrase, "noun.work") and (not names_format or any_has(phrase[-1:], "noun.work")):
        return Scope.WORK
    if any_has(phrase, "ordinal"):
        return Scope.PART
    return None if all(token.is_known for token in phrase) else Scope.OTHER


def scope_of(tokens: Sequence[Token], main: range, verb: Token | None, target: range) -> Scope | None:
    """By the clause's target, then by where it places the action, then by its verb."""
    phrase = tokens[target.start : target.stop]
    named = scope_named(phrase)
    of = next((at for at, token in enumerate(phrase) if token.has("preposition.of")), 0)
    if of and verb and verb.has("verb.write", "verb.give") and scope_named(phrase[:of]) is Scope.WORK:
        named = Scope.WORK  # "a summary of this function"
    if (
        verb
        and verb.has("verb.tell")
        and named in (Scope.OTHER, Scope.PART)
        and not any_has(phrase, "determiner.every")
    ):
        named = Scope.WORK  # the object is what the reply tells of
    replies = verb is not None and verb.has("verb.reply")
    if (
        replies
        and named in (Scope.OTHER, Scope.WORK)
        and (not any_has(phrase, "noun.artifact", "noun.code") or phrase[-1].has("asker"))
    ):
        named = None  # whom or what to answer
    elif named is Scope.OTHER and verb and _asks_for_work(verb, phrase):
        named = Scope.OTHER if any_has(phrase, "noun.artifact", "noun.code", "name") else Scope.WORK
    if named in (Scope.PART, Scope.OTHER):
        return named
    for at in range(main.stop):
        if tokens[at].tags.isdisjoint(("preposition", "place")):
            continue
        if tokens[at].has("preposition.about"):
            break
        if tokens[at].has("preposition.in", "preposition.for", "preposition.to", "place"):
            place = phrase_at(tokens, at + 1, main.stop)
            words = tokens[place.start : place.stop]
            is_asked = replies and any_has(words[-1:], "asker")  # "respond to every query"
            if any_has(words, "noun.artifact", "noun.code", "name") and not is_asked:
                return Scope.OTHER
            if named is None and not replies and any_has(words, "noun"):
                named = scope_named(words)
    return named or (Scope.REPLY if replies else None)


def _asks_for_work(verb: Token, phrase: Sequence[Token]) -> bool:
    """Polish and Russian have no articles, but the verb's aspect shows that one thing is asked for."""
    return verb.has("verb.compose") or (verb.has("verb.write") and any_has(phrase[:1], "determiner.a", "amount"))


def is_narrowed(tokens: Sequence[Token], main: range, verb: int) -> bool:
    """A phrase limits the clause to some cases: "for refunds, …", "use tables for comparisons"."""
    for at in range(main.stop):
        tags = tokens[at].tags
        if "concession" in tags:
            break
        if "preposition.for" in tags or (at < verb and "preposition" in tags and not _links_verb(tokens, at)):
            place = phrase_at(tokens, at + 1, verb - 1 if at < verb - 1 < main.stop - 1 else main.stop)
            words = tokens[place.start : place.stop]
            if any_has(words, "reason") or (at and tokens[at - 1].has("reason")):
                continue  # "for legal reasons" holds always
            if not all(word.is_known for word in words) or any_has(words, "noun.work", "ordinal", "container"):
                return True
            if "preposition.for" in tags and any_has(words, "language"):
                return True
    return False


def _links_verb(tokens: Sequence[Token], at: int) -> bool:
    """As "to" and "using" do in "make sure to avoid using…"."""
    return at > 0 and tokens[at].has("linker", "verb") and tokens[at - 1].has("opener", "negation")


def picks_whom(tokens: Sequence[Token], main: range, verb: int) -> bool:
    """Only some askers or questions are meant: "answer billing questions in…", "reply to complaints in…"."""
    addressed = any_has(tokens[verb + 1 : verb + 2], "preposition.to")
    place = phrase_at(tokens, verb + 1 + addressed, main.stop)
    for at in place:
        if not tokens[at].is_known or tokens[at].has("language"):
            return addressed or any_has(tokens[at + 1 : place.stop], "noun.work", "noun.reply", "asker")
    return False


@short_cache(1024)
def frame_of(title: str) -> Frame:
    return frame_in(tokenise(title)[1])


def frame_in(tokens: Sequence[Token]) -> Frame:
    words = [token for token in tokens if token.tags.isdisjoint(("mark", "symbol", "number"))]
    negative = any_has(words, "negation", "negative_heading")
    is_for = any_has(words[:1], "preposition.for")
    bare = (negative or is_for) and all(
        w.has("negation", "negative_heading", "modal", "you", "noun.reply", "linker", "pointer", *_NOT_A_TOPIC)
        for w in words
    )
    is_sentence = bool(tokens) and tokens[-1].has("stop")
    conditional = any_has(words[:1] if is_sentence else words, "condition", "case")
    if is_sentence:
        return Frame(conditional=conditional)
    conditional |= any_has(tokens[:1], "job") and any_has(tokens[1:2], "number")  # "Task 2" is one of several
    conditional |= (negative and not bare) or (is_for and not bare)
    scope = Scope.REPLY if any_has(words, "noun.reply", "verb.reply") else None
    if any_has(words, "noun.artifact", "noun.code", "noun.part", "name"):
        scope = scope or Scope.OTHER
    if _names_other_messages(words):
        scope = Scope.OTHER
    return Frame(conditional, negative and bare, any_has(words, "standing"), scope)


def _names_other_messages(words: Sequence[Token]) -> bool:
    """In Polish and Russian what narrows a noun comes after it, as in "messages of commits"."""
    return len(words) > 1 and words[0].has("noun.reply") and words[1].has("noun.artifact", "preposition.about")


@short_cache(1024)
def is_topical(title: str) -> bool:
    """The heading names a subject ("Refunds"), and not just a part of any prompt ("Output format")."""
    return any(not token.has(*_OF_ANY_PROMPT) for token in tokenise(title)[1])


@short_cache(1024)
def is_narrow(title: str) -> bool:
    """It is topical, and not as "Personality" and "Safety" are, which head rules for any reply."""
    return any(not token.has(*_OF_ANY_PROMPT, *_OF_CONDUCT) for token in tokenise(title)[1])
