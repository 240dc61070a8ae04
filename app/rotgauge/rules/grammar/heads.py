"""Tells whether a directive begins at a token, and finds its verb and subject."""

from collections.abc import Sequence

from msgspec import Struct

from rotgauge.rules.grammar.tokens import Token, any_has

_BEFORE_VERB = frozenset(
    {"filler", "standing", "negation", "opener", "you", "modal", "soft", "waiver", "only", "conjunction"}
)
_COMMANDING = ("modal", "opener", "negation", "waiver", "soft.may", "standing.always")
_NOT_IN_SUBJECT = ("mark", "condition", "subordinator", "speaker", "conjunction.but", "reported")
_AFTER_SUBJECT = frozenset({"imperative", "modal", "soft.may", "copula", "verb", "negation", "preposition"})
_MAY_LEAD = frozenset({"preposition.in", "holding", "verb", "be", "amount", "without"})
_LONGEST_SUBJECT = 8
_LONGEST_RUN = 12
_LONGEST_CURT = 5


class Head(Struct, frozen=True):
    verb: int | None
    end: int
    """The first token after the verb, or after where it would be."""
    subject: range = range(0)
    """What the directive is about, if that comes first: "every reply must…"."""


def head_at(tokens: Sequence[Token], start: int) -> Head | None:
    at = _skip(tokens, start)
    before = tokens[start:at]
    if at == len(tokens):
        return None
    token, following = tokens[at], tokens[at + 1 : at + 2]
    if not before and token.tags.isdisjoint(_MAY_LEAD):  # the usual case, after each comma of a list
        if head := _after_subject(tokens, at, asserted=False):
            return head
        if len(tokens) - at > _LONGEST_CURT:
            return None
    commanded = any_has(before, *_COMMANDING)
    if token.has("holding") and any_has(following, "amount"):
        return Head(None, at + 1)  # "…, consisting of 3 paragraphs"
    is_noun = token.has("noun") and (any_has(following, "modal", "copula", "noun.setting", "mark") and not commanded)
    if token.text == "keep" and before and before[-1].has("you") and following and following[0].text.endswith("ing"):
        return None  # "you keep answering in…" is a complaint
    if token.has("verb") and not is_noun and (not token.has("finite") or any_has(before, "you")):
        return Head(at, at + 1)
    if token.has("be") or (token.has("copula") and any_has(before, "modal")):
        return Head(at + 1, at + 2) if any_has(following, "verb") else Head(None, at + 1)
    if token.has("copula") and any_has(before, "opener.ensure"):
        return Head(None, at + 1)  # "make sure there are…"
    if head := _after_subject(tokens, at, asserted=any_has(before, "opener") or _is_inverted(before)):
        return head
    if any_has(before, "negation.bare") or (
        any_has(before, "negation", "only") and token.has("format", "preposition", "language", "layout")
    ):
        return Head(None, at)
    if (
        token.has("amount")
        and not any_has(before, "you")
        and not any_has(following, "copula")
        and all(word.is_known for word in tokens[at : at + _LONGEST_CURT])
    ):
        return Head(None, at)  # "100 words at most."
    # "JSON only.", "In English, please.", "Short answers only."
    if token.has("detail") and any_has(following, "noun.reply"):
        following = tokens[at + 2 : at + 3]
    is_curt = len(tokens) - at <= _LONGEST_CURT and all(word.is_known for word in tokens[at:])
    is_curt |= any_has(following, "only") and all(word.has(*_BEFORE_VERB, "mark") for word in tokens[at + 1 :])
    if token.has("without") or (
        is_curt and (any_has(following, "only") or (token.has("preposition.in") and not start))
    ):
        return Head(None, at)
    asks = any_has(tokens[at + 3 : at + 4], "interrogative") and tokens[at + 2].has("comma") and tokens[-1].text == "?"
    if asks and token.has("preposition.in") and any_has(following, "amount"):
        return Head(None, at)  # "In ten words, why…?"
    # After "must" or "never", an unknown word is the verb.
    if commanded and (not token.is_known or token.tags == {"infinitive"}) and not any_has(before[-1:], "opener.ensure"):
        return Head(at, at + 1)
    return None


def _after_subject(tokens: Sequence[Token], start: int, asserted: bool) -> Head | None:
    for at in range(start, min(start + _LONGEST_SUBJECT + 1, len(tokens))):
        token = tokens[at]
        if not token.tags.isdisjoint(_NOT_IN_SUBJECT):
            return None
        if at == start or token.tags.isdisjoint(_AFTER_SUBJECT):
            continue
        if token.has("noun.reply") and tokens[at - 1].has("determiner") and not token.has("imperative"):
            continue  # "your answers" has no verb
        subject = range(start, at)
        if token.has("imperative"):
            return Head(at, at + 1, subject)
        if token.has("modal", "soft.may") or (asserted and token.has("copula", "verb", "negation")):
            verb = _skip(tokens, at)
            if verb < len(tokens) and tokens[verb].has("copula"):
                verb = _skip(tokens, verb + 1)
                if verb == len(tokens) or not tokens[verb].has("verb"):
                    return Head(None, verb, subject)
            return Head(verb, verb + 1, subject) if verb < len(tokens) else None
        if asserted and token.has("preposition") and any_has(tokens[start:at], "noun.reply"):
            return Head(None, at, subject)
    return None


def _is_inverted(before: Sequence[Token]) -> bool:
    """As in "under no circumstances may a reply…"."""
    return len(before) == 2 and before[0].has("negation") and before[1].has("modal", "soft.may")


def _skip(tokens: Sequence[Token], start: int) -> int:
    """Past the words that may stand before a verb: "please, make sure that you never…"."""
    stop = min(len(tokens), start + _LONGEST_RUN)
    for at in range(start, stop):
        token = tokens[at]
        if not token.tags.isdisjoint(_BEFORE_VERB) and "verb.switch" not in token.tags:
            continue
        pauses = "comma" in token.tags and tokens[at - 1].has("opener", "filler", "standing")
        pauses = pauses or (
            "comma" in token.tags
            and tokens[at - 1].has("negation.verbal")
            and any_has(tokens[at + 1 : at + 2], "filler")
        )
        if not (at > start and (pauses or "linker" in token.tags)):
            return at
    return stop
