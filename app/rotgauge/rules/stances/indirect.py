"""Rewords an indirect order as a plain one: "the use of X is not allowed" as "never use X"."""

from collections.abc import Callable, Container, Sequence

from rotgauge.rules.grammar.tokens import skip
from rotgauge.rules.stances.vocabulary import Word, vocabulary

# The modal that each verdict amounts to, as it stands and when it is negated.
VERDICTS = {"forbidden": ("mustnt", "may"), "mandatory": ("must", "soft"), "permitted": ("may", "mustnt")}
_MODALS = frozenset({"must", "mustnt", "should", "may"})
_BETWEEN = frozenset({"is", "be", "not", "never", "always", "absolute", "filler", "adverb", "only", "soft", "the"})
_IN_SUBJECT = frozenset(
    {"", "the", "every", "any", "no", "reply", "speaker", "pointer", "filler", "adverb", "heading", "wrong", "and"}
    | {"or", "of", "in", "for", "to", "with", "about", "without", "over", "under", "most", "least", "opposed"}
)
_BREAKS = frozenset({"colon", "pause", "comma", "but", "opener", "onward"})
_LONGEST_SUBJECT = 12
_MOST_PIVOTS = 6
_Rewording = Callable[[list[Word], int, str], list[Word] | None]


def reworded(words: list[Word], language: str) -> list[Word]:
    """The words of the plain order that these amount to, or else the same."""
    return _each(_passive, ("be",), _each(_verdict, VERDICTS, words, language), language)


def _each(reword: _Rewording, cues: Container[str], words: list[Word], language: str) -> list[Word]:
    for at in [at for at, word in enumerate(words) if word.term in cues][:_MOST_PIVOTS][::-1]:
        if at < len(words) and words[at].term in cues:
            words = reword(words, at, language) or words
    return words


def _verdict(words: list[Word], at: int, language: str) -> list[Word] | None:
    """Rewords "it is vital to…" and "emoji are banned"."""
    word, start = words[at], _run_start(words, at)
    run = words[start:at]
    roles = {own.role for own in run}
    if language == "en" and ("is" not in roles or (word.form == "imperative" and not word.role)):
        return None
    negated = not roles.isdisjoint(("not", "never", "absolute")) or any(own.text.endswith("n't") for own in run)
    hedges = [own for own in run if own.role in ("soft", "only")]
    before, after = words[:start], words[at + 1 :]
    link = _link(after, language)
    if link is not None:
        modal = _modal(VERDICTS[word.term][negated])
        is_impersonal = before and before[-1].role == "pronoun"
        return [*before[: -1 if is_impersonal else None], modal, *hedges, *after[link:]]
    first = _subject_start(words, start)
    if first is None or (after and not after[0].role) or (language == "pl" and "is" not in roles and after):
        return None  # an adjective: "the required fields"
    subject = [own for own in words[first:start] if own.role != "no"]
    role = VERDICTS[word.term][negated or len(subject) < start - first]
    return [*words[:first], _modal(role), *hedges, *_deed(subject, role, language), *after] if subject else None


def _link(after: Sequence[Word], language: str) -> int | None:
    """How many words stand between a verdict and the verb that it governs, if it governs one."""
    if language == "en":
        return 1 if after and after[0].text in ("to", "that", "from") else None
    at = skip(after, 0, "comma", "linker", "filler", "you")
    return at if at < len(after) and (after[at].form == "infinitive" or after[at].has("standing", "negation")) else None


def _passive(words: list[Word], at: int, language: str) -> list[Word] | None:
    """Rewords "prices must never be shown" as "never show prices"."""
    start, end = _run_start(words, at), at + 1
    while end < len(words) and words[end].role in ("filler", "adverb", "always"):
        end += 1
    if not start or words[start - 1].role not in _MODALS or end == len(words) or words[end].role:
        return None
    start = _run_start(words, start - 1)
    first, verb = _subject_start(words, start), words[end]
    action = vocabulary(language).action_of(verb) or (verb.term if verb.form == "participle" else "")
    if first is None or not action or ":" in verb.term:
        return None
    subject = [Word("never", "never")] if words[first].role == "no" else []
    verbs = [*words[start:at], *subject, *words[at + 1 : end], _verb(action)]
    while end + 2 < len(words) and words[end + 1].role in ("or", "and", "comma") and words[end + 2].action:
        verbs += words[end + 1], _verb(words[end + 2].action)
        end += 2
    if _has_agent(words[end + 1 :], language):
        return None
    return [*words[:first], *verbs, *words[first + len(subject) : start], *words[end + 1 :]]


def _has_agent(rest: Sequence[Word], language: str) -> bool:
    """Someone else is to do it: "refunds must be approved by a manager"."""
    if language != "en":
        return bool(rest) and not rest[0].role and ":" not in rest[0].term and rest[0].number is None
    return any(word.text == "by" for word in rest)


def _run_start(words: Sequence[Word], at: int) -> int:
    while at and words[at - 1].role in _BETWEEN:
        at -= 1
    return at


def _subject_start(words: Sequence[Word], end: int) -> int | None:
    """Where the noun phrase before `end` begins, if a clause begins with it."""
    at = end
    # A comma is a list's, unless the sentence opens with a condition or the like.
    is_listed = words[0].role in ("", "the") and any(word.role in ("and", "or") for word in words[:end])
    while at and (words[at - 1].role in _IN_SUBJECT or (is_listed and words[at - 1].role == "comma")):
        at -= 1
    if not 0 < end - at <= _LONGEST_SUBJECT:
        return None
    return at if not at or words[at - 1].role in _BREAKS or words[at - 1].text == "that" else None


def _deed(subject: list[Word], modal: str, language: str) -> list[Word]:
    """The verb and object that a noun phrase stands for. A banned thing may still be spoken of."""
    at = next((at for at, word in enumerate(subject) if word.role not in ("the", "any", "every", "adverb")), 0)
    word, rest = subject[at], subject[at + 1 :]
    action = "use" if word.text == "using" else vocabulary(language).action_of(word)
    if language == "en":
        has_of = bool(rest) and rest[0].role == "of"
        is_deed = word.form == "gerund" or word.text == "using" or (has_of and bool(action))
        rest = rest[has_of:]
    else:
        is_deed = word.form in ("gerund", "infinitive") and bool(action or rest)
    if not is_deed:
        return [_verb("supply" if modal == "mustnt" else "use"), *subject]
    return [*(own for own in subject[:at] if own.role == "adverb"), _verb(action or word.term), *rest]


def _verb(action: str) -> Word:
    return Word(action, "avoid") if action == "avoid" else Word(action, action=action, form="imperative")


def _modal(role: str) -> Word:
    return Word(role, role)
