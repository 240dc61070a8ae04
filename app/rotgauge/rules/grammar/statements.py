"""Turns a statement about the replies into the order that it implies.

"Every reply ends with…" becomes "every reply must end with…", and "the only allowed format is JSON" becomes "answer
only in JSON". A word that is put in is tagged `described` if the statement might also be a report or a complaint.
"""

from collections.abc import Sequence
from itertools import takewhile

from rotgauge.rules.grammar.tokens import Token, any_has, put, skip

Tokens = tuple[Token, ...]

_LONGEST_SUBJECT = 9
_PROSE = ("words", "sentences", "paragraphs")
_ASIDE = ("filler", "standing", "comma")
_IN_SUBJECT = ("determiner", "noun.reply", "preposition.of", "modifier", "outcome")
_IN_DEFINED = frozenset(
    {
        *_IN_SUBJECT,
        "only",
        "permitted",
        "noun.setting",
        "preposition.for",
        "bound",
        "ceiling",
        "unit",
        "options",
        "apiece",
    }
)
_VALUES = {"noun.setting.format": "format", "noun.setting.language": "language", "noun.setting.length": "amount"}
_IN_VALUE = (
    "determiner.a",
    "modifier",
    "only",
    "standing",
    "container",
    "conjunction.or",
    "stop",
    "noun.setting",
    "extent",
)
_MAY_USE = ("you", "soft.may", "modal", "verb.use", "verb.reply", "preposition.in", "subordinator.relative", "stop")


def as_order(tokens: Tokens) -> Tokens | None:
    first = skip(tokens, 0, *_ASIDE)
    lead, rest = tokens[:first], tokens[first:]
    if len(rest) < 3 or rest[-1].text == "?":
        return None
    if rest[0].has("format", "language") and rest[1].has("copula"):
        rest = _turned(rest)
    if rest[0].tags.isdisjoint(_IN_DEFINED):
        return None
    mark = () if any_has(lead, "standing.onward") else ("described",)
    order = _from_definition(rest, mark) or _from_consequence(rest) or _from_habit(rest, mark)
    return order and (*lead, *order)


def defines(tokens: Tokens) -> bool:
    """The sentence's value means something else without its label: "Allowed answers:", "Maximum length:"."""
    return any_has(tokens[:3], "permitted", "bound", "ceiling") and _from_definition(tokens, ()) is not None


def _turned(tokens: Tokens) -> Tokens:
    """Makes "English is the only language you may use" into "the only language is English"."""
    noun = next((at for at, token in enumerate(tokens[:7]) if token.has("noun.setting")), None)
    if noun is None or not all(token.has(*_MAY_USE, "permitted") for token in tokens[noun + 1 :]):
        return tokens
    return (*tokens[2 : noun + 1], tokens[1], tokens[0])


def _from_definition(tokens: Tokens, mark: tuple[str, ...]) -> Tokens | None:
    """As in "the maximum length is 75 words" and "allowed answers: YES, NO"."""
    link = next((at for at, token in enumerate(tokens[:_LONGEST_SUBJECT]) if token.tags.isdisjoint(_IN_DEFINED)), 0)
    subject, value = tokens[:link], tokens[link + 1 :]
    if not (subject and value and tokens[link].has("copula", "equals", "colon", "pause")):
        return None
    is_label, is_dash = tokens[link].has("colon"), tokens[link].has("pause", "equals")
    is_firm = any_has(subject, "permitted") and any_has(subject, "only", "noun.reply")
    only = [token for token in subject if token.has("only")]
    bounds = [put(token, token.text, *token.tags, "filler") for token in subject if token.has("bound", "ceiling")]
    wanted = next((tag for noun, tag in _VALUES.items() if any_has(subject, noun)), None)
    if wanted is None and is_firm and subject[-1].has("noun.reply") and not any_has(value, "amount"):
        return (put(tokens[0], "answer", "verb.reply"), *only, put(value[0], "one of", "one_of"), *value)
    if wanted is None and (bounds or (is_dash and _are_the_models(subject))):
        # Russian has a dash for the verb: "the whole reply — in capitals".
        wanted = next((tag for tag in (*_VALUES.values(), "casing") if any_has(value, tag)), None)
    value = value[value[0].has("preposition.in") :]
    own = list(takewhile(lambda token: not token.has("comma"), value))
    if wanted is None or not any_has(own, wanted) or not all(token.has(wanted, *_IN_VALUE) for token in own):
        return None
    measured = _unit_of(own[0]) in _PROSE or (is_label and _unit_of(own[0]) == "characters")
    is_limit = measured and (bool(bounds) or is_dash)
    if not (is_firm or is_limit or only or _are_the_models(subject)):
        return None
    # A bare limit does not name the reply, so that its heading may show what is measured.
    verb = "verb.use" if is_limit and not any_has(subject, "noun.reply") else "verb.reply"
    head = put(tokens[0], "answer", verb, *(() if is_firm or is_label or is_dash else mark))
    return (head, *only, *bounds, put(value[0], "in", "preposition.in"), *value)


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
    is_limit = any_has(told[:2], "verb.cap") and any(_unit_of(token) in _PROSE for token in told)
    is_limit &= subject[-1].has("noun.reply") and not subject[-1].has("incoming")
    if not (is_limit or _are_the_models(subject) or (verb.has("goes") and any_has(subject, "outcome"))):
        return None
    return (
        *subject,
        put(verb, "must", "modal", *(() if is_limit and any_has(subject, "own") else mark)),
        *tokens[end:],
    )


def _from_consequence(tokens: Tokens) -> Tokens | None:
    """As in "your output is parsed, so it must be JSON"."""
    if tokens[0].has("own") and tokens[1].has("noun.reply") and not any_has(tokens, "condition"):
        for at in range(3, len(tokens) - 2):
            if tokens[at].has("consequence", "conjunction.and", "pause"):
                if any_has(tokens[2:at], "verb", "negation", "format", "language", "amount", "casing", "detail"):
                    return None  # the first part is an order itself
                modal = at + 1 + tokens[at + 1].has("pronoun")
                return (*tokens[:2], *tokens[modal:]) if tokens[modal].has("modal") else None
    return None


def _unit_of(token: Token) -> str:
    return getattr(token, "unit", "")


def _are_the_models(subject: Sequence[Token]) -> bool:
    """A response or an output may be an API's, a message the user's, and "the answer" that to a riddle."""
    noun = next((token for token in subject if token.has("noun.reply")), None)
    if noun is None or any_has(subject, "pointer", "passing.mine"):
        return False
    if any_has(subject, "own") or (any_has(subject, "determiner.every") and not noun.has("incoming")):
        return True
    return not noun.has("anyones") and not (subject[0].has("determiner.the") and not any_has(subject, "noun.setting"))
