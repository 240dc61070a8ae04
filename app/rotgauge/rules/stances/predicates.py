"""Reads what the head of an order says: its action, whether it is a ban, and how firmly it is worded."""

from collections.abc import Sequence

from msgspec import Struct

from rotgauge.rules.grammar.heads import Head, ends_subject
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.grammar.tokens import skip
from rotgauge.rules.stances.vocabulary import Word, vocabulary

NEGATIONS = frozenset({"never", "dont", "not", "no", "avoid", "mustnt", "absolute", "cant"})
MODALS = frozenset({"must", "mustnt", "should"})
_FIRM = frozenset({"always", "never", "absolute", "must", "mustnt"})
_MARKERS = _FIRM | {"dont", "cant", "avoid", "should", "opener", "onward"}
_IN_SUBJECT = frozenset({"", "the", "every", "reply", "of", "in", "for", "and", "filler", "pointer", "most", "least"})
_AFTER_NO = ("", "filler", "over", "heading", "adverb")
_LONGEST_SUBJECT = 8
_LONGEST_VALUE = 9


class Predicate(Struct, kw_only=True, gc=False):
    """The action of an order, with what the words before its verb say about it."""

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


def predicate_of(words: Sequence[Word], start: int, head: Head) -> Predicate | None:
    """That of the order which begins at `start`. None if it names no action, or only describes one."""
    subject = list(words[head.subject.start : head.subject.stop])
    while subject and subject[-1].has("negation", "standing", "only"):
        subject.pop()
    lead = range(head.subject.start + len(subject) if subject else start, head.end)
    at = next((at for at in lead if words[at].role in ("be", "no")), head.verb)
    if at is None or not _IN_SUBJECT.issuperset([word.role for word in subject]):
        return None
    roles = {word.role for word in words[start : at + 1]}
    action, end = _action(words, at, roles)
    if not action or _describes(words[at], roles):
        return None
    if subject and words[at].language == "en" and roles.isdisjoint(MODALS) and action not in ("include", "use"):
        # Neither "make sure that tests pass" nor "the user may leave" has the model for its subject.
        return Predicate(action="ensure", end=head.subject.start, marked=True) if "opener" in roles else None
    bans = NEGATIONS & roles
    negated = bool(bans) and not ("avoid" in bans and len(bans - {"absolute"}) > 1)  # "never stop checking"
    is_partial = "only" in roles or ("always" in roles and not bans.isdisjoint(("dont", "not")))  # "do not always…"
    return Predicate(
        action=action,
        end=end,
        subject=subject,
        negated=negated,
        marked=not _MARKERS.isdisjoint(roles) or "no" in roles or (words[at].language != "en" and "not" in roles),
        firm=not _FIRM.isdisjoint(roles),
        passive=bool(subject) and words[at].language != "en" and not _has_doer(words[lead.start : at + 1]),
        adverbs=[word for word in words[max(at - 2, 0) : at] if word.role == "adverb"],
        optional=is_partial if negated else "may" in roles,
    )


def stated_value(words: Sequence[Word]) -> Predicate | None:
    """That of a short statement such as "the limit is 5", which is no order but may give a setting."""
    start = skip(words, 0, "filler", "conjunction", "opener", "colon")
    at = next((at for at in range(start, len(words)) if words[at].role not in _IN_SUBJECT), start)
    is_short = start < at <= start + _LONGEST_SUBJECT and len(words) - at <= _LONGEST_VALUE
    if is_short and words[at].role in ("is", "pause"):
        return Predicate(action="be", end=at + 1, subject=words[start:at], stated=True)
    return None


def _action(words: Sequence[Word], at: int, roles: set[str]) -> tuple[str, int]:
    """What the verb at this index means, if anything, and the index after it."""
    word, end = words[at], at + 1
    if word.role in ("be", "avoid", "no"):
        end = skip(words, end, "filler") if word.role == "avoid" else end
        if end == len(words) or (following := words[end]).has("mark"):
            return "", end  # "no, that's wrong" and "stop" ban nothing
        if word.role == "no":
            return "supply" if following.role in _AFTER_NO and not ends_subject(words, end) else "", end
        if _is_governed(words, end) and (word.role == "avoid" or (following.action and roles & _MARKERS)):
            return following.action or following.term, end + 1
        return ("be", end) if word.role == "be" else ("use", end + (following.text == "using"))
    if word.role or word.number is not None:
        return "reply" if word.role == "reply" else "", end
    if word.language == "en" or word.form in ("imperative", "infinitive") or (word.action and "mustnt" in roles):
        return word.action or word.term, end
    # In Polish and Russian a finite form can give an order too: "the assistant never quotes prices".
    is_told = not (_MARKERS.isdisjoint(roles) or roles.isdisjoint(("you", "dont", "opener")))
    return vocabulary(word.language).action_of(word) if is_told else "", end


def _is_governed(words: Sequence[Word], at: int) -> bool:
    """The word after "avoid" or "be" is the real verb, as in "avoid giving advice" and not in "avoid hedging"."""
    if words[at].language != "en":
        return bool(words[at].action)
    has_object = at + 1 < len(words) and words[at + 1].role in ("", "the", "any")
    return words[at].form == "gerund" and (bool(words[at].action) or has_object)


def _describes(verb: Word, roles: set[str]) -> bool:
    """As "you help the staff", "the tool cannot delete" and "you don't have access" do."""
    if "cant" in roles or (roles >= {"you", "dont"} and roles.isdisjoint(("opener", "should", "must"))):
        return not ("you" in roles and verb.action and verb.text != "have")
    is_unmarked = verb.language == "en" and _MARKERS.isdisjoint(roles) and verb.role != "no"
    return is_unmarked and ("not" in roles or ("you" in roles and "may" not in roles))


def _has_doer(lead: Sequence[Word]) -> bool:
    """A Polish or Russian modal agrees with a subject. Before any other verb, a noun is the object."""
    is_personal = (word.role in MODALS and not pattern("impersonal_modal").match(word.text) for word in lead)
    return lead[-1].form != "imperative" and any(is_personal)
