"""Turns the ways of forbidding or requiring a thing into "use it" and "do not use it"."""

from rotgauge.rules.grammar.tokens import Token, any_has, put, skip

FORMS = ("format", "language", "casing", "amount", "layout")
THINGS = (*FORMS, "sign", "emoji")
OF_REPLY = ("determiner", "preposition.of", "noun.reply", "modifier")
_LONGEST_SUBJECT = 9
_NOT_IN_SUBJECT = ("you", "speaker", "condition", "subordinator", "modal", "colon", "pronoun", "pointer", "imperative")
_BEFORE_PREDICATE = ("copula", "modal", "negation", "filler", "standing", "soft.may")
_ENDS_ITEM = (
    *("mark", "conjunction", "preposition", "subordinator", "condition", "negation", "modal", "material.example"),
    "place",
)
_MOST_ITEMS = 10
_LONGEST_ITEM = 3


def from_predicate(tokens: tuple[Token, ...]) -> tuple[Token, ...] | None:
    """As in "tables are not allowed" and "JSON must be used"."""
    tokens = _with_subject_first(tokens)
    first = tokens[0]
    for at in range(1, min(len(tokens), _LONGEST_SUBJECT + 1)):
        if tokens[at - 1].has(*_NOT_IN_SUBJECT) and not (
            tokens[at - 1].has("thus") or any_has(tokens[at : at + 1], "term")
        ):
            break
        if predicate := _predicate(tokens, at):
            stop, negated = predicate
            is_bare = first.has("negation.bare")
            if any_has(tokens[:at], "noun.reply") and not is_bare and not any_has(tokens[:at], *FORMS):
                break
            order = [put(first, "not", "negation.verbal")] if negated or is_bare else []
            return (*order, put(first, "use", "verb.use"), *tokens[is_bare:at], *tokens[stop:])
    return None


def _with_subject_first(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """Polish and Russian may put it last, as in "allowed is only JSON"."""
    start = skip(tokens, 1, *OF_REPLY) if tokens[0].has("preposition.in") else 0
    word = skip(tokens, start, "negation", "copula")
    subject = skip(tokens, word + 1, "copula")
    if subject >= len(tokens) or not tokens[word].has("predicate") or tokens[subject].has("preposition", "mark"):
        return tokens
    is_adjective = tokens[word].text.isascii() and subject == start + 1  # "required JSON fields"
    subject = skip(tokens, subject, "verb.use")
    if is_adjective or not any_has(tokens[subject : subject + 3], *THINGS) or any_has(tokens, "without"):
        return tokens
    end = len(tokens) - tokens[-1].has("stop")
    return (*tokens[subject:end], *tokens[start : word + 1], *tokens[:start])


def _predicate(tokens: tuple[Token, ...], start: int) -> tuple[int, bool] | None:
    """Where "are forbidden" or "must be used" ends, if it begins here, and whether it forbids."""
    at = start
    while at < min(len(tokens), start + 5) and tokens[at].has(*_BEFORE_PREDICATE):
        if tokens[at].has("predicate"):
            break
        at += 1
    if at == len(tokens) or not tokens[at].has("predicate"):
        return None
    word, before = tokens[at], tokens[start:at]
    if at + 1 < len(tokens) and not tokens[at + 1].has("mark", "preposition", "condition", "filler", "conjunction"):
        return None
    negated = any_has(before, "negation")
    if any_has(before, "soft.may") and not word.has("predicate.used"):
        return None
    if word.has("predicate.refused") and not tokens[0].has("noun.reply", "determiner.every"):
        return None  # "XML is rejected" by something else
    if word.has("predicate.banned", "predicate.refused"):
        return None if negated else (at + 1, True)
    if word.has("predicate.allowed"):
        is_order = negated or tokens[0].has("negation.bare", "only")
        return (at + 1, negated) if is_order else None
    if word.has("predicate.required"):
        return None if negated or not before or tokens[0].has("negation.bare") else (at + 1, False)
    is_limited = any_has(before, "soft.may") and (negated or tokens[0].has("only", "negation.bare"))
    return (at + 1, negated) if is_limited or any_has(before, "modal") else None


def with_plain_ban(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """For "emoji-free", "skip the tables" and "strip Markdown from your replies"."""
    for at in range(1, len(tokens)):
        if tokens[at].has("lacking") and tokens[at - 1].has(*THINGS) and tokens[at].start == tokens[at - 1].end + 1:
            return (*tokens[: at - 1], put(tokens[at - 1], "without", "without"), tokens[at - 1], *tokens[at + 1 :])
    verb = skip(tokens, 0, "filler", "standing")
    thing = skip(tokens, verb + 1, "determiner")
    keeps_out = any_has(tokens[verb : verb + 1], "verb.shape", "leaving") and any_has(tokens, "banishing")
    if (
        thing >= len(tokens)
        or any_has(tokens[:verb], "negation")
        or not (tokens[verb].has("verb.omit", "verb.remove") or keeps_out)
    ):
        return tokens
    source = next((at for at in range(thing, len(tokens)) if tokens[at].has("preposition")), len(tokens))
    rest = tokens[source + 1 : skip(tokens, source + 1, *OF_REPLY)]
    from_reply = any_has(rest, "noun.reply") and any_has(rest, "own", "determiner.every")
    is_shown = tokens[thing].has("format.table") and tokens[verb].text == "drop"  # as in a database
    if from_reply or (tokens[verb].has("verb.omit") and tokens[thing].has(*THINGS) and not is_shown):
        place = (put(rest[0], "in", "preposition.in"), *tokens[source + 1 :]) if from_reply else tokens[source:]
        ban = put(tokens[verb], "not", "negation.verbal"), put(tokens[verb], "use", "verb.use")
        return (*tokens[:verb], *ban, *tokens[thing:source], *place)
    return tokens


def without_other_items(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """A ban holds for each item of its list, so "no slang, jargon or emoji" is read as "no emoji"."""
    ban = next((at for at, token in enumerate(tokens) if token.has("negation", "without")), len(tokens))
    start = skip(tokens, ban + 1, "filler", "verb.use", "verb.add", "verb.contain")
    if start >= len(tokens) or (start == ban + 1 and not tokens[ban].has("negation.bare", "without")):
        return tokens
    items: list[tuple[Token, ...]] = []
    at = end = start
    while at < len(tokens) and len(items) < _MOST_ITEMS:
        stop = next((i for i in range(at, len(tokens)) if tokens[i].has(*_ENDS_ITEM)), len(tokens))
        if not 0 < stop - at <= _LONGEST_ITEM or (tokens[at].has("verb") and not tokens[at].has("marked", "noun")):
            break
        items.append(tokens[at:stop])
        is_last, end = tokens[at - 1].has("conjunction"), stop
        at = skip(tokens, stop, "comma", "conjunction.or", "conjunction.and")
        if at == stop or (is_last and tokens[stop].has("comma")):
            break
    kept = [item for item in items if any_has(item, *THINGS, "feature")]
    is_list = len(items) > len(kept) and tokens[end - len(items[-1]) - 1].has("conjunction")
    if not is_list or any_has(tokens[start:end], "soft", "term", "quote", "passing.excess", "determiner.a"):
        return tokens
    if not any(any_has(item, "format.markdown", "casing", "layout", "sign", "emoji", "feature") for item in kept):
        return tokens  # "no views or tables" and "no eval or JSON" are about the work
    joined = [token for item in kept for token in (put(item[0], "or", "conjunction.or"), *item)]
    return (*tokens[:start], *joined[1:], *tokens[end:])


def with_pronoun_resolved(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """As in "the app cannot show Markdown, so never use it"."""
    at = len(tokens) - 1 - tokens[-1].has("stop")
    things = [token for token in tokens[:at] if token.has(*THINGS)]
    if len(things) != 1 or at < 4 or not tokens[at].has("pronoun"):
        return tokens
    ban = at - 1 - tokens[at - 1].has("verb.use")
    if not tokens[ban].has("negation") or any_has(tokens, "condition", "noun.artifact", "noun.code", "name"):
        return tokens
    return (*tokens[ban:at], things[0])
