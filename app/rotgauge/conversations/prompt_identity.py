"""Decides whether two system prompts are one agent's, by a MinHash sketch of their words."""

import re
from collections.abc import Iterable
from itertools import pairwise, takewhile
from zlib import crc32

from rotgauge.conversations.documents import documents_in
from rotgauge.model.context import Context, Message, Role, Toolbox
from rotgauge.model.conversation import PromptIdentity
from rotgauge.model.hashing import combine, digest
from rotgauge.text.scanning import cached, pieces

_SKETCH_SIZE = 32
_SKETCHED_CHARACTERS = 20_000
_WORD = re.compile(r"[^\W\d_]{4,}")  # shorter words and numbers say little about whose prompt it is
BILLING_LINE = re.compile(r"x-anthropic-billing-header:.*")
"""Claude Code changes it on every request, and the provider takes it out before it looks in its cache."""
_DATE_WORDS = frozenset(
    {"january", "february", "march", "april", "june", "july", "august", "september", "october", "november"}
    | {"december", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)


def persona_of(context: Context) -> PromptIdentity:
    opening = takewhile(lambda message: message.role in (Role.SYSTEM, Role.DEVELOPER), context.held or context.messages)
    prompts = [message for message in (context.preamble, *opening) if message]
    sketches = [message.fact(sketch) for message in prompts]
    words = sketches[0] if len(sketches) == 1 else _smallest(word for part in sketches for word in part)
    first_line = prompts[0].fact(_first_line) if prompts else 0
    has_documents = any(message.fact(documents_in) for message in prompts)
    return PromptIdentity(words, context.toolbox.fact(_tool_names), first_line, has_documents)


def same_persona(old: PromptIdentity, new: PromptIdentity, *, goes_on: bool) -> bool:
    """`goes_on`: the request holds the conversation's last turn, so a larger edit of the prompt is believable."""
    if old.words == new.words:
        return True
    shared, contained = _overlap(old.words, new.words)
    if old.tools != new.tools:
        return shared >= 0.85
    if goes_on and old.first_line == new.first_line and (old.has_documents or new.has_documents):
        return True  # retrieved text can be most of a prompt, and change on every turn
    return shared >= 0.6 or (goes_on and (shared >= 0.3 or contained >= 0.8))


def sketch(message: Message) -> tuple[int, ...]:
    """The smallest hashes of its words and word pairs: a fair sample, which two similar texts mostly share."""
    text = BILLING_LINE.sub("", message.text[:_SKETCHED_CHARACTERS])
    parts = [part for start, end in pieces(text) if (part := cached(_sketch_of, text[start:end]))]
    across = [crc32(f"{one[2]} {other[1]}".encode()) for one, other in pairwise(parts)]
    return _smallest([*across, *(own for hashes, _, _ in parts for own in hashes)])


def _sketch_of(piece: str) -> tuple[tuple[int, ...], str, str] | None:
    """With its first and last word, which pair with those of the pieces beside it."""
    words = [word for word in _WORD.findall(piece.lower()) if word not in _DATE_WORDS]
    hashes = _smallest(map(crc32, map(str.encode, [*words, *map(" ".join, pairwise(words))])))
    return (hashes, words[0], words[-1]) if words else None


def _first_line(message: Message) -> int:
    return digest(message.text.lstrip()[:200].partition("\n")[0].strip())


def _smallest(hashes: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(set(hashes))[:_SKETCH_SIZE])


def _tool_names(toolbox: Toolbox) -> int:
    return combine(*sorted(tool.name for tool in toolbox.tools))


def _overlap(first: tuple[int, ...], second: tuple[int, ...]) -> tuple[float, float]:
    """What two texts share, of both together and of the smaller."""
    # A full sketch says nothing of the hashes above its last, so only those below are compared.
    ceiling = min((words[-1] for words in (first, second) if len(words) == _SKETCH_SIZE), default=1 << 32)
    one, other = ({word for word in words if word <= ceiling} for words in (first, second))
    if not one or not other:
        return 0.0, 0.0
    shared = len(one & other)
    return shared / len(one | other), shared / min(len(one), len(other))
