"""Tells cheaply whether a sentence can hold a stance or a setting, so that much of a prompt is never parsed."""

from functools import cache
from typing import NamedTuple

from rotgauge.rules.kinds.stances.vocabulary import POLISH_WORDS, cues_of, entries_of

LONGEST_PLAIN = 140
LONGEST_RULE = 400
_RULE_WORDS = ("always", "never", "dont", "not", "avoid", "must", "mustnt")
_MARKERS = (*_RULE_WORDS, "absolute", "should", "opener", "onward", "banned", "no", "lean")
_NO_OPENERS = ("the", "pointer", "pronoun", "speaker", "relative", "example", "reason", "every", "any", "is")
_BLANKED = bytes.maketrans(b'*_,;:.!?()[]`"#-/', b" " * 17)


class _Cues(NamedTuple):
    rules: frozenset[bytes]
    markers: frozenset[bytes]
    verbs: frozenset[bytes]
    openers: frozenset[bytes]
    """A sentence that begins with one of these may have its verb further on."""
    values: frozenset[bytes]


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


@cache
def _cues() -> _Cues:
    roles = list(entries_of("en", "role"))
    verbs = [entry for key, entry in (*entries_of("en", "verb"), *(r for r in roles if r[0] in ("be", "reply")))]
    values = [entry for key, entry in entries_of("en", "term") if ":" in key]
    values += [entry for _, entry in entries_of("en", "number")]
    return _Cues(
        rules=frozenset(cue.encode() for cue in cues_of(*_RULE_WORDS)),
        markers=frozenset(cue.encode() for cue in cues_of(*_MARKERS) | POLISH_WORDS),
        verbs=frozenset(_split(entry)[0] for entry in verbs),
        openers=frozenset(_split(entry)[0] for key, entry in roles if key not in _NO_OPENERS),
        values=frozenset(max(_split(entry), key=len) + plural for entry in values for plural in (b"", b"s")),
    )


def _split(entry: str) -> list[bytes]:
    return entry.encode().translate(_BLANKED).split()
