"""Tells whether an order begins at a word, and finds its action, its polarity and its subject."""

from collections.abc import Sequence

from msgspec import Struct

from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.stances.vocabulary import Word, vocabulary

NEGATIONS = frozenset({"never", "dont", "not", "no", "avoid", "mustnt", "absolute", "cant"})
_FIRM = frozenset({"always", "never", "absolute", "must", "mustnt"})
_MARKERS = _FIRM | {"dont", "cant", "avoid", "should", "opener", "onward"}
_SURE_MARKERS = _MARKERS - {"opener", "onward"}
_MODALS = frozenset({"must", "mustnt", "should"})
_ASIDES = frozenset({"filler", "heading", "once", "but", "and", "adverb"})
_BEFORE_VERB = _MARKERS | _ASIDES | {"not", "you", "only", "soft", "lean", "may"}
_IN_SUBJECT = frozenset({"", "the", "every", "reply", "of", "in", "for", "and", "filler", "pointer", "most", "least"})
_LEADS = ("opener", "comma", "never", "not", "always")
_LONGEST_RUN = 8
_LONGEST_SUBJECT = 8
_LONGEST_CURT = 7
_LONGEST_STATED = 9


class Head(Struct, kw_only=True, gc=False):
    """The verb of an order, with the words before it that say how it is meant."""

    action: str
    end: int = 0
    """The first word after the verb."""
    subject: Sequence[Word] = ()
    negated: bool = False
    marked: bool = False
    """A word such as "must" or "never" shows that it is an order."""
    firm: bool = False
    optional: bool = False
    passive: bool = False
    """Its subject is what it acts on, as Polish and Russian allow."""
    stated: bool = False
    """It is worded as a fact ("the limit is 5", "Tone: formal"), which can give a setting and no more."""
    adverbs: Sequence[Word] = ()
    """The words before the verb that narrow it: "never silently retry"."""
    joined: bool = False
    """It goes on from the order before it: "never log or share…"."""
    elliptic: bool = False
    """It has no verb of its own: "…, not spaces"."""


def head_at(words: Sequence[Word], start: int, language: str, previous: Head | None = None) -> Head | None:
    at, roles = _run(words, start) if start < len(words) and words[start].role in _BEFORE_VERB else (start, set())
    if at == len(words):
        return None
    word = words[at]
    if previous and not (roles or word.role or word.form) and words[start - 1].role != "pause":
        return None  # the next thing in a list
    if word.role == "no":
        # In "no, that's wrong" it is an answer, and bans nothing.
        names_thing = at + 1 < len(words) and words[at + 1].role in ("", "filler", "over", "heading", "adverb")
        is_curt = (
            names_thing
            and "'" not in words[at + 1].text
            and not _is_statement(words, at)
            and (previous is not None or len(words) - at <= _LONGEST_CURT)
        )
        return Head(action="supply", end=at + 1, negated=True, marked=True) if is_curt else None
    if head := _verb(words, at, roles, language):
        return head if head.marked or not _is_statement(words, at) else _after_subject(words, at, roles, language)
    return _after_subject(words, at, roles, language) if previous is None or words[start - 1].role == "pause" else None


def _run(words: Sequence[Word], start: int) -> tuple[int, set[str]]:
    """Past the words that may stand before a verb, and their roles."""
    roles: set[str] = set()
    at, stop = start, min(len(words), start + _LONGEST_RUN)
    while at < stop and (words[at].role in _BEFORE_VERB or (roles and words[at].role in ("comma", "colon"))):
        roles.add(words[at].role)
        at += 1
    if at < stop and ("opener" in roles or "dont" in roles) and words[at].role in ("to", "relative", "reason"):
        at, more = _run(words[: stop + _LONGEST_RUN], at + 1) if words[at - 1].role in _LEADS else (at, set())
        roles |= more
    return at, roles


def _verb(words: Sequence[Word], at: int, roles: set[str], language: str) -> Head | None:
    word = words[at]
    is_fact = "cant" in roles or (roles >= {"you", "dont"} and roles.isdisjoint(("opener", "should", "must")))
    if is_fact and not ("you" in roles and word.action and word.text != "have"):
        return None  # "you don't have access"
    action, end = _action(words, at, roles, language)
    if not action:
        return None
    bans = NEGATIONS & roles
    negated = bool(bans) and not ("avoid" in bans and len(bans - {"absolute"}) > 1)  # "never stop checking"
    is_partial = "only" in roles or ("always" in roles and not bans.isdisjoint(("dont", "not")))  # "do not always…"
    return Head(
        action=action,
        end=end,
        negated=negated,
        marked=not _MARKERS.isdisjoint(roles) or (language != "en" and "not" in roles),
        firm=not _FIRM.isdisjoint(roles),
        adverbs=[own for own in words[max(at - 2, 0) : at] if own.role == "adverb"] if "adverb" in roles else (),
        optional=is_partial if negated else "may" in roles,
    )


def _action(words: Sequence[Word], at: int, roles: set[str], language: str) -> tuple[str, int]:
    """What the word orders, if anything, and the index after the verb. `roles` are those of the words before it."""
    word, end = words[at], at + 1
    if word.role == "be":
        is_progressive = not _MARKERS.isdisjoint(roles) and any(
            w.form == "gerund" and w.action for w in words[end:][:1]
        )
        return (words[end].action, end + 1) if is_progressive else ("be", end)
    if word.role == "reply" and language == "en":
        return "reply", end
    if "avoid" in roles and not (word.action if language != "en" else word.form == "gerund" and _governs(words, at)):
        return "use", at + (word.text == "using")
    if word.role or word.number is not None:
        return "", end
    if "avoid" in roles or (_commands_in_english if language == "en" else _commands_by_form)(word, roles):
        return word.action or word.term, end
    # In Polish and Russian a finite form can give an order too: "the assistant never quotes prices".
    is_told = language != "en" and not (_MARKERS.isdisjoint(roles) or roles.isdisjoint(("you", "dont", "opener")))
    return vocabulary(language).action_of(word) if is_told else "", end


def _commands_in_english(word: Word, roles: set[str]) -> bool:
    if word.action and ("lean" in roles or (word.form == "gerund" and not roles.isdisjoint(("opener", "mustnt")))):
        return True
    is_verb = word.form == "imperative" or not (word.form or roles.isdisjoint(_SURE_MARKERS))
    is_description = _MARKERS.isdisjoint(roles) and ("not" in roles or ("you" in roles and "may" not in roles))
    return is_verb and not is_description


def _commands_by_form(word: Word, roles: set[str]) -> bool:
    """A Polish or Russian imperative, infinitive or verbal noun gives an order."""
    if word.form == "infinitive":
        return bool(word.action) or not roles.isdisjoint(_MARKERS - {"always"} | {"not"})
    return word.form == "imperative" or (word.form == "gerund" and bool(word.action) and "mustnt" in roles)


def _governs(words: Sequence[Word], at: int) -> bool:
    """This gerund is a verb, or at least has an object."""
    return bool(words[at].action) or (at + 1 < len(words) and words[at + 1].role in ("", "the", "any"))


def _after_subject(words: Sequence[Word], start: int, before: set[str], language: str) -> Head | None:
    for at in range(start + 1, min(start + _LONGEST_SUBJECT + 1, len(words))):
        if words[at - 1].role not in _IN_SUBJECT:
            return None
        word, subject = words[at], words[start:at]
        if word.role in _MODALS or (language != "en" and (word.form == "imperative" or word.role in _FIRM | {"not"})):
            verb, roles = _run(words, at)
            if verb == len(words):
                return None
            if head := _verb(words, verb, roles, language):
                is_object = bool(pattern("impersonal_modal").match(word.text)) or (
                    language != "en" and words[verb].form == "imperative"
                )
                head.subject, head.passive = subject, is_object or word.role not in _MODALS
            return head
        if "opener" in before and word.action in ("include", "use"):
            return Head(action=word.action, end=at + 1, subject=subject, marked=True, firm="always" in before)
        if word.role in ("is", "pause") and len(words) - at <= _LONGEST_STATED:
            return Head(action="be", end=at + 1, subject=subject, stated=True)
    return None


def _is_statement(words: Sequence[Word], start: int) -> bool:
    """Its first word is a noun after all: "Search results are cached"."""
    for word in words[start + 1 : start + _LONGEST_SUBJECT]:
        if word.role in ("is", "may") or word.role in _MODALS:
            return True
        if word.role not in ("", "of", "reply"):
            break
    return False
