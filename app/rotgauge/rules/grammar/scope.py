"""Works out what a clause is about, and what its headings add to it."""

from collections.abc import Sequence

from rotgauge.rules.grammar.clause import Frame, Scope
from rotgauge.rules.grammar.tokens import Token, any_has, first_with, tokenise
from rotgauge.text.caching import short_cache

_LONGEST_PHRASE = 12
_LINKS = ("preposition", "conjunction", "subordinator", "condition")
_ENDS_PHRASE = (*_LINKS, "mark", "quote", "without", "place", "holding", "manner")
_NOT_A_TOPIC = ("mark", "number", "symbol", "determiner", "filler", "conjunction", "preposition", "generic", "standing")
_OF_ANY_PROMPT = (*_NOT_A_TOPIC, "noun.reply", "noun.setting", "verb.reply", "you", "pointer")
_OF_RULES = ("negation", "negative_heading", "modal", "opener", "preamble", "permitted", "bound")
_OF_CONDUCT = (*_OF_RULES, "conduct", "unit", "sign", "emoji")
ELSEWHERE = ("noun.artifact", "noun.code", "name")
"""The tags of things that are not in the reply: files, commits, code."""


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
    """What a noun phrase is about. None if it names nothing, as "valid JSON" or "it" does."""
    names_format = any_has(phrase, "format")
    if any_has(phrase, *ELSEWHERE):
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
    """What a clause is about, by its target, then by where it places the action, then by its verb."""
    phrase = tokens[target.start : target.stop]
    named = _scope_of_object(verb, phrase) if verb else scope_named(phrase)
    if named in (Scope.PART, Scope.OTHER):
        return named
    replies = verb is not None and verb.has("verb.reply")
    for at in range(first_with(tokens[: main.stop], 0, ("preposition.about",))):
        if tokens[at].has("preposition.in", "preposition.for", "preposition.to", "place"):
            words = [tokens[index] for index in phrase_at(tokens, at + 1, main.stop)]
            is_asked = replies and any_has(words[-1:], "asker")  # "respond to every query"
            if any_has(words, *ELSEWHERE) and not is_asked:
                return Scope.OTHER
            if named is None and not replies and any_has(words, "noun"):
                named = scope_named(words)
    return named or (Scope.REPLY if replies else None)


def _scope_of_object(verb: Token, phrase: Sequence[Token]) -> Scope | None:
    named, of = scope_named(phrase), first_with(phrase, 0, ("preposition.of",))
    if 0 < of < len(phrase) and verb.has("verb.write", "verb.give") and scope_named(phrase[:of]) is Scope.WORK:
        named = Scope.WORK  # "a summary of this function"
    if verb.has("verb.tell") and named in (Scope.OTHER, Scope.PART) and not any_has(phrase, "determiner.every"):
        named = Scope.WORK  # the object is what the reply tells of
    is_addressee = not any_has(phrase, "noun.artifact", "noun.code") or any_has(phrase[-1:], "asker")
    if verb.has("verb.reply") and named in (Scope.OTHER, Scope.WORK) and is_addressee:
        return None  # whom or what to answer
    # Polish and Russian have no articles, but the verb's aspect shows that one thing is asked for.
    asks_for_work = verb.has("verb.compose") or (
        verb.has("verb.write") and any_has(phrase[:1], "determiner.a", "amount")
    )
    return Scope.WORK if named is Scope.OTHER and asks_for_work and not any_has(phrase, *ELSEWHERE) else named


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
    """What a heading or lead-in says about the orders under it."""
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
    """The heading names a subject that limits its rules. "Refunds" does, and "Personality" or "Safety" does not."""
    return any(not token.has(*_OF_ANY_PROMPT, *_OF_CONDUCT) for token in tokenise(title)[1])
