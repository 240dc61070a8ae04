"""A reply nearly repeats a much earlier one, although the question is new.

Short stock phrases and refusals do not count, nor does an answer that the agent gives all the time. A reply of the same
form with other numbers or names is a new one. A question that is asked again, or that asks for a repeat, is not new.

Why it hurts: the model is answering an old question, so the new one, or its image, did not get through.
Fix: check that the newest input reaches the model, and shorten the history.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from zlib import crc32

from rotgauge.checks.detectors import Question, latest_question
from rotgauge.model.context import Message, Role
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.reply import Stop
from rotgauge.model.size import Entry
from rotgauge.model.turn import Turn
from rotgauge.settings import Settings
from rotgauge.text.caching import short_cache
from rotgauge.text.words import stems, words_in

_SKETCH = 12
_SKETCHED = 600
_AGAIN = re.compile(
    r"\b(?:repeat|again|once more|one more time|recap|resend|remind me|(?:go|get|come) back|you (?:said|say|wrote|gave)"
    r"|(?:earlier|previous|first|original) (?:answer|reply|version|draft)|revert|powtórz|jeszcze raz|ponownie"
    r"|przypomnij|wróć|повтори|ещё раз|еще раз|снова|напомни|верни)",
    re.IGNORECASE,
)
_STOCK = re.compile(
    r"\b(?:sorry|apologi[sz]e|(?:i|we) (?:can(?:not|['’]t)|(?:do not|don['’]t) (?:have|know))|unable to"
    r"|you['’]re welcome|przepraszam|przykro mi|nie mogę|nie ma za co|извините|к сожалению|не могу)\b",
    re.IGNORECASE,
)
_LONGEST_STOCK = 400
_VALUE = re.compile(r"\d+|(?<=[\w,] )[A-ZÀ-ÞĆŁŚŹŻА-Я]\w+")


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    reply, limits = turn.reply, settings.checks
    if reply is None or reply.stop is not Stop.END or len(turn.entries) < 2 * limits.stale_min_replies:
        return
    last = next((message for message in reversed(reply.messages) if message.text), None)
    sketch = last.fact(_sketch) if last else None
    if last is None or not sketch or len(words_in(last.text[:4000])) < limits.stale_min_words:
        return
    assistant, wanted, least = Role.ASSISTANT, set(sketch), len(sketch) / 2
    alike = [
        index
        for index, entry in enumerate(turn.entries)
        if entry.message.role is assistant and len(wanted.intersection(entry.message.fact(_sketch))) >= least
    ]
    text = last.text
    if not alike or (len(text) <= _LONGEST_STOCK and _STOCK.search(text)):
        return
    values = last.fact(_values)
    same = [index for index in alike if values <= turn.entries[index].message.fact(_values)]
    # An answer that was already given twice is the agent's stock answer.
    if len(same) != 1:
        return
    (index,) = same
    earlier = turn.entries[index]
    if _similarity(text, earlier.message.text) < limits.stale_similarity:
        return
    back = _replies(turn.entries[index:])
    if back >= limits.stale_min_replies and _is_new_question(turn, index, text):
        yield Finding(
            Code.STALE_REPLY,
            Severity.WARNING,
            f"The reply nearly repeats the one given {back} replies ago, although the question is new.",
            "Check that the newest input reaches the model, and shorten the history.",
            (Evidence(earlier.item, earlier.message.text[:4000]),),
            subject=earlier.message.digest,
        )


def _pairs(text: str) -> set[int]:
    return set(map(hash, pairwise(words_in(text))))


def _sketch(message: Message) -> tuple[int, ...]:
    return _sketch_of(message.text[:_SKETCHED])


@short_cache(256, _SKETCHED)  # a reply comes back in the next request, as another message
def _sketch_of(text: str) -> tuple[int, ...]:
    """The first word pairs in an order that every text shares, so that like texts have most of them in common."""
    words = " ".join(words_in(text)).encode(errors="replace").split()
    return tuple(sorted(set(map(crc32, map(b" ".join, pairwise(words)))))[:_SKETCH])


def _values(message: Message) -> frozenset[str]:
    """Its numbers, ids and names. A form that is filled in with others is another answer."""
    return frozenset(_VALUE.findall(message.text))


def _similarity(one: str, other: str) -> float:
    first, second = _pairs(one), _pairs(other)
    return 2 * len(first & second) / (len(first) + len(second))


def _replies(entries: tuple[Entry, ...]) -> int:
    """On Responses one reply can be several messages."""
    roles = [entry.message.role is Role.ASSISTANT for entry in entries]
    return sum(one and not following for one, following in pairwise([*roles, False]))


def _is_new_question(turn: Turn, answered: int, reply: str) -> bool:
    now, then = latest_question(turn.entries), latest_question(turn.entries, answered)
    if now is None or then is None or now[0] is then[0] or _AGAIN.search(now[1].text):
        return False
    if _images(now[0].message) - _images(then[0].message):
        return True
    asked = stems(now[1].text)
    # The same question in other words is still about what the old one and its answer were about.
    fresh = asked - stems(then[1].text) - stems(reply)
    return bool(fresh) and (2 * len(fresh) >= len(asked) or not all(map(str.isalpha, fresh)) or _names(now[1], fresh))


def _names(question: Question, fresh: frozenset[str]) -> bool:
    return any(stems(term.text) & fresh for term in question.terms)


def _images(message: Message) -> set[int]:
    return {block.image.id for block in message.blocks if block.image}
