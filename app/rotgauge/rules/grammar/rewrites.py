"""Turns indirect ways of giving an order into the direct one, so that no kind has to know them.

"Tables are not allowed", "tables must not be used" and "I don't want tables" all become "do not use tables".
"""

from rotgauge.rules.grammar.tokens import Token, any_has

_LONGEST_SUBJECT = 9
_LONGEST_VERBLESS = 6
_OPENS_VERBLESS = frozenset({"determiner.every", "pronoun", "in_capitals", "noun.reply", "edge"})
_MUST = frozenset({"modal"})
_BE = frozenset({"copula"})
_NOT = frozenset({"negation", "negation.verbal"})
_USE = frozenset({"verb", "verb.use"})
_WRITE = frozenset({"verb", "verb.write"})
_NOT_IN_SUBJECT = ("you", "speaker", "condition", "subordinator", "modal", "colon", "pronoun", "pointer", "imperative")


def direct(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    if 0 < len(tokens) <= _LONGEST_VERBLESS and not tokens[0].tags.isdisjoint(_OPENS_VERBLESS):
        tokens = _with_verb(tokens)
    if len(tokens) < 2:
        return tokens
    first = tokens[0]
    if first.has("wish.not") and not tokens[1].has("you"):
        return (_put(first, "not", _NOT), _put(first, "use", _USE), *tokens[1:])
    if first.has("wish.for") and tokens[1].has("determiner.a", "amount") and not any_has(tokens[:5], "noun.reply"):
        return (_put(first, "write", _WRITE), *tokens[1:])
    if first.has("opener.ensure"):
        tokens = _with_opener_repeated(tokens)
    if not any_has(tokens, "predicate"):
        return tokens
    for at in range(1, min(len(tokens), _LONGEST_SUBJECT + 1)):
        if tokens[at - 1].has(*_NOT_IN_SUBJECT):
            break
        if predicate := _predicate(tokens, at):
            stop, negated = predicate
            is_bare = first.has("negation.bare")
            if any_has(tokens[:at], "noun.reply") and not is_bare and not any_has(tokens[:at], "format", "language"):
                break
            order = [_put(first, "not", _NOT)] if negated or is_bare else []
            return (*order, _put(first, "use", _USE), *tokens[is_bare:at], *tokens[stop:])
    return tokens


def _with_verb(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """Supplies the verb that a note leaves out: "all lowercase", "replies under 80 words", "last line — 'Bye'"."""
    if tokens[-1].text == "?":
        return tokens
    *lead, value = tokens[: len(tokens) - tokens[-1].has("stop")]
    if value.has("casing") and len(lead) <= 1:
        is_all = lead[0].has("determiner.every", "pronoun") if lead else value.text.startswith("all")
        return (_put(tokens[0], "write", _WRITE), *tokens) if is_all else tokens
    dashed = any_has(lead[-1:], "pause")
    subject = lead[: len(lead) - dashed]
    if not any_has(subject, "noun.reply") or not all(t.has("noun.reply", "determiner.every", "edge") for t in subject):
        return tokens
    if not (dashed and value.has("quote") if any_has(subject, "edge") else value.has("amount")):
        return tokens
    return (*subject, _put(value, "must", _MUST), _put(value, "be", _BE), *tokens[len(lead) :])


def _with_opener_repeated(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """There are two orders in "make sure A holds and the word B is absent"."""
    for at in range(2, len(tokens) - 3):
        goes_on = tokens[at].has("conjunction.and") and tokens[at + 1].has("determiner.the", "own")
        if goes_on and any_has(tokens[2:at], "verb", "copula") and any_has(tokens[at + 3 : at + 7], "verb", "copula"):
            return (*tokens[: at + 1], _put(tokens[at + 1], tokens[0].text, tokens[0].tags), *tokens[at + 1 :])
    return tokens


def _predicate(tokens: tuple[Token, ...], start: int) -> tuple[int, bool] | None:
    """Where "are forbidden" or "must be used" ends, if it begins here, and whether it forbids."""
    at = start
    while at < min(len(tokens), start + 5) and tokens[at].has("copula", "modal", "negation", "filler", "standing"):
        if tokens[at].has("predicate"):
            break
        at += 1
    if at == len(tokens) or not tokens[at].has("predicate"):
        return None
    word, before = tokens[at], tokens[start:at]
    if at + 1 < len(tokens) and not tokens[at + 1].has("mark", "preposition", "condition", "filler", "conjunction"):
        return None
    negated = any_has(before, "negation")
    if word.has("predicate.banned"):
        return None if negated else (at + 1, True)
    if word.has("predicate.allowed"):
        is_order = negated or tokens[0].has("negation.bare", "only")
        return (at + 1, negated) if is_order else None
    if word.has("predicate.required"):
        return None if negated or not before or tokens[0].has("negation.bare") else (at + 1, False)
    return (at + 1, negated) if any_has(before, "modal") else None


def _put(place: Token, text: str, tags: frozenset[str]) -> Token:
    return Token(text, place.start, place.start, tags)
