"""Turns indirect ways of giving an order into the direct one, so that no kind has to know them.

"Tables are not allowed", "tables must not be used" and "I don't want tables" all become "do not use tables".
"""

from itertools import takewhile

from msgspec.structs import replace

from rotgauge.rules.grammar import bans
from rotgauge.rules.grammar.bans import FORMS, OF_REPLY, THINGS
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.grammar.statements import as_order
from rotgauge.rules.grammar.tokens import Token, any_has, put, skip

_LONGEST_VERBLESS = 6
_OPENS_VERBLESS = frozenset({"determiner.every", "pronoun", "in_capitals", "noun.reply", "edge"})
_BEFORE_ORDER = ("filler", "standing", "negation", "opener", "linker", "you", "modal", "comma")
_BEFORE_ERRAND = ("filler", "standing", "negation", "modal", "comma", "conjunction")
_LONGEST_WHOM = 3


def direct(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    if 0 < len(tokens) <= _LONGEST_VERBLESS and not tokens[0].tags.isdisjoint(_OPENS_VERBLESS):
        tokens = _with_verb(tokens)
    if len(tokens) < 2:
        return tokens
    present = frozenset().union(*[token.tags for token in tokens])
    if "linker" in present or "causing" in present:
        tokens = _without_errand(tokens)
        if len(tokens) < 2:
            return ()
    if "preamble" in present and tokens[opening := skip(tokens[:-1], 0, "filler", "comma")].has("preamble"):
        tokens = tokens[skip(tokens[:-2], opening + 1, "comma", "linker") :] if opening + 2 < len(tokens) else tokens
    if "edge" in present:
        tokens = _with_edge_first(tokens) or tokens
    if not present.isdisjoint(("lacking", "verb.omit", "verb.remove", "banishing")):
        tokens = bans.with_plain_ban(tokens)
    if "linker" in present:
        tokens = _with_that_as_object(tokens)
    if not present.isdisjoint(THINGS) and not present.isdisjoint(("negation", "without")):
        tokens = bans.with_pronoun_resolved(bans.without_other_items(tokens))
    if "noun.reply" in present:
        tokens = _with_verb_guessed(tokens)
    order = bans.from_predicate(tokens) if "predicate" in present else None
    if order is None and not present.isdisjoint(("noun.reply", "noun.setting", "outcome")):
        order = as_order(tokens)
    return order or _from_wish(tokens)


def _without_errand(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """Up to an order for someone else: "tell the critic to answer in JSON", "have them write a line"."""
    for at, token in enumerate(tokens[:-2]):
        if token.tags.isdisjoint(("delegating", "causing")) or not (at == 0 or tokens[at - 1].has(*_BEFORE_ERRAND)):
            continue
        if token.text == "have" and tokens[at + 1].text in ("them", "him", "her"):
            return tokens[:at]
        whom = list(takewhile(lambda word: word.text != "to", tokens[at + 1 : at + _LONGEST_WHOM + 2]))
        is_someone = 0 < len(whom) <= _LONGEST_WHOM and not any_has(
            whom, "you", "own", "noun.reply", "mark", "subordinator"
        )
        if (
            token.has("delegating")
            and is_someone
            and any_has(tokens[at + len(whom) + 2 :][:1], "verb", "negation", "only", "standing")
        ):
            return tokens[:at]
    return tokens


def _with_that_as_object(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """As in "format that as YAML"."""
    at = skip(tokens, 0, *_BEFORE_ORDER) + 1
    if at + 1 < len(tokens) and tokens[at].text == "that" and tokens[at + 1].has("preposition"):
        return (*tokens[:at], put(tokens[at], "it", "pronoun"), *tokens[at + 1 :])
    return tokens


def _from_wish(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    first = tokens[0]
    if first.has("wish.not") and not tokens[1].has("you"):
        return (put(first, "not", "negation.verbal"), put(first, "use", "verb.use"), *tokens[1:])
    if first.has("wish.for") and tokens[1].has("determiner.a", "amount") and not any_has(tokens[:5], "noun.reply"):
        return (put(first, "write", "verb.write"), *tokens[1:])
    if first.has("wish.for") and tokens[1].has("pronoun", "pointer", "linker") and any_has(tokens[2:3], "preposition"):
        return (put(first, "answer", "verb.reply"), *tokens[2 : len(tokens) - (tokens[-1].text == "?")])
    if first.has("causing") and tokens[1].has("own") and any_has(tokens[3:4], "verb"):
        return (put(first, "ensure", "opener.ensure"), *tokens[1:])  # "have your answer start with…"
    return _with_opener_repeated(tokens) if first.has("opener.ensure") else tokens


def _with_edge_first(tokens: tuple[Token, ...]) -> tuple[Token, ...] | None:
    """Makes "use 'Hi' as the first word" and "'Hi' must be the first word" into "start with 'Hi'"."""
    verb = skip(tokens, 0, *_BEFORE_ORDER)
    quote = skip(tokens, verb, "verb.use", "verb.write", "verb.shape", "verb.add", "determiner.the", "noun.literal")
    edge = skip(tokens, quote + 1, "modal", "negation", "standing", "copula", "preposition.as", "determiner")
    if edge >= len(tokens) or not (tokens[quote].has("quote") and tokens[edge].has("edge")):
        return None
    end = skip(tokens, edge + 1, *OF_REPLY, "preposition.in")
    if not all(token.has("stop") for token in tokens[end:]) or not any_has(tokens[:edge], "verb", "modal"):
        return None
    order = [token for token in tokens[:edge] if token.has("negation", "standing")]
    side, phrase = tokens[edge].under("edge") or "", tokens[quote]
    reply = tokens[edge + 2 : end] if any_has(tokens[edge:end], "noun.reply") else ()
    return (*order, put(phrase, side, f"verb.{side}"), *reply, put(phrase, "with", "preposition.with"), phrase)


def _with_verb_guessed(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """Nearly any verb gives the reply its form in "… your answer as JSON" and "your answer must be … in French"."""
    start = skip(tokens, 0, *_BEFORE_ORDER)
    subject = tokens[start : skip(tokens, start, *OF_REPLY)]
    at = skip(tokens, start + len(subject), "modal", "copula", "standing", "filler")
    if at == len(tokens) or (tokens[at].tags and tokens[at].tags != {"infinitive"}):
        return tokens
    after = skip(tokens, at + 1, "particle")
    end = skip(tokens, after, *OF_REPLY)
    reply, is_urging = subject or tokens[after:end], bool(pattern("imperative").search(tokens[at].text))
    if subject:
        is_order = is_urging or any_has(tokens[:at], "modal")
    else:
        is_order = not tokens[at].text.endswith(("ed", "ing")) and (is_urging or any_has(reply, "own", "whole"))
    is_own = any_has(reply, "noun.reply") and (any_has(reply, "own", "whole") or not any_has(reply, "anyones"))
    link = skip(tokens, end, "particle", "only", "whole", "filler")
    form = skip(tokens, link + 1, "determiner.a", "noun.setting", "only")
    if not (is_order and is_own and any_has(tokens[link : link + 1], "preposition.in", "preposition.as")):
        return tokens
    if not any_has(tokens[form : form + 2], *FORMS):
        return tokens
    verb = replace(tokens[at], tags=frozenset({"verb", "verb.shape", *["imperative"] * is_urging}))
    return (*tokens[:at], verb, *tokens[after:end], *[t for t in tokens[end:link] if t.is_known], *tokens[link:])


def _with_verb(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """Supplies the verb that a note leaves out: "all lowercase", "replies under 80 words", "last line — 'Bye'"."""
    if tokens[-1].text == "?":
        return tokens
    *lead, value = tokens[: len(tokens) - tokens[-1].has("stop")]
    if value.has("casing") and len(lead) <= 1:
        is_all = lead[0].has("determiner.every", "pronoun") if lead else value.text.startswith("all")
        return (put(tokens[0], "write", "verb.write"), *tokens) if is_all else tokens
    dashed = any_has(lead[-1:], "pause")
    subject = lead[: len(lead) - dashed]
    if not any_has(subject, "noun.reply") or not all(t.has("noun.reply", "determiner.every", "edge") for t in subject):
        return tokens
    if not (dashed and value.has("quote") if any_has(subject, "edge") else value.has("amount")):
        return tokens
    return (*subject, put(value, "must", "modal"), put(value, "be", "copula"), *tokens[len(lead) :])


def _with_opener_repeated(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """There are two orders in "make sure A holds and the word B is absent"."""
    for at in range(2, len(tokens) - 3):
        goes_on = tokens[at].has("conjunction.and") and tokens[at + 1].has("determiner.the", "own")
        if goes_on and any_has(tokens[2:at], "verb", "copula") and any_has(tokens[at + 3 : at + 7], "verb", "copula"):
            return (*tokens[: at + 1], put(tokens[at + 1], tokens[0].text, *tokens[0].tags), *tokens[at + 1 :])
    return tokens
