"""Finds what the user last asked, and the ids and rare terms that it names."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from msgspec import Struct

from rotgauge.catalogue import clients, markers
from rotgauge.checks.detectors.words import pattern
from rotgauge.model.context import Kind, Message, Role, last_in
from rotgauge.model.hashing import digest
from rotgauge.model.rules import Origin
from rotgauge.model.size import Entry, entries_before, stretches_of
from rotgauge.model.turn import Turn
from rotgauge.text import sentences
from rotgauge.text.words import root

MOST_TERMS = 6
_LONGEST_QUESTION = 1500
_EDGE = 400
_TOKEN = re.compile(r"(?<!\w)\w+(?:[-./@]\w+)*")
_QUOTED = re.compile(r"""(?<!\w)["`'„“«](\w[\w -]{2,40}\w)["`'”»](?!\w)""")
_CODE_LIKE = re.compile(r"\d|[^\W_]_[^\W_]|[a-z][A-Z]|\w@\w|\w\w\.[a-z]{1,4}\Z")
_AMOUNT = re.compile(r"\d{1,3}|(?:19|20)\d\d|\d+0{2}|\d+[.]\d+|\d{1,3}[-/]\d{1,3}|\d{1,4}-?[^\W\dA-Z_]+")
_SHORTEST = 4
_AGAIN = pattern("again", before=r"\b")


class Term(Struct, frozen=True):
    """An id or a rare word of the question, to look for in the context."""

    text: str
    """As the question has it."""
    needle: str
    """In lower case, and for a name without its ending."""
    inflects: bool = False


class Question(Struct, frozen=True):
    """What the user asked in one message."""

    text: str
    spans: tuple[tuple[int, int, int], ...]
    """Where it stands in its message: a block, a start and an end."""
    terms: tuple[Term, ...]


def latest_question(entries: Sequence[Entry], before: int | None = None) -> tuple[Entry, Question] | None:
    """The user's last words, or the last ones before an index, with the entry that holds them."""
    last = place_of_question(entries if before is None else entries_before(entries, before))
    return last and (entries[last[0]], last[1])


def place_of_question(entries: Sequence[Entry]) -> tuple[int, Question] | None:
    """The index of the user's last words, with them."""
    return last_in(stretches_of(entries), _question)


def asks_again(text: str) -> bool:
    """The user asks for something to be said or done once more."""
    return _AGAIN.search(text) is not None


def is_summary(message: Message) -> bool:
    """It has the marker of a client's summary, although it may have the user's role."""
    return markers.find(message.text[: 2 * _LONGEST_QUESTION], markers.Meaning.COMPACTED) is not None


def user_requests(turn: Turn) -> Iterator[Message]:
    """The messages in which the user speaks, the latest first, without summaries."""
    for message in (entry.message for entry in reversed(turn.entries)):
        if (
            clients.user_speaks(message)
            and not message.fact(is_summary)
            and digest(message.text) != turn.activity.summary
        ):
            yield message


def _question(message: Message) -> Question | None:
    if message.role is not Role.USER:
        return None
    results = [at for at, block in enumerate(message.blocks) if block.kind is Kind.TOOL_RESULT]
    # A note between two pasted results is material like them, unless it asks something.
    between = range(results[0], results[-1]) if results else ()
    starts = list(accumulate((len(block.text) for block in message.blocks), initial=0))
    spans = []
    for passage in clients.passages(message):
        at = bisect_right(starts, passage.offset) - 1
        if passage.origin is Origin.OWN and (at not in between or "?" in passage.text):
            offset = passage.offset - starts[at]
            spans += [(at, offset + start, offset + end) for start, end in _asking(passage.text)]
    if not spans:
        return None
    text = "\n".join(message.blocks[at].text[start:end] for at, start, end in spans)[-2 * _LONGEST_QUESTION :]
    terms = {term.needle: term for term in _terms(text)}
    # Ids before names, and the last first.
    ranked = [*reversed(terms.values())]
    ranked.sort(key=lambda term: term.inflects)
    return Question(text, tuple(spans), tuple(ranked[:MOST_TERMS]))


def _asking(text: str) -> Iterator[tuple[int, int]]:
    """The spans of a text that ask something. A long text is mostly pasted material, so only its ends count."""
    if len(text) <= _LONGEST_QUESTION:
        yield 0, len(text)
        return
    if (mark := text.find("?", 0, _EDGE)) >= 0:
        yield 0, mark + 1
    end = len(text.rstrip())
    mark = text.find("?", max(end - _EDGE, 0))
    at = mark if mark >= 0 else end - 1
    start = sentences.around(text, at, _EDGE - (end - at))[0]
    yield start + len(text[start:at]) - len(text[start:at].lstrip()), end


def _terms(text: str) -> Iterator[Term]:
    for match in _QUOTED.finditer(text):
        yield Term(match[1], match[1].lower())
    for match in _TOKEN.finditer(text):
        word = match[0]
        if not _SHORTEST <= len(word) <= 100:
            continue
        if _CODE_LIKE.search(word):
            is_numbered = text.endswith(("#", "№"), 0, match.start())
            if is_numbered or not _AMOUNT.fullmatch(word):
                yield Term(word, word.lower())
        elif word[0].isupper() and not word.isupper() and _is_mid_sentence(text, match.start()):
            yield Term(word, root(word.lower()), inflects=True)


def _is_mid_sentence(text: str, at: int) -> bool:
    before = text[max(at - 2, 0) : at]
    return len(before) == 2 and before[1] == " " and (before[0].isalnum() or before[0] == ",")
