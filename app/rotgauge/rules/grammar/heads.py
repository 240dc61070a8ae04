"""The one detector of an order: tells whether one begins at a token, and finds its verb and subject."""

from collections.abc import Sequence

from msgspec import Struct

from rotgauge.rules.grammar.tokens import Tagged, any_has, is_at

_BEFORE_VERB = frozenset(
    {"filler", "standing", "negation", "opener", "you", "modal", "soft", "waiver", "only", "conjunction"}
)
_COMMANDING = ("modal", "opener", "negation", "waiver", "soft.may", "standing.always")
_NOT_IN_SUBJECT = ("mark", "condition", "subordinator", "speaker", "conjunction.but", "reported")
_AFTER_SUBJECT = frozenset({"imperative", "modal", "soft.may", "copula", "verb", "negation", "preposition"})
_LONGEST_SUBJECT = 8
_LONGEST_RUN = 12
_LONGEST_CURT = 5


class Head(Struct, frozen=True):
    """Where an order's verb and subject stand."""

    verb: int | None
    end: int
    """The first token after the verb, or after where it would be."""
    subject: range = range(0)
    """What the order is about, if that comes first: "every reply must…"."""


def head_at(tokens: Sequence[Tagged], start: int) -> Head | None:
    """The head of the order that begins at this token, if one does."""
    at = _skip(tokens, start)
    if at == len(tokens):
        return None
    token, before = tokens[at], tokens[start:at]
    if token.text == "keep" and any_has(before[-1:], "you") and tokens[at : at + 2][-1].text.endswith("ing"):
        return None  # "you keep answering in…" is a complaint
    # As in "never may a reply…".
    is_inverted = len(before) == 2 and before[0].has("negation") and before[1].has("modal", "soft.may")
    head = _at_verb(tokens, at, before) or _after_subject(tokens, at, asserted=is_inverted or any_has(before, "opener"))
    if head or _is_verbless(tokens, at, before):
        return head or Head(None, at)
    # After "must" or "never", an unknown word is the verb.
    is_unknown = not token.is_known or token.tags == {"infinitive"}
    is_commanded = any_has(before, *_COMMANDING) and not any_has(before[-1:], "opener.ensure")
    return Head(at, at + 1) if is_commanded and is_unknown else None


def _at_verb(tokens: Sequence[Tagged], at: int, before: Sequence[Tagged]) -> Head | None:
    token = tokens[at]
    if token.has("holding") and is_at(tokens, at + 1, "amount"):
        return Head(None, at + 1)  # "…, consisting of 3 paragraphs"
    is_verb = token.has("verb") and (any_has(before, *_COMMANDING) or not _is_noun(tokens, at))
    if is_verb and (not token.has("finite") or any_has(before, "you")):
        return Head(at, at + 1)
    if token.has("be") or (token.has("copula") and any_has(before, "modal", "opener.ensure")):
        return Head(at + 1, at + 2) if is_at(tokens, at + 1, "verb") else Head(None, at + 1)
    return None


def _is_noun(tokens: Sequence[Tagged], at: int) -> bool:
    """What looks like a verb opens a subject: "output must be…", "search results are cached"."""
    return (tokens[at].has("noun") and is_at(tokens, at + 1, "noun.setting", "mark")) or ends_subject(tokens, at + 1)


def ends_subject(tokens: Sequence[Tagged], start: int) -> bool:
    """Only further nouns stand between here and "is", "must" or "may"."""
    rest = (own for own in tokens[start : start + _LONGEST_SUBJECT] if own.is_known and not own.has("compound"))
    return (after := next(rest, None)) is not None and after.has("modal", "copula", "soft.may") and not after.has("be")


def _is_verbless(tokens: Sequence[Tagged], at: int, before: Sequence[Tagged]) -> bool:
    """As "No Markdown.", "100 words at most.", "JSON only." and "In English, please." are."""
    token = tokens[at]
    is_limited = any_has(before, "negation", "only") and token.has("format", "preposition", "language", "layout")
    if is_limited or token.has("without") or any_has(before, "negation.bare"):
        return True
    is_known = all(word.is_known for word in tokens[at : at + _LONGEST_CURT])
    if token.has("amount") and is_known and not (any_has(before, "you") or is_at(tokens, at + 1, "copula")):
        return True
    is_curt = is_known and len(tokens) - at <= _LONGEST_CURT
    if is_at(tokens, at + 1 + (token.has("detail") and is_at(tokens, at + 1, "noun.reply")), "only"):
        return is_curt or all(word.has(*_BEFORE_VERB, "mark") for word in tokens[at + 1 :])
    return is_curt and token.has("preposition.in") and at == len(before)


def _after_subject(tokens: Sequence[Tagged], start: int, asserted: bool) -> Head | None:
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
            return _after_modal(tokens, at, subject)
        if asserted and token.has("preposition") and any_has(tokens[start:at], "noun.reply"):
            return Head(None, at, subject)
    return None


def _after_modal(tokens: Sequence[Tagged], modal: int, subject: range) -> Head | None:
    """The verb of "must end with…" or "must be written in…". "Must be JSON" has none."""
    verb = _skip(tokens, modal)
    if is_at(tokens, verb, "copula") and not is_at(tokens, verb := _skip(tokens, verb + 1), "verb"):
        return Head(None, verb, subject)
    return Head(verb, verb + 1, subject) if verb < len(tokens) else None


def _skip(tokens: Sequence[Tagged], start: int) -> int:
    """Past the words that may stand before a verb: "please, make sure that you never…"."""
    stop = min(len(tokens), start + _LONGEST_RUN)
    for at in range(start, stop):
        token = tokens[at]
        if not token.tags.isdisjoint(_BEFORE_VERB) and "verb.switch" not in token.tags:
            continue
        pauses = "comma" in token.tags and tokens[at - 1].has("opener", "filler", "standing", "negation.verbal")
        if not (at > start and (pauses or "linker" in token.tags)):
            return at
    return stop
