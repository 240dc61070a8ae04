"""A reply nearly repeats an earlier one, although the question is new.

Details: if it repeats the answer just before, the new question must be on another subject, and not ask for a revision.

Why it matters: the model is answering an old question, so the new one, or its image, did not get through.

Fix: check that the newest input reaches the model, and shorten the history.

Not reported: stock phrases, refusals, an answer that the agent gives all the time, the same form with other numbers or
names, a repeated question, a request for a repeat, or an agent that asks for something again.
"""

from collections.abc import Iterator, Sequence, Set
from itertools import pairwise
from zlib import crc32

import regex

from rotgauge.checks.detectors.questions import Question, asks_again, latest_question
from rotgauge.checks.detectors.words import pattern
from rotgauge.model.context import Message, Role
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.reply import Stop
from rotgauge.model.size import Entry, stretches_of
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings
from rotgauge.text import unicode
from rotgauge.text.caching import short_cache
from rotgauge.text.words import stems, words_in

_SKETCH = 12
_SKETCHED = 600
_CLOSE = 3
"""A reply that is fewer replies back than this needs more evidence."""
_STOCK = pattern("stock_phrase", before=r"\b", after=r"\b")
_REVISION = pattern("revision", before=r"\b")
_ASKS_FOR_INPUT = pattern("asks_for_input")
_LONGEST_STOCK = 400
_VALUE = regex.compile(r"\d+|(?<=[\w,] )\p{Lu}\w+")


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    reply, limits = turn.reply, settings.checks
    if reply is None or reply.stop is not Stop.END or len(turn.entries) < 2 * limits.stale_min_replies:
        return
    last = next((message for message in reversed(reply.messages) if message.text), None)
    sketch = last.fact(_sketch) if last else None
    if last is None or not sketch or len(words_in(last.text[:4000])) < limits.stale_min_words:
        return
    text, index = last.text, _repeated_entry(turn, last, sketch)
    if index is None or (len(text) <= _LONGEST_STOCK and _STOCK.search(text)):
        return
    earlier = turn.entries[index]
    if _similarity(text, earlier.message.text) < limits.stale_similarity:
        return
    back = _replies(turn.entries[index:])
    if back >= limits.stale_min_replies and _is_new_question(turn, index, text, is_close=back < _CLOSE):
        which = "the answer to the question before" if back == 1 else f"the one given {back} replies ago"
        yield Finding(
            Code.STALE_REPLY,
            Severity.WARNING,
            f"The reply nearly repeats {which}, although the question is new.",
            "Check that the newest input reaches the model, and shorten the history.",
            (Evidence(earlier.item, earlier.message.text[:4000]),),
            subject=earlier.message.digest,
        )


def _repeated_entry(turn: Turn, reply: Message, sketch: tuple[int, ...]) -> int | None:
    """The index of the one earlier reply that this may repeat."""
    wanted, least = set(sketch), len(sketch) / 3
    alike = [
        stretch.start + at
        for stretch in stretches_of(turn.entries)
        for at, earlier in stretch.packed_fact(_sketches)
        if len(wanted.intersection(earlier)) >= least
    ]
    same = [index for index in alike if reply.fact(_values) <= turn.entries[index].message.fact(_values)]
    # An answer that was already given twice is the agent's stock answer.
    return same[0] if len(same) == 1 else None


def _pairs(text: str) -> set[int]:
    return set(map(hash, pairwise(words_in(text))))


def _sketches(messages: Sequence[Message]) -> list[tuple[int, tuple[int, ...]]]:
    """Of each reply that has text, with its place."""
    return [(at, own) for at, m in enumerate(messages) if m.role is Role.ASSISTANT and (own := m.fact(_sketch))]


def _sketch(message: Message) -> tuple[int, ...]:
    return _sketch_of(message.text[:_SKETCHED])


@short_cache(256, _SKETCHED)  # a reply comes back in the next request, as another message
def _sketch_of(text: str) -> tuple[int, ...]:
    """The first word pairs in an order that every text shares, so that like texts have most of them in common."""
    words = unicode.encode(" ".join(words_in(text))).split()
    return tuple(sorted(set(map(crc32, map(b" ".join, pairwise(words)))))[:_SKETCH])


def _values(message: Message) -> frozenset[str]:
    """Its numbers, ids and names. A form that is filled in with others is another answer."""
    return frozenset(_VALUE.findall(message.text))


def _similarity(one: str, other: str) -> float:
    """The share of word pairs in common, or of word stems if that is higher, as it is for a light rewording."""
    return max(_overlap(_pairs(one), _pairs(other)), _overlap(stems(one), stems(other)))


def _overlap(first: Set[object], second: Set[object]) -> float:
    return 2 * len(first & second) / max(len(first) + len(second), 1)


def _replies(entries: tuple[Entry, ...]) -> int:
    """How many replies these entries hold. On Responses, one reply can be several messages."""
    roles = [entry.message.role is Role.ASSISTANT for entry in entries]
    return sum(one and not following for one, following in pairwise([*roles, False]))


def _is_new_question(turn: Turn, answered: int, reply: str, *, is_close: bool) -> bool:
    now, then = latest_question(turn.entries), latest_question(turn.entries, answered)
    if now is None or then is None or now[0] is then[0] or asks_again(now[1].text):
        return False
    if is_close and not _may_be_stale(now[1].text, then[1].text, reply):
        return False
    if _images(now[0].message) - _images(then[0].message):
        return True
    asked = stems(now[1].text)
    # The same question in other words is still about what the old one and its answer were about.
    fresh = asked - stems(then[1].text) - stems(reply)
    return bool(fresh) and (2 * len(fresh) >= len(asked) or not all(map(str.isalpha, fresh)) or _names(now[1], fresh))


def _may_be_stale(question: str, old_question: str, reply: str) -> bool:
    """The reply is on the old question's subject, and the new question is on another."""
    if _REVISION.search(question) or (len(reply) <= _LONGEST_STOCK and _ASKS_FOR_INPUT.search(reply)):
        return False
    asked, old, answered = stems(question), stems(old_question), stems(reply)
    fresh = asked - old - answered
    return bool(old & answered) and len(fresh) >= 2 and 3 * len(fresh) >= 2 * len(asked)


def _names(question: Question, fresh: frozenset[str]) -> bool:
    return any(stems(term.text) & fresh for term in question.terms)


def _images(message: Message) -> set[int]:
    return {block.image.id for block in message.blocks if block.image}
