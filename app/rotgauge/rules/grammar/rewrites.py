"""Rewrites indirect orders as direct ones, so that no kind of rule has to know them.

"Tables are not allowed" becomes "do not use tables", and "every reply ends with…" becomes
"every reply must end with…". A word that is put in is tagged `described` if the sentence may be a report or complaint.
A wording that one pattern of tags describes needs no code here: it goes in `lexicon/paraphrases.toml`.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from msgspec.structs import replace

from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.grammar.paraphrases import paraphrased
from rotgauge.rules.grammar.segments import Sentence
from rotgauge.rules.grammar.tokens import Token, any_has, first_with, implied, is_at, skip, tags_of, tokenise
from rotgauge.text.caching import short_cache

_BEFORE_ORDER = ("filler", "standing", "negation", "opener", "linker", "you", "modal", "comma")
_FORMS = ("format", "language", "casing", "amount", "layout")
_THINGS = (*_FORMS, "sign", "emoji")
_OF_REPLY = ("determiner", "preposition.of", "noun.reply", "modifier")
_LONGEST_SUBJECT = 9
_NOT_IN_SUBJECT = ("you", "speaker", "condition", "subordinator", "modal", "colon", "pronoun", "pointer", "imperative")
_BEFORE_PREDICATE = ("copula", "modal", "negation", "filler", "standing", "soft.may")
_ENDS_ITEM = (
    *("mark", "conjunction", "preposition", "subordinator", "condition", "negation", "modal", "material.example"),
    "place",
)
_MOST_ITEMS = 10
_LONGEST_ITEM = 3
Tokens = tuple[Token, ...]
_PROSE = ("amount.words", "amount.sentences", "amount.paragraphs")
_ASIDE = ("filler", "standing", "comma")
_IN_SUBJECT = ("determiner", "noun.reply", "preposition.of", "modifier", "outcome")
_NAMES_LIMIT = ("only", "permitted", "noun.setting", "preposition.for", "bound", "ceiling", "unit", "options", "apiece")
_IN_DEFINED = frozenset({*_IN_SUBJECT, *_NAMES_LIMIT})
_VALUES = {"noun.setting.format": "format", "noun.setting.language": "language", "noun.setting.length": "amount"}
_IN_VALUE = ("determiner.a", "modifier", "only", "standing", "container", "conjunction.or", "stop", "noun.setting")
_LONGEST_VALUE = 40
_LONGEST_NAME = 4
_PAIR = re.compile(r"""["']?([^\W\d][\w-]{1,40})["']? ?[:=] ?["']?([^"'\n]{1,40}?)["']?,?""")


def as_direct_order(tokens: Tokens) -> Tokens:
    """The tokens of the direct order that the sentence amounts to, or else its own."""
    tokens = paraphrased(tokens)
    present = tags_of(tokens)
    for rewrite, cues in (
        (_with_edge_first, ("edge",)),
        (_without_other_items, (*_THINGS, "feature")),
        (_with_verb_guessed, _FORMS),
        (_from_predicate, ("predicate",)),
        (_from_statement, _IN_DEFINED),
    ):
        if len(tokens) > 1 and not present.isdisjoint(cues):
            tokens = rewrite(tokens) or tokens
    return tokens


def _with_edge_first(tokens: Tokens) -> Tokens | None:
    """Makes "use 'Hi' as the first word" and "'Hi' must be the first word" into "start with 'Hi'"."""
    verb = skip(tokens, 0, *_BEFORE_ORDER)
    quote = skip(tokens, verb, "verb.use", "verb.write", "verb.shape", "verb.add", "determiner.the", "noun.literal")
    edge = skip(tokens, quote + 1, "modal", "negation", "standing", "copula", "preposition.as", "determiner")
    if edge >= len(tokens) or not (tokens[quote].has("quote") and tokens[edge].has("edge")):
        return None
    end = skip(tokens, edge + 1, *_OF_REPLY, "preposition.in")
    if not all(token.has("stop") for token in tokens[end:]) or not any_has(tokens[:edge], "verb", "modal"):
        return None
    order = [token for token in tokens[:edge] if token.has("negation", "standing")]
    side, phrase = tokens[edge].under("edge") or "", tokens[quote]
    reply = tokens[edge + 2 : end] if any_has(tokens[edge:end], "noun.reply") else ()
    return (*order, implied(phrase, side, f"verb.{side}"), *reply, implied(phrase, "with", "preposition.with"), phrase)


def _with_verb_guessed(tokens: Tokens) -> Tokens:
    """Nearly any verb gives the reply its form in "… your answer as JSON" and "your answer must be … in French"."""
    start = skip(tokens, 0, *_BEFORE_ORDER)
    subject = tokens[start : skip(tokens, start, *_OF_REPLY)]
    at = skip(tokens, start + len(subject), "modal", "copula", "standing", "filler")
    if at == len(tokens) or (tokens[at].tags and tokens[at].tags != {"infinitive"}):
        return tokens
    after = skip(tokens, at + 1, "particle")
    end = skip(tokens, after, *_OF_REPLY)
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
    if not any_has(tokens[form : form + 2], *_FORMS):
        return tokens
    verb = replace(tokens[at], tags=frozenset({"verb", "verb.shape", *["imperative"] * is_urging}))
    return (*tokens[:at], verb, *tokens[after:end], *[t for t in tokens[end:link] if t.is_known], *tokens[link:])


def _from_predicate(tokens: Tokens) -> Tokens | None:
    """As in "tables are not allowed" and "JSON must be used"."""
    first = tokens[0]
    for at in range(1, min(len(tokens), _LONGEST_SUBJECT + 1)):
        if tokens[at - 1].has(*_NOT_IN_SUBJECT) and not (
            tokens[at - 1].has("thus") or any_has(tokens[at : at + 1], "term")
        ):
            break
        if predicate := _predicate(tokens, at):
            stop, negated = predicate
            is_bare = first.has("negation.bare")
            if any_has(tokens[:at], "noun.reply") and not is_bare and not any_has(tokens[:at], *_FORMS):
                break
            order = [implied(first, "not", "negation.verbal")] if negated or is_bare else []
            return (*order, implied(first, "use", "verb.use"), *tokens[is_bare:at], *tokens[stop:])
    return None


def _predicate(tokens: Tokens, start: int) -> tuple[int, bool] | None:
    """Where "are forbidden" or "must be used" ends, if it begins here, and whether it forbids."""
    at = min(skip(tokens, start, *_BEFORE_PREDICATE), first_with(tokens, start, ("predicate",)))
    is_last = at + 1 == len(tokens) or is_at(
        tokens, at + 1, "mark", "preposition", "condition", "filler", "conjunction"
    )
    if not (is_at(tokens, at, "predicate") and is_last):
        return None
    word, before, first = tokens[at], tokens[start:at], tokens[0]
    negated = any_has(before, "negation")
    is_limited = negated or first.has("negation.bare", "only")
    if word.has("predicate.banned"):
        return None if negated or any_has(before, "soft.may") else (at + 1, True)
    if word.has("predicate.required"):
        return None if negated or not before or first.has("negation.bare") else (at + 1, False)
    is_used = word.has("predicate.used") and (any_has(before, "modal") or (is_limited and any_has(before, "soft.may")))
    return (at + 1, negated) if is_used or (word.has("predicate.allowed") and is_limited) else None


def _without_other_items(tokens: Tokens) -> Tokens:
    """A ban holds for each item of its list, so "no slang, jargon or emoji" is read as "no emoji"."""
    ban = next((at for at, token in enumerate(tokens) if token.has("negation", "without")), len(tokens))
    start = skip(tokens, ban + 1, "filler", "verb.use", "verb.add", "verb.contain")
    if start >= len(tokens) or (start == ban + 1 and not tokens[ban].has("negation.bare", "without")):
        return tokens
    items: list[Tokens] = []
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
    kept = [item for item in items if any_has(item, *_THINGS, "feature")]
    is_list = len(items) > len(kept) and tokens[end - len(items[-1]) - 1].has("conjunction")
    if not is_list or any_has(tokens[start:end], "soft", "term", "quote", "passing.excess", "determiner.a"):
        return tokens
    if not any(any_has(item, "format.markdown", "casing", "layout", "sign", "emoji", "feature") for item in kept):
        return tokens  # "no views or tables" and "no eval or JSON" are about the work
    joined = [token for item in kept for token in (implied(item[0], "or", "conjunction.or"), *item)]
    return (*tokens[:start], *joined[1:], *tokens[end:])


def _from_statement(tokens: Tokens) -> Tokens | None:
    first = skip(tokens, 0, *_ASIDE)
    lead, rest = tokens[:first], tokens[first:]
    if len(rest) < 3 or rest[-1].text == "?" or rest[0].tags.isdisjoint(_IN_DEFINED):
        return None
    mark = () if any_has(lead, "standing.onward") else ("described",)
    order = _from_definition(rest, mark) or _from_habit(rest, mark)
    return order and (*lead, *order)


def defines(tokens: Tokens) -> bool:
    """The sentence defines a limit, so its label must not be dropped: "Allowed answers:", "Maximum length:"."""
    return any_has(tokens[:3], "permitted", "bound", "ceiling") and _from_definition(tokens, ()) is not None


def _from_definition(tokens: Tokens, mark: tuple[str, ...]) -> Tokens | None:
    """As in "the maximum length is 75 words" and "allowed answers: YES, NO"."""
    link = next((at for at, token in enumerate(tokens[:_LONGEST_SUBJECT]) if token.tags.isdisjoint(_IN_DEFINED)), 0)
    subject, value = tokens[:link], tokens[link + 1 :]
    if not (subject and value and tokens[link].has("copula", "equals", "colon", "pause")):
        return None
    is_label, is_dash = tokens[link].has("colon"), tokens[link].has("pause", "equals")
    is_firm = any_has(subject, "permitted") and any_has(subject, "only", "noun.reply")
    only = [token for token in subject if token.has("only")]
    bounds = [implied(token, token.text, *token.tags, "filler") for token in subject if token.has("bound", "ceiling")]
    wanted = next((tag for noun, tag in _VALUES.items() if any_has(subject, noun)), None)
    if wanted is None and is_firm and subject[-1].has("noun.reply") and not any_has(value, "amount"):
        return (implied(tokens[0], "answer", "verb.reply"), *only, implied(value[0], "one of", "one_of"), *value)
    if wanted is None and (bounds or (is_dash and _are_the_models(subject))):
        # Russian has a dash for the verb: "the whole reply — in capitals".
        wanted = next((tag for tag in (*_VALUES.values(), "casing") if any_has(value, tag)), None)
    value = value[value[0].has("preposition.in") :]
    own = list(takewhile(lambda token: not token.has("comma"), value))
    if wanted is None or not any_has(own, wanted) or not all(token.has(wanted, "extent", *_IN_VALUE) for token in own):
        return None
    measured = own[0].has(*_PROSE) or (is_label and own[0].has("amount.characters"))
    is_limit = measured and (bool(bounds) or is_dash)
    if not (is_firm or is_limit or only or _are_the_models(subject)):
        return None
    # A bare limit does not name the reply, so that its heading may show what is measured.
    verb = "verb.use" if is_limit and not any_has(subject, "noun.reply") else "verb.reply"
    head = implied(tokens[0], "answer", verb, *(() if is_firm or is_label or is_dash else mark))
    return (head, *only, *bounds, implied(value[0], "in", "preposition.in"), *value)


def _from_habit(tokens: Tokens, mark: tuple[str, ...]) -> Tokens | None:
    """As in "your replies are in French" and "results go in a table"."""
    end = skip(tokens[:_LONGEST_SUBJECT], 0, *_IN_SUBJECT)
    subject, at = tokens[:end], skip(tokens, end, "standing", "negation", "only")
    if not subject or not subject[-1].has("noun") or at == len(tokens):
        return None
    verb, told = tokens[at], list(takewhile(lambda token: not token.has("mark", "conjunction"), tokens[at:]))
    is_finite = verb.has("copula", "finite") or (verb.has("verb") and not subject[0].has("verb"))
    if not is_finite or verb.has("modal", "imperative", "preposition", "soft"):
        return None
    if not all(token.is_known for token in told):
        return None  # "your answers are translated into French"
    if any_has(subject, "anyones") and not any_has(subject, "own") and any_has(tokens, "format"):
        return None  # "all responses are JSON" may well describe an API
    is_limit = any_has(told[:2], "verb.cap") and any_has(told, *_PROSE)
    is_limit &= subject[-1].has("noun.reply") and not subject[-1].has("incoming")
    if not (is_limit or _are_the_models(subject) or (verb.has("goes") and any_has(subject, "outcome"))):
        return None
    return (
        *subject,
        implied(verb, "must", "modal", *(() if is_limit and any_has(subject, "own") else mark)),
        *tokens[end:],
    )


def _are_the_models(subject: Sequence[Token]) -> bool:
    """A response or an output may be an API's, a message the user's, and "the answer" that to a riddle."""
    noun = next((token for token in subject if token.has("noun.reply")), None)
    if noun is None or any_has(subject, "pointer", "passing.mine"):
        return False
    if any_has(subject, "own") or (any_has(subject, "determiner.every") and not noun.has("incoming")):
        return True
    return not noun.has("anyones") and not (subject[0].has("determiner.the") and not any_has(subject, "noun.setting"))


def as_setting(sentence: Sentence) -> Sentence:
    """Rewrites `output_format = "json"`, or a bare value under a heading that names a setting, as "name: value"."""
    text = sentence.text
    if len(text) > 2 * _LONGEST_VALUE:
        return sentence
    if (pair := _PAIR.fullmatch(text)) and _names_setting(name := re.sub("[_-]", " ", pair[1])):
        return (
            sentence
            if name == pair[1] and text.startswith(f"{name}: {pair[2]}")
            else replace(sentence, text=f"{name}: {pair[2]}")
        )
    if len(text) <= _LONGEST_VALUE and sentence.frames and ":" not in text and text != sentence.frames[-1]:
        name = sentence.frames[-1].strip("*: ")
        if _names_setting(name):
            value = tokenise(text)[1]
            if value and all(t.has("format", "language", "noun.setting", "modifier", "stop", "only") for t in value):
                return replace(sentence, text=f"{name}: {text}")
    return sentence


@short_cache(1024)
def _names_setting(name: str) -> bool:
    words = tokenise(name)[1] if len(name) <= _LONGEST_VALUE else ()
    if len(words) > _LONGEST_NAME or not all(word.tags for word in words):
        return False
    return any_has(words, "noun.setting") or (any_has(words, "bound") and any_has(words, "unit"))
