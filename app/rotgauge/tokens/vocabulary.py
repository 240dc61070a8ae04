"""Counts plain text with the vocabularies that ship in this package."""

import gzip
import re
import threading
from binascii import a2b_base64
from collections.abc import Callable, Iterator
from importlib.resources import files

from rotgauge.model.profile import Vocabulary
from rotgauge.text.scanning import PIECE, cached

# Each vocabulary's definition includes the pattern that splits text before merging. These are tiktoken's (MIT), which
# hands them out only together with a download.
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD, _CONTRACTION = r"[^\r\n\p{L}\p{N}]?", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PATTERNS: dict[Vocabulary, str] = {
    "o200k_base": (
        f"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}"
        r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    ),
    "cl100k_base": (
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
        r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
    ),
}

# tiktoken panics on a long enough run of one kind of character, and is slower than linear well before that.
SLICE = 8192
# No token spans the end of a word and one of these, so a cut here leaves the count exact.
_SEAM = re.compile(r"(?<=[^\W_])[\s,.:;\"/)<=，。、]")
# Nor does one span a paragraph's start. That stays in place when a timestamp above it changes, so the slices after it
# are cached.
_PARAGRAPH_SEAM = re.compile(r"\n\n(?=[^\s/])")

_encoders: dict[Vocabulary, Callable[[str], list[int]]] = {}
_loading = threading.Lock()


def warm(vocabulary: Vocabulary = "o200k_base") -> None:
    """Loads a vocabulary now, so that the first request does not wait for it."""
    with _loading:
        if vocabulary not in _encoders:
            _encoders[vocabulary] = _load(vocabulary)


def count(text: str, vocabulary: Vocabulary) -> int:
    """The tokens of `text`. What looks like a special token is plain text, as it is to a provider."""
    if not text:
        return 0
    if vocabulary not in _encoders:
        warm(vocabulary)
    if len(text) <= SLICE:
        return _count(text, vocabulary)
    return sum([cached(_count, piece, vocabulary) for piece in _slices(text)])


def _count(text: str, vocabulary: Vocabulary) -> int:
    return len(_encoders[vocabulary](text))


def _slices(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + SLICE
        if paragraph := _PARAGRAPH_SEAM.search(text, start + PIECE, end):
            end = paragraph.end()
        elif end < len(text) and (seam := _SEAM.search(text, start + SLICE // 2, end)):
            end = seam.start()
        yield text[start:end]
        start = end


def _load(vocabulary: Vocabulary) -> Callable[[str], list[int]]:
    from tiktoken import Encoding

    packed = (files("rotgauge.tokens") / "vocab" / f"{vocabulary}.tiktoken.gz").read_bytes()
    # A line is a token in base64 and its rank, and the ranks count up from 0.
    lines = gzip.decompress(packed).splitlines()
    ranks = {a2b_base64(line[: line.index(b" ")]): rank for rank, line in enumerate(lines)}
    del lines
    encoding = Encoding(vocabulary, pat_str=_PATTERNS[vocabulary], mergeable_ranks=ranks, special_tokens={})
    ranks.clear()  # encoding needs only tiktoken's native copy
    return encoding.encode_ordinary
