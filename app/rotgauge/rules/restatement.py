"""Finds where a context repeats a rule, in full or in short, as in "remember the SOURCE line"."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from msgspec import Struct, structs

from rotgauge.model.context import Kind, Message, Role, found_in
from rotgauge.model.rules import Boundary, Layer, Rule, Rulebook
from rotgauge.model.size import Entry, stretches_of
from rotgauge.rules.extract.statements import read
from rotgauge.rules.grammar.lexicon import pattern, written
from rotgauge.text.caching import SizedCache, short_cache, size_of
from rotgauge.text.scanning import cached, lowered
from rotgauge.text.sentences import around
from rotgauge.text.words import WORD, stems

_EDGE = 3000
"""Of a longer text, only this much of each end is searched."""
_RESULT_TAIL = 300
_LONGEST = 200
_MOST_IN_MESSAGE = 10
_MOST_REMINDERS = 30
_SOURCE_BYTES = 200
_ID_BYTES = 40
_MARKED: SizedCache[tuple[Rulebook, Rulebook]] = SizedCache()
# What any reminder may say, whichever rule it means.
_GENERAL = " ".join(written("reminder_words").values())


class _Reminder(Struct, frozen=True):
    text: str
    stems: frozenset[str]
    place: float
    """The share of the message that comes before it."""


_Placed = tuple[int, _Reminder]
"""With its position in tokens."""


class _Mentions(Struct, frozen=True):
    stated: tuple[int, ...]
    """The ids of the rules that the message states in full."""
    reminders: tuple[_Reminder, ...]


def restated(rulebook: Rulebook, entries: Sequence[Entry]) -> Rulebook:
    """Marks each rule that is repeated, and moves its position to the last reminder of it."""
    if not rulebook.rules:
        return rulebook
    sources = found_in(stretches_of(entries), _mentions)
    stated, reminders = tuple([found.stated for _, found in sources]), _latest_reminders(entries, sources)
    key = id(rulebook), stated, reminders  # to hash hundreds of rules would cost more than it saves
    if (known := _MARKED.get(key)) is not None:
        return known[1]
    weight = size_of(rule.text for rule in rulebook.rules)
    weight += size_of(reminder.text for _, reminder in reminders)
    weight += _SOURCE_BYTES * len(stated) + _ID_BYTES * sum(map(len, stated))
    marked = _restated(rulebook, Counter(chain.from_iterable(stated)), reminders)
    return _MARKED.keep(key, (rulebook, marked), weight)[1]  # `rulebook` keeps its id


def _latest_reminders(entries: Sequence[Entry], sources: list[tuple[int, _Mentions]]) -> tuple[_Placed, ...]:
    """The last of each wording, the latest first."""
    latest: dict[frozenset[str], _Placed] = {}
    for index, mentions in reversed(sources):
        for reminder in reversed(mentions.reminders):
            if len(latest) < _MOST_REMINDERS and reminder.stems not in latest:
                latest[reminder.stems] = entries[index].start + int(reminder.place * entries[index].tokens), reminder
    return tuple(latest.values())


def _restated(book: Rulebook, times_stated: Counter[int], reminders: tuple[_Placed, ...]) -> Rulebook:
    if not reminders and max(times_stated.values(), default=0) < 2:
        return book
    rules = []
    for rule in book.rules:
        position = next((at for at, reminder in reminders if at > rule.position and _means(reminder, rule)), None)
        if position is not None:
            rules.append(structs.replace(rule, position=position, restated=True))
        else:
            rules.append(structs.replace(rule, restated=True) if times_stated[rule.id] > 1 else rule)
    return structs.replace(book, rules=tuple(rules))


def _means(reminder: _Reminder, rule: Rule) -> bool:
    shared = reminder.stems & _stems(rule.text)
    if not shared or rule.overruled or rule.text.rstrip(".!") in reminder.text or reminder.text in rule.text:
        return False
    if 2 * len(shared) > len(reminder.stems):
        return True
    if not isinstance(rule.constraint, Boundary):
        return False
    # A label in capitals names its rule, whatever else the sentence says.
    labels = {word for word in WORD.findall(rule.text) if word.isupper() and len(word) > 2}
    fixed = " ".join(piece for template in rule.constraint.templates for piece in template).upper()
    return any(word in labels and word in fixed for word in WORD.findall(reminder.text))


@short_cache(4096)
def _stems(text: str) -> frozenset[str]:
    return stems(text)


def _mentions(message: Message) -> _Mentions | None:
    if message.role is Role.ASSISTANT:
        return None
    found = message.fact(read)
    stated = zip(found.all, found.shares, strict=True) if found else ()
    places = {(own.id, share) for own, share in stated if not (own.layer is Layer.TOOL or own.inline)}
    total = sum(len(block.text) for block in message.blocks) or 1
    reminders = []
    before = 0
    for block in message.blocks:
        size = len(block.text)
        if block.kind is Kind.TEXT:
            spans = [(0, size)] if size <= 2 * _EDGE else [(0, _EDGE), (size - _EDGE, size)]
        else:  # agents add their reminders to the end of a result too
            spans = [(max(size - _RESULT_TAIL, 0), size)] if block.kind is Kind.TOOL_RESULT else []
        for start, end in spans:
            for at, text in cached(_sentences, block.text[start:end]):
                if meant := stems(text) - _stems(_GENERAL):
                    reminders.append(_Reminder(text, meant, (before + start + at) / total))
        before += size
    if not places and not reminders:
        return None
    return _Mentions(tuple(sorted([key for key, _ in places])), tuple(reminders[-_MOST_IN_MESSAGE:]))


def _sentences(text: str) -> list[tuple[int, str]]:
    """Those that remind of something, each with its offset."""
    lower = lowered(text)
    cues = [
        cue.start() for cue in pattern("reminder").finditer(lower) if not lower[cue.start() - 1 : cue.start()].isalpha()
    ]
    cues += [cue.start() for cue in pattern("reminder_of_line").finditer(text)]
    found, end = [], 0
    for cue in sorted(cues):
        if cue >= end:
            start, end = around(text, cue, _LONGEST)
            if text[start:end].rstrip().endswith(":"):  # a heading, with the reminder on the next line
                end = around(text, end, _LONGEST)[1]
            if not pattern("reminder_withdrawn").search(lower, start, end):
                found.append((start, text[start:end].strip()))
    return found
