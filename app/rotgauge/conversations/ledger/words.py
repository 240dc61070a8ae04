"""Reduces a text to hashes of its words, by which another wording of it is known without keeping any text."""

import re
import tomllib
from importlib.resources import files
from zlib import crc32

from rotgauge.model.context import Kind, Message
from rotgauge.model.hashing import digest

LEXICON: dict[str, list[str]] = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?|[€$£₽]")
_THOUSANDS = re.compile(r"(?<=\d)[, \u00a0\u202f](?=\d{3}(?!\d))")
_MAGNITUDES = {word: 1000**power for power, line in enumerate(LEXICON["magnitudes"], 1) for word in line.split()}
_ROUNDED = re.compile(rf"(?<![\w.,])(\d{{1,3}})(?:[.,](\d{{1,3}}))? ?({'|'.join(_MAGNITUDES)})\b")
# It opens with the space, and not with what stands before it, so that the search can skip to one.
_SENTENCE_END = re.compile(r"\s(?:(?<=[.!?;]\s)(?<!tys\.\s)(?<!тыс\.\s)\s*|(?<=\n))")
_ENDING = re.compile(r"(?:ing|ed|ies|es|s|ami|ach|ych|ów|om|[aeiouyąę]|ами|ями|ах|ях|ых|ов|ом|ой|[аеиоуыьюяй])$")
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
    """Of the words that carry meaning, whatever their case and ending."""
    words = dict.fromkeys(_WORD.findall(_ROUNDED.sub(_in_full, _THOUSANDS.sub("", text).lower())))
    stems = (_stem(word) for word in words if word not in _COMMON)
    return tuple(dict.fromkeys(crc32(_SAME.get(stem, stem).encode()) for stem in stems))


def sentences(text: str) -> list[str]:
    return [sentence for piece in _SENTENCE_END.split(text) if (sentence := piece.strip())]


def source_of(message: Message) -> int:
    return digest(message.text.strip())


def prose_terms(message: Message) -> tuple[frozenset[int], ...]:
    """Of each sentence that was said, or that a provider's summary holds."""
    text = "\n".join(block.text for block in message.blocks if block.kind in (Kind.TEXT, Kind.COMPACTION))
    return tuple(frozenset(terms(sentence)) for sentence in sentences(text[:_SCANNED]))


def tool_text(message: Message) -> str:
    return "\n".join(block.text for block in message.blocks if block.kind in (Kind.TOOL_CALL, Kind.TOOL_RESULT))


def tool_terms(message: Message) -> frozenset[int]:
    return frozenset(terms(tool_text(message)[:_SCANNED]))
