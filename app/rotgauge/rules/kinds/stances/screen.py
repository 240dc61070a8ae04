"""Tells cheaply whether a sentence can hold a stance or a setting, so that much of a prompt is never parsed."""

import re
from functools import cache
from typing import NamedTuple

from rotgauge.rules.kinds.stances.vocabulary import POLISH_WORDS, cues_of, entries_of

LONGEST_PLAIN = 140
LONGEST_RULE = 400
_RULE_WORDS = ("always", "never", "dont", "not", "avoid", "must", "mustnt")
_MARKERS = (*_RULE_WORDS, "absolute", "should", "opener", "onward", "no", "lean", "prefer")
_NO_OPENERS = ("the", "pointer", "pronoun", "speaker", "relative", "example", "every", "any", "is")
_TELLERS = ("speaker", "pronoun", "relative", "is")
_REASONS = frozenset({b"because", b"since", b"so"})
_CONTRACTED = frozenset({b"it's", b"isn't", b"aren't"})
_OBLIGING = frozenset({b"should", b"must", b"you"})
_MAY_TURN = re.compile(r"[,;:(`\"]|- |^\w+[^\w ]")
_BLANKED = bytes.maketrans(b'*_,;:.!?()[]`"#-/', b" " * 17)


class _Cues(NamedTuple):
    rules: frozenset[bytes]
    markers: frozenset[bytes]
    verbs: frozenset[bytes]
    phrases: frozenset[tuple[bytes, ...]]
    """The first two words of the verbs and markers that have several."""
    openers: frozenset[bytes]
    """A sentence that begins with one of these may have its verb further on."""
    values: frozenset[bytes]
    verdicts: frozenset[bytes]
    tellers: frozenset[bytes]
    """Words that begin no order."""


def is_worth_reading(text: str) -> bool:
    if len(text) > LONGEST_RULE or text.endswith("?"):
        return False
    if not text.isascii():
        words = text.lower().replace("*", " ").split()
        return len(text) <= LONGEST_PLAIN or not cues_of(*_RULE_WORDS, "should", "reason").isdisjoint(words)
    return _is_worth_reading_ascii(text, _cues())


def _is_worth_reading_ascii(text: str, cues: _Cues) -> bool:
    # Bytes are cut into words several times faster than text is.
    plain = text.encode().lower().translate(_BLANKED)
    words = plain.split()
    if len(words) < 2:
        return bool(words) and words[0] in cues.verbs
    is_order = words[0] in cues.verbs or (words[0], words[1]) in cues.phrases
    is_stated = b"is" in words or b"are" in words or not _CONTRACTED.isdisjoint(words)
    if (is_stated or ":" in text) and not cues.verdicts.isdisjoint(words):
        return True
    if len(text) > LONGEST_PLAIN:
        # A long sentence has too many terms to match another, unless it is worded as a rule or is mostly a reason.
        return not cues.rules.isdisjoint(words) or (is_order and not _REASONS.isdisjoint(words))
    if is_order or b"aj " in plain or b"uj " in plain:
        return True
    if words[0] in cues.tellers and not _MAY_TURN.search(text) and _OBLIGING.isdisjoint(words):
        return False  # "my parcel has not come"
    if not cues.markers.isdisjoint(words):
        return True
    is_broken = ":" in text or ";" in text or "- " in text
    if (is_broken or words[0] in cues.openers) and not cues.verbs.isdisjoint(words):
        return True
    # What is left can only state a value: "Tone: formal", "The limit is 5".
    has_digit = len(plain.translate(None, b"0123456789$%")) < len(plain)
    return (is_stated or is_broken) and (has_digit or not cues.values.isdisjoint(words))


@cache
def _cues() -> _Cues:
    roles = [(key, _split(entry)) for key, entry in entries_of("en", "role")]
    verbs = [_split(entry) for _, entry in entries_of("en", "verb")]
    verbs += [entry for key, entry in roles if key in ("be", "reply")]
    markers = [entry for key, entry in roles if key in _MARKERS]
    terms = [(key, _split(entry)) for key, entry in entries_of("en", "term")]
    values = [entry for key, entry in terms if ":" in key] + [_split(entry) for _, entry in entries_of("en", "number")]
    return _Cues(
        tellers=frozenset(entry[0] for key, entry in roles if key in _TELLERS and len(entry) == 1),
        rules=frozenset(cue.encode() for cue in cues_of(*_RULE_WORDS)),
        markers=frozenset(cue.encode() for cue in cues_of(*_MARKERS) | POLISH_WORDS),
        verbs=frozenset(entry[0] for entry in verbs if entry[0] not in (b"we", b"the", b"this", b"your")),
        phrases=frozenset(tuple(entry[:2]) for entry in (*verbs, *markers) if len(entry) > 1),
        openers=frozenset(entry[0] for key, entry in roles if key not in _NO_OPENERS and entry[0] != b"i"),
        values=frozenset(max(entry, key=len) + plural for entry in values for plural in (b"", b"s")),
        verdicts=frozenset(
            max(entry, key=len) for key, entry in terms if key in ("forbidden", "mandatory", "permitted")
        ),
    )


def _split(entry: str) -> list[bytes]:
    return entry.encode().translate(_BLANKED).split()
