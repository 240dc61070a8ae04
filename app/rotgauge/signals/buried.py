"""Finds the terms of the latest question that stand only in the middle of the context."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import Struct

from rotgauge.model.context import Kind, Message, Role
from rotgauge.model.size import Entry
from rotgauge.signals.questions import Question, Term, latest_question
from rotgauge.signals.words import WORD, words_in

_READ = (Kind.TEXT, Kind.TOOL_CALL, Kind.TOOL_RESULT)
_LONGEST_ENDING = 4
_AROUND = 150
_SLOT = 2**30 - 1  # Python divides a number of this size much faster
_BREAK = re.compile(r"[.!?]\s+|\n|(?<=\}),\s*")


class Buried(Struct, frozen=True):
    term: str
    item: int | None
    share: float
    """Of the context, before its mention."""
    sentence: str
    said_by_user: bool
    """In a user's own words. Nothing else may be repeated with a user's authority."""


class _Mention(Struct, frozen=True):
    entry: Entry
    block: int
    at: int
    position: float

    @property
    def is_users(self) -> bool:
        message = self.entry.message
        return message.role is Role.USER and message.blocks[self.block].kind is Kind.TEXT


def buried(entries: Sequence[Entry], middle: float, most_mentions: int) -> list[Buried]:
    """`middle` is a share of the context. A term with more than `most_mentions` is not rare."""
    asked = latest_question(entries)
    if asked is None or not asked[1].terms:
        return []
    total = entries[-1].start + entries[-1].tokens
    low, high = total * (1 - middle) / 2, total * (1 + middle) / 2
    # From the end, where most terms are met at once.
    tables = [(entry, entry.message.fact(word_table)) for entry in reversed(entries)]
    found = []
    for term in asked[1].terms:
        mentions = []
        for mention in islice(_mentions(term, tables, *asked), most_mentions + 1):
            if not low <= mention.position <= high:
                break
            mentions.append(mention)
        else:
            # What came only after the question is the agent's own work on it.
            earlier = [m for m in mentions if m.entry.start <= asked[0].start]
            if earlier and len(mentions) <= most_mentions:
                best = next((m for m in earlier if m.is_users), earlier[0])
                found.append(Buried(term.text, best.entry.item, best.position / total, _sentence(best), best.is_users))
    return found


def word_table(message: Message) -> bytes:
    """A Bloom filter of its words, so that a new question need not search the whole history again."""
    words: set[str] = set()
    for block in message.blocks:
        if block.kind in _READ:
            words.update(words_in(block.text))
    size = 8 * len(words) + 61
    table = bytearray(size)
    for key in map(hash, _keys(words)):
        table[(key & _SLOT) % size] |= 1 << (key >> 40 & 7)
    return bytes(table)


def _keys(words: Iterable[str]) -> list[str]:
    """A name is known by its start, since its ending changes."""
    return [word[:4] if word.isalpha() else word for word in words]


def _mentions(term: Term, tables: list[tuple[Entry, bytes]], asker: Entry, question: Question) -> Iterator[_Mention]:
    key = hash(max(_keys(words_in(term.needle)), key=lambda word: (not word.isalpha(), len(word))))
    slot, bit = key & _SLOT, 1 << (key >> 40 & 7)
    for entry in [entry for entry, table in tables if table[slot % len(table)] & bit]:
        own = question.spans if entry is asker else ()
        start = entry.start
        for index, (block, tokens) in enumerate(zip(entry.message.blocks, entry.block_tokens, strict=True)):
            for at in _places(term, block.text) if block.kind in _READ else ():
                if not any(index == span[0] and span[1] <= at < span[2] for span in own):
                    yield _Mention(entry, index, at, start + tokens * at / len(block.text))
            start += tokens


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


def _sentence(mention: _Mention) -> str:
    text, at = mention.entry.message.blocks[mention.block].text, mention.at
    floor = max(at - _AROUND, 0)
    start = max((match.end() for match in _BREAK.finditer(text, floor, at)), default=floor)
    stop = _BREAK.search(text, at, at + 2 * _AROUND)
    return text[start : stop.end() if stop else at + 2 * _AROUND].strip()
