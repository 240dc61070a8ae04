"""Finds the terms of the latest question that stand only in the middle of the context."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from msgspec import Struct, msgpack

from rotgauge.checks.detectors.questions import Question, Term, place_of_question
from rotgauge.model.context import Kind, Message, Role, facts_of
from rotgauge.model.joined import Joined
from rotgauge.model.size import Entry, entries_before, stretches_of
from rotgauge.text import sentences
from rotgauge.text.words import WORD, words_in

_READ = (Kind.TEXT, Kind.TOOL_CALL, Kind.TOOL_RESULT)
_LONGEST_ENDING = 4
_AROUND = 150
_SLOT = 2**30 - 1  # Python divides a number of this size much faster
_BITS = [1 << one | 1 << other for one in range(8) for other in range(8)]
_unpack = msgpack.Decoder(list[bytes]).decode
_PIECE = 65_536
_RECORD_END = re.compile(r"(?<=\}),\s*")


class Buried(Struct, frozen=True):
    """A rare term of the question, and the mention of it that the answer probably needs."""

    term: str
    item: int | None
    share: float
    """Of the context, before its mention."""
    sentence: str
    said_by_user: bool
    """In a user's own words. Nothing else may be repeated with a user's authority."""


class _Spot(Struct, frozen=True, gc=False):
    """Where a term is mentioned."""

    entry: int
    block: int
    at: int
    length: int
    """Of the block's text."""
    is_users: bool


class _Sentence(Struct, frozen=True):
    """Gives the sentence around a mention, or its record in a list of JSON objects."""

    block: int
    at: int

    def __call__(self, message: Message) -> str:
        text, at = message.blocks[self.block].text, self.at
        start, end = sentences.around(text, at, 2 * _AROUND)
        start = max([start, at - _AROUND, *(match.end() for match in _RECORD_END.finditer(text, start, at))])
        stop = _RECORD_END.search(text, at, end)
        return text[start : stop.end() if stop else end].strip()


class _Searched(Struct, frozen=True):
    """The result of the last search for a question's terms, cached on its message."""

    key: int
    length: int
    """How many messages it covered."""
    spots: list[list[_Spot]]


def buried(entries: Sequence[Entry], middle: float, most_mentions: int) -> list[Buried]:
    """The terms that stand only in the `middle` share of the context, at most `most_mentions` times."""
    # Asked for on every turn, so that a stretch has its tables before its messages' facts are dropped.
    stretches = stretches_of(entries)
    packed = [stretch.fact(_word_tables) for stretch in stretches]
    asked = place_of_question(entries)
    if asked is None or not asked[1].terms:
        return []
    tables = Joined([len(stretch.messages) for stretch in stretches], lambda number: _unpack(packed[number]))
    total = entries[-1].start + entries[-1].tokens
    low, high = total * (1 - middle) / 2, total * (1 + middle) / 2
    found = []
    for term, spots in zip(asked[1].terms, _latest_spots(entries, tables, *asked, most_mentions + 1), strict=True):
        if len(spots) > most_mentions:
            continue
        # What came only after the question is the agent's own work on it.
        earlier = [spot for spot in spots if entries[spot.entry].start <= entries[asked[0]].start]
        if earlier and all(low <= _position(entries, spot) <= high for spot in spots):
            best = next((spot for spot in earlier if spot.is_users), earlier[0])
            entry, share = entries[best.entry], _position(entries, best) / total
            sentence = entry.message.fact(_Sentence(best.block, best.at))
            found.append(Buried(term.text, entry.item, share, sentence, best.is_users))
    return found


def word_table(message: Message) -> bytes:
    """A Bloom filter of its words, so that a new question need not search the whole history again."""
    words: set[str] = set()
    for block in message.blocks:
        if block.kind in _READ:
            for piece in _pieces(block.text):
                words.update(words_in(piece))
    keys = set(_keys(words))
    size = len(keys) + 3
    table = bytearray(size)
    for key in map(hash, keys):
        table[(key & _SLOT) % size] |= _BITS[key >> 40 & 63]
    return bytes(table)


def _word_tables(messages: Sequence[Message]) -> bytes:
    return msgpack.encode(facts_of(messages, word_table))


def _pieces(text: str) -> Iterator[str]:
    """Splits a long text at spaces, so that no call holds the GIL for long."""
    start = 0
    while (end := text.find(" ", start + _PIECE)) >= 0:
        yield text[start:end]
        start = end
    yield text[start:]


def _keys(words: Iterable[str]) -> list[str]:
    """What the Bloom filter holds of each word: only the start of a name, since its ending inflects.

    It leaves out short numbers and words. Listings are full of them, and a term seldom has nothing else.
    """
    return [word[:4] if word.isalpha() else word for word in words if len(word) > (3 if word.isdigit() else 2)]


def _latest_spots(
    entries: Sequence[Entry], tables: Sequence[bytes], asked_at: int, question: Question, most: int
) -> list[list[_Spot]]:
    """Each term's mentions, the latest first. In a tool loop, only the new messages are searched."""
    facts = entries[asked_at].message.facts
    before: _Searched | None = facts.get(_Searched)
    if before is None or before.key != hash((_hash(entries_before(entries, before.length)), asked_at, most)):
        before = _Searched(0, 0, [[] for _ in question.terms])
    unsearched = list(enumerate(tables[before.length :], before.length))[::-1]
    spots = []
    for term, known in zip(question.terms, before.spots, strict=True):
        new = _spots(term, unsearched, entries, asked_at, question)
        # A term that is not rare stays so.
        spots.append(known if len(known) == most else list(islice(chain(new, known), most)))
    facts[_Searched] = _Searched(hash((_hash(entries), asked_at, most)), len(entries), spots)
    return spots


def _hash(entries: Sequence[Entry]) -> int:
    """The sum of each message's digest times its place, which is the same wherever the stretches end."""
    sums = [(own.start, *own.fact(_digest_sums)) for own in stretches_of(entries)]
    return sum([start * plain + placed for start, plain, placed in sums])


def _digest_sums(messages: Sequence[Message]) -> tuple[int, int]:
    return sum([m.digest for m in messages]), sum([at * m.digest for at, m in enumerate(messages, 1)])


def _spots(
    term: Term, tables: list[tuple[int, bytes]], entries: Sequence[Entry], asked_at: int, question: Question
) -> Iterator[_Spot]:
    words = words_in(term.needle)
    for key in map(hash, _keys(words[:-1] if term.inflects and len(words) > 1 else words)):
        slot, bits = key & _SLOT, _BITS[key >> 40 & 63]
        tables = [(number, table) for number, table in tables if table[slot % len(table)] & bits == bits]
    for number, _ in tables:
        message, own = entries[number].message, question.spans if number == asked_at else ()
        for index, block in enumerate(message.blocks):
            for at in _places(term, block.text) if block.kind in _READ else ():
                if not any(index == span[0] and span[1] <= at < span[2] for span in own):
                    is_users = message.role is Role.USER and block.kind is Kind.TEXT
                    yield _Spot(number, index, at, len(block.text), is_users)


def _position(entries: Sequence[Entry], spot: _Spot) -> float:
    entry = entries[spot.entry]
    return entry.start + sum(entry.block_tokens[: spot.block]) + entry.block_tokens[spot.block] * spot.at / spot.length


def _places(term: Term, text: str) -> Iterator[int]:
    text = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    at = text.find(term.needle)
    while at >= 0:
        end = at + len(term.needle)
        rest = WORD.match(text, end, end + _LONGEST_ENDING + 1)
        ends = rest is None or (term.inflects and len(rest[0]) <= _LONGEST_ENDING)
        if ends and not text[at - 1 : at].isalnum():
            yield at
        at = text.find(term.needle, end)
