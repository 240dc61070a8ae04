"""Tells cheaply whether a sentence can hold a stance or a setting, so that much of a prompt is never parsed."""

import re
from functools import cache
from typing import NamedTuple

from rotgauge.rules.kinds.stances.vocabulary import POLISH_WORDS, cues_of, entries_of

LONGEST_PLAIN = 140
LONGEST_RULE = 400
_RULE_WORDS = ("always", "never", "dont", "not", "avoid", "must", "mustnt")
_MARKERS = (*_RULE_WORDS, "absolute", "should", "opener", "onward", "banned", "no", "lean")
_NO_OPENERS = ("the", "pointer", "pronoun", "speaker", "relative", "example", "reason", "every", "any", "is")
_TELLERS = ("speaker", "pronoun", "relative", "reason", "is")
_MAY_TURN = re.compile(r"[,;:(`\"]|- |^\w+[^\w ]")
_BLANKED = bytes.maketrans(b'*_,;:.!?()[]`"#-/', b" " * 17)


class _Cues(NamedTuple):
    rules: frozenset[bytes]
    markers: frozenset[bytes]
    verbs: frozenset[bytes]
    openers: frozenset[bytes]
    """A sentence that begins with one of these may have its verb further on."""
    values: frozenset[bytes]
    polish: frozenset[bytes]
    tellers: dict[bytes, set[bytes]]
    """Words that begin no order, each with how the next word begins in the phrases that may: "I want you to"."""


def is_worth_reading(text: str) -> bool:
    if len(text) > LONGEST_RULE or text.endswith("?"):
        return False
    if not text.isascii():
        return len(text) <= LONGEST_PLAIN or not cues_of(*_RULE_WORDS).isdisjoint(
            text.lower().replace("*", " ").split()
        )
    # Bytes are cut into words several times faster than text is.
    cues, plain = _cues(), text.encode().lower().translate(_BLANKED)
    words = plain.split()
    if len(words) > 1 and words[0] in cues.tellers and _only_tells(text, words, plain, cues):
        return False
    if len(text) > LONGEST_PLAIN:
        # A long sentence has too many terms to match another, so it matters only if it is worded as a rule.
        return not cues.rules.isdisjoint(words)
    if not words:
        return False
    if words[0] in cues.verbs or not cues.markers.isdisjoint(words) or b"aj " in plain or b"uj " in plain:
        return True
    is_broken = ":" in text or ";" in text or "- " in text
    if (is_broken or words[0] in cues.openers) and not cues.verbs.isdisjoint(words):
        return True
    # What is left can only state a value: "Tone: formal", "The limit is 5".
    is_stated = is_broken or b"is" in words or b"are" in words
    return is_stated and (not cues.values.isdisjoint(words) or len(plain.translate(None, b"0123456789$%")) < len(plain))


def _only_tells(text: str, words: list[bytes], plain: bytes, cues: _Cues) -> bool:
    """It opens as no order does ("my parcel has not come"), and has no mark after which one might begin."""
    if words[1][:2] in cues.tellers[words[0]] or _MAY_TURN.search(text):
        return False
    return cues.polish.isdisjoint(words) and b"aj " not in plain and b"uj " not in plain


@cache
def _cues() -> _Cues:
    roles = list(entries_of("en", "role"))
    verbs = [entry for key, entry in (*entries_of("en", "verb"), *(r for r in roles if r[0] in ("be", "reply")))]
    values = [entry for key, entry in entries_of("en", "term") if ":" in key]
    values += [entry for _, entry in entries_of("en", "number")]
    tellers: dict[bytes, set[bytes]] = {e.encode(): set() for key, e in roles if key in _TELLERS and e.isalpha()}
    for _, entry in (*roles, *entries_of("en", "verb"), *entries_of("en", "term")):
        first, *rest = _split(entry) or [b""]
        if rest and first in tellers:
            tellers[first].add(rest[0][:2])
    return _Cues(
        polish=frozenset(word.encode() for word in POLISH_WORDS),
        tellers=tellers,
        rules=frozenset(cue.encode() for cue in cues_of(*_RULE_WORDS)),
        markers=frozenset(cue.encode() for cue in cues_of(*_MARKERS) | POLISH_WORDS),
        verbs=frozenset(_split(entry)[0] for entry in verbs),
        openers=frozenset(_split(entry)[0] for key, entry in roles if key not in _NO_OPENERS),
        values=frozenset(max(_split(entry), key=len) + plural for entry in values for plural in (b"", b"s")),
    )


def _split(entry: str) -> list[bytes]:
    return entry.encode().translate(_BLANKED).split()
