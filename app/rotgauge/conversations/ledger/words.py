"""Reduces a text to hashes of its word stems, so that a summary's wording of it is recognised with no text kept.

The hashes are stored. The stemmer here must therefore never change, and is not the one in `text/`.
"""

import re
import tomllib
from importlib.resources import files
from zlib import crc32

from rotgauge.model.context import Kind, Message
from rotgauge.model.hashing import digest
from rotgauge.text import sentences

LEXICON: dict[str, list[str]] = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?|[€$£₽]")
_THOUSANDS = re.compile(r"(?<=\d)[, \u00a0\u202f](?=\d{3}(?!\d))")
_MAGNITUDES = {word: 1000**power for power, line in enumerate(LEXICON["magnitudes"], 1) for word in line.split()}
_ROUNDED = re.compile(rf"(?<![\w.,])(\d{{1,3}})(?:[.,](\d{{1,3}}))? ?({'|'.join(_MAGNITUDES)})\b")
_ENDING = re.compile(f"(?:{'|'.join(LEXICON['endings'])})$")
_STEM = 6
_SCANNED = 60_000
_COMMON = frozenset(word for line in LEXICON["common"] for word in line.split())


def _stem(word: str) -> str:
    if not word.isalpha() or len(word) <= 3:
        return word
    return _ENDING.sub("", word)[:_STEM]


_SAME = {_stem(word): line.split()[0] for line in LEXICON["same"] for word in line.split()}


def _in_full(number: re.Match[str]) -> str:
    whole, fraction, word = number.groups("")
    return str(int(whole + fraction) * _MAGNITUDES[word] // 10 ** len(fraction))


def terms(text: str) -> tuple[int, ...]:
    """Hashes of the words that carry meaning, whatever their case and ending."""
    words = dict.fromkeys(_WORD.findall(_ROUNDED.sub(_in_full, _THOUSANDS.sub("", text).lower())))
    stems = (_stem(word) for word in words if word not in _COMMON)
    return tuple(dict.fromkeys(crc32(_SAME.get(stem, stem).encode()) for stem in stems))


def clauses(text: str) -> list[str]:
    """The sentences, split at semicolons too."""
    whole = sentences.split(text)
    return [clause for sentence in whole for clause in re.split(r"(?<=;)\s+", sentence)] if ";" in text else whole


def source_of(message: Message) -> int:
    """A hash of a message's text, by which a note knows the message that it came from."""
    return digest(message.text.strip())


def prose_terms(message: Message) -> tuple[frozenset[int], ...]:
    """The terms of each sentence that was said, or that a provider's summary holds."""
    text = "\n".join(block.text for block in message.blocks if block.kind in (Kind.TEXT, Kind.COMPACTION))
    return tuple(frozenset(terms(sentence)) for sentence in clauses(text[:_SCANNED]))


def tool_text(message: Message) -> str:
    return "\n".join(block.text for block in message.blocks if block.kind in (Kind.TOOL_CALL, Kind.TOOL_RESULT))


def tool_terms(message: Message) -> frozenset[int]:
    return frozenset(terms(tool_text(message)[:_SCANNED]))
