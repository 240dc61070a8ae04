"""Tells cheaply whether a sentence can hold a stance or a setting, so that much of a prompt is never parsed."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from rotgauge.rules.grammar.lexicon import LANGUAGES
from rotgauge.rules.stances.indirect import VERDICTS
from rotgauge.rules.stances.vocabulary import POLISH_WORDS, entries_of, words_of
from rotgauge.text.caching import Memo

LONGEST_PLAIN = 140
LONGEST_RULE = 400
_RULE_WORDS = ("always", "never", "dont", "not", "avoid", "must", "mustnt")
_MARKERS = (*_RULE_WORDS, "absolute", "should", "opener", "onward", "no", "lean", "prefer")
_NO_OPENERS = ("the", "pointer", "pronoun", "speaker", "relative", "example", "every", "any", "is")
_TELLERS = ("speaker", "pronoun", "relative", "is")
_STATES = frozenset({b"is", b"are", b"it's", b"you're", b"isn't", b"aren't"})
_REASONS = frozenset({b"because", b"since", b"so", b"not"})
_NOT = ((b"should", b"not"), (b"not", b"to"), (b"assistant", b"does"), (b"agent", b"does"), (b"model", b"does"))
_OBLIGING = frozenset({b"should", b"must", b"you"})
_SLAVIC = re.compile("[ąćęłńóśźżа-яё]", re.IGNORECASE)
_MAY_TURN = re.compile(r"[,;:(`\"]|- |^\w+[^\w ]")
_BLANKED = bytes.maketrans(b'*_,;:.!?()[]`"#-/', b" " * 17)


class _Entries:
    """Finds entries of the word lists among words, a phrase by its two longest words in a row."""

    def __init__(self, entries: Iterable[list[bytes]]) -> None:
        entries = list(entries)
        self.words = frozenset(entry[0] for entry in entries if len(entry) == 1)
        phrases = [entry for entry in entries if len(entry) > 1]
        self.starts = frozenset((entry[0], entry[1]) for entry in phrases)
        self._pairs = frozenset(max(pairwise(entry), key=lambda pair: len(pair[0] + pair[1])) for entry in phrases)
        self._hints = frozenset(max(pair, key=len) for pair in self._pairs)

    def occur_in(self, words: list[bytes]) -> bool:
        if not self.words.isdisjoint(words):
            return True
        return not (self._hints.isdisjoint(words) or self._pairs.isdisjoint(pairwise(words)))


class _Cues(NamedTuple):
    rules: _Entries
    markers: _Entries
    verbs: _Entries
    verdicts: _Entries
    openers: frozenset[bytes]
    """A sentence that begins with one of these may have its verb further on."""
    values: _Entries
    tellers: frozenset[bytes]
    """Words that begin no order."""


def is_worth_reading(text: str) -> bool:
    if len(text) > LONGEST_RULE or text.endswith("?"):
        return False
    if not text.isascii():
        if _SLAVIC.search(text):
            return _may_be_slavic_order(text)
        text = text.replace("’", "'").replace("—", " - ").replace("–", " - ")
    # Bytes are cut into words several times faster than text is.
    cues, plain = _cues(), text.encode(errors="replace").lower().translate(_BLANKED)
    words = plain.split()
    if len(words) < 2:
        return bool(words) and words[0] in cues.verbs.words
    is_order = words[0] in cues.verbs.words or (words[0], words[1]) in cues.verbs.starts
    if is_order and len(text) <= LONGEST_PLAIN:
        return True
    is_stated = ":" in text or not _STATES.isdisjoint(words)
    if len(text) > LONGEST_PLAIN:
        # A long sentence has too many terms to match another, unless it is worded as a rule or is mostly a reason.
        is_reasoned = is_order and not _REASONS.isdisjoint(words)
        return is_reasoned or cues.rules.occur_in(words) or (is_stated and cues.verdicts.occur_in(words))
    if b"j " in plain or (is_stated and cues.verdicts.occur_in(words)):
        return True
    if words[0] in cues.tellers and _OBLIGING.isdisjoint(words) and not _MAY_TURN.search(text):
        return (words[0], words[1]) in cues.markers.starts  # and not "my parcel has not come"
    if cues.markers.occur_in(words):
        return True
    is_broken = ":" in text or ";" in text or "- " in text
    if (is_broken or words[0] in cues.openers) and not cues.verbs.words.isdisjoint(words):
        return True
    # What is left can only state a value: "Tone: formal", "The limit is 5".
    return (is_stated or is_broken) and (
        cues.values.occur_in(words) or len(plain.translate(None, b"0123456789$%")) < len(plain)
    )


def _may_be_slavic_order(text: str) -> bool:
    lowered = text.lower()
    if len(text) <= LONGEST_PLAIN and any(map(_MAY_ORDER.__getitem__, lowered.split())):
        return True
    words = lowered.replace("ё", "е").encode(errors="replace").translate(_BLANKED).split()
    cues = _cues()
    return (cues.rules if len(text) > LONGEST_PLAIN else cues.markers).occur_in(words) or cues.verdicts.occur_in(words)


def _may_order(chunk: str) -> bool:
    """It may be the verb of an order, or what states a value."""
    return any(
        word.form in ("imperative", "infinitive")
        or word.role in ("is", "be", "colon", "pause")
        or word.term in VERDICTS
        for word in words_of(f"w {chunk}")[1]  # "w" makes it Polish, unless it is Russian
    )


_MAY_ORDER = Memo(_may_order)


@cache
def _cues() -> _Cues:
    english = _listed("role", "en")
    roles, terms = _listed("role", *LANGUAGES), _listed("term", *LANGUAGES)
    verbs = [entry for _, entry in _listed("verb", *LANGUAGES)] + [e for key, e in english if key in ("be", "reply")]
    values = [entry for key, entry in terms if ":" in key] + [entry for _, entry in _listed("number", "en")]
    slavic = [entry for _, entry in _listed("verb", "pl", "ru") if len(entry) > 1]
    # A bare "not" is in many a description. It makes a ban only beside these, or beside a word that is looked for.
    roles = [own for own in roles if own[1] != [b"not"]] + [("not", list(pair)) for pair in _NOT]
    polish = [[word.encode()] for word in POLISH_WORDS]
    return _Cues(
        rules=_Entries(entry for key, entry in roles if key in _RULE_WORDS),
        markers=_Entries([*(entry for key, entry in roles if key in _MARKERS), *slavic, *polish]),
        verbs=_Entries(verbs),
        verdicts=_Entries(entry for key, entry in terms if key in VERDICTS),
        openers=frozenset(entry[0] for key, entry in english if key not in _NO_OPENERS) - {b"i", b"we", b"the"},
        values=_Entries([*entry[:-1], entry[-1] + plural] for entry in values for plural in (b"", b"s")),
        tellers=frozenset(entry[0] for key, entry in english if key in _TELLERS and len(entry) == 1),
    )


def _listed(section: str, *languages: str) -> list[tuple[str, list[bytes]]]:
    entries = (entry for language in languages for entry in entries_of(language, section))
    return [(key, entry.encode().translate(_BLANKED).split()) for key, entry in entries]
