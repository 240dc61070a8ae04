"""Tells whether a directive begins at a word, and finds its action, its polarity and its subject."""

from collections.abc import Sequence

from msgspec import Struct

from rotgauge.rules.kinds.stances.vocabulary import Word

NEGATIONS = frozenset({"never", "dont", "not", "no", "avoid", "mustnt", "absolute"})
_FIRM = frozenset({"always", "never", "absolute", "must", "mustnt"})
_MARKERS = _FIRM | {"dont", "avoid", "should", "opener", "onward"}
_SURE_MARKERS = _MARKERS - {"opener", "onward"}
_MODALS = frozenset({"must", "mustnt", "should"})
_BEFORE_VERB = _MARKERS | {
    "not",
    "filler",
    "you",
    "only",
    "soft",
    "lean",
    "may",
    "heading",
    "once",
    "but",
    "and",
    "adverb",
}
_IN_SUBJECT = frozenset({"", "the", "every", "reply", "of", "in", "for", "and", "filler", "pointer", "most", "least"})
_LONGEST_RUN = 8
_LONGEST_SUBJECT = 8
_LONGEST_CURT = 7


class Head(Struct, kw_only=True, gc=False):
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
    """Its subject is what it acts on."""
    stated: bool = False
    """It is worded as a fact ("the limit is 5", "Tone: formal"), which can give a setting and no more."""
    adverb: bool = False
    """A word before the verb narrows it: "never silently retry"."""
    joined: bool = False
    """It goes on from the directive before it: "never log or share…"."""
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
        is_curt = not _is_statement(words, at) and (previous is not None or len(words) - at <= _LONGEST_CURT)
        return Head(action="include", end=at + 1, negated=True, marked=True) if is_curt else None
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
    if at < stop and "opener" in roles and words[at].role in ("to", "relative", "reason"):
        at, more = _run(words[: stop + _LONGEST_RUN], at + 1) if words[at - 1].role == "opener" else (at, set())
        roles |= more
    return at, roles


def _verb(words: Sequence[Word], at: int, roles: set[str], language: str) -> Head | None:
    word = words[at]
    marked = not _MARKERS.isdisjoint(roles)
    action, end = word.action or word.term, at + 1
    if word.role == "be":
        action = "be"
    elif word.role == "reply" and language == "en":
        action = "reply"
    elif "avoid" in roles and not (word.action if language != "en" else word.form == "participle" and word.action):
        action, end = "use", at
    elif word.role or word.number is not None:
        return None
    elif language != "en":
        commands = marked and roles != {"always"} and roles != {"never", "not"}
        if not (word.form == "imperative" or (word.form == "infinitive" and commands) or "avoid" in roles):
            return None
        marked |= "not" in roles
    elif "lean" in roles and word.action:
        pass
    elif word.form != "imperative" and (roles.isdisjoint(_SURE_MARKERS) or word.form):
        if "avoid" not in roles:
            return None
    elif not marked and ("not" in roles or ("you" in roles and "may" not in roles)):
        return None
    if roles >= {"you", "dont"} and roles.isdisjoint(("opener", "should", "must")):
        return None  # "you don't have access" is a fact
    negated = not NEGATIONS.isdisjoint(roles)
    return Head(
        action=action,
        end=end,
        negated=negated,
        marked=marked,
        firm=not _FIRM.isdisjoint(roles),
        adverb="adverb" in roles,
        optional=("may" in roles and not negated) or (negated and "only" in roles) or roles >= {"dont", "always"},
    )


def _after_subject(words: Sequence[Word], start: int, before: set[str], language: str) -> Head | None:
    for at in range(start + 1, min(start + _LONGEST_SUBJECT + 1, len(words))):
        if words[at - 1].role not in _IN_SUBJECT:
            return None
        word, subject = words[at], words[start:at]
        if word.role in _MODALS or (language != "en" and (word.form == "imperative" or word.role in _FIRM | {"not"})):
            verb, roles = _run(words, at)
            if verb == len(words):
                return None
            passive = word.role not in _MODALS
            if words[verb].role == "be" and verb + 1 < len(words) and words[verb + 1].action:
                head: Head | None = _asserted(words[verb + 1].action, verb + 2, roles)
                passive = True
            else:
                head = _verb(words, verb, roles, language)
            if head:
                head.subject, head.passive = subject, passive
            return head
        if word.role == "banned":
            action, thing = (subject[0].action, subject[1:]) if subject[0].form == "participle" else ("", subject)
            head = _asserted(action or "include", at + 1, {"never"})
            head.subject, head.passive = thing if action else subject, True
            return head
        if "opener" in before and word.action in ("include", "use"):
            head = _asserted(word.action, at + 1, before)
            head.subject = subject
            return head
        if word.role in ("is", "pause") and len(words) - at <= _LONGEST_CURT:
            return Head(action="be", end=at + 1, subject=subject, stated=True)
    return None


def _asserted(action: str, end: int, roles: set[str]) -> Head:
    negated, firm = not NEGATIONS.isdisjoint(roles), not _FIRM.isdisjoint(roles)
    return Head(action=action, end=end, negated=negated, marked=True, firm=firm)


def _is_statement(words: Sequence[Word], start: int) -> bool:
    """Its first word is a noun after all: "Search results are cached"."""
    for word in words[start + 1 : start + _LONGEST_SUBJECT]:
        if word.role in ("is", "may", "banned") or word.role in _MODALS:
            return True
        if word.role not in ("", "of", "reply"):
            break
    return False
